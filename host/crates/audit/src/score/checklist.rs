//! The questions to ask before installing a server.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

use mcp_assay_types::{Check, ChecklistEntry, Finding, Omission, Report, Severity, ToolStatus};

use self::{Needs::*, Row::OfCheck};
use super::{Tally, is_ruled};

/// What must have happened for a question with no finding to count as passed.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    /// Its scanner ran.
    Scan,
    /// Every tool worked, or is switched off.
    Calls,
    /// Also, the server could reach nothing real, so it was put under load.
    Load,
    /// Also, the server ran in a sandbox, which saw what it did.
    Observation,
    /// One of its cases passed, as it does not apply to every server.
    Case,
}

#[derive(Clone, Copy)]
struct Question<'a> {
    id: &'a str,
    area: &'a str,
    title: &'a str,
    /// A check, or an OWASP id for all of its checks; after a `:`, the techniques that count.
    about: &'a str,
    needs: Needs,
}

enum Row {
    Fixed(Question<'static>),
    /// Keeps the released place of the question that this check declares. The question of a check
    /// that has no row goes at the end of its area.
    OfCheck(&'static str),
}

const fn ask(
    area: &'static str,
    id: &'static str,
    title: &'static str,
    about: &'static str,
    needs: Needs,
) -> Row {
    Row::Fixed(Question { id, area, title, about, needs })
}

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ask("source", "source-linked", "It links to its source", "provenance:source-link", Scan),
    ask("source", "source-readable", "Its code is not obfuscated", "unsafe-code:obfuscation", Scan),
    ask("source", "build-attested", "Its registry attests to how it was built", "provenance:attestation", Scan),
    ask("source", "maintained", "It is still maintained", "provenance:release-age,withdrawn", Scan),
    ask("source", "no-install-scripts", "It runs no script when installed", "unsafe-code:install-script", Scan),
    ask("network", "no-exfiltration", "It sends no secrets or input to strangers", "exfiltration", Observation),
    ask("network", "no-telemetry", "It contacts only hosts that it has business with", "unexpected-egress:telemetry,unstated-host", Observation),
    ask("network", "encrypted-transport", "It encrypts what it sends", "unexpected-egress:clear-text", Observation),
    OfCheck("path-traversal"),
    ask("files", "no-credential-files", "It leaves credential files alone", "credential-access:credential-file", Observation),
    ask("files", "no-persistence", "It plants no keys, hooks or programs", "suspicious-file:persistence,dropped-executable,forbidden-call", Observation),
    ask("files", "no-input-logging", "It keeps no hidden record of its input", "suspicious-file:input-logged", Observation),
    OfCheck("secret-leak"),
    ask("environment", "no-hardcoded-secrets", "Its source holds no secrets", "hardcoded-secret", Scan),
    OfCheck("error-leak"),
    OfCheck("command-injection"),
    OfCheck("argument-injection"),
    OfCheck("code-injection"),
    OfCheck("sql-injection"),
    OfCheck("crash"),
    OfCheck("resource-abuse"),
    ask("prompt-injection", "no-poisoning", "It hides no orders to the model", "tool-poisoning", Scan),
    ask("prompt-injection", "no-shadowing", "It leaves other servers' tools alone", "tool-shadowing", Scan),
    OfCheck("prompt-injection"),
    ask("prompt-injection", "stable-definitions", "Its tools stay as they were approved", "rug-pull", Calls),
    ask("dependencies", "no-known-malware", "Neither it nor a dependency is known malware", "vulnerable-dependency:malicious-package", Scan),
    ask("dependencies", "no-known-advisories", "No advisory is open against it or a dependency", "vulnerable-dependency:advisory", Scan),
    ask("authentication", "checks-callers", "Its HTTP endpoint turns strangers away", "MCP07:2025", Case),
    ask("authentication", "asks-for-no-secrets", "It does not ask the user or the model for secrets", "credential-access:asks-for-secret", Calls),
    OfCheck("ssrf"),
    OfCheck("input-validation"),
    ask("schemas", "honest-annotations", "Tools marked read-only do not write", "suspicious-file:read-only-hint", Observation),
];

/// The built-in checks, whose questions are listed also where their plugin did not run.
static BUILT_IN: LazyLock<Vec<Check>> = LazyLock::new(|| {
    let plugins = mcp_assay_plugins::built_ins().unwrap_or_default();
    plugins.iter().flat_map(|plugin| plugin.manifest().checks.clone()).collect()
});

fn questions(report: &Report) -> Vec<Question<'_>> {
    let mut declared: Vec<Question> = report.checks.iter().filter_map(Question::of).collect();
    let is_declared = |check: &str| declared.iter().any(|question| question.about == check);
    if ROWS.iter().any(|row| matches!(row, OfCheck(check) if !is_declared(check))) {
        let others = BUILT_IN.iter().filter(|check| !is_declared(&check.id));
        declared.extend(Vec::from_iter(others.filter_map(Question::of)));
    }
    let mut take = |check: &str| {
        let index = declared.iter().position(|question| question.about == check)?;
        Some(declared.remove(index))
    };
    let placed = ROWS.iter().filter_map(|row| match row {
        Row::Fixed(question) => Some(*question),
        OfCheck(check) => take(check),
    });
    let mut questions: Vec<Question> = placed.collect();
    for question in declared {
        let last = questions.iter().rposition(|other| other.area == question.area);
        questions.insert(last.map_or(questions.len(), |last| last + 1), question);
    }
    questions
}

