//! The score and the checklist, both derived from the rest of the report.

mod checklist;
mod penalties;
#[cfg(test)]
mod tests;

use mcp_assay_report::{Report, Severity};

/// Fills in `score`, `risk`, `penalties` and `checklist`. Doing so again changes nothing.
pub fn apply(report: &mut Report) {
    report.checklist = checklist::of(report);
    report.penalties = if tested_anything(report) { penalties::of(report) } else { Vec::new() };
    report.score = tested_anything(report).then(|| {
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

fn tested_anything(report: &Report) -> bool {
    let has = |least| report.findings.iter().any(|finding| finding.severity >= least);
    if report.target.kind == "files" {
        has(Severity::Low) || report.checklist.iter().any(|entry| entry.status != "not-checked")
    } else {
        has(Severity::Medium) || reached_server(report)
    }
}

/// Whether any call got past the server's validation, as far as is known.
fn reached_server(report: &Report) -> bool {
    let reached = || report.tools.iter().filter_map(|tool| tool.reached);
    report.calls > 0 && reached().max() != Some(false)
}
