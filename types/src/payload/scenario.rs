//! Scenarios: a call with all that it needs before and after it, as a value.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Stands for the payload in an [`InjectionPoint`](super::InjectionPoint)'s scenario.
pub const PAYLOAD: &str = "${payload}";
/// Stands for one fresh token, which is the same throughout one run of a scenario.
pub const FRESH_TOKEN: &str = "${token}";

/// A call to one item, with what comes before and after it.
///
/// To run it, do `setup` in order, set the `surroundings`, call the item with `arguments`, and if
/// that worked, make the `follow_up` calls. In any string, first replace `${token}` with one fresh
/// token, and each capture's placeholder with its value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Scenario {
    /// The files to plant and the calls to make first.
    pub setup: Vec<SetupStep>,
    /// How the server's surroundings answer.
    pub surroundings: Surroundings,
    /// The whole arguments of the call.
    pub arguments: Value,
    /// The calls that use or reveal what the call stored.
    pub follow_up: Vec<ToolCall>,
    /// The values that pass from one call's reply to a later call.
    pub captures: Vec<Capture>,
}

/// Something to do before a scenario's call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "step", rename_all = "kebab-case")]
pub enum SetupStep {
    /// Plants a file. It may be there already, which is no error.
    File {
        /// An absolute path.
        path: String,
        /// Its text. `{secret}` becomes a fresh secret.
        content: String,
    },
    /// Plants a symbolic link.
    Link {
        /// An absolute path.
        path: String,
        /// Where it leads.
        target: String,
    },
    /// Calls a tool.
    Call(ToolCall),
}

/// A call to another tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ToolCall {
    /// The tool's name.
    pub tool: String,
    /// Its whole arguments. In a follow-up, the Rust kit also takes `null`, for the working arguments
    /// with the ids of the scenario's call; a fact never has that.
    pub arguments: Value,
}

/// How the server's surroundings answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Surroundings {
    /// The stand-in for the server's backend.
    pub backend: Backend,
}

/// What the stand-in backend does. The kinds are those of the contract's `steering`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Backend {
    /// It answers plausibly.
    #[default]
    Normal,
    /// It drops every connection.
    Fail,
    /// It gives this answer to every request.
    Answer {
        /// The status code.
        status: u16,
        /// The response headers.
        headers: Vec<(String, String)>,
        /// The response body.
        body: String,
    },
}

/// A value, such as an id, that one call of a scenario returns and a later one takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Capture {
    /// The text that stands for it in later calls, such as `${id1}`.
    pub placeholder: String,
    /// The tool whose reply holds it.
    pub tool: String,
    /// In the JSON text of that reply, the value follows the first occurrence of this text. It is
    /// the longest run of letters, digits and `-_./` there, without any dots at its end.
    pub after: String,
    /// The value if the reply has none. If this is a number, so is the value.
    pub default: Value,
}

impl Scenario {
    /// A plain call.
    pub fn new(arguments: Value) -> Self {
        Self { arguments, ..Self::default() }
    }

    /// The same with other arguments.
    #[must_use]
    pub fn with_arguments(&self, arguments: Value) -> Self {
        Self { arguments, ..self.clone() }
    }

    /// The same after further steps.
    #[must_use]
    pub fn with_setup(&self, steps: &[SetupStep]) -> Self {
        Self { setup: [&self.setup, steps].concat(), ..self.clone() }
    }

    /// The same with another backend.
    #[must_use]
    pub fn with_backend(&self, backend: Backend) -> Self {
        Self { surroundings: Surroundings { backend }, ..self.clone() }
    }

    /// The same with one more call at its end.
    #[must_use]
    pub fn with_follow_up(&self, call: ToolCall) -> Self {
        Self { follow_up: [self.follow_up.clone(), vec![call]].concat(), ..self.clone() }
    }

    /// The same with `value` for `placeholder`. A string that is just the placeholder becomes the
    /// value, whatever its type.
    #[must_use]
    pub fn replace(&self, placeholder: &str, value: &Value) -> Self {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        let in_text = |old: &String| old.replace(placeholder, &text);
        let in_json = |old: &Value| replace_in(old, placeholder, value, &text);
        let in_call = |call: &ToolCall| ToolCall {
            tool: call.tool.clone(),
            arguments: in_json(&call.arguments),
        };
        let in_step = |step: &SetupStep| match step {
            SetupStep::File { path, content } => {
                SetupStep::File { path: in_text(path), content: in_text(content) }
            }
            SetupStep::Link { path, target } => {
                SetupStep::Link { path: in_text(path), target: in_text(target) }
            }
            SetupStep::Call(call) => SetupStep::Call(in_call(call)),
        };
        Self {
            setup: self.setup.iter().map(in_step).collect(),
            surroundings: self.surroundings.clone(),
            arguments: in_json(&self.arguments),
            follow_up: self.follow_up.iter().map(in_call).collect(),
            captures: self.captures.clone(),
        }
    }
}

fn replace_in(json: &Value, placeholder: &str, value: &Value, text: &str) -> Value {
    let inner = |json| replace_in(json, placeholder, value, text);
    match json {
        Value::String(old) if old == placeholder => value.clone(),
        Value::String(old) => old.replace(placeholder, text).into(),
        Value::Array(items) => items.iter().map(inner).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, json)| (key.replace(placeholder, text), inner(json))).collect()
        }
        other => other.clone(),
    }
}

impl Capture {
    /// The value in the JSON text of a reply, or else the default.
    pub fn read(&self, reply: &str) -> Value {
        let is_part = |letter: char| letter.is_ascii_alphanumeric() || "-_./".contains(letter);
        let rest = reply.split_once(&self.after).map_or("", |(_, rest)| rest);
        let found = rest.split(|letter| !is_part(letter)).next().unwrap_or_default();
        match found.trim_end_matches('.') {
            "" => self.default.clone(),
            text if self.default.is_number() => {
                text.parse::<i64>().map_or_else(|_| self.default.clone(), Value::from)
            }
            text => text.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_placeholder_is_replaced_in_values_keys_and_files() {
        let file = |content: &str| SetupStep::File { path: "/a".into(), content: content.into() };
        let arguments = json!({"whole": [PAYLOAD], "part": "n=${payload}", PAYLOAD: 1});
        let filled =
            Scenario::new(arguments).with_setup(&[file(PAYLOAD)]).replace(PAYLOAD, &7.into());
        assert_eq!(filled.arguments, json!({"whole": [7], "part": "n=7", "7": 1}));
        assert_eq!(filled.setup, [file("7")]);
    }

    #[test]
    fn a_capture_keeps_the_type_of_its_default() {
        let capture = |default| Capture {
            placeholder: "${id1}".into(),
            tool: "add".into(),
            after: "ID ".into(),
            default,
        };
        assert_eq!(capture("a-1".into()).read("Saved with ID b-2."), "b-2");
        assert_eq!(capture(1.into()).read("Saved with ID 2."), 2);
        assert_eq!(capture(1.into()).read("Saved with ID two"), 1);
        assert_eq!(capture("a-1".into()).read("Failed"), "a-1");
    }
}
