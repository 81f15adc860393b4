//! Capability `package`: the audited package, read-only.

use std::sync::Arc;

use serde_json::Value;

use super::blocking;
use crate::{Grant, PackageView, limits::Stop, state::State};

fn view(state: &State) -> Result<Option<Arc<dyn PackageView>>, Stop> {
    state.require("package", |grant| *grant == Grant::Package)?;
    Ok(state.services.as_ref().and_then(|services| services.package.clone()))
}

pub async fn files(state: &mut State) -> Result<Vec<(String, u64)>, Stop> {
    let Some(package) = view(state)? else { return Ok(Vec::new()) };
    blocking(move || package.files()).await
}

pub async fn read(state: &mut State, path: String) -> Result<Result<Vec<u8>, String>, Stop> {
    let Some(package) = view(state)? else { return Ok(Err("there is no package".into())) };
    blocking(move || package.read(&path)).await
}

pub async fn describe(state: &mut State, topic: String) -> Result<Result<Value, String>, Stop> {
    let Some(package) = view(state)? else { return Ok(Ok(Value::Null)) };
    blocking(move || package.describe(&topic)).await
}
