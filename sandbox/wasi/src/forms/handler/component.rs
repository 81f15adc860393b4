//! Calls a function such as `call-tool` with WIT values.

use mcp_assay_sandbox::RpcError;
use serde_json::Value;
use wasmtime::{
    Store,
    component::{Instance, Val},
    format_err,
};
use wasmtime_wasi::p2::DynInputStream;

use super::{Answer, Exported, arguments, results};
use crate::{guest::Guest, pipe::CHUNK_BYTES};

/// The most that is read from the streams of one result.
const MAX_STREAMED_BYTES: usize = 16 << 20;

pub async fn call(
    store: &mut Store<Guest>,
    instance: Instance,
    function: &Exported,
    method: &str,
    params: &Value,
) -> wasmtime::Result<Answer> {
    let Some(arguments) = arguments::of(&function.ty, params) else {
        return Ok(Err(RpcError::internal("the request does not fit the function's types")));
    };
    let mut returned = vec![Val::Bool(false); function.ty.results().len()];
    let function = instance.get_func(&mut *store, function.index);
    let function = function.ok_or_else(|| format_err!("the export is not a function"))?;
    function.call_async(&mut *store, &arguments, &mut returned).await?;

    let mut resources = Vec::new();
    returned.iter_mut().for_each(|value| find_resources(value, &mut resources));
    let mut room = MAX_STREAMED_BYTES;
    for value in resources {
        let Val::Resource(resource) = *value else { continue };
        let Ok(handle) = resource.try_into_resource::<DynInputStream>(&mut *store) else {
            continue;
        };
        let mut stream = store.data_mut().table.delete(handle)?;
        let mut bytes = Vec::new();
        while room > 0
            && let Ok(chunk) = stream.blocking_read(room.min(CHUNK_BYTES)).await
        {
            room = room.saturating_sub(chunk.len());
            bytes.extend_from_slice(&chunk);
        }
        *value = Val::String(String::from_utf8_lossy(&bytes).into_owned());
    }
    Ok(results::of(method, returned.pop()))
}

/// Content may come as a stream, which is read in place of the runtime.
fn find_resources<'a>(value: &'a mut Val, found: &mut Vec<&'a mut Val>) {
    match value {
        Val::Resource(_) => found.push(value),
        Val::List(items) | Val::Tuple(items) => {
            items.iter_mut().for_each(|item| find_resources(item, found));
        }
        Val::Record(fields) => fields.iter_mut().for_each(|(_, it)| find_resources(it, found)),
        Val::Option(Some(inner))
        | Val::Variant(_, Some(inner))
        | Val::Result(Ok(Some(inner)) | Err(Some(inner))) => find_resources(inner, found),
        _ => {}
    }
}
