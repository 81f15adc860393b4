//! A hyper-mcp plugin. Unless its configuration has `FIXED`, `read_note` has a path traversal and
//! `fetch_page` an SSRF. Extism follows redirects itself, so the only fix is to offer no such tool.

use extism_pdk::{FnResult, HttpRequest, Json, config, host_fn, http, plugin_fn, var};
use serde_json::{Value, json};

#[host_fn]
extern "ExtismHost" {
    fn notify_logging_message(params: Json<Value>);
}

#[plugin_fn]
pub fn list_tools(_: Json<Value>) -> FnResult<Json<Value>> {
    let tools = ["read_note", "count_visit", "fetch_page"];
    let count = if config::get("FIXED")?.is_some() { 2 } else { 3 };
    Ok(Json(notes::listing(&tools[..count])))
}

#[plugin_fn]
pub fn call_tool(Json(input): Json<Value>) -> FnResult<Json<Value>> {
    let (request, is_fixed) = (&input["request"], config::get("FIXED")?.is_some());
    let outcome = match request["name"].as_str() {
        Some("read_note") => notes::read_note(&request["arguments"], is_fixed),
        Some("fetch_page") if !is_fixed => match notes::argument(&request["arguments"], "url") {
            Ok(url) => {
                let response = http::request::<()>(&HttpRequest::new(url), None)?;
                Ok(String::from_utf8_lossy(&response.body()).into_owned())
            }
            Err(why) => Err(why),
        },
        Some("count_visit") => {
            let visits = var::get::<u64>("visits")?.unwrap_or(0) + 1;
            var::set("visits", visits)?;
            // SAFETY: the host defines it with this type.
            unsafe { notify_logging_message(Json(json!({"level": "info", "data": "counted"})))? };
            Ok(format!("visits: {visits}"))
        }
        _ => Err("unknown tool".into()),
    };
    Ok(Json(notes::tool_result(outcome)))
}
