//! The exit code under `--ci`.

use mcp_assay_types::{AS_APPROVED, ApprovalStatus, Confidence, Report, Severity, ToolStatus};

use crate::{ReplayStatus, Replayed};

/// The least that a finding needs to fail the run.
pub struct Gate {
    pub severity: Severity,
    pub confidence: Confidence,
}

/// The exit code, and a line that explains it.
pub struct Decision {
    pub code: u8,
    pub summary: String,
}

impl Gate {
    /// The exit code of a replay: 1 if a finding is still there, else 3 if one is unknown.
    pub fn replay_code(severity: Severity, results: &[Replayed]) -> u8 {
        let has = |status| results.iter().any(|it| it.severity >= severity && it.status == status);
        if has(ReplayStatus::StillThere) {
            1
        } else if has(ReplayStatus::Unknown) {
            3
        } else {
            0
        }
    }

    pub fn decide(&self, report: &Report) -> Decision {
        let mut groups: Vec<&str> = report
            .findings
            .iter()
            .filter(|finding| finding.ignored.is_none() && !finding.in_baseline)
            .filter(|finding| finding.severity >= self.severity)
            .filter(|finding| finding.confidence >= self.confidence)
            .map(|finding| finding.group.as_str())
            .collect();
        groups.sort_unstable();
        groups.dedup();
        let open =
            report.gaps.iter().filter(|gap| gap.ignored.is_none() && !gap.in_baseline).count();
        let accepted = report.gaps.len() - open;

        let mut threshold = format!("at or above {:?}", self.severity).to_lowercase();
        match self.confidence {
            Confidence::Heuristic => {}
            Confidence::Likely => threshold.push_str(", likely or proven"),
            Confidence::Proven => threshold.push_str(", proven"),
        }
        let is_approved = !report.approvals.is_empty()
            && report.approvals.iter().all(|it| it.status == ApprovalStatus::Approved);
        let was_spared = report.not_checked.iter().any(|omission| omission.kind == AS_APPROVED);
        let (code, mut summary) = match (groups.len(), open) {
            (0, 0) if is_approved => {
                (0, format!("passed: {} as approved", counted(report.approvals.len(), "server")))
            }
            (0, 1..) if was_spared => {
                (3, format!("incomplete: {} in the audit", counted(open, "gap")))
            }
            (0, _) if report.dry_run => (3, "incomplete: a dry run calls no tool".into()),
            (0, _) if !tested_anything(report) => (3, "incomplete: nothing was tested".into()),
            (0, 0) if accepted > 0 => (
                0,
                format!(
                    "passed with {}: no open finding {threshold}",
                    counted(accepted, "accepted gap")
                ),
            ),
            (0, 0) if is_selection(report) => {
                (0, format!("passed for the selected tools: no open finding {threshold}"))
            }
            (0, 0) if report.score.is_none() => (3, "incomplete: too little was tested".into()),
            (0, 0) => (0, format!("passed: no open finding {threshold}")),
            (0, gaps) => (3, format!("incomplete: {} in the audit", counted(gaps, "gap"))),
            (findings, _) => (1, format!("failed: {} {threshold}", counted(findings, "finding"))),
        };
        if let Some(coverage) = report.coverage.filter(|it| it.worked < it.tools && !report.dry_run)
        {
            summary +=
                &format!("; {} of {} worked", coverage.worked, counted(coverage.tools, "tool"));
        }
        if report.score.is_none() && !was_spared {
            summary += "; no score";
        }
        Decision { code, summary }
    }
}

/// An audit that tested nothing never passes, whatever is ignored or in the baseline.
fn tested_anything(report: &Report) -> bool {
    if report.target.kind == "files" {
        report.score.is_some()
    } else if report.tools.iter().any(|tool| tool.status.is_some()) {
        report.tools.iter().any(|tool| tool.status == Some(ToolStatus::Worked))
            && report.cases.iter().any(|case| matches!(&*case.verdict, "pass" | "fail"))
    } else {
        report.score.is_some() && report.calls > 0
    }
}

/// Whether the user chose the tools, with `--tools`.
fn is_selection(report: &Report) -> bool {
    report.not_checked.iter().any(|omission| omission.kind == "not-selected")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
