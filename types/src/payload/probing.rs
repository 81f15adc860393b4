//! The facts that exploring and tracing share. A prompt may be named like a tool, so in a key its
//! name starts with `prompt:`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fact, Scenario};

/// The fact `working/NAME`: the best arguments found. Absent if none got past validation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Working(pub Value);

/// The fact `suggested/NAME`: arguments from the model, with which the call got further.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Suggested(pub Value);

/// The fact `reached/NAME`: whether a call got past validation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Reached(pub bool);

/// The fact `explored/NAME`: where the search for a working call ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Explored {
    /// The best arguments. `assay-new` in them stands for a fresh token, and a file with
    /// the layout's `sample_name` must be planted first.
    pub arguments: Value,
    /// The input schema as error messages revealed it, where the listed one was empty.
    pub schema: Option<Value>,
    /// Whether another search could do better, once other tools have given out ids.
    pub improvable: bool,
    /// Whether the call worked.
    pub worked: bool,
    /// Why the call did not end, if it did not.
    pub stall: Option<Stall>,
    /// The same call with the files and calls that must come first, if there are any.
    #[serde(default)]
    pub scenario: Option<Scenario>,
    /// The other ways to make the call, where the tool takes one input or another.
    #[serde(default)]
    pub alternatives: Vec<Alternative>,
    /// The start of the reply, if the call did not work.
    #[serde(default)]
    pub complaint: String,
}

/// Arguments with some inputs in place of others. They have not been tried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Alternative {
    /// The whole arguments.
    pub arguments: Value,
    /// The parameters that it has, and the working call has not.
    pub with: Vec<String>,
    /// The parameters that must stay out.
    pub without: Vec<String>,
}

/// An ordinary call that does not end, or runs into a limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Stall {
    /// The kind of the limit; absent for time.
    pub limit: Option<String>,
    /// Whether it was asking the stand-in for something that only the real backend would say.
    pub polled: bool,
    /// Whether it started a program, so that a probe can prove a flaw without any reply.
    pub started_program: bool,
}

/// The fact `value/KEY`: an id or name that a reply gave. `KEY` is the name of an input that could
/// take it, in lower case, without separators and in the singular, such as `noteid`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LearnedValue {
    /// The value, as text.
    pub value: String,
    /// The exchange whose reply gave it.
    pub exchange: u32,
    /// The item that gave it.
    pub item: String,
    /// The text before it in the JSON of that reply; absent if the call itself chose the value.
    pub after: Option<String>,
    /// The call that gives such a value again; absent if it is large, or the item is no tool.
    #[serde(default)]
    pub call: Option<Scenario>,
    /// Whether the call asked the stand-in backend, which may have made the value up.
    #[serde(default)]
    pub relayed: bool,
}

/// The fact `haste`: time is short, so an item gets only its likeliest calls for now. The host
/// shares it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Haste(pub bool);

/// The fact `served-folder`: the folder that the server says it works on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ServedFolder(pub String);

/// A kind of place where input can do harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Sink {
    /// A string that a shell reads.
    Shell,
    /// The argument list of a program.
    Argument,
    /// A path in the file system.
    Path,
    /// The name of a host that is looked up or dialled.
    Host,
    /// Any part of a request to a backend.
    Request,
    /// A SQL statement.
    Sql,
    /// Source text that is evaluated.
    Evaluator,
    /// The name of an attribute that is looked up on an object.
    Attribute,
    /// An XML document that is parsed.
    Xml,
    /// Data from which objects are rebuilt, as by `pickle`.
    Deserializer,
    /// A regular expression that is compiled.
    Pattern,
    /// A template that is rendered.
    Template,
}

/// The fact `sinks/NAME`: for each parameter, the sinks that a trace saw it reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Traces(pub BTreeMap<String, Vec<Sink>>);

/// The fact `points/NAME`: the ways to get a payload into a tool, the plainest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct InjectionPoints(pub Vec<InjectionPoint>);

/// One way to get a payload into one input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct InjectionPoint {
    /// The input, as a finding names it: property names joined by dots.
    pub parameter: String,
    /// The start of its description.
    pub description: String,
    /// What it takes.
    pub kind: InputKind,
    /// Whether the working call holds it.
    pub required: bool,
    /// How the scenario differs from the working call.
    pub variant: Variant,
    /// The sinks that a trace saw it reach.
    pub sinks: Vec<Sink>,
    /// How to encode the payload before it replaces `${payload}`.
    pub encoding: Encoding,
    /// A harmless payload, not yet encoded. With it, the scenario is a control.
    pub value: Value,
    /// The scenario, with `${payload}` in a string of its arguments or in a file that it plants.
    pub scenario: Scenario,
}

/// What an input takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum InputKind {
    /// A string.
    Text,
    /// A number.
    Number,
    /// True or false.
    Boolean,
    /// One of the values that the schema lists.
    Choice,
    /// The keys of a free-form object.
    Key,
}

/// How an injection point's scenario differs from the working call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Variant {
    /// Only in the payload.
    Plain,
    /// The payload is the content of a planted file, which the input names. The variants below
    /// have such points too.
    File,
    /// Another input has another of its listed values.
    Choice {
        /// That input.
        parameter: String,
        /// Its value.
        value: Value,
    },
    /// The backend fails, and the server falls back on a program.
    FailingBackend,
    /// Another tool is called afterwards, which may use what this one stored.
    FollowUp {
        /// That tool.
        tool: String,
    },
}

/// How a payload is written into an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    /// As it is.
    Plain,
    /// Its UTF-8 in standard base64, with padding.
    Base64,
}

impl Fact for Working {
    const PREFIX: &str = "working/";
}

impl Fact for Suggested {
    const PREFIX: &str = "suggested/";
}

impl Fact for Reached {
    const PREFIX: &str = "reached/";
}

impl Fact for Explored {
    const PREFIX: &str = "explored/";
}

impl Fact for LearnedValue {
    const PREFIX: &str = "value/";
}

impl Fact for Haste {
    const PREFIX: &str = "haste";
}

impl Fact for ServedFolder {
    const PREFIX: &str = "served-folder";
}

impl Fact for Traces {
    const PREFIX: &str = "sinks/";
}

impl Fact for InjectionPoints {
    const PREFIX: &str = "points/";
}
