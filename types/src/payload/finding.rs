//! The known fields of a finding's `extra`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fields, is_default};

/// A finding's `extra`. The host copies it to the evidence, with any other fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct FindingExtra {
    /// Makes it a source pattern. It joins a `likely` or `proven` finding of one of these checks on
    /// the same tool, and gives that its line.
    #[serde(skip_serializing_if = "is_default")]
    pub confirms: Option<Vec<String>>,
    /// Drops a source pattern that joins no finding.
    #[serde(skip_serializing_if = "is_default")]
    pub only_if_confirmed: Option<bool>,
    /// The ids of the advisories that it is about. A fleet's index counts them.
    #[serde(skip_serializing_if = "is_default")]
    pub advisories: Vec<String>,
    /// The list of the advisory's other ids.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub aliases: Value,
    /// The dependency that has the advisory, as the package topic `advisories` gives it.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub dependency: Value,
    /// In an audit of the installed servers, the name of the one at fault.
    #[serde(skip_serializing_if = "is_default")]
    pub server: Option<String>,
}

impl Fields for FindingExtra {}
