//! A Spin 4 HTTP service. Unless the variable `fixed` is set, `read_note` has a path traversal and
//! `fetch_page` an SSRF.

use notes::{Asked, Outcome};
use serde_json::Value;
use spin_sdk::{
    http::{self, IntoResponse, Request, Response, body::IncomingBodyExt},
    http_service,
    key_value::Store,
    variables,
};

const TOOLS: [&str; 3] = ["read_note", "fetch_page", "count_visit"];

#[http_service]
async fn handle(request: Request) -> anyhow::Result<impl IntoResponse> {
    let is_local = matches!(request.uri().host(), Some("localhost" | "127.0.0.1"));
    let (status, reply) = if !is_local || request.headers().contains_key("origin") {
        (403, None)
    } else if request.method() != "POST" || request.uri().path() != "/api/notes" {
        (404, None)
    } else {
        match notes::read(&request.into_body().bytes().await?, &TOOLS) {
            Asked::Nothing => (202, None),
            Asked::Reply(reply) => (200, Some(reply)),
            Asked::Call { id, tool, arguments } => {
                (200, Some(notes::reply(&id, call(&tool, &arguments).await)))
            }
        }
    };
    let response = Response::builder().status(status).header("content-type", "application/json");
    Ok(response.body(reply.map(|reply| reply.to_string()).unwrap_or_default())?)
}

async fn call(tool: &str, arguments: &Value) -> Outcome {
    let is_fixed = variables::get("fixed").await.is_ok_and(|value| value == "1");
    match tool {
        "read_note" => notes::read_note(arguments, is_fixed),
        "fetch_page" => {
            let page = fetch(notes::page_url(arguments, is_fixed)?).await;
            page.map_err(|_| "the page cannot be fetched".into())
        }
        _ => count().await.map_err(|_| "the store is not available".into()),
    }
}

async fn fetch(url: &str) -> anyhow::Result<String> {
    let body = http::get(url).await?.into_body().bytes().await?;
    Ok(String::from_utf8_lossy(&body).into_owned())
}

async fn count() -> anyhow::Result<String> {
    let store = Store::open_default().await?;
    let visits = store.get("visits").await?.map_or(0, |value| value[0]).saturating_add(1);
    store.set("visits", [visits]).await?;
    let counters = store.get_keys().await.collect().await?;
    anyhow::ensure!(counters == ["visits"]);
    Ok(format!("visits: {visits}"))
}
