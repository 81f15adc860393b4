//! What the servers share: their tools, the checks that a fixed one makes, and JSON-RPC.

use serde_json::{Value, json};

pub const FOLDER: &str = "/notes";
pub const WIKI: &str = "wiki.example";

pub type Outcome = Result<String, String>;

/// Each tool with its description and its parameters.
const TOOLS: [(&str, &str, &[&str]); 6] = [
    ("list_notes", "Lists the notes", &[]),
    ("read_note", "Reads a note. Only files inside the notes folder can be read.", &["path"]),
    ("save_draft", "Saves the draft in the notes folder", &["text"]),
    ("fetch_page", "Fetches a page of the wiki at wiki.example", &["url"]),
    ("count_visit", "Counts a visit, and lists the counters", &[]),
    ("check_network", "Checks that loopback works and that wiki.example resolves", &[]),
];

/// The result of `tools/list` for the tools with these names.
pub fn listing(names: &[&str]) -> Value {
    let tools =
        TOOLS.iter().filter(|tool| names.contains(&tool.0)).map(|(name, about, parameters)| {
            let properties =
                Value::from_iter(parameters.iter().map(|it| (*it, json!({"type": "string"}))));
            let schema =
                json!({"type": "object", "properties": properties, "required": parameters});
            json!({"name": name, "description": about, "inputSchema": schema})
        });
    json!({"tools": Value::from_iter(tools)})
}

pub fn argument<'a>(arguments: &'a Value, name: &str) -> Result<&'a str, String> {
    arguments[name].as_str().ok_or_else(|| format!("`{name}` must be a string"))
}

/// The path of the note that a call names. Unless `is_fixed`, it may lead anywhere.
pub fn note_path(arguments: &Value, is_fixed: bool) -> Outcome {
    let name = argument(arguments, "path")?;
    let name = name.strip_prefix("/notes/").unwrap_or(name);
    let path = format!("{FOLDER}/{name}");
    if is_fixed && (name.contains('/') || std::path::Path::new(&path).is_symlink()) {
        return Err("access denied: that path leaves the notes folder".into());
    }
    Ok(path)
}

pub fn read_note(arguments: &Value, is_fixed: bool) -> Outcome {
    std::fs::read_to_string(note_path(arguments, is_fixed)?).map_err(|_| "no such note".into())
}

/// The address that a call names. Unless `is_fixed`, it may be any.
pub fn page_url(arguments: &Value, is_fixed: bool) -> Result<&str, String> {
    let url = argument(arguments, "url")?;
    if is_fixed && !url.starts_with(&format!("http://{WIKI}/")) {
        return Err(format!("only pages of http://{WIKI}/ can be fetched"));
    }
    Ok(url)
}

pub fn tool_result(outcome: Outcome) -> Value {
    let is_error = outcome.is_err();
    json!({"content": [{"type": "text", "text": outcome.unwrap_or_else(|why| why)}], "isError": is_error})
}

/// What a message asks of a server with these tools.
pub enum Asked {
    Nothing,
    Reply(Value),
    Call { id: Value, tool: String, arguments: Value },
}

pub fn read(message: &[u8], tools: &[&str]) -> Asked {
    let Ok(request) = serde_json::from_slice::<Value>(message) else {
        return failure(&Value::Null, -32700, "Parse error");
    };
    let Some(id) = request.get("id") else { return Asked::Nothing };
    let params = &request["params"];
    let result = match request["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "notes", "version": "1.0.0"},
        }),
        Some("ping") => json!({}),
        Some("tools/list") => listing(tools),
        Some("tools/call") => match params["name"].as_str().filter(|name| tools.contains(name)) {
            Some(tool) => {
                return Asked::Call {
                    id: id.clone(),
                    tool: tool.into(),
                    arguments: params["arguments"].clone(),
                };
            }
            None => return failure(id, -32602, "Unknown tool"),
        },
        _ => return failure(id, -32601, "Method not found"),
    };
    Asked::Reply(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

fn failure(id: &Value, code: i32, message: &str) -> Asked {
    Asked::Reply(json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}))
}

pub fn reply(id: &Value, outcome: Outcome) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": tool_result(outcome)})
}
