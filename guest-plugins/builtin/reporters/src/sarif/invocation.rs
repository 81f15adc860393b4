//! Whether the audit did its job. Code scanning takes an alert that a successful run lacks as fixed.

use mcp_assay_plugin::{Value, json};
use report_view::{
    GapGroup, Triage, Triaged, View,
    text::{clip, visible},
};

use super::plain;

pub fn of(report: &View) -> Value {
    let mut notifications = Vec::new();
    if report.score.is_none() || report.dry_run {
        let text = format!("This audit shows nothing to be fixed: {}.", report.why_unscored());
        notifications.push(notification("error", &text));
    }
    notifications.extend(report.coverage_line().map(|line| notification("note", &(line + "."))));
    notifications.extend(report.gap_groups().iter().map(|group| gaps(report, group)));
    // In SARIF, a notification of this level means that the run failed.
    let failed = notifications.iter().any(|notification| notification["level"] == "error");
    json!({"executionSuccessful": !failed, "toolExecutionNotifications": notifications})
}

fn gaps(report: &View, group: &GapGroup) -> Value {
    let gap = group.first();
    let level = match gap.triage() {
        Triage::Open => "error",
        Triage::Known => "warning",
        Triage::Ignored => "note",
    };
    let text = format!(
        "Not finished ({} {}): {}",
        gap.omission.kind,
        report.scopes(group, 6),
        gap.omission.reason
    );
    let fingerprints: Vec<_> = group.members.iter().map(|gap| visible(&gap.fingerprint)).collect();
    let mut notification = notification(level, &text);
    notification["properties"] =
        json!({"fingerprint": fingerprints[0], "fingerprints": fingerprints});
    notification
}

fn notification(level: &str, text: &str) -> Value {
    json!({"level": level, "message": {"text": plain(&clip(text, 2000))}})
}
