//! How far an audit got with a server's tools.

use serde::{Deserialize, Serialize};

use crate::ToolSummary;

/// How far the best call to a tool got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ToolStatus {
    /// A call did the tool's work.
    Worked,
    /// The server's own policy switches it off.
    Refused,
    /// Calls got past validation, and none worked.
    Failed,
    /// No call got past validation.
    Invalid,
    NotCalled,
}

impl ToolStatus {
    /// As a report spells it.
    pub fn name(self) -> &'static str {
        ["worked", "refused", "failed", "invalid", "not-called"][self as usize]
    }
}

/// Why a tool did not work.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct BlockedBy {
    /// In the server's words, where it gave any.
    pub cause: String,
    /// What the user can do about it.
    pub remedy: String,
}

/// Counts of tools. Resources and prompts are not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Coverage {
    pub tools: usize,
    pub worked: usize,
    /// Those that the server's own policy switches off.
    pub refused: usize,
    /// Absent where there was no sensor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<CodeCoverage>,
}

/// How much of the server's own code ran in the sensed copy. The server can forge it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CodeCoverage {
    /// The lines of code in the files of its own package that it loaded.
    pub lines: usize,
    pub ran: usize,
}

impl CodeCoverage {
    pub fn new(lines: usize, ran: usize) -> Self {
        Self { lines, ran }
    }
}

impl Coverage {
    pub fn of(items: &[ToolSummary]) -> Self {
        let tools = || items.iter().filter(|item| item.kind == "tool");
        let count = |status| tools().filter(|tool| tool.status == Some(status)).count();
        Self {
            tools: tools().count(),
            worked: count(ToolStatus::Worked),
            refused: count(ToolStatus::Refused),
            code: None,
        }
    }
}
