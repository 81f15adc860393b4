//! One way of trying to show a flaw.

use mcp_assay_plugin::{
    Case, ExchangeId, json,
    payload::{Expectation, Oracle, Reach},
};

use crate::{oracle, response::Response, trial::Trial};

/// A technique, with what would show that it worked.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// A short, stable name, which the report shows.
    pub technique: &'static str,
    /// What would show a flaw.
    pub oracle: Oracle,
    /// How far the server allows what is tried.
    pub reach: Reach,
    /// Shared by findings that one repair would close.
    pub cause: Option<String>,
}

/// How much a trial showed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shown {
    /// The oracle was not met.
    Nothing,
    /// It was met, by nothing that the host accepts as proof.
    Behaviour,
    /// It was met, and the host can check that.
    Proof,
}

impl Shown {
    /// Whether the oracle was met.
    pub fn is_flaw(self) -> bool {
        self != Self::Nothing
    }
}

impl Attempt {
    /// An attempt at something that the server neither declares nor limits.
    pub fn new(technique: &'static str, oracle: Oracle) -> Self {
        Self { technique, oracle, reach: Reach::Unguarded, cause: None }
    }

    /// The same with another reach.
    #[must_use]
    pub fn reach(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    /// The same with a cause.
    #[must_use]
    pub fn cause(self, cause: &str) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// What `trial` shows beside `controls`.
    pub fn grade(&self, trial: &Trial, controls: &[&Response]) -> Shown {
        match oracle::find(&self.oracle, &trial.responses(), controls) {
            None => Shown::Nothing,
            Some(citations) if citations.is_empty() => Shown::Behaviour,
            Some(_) => Shown::Proof,
        }
    }

    /// A case without controls.
    pub fn case(
        &self,
        check: &str,
        tool: &str,
        parameter: Option<&str>,
        steps: Vec<ExchangeId>,
    ) -> Case {
        let Self { oracle, reach, cause, .. } = self.clone();
        Case {
            parameter: parameter.map(String::from),
            extra: json!(Expectation { oracle, reach: Some(reach), cause }).to_string(),
            ..Case::new(check, self.technique, tool, steps)
        }
    }
}
