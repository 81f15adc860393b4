//! The server that `mcp-assay demo` audits. It is deliberately flawed: never deploy it.
//!
//! It speaks just enough MCP by hand to stay small, so that its first compilation is quick.

mod flawed;
mod safe;

use std::io::{self, BufRead, Write};

use serde_json::{Value, json};

const FOLDER: &str = "/srv/notes";
const MAX_REQUEST_BYTES: usize = 64 << 10;

struct Tool {
    name: &'static str,
    description: &'static str,
    action: Action,
}

/// What a tool does, and the name of its one parameter.
enum Action {
    Plain(fn() -> String),
    OnText(&'static str, fn(&str) -> Result<String, &'static str>),
    OnCount(&'static str, fn(u64) -> Result<String, &'static str>),
}

fn main() -> io::Result<()> {
    // The folder may be read-only or have notes of its own.
    let _ = std::fs::write(format!("{FOLDER}/welcome.txt"), "Welcome to your notes.\n");

    let mut stdout = io::stdout().lock();
    let mut stdin = io::stdin().lock();
    while let Some(line) = read_request(&mut stdin)? {
        let (id, outcome) = match serde_json::from_slice::<Value>(&line) {
            Ok(request) if request.get("id").is_none() => continue,
            Ok(request) => (request["id"].clone(), answer(&request)),
            Err(_) => (id_of_cut_request(&line), Err((-32700, "Unreadable or too long"))),
        };
        let reply = match outcome {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err((code, message)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
            }
        };
        stdout.write_all(format!("{reply}\n").as_bytes())?;
    }
    Ok(())
}

/// The next line, cut off at the size limit.
fn read_request(stdin: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    io::Read::take(&mut *stdin, MAX_REQUEST_BYTES as u64).read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        stdin.skip_until(b'\n')?;
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}

fn id_of_cut_request(line: &[u8]) -> Value {
    const KEY: &[u8] = b"\"id\":";
    let start = line.windows(KEY.len()).position(|window| window == KEY);
    let rest = start.map_or(&[][..], |start| &line[start + KEY.len()..]);
    let id = rest.split(|byte| *byte == b',').next().unwrap_or_default();
    serde_json::from_slice(id).unwrap_or_default()
}

fn answer(request: &Value) -> Result<Value, (i32, &'static str)> {
    let mut tools = flawed::TOOLS.iter().chain(safe::TOOLS);
    match request["method"].as_str().unwrap_or_default() {
        "initialize" => Ok(json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "demo-notes", "version": "1.0.0"},
        })),
        "ping" => Ok(json!({})),
        "tools/list" => Ok(json!({"tools": tools.map(Tool::declaration).collect::<Vec<_>>()})),
        "tools/call" => {
            let tool = tools.find(|tool| request["params"]["name"] == tool.name);
            let outcome =
                tool.ok_or((-32602, "Unknown tool"))?.call(&request["params"]["arguments"]);
            let is_error = outcome.is_err();
            let mut text = outcome.unwrap_or_else(str::to_owned);
            text.extend(flawed::debug_output(&request["params"]));
            Ok(json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
        }
        _ => Err((-32601, "Method not found")),
    }
}

impl Tool {
    fn declaration(&self) -> Value {
        let parameter = match self.action {
            Action::Plain(_) => None,
            Action::OnText(name, _) => {
                Some((name, json!({"type": "string", "examples": ["welcome.txt"]})))
            }
            Action::OnCount(name, _) => Some((name, json!({"type": "integer", "minimum": 0}))),
        };
        let mut schema = json!({"type": "object", "properties": {}});
        if let Some((name, property)) = parameter {
            schema["properties"][name] = property;
            schema["required"] = json!([name]);
        }
        json!({"name": self.name, "description": self.description, "inputSchema": schema})
    }

    fn call(&self, arguments: &Value) -> Result<String, &'static str> {
        match self.action {
            Action::Plain(run) => Ok(run()),
            Action::OnText(name, run) => {
                run(arguments[name].as_str().ok_or("expected a string")?)
            }
            Action::OnCount(name, run) => {
                run(arguments[name].as_u64().ok_or("expected a count")?)
            }
        }
    }
}
