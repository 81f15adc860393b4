//! Presents a component's plain functions as an MCP server on a pair of streams, so that the rest
//! of the audit treats it like any other.

use std::sync::Arc;

use futures::{FutureExt, StreamExt};
use mcp_assay_sandbox::{Exports, Process, Reader, Writer};
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

const PROTOCOL: &str = "2025-11-25";
const BUFFER_BYTES: usize = 64 << 10;
const MAX_REQUEST_BYTES: usize = 256 << 20;

/// Returns the server's standard input and output. The output closes when the component stops.
pub fn serve(exports: Arc<dyn Exports>, process: Arc<dyn Process>) -> (Writer, Reader) {
    let (stdin, requests) = tokio::io::duplex(BUFFER_BYTES);
    let (replies, stdout) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(async move {
        tokio::select! {
            biased;
            _ = process.wait() => {}
            () = converse(&*exports, &*process, requests, replies) => {}
        }
    });
    (Box::new(stdin), Box::new(stdout))
}

async fn converse(
    exports: &dyn Exports,
    process: &dyn Process,
    requests: DuplexStream,
    mut replies: DuplexStream,
) {
    let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_REQUEST_BYTES);
    let mut requests = FramedRead::new(requests, lines);
    while let Some(Ok(line)) = requests.next().await {
        let (id, outcome) = match serde_json::from_slice::<Value>(&line) {
            Ok(request) if request.get("id").is_none() => continue,
            Ok(request) => (request["id"].clone(), answer(exports, &request).await),
            Err(_) => (Value::Null, Err((-32700, "Parse error"))),
        };
        let reply = match outcome {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err((code, message)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
            }
        };
        // A call that trapped gets no reply, as from any server that crashed.
        let has_ended = process.wait().now_or_never().is_some();
        if has_ended || replies.write_all(format!("{reply}\n").as_bytes()).await.is_err() {
            return;
        }
    }
}

async fn answer(exports: &dyn Exports, request: &Value) -> Result<Value, (i32, &'static str)> {
    match request["method"].as_str().ok_or((-32600, "Invalid request"))? {
        "initialize" => Ok(json!({
            "protocolVersion": PROTOCOL,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "component", "version": ""},
        })),
        "ping" => Ok(json!({})),
        "tools/list" => Ok(json!({"tools": tools(exports)})),
        "tools/call" => {
            let functions = exports.functions();
            let called =
                functions.iter().find(|function| request["params"]["name"] == function.name);
            let name = &called.ok_or((-32602, "Unknown tool"))?.name;
            Ok(tool_result(exports.invoke(name, &request["params"]["arguments"]).await))
        }
        _ => Err((-32601, "Method not found")),
    }
}

fn tools(exports: &dyn Exports) -> Vec<Value> {
    let tools = exports.functions().into_iter().map(|function| {
        let mut tool = json!({"name": function.name, "inputSchema": function.parameters});
        if let Some(docs) = function.docs {
            tool["description"] = docs.into();
        }
        tool
    });
    tools.collect()
}

fn tool_result(outcome: Result<Value, String>) -> Value {
    let is_error = outcome.is_err();
    let text = match outcome {
        Ok(Value::String(text)) | Err(text) => text,
        Ok(value) => value.to_string(),
    };
    json!({"content": [{"type": "text", "text": text}], "isError": is_error})
}
