//! Rates the findings on a Wasm server by what its runtime's policy lets through.
//!
//! The audit itself runs without the policy, so that it shows the server's own checks too.

mod reach;

use std::sync::Arc;

use mcp_assay_policy::{Folder, Grant, Hosts, Policy, Reach, Scope};
use mcp_assay_sandbox::guest_path::{normalise, within};
use mcp_assay_types::{
    Effect, Event, Finding, GrantUse, Layout, Outcome, PolicyUse, Report, Severity,
};

use crate::recording::Job;

/// The checks that are about what a server gets to. A policy mends no other flaw.
const OF_REACH: [&str; 8] = [
    "path-traversal",
    "archive-traversal",
    "ssrf",
    "secret-leak",
    "credential-access",
    "exfiltration",
    "unexpected-egress",
    "suspicious-file",
];

/// A policy, and what was learned of it before the audit.
pub struct Applied {
    pub policy: Policy,
    /// The variables that it grants and the Wasm file does not name.
    pub unnamed_variables: Vec<String>,
    /// Whether the server imports a function of its runtime that contacts any host for it.
    pub passes_hosts: bool,
}

/// Call it after the footprint is added, and before the report is scored.
pub(crate) fn apply(applied: &Applied, report: &mut Report, layout: &Layout, jobs: &[Arc<Job>]) {
    let policy = &applied.policy;
    let is_rated =
        |it: &&mut Finding| it.severity > Severity::Low && OF_REACH.contains(&&*it.check);
    let ordinary = jobs.iter().filter(|job| job.task.as_ref().is_none_or(|it| it.stage != "probe"));
    for finding in report.findings.iter_mut().filter(is_rated) {
        let mut ways =
            reach::ways(finding, layout, jobs.iter().flat_map(|job| job.exchanges.iter()));
        if applied.passes_hosts {
            ways.iter_mut().for_each(|way| {
                way.retain(|it| !matches!(it, Reach::InternalHost | Reach::Domain(_)))
            });
        }
        rate(finding, ways, policy);
    }
    report.findings.sort_by_key(|it| std::cmp::Reverse((it.severity, it.confidence)));
    regroup(&mut report.findings);

    let is_used = |folder| {
        let mut exchanges = ordinary.clone().flat_map(|job| job.exchanges.iter());
        exchanges.any(|exchange| exchange.events.iter().any(|it| uses(it, folder, policy)))
    };
    let grants = policy.grants.iter().map(|grant| {
        let (kind, used) = match &grant.scope {
            Scope::Folder(folder) => ("folder", is_used(folder)),
            Scope::Hosts(hosts) => ("hosts", contacts(hosts, report)),
            Scope::Variable => ("variable", !applied.unnamed_variables.contains(&grant.text)),
        };
        GrantUse { line: grant.line, kind: kind.into(), text: grant.text.clone(), used }
    });
    let grants = Vec::from_iter(grants);
    let unused = policy.grants.iter().zip(&grants).filter(|(_, it)| !it.used).map(|it| it.0);
    let unused = Vec::from_iter(unused);
    if !unused.is_empty() && !report.dry_run {
        let file = &policy.file;
        report
            .notices
            .push(format!("No ordinary call used these grants of {file}: {}.", listed(&unused)));
    }
    report.notices.extend(policy.notes.iter().cloned());
    report.policy = Some(PolicyUse { file: policy.file.clone(), runtime: policy.runtime, grants });
}

/// A finding is `low` only if the policy stops every way in which it was shown.
fn rate(finding: &mut Finding, ways: Vec<Vec<Reach>>, policy: &Policy) {
    let is_open = |way: &Vec<Reach>| way.iter().all(|reach| !policy.allowing(reach).is_empty());
    let (open, stopped): (Vec<_>, Vec<_>) = ways.into_iter().partition(is_open);
    let file = &policy.file;
    if let (None, Some(way)) = (open.first(), stopped.first()) {
        let mut lacking = way.iter().filter(|reach| policy.allowing(reach).is_empty());
        let why = lacking.next().map(|reach| why_stopped(reach, policy)).unwrap_or_default();
        finding.severity = Severity::Low;
        finding.message = format!("Your policy stops this. Without it: {}", finding.message);
        finding.remedy = format!("Keep {file} as it is: {why}. {}", finding.remedy);
        return;
    }
    let mut allowing = Vec::from_iter(open.iter().flatten().flat_map(|it| policy.allowing(it)));
    allowing.sort_by_key(|grant| (grant.line, &grant.text));
    allowing.dedup_by_key(|grant| (grant.line, &grant.text));
    if !allowing.is_empty() {
        let grants = listed(&allowing);
        finding.remedy =
            format!("{file} lets this through; narrow or remove {grants}. {}", finding.remedy);
    }
}

fn why_stopped(reach: &Reach, policy: &Policy) -> String {
    let (what, grants): (_, Vec<_>) = match reach {
        Reach::Variable(name) => return format!("it does not pass {name}"),
        Reach::InternalHost | Reach::Domain(_) => (
            "contact",
            policy.grants.iter().filter(|it| matches!(it.scope, Scope::Hosts(_))).collect(),
        ),
        Reach::AnyFile { writes, .. } | Reach::File { writes, .. } => {
            let fits =
                |it: &&Grant| matches!(&it.scope, Scope::Folder(it) if it.writable || !writes);
            (if *writes { "write to" } else { "read" }, policy.grants.iter().filter(fits).collect())
        }
    };
    match &grants[..] {
        [] => format!("it gives the server nothing to {what}"),
        grants => format!("it lets the server {what} only {}", listed(grants)),
    }
}

/// A group is scored by its first finding, which must still be its worst.
fn regroup(findings: &mut [Finding]) {
    let mut firsts = std::collections::HashMap::new();
    for finding in findings {
        let first =
            firsts.entry(finding.group.clone()).or_insert_with(|| finding.fingerprint.clone());
        finding.group.clone_from(first);
    }
}

/// Whether `event` worked on a file of which `folder` is the innermost grant.
fn uses(event: &Event, folder: &Folder, policy: &Policy) -> bool {
    let Effect::File { path, resolved, .. } = &event.effect else { return false };
    let path = normalise(resolved.as_ref().unwrap_or(path));
    let is_closer = |grant: &Grant| {
        matches!(&grant.scope, Scope::Folder(other)
            if within(&path, &other.guest) && other.guest.len() > folder.guest.len())
    };
    event.outcome != Outcome::Failed
        && within(&path, &folder.guest)
        && !policy.grants.iter().any(is_closer)
}

fn contacts(hosts: &Hosts, report: &Report) -> bool {
    report.footprint.as_ref().is_some_and(|footprint| {
        let mut used = footprint.hosts.iter().filter_map(|it| it.rsplit_once(':'));
        used.any(|(host, _)| hosts.have(host.trim_matches(['[', ']'])))
    })
}

fn listed(grants: &[&Grant]) -> String {
    const SHOWN: usize = 8;
    let shown = grants.iter().take(SHOWN).map(|it| format!("`{}` (line {})", it.text, it.line));
    let more = if grants.len() > SHOWN { " and more" } else { "" };
    Vec::from_iter(shown).join(", ") + more
}
