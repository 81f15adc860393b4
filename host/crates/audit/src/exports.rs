//! Presents a component's functions as an MCP server on a pair of streams, so that the rest of the
//! audit treats it like any other.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{FutureExt, StreamExt};
use mcp_assay_sandbox::{Exports, Handler, Process, Reader, RpcError, Writer};
use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

const PROTOCOL: &str = "2025-11-25";
const BUFFER_BYTES: usize = 64 << 10;
const MAX_REQUEST_BYTES: usize = 256 << 20;

/// Returns the server's standard input and output. The output closes when the component stops.
pub fn serve(handler: Arc<dyn Handler>, process: Arc<dyn Process>) -> (Writer, Reader) {
    let (stdin, requests) = tokio::io::duplex(BUFFER_BYTES);
    let (replies, stdout) = tokio::io::duplex(BUFFER_BYTES);
    tokio::spawn(async move {
        tokio::select! {
            biased;
            _ = process.wait() => {}
            () = converse(&*handler, &*process, requests, replies) => {}
        }
    });
    (Box::new(stdin), Box::new(stdout))
}

async fn converse(
    handler: &dyn Handler,
    process: &dyn Process,
    requests: DuplexStream,
    mut replies: DuplexStream,
) {
    let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_REQUEST_BYTES);
    let mut requests = FramedRead::new(requests, lines);
    while let Some(Ok(line)) = requests.next().await {
        let (id, outcome) = match serde_json::from_slice::<Value>(&line) {
            Ok(request) if request.get("id").is_none() => continue,
            Ok(request) => (request["id"].clone(), answer(handler, &request).await),
            Err(_) => (Value::Null, Err(RpcError { code: -32700, message: "Parse error".into() })),
        };
        let reply = match outcome {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            Err(RpcError { code, message }) => {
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

async fn answer(handler: &dyn Handler, request: &Value) -> Result<Value, RpcError> {
    match request["method"].as_str() {
        None => Err(RpcError { code: -32600, message: "Invalid request".into() }),
        Some("initialize") => Ok(json!({
            "protocolVersion": PROTOCOL,
            "capabilities": Value::from_iter(handler.capabilities().iter().map(|it| (*it, json!({})))),
            "serverInfo": {"name": "component", "version": ""},
        })),
        Some("ping") => Ok(json!({})),
        Some(method) => handler.request(method, &request["params"]).await,
    }
}

/// Plain functions, each of which is a tool.
pub struct Functions(pub Arc<dyn Exports>);

#[async_trait]
impl Handler for Functions {
    fn capabilities(&self) -> Vec<&'static str> {
        vec!["tools"]
    }

    async fn request(&self, method: &str, params: &Value) -> Result<Value, RpcError> {
        match method {
            "tools/list" => Ok(json!({"tools": tools(&*self.0)})),
            "tools/call" => {
                let functions = self.0.functions();
                let called = functions.iter().find(|function| params["name"] == function.name);
                let name = &called.ok_or_else(|| RpcError::invalid_params("Unknown tool"))?.name;
                Ok(tool_result(self.0.invoke(name, &params["arguments"]).await))
            }
            _ => Err(RpcError::method_not_found()),
        }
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
