//! What is new since an earlier report.

use std::collections::{BTreeMap, HashMap, HashSet};

use mcp_assay_types::{Confidence, Report, ToolChange};
use serde_json::Value;

/// Marks what `earlier` has too. A finding that grew more severe is new, and so is one whose
/// confidence has only now reached `min_confidence`.
pub fn compare(report: &mut Report, earlier: &Report, min_confidence: Confidence) {
    let known: HashMap<_, _> = earlier.findings.iter().map(|old| (&old.fingerprint, old)).collect();
    for finding in &mut report.findings {
        finding.in_baseline = known.get(&finding.fingerprint).is_some_and(|old| {
            old.severity >= finding.severity
                && old.confidence >= finding.confidence.min(min_confidence)
        });
    }
    let known: HashSet<_> = earlier.gaps.iter().map(|gap| &gap.fingerprint).collect();
    for gap in &mut report.gaps {
        gap.in_baseline = known.contains(&gap.fingerprint);
    }
    report.tool_changes = tool_changes(earlier, report);

    if let (Some(before), Some(now)) = (&earlier.target.name, &report.target.name)
        && before != now
    {
        report.notices.push(format!("The baseline is a report on {before}, not on {now}."));
    }
}

pub fn tool_changes(earlier: &Report, later: &Report) -> Vec<ToolChange> {
    fn definitions(report: &Report) -> BTreeMap<(&str, &str), &Value> {
        report.tools.iter().map(|tool| ((&*tool.name, &*tool.kind), &tool.definition)).collect()
    }
    let (before, after) = (definitions(earlier), definitions(later));
    let mut keys: Vec<_> = before.keys().chain(after.keys()).collect();
    keys.sort();
    keys.dedup();
    keys.into_iter()
        .filter_map(|key| {
            let (before, after) = (before.get(key).copied(), after.get(key).copied());
            let change = match (before, after) {
                _ if before == after => return None,
                (None, _) => "added",
                (_, None) => "removed",
                _ => "changed",
            };
            Some(ToolChange {
                name: key.0.to_owned(),
                change: change.to_owned(),
                before: before.cloned(),
                after: after.cloned(),
            })
        })
        .collect()
}
