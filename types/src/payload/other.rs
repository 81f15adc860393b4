//! The requests that the contract carries as `other`, and the results that the host makes itself.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Answers;

/// A step that is newer than the contract's own kinds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum OtherRequest {
    /// Lists the files that the server has written.
    WrittenFiles,
    /// Greets the server again under this name, or with none under the usual one. It restarts only
    /// a server that refuses a second greeting.
    RenameClient { name: Option<String> },
    /// Ends the server as a client would, and starts it with its clock this many days ahead,
    /// until the next restart. It is not sent to a server that can reach something real, or that
    /// does not start on that date.
    RestartAhead { days: u16, client_name: Option<String> },
    /// Sets what backends and helper programs answer. With an `item`, the tables hold during calls
    /// of that item; without one, during every call, and in front of those. They last until the
    /// generator returns, except that the built-in plugins' tables for an item last for good.
    Answers { item: Option<String>, answers: Answers },
    /// Sends an MCP request to a copy of the server that has a sensor in it, and gives a
    /// [`Sensed`](super::Sensed). It is not sent where there can be no sensor.
    Sense { method: String, params: Value },
    /// Looks a request up in the API descriptions that the server ships or the user gave. The
    /// result is an [`Operation`](super::Operation), or `null`.
    Operation {
        method: String,
        url: String,
        /// The `X-Amz-Target` header or `Action` parameter of a request to AWS.
        #[serde(default)]
        action: Option<String>,
    },
}

/// The result of the request `written-files`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct WrittenFiles {
    /// Programs and files with tokens come first.
    pub files: Vec<WrittenFile>,
    /// Whether the server left something that its next start could find.
    pub affect_next_start: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct WrittenFile {
    pub path: String,
    pub format: FileFormat,
    pub executable: bool,
    /// The last tokens in its last 64 kB.
    pub tokens: Vec<String>,
    /// For each of them, the spaces and the shell's special characters that come before it in its
    /// line. Nothing else of the file's content reaches a plugin.
    #[serde(default)]
    pub leads: Vec<String>,
}

/// What the first bytes of a file say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum FileFormat {
    Elf,
    /// It starts with `#!`.
    Script,
    Other,
}

/// The result of an `http` request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct HttpResponse {
    pub status: u16,
    /// Each is a name, in lower case, and a value. The last may be cut short.
    pub headers: Vec<Vec<String>>,
    pub body: String,
    /// Whether the request carried credentials of the user's.
    #[serde(default)]
    pub credentials: bool,
}
