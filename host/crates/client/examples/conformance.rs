//! Drives the client through one scenario of the official MCP conformance suite, which starts a
//! server and passes its URL. `.ci/checks/conformance.sh` runs it.

use std::{env, error::Error};

use mcp_assay_client::{Client, ConnectError, Era, HttpTarget, Login, OAuth, Options, Transport};
use mcp_assay_types::Item;
use serde_json::{Value, json};

/// The client id that the suite expects where an issuer takes metadata documents. It is not fetched.
const METADATA_DOCUMENT: &str = "https://conformance-test.local/client-metadata.json";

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

/// Does what a user would: reads the issuer off the 401, and names it if it is to get a secret.
async fn connect(
    mut target: HttpTarget,
    options: Options,
    context: &Value,
) -> Result<Client, ConnectError> {
    let text = |key: &str| context[key].as_str().unwrap_or_default().to_owned();
    let scenario = env::var("MCP_CONFORMANCE_SCENARIO").unwrap_or_default();
    let mut oauth = OAuth {
        client_id: text("client_id"),
        client_secret: text("client_secret"),
        login: (!scenario.contains("client-credentials")).then(|| Login::new(browse)),
        ..OAuth::default()
    };
    if scenario.ends_with("cimd") {
        oauth.client_id = METADATA_DOCUMENT.into();
    }
    if !oauth.client_secret.is_empty() {
        match Client::connect(Transport::Http(target.clone()), options.clone()).await {
            Err(ConnectError::Unauthorized(asked)) => oauth.issuer = asked.issuers.first().cloned(),
            settled => return settled,
        }
    }
    target.oauth = Some(oauth);
    Client::connect(Transport::Http(target), options).await
}

/// Plays the browser. The suite's issuer asks no questions, and redirects at once.
fn browse(page: &str) {
    let browser = reqwest::Client::builder().no_proxy().build().expect("a plain client");
    tokio::spawn(browser.get(page).send());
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
