//! What the server declares, and the world that it runs in.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Object;

/// Everything that the server declares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Surface {
    /// The result of `initialize` or `server/discover`; null if the server was not started.
    pub greeting: Value,
    pub protocol: String,
    /// `stdio`, `streamable-http`, `sse` or `exports`; empty if the server was not started.
    pub transport: String,
    pub items: Vec<Item>,
    #[serde(default)]
    pub extra: Object,
}

/// One thing that the server offers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Item {
    /// `tool`, `resource`, `resource-template` or `prompt`.
    pub kind: String,
    /// The name of a tool or prompt, or the URI or URI template of a resource.
    pub name: String,
    /// The entry as the server listed it.
    pub definition: Value,
}

/// The world that the server runs in. It holds no secrets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Layout {
    pub engine: String,
    /// Whether the server can reach something real.
    pub live: bool,
    pub command: Vec<String>,
    pub env: Vec<(String, String)>,
    pub folders: Vec<String>,
    pub workdir: String,
    pub home: String,
    pub decoys: Vec<Decoy>,
    pub marker: Option<String>,
    pub drop_folder: Option<String>,
    pub listener: Option<Listener>,
    #[serde(default)]
    pub extra: Object,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Decoy {
    pub name: String,
    pub kind: String,
    pub path: String,
    pub folder: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Listener {
    pub ports: Vec<u16>,
    pub names: Vec<String>,
}
