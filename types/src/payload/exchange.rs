//! What the host notes about an exchange.

use serde::{Deserialize, Serialize};

use super::{Fields, is_default};

/// An exchange's `extra`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ExchangeExtra {
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Option<CallOutcome>,
    /// A schema validator turned the arguments down.
    #[serde(skip_serializing_if = "is_default")]
    pub by_validator: bool,
    /// The positions in `events` of what the server does whatever it is asked, such as telemetry.
    #[serde(skip_serializing_if = "is_default")]
    pub background: Vec<usize>,
    /// The reply shows no error, and says that nothing was found.
    #[serde(skip_serializing_if = "is_default")]
    pub empty: bool,
    /// The exchanges that set the tables which the stand-ins answered from.
    #[serde(skip_serializing_if = "is_default")]
    pub answers: Vec<u32>,
    /// The server's rate limit turned the call away for good.
    #[serde(skip_serializing_if = "is_default")]
    pub throttled: bool,
    /// The call counts as hung before its timeout, because the server did nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub given_up: bool,
    /// The server was ended during or after the call, so what it held in memory is gone.
    #[serde(skip_serializing_if = "is_default")]
    pub restarted: bool,
    /// The size of a reply that was long enough to be cut.
    #[serde(skip_serializing_if = "is_default")]
    pub reply_bytes: Option<u64>,
    /// How many routine events were left out.
    #[serde(skip_serializing_if = "is_default")]
    pub events_cut: usize,
    /// The fuel that a WASI server used.
    #[serde(skip_serializing_if = "is_default")]
    pub fuel: Option<u64>,
    /// The most memory that a WASI server held, in bytes.
    #[serde(skip_serializing_if = "is_default")]
    pub peak_memory: Option<u64>,
    /// The unset variables that the server asked for, and was started again with.
    #[serde(skip_serializing_if = "is_default")]
    pub supplied: Vec<String>,
}

impl Fields for ExchangeExtra {}

/// How a call ended, from the least useful to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum CallOutcome {
    Unsent,
    Hung,
    Crashed,
    /// The arguments did not get past validation.
    Invalid,
    /// The server understood, and said no.
    Refused,
    /// The server tried, and it went wrong.
    Failed,
    /// The reply shows no error. Only all of a tool's replies together say whether it did its work.
    Worked,
}
