//! The servers that a user has installed, as scanners see them.

use serde::{Deserialize, Serialize};

use crate::Capability;

/// The servers that `mcp-assay installed` audited, for judging them as a set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct InstalledSet {
    pub servers: Vec<InstalledServer>,
    pub agents: Vec<Agent>,
}

/// A client's model, and the servers within its reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Agent {
    pub name: String,
    pub servers: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct InstalledServer {
    /// Unique in the set.
    pub name: String,
    /// The digest of its package, which unlike a name no impostor can copy.
    pub package: Option<String>,
    /// The version that was audited, if a command can pin it.
    pub version: Option<String>,
    pub entries: Vec<ConfigEntry>,
    pub tools: Vec<InstalledTool>,
    pub capabilities: Vec<Capability>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct InstalledTool {
    pub name: String,
    pub description: Option<String>,
}

/// One place in a client's configuration that sets a server up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ConfigEntry {
    /// The file.
    pub config: String,
    pub line: u32,
    /// Whether the file is part of a project, and so is shared with others.
    pub in_project: bool,
    pub secrets: Vec<WrittenSecret>,
    /// The package or image, if the entry names no exact version of it.
    pub unpinned: Option<String>,
}

/// A secret that stands in a configuration in plain text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct WrittenSecret {
    /// Its variable, flag or header.
    pub name: String,
    pub line: u32,
}
