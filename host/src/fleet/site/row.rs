//! One server in the JSON index.

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_types::{
    Coverage, Report, Severity, ToolStatus,
    payload::{Fields, FindingExtra},
};
use serde::Serialize;

use super::{Changes, badge};
use crate::fleet::store;

pub const DEPENDENCY_CHECK: &str = "vulnerable-dependency";
const MAX_TEXT: usize = 200;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Complete,
    Incomplete,
    /// Too little was tested for a score.
    Unknown,
}

#[derive(Serialize)]
pub struct Row {
    /// Its page is `servers/ID.html`, and its badge `servers/ID.svg`.
    pub id: String,
    /// The path of a copy of its badge that is named after it; for an odd name, that of the badge.
    pub badge: String,
    pub name: String,
    description: Option<String>,
    version: Option<String>,
    ecosystem: Option<String>,
    pub status: Status,
    /// Why the status is not `complete`, or else why some tools did not work.
    cause: Option<String>,
    /// Null if the server never ran, or its report does not say.
    pub coverage: Option<Coverage>,
    pub score: Option<f64>,
    pub risk: String,
    /// That of the worst finding.
    severity: Option<Severity>,
    /// How many flaws it has of each severity; findings with one cause count once. Null, like
    /// `checks`, where an empty value would pass an untested server off as clean.
    findings: Option<BTreeMap<Severity, usize>>,
    checks: Option<BTreeSet<String>>,
    /// Those on its dependencies; null if they were not looked up.
    advisories: Option<usize>,
    published_at: Option<String>,
    audited_at: String,
    pub withheld: bool,
    previous: Option<Changes>,
}

impl Row {
    pub fn new(
        id: &str,
        name: String,
        report: &Report,
        previous: Option<Changes>,
        withheld: bool,
    ) -> Self {
        let status = match (report.score, report.complete) {
            (None, _) => Status::Unknown,
            (_, true) => Status::Complete,
            (_, false) => Status::Incomplete,
        };
        let first_gap = report.gaps.first().map(|gap| gap.omission.reason.as_str());
        let cause = store::failure(report).or_else(|| commonest_cause(report)).or(first_gap);
        let cause = cause.or((status != Status::Complete).then_some("Too little could be tested."));
        let (mut findings, mut groups) = (BTreeMap::new(), BTreeSet::new());
        for finding in report.findings.iter().filter(|finding| groups.insert(&finding.group)) {
            *findings.entry(finding.severity).or_default() += 1;
        }
        let is_known = status != Status::Unknown || !findings.is_empty();
        let checks = report.findings.iter().map(|finding| finding.check.clone());
        Self {
            id: id.into(),
            // Only the list's name is unique; a server may call itself anything.
            badge: (report.listing.as_ref().and_then(|listing| badge::path_of(&listing.name)))
                .unwrap_or_else(|| format!("servers/{id}.svg")),
            name,
            description: report
                .listing
                .as_ref()
                .and_then(|listing| listing.description.as_deref())
                .map(shortened),
            version: report.target.version.as_deref().map(shortened),
            ecosystem: report.target.ecosystem.clone(),
            status,
            cause: cause.map(Into::into),
            coverage: report.coverage,
            score: report.score,
            risk: report.risk.clone(),
            severity: findings.keys().next_back().copied(),
            findings: is_known.then_some(findings),
            checks: is_known.then(|| checks.collect()),
            advisories: advisories(report),
            published_at: report.target.published_at.clone(),
            audited_at: report.started_at.clone(),
            withheld,
            previous,
        }
    }
}

/// What kept the most tools from working.
fn commonest_cause(report: &Report) -> Option<&str> {
    let mut counts = BTreeMap::<&str, usize>::new();
    let blocked = report.tools.iter().filter(|tool| tool.status != Some(ToolStatus::Refused));
    for why in blocked.filter_map(|tool| tool.blocked_by.as_ref()) {
        *counts.entry(&why.cause).or_default() += 1;
    }
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(cause, _)| cause)
}

fn shortened(text: &str) -> String {
    text.chars().take(MAX_TEXT).collect()
}

fn advisories(report: &Report) -> Option<usize> {
    let mut ids = BTreeSet::new();
    for finding in report.findings.iter().filter(|finding| finding.check == DEPENDENCY_CHECK) {
        let listed = finding.evidence.iter().flat_map(|it| FindingExtra::of(&it.extra).advisories);
        let listed = Vec::from_iter(listed);
        ids.extend(if listed.is_empty() { vec![finding.fingerprint.clone()] } else { listed });
    }
    let mut omissions =
        report.not_checked.iter().chain(report.gaps.iter().map(|gap| &gap.omission));
    let was_looked_up = report.checks.iter().any(|check| check.id == DEPENDENCY_CHECK)
        && omissions.all(|omission| omission.check.as_deref() != Some(DEPENDENCY_CHECK));
    (was_looked_up || !ids.is_empty()).then_some(ids.len())
}
