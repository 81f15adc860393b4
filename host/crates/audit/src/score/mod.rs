//! The score and the checklist, both derived from the rest of the report.

mod checklist;
mod penalties;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use mcp_assay_types::{Report, Severity, ToolStatus, ToolSummary};

/// Fills in `score`, `risk`, `penalties` and `checklist`. Doing so again changes nothing.
pub fn apply(report: &mut Report) {
    report.checklist = checklist::of(report);
    let is_scored = tested_enough(report);
    report.penalties = if is_scored { penalties::of(report) } else { Vec::new() };
    report.score = is_scored.then(|| {
        let lost: f64 = report.penalties.iter().map(|penalty| penalty.points).sum();
        ((10.0 - lost).max(0.0) * 10.0).round() / 10.0
    });
    report.risk = match report.score {
        None => "unknown",
        Some(9.0..) => "low",
        Some(7.0..) => "moderate",
        Some(3.0..) => "high",
        Some(_) => "critical",
    }
    .to_owned();
}

/// A serious finding speaks for itself. Their absence does only where enough was tested.
fn tested_enough(report: &Report) -> bool {
    let has = |least| report.findings.iter().any(|finding| finding.severity >= least);
    if has(Severity::Medium) {
        return true;
    }
    if report.target.kind == "files" {
        let is_answered = report.checklist.iter().any(|entry| entry.status != "not-checked");
        let is_unread = report.gaps.iter().any(|gap| gap.omission.kind == "source-unread");
        return !is_unread && (has(Severity::Low) || is_answered);
    }
    let Tally { all, tested, refused } = Tally::of(report);
    tested > 0 && 2 * (tested + refused) >= all
}

/// Counts of the server's tools or, where it has none, of its resources and prompts.
struct Tally {
    all: usize,
    /// Those that worked, and had a case ruled on.
    tested: usize,
    refused: usize,
}

impl Tally {
    fn of(report: &Report) -> Self {
        let ruled = report.cases.iter().filter(|case| is_ruled(&case.verdict));
        let ruled: HashSet<&String> = ruled.filter_map(|case| case.tool.as_ref()).collect();
        let has_tools = report.tools.iter().any(|item| item.kind == "tool");
        let items = || report.tools.iter().filter(|item| item.kind == "tool" || !has_tools);
        let is_tested = |item: &&ToolSummary| match item.status {
            Some(status) => status == ToolStatus::Worked && ruled.contains(&item.name),
            // A stored report may know no more than this.
            None => item.reached == Some(true),
        };
        Self {
            all: items().count(),
            tested: items().filter(is_tested).count(),
            refused: items().filter(|item| item.status == Some(ToolStatus::Refused)).count(),
        }
    }

    /// Whether every tool that can be called was tested.
    fn is_whole(&self) -> bool {
        self.tested > 0 && self.tested + self.refused == self.all
    }
}

fn is_ruled(verdict: &str) -> bool {
    matches!(verdict, "pass" | "fail")
}
