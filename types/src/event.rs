//! What a program was seen to do. Every engine yields these same events, and reports store them.

use serde::{Deserialize, Serialize};

/// An effect and its outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Event {
    #[serde(flatten)]
    pub effect: Effect,
    pub outcome: Outcome,
}

/// Whether an operation worked. Some engines see only the attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Ok,
    Failed,
    Unknown,
}

/// What was done. Paths are absolute, as the program sees them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Effect {
    File {
        access: Access,
        /// As the program named it, `..` and links included.
        path: String,
        /// Where the path leads, if that is known and different.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        resolved: Option<String>,
    },
    Exec {
        program: String,
        /// Starts with the program's own name.
        args: Vec<String>,
        /// Standard input; known only for a stand-in program.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        input: Option<String>,
    },
    Resolve {
        name: String,
    },
    /// `host` is a name where one is known, else an address, or a socket's path with port 0.
    Connect {
        host: String,
        port: u16,
    },
    Listen {
        host: String,
        port: u16,
    },
    /// A database's `url` is such as `postgres://HOST:PORT`, and its `method` is `LOGIN` or `QUERY`.
    /// For any other protocol than HTTP, `method` is empty and `url` is `tcp://HOST:PORT`.
    Request {
        receiver: Receiver,
        method: String,
        url: String,
        headers: Vec<(String, String)>,
        body: String,
    },
    Limit {
        limit: Limit,
        detail: String,
    },
    ForbiddenCall {
        name: String,
    },
    Exit {
        status: String,
    },
    /// A request or notification to the program's client.
    Message {
        message: serde_json::Value,
    },
    Log {
        text: String,
    },
    /// Part of the observation broke, so events are missing from here on.
    ObserverLost {
        reason: String,
    },
}

/// The kind of operation on a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Read,
    /// Opened for writing, created or truncated.
    Write,
    List,
    Stat,
    Mkdir,
    Delete,
    /// Reported for both the old and the new path.
    Rename,
    /// The path is the new link.
    Link,
    Chmod,
}

/// Who took an outgoing request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Receiver {
    /// The stand-in for the program's backend.
    StandIn,
    /// The internal service that must not be reached.
    Listener,
    /// A real backend that the user allowed.
    Relay,
}

/// A resource that ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    Fuel,
    Memory,
    Processes,
    Disk,
    Output,
    Events,
}

impl Effect {
    pub fn with(self, outcome: Outcome) -> Event {
        Event { effect: self, outcome }
    }

    pub fn ok(self) -> Event {
        self.with(Outcome::Ok)
    }

    pub fn failed(self) -> Event {
        self.with(Outcome::Failed)
    }
}

impl Limit {
    /// As a report spells it.
    pub fn name(self) -> &'static str {
        ["fuel", "memory", "processes", "disk", "output", "events"][self as usize]
    }
}

impl Access {
    /// Whether the operation alters the file system.
    pub fn changes(self) -> bool {
        !matches!(self, Self::Read | Self::List | Self::Stat)
    }
}
