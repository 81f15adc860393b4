//! Exchanges and tools for this crate's tests.

use mcp_assay_types::{Effect, Event, Exchange, Item, Receiver, Reply, Request};
use serde_json::{Value, json};

/// A tool whose parameters are all required text.
pub fn tool(name: &str, parameters: &[&str]) -> Item {
    let typed = parameters.iter().map(|name| (*name, json!({"type": "string"})));
    let schema = json!({"properties": Value::from_iter(typed), "required": parameters});
    Item { kind: "tool".into(), name: name.into(), definition: json!({"inputSchema": schema}) }
}

/// A call whose result is `text`, with no error flag.
pub fn call(tool: &str, arguments: Value, text: &str) -> Exchange {
    let params = json!({"name": tool, "arguments": arguments});
    Exchange {
        id: 0,
        request: Request::Rpc { method: "tools/call".into(), params },
        reply: Reply::Result(json!({"content": [{"type": "text", "text": text}]})),
        events: Vec::new(),
        proofs: Vec::new(),
        micros: 0,
        extra: Default::default(),
    }
}

/// The same with the error flag.
pub fn failed_call(tool: &str, arguments: Value, text: &str) -> Exchange {
    let result = json!({"content": [{"type": "text", "text": text}], "isError": true});
    Exchange { reply: Reply::Result(result), ..call(tool, arguments, "") }
}

/// A request that the stand-in answered.
pub fn request(method: &str, url: &str) -> Event {
    let (headers, body) = Default::default();
    let (method, url) = (method.into(), url.into());
    Effect::Request { receiver: Receiver::StandIn, method, url, headers, body }.ok()
}

pub fn with(mut exchange: Exchange, event: Event) -> Exchange {
    exchange.events.push(event);
    exchange
}
