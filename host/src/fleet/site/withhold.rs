//! Takes out of a report whatever would show a reader where its flaws are.

use std::collections::{HashMap, HashSet};

use mcp_assay_audit::score;
use mcp_assay_types::Report;

use super::row::DEPENDENCY_CHECK;

const WITHHELD: &str = "The details are withheld until the server's author has been told.";

/// Lesser findings, passed cases and capabilities point to a proven flaw too, so they go with it.
/// Advisories are public already.
pub fn strip(report: &mut Report) {
    let advisories = report.findings.iter().filter(|finding| finding.check == DEPENDENCY_CHECK);
    let public: HashSet<String> = advisories.map(|finding| finding.fingerprint.clone()).collect();
    let mut numbers = HashMap::new();
    // A fingerprint could be guessed back into its tool and parameter.
    let mut renumber = |fingerprint: &mut String| {
        let next = numbers.len();
        *fingerprint = format!("withheld-{}", numbers.entry(fingerprint.clone()).or_insert(next));
    };
    for finding in report.findings.iter_mut().filter(|finding| finding.check != DEPENDENCY_CHECK) {
        renumber(&mut finding.fingerprint);
        renumber(&mut finding.group);
        (finding.tool, finding.parameter, finding.subject, finding.location) =
            (None, None, None, None);
        finding.evidence.clear();
        finding.message = WITHHELD.into();
        let general = report.checks.iter().find(|check| check.id == finding.check);
        finding.remedy = general.map(|check| check.remedy.clone()).unwrap_or_default();
    }
    for gap in &mut report.gaps {
        renumber(&mut gap.fingerprint);
        (gap.omission.tool, gap.omission.reason) = (None, WITHHELD.into());
    }
    let mut checklist = std::mem::take(&mut report.checklist);
    let failures = checklist.iter_mut().flat_map(|entry| &mut entry.findings);
    failures.filter(|it| !public.contains(*it)).for_each(renumber);
    report.tool_changes.clear();
    report.backend.clear();
    report.footprint = None;
    report.capabilities.clear();
    report.denied.clear();
    report.blocked_calls.clear();
    report.notices.insert(0, WITHHELD.into());

    // The lines of the score name tools. The score and the checklist must stay as they were.
    let rating = (report.score, report.risk.clone());
    score::apply(report);
    (report.score, report.risk) = rating;
    report.checklist = checklist;
    report.cases.clear();
    report.tools.clear();
    report.not_checked.retain(|omission| omission.tool.is_none());
}
