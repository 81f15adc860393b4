//! The interfaces that hosts offer beside WASI proper: `wasi:keyvalue`, `wasi:config`,
//! `wasi:logging` and Spin's own.
//!
//! They are drafts, whose versions differ in small ways and do not link to each other. So they
//! are written on dynamic values, and each takes the shape that the guest declares.

mod keyvalue;
mod spin;

use wasmtime::{
    AsContextMut, StoreContextMut, bail,
    component::{LinkerInstance, ResourceType, Type, Val, types::ComponentFunc},
};

pub use self::keyvalue::{Buckets, Handle as Bucket};
use crate::{guest::Guest, run::Run};

/// Takes the arguments and the declared type of the result.
pub type Function = fn(StoreContextMut<Guest>, &[Val], Option<Type>) -> wasmtime::Result<Val>;

const PACKAGES: [&str; 3] = ["wasi:config/", "wasi:keyvalue/", "wasi:logging/"];

pub fn provides(interface: &str) -> bool {
    PACKAGES.iter().chain(&spin::INTERFACES).any(|package| interface.starts_with(package))
}

pub fn function(interface: &str, name: &str) -> Option<Function> {
    let interface = interface.split('@').next()?;
    match (interface, name) {
        ("wasi:config/store" | "wasi:config/runtime", "get") => Some(config_get),
        ("wasi:config/store" | "wasi:config/runtime", "get-all") => Some(config_get_all),
        ("wasi:logging/logging", "log") => Some(log),
        _ => match interface.strip_prefix("wasi:keyvalue/") {
            Some(interface) => keyvalue::function(interface, name),
            None => spin::function(interface, name),
        },
    }
}

pub fn define_function(
    instance: &mut LinkerInstance<Guest>,
    name: &str,
    ty: &ComponentFunc,
    function: impl Fn(StoreContextMut<Guest>, &[Val], Option<Type>) -> wasmtime::Result<Val>
    + Send
    + Sync
    + 'static,
) -> wasmtime::Result<()> {
    let call = move |store: StoreContextMut<Guest>,
                     ty: ComponentFunc,
                     arguments: &[Val],
                     results: &mut [Val]| {
        let value = function(store, arguments, ty.results().next())?;
        if let Some(result) = results.first_mut() {
            *result = value;
        }
        Ok(())
    };
    if !ty.async_() {
        return instance.func_new(name, call);
    }
    let call = std::sync::Arc::new(call);
    instance.func_new_concurrent(name, move |accessor, ty, arguments, results| {
        let call = call.clone();
        Box::pin(async move {
            accessor.with(|mut store| call(store.as_context_mut(), ty, arguments, results))
        })
    })
}

/// Every resource outside WASI proper is a [`keyvalue::Handle`]: no other can be made.
pub fn define_resource(instance: &mut LinkerInstance<Guest>, name: &str) -> wasmtime::Result<()> {
    instance.resource(name, ResourceType::host::<keyvalue::Handle>(), keyvalue::drop_handle)
}

/// The settings are the environment. `api-key` also finds `API_KEY`.
pub fn setting(run: &Run, key: &str) -> Option<String> {
    let env = run.world.env();
    let find = |key: &str| env.iter().find(|(name, _)| name == key);
    let found = find(key).or_else(|| find(&key.to_uppercase().replace(['-', '.'], "_")));
    found.map(|(_, value)| value.clone())
}

fn config_get(
    store: StoreContextMut<Guest>,
    arguments: &[Val],
    _: Option<Type>,
) -> wasmtime::Result<Val> {
    Ok(ok(option(setting(&store.data().run, string(arguments.first())?).map(Val::String))))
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
