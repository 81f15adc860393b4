//! Calls a function of an Extism plugin, as hyper-mcp does.

use mcp_assay_sandbox::RpcError;
use serde_json::{Value, json};
use wasmtime::{Store, component::Instance};

use super::{Answer, Exported};
use crate::{extism, guest::Guest};

/// Plugins of hyper-mcp's first generation have two functions, under other names.
pub fn current_name(name: &str) -> &str {
    match name {
        "describe" => "list-tools",
        "call" => "call-tool",
        name => name,
    }
}

pub async fn call(
    store: &mut Store<Guest>,
    instance: Instance,
    function: &Exported,
    params: &Value,
) -> wasmtime::Result<Answer> {
    let context = json!({"id": "1", "_meta": {}});
    let input = match &*function.name {
        "describe" => String::new(),
        "call" => json!({"params": params}).to_string(),
        name if name.starts_with("list-") => json!({"context": context}).to_string(),
        _ => json!({"request": params, "context": context}).to_string(),
    };
    store.data_mut().begin_plugin_call(input.as_bytes())?;
    let function = instance.get_typed_func::<(), (i32,)>(&mut *store, function.index)?;
    let (code,) = function.call_async(&mut *store, ()).await?;

    let memory = &store.data().plugin.memory;
    Ok(match memory.error() {
        Some(error) => Err(RpcError::internal(String::from_utf8_lossy(error))),
        None if code != 0 => Err(RpcError::internal(format!("the plugin returned {code}"))),
        None => extism::parse_json(memory.output()).map_err(|error| {
            RpcError::internal(format!("the plugin's output cannot be read: {error}"))
        }),
    })
}
