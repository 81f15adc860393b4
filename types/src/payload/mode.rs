//! The fact that the host itself shares.

use serde::{Deserialize, Serialize};

use super::Fact;

/// Whether a tool changes anything, going by its name and hints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// It evidently changes nothing.
    Reads,
    /// Neither its name nor a hint says.
    Unknown,
    Changes,
}

impl Fact for Mode {
    const PREFIX: &'static str = "mode/";
}
