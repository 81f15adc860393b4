//! Findings and gaps, as the report holds them.

use serde::{Deserialize, Serialize};

use crate::{Case, Exchange, Object, Omission, Proof};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Info,
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Confidence {
    /// A static match or a model's opinion.
    Heuristic,
    /// The behaviour was seen, its effect was not.
    Likely,
    /// The effect was seen.
    Proven,
}

impl Severity {
    pub const WORST_FIRST: [Self; 5] =
        [Self::Critical, Self::High, Self::Medium, Self::Low, Self::Info];

    /// As a report spells it.
    pub fn name(self) -> &'static str {
        ["info", "low", "medium", "high", "critical"][self as usize]
    }
}

impl Confidence {
    /// As a report spells it.
    pub fn name(self) -> &'static str {
        ["heuristic", "likely", "proven"][self as usize]
    }
}

/// One flaw: a check that failed for a tool and a parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Finding {
    /// Stable between runs and versions of the server.
    pub fingerprint: String,
    pub check: String,
    pub severity: Severity,
    pub confidence: Confidence,
    pub tool: Option<String>,
    pub parameter: Option<String>,
    /// The host, file or dependency that it is about, where the fields above do not say.
    pub subject: Option<String>,
    pub owasp: Option<String>,
    pub cwe: Option<String>,
    pub message: String,
    pub remedy: String,
    /// The fingerprint of the first finding with the same cause. A group is shown and scored once.
    pub group: String,
    pub location: Option<Location>,
    /// One piece for each technique that worked, the strongest first.
    pub evidence: Vec<Evidence>,
    /// The reason that the user gave for accepting it.
    #[serde(default)]
    pub ignored: Option<String>,
    /// Whether the baseline has it too.
    #[serde(default)]
    pub in_baseline: bool,
}

/// A place in the audited package.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Location {
    /// Relative to the package's root.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

/// One way in which a flaw was shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Evidence {
    pub technique: String,
    /// The plugin that found it.
    pub plugin: String,
    pub confidence: Confidence,
    pub message: String,
    /// The shortest call sequence that shows it.
    pub steps: Vec<Step>,
    /// The harmless calls that it differs from, after the steps that they need.
    pub controls: Vec<Step>,
    /// What the host saw, of all that the steps hold, that proves it.
    pub proofs: Vec<Proof>,
    /// The case that was judged, so that a replay can have it judged again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<Case>,
    pub location: Option<Location>,
    pub excerpt: Option<String>,
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub extra: Object,
}

/// An exchange, with long replies and event lists cut short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Step {
    #[serde(flatten)]
    pub exchange: Exchange,
    /// The parts of the request that a replay must look up afresh.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
}

/// Text in a request that stands for something else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Reference {
    /// The path of a decoy, a folder or the marker, or the listener's port.
    World { text: String, name: String },
    /// What stood between `before` and `after` in the reply to an earlier step, counted from 0.
    Reply { text: String, step: usize, before: String, after: String },
}

/// Planned work that failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Gap {
    pub fingerprint: String,
    #[serde(flatten)]
    pub omission: Omission,
    /// The reason that the user gave for accepting it.
    #[serde(default)]
    pub ignored: Option<String>,
    /// Whether the baseline has it too.
    #[serde(default)]
    pub in_baseline: bool,
}
