//! The runtime's policy that a Wasm server was audited under.

use serde::{Deserialize, Serialize};

/// What `--policy` or a `spin.toml` grants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PolicyUse {
    pub file: String,
    pub runtime: Runtime,
    pub grants: Vec<GrantUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Runtime {
    Wassette,
    Spin,
    HyperMcp,
}

/// One grant, and whether the server's ordinary work needed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct GrantUse {
    pub line: u32,
    /// `folder`, `hosts` or `variable`.
    pub kind: String,
    /// As the policy has it.
    pub text: String,
    pub used: bool,
}
