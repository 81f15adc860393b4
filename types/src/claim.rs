//! What plugins say, before the host has checked it. The plugin contract documents each part.

use serde::{Deserialize, Serialize};

use crate::{Confidence, ExchangeId, Location, Object, Severity};

pub type CaseId = u32;

/// One attempt to show a flaw.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Case {
    pub check: String,
    pub tool: Option<String>,
    pub parameter: Option<String>,
    pub technique: String,
    pub steps: Vec<ExchangeId>,
    pub controls: Vec<ExchangeId>,
    #[serde(default)]
    pub extra: Object,
}

/// The contract's `finding`: one piece of evidence for a flaw.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub check: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub tool: Option<String>,
    pub parameter: Option<String>,
    pub subject: Option<String>,
    pub technique: String,
    pub message: String,
    pub remedy: Option<String>,
    pub cause: Option<String>,
    pub steps: Vec<ExchangeId>,
    pub citations: Vec<Citation>,
    pub location: Option<Location>,
    pub excerpt: Option<String>,
    pub extra: Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Citation {
    Proof { exchange: ExchangeId, index: u32 },
    ControlPair { control: ExchangeId, probe: ExchangeId },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub case: Option<CaseId>,
    pub ruling: Ruling,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Pass(String),
    Inconclusive(String),
    Fail(Box<Claim>),
}

/// Something that was not tested, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Omission {
    pub check: Option<String>,
    pub tool: Option<String>,
    /// A short, stable name for the cause.
    pub kind: String,
    /// The cause and the remedy, in words.
    pub reason: String,
}

impl Omission {
    /// An omission that concerns every check and tool.
    pub fn new(kind: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { check: None, tool: None, kind: kind.into(), reason: reason.into() }
    }

    pub fn of_tool(mut self, tool: impl Into<Option<String>>) -> Self {
        self.tool = tool.into();
        self
    }

    pub fn of_check(mut self, check: impl Into<String>) -> Self {
        self.check = Some(check.into());
        self
    }
}

/// Reach that a tool has on purpose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Capability {
    pub tool: String,
    /// Such as `reads-files` or `fetches-urls`.
    pub kind: String,
    /// Whether it was seen, rather than only declared.
    pub observed: bool,
    pub detail: String,
}
