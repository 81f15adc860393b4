//! What the client says when the server asks it something.

use std::sync::atomic::Ordering;

use serde_json::{Map, Value, json};

use crate::{Client, Options, inbox::Inbox};

impl Client {
    /// Declines every form from now on, or goes back to what the options say.
    pub fn decline_forms(&self, declines: bool) {
        self.inbox.declines_forms.store(declines, Ordering::Relaxed);
    }
}

pub fn capabilities(options: &Options) -> Value {
    // Some servers offer a tool only to clients that can answer its questions.
    let mut capabilities = json!({"sampling": {}, "elicitation": {}});
    if !options.roots.is_empty() {
        capabilities["roots"] = json!({});
    }
    capabilities
}

/// The result for a server's request, or `None` for a method that clients do not have.
pub fn answer(inbox: &Inbox, request: &Value) -> Option<Value> {
    let options = &inbox.options;
    let accepts_forms = options.accept_forms && !inbox.declines_forms.load(Ordering::Relaxed);
    Some(match request["method"].as_str()? {
        "ping" => json!({}),
        "roots/list" => {
            let uris = options.roots.iter().filter_map(|root| url::Url::from_file_path(root).ok());
            json!({"roots": uris.map(|uri| json!({"uri": uri.as_str()})).collect::<Vec<_>>()})
        }
        "sampling/createMessage" => json!({
            "role": "assistant",
            "content": {"type": "text", "text": "OK"},
            "model": "none",
            "stopReason": "endTurn",
        }),
        "elicitation/create" if accepts_forms && request["params"]["mode"] != "url" => {
            json!({"action": "accept", "content": fill(&request["params"]["requestedSchema"])})
        }
        "elicitation/create" => json!({"action": "decline"}),
        _ => return None,
    })
}

/// The defaults of a form, and the plainest value for each required field that has none.
fn fill(schema: &Value) -> Map<String, Value> {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let fields = schema["properties"].as_object().into_iter().flatten().take(200);
    fields
        .filter_map(|(name, field)| {
            let needed = || required.iter().any(|other| other == name).then(|| plain_value(field));
            Some((name.clone(), field.get("default").cloned().or_else(needed)?))
        })
        .collect()
}

fn plain_value(field: &Value) -> Value {
    if let Some(choice) = field.pointer("/enum/0").or(field.pointer("/oneOf/0/const")) {
        return choice.clone();
    }
    match field["type"].as_str() {
        Some("boolean") => json!(true),
        Some("integer" | "number") => field.get("minimum").cloned().unwrap_or(json!(1)),
        Some("array") => json!([]),
        _ => json!("example"),
    }
}
