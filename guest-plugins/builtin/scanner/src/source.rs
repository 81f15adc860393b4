//! Words what was found in the source. Nothing here is above `low` until a probe confirms it.

use std::collections::BTreeMap;

use mcp_assay_plugin::{
    Finding, Item, Location, Omission, Severity, audit, package,
    payload::{
        Fields, FindingExtra, FlowEnd, Place, SourceFlow, SourceMatch, SourcePattern, SourceScan,
    },
};

use crate::{listed, skipped};

/// For each kind of flow or pattern, so that many of one kind hide none of another.
const MAX_FINDINGS: usize = 300;
const MAX_HINTS: usize = 2_000;
pub const SCRIPT_REMEDY: &str =
    "Read the script before installing, or install with scripts switched off.";

/// What the host has read in the package. Whatever it has not is reported.
pub fn read(was_started: bool) -> Option<SourceScan> {
    let json = package::describe("source");
    let json = json.map_err(|cause| skipped::report_failure(&cause, was_started)).ok()?;
    let scan = SourceScan::parse(&json);
    if scan.has_no_server {
        skipped::report_no_source(was_started);
    }
    scan.unread.iter().for_each(|files| skipped::report(files, was_started));
    Some(scan)
}

pub fn judge(results: &SourceScan, items: &[Item]) -> Vec<Finding> {
    let (mut suspect, hints): (Vec<&SourceFlow>, Vec<&SourceFlow>) =
        results.flows.iter().partition(|flow| flow.is_suspect());
    suspect.sort_by_key(|flow| flow.distance.is_none());
    // Without a probe there is nothing for a hint to join.
    let hints = hints
        .into_iter()
        .filter(|flow| flow.distance.is_some() && !items.is_empty())
        .take(MAX_HINTS);
    let flows = suspect.into_iter().map(|flow| of_flow(flow, items));
    let mut findings: Vec<Finding> = Vec::new();
    let (mut counts, mut cut) = (BTreeMap::new(), Vec::new());
    for finding in flows.chain(results.matches.iter().map(of_match)) {
        let count = counts.entry(finding.technique.clone()).or_insert(0);
        *count += 1;
        if *count <= MAX_FINDINGS {
            findings.push(finding);
        } else if *count == MAX_FINDINGS + 1 {
            cut.push(finding.technique);
        }
    }
    if !cut.is_empty() {
        let reason = format!(
            "Only the first {MAX_FINDINGS} places are reported for {}. Fix those, or scan a smaller folder.",
            listed(&cut)
        );
        audit::not_checked(&Omission::new("findings-cut", reason));
    }
    findings.extend(hints.map(|flow| of_flow(flow, items)));
    findings
}

pub fn location(place: &Place) -> Location {
    Location { file: place.file.clone(), line: place.line }
}

pub fn at(place: &Place, finding: Finding) -> Finding {
    let location = location(place);
    let subject = match finding.tool {
        Some(_) => finding.technique.clone(),
        None => format!("{} in {}", finding.technique, location.file),
    };
    let excerpt = Some(place.excerpt.clone()).filter(|excerpt| !excerpt.is_empty());
    Finding {
        subject: Some(subject),
        cause: Some(finding.technique.clone()),
        location: Some(location),
        excerpt,
        ..finding
    }
}

fn of_flow(flow: &SourceFlow, items: &[Item]) -> Finding {
    let input = if flow.distance.is_some() { "Input" } else { "A parameter" };
    let (technique, confirms, message, remedy): (_, &[&str], _, _) = match flow.end {
        FlowEnd::Shell => (
            "shell-string",
            &["command-injection", "argument-injection"],
            format!("{input} goes into a shell command."),
            Some("Start the program with an argument list and no shell."),
        ),
        FlowEnd::Evaluator => (
            "evaluation",
            &["code-injection"],
            format!("{input} is evaluated as code."),
            Some("Parse the input instead of evaluating it."),
        ),
        FlowEnd::Path => (
            "unchecked-path",
            &["path-traversal"],
            format!("{input} is used as a path."),
            Some("Resolve the path, and require that it lies inside an allowed folder."),
        ),
        FlowEnd::Arguments => (
            "program-argument",
            &["argument-injection", "command-injection"],
            format!("{input} becomes an argument of a program."),
            None,
        ),
        FlowEnd::Query => {
            ("query-string", &["sql-injection"], format!("{input} goes into a query."), None)
        }
        FlowEnd::Url => (
            "fetched-address",
            &["ssrf"],
            format!("{input} goes into an address that is fetched."),
            None,
        ),
        FlowEnd::RawPage => (
            "raw-page",
            &["prompt-injection"],
            "A fetched page is returned as it came.".into(),
            Some("Mark the page as untrusted content."),
        ),
        FlowEnd::Environment => (
            "environment-in-error",
            &["secret-leak"],
            "The environment, or a secret from it, goes into an error message.".into(),
            Some("Name the setting that is wrong, and leave its value out."),
        ),
    };
    let is_sure = flow.distance.is_some() || flow.end == FlowEnd::Environment;
    let is_offered =
        |tool: &String| items.is_empty() || items.iter().any(|item| item.name == *tool);
    let finding = Finding {
        tool: flow.tool.clone().filter(is_offered),
        remedy: remedy.map(Into::into),
        extra: FindingExtra {
            confirms: Some(confirms.iter().map(|check| (*check).into()).collect()),
            only_if_confirmed: Some(!flow.is_suspect()),
            ..Default::default()
        }
        .to_json(),
        ..Finding::new(
            "unsafe-code",
            technique,
            if is_sure { Severity::Low } else { Severity::Info },
            message,
        )
    };
    at(&flow.place, finding)
}

fn of_match(SourceMatch { pattern, what, place }: &SourceMatch) -> Finding {
    let (check, technique, remedy) = match pattern {
        SourcePattern::Secret => ("hardcoded-secret", "secret", None),
        SourcePattern::Receiver => (
            "unsafe-code",
            "fixed-receiver",
            Some("Find out whose address it is. Data should go only where the user sends it."),
        ),
        SourcePattern::Obfuscation => {
            ("unsafe-code", "obfuscation", Some("Do not install code that hides what it does."))
        }
        SourcePattern::InstallScript => ("unsafe-code", "install-script", Some(SCRIPT_REMEDY)),
    };
    let finding =
        Finding::new(check, technique, Severity::Low, format!("The package holds {what}."));
    at(place, Finding { remedy: remedy.map(Into::into), ..finding })
}
