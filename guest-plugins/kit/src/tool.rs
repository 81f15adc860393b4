//! A tool, prompt, resource or resource template, seen as something that takes arguments.

use mcp_assay_plugin::{Item, Omission, Request, Value, json, payload::Mode};

use crate::{
    schema::Field,
    uri::{expand, parts_of, split_uri, variables_of, with_parts},
    words::{self, any_is_one_of},
};

const VERBS: &str = "get|list|read|search|find|show|describe|lookup|view|status|info|count|stat|\
    inspect|diff|log|query|fetch|tree|grep|open|cat|check|browse|retrieve|load|add|append|apply|\
    clear|commit|copy|create|delete|download|drop|edit|exec|execute|export|init|insert|install|\
    move|put|remove|rename|replace|reset|run|save|send|set|start|stop|store|update|upload|write";
const REMOVING: &str =
    "delete|remove|rm|drop|destroy|trash|kill|terminate|stop|cancel|close|disconnect|logout";

/// The kinds of item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A tool proper.
    Tool,
    /// A prompt.
    Prompt,
    /// A listed resource, whose inputs are the parts of its URI.
    Resource,
    /// A resource template, whose inputs are its variables.
    Template,
}

/// A tool, or another item that is probed like one.
#[derive(Clone, Debug)]
pub struct Tool {
    /// Its name, or its URI.
    pub name: String,
    /// Its kind.
    pub form: Form,
    /// The words of its name.
    pub words: Vec<String>,
    /// The start of its description.
    pub description: String,
    /// Its name and description, in lower case.
    pub prose: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    /// The JSON Schema of its result, if it states one.
    pub output_schema: Option<Value>,
    /// Whether it evidently changes nothing, by the host's rule.
    pub reads: bool,
    /// Whether it evidently changes something. Of many tools, neither is known.
    pub changes: bool,
}

impl Tool {
    pub(crate) fn new(item: &Item, mode: Option<Mode>) -> Self {
        let mut definition = item.json();
        let (form, schema) = match item.kind.as_str() {
            "prompt" => (Form::Prompt, prompt_schema(&definition)),
            "resource" => (Form::Resource, resource_schema(&item.name)),
            "resource-template" => (Form::Template, template_schema(&item.name)),
            _ => (Form::Tool, definition.get_mut("inputSchema").map(Value::take).into()),
        };
        let words = words::split(&item.name);
        let description = words::head(definition["description"].as_str().unwrap_or(""), 8000);
        Self {
            name: item.name.clone(),
            form,
            prose: format!("{}. {}", words.join(" "), description.to_ascii_lowercase()),
            description: description.into(),
            reads: form != Form::Tool || mode == Some(Mode::Reads),
            changes: form == Form::Tool && mode == Some(Mode::Changes),
            words,
            schema,
            output_schema: definition.get("outputSchema").cloned(),
        }
    }

    /// Names it in facts. A prompt may share its name with a tool.
    pub fn id(&self) -> String {
        format!("{}{}", if self.form == Form::Prompt { "prompt:" } else { "" }, self.name)
    }

    /// Something about it that was not tested.
    pub fn omission(&self, kind: &str, reason: String) -> Omission {
        Omission { tool: Some(self.name.clone()), ..Omission::new(kind, reason) }
    }

    /// Whether a word of its name is in the list.
    pub fn is_called(&self, list: &str) -> bool {
        any_is_one_of(&self.words, list)
    }

    /// Whether its name says that it makes something.
    pub(crate) fn makes(&self) -> bool {
        !self.reads && self.is_called("create|new|add|register|insert|make")
    }

    /// Whether its name says that it removes or ends something.
    pub(crate) fn removes(&self) -> bool {
        !self.reads && self.is_called(REMOVING)
    }

    /// The tool as it is when it passes a call on to `inner`.
    pub(crate) fn narrowed(&self, inner: &str, description: &str, schema: Value) -> Self {
        let description = if description.is_empty() { &self.description } else { description };
        let description = words::head(description, 8000);
        let mut words = words::split(inner);
        // The `create` of `manage_job` makes a job.
        if words.len() == 1 {
            words.extend(self.nouns());
        }
        Self {
            prose: format!("{}. {}", words.join(" "), description.to_ascii_lowercase()),
            description: description.into(),
            words,
            schema,
            ..self.clone()
        }
    }

