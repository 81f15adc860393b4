//! What each flaw costs. Points are counted in tenths, so that the lines add up exactly.

use std::collections::HashSet;

use mcp_assay_types::{Confidence, Finding, Penalty, Report, Severity};

/// Together these three leave a score of 3, so none of them can reach the worst band.
const HEURISTIC_CAP: u32 = 45;
const LOW_CAP: u32 = 10;
const INCOMPLETE: u32 = 15;

fn cost(finding: &Finding) -> u32 {
    let [heuristic, likely, proven] = match finding.severity {
        Severity::Info => [0, 0, 0],
        Severity::Low => [1, 2, 3],
        Severity::Medium => [11, 13, 15],
        Severity::High => [31, 35, 40],
        Severity::Critical => [45, 75, 80],
    };
    match finding.confidence {
        Confidence::Heuristic => heuristic,
        Confidence::Likely => likely,
        Confidence::Proven => proven,
    }
}

pub fn of(report: &Report) -> Vec<Penalty> {
    let mut findings: Vec<&Finding> = report.findings.iter().collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(cost(finding)));
    let mut scored = HashSet::new();
    let (mut heuristic_left, mut low_left) = (HEURISTIC_CAP, LOW_CAP);
    let mut penalties = Vec::new();
    for finding in findings.into_iter().filter(|finding| scored.insert(&finding.group)) {
        let allowance = match (finding.severity, finding.confidence) {
            (Severity::Low, _) => Some(&mut low_left),
            (_, Confidence::Heuristic) => Some(&mut heuristic_left),
            _ => None,
        };
        let mut tenths = cost(finding);
        if let Some(left) = allowance {
            tenths = tenths.min(*left);
            *left -= tenths;
        }
        if tenths > 0 {
            let capped = if tenths < cost(finding) { ", capped" } else { "" };
            penalties.push(line(tenths, describe(finding, capped), Some(finding.group.clone())));
        }
    }
    if !report.gaps.is_empty() {
        penalties.push(line(INCOMPLETE, "the audit is incomplete".to_owned(), None));
    } else if report.coverage.is_some() && !super::Tally::of(report).is_whole() {
        penalties.push(line(INCOMPLETE, "some tools were not tested".to_owned(), None));
    }
    penalties
}

fn line(tenths: u32, reason: String, group: Option<String>) -> Penalty {
    Penalty { points: f64::from(tenths) / 10.0, reason, group }
}

fn describe(finding: &Finding, note: &str) -> String {
    let place = finding.tool.as_ref().or(finding.subject.as_ref());
    let place = place.map(|place| format!(" in {place}")).unwrap_or_default();
    let rating = format!("{:?}, {:?}", finding.severity, finding.confidence).to_lowercase();
    format!("{}{place} ({rating}{note})", finding.check)
}
