//! Decides which of a report's findings and gaps count, and whether they fail a build.

mod baseline;
mod excerpt;
mod gate;
pub mod ignore;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mcp_assay_types::{Confidence, Report};

pub use self::{
    baseline::tool_changes,
    excerpt::{EXCERPT, keep_only},
    gate::Gate,
};

/// What the user has already accepted.
pub struct Triage {
    baseline: Option<Report>,
    rules: Vec<ignore::Rule>,
}

impl Triage {
    pub fn read(
        baseline: Option<&Path>,
        rules: &[ignore::Rule],
        rule_files: &[PathBuf],
    ) -> Result<Self> {
        let mut rules = rules.to_vec();
        for path in rule_files {
            rules.extend(ignore::read(path)?);
        }
        let baseline = baseline.map(mcp_assay_files::read_report).transpose();
        Ok(Self { baseline: baseline.context("cannot use the baseline")?, rules })
    }

    /// Marks the findings and gaps that are in the baseline or ignored. None is removed.
    pub fn apply(&self, report: &mut Report, min_confidence: Confidence) {
        if let Some(earlier) = &self.baseline {
            baseline::compare(report, earlier, min_confidence);
        }
        ignore::apply(&self.rules, report);
    }
}