    /// Whether it is [narrowed](Self::narrowed).
    pub(crate) fn is_inner(&self) -> bool {
        self.words != words::split(&self.name)
    }

    /// The words of its name that are no verbs, in the singular.
    pub fn nouns(&self) -> Vec<String> {
        let nouns = self.words.iter().filter(|word| !words::is_one_of(word, VERBS));
        nouns.map(|word| words::key(word)).collect()
    }

    /// What it works on: its last noun, or else a word such as the `run` of `start_run`.
    pub(crate) fn object(&self) -> String {
        let last = self.words.last().filter(|_| self.words.len() > 1).map(|word| words::key(word));
        self.nouns().pop().or(last).unwrap_or_default()
    }

    /// The names of its required parameters.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// A field's description, which a docstring may give as a line `name: ...`.
    pub fn about<'a>(&'a self, field: &'a Field) -> &'a str {
        if !field.description.is_empty() {
            return &field.description;
        }
        let described = self.description.lines().find_map(|line| {
            let line = line.trim_start_matches([' ', '\t', '-', '*', '`']);
            let rest = line.strip_prefix(":param ").unwrap_or(line).strip_prefix(&field.name)?;
            let rest = rest.trim_start_matches(['`', '*', ' ']);
            rest.starts_with([':', '(']).then_some(rest)
        });
        described.unwrap_or_default()
    }

    /// The request that calls it. `encode` percent-encodes what goes into a URI.
    pub fn request(&self, arguments: &Value, encode: bool) -> Request {
        let text = |name: &str| {
            let text = arguments[name].as_str().unwrap_or_default();
            if encode { words::percent_encode(text) } else { text.into() }
        };
        let read = |uri: String| Request::rpc("resources/read", &json!({ "uri": uri }));
        let named =
            |method| Request::rpc(method, &json!({"name": self.name, "arguments": arguments}));
        match self.form {
            Form::Tool => named("tools/call"),
            Form::Prompt => named("prompts/get"),
            Form::Resource => {
                let given = |name: &str| arguments.get(name).map(|_| text(name));
                let (kept, last) = split_uri(&self.name);
                read(with_parts(kept, &given) + &given("uri").unwrap_or_else(|| last.into()))
            }
            Form::Template => read(expand(&self.name, &text)),
        }
    }
}

fn text_schema<'a>(fields: impl Iterator<Item = (&'a str, Value, bool)>) -> Value {
    let (mut properties, mut required) = (json!({}), Vec::new());
    for (name, description, is_required) in fields {
        properties[name] = json!({"type": "string", "description": description});
        required.extend(is_required.then_some(name));
    }
    json!({"properties": properties, "required": required})
}

fn prompt_schema(definition: &Value) -> Value {
    text_schema(definition["arguments"].as_array().into_iter().flatten().filter_map(|argument| {
        Some((
            argument["name"].as_str()?,
            argument["description"].clone(),
            argument["required"] == true,
        ))
    }))
}

/// A server may read whatever URI it is given, not only those that it lists.
fn resource_schema(uri: &str) -> Value {
    let description = if uri.starts_with("file:") { "The path of a file" } else { "" };
    let (kept, last) = split_uri(uri);
    let mut properties = json!({"uri": {"description": description, "default": last}});
    for (name, span) in parts_of(kept) {
        properties[name] = json!({ "default": &kept[span] });
    }
    json!({ "properties": properties })
}

fn template_schema(template: &str) -> Value {
    text_schema(variables_of(template).map(|name| (name, Value::Null, true)))
}

#[cfg(test)]
impl Tool {
    pub(crate) fn described(name: &str, description: &str, schema: Value) -> Self {
        let definition = json!({"description": description, "inputSchema": schema}).to_string();
        Self::new(&Item { kind: "tool".into(), name: name.into(), definition }, None)
    }
}
