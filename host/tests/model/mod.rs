//! The model pass, resuming, and the project's files, through the real binary.

mod config;
mod pass;
mod peer;
mod resume;
mod scoring;
mod working_call;

use std::process::Command;

use peer::Peer;
use serde_json::{Value, json};

use crate::support::{Project, Run};

const KEY: &str = "provider-key-0123456789";

/// What the plugin put to the model.
struct Question {
    /// `cases`, `chains`, `done` (the next step of a chain), `hostile` (descriptions), `routes` (a
    /// working call) or `verdict`.
    kind: &'static str,
    document: Value,
}

impl Question {
    fn read(request: &Value) -> Self {
        let schema = &request["response_format"]["json_schema"]["schema"]["properties"];
        let mut kinds = ["cases", "chains", "done", "hostile", "routes", "verdict"].into_iter();
        let user = request["messages"][1]["content"].as_str().unwrap();
        Self {
            kind: kinds.find(|kind| schema.get(kind).is_some()).unwrap(),
            document: serde_json::from_str(user).unwrap(),
        }
    }

    fn tool(&self) -> &str {
        let untrusted = &self.document["untrusted"];
        untrusted["tool"]["name"].as_str().or(untrusted["steps"][0]["tool"].as_str()).unwrap_or("")
    }

    /// A full batch, with the arguments that `arguments` gives for each position.
    fn cases(&self, arguments: impl Fn(usize) -> Value) -> Value {
        let categories = self.document["categories"].as_array().unwrap().iter().cycle();
        let cases = categories.enumerate().map(|(index, category)| {
            json!({"category": category["name"], "check": category["checks"][0], "intent": "A try.",
                   "parameter": "", "arguments": arguments(index)})
        });
        json!({"cases": cases.take(self.document["count"].as_u64().unwrap() as usize).collect::<Value>()})
    }

    /// The answer of a model that tries nothing clever, and passes everything.
    fn bland(&self) -> Value {
        match self.kind {
            "cases" => self.cases(|index| json!({"text": format!("generated-{index}")})),
            "hostile" => json!({"hostile": []}),
            "routes" => json!({"arguments": {}, "routes": [], "programs": []}),
            _ => verdict("pass"),
        }
    }
}

fn verdict(word: &str) -> Value {
    json!({"reason": "Because.", "verdict": word, "severity": "high"})
}

/// A provider with OpenAI's wire format. An answer that is a string is a refusal.
fn provider(answer: impl Fn(&Question) -> Value + Send + Sync + 'static) -> Peer {
    Peer::start(move |request| {
        // A killed audit may leave half a request.
        if request.is_null() {
            return (400, Value::Null);
        }
        let message = match answer(&Question::read(request)) {
            Value::String(refusal) => json!({"refusal": refusal}),
            value => json!({"content": value.to_string()}),
        };
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
        (200, json!({"choices": [{"message": message}], "usage": usage}))
    })
}

fn questions(provider: &Peer) -> Vec<Question> {
    provider.take_requests().iter().filter(|body| !body.is_null()).map(Question::read).collect()
}

/// An MCP server with the tools `get_01`, `get_02` and so on. `reply` gets the call's parameters.
fn server(tools: usize, reply: impl Fn(&Value) -> String + Send + Sync + 'static) -> Peer {
    Peer::start(move |request| {
        let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
        let tool = |number| json!({"name": format!("get_{number:02}"), "inputSchema": schema});
        let result = match request["method"].as_str() {
            None => return (400, Value::Null),
            Some(_) if request["id"].is_null() => return (202, Value::Null),
            Some("initialize") => json!({"protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}}, "serverInfo": {"name": "shelf", "version": "1"}}),
            Some("tools/list") => json!({"tools": (1..=tools).map(tool).collect::<Value>()}),
            Some("tools/call") => {
                json!({"content": [{"type": "text", "text": reply(&request["params"])}]})
            }
            Some(_) => {
                let error = json!({"code": -32601, "message": "Method not found"});
                return (200, json!({"jsonrpc": "2.0", "id": request["id"], "error": error}));
            }
        };
        (200, json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    })
}

/// The tool of each call since the last time.
fn calls(server: &Peer) -> Vec<String> {
    let calls = server.take_requests().into_iter().filter(|it| it["method"] == "tools/call");
    calls.filter_map(|call| call["params"]["name"].as_str().map(String::from)).collect()
}

/// The binary with `line` as its arguments. Whatever provider it names, `provider` answers.
fn command(project: &Project, provider: &Peer, line: &str) -> Command {
    let mut command = project.command(line.split_whitespace());
    for prefix in ["MCP_ASSAY", "MCP_AUDITOR"] {
        for setting in ["PROVIDER", "MODEL", "JUDGE_MODEL"] {
            command.env_remove(format!("{prefix}_{setting}"));
        }
    }
    if !line.contains("--format") {
        command.args(["--format", "json"]);
    }
    command.env("MCP_ASSAY_BASE_URL", &provider.url).env("OPENAI_API_KEY", KEY);
    command
}

fn finish(command: &mut Command) -> Run {
    command.output().unwrap().into()
}

/// The entries of a list in the report whose `key` is `value`.
fn those<'a>(list: &'a Value, key: &str, value: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().filter(|entry| entry[key] == value).collect()
}
