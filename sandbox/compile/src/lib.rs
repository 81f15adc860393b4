//! The process's one wasmtime engine, and a disk cache of what it compiles.

mod cache;

use std::{path::Path, sync::LazyLock};

use wasmtime::{Config, Engine, OptLevel, component::Component};

use crate::cache::Entry;

/// The engine for all components. Every store needs fuel before it runs anything.
pub fn engine() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let mut config = Config::new();
        config.wasm_component_model(true).consume_fuel(true);
        // A server may be given an `async` cancellation in place of one that would trap.
        config.wasm_component_model_more_async_builtins(true);
        // Components come optimised already, and a second pass mostly delays their first use.
        config.cranelift_opt_level(OptLevel::None);
        // Interpreters compiled to Wasm recurse deeply.
        config.async_stack_size(8 << 20).max_wasm_stack(4 << 20);
        Engine::new(&config).expect("the fixed engine configuration is valid")
    });
    &ENGINE
}

/// Compiles a component, or loads it from under `cache_dir`. This blocks, for a large component
/// for many seconds.
///
/// The cache never causes a failure: a damaged entry is replaced, and a folder that is full,
/// read-only or writable by others is not used. Callers that race compile only once.
pub fn component(bytes: &[u8], cache_dir: Option<&Path>) -> anyhow::Result<Component> {
    let Some(entry) = cache_dir.and_then(|dir| Entry::new(dir, bytes)) else {
        return Ok(Component::from_binary(engine(), bytes)?);
    };
    if let Some(component) = entry.load() {
        return Ok(component);
    }
    let _turn = entry.wait_for_turn();
    if let Some(component) = entry.load() {
        return Ok(component);
    }
    let component = Component::from_binary(engine(), bytes)?;
    // Losing the entry only costs the next run its compilation.
    let _ = entry.store(&component);
    Ok(component)
}
