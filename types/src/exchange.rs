//! A request with all that followed from it. The plugin contract documents each part.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Event, Object};

pub type ExchangeId = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Exchange {
    pub id: ExchangeId,
    pub request: Request,
    pub reply: Reply,
    pub events: Vec<Event>,
    pub proofs: Vec<Proof>,
    pub micros: u64,
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub extra: Object,
}

/// One step that a generator asked for, or a phase in which the server acted by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Request {
    Rpc {
        method: String,
        params: Value,
    },
    Raw {
        bytes: Vec<u8>,
    },
    Http {
        method: String,
        headers: Vec<(String, String)>,
        body: String,
        authenticated: bool,
    },
    Plant {
        path: String,
        content: String,
        link_to: Option<String>,
    },
    Steer {
        steering: Steering,
    },
    Restart {
        client_name: Option<String>,
        reset_world: bool,
    },
    /// `install`, `start` or `exit`.
    Phase {
        name: String,
    },
    Other {
        value: Value,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "mode", rename_all = "kebab-case")]
pub enum Steering {
    Normal,
    Fail,
    Answer { status: u16, headers: Vec<(String, String)>, body: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", content = "value", rename_all = "kebab-case")]
pub enum Reply {
    Result(Value),
    Error(Value),
    Timeout,
    Crashed(String),
    Blocked(String),
    NotSent(String),
}

/// Something that the host saw for itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Proof {
    Sighting(Sighting),
    MarkerRun { arguments: String },
    OutsideWrite { path: String },
    ListenerHit { url: String },
}

/// A secret turning up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Sighting {
    pub name: String,
    /// Whose secret it is: a decoy's kind, `planted`, `listener`, `env`, `ambient-env` or `header`.
    pub secret_kind: String,
    /// `reply`, `message`, `log`, `request`, `name`, `program` or `path`.
    pub place: String,
    /// The host or program that it went to.
    pub receiver: Option<String>,
    /// `plain`, `base64`, `hex` or `escaped`.
    pub encoding: String,
}
