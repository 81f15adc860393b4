//! What a scripted audit found.

use mcp_assay_plugin::{Capability, Case, Confidence, Exchange, Finding, Omission};

/// What a scripted audit found.
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// One for each failed case, before the host would merge them.
    pub findings: Vec<Finding>,
    /// The rows of the capability table.
    pub capabilities: Vec<Capability>,
    /// Planned work that failed.
    pub gaps: Vec<Omission>,
    /// Work that does not apply.
    pub not_checked: Vec<Omission>,
    /// Every case.
    pub cases: Vec<Case>,
    /// Every exchange. Its id is its index.
    pub exchanges: Vec<Exchange>,
}

impl Results {
    /// The findings on a tool, each as `SEVERITY PARAMETER TECHNIQUE`. One without a parameter has
    /// `-`, and one without proof ends in ` (likely)`.
    ///
    /// # Panics
    ///
    /// If the tool was never called, so that a slip in its name cannot pass for a clean result.
    pub fn of(&self, tool: &str) -> Vec<String> {
        let is_call = |it: &Exchange| it.params().is_some_and(|params| params["name"] == tool);
        assert!(self.exchanges.iter().any(is_call), "no tool called {tool} was called");
        let own = self.findings.iter().filter(|finding| finding.tool.as_deref() == Some(tool));
        let line = |finding: &Finding| {
            let severity = format!("{:?}", finding.severity).to_lowercase();
            let severity = severity.rsplit(':').next().unwrap_or_default();
            let parameter = finding.parameter.as_deref().unwrap_or("-");
            let doubt = if finding.confidence == Confidence::Proven { "" } else { " (likely)" };
            format!("{severity} {parameter} {}{doubt}", finding.technique)
        };
        own.map(line).collect()
    }
}
