//! What the sensor saw inside the server. The server can forge all of it, so it only steers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Sink;

/// The result of the request `sense`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Sensed {
    /// The result or error that the call got; `null` if it got none.
    pub reply: Value,
    /// How many lines of the server's own code ran for the first time.
    pub new_code: u32,
    /// The answers that the server read, in order.
    pub wanted: Vec<Wanted>,
    /// The messages of the exceptions that its own code raised or caught, in order.
    pub exceptions: Vec<String>,
    /// Text that went to a sink inside the server.
    pub sinks: Vec<(Sink, String)>,
    /// The variables that it read and that are not set.
    pub variables: Vec<String>,
}

/// What the server looked for in one answer of a backend or a helper program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Wanted {
    /// The request's method; empty for a program.
    pub method: String,
    /// The request's URL, or the program's name.
    pub url: String,
    /// The start of the request's body, or the program's arguments joined by spaces.
    pub request: String,
    /// A JSON Schema of the fields that it read, or that its validator asks for. Those to supply
    /// are `required`; a value that it compared one with is in `examples`.
    pub schema: Value,
}
