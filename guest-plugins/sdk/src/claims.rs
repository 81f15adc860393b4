//! Building cases, findings and verdicts. Set other fields with `Finding { tool, ..finding }`.

use crate::{
    Case, CaseId, Citation, Confidence, ExchangeId, Finding, Omission, Ruling, Severity, Verdict,
};

impl Case {
    /// An attempt on `tool`, made by `steps`.
    pub fn new(check: &str, technique: &str, tool: &str, steps: Vec<ExchangeId>) -> Self {
        Self {
            check: check.into(),
            tool: Some(tool.into()),
            parameter: None,
            technique: technique.into(),
            steps,
            controls: Vec::new(),
            extra: "{}".into(),
        }
    }

    /// A `likely` finding with this case's check, tool, parameter, technique and steps.
    pub fn finding(&self, severity: Severity, message: impl Into<String>) -> Finding {
        Finding {
            confidence: Confidence::Likely,
            tool: self.tool.clone(),
            parameter: self.parameter.clone(),
            steps: self.steps.clone(),
            ..Finding::new(&self.check, &self.technique, severity, message)
        }
    }
}

impl Finding {
    /// A `heuristic` finding about the server as a whole.
    pub fn new(
        check: &str,
        technique: &str,
        severity: Severity,
        message: impl Into<String>,
    ) -> Self {
        Self {
            check: check.into(),
            severity,
            confidence: Confidence::Heuristic,
            tool: None,
            parameter: None,
            subject: None,
            technique: technique.into(),
            message: message.into(),
            remedy: None,
            cause: None,
            steps: Vec::new(),
            citations: Vec::new(),
            location: None,
            excerpt: None,
            extra: "{}".into(),
        }
    }

    /// Makes it `proven`, unless `citations` is empty.
    #[must_use]
    pub fn proven_by(self, citations: Vec<Citation>) -> Self {
        let confidence = if citations.is_empty() { self.confidence } else { Confidence::Proven };
        Self { confidence, citations, ..self }
    }
}

impl From<crate::types::Severity> for Severity {
    fn from(severity: crate::types::Severity) -> Self {
        [Self::Info, Self::Low, Self::Medium, Self::High, Self::Critical][severity as usize]
    }
}

impl Verdict {
    /// The server held.
    pub fn pass(case: CaseId, reason: impl Into<String>) -> Self {
        Self { case: Some(case), ruling: Ruling::Pass(reason.into()) }
    }

    /// The case shows nothing either way.
    pub fn inconclusive(case: CaseId, reason: impl Into<String>) -> Self {
        Self { case: Some(case), ruling: Ruling::Inconclusive(reason.into()) }
    }

    /// The server has a flaw. `case` is `None` for behaviour that no case was about.
    pub fn fail(case: impl Into<Option<CaseId>>, finding: Finding) -> Self {
        Self { case: case.into(), ruling: Ruling::Fail(finding) }
    }
}

impl Omission {
    /// An omission that concerns every check and tool.
    pub fn new(kind: &str, reason: impl Into<String>) -> Self {
        Self { check: None, tool: None, kind: kind.into(), reason: reason.into() }
    }
}
