//! What the server's backends and helper programs answer.

use serde::{Deserialize, Serialize};

use super::{Fact, is_default};

/// The tables of the stand-ins. In each, the first entry that fits is given.
///
/// The fact `answers/NAME` holds those that were learned for an item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Answers {
    #[serde(skip_serializing_if = "is_default")]
    pub routes: Vec<Route>,
    #[serde(skip_serializing_if = "is_default")]
    pub programs: Vec<ProgramAnswer>,
}

/// The answer to some HTTP requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Route {
    /// Absent for any.
    #[serde(skip_serializing_if = "is_default")]
    pub method: Option<String>,
    /// The whole URL before its query, in which `*` stands for any text.
    pub url: String,
    /// Text that the request's query or body must hold.
    #[serde(skip_serializing_if = "is_default")]
    pub request_has: Option<String>,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// The output of a helper program. It is given also where the real program is installed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ProgramAnswer {
    /// Its name, without a folder.
    pub program: String,
    /// Arguments that the call must have.
    #[serde(skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    pub stdout: String,
    /// Its exit code.
    pub status: u8,
}

impl Fact for Answers {
    const PREFIX: &str = "answers/";
}
