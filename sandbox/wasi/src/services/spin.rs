//! Spin's own variables and key-value stores, in each version that its SDKs import.

use wasmtime::{
    StoreContextMut,
    component::{ComponentType, FutureReader, Lift, Lower, StreamReader, Type, Val},
};

use super::{
    Function,
    keyvalue::{self, case, err},
    ok, setting, string,
};
use crate::guest::Guest;

pub const INTERFACES: [&str; 5] = [
    "fermyon:spin/config",
    "fermyon:spin/variables",
    "spin:variables/variables",
    "fermyon:spin/key-value@",
    "spin:key-value/key-value",
];

/// `interface` has no version.
pub fn function(interface: &str, name: &str) -> Option<Function> {
    let is_store = matches!(interface, "fermyon:spin/key-value" | "spin:key-value/key-value");
    match (interface, name) {
        ("fermyon:spin/variables" | "spin:variables/variables", "get") => Some(variable),
        ("fermyon:spin/config", "get-config") => Some(config),
        ("fermyon:spin/key-value", "[method]store.get-keys") => Some(keys),
        ("spin:key-value/key-value", "[method]store.get-keys") => Some(keys_as_stream),
        (_, "[static]store.open") if is_store => keyvalue::function("store", "open"),
        _ if is_store => {
            let method = name.strip_prefix("[method]store.")?;
            keyvalue::function("store", &format!("[method]bucket.{method}"))
        }
        _ => None,
    }
}

fn lookup(guest: &Guest, arguments: &[Val], missing: &str) -> wasmtime::Result<Val> {
    let name = string(arguments.first())?;
    Ok(match setting(&guest.run, name) {
        Some(value) => ok(Val::String(value)),
        None => {
            let why = format!("the variable {} is not set", name.to_uppercase());
            err(case(missing, Val::String(why)))
        }
    })
}

fn variable(
    store: StoreContextMut<Guest>,
    arguments: &[Val],
    _: Option<Type>,
) -> wasmtime::Result<Val> {
    lookup(store.data(), arguments, "undefined")
}

fn config(
    store: StoreContextMut<Guest>,
    arguments: &[Val],
    _: Option<Type>,
) -> wasmtime::Result<Val> {
    lookup(store.data(), arguments, "provider")
}

fn keys(
    mut store: StoreContextMut<Guest>,
    arguments: &[Val],
    _: Option<Type>,
) -> wasmtime::Result<Val> {
    let keys = keyvalue::keys(&mut store, arguments)?;
    Ok(ok(Val::List(keys.into_iter().map(Val::String).collect())))
}

/// Only gives the future its type.
#[derive(ComponentType, Lift, Lower)]
#[component(variant)]
enum StoreError {
    #[component(name = "store-table-full")]
    StoreTableFull,
    #[component(name = "no-such-store")]
    NoSuchStore,
    #[component(name = "access-denied")]
    AccessDenied,
    #[component(name = "other")]
    Other(String),
}

fn keys_as_stream(
    mut store: StoreContextMut<Guest>,
    arguments: &[Val],
    _: Option<Type>,
) -> wasmtime::Result<Val> {
    let keys = keyvalue::keys(&mut store, arguments)?;
    let keys = StreamReader::new(&mut store, keys)?.try_into_stream_any(&mut store)?;
    let done = async { wasmtime::error::Ok(Ok::<(), StoreError>(())) };
    let done = FutureReader::new(&mut store, done)?.try_into_future_any(&mut store)?;
    Ok(Val::Tuple(vec![Val::Stream(keys), Val::Future(done)]))
}
