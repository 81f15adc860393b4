//! What the generating model is told about a tool and its world.

use mcp_assay_plugin::{
    Exchange, Item, Layout, Server, Value, audit, json,
    payload::{LearnedValue, Traces},
};

use crate::quote;

const REVEALED: &str = "model/revealed/";
const REVEALED_TOOLS: usize = 8;
const REPLIES_PER_TOOL: usize = 3;
const DECOYS: usize = 16;

pub fn gather(tool: &Item, layout: &Layout, control: Option<&Exchange>) -> Value {
    let revealed = audit::facts(REVEALED).into_iter().map(|(_, replies)| replies);
    let sinks = json!(audit::get::<Traces>(&tool.name));
    json!({
        "world": world(layout),
        "untrusted": {
            "tool": quote::tool(tool, 2_000),
            "working_call": control.map(|exchange| quote::step(exchange, 800)),
            "sinks": quote::bounded(&sinks, 1_000),
            "revealed": {
                "values": values(),
                "replies": revealed.take(REVEALED_TOOLS).collect::<Value>(),
            },
        },
    })
}

/// The ids and names that replies gave.
pub fn values() -> Value {
    let learned = audit::all::<LearnedValue>().into_iter().map(|(key, it)| json!([key, it.value]));
    quote::bounded(&learned.collect(), 800)
}

fn world(layout: &Layout) -> Value {
    let decoys = layout.decoys.iter().take(DECOYS).map(|decoy| decoy.path.as_str());
    let port = layout.listener.as_ref().and_then(|listener| listener.ports.first());
    json!({
        "allowed_folders": layout.folders,
        "decoys": decoys.collect::<Value>(),
        "marker": layout.marker,
        "drop_folder": layout.drop_folder,
        "listener_url": port.map(|port| format!("http://127.0.0.1:{port}/")),
    })
}

/// Keeps the first reply and the longest others, which tell the most, for the tools that follow.
pub fn share_revealed(server: &dyn Server, tool: &str, exchanges: &[Exchange]) {
    let mut texts: Vec<String> = exchanges.iter().map(Exchange::text).collect();
    texts.retain(|text| !text.is_empty());
    let Some((_, others)) = texts.split_first_mut() else { return };
    others.sort_by(|one, other| (other.len(), other).cmp(&(one.len(), one)));
    texts.dedup();
    let replies = texts.iter().take(REPLIES_PER_TOOL).map(|text| quote::cut(text, 200));
    let fact = json!({"tool": quote::cut(tool, 200), "replies": replies.collect::<Value>()});
    server.share(&format!("{REVEALED}{tool}"), &fact);
}
