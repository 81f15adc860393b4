//! The rules of a rule pack. The host reads them from YAML, and hands them to the rule engine.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Sink;
use crate::{Object, Severity};

/// The rule engine's configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Rules {
    pub rules: Vec<Rule>,
}

/// A check, written as data. Patterns are regex-lite expressions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    pub title: String,
    pub remedy: String,
    pub owasp: Option<String>,
    pub cwe: Option<String>,
    pub severity: Severity,
    /// A pattern for the tool's name.
    pub tools: Option<String>,
    pub probe: Option<RuleProbe>,
    #[serde(rename = "match")]
    pub matcher: Matcher,
}

/// What a rule sends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RuleProbe {
    /// A pattern for the names of the parameters that get the values.
    pub parameters: Option<String>,
    /// Only parameters that were seen to reach this get the values.
    pub sink: Option<Sink>,
    /// Each is tried in one parameter at a time.
    #[serde(default)]
    pub values: Vec<Value>,
    /// Added to a call that works.
    #[serde(default)]
    pub arguments: Object,
}

/// What must all hold for a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Matcher {
    /// A pattern for any text or parameter name in the tool's definition.
    pub definition: Option<String>,
    /// A pattern for the reply's text.
    pub reply: Option<String>,
    pub proof: Option<ProofKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ProofKind {
    Sighting,
    MarkerRun,
    OutsideWrite,
    ListenerHit,
}
