//! What a server was given, and what it was seen to use.

use serde::{Deserialize, Serialize};

/// What a server needs to do its work. What a probe led it to is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Footprint {
    /// Each is `HOST:PORT`, with an IPv6 address in brackets.
    pub hosts: Vec<String>,
    /// Whether it also contacts addresses that a call names.
    pub follows_urls: bool,
    pub paths: Vec<UsedPath>,
    /// The names of the variables that it was given, or asked for.
    pub variables: Vec<String>,
    pub destructive_tools: Vec<DestructiveTool>,
}

/// A file or folder on the machine of the audit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct UsedPath {
    /// It starts with `~` if its kind is `home`.
    pub path: String,
    /// Where the server sees it, if not at `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_at: Option<String>,
    pub kind: PathKind,
    pub written: bool,
    /// Set for a folder that a Wasm server was given, and that no ordinary call used.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum PathKind {
    /// Its code, dependencies or runtime.
    Code,
    /// The command or the user granted it.
    Data,
    /// The server chose it, in the home folder.
    Home,
}

/// A tool that can delete or overwrite data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct DestructiveTool {
    pub tool: String,
    /// How that is known, in words.
    pub basis: String,
}
