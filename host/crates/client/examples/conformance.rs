//! Drives the client through one scenario of the official MCP conformance suite, which starts a
//! server and passes its URL. `.ci/checks/conformance.sh` runs it.

use std::{env, error::Error};

use mcp_assay_client::{Client, ConnectError, Era, HttpTarget, OAuth, Options, Transport};
use mcp_assay_report::Item;
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = env::args().nth(1).ok_or("usage: conformance URL")?;
    let context = env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or_else(|_| "{}".into());
    let context: Value = serde_json::from_str(&context)?;
    let modern =
        env::var("MCP_CONFORMANCE_PROTOCOL_VERSION").is_ok_and(|version| *version >= *"2026");
    let era = Some(if modern { Era::Modern } else { Era::Legacy });
    let options =
        Options { era, accept_forms: true, roots: vec!["/notes".into()], ..Options::default() };
    let limit = options.timeout;

    let client = connect(HttpTarget::new(&url, &[""; 0])?, options, &context).await?;
    let items = client.list().await.items;
    let requests: Vec<_> = match context["toolCalls"].as_array() {
        Some(calls) => calls.iter().map(|call| ("tools/call", call.clone())).collect(),
        None => items.iter().filter_map(|item| request_for(item, &items)).collect(),
    };
    for (method, params) in requests {
        println!("{method}: {:?}", client.request(method, params, limit).await);
    }
    client.close().await;
    Ok(())
}

/// Does what a user would: reads the issuer off the 401, and names it.
async fn connect(
    mut target: HttpTarget,
    options: Options,
    context: &Value,
) -> Result<Client, ConnectError> {
    let attempt = Client::connect(Transport::Http(target.clone()), options.clone()).await;
    let (Err(ConnectError::Unauthorized(challenge)), Some(id), Some(secret)) =
        (&attempt, context["client_id"].as_str(), context["client_secret"].as_str())
    else {
        return attempt;
    };
    let issuer = challenge.issuers.first().cloned();
    target.oauth =
        Some(OAuth { client_id: id.into(), client_secret: secret.into(), issuer, scope: None });
    Client::connect(Transport::Http(target), options).await
}

fn request_for(item: &Item, items: &[Item]) -> Option<(&'static str, Value)> {
    let name = &item.name;
    let arguments = match name.as_str() {
        "add_numbers" => json!({"a": 2, "b": 3}),
        "json_schema_echo" => json!({"schema": items[0].definition["inputSchema"]}),
        _ => json!({}),
    };
    match item.kind.as_str() {
        "tool" => Some(("tools/call", json!({"name": name, "arguments": arguments}))),
        "prompt" => Some(("prompts/get", json!({"name": name}))),
        "resource" => Some(("resources/read", json!({"uri": name}))),
        _ => None,
    }
}