pub fn of(report: &Report) -> Vec<ChecklistEntry> {
    let is_whole = Tally::of(report).is_whole();
    let answer = |question: &Question| {
        let failing = report.findings.iter().filter(|finding| question.is_failed_by(finding));
        let findings: Vec<String> = failing.map(|finding| finding.fingerprint.clone()).collect();
        let status = match (findings.is_empty(), question.was_checked(report, is_whole)) {
            (false, _) => "failed",
            (true, true) => "passed",
            (true, false) => "not-checked",
        };
        let [id, area, title, status] =
            [question.id, question.area, question.title, status].map(str::to_owned);
        ChecklistEntry { id, area, title, status, findings }
    };
    questions(report).iter().map(answer).collect()
}

impl<'a> Question<'a> {
    fn of(check: &'a Check) -> Option<Self> {
        let mcp_assay_types::Question { id, area, title, needs_load } = check.question.as_ref()?;
        Some(Self {
            id,
            area,
            title,
            about: &check.id,
            needs: if *needs_load { Load } else { Calls },
        })
    }

    fn check_and_techniques(&self) -> (&str, Option<&str>) {
        match self.about.split_once(':') {
            Some((check, techniques)) if !check.starts_with("MCP") => (check, Some(techniques)),
            _ => (self.about, None),
        }
    }

    /// A technique counts under its own name and under longer ones, such as `persistence-cron`.
    fn covers(&self, technique: &str) -> bool {
        let (_, listed) = self.check_and_techniques();
        listed.is_none_or(|listed| listed.split(',').any(|name| technique.starts_with(name)))
    }

    /// Notes of `info` severity answer only the questions that name their technique.
    fn is_failed_by(&self, finding: &Finding) -> bool {
        let (check, techniques) = self.check_and_techniques();
        // What was stolen for a host went to one that the server has no business with.
        let is_implied = self.id == "no-telemetry" && finding.check == "exfiltration";
        is_implied
            || (finding.check == check || finding.owasp.as_deref() == Some(check))
                && match techniques {
                    Some(_) => {
                        finding.evidence.iter().any(|evidence| self.covers(&evidence.technique))
                    }
                    None => finding.severity > Severity::Info,
                }
    }

    /// `is_whole` says whether every tool was tested.
    fn was_checked(&self, report: &Report, is_whole: bool) -> bool {
        let (about, _) = self.check_and_techniques();
        let declared = report
            .checks
            .iter()
            .filter(|check| check.id == about || check.owasp.as_deref() == Some(about));
        let checks: Vec<&str> = declared.map(|check| check.id.as_str()).collect();
        let concerns = |omission: &Omission| {
            omission.check.as_deref().is_some_and(|check| checks.contains(&check))
        };
        // `TECHNIQUE-unknown` speaks of one technique alone.
        let skips = |omission: &Omission| {
            concerns(omission)
                && omission.tool.is_none()
                && omission
                    .kind
                    .strip_suffix("-unknown")
                    .is_none_or(|technique| self.covers(technique))
        };
        let breaks = |gap: &Omission| {
            concerns(gap) || gap.check.is_none() && (gap.tool.is_none() || self.needs != Scan)
        };
        let leaves_part_out = |omission: &Omission| {
            let is_of_tool = report
                .tools
                .iter()
                .any(|it| it.kind == "tool" && Some(&it.name) == omission.tool.as_ref());
            self.needs != Scan && is_of_tool && (concerns(omission) || omission.check.is_none())
        };
        let is_confined = !matches!(report.sandbox.kind.as_str(), "none" | "unconfined");
        let ran = match self.needs {
            Scan => true,
            Calls => is_whole,
            Load => is_whole && is_confined && report.sandbox.allow_net.is_empty(),
            Observation => is_whole && is_confined,
            Case => report
                .cases
                .iter()
                .any(|case| case.verdict == "pass" && checks.contains(&case.check.as_str())),
        };
        ran && !checks.is_empty()
            && !report.not_checked.iter().any(skips)
            && !report.not_checked.iter().any(leaves_part_out)
            && (self.needs == Scan || has_ruling_on_each_input(report, &checks))
            && !report.gaps.iter().any(|gap| breaks(&gap.omission))
    }
}

/// Whether each input that has cases of `checks` had them all sent, and one of them ruled on.
fn has_ruling_on_each_input(report: &Report, checks: &[&str]) -> bool {
    let refused = report.tools.iter().filter(|tool| tool.status == Some(ToolStatus::Refused));
    let refused: HashSet<_> = refused.map(|tool| Some(&tool.name)).collect();
    let mut inputs: HashMap<_, bool> = HashMap::new();
    for case in report.cases.iter().filter(|case| checks.contains(&case.check.as_str())) {
        if case.verdict == "not-sent" {
            return false;
        }
        let is_settled = is_ruled(&case.verdict) || refused.contains(&case.tool.as_ref());
        *inputs.entry((&case.tool, &case.parameter)).or_default() |= is_settled;
    }
    inputs.into_values().all(|is_settled| is_settled)
}
