//! What differs from the previous version of a server. Flaws are named by their check alone, so
//! that nothing here gives away evidence that is withheld.

use std::collections::BTreeSet;

use mcp_assay_types::{Finding, Report, ToolChange, ToolStatus};
use serde::Serialize;

use crate::{fleet::store, triage::tool_changes};

#[derive(Serialize)]
pub struct Changes {
    /// Those of the previous version.
    version: Option<String>,
    score: Option<f64>,
    /// The checks with a finding that only this version has.
    new: BTreeSet<String>,
    /// The checks with a finding that this version was tested for, and no longer has.
    fixed: BTreeSet<String>,
    #[serde(skip)]
    tools: Vec<ToolChange>,
}

impl Changes {
    pub fn between<'a>(previous: &'a Report, current: &'a Report) -> Option<Self> {
        if store::is_same_version(previous, current) {
            return None;
        }
        let only_in = |one: &'a Report, other: &Report| -> Vec<&'a Finding> {
            let known: BTreeSet<_> =
                other.findings.iter().map(|finding| &finding.fingerprint).collect();
            let unknown =
                one.findings.iter().filter(|finding| !known.contains(&finding.fingerprint));
            // What the other audit could not test is neither new nor fixed.
            let was_tested = |tool| {
                other.score.is_some()
                    && other
                        .gaps
                        .iter()
                        .all(|gap| gap.omission.tool.is_some() && gap.omission.tool != tool)
            };
            unknown.filter(|finding| was_tested(finding.tool.clone())).collect()
        };
        // A flaw that is gone from a tool that did not work may still be there, untested.
        let is_untried = |name: &String| {
            let mut tools = current.tools.iter().filter(|tool| tool.name == *name);
            tools.any(|it| {
                !matches!(it.status, None | Some(ToolStatus::Worked | ToolStatus::Refused))
            })
        };
        Some(Self {
            version: previous.target.version.clone(),
            score: previous.score,
            new: only_in(current, previous).iter().map(|it| it.check.clone()).collect(),
            fixed: (only_in(previous, current).iter())
                .filter(|finding| !finding.tool.as_ref().is_some_and(is_untried))
                .map(|finding| finding.check.clone())
                .collect(),
            tools: if store::failure(current).is_none() {
                tool_changes(previous, current)
            } else {
                Vec::new()
            },
        })
    }

    pub fn add_to(&self, report: &mut Report) {
        let version =
            self.version.as_ref().map(|version| format!(" ({version})")).unwrap_or_default();
        let scored = self.score.map_or("had no score".into(), |score| format!("scored {score:.1}"));
        let mut notice = format!("The version audited before{version} {scored}.");
        for (label, checks) in [("New", &self.new), ("Fixed", &self.fixed)] {
            if !checks.is_empty() {
                notice += &format!(
                    " {label} since: {}.",
                    Vec::from_iter(checks.iter().map(String::as_str)).join(", ")
                );
            }
        }
        report.notices.insert(0, notice);
        report.tool_changes.clone_from(&self.tools);
    }
}
