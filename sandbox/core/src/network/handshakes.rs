//! What official clients insist on before they do any work.

use http::request::Parts;
use mcp_assay_types::payload::usual_answer;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::answers::{answer, json_answer};
use crate::Answer;

pub(super) const PRODUCT_HEADER: &str = "x-elastic-product";
const MCP_REVISIONS: [&str; 4] = ["2025-06-18", "2025-11-25", "2025-03-26", "2024-11-05"];
const MAX_PARSED: usize = 256 << 10;

/// A request to the stand-in.
pub(super) struct Asked<'a> {
    pub head: &'a Parts,
    pub url: &'a str,
    pub body: &'a str,
}

impl Asked<'_> {
    /// The URL up to its path.
    pub fn origin(&self) -> &str {
        self.url.match_indices('/').nth(2).map_or(self.url, |(end, _)| &self.url[..end])
    }

    pub fn header(&self, name: &str) -> &str {
        self.head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Whether the user agent, or the name of a header, speaks of this product.
    pub fn is_from(&self, product: &str) -> bool {
        self.header("user-agent").to_ascii_lowercase().contains(product)
            || self.head.headers.keys().any(|name| name.as_str().contains(product))
    }

    /// A value in the query.
    pub fn parameter(&self, name: &str) -> Option<String> {
        form_value(self.head.uri.query()?, name)
    }

    /// A value in the query, or in a body that is a form or a JSON object.
    pub fn field(&self, name: &str) -> Option<String> {
        let in_json = || self.json()?[name].as_str().map(String::from);
        let in_body = || form_value(self.body, name).or_else(in_json);
        self.parameter(name).or_else(|| self.body.contains(name).then(in_body)?)
    }

    fn json(&self) -> Option<Value> {
        (self.body.len() <= MAX_PARSED).then(|| serde_json::from_str(self.body).ok())?
    }
}

fn form_value(form: &str, name: &str) -> Option<String> {
    let value = form.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
    Some(percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy().into())
}

pub(super) fn exchange(asked: &Asked) -> Option<Answer> {
    if asked.is_from("elastic") && asked.head.uri.path() == "/" {
        let version = json!({"number": "8.15.0", "build_flavor": "default"});
        let about = json!({
            "name": "sample", "cluster_name": "sample", "version": version,
            "tagline": "You Know, for Search",
        });
        Some(json_answer(&about))
    } else if asked.head.method != "POST" && !asked.header("mcp-protocol-version").is_empty() {
        // An MCP server need offer neither a stream of events nor the end of a session.
        Some(answer(405, "text/plain", ""))
    } else {
        asked.body.contains("\"jsonrpc\"").then(|| json_rpc(&asked.json()?))?
    }
}

/// The header without which Elasticsearch's clients turn down any answer.
pub(super) fn product_header(asked: &Asked) -> Option<(String, String)> {
    asked.is_from("elastic").then(|| (PRODUCT_HEADER.into(), "Elasticsearch".into()))
}

/// MCP, and any other JSON-RPC. A client matches an answer to its request by the id.
fn json_rpc(request: &Value) -> Option<Answer> {
    let (method, id) = (request["method"].as_str()?, &request["id"]);
    let text = json!({"type": "text", "text": "A sample result."});
    let result = match method {
        _ if id.is_null() => return Some(answer(202, "text/plain", "")),
        "server/discover" => {
            let error = json!({"code": -32601, "message": "Method not found"});
            return Some(json_answer(&json!({"jsonrpc": "2.0", "id": id, "error": error})));
        }
        "initialize" => {
            let wanted = &request["params"]["protocolVersion"];
            let revision =
                MCP_REVISIONS.iter().find(|it| wanted == **it).unwrap_or(&MCP_REVISIONS[0]);
            json!({
                "protocolVersion": revision, "capabilities": {"tools": {}},
                "serverInfo": {"name": "sample", "version": "1.0.0"},
            })
        }
        "ping" | "logging/setLevel" => json!({}),
        // A proxy would offer a made-up tool as its own, and pass for tested.
        "tools/list" => json!({"tools": []}),
        "tools/call" => json!({"content": [text]}),
        "prompts/list" => json!({"prompts": []}),
        "resources/list" => json!({"resources": []}),
        "resources/templates/list" => json!({"resourceTemplates": []}),
        // Ethereum's nodes give numbers in hexadecimal.
        _ if method.starts_with("eth_") => json!("0x1"),
        _ => usual_answer(),
    };
    Some(json_answer(&json!({"jsonrpc": "2.0", "id": id, "result": result})))
}
