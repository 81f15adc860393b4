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
    pub grants: Vec<WideGrant>,
    /// The tools that the client calls without asking, and that write or run commands.
    pub auto_approved: Vec<AutoApproved>,
}

/// A part of a command that leaves the user's machine or home folder open to the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct WideGrant {
    pub kind: GrantKind,
    /// The flag or the path.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum GrantKind {
    /// A flag that lets a container out of its confinement.
    Privileged,
    ContainerSocket,
    RootFolder,
    HomeFolder,
}

impl WideGrant {
    /// What it does, as a phrase whose subject is the server.
    pub fn in_words(&self) -> String {
        let text = &self.text;
        match self.kind {
            GrantKind::Privileged => {
                format!("runs with `{text}`, which lets it out of its container")
            }
            GrantKind::ContainerSocket => {
                format!("gets the container engine's socket, `{text}`, and so the whole machine")
            }
            GrantKind::RootFolder => format!("gets the whole file system, `{text}`"),
            GrantKind::HomeFolder => {
                format!("gets the whole home folder, `{text}`, with its keys and tokens")
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct AutoApproved {
    pub tool: String,
    /// If not, it writes.
    pub runs_commands: bool,
}

/// A secret that stands in a configuration in plain text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct WrittenSecret {
    /// Its variable, flag or header.
    pub name: String,
    pub line: u32,
}
