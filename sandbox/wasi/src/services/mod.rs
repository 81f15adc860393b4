//! The interfaces that hosts offer beside WASI proper: `wasi:keyvalue`, `wasi:config` and
//! `wasi:logging`.
//!
//! They are drafts, whose versions differ in small ways and do not link to each other. So they
//! are written on dynamic values, and each takes the shape that the guest declares.

mod keyvalue;

use wasmtime::{
    StoreContextMut, bail,
    component::{LinkerInstance, ResourceType, Type, Val},
};

pub use self::keyvalue::Buckets;
use crate::guest::Guest;

/// Takes the arguments and the declared type of the result.
pub type Function = fn(StoreContextMut<Guest>, &[Val], Option<Type>) -> wasmtime::Result<Val>;

const PACKAGES: [&str; 3] = ["wasi:config/", "wasi:keyvalue/", "wasi:logging/"];

pub fn provides(interface: &str) -> bool {
    PACKAGES.iter().any(|package| interface.starts_with(package))
}

pub fn function(interface: &str, name: &str) -> Option<Function> {
    let interface = interface.split('@').next()?;
    match (interface, name) {
        ("wasi:config/store" | "wasi:config/runtime", "get") => Some(config_get),
        ("wasi:config/store" | "wasi:config/runtime", "get-all") => Some(config_get_all),
        ("wasi:logging/logging", "log") => Some(log),
        _ => keyvalue::function(interface.strip_prefix("wasi:keyvalue/")?, name),
    }
}

pub fn define_function(
    instance: &mut LinkerInstance<Guest>,
    name: &str,
    function: Function,
) -> wasmtime::Result<()> {
    instance.func_new(name, move |store, signature, arguments, results| {
        let value = function(store, arguments, signature.results().next())?;
        if let Some(result) = results.first_mut() {
            *result = value;
        }
        Ok(())
    })
}

/// Every resource outside WASI proper is a [`keyvalue::Handle`]: no other can be made.
pub fn define_resource(instance: &mut LinkerInstance<Guest>, name: &str) -> wasmtime::Result<()> {
    instance.resource(name, ResourceType::host::<keyvalue::Handle>(), keyvalue::drop_handle)
}

/// The settings are the environment. `api-key` also finds `API_KEY`.
fn config_get(
    store: StoreContextMut<Guest>,
    arguments: &[Val],
    _: Option<Type>,
) -> wasmtime::Result<Val> {
    let key = string(arguments.first())?;
    let env = store.data().run.world.env();
    let find = |key: &str| env.iter().find(|(name, _)| name == key);
    let found = find(key).or_else(|| find(&key.to_uppercase().replace(['-', '.'], "_")));
    Ok(ok(option(found.map(|(_, value)| Val::String(value.clone())))))
}

fn config_get_all(
    store: StoreContextMut<Guest>,
    _: &[Val],
    _: Option<Type>,
) -> wasmtime::Result<Val> {
    let env = store.data().run.world.env().into_iter();
    let pairs = env.map(|(name, value)| Val::Tuple(vec![Val::String(name), Val::String(value)]));
    Ok(ok(Val::List(pairs.collect())))
}

fn log(store: StoreContextMut<Guest>, arguments: &[Val], _: Option<Type>) -> wasmtime::Result<Val> {
    store.data().run.stderr.note(string(arguments.last())?);
    Ok(DONE)
}

const DONE: Val = Val::Result(Ok(None));

fn ok(value: Val) -> Val {
    Val::Result(Ok(Some(Box::new(value))))
}

fn option(value: Option<Val>) -> Val {
    Val::Option(value.map(Box::new))
}

fn string(argument: Option<&Val>) -> wasmtime::Result<&str> {
    match argument {
        Some(Val::String(text)) => Ok(text),
        _ => mismatch(),
    }
}

fn mismatch<T>() -> wasmtime::Result<T> {
    bail!("the program declares a host function with types that no known version has")
}
