//! What the server's source shows. The host shares these facts before any call is made.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fact, Sink};

/// The fact `literals/KEY`: what the source tests a field or variable against. `KEY` is its name in
/// lower case and without separators, such as `ticketid`. The likeliest to let a call pass is first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Literals(pub Vec<Literal>);

/// One test of a value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Literal {
    pub test: LiteralTest,
    pub value: Value,
}

/// How a value is tested.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum LiteralTest {
    #[default]
    Equals,
    StartsWith,
    EndsWith,
    Contains,
    /// The literal is a regular expression.
    Matches,
    /// The literal is a number.
    HasLength,
}

/// The fact `source/NAME`: what the code of a tool shows, with all that it calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ToolSource {
    pub sinks: Vec<SourceSink>,
    /// The tests on its way, each with the name of the parameter or field that is tested.
    pub guards: Vec<(String, Literal)>,
    /// The parameters that it reads, whether or not its schema lists them.
    pub parameters: Vec<String>,
    /// For a dispatcher, the tools that it passes calls on to.
    pub inner_tools: Vec<InnerTool>,
    /// JSON Schemas of the answers that it reads or validates.
    pub answers: Vec<Value>,
    /// The other text that it looks for: file names, CSS selectors, XML tags, regular expressions.
    pub looks_for: Vec<String>,
}

/// A place in the source where input may do harm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SourceSink {
    pub kind: Sink,
    /// The parameter that flows there, where that is known.
    pub parameter: Option<String>,
    pub file: String,
    pub line: u32,
}

/// One of the tools behind a dispatcher.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct InnerTool {
    /// The dispatcher's parameter that selects it.
    pub selector: String,
    pub name: String,
    /// The JSON Schema of its own arguments, which may go in one of the dispatcher's parameters;
    /// `null` if unknown.
    pub schema: Value,
}

/// The fact `variables`: the variables that the source reads, those that it needs first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Variables(pub Vec<String>);

/// The result of the request `operation`: the answer that an API's description gives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Operation {
    pub status: u16,
    pub content_type: String,
    /// The JSON Schema of the body, with no `$ref` left. For a body that is not JSON, a `const`
    /// string is the whole body.
    pub schema: Value,
}

impl Fact for Literals {
    const PREFIX: &str = "literals/";
}

impl Fact for ToolSource {
    const PREFIX: &str = "source/";
}

impl Fact for Variables {
    const PREFIX: &str = "variables";
}
