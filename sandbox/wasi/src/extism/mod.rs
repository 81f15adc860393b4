//! Extism plugins, as hyper-mcp hosts them.
//!
//! The functions between a plugin and its host take only numbers, so a plugin is wrapped as a
//! component. It then has the same WASI, meter and observation as any other.

mod host;
mod memory;
mod request;

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use wasmparser::{Parser, Payload};
use wit_component::{StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

pub use self::host::{State, link};
use crate::{
    binary::list,
    preview1::{self, Role},
};

const ABI: &str = include_str!("abi.wit");
/// The functions that hyper-mcp calls. `describe` and `call` are those of its first generation.
const EXPORTS: [&str; 10] = [
    "describe",
    "call",
    "list_tools",
    "call_tool",
    "list_resources",
    "list_resource_templates",
    "read_resource",
    "list_prompts",
    "get_prompt",
    "complete",
];

/// Parsed, a plugin's JSON takes many times its size, which its memory cap does not count.
const MAX_JSON_BYTES: usize = 16 << 20;

pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> wasmtime::Result<T> {
    wasmtime::ensure!(bytes.len() <= MAX_JSON_BYTES, "it is over {} MiB", MAX_JSON_BYTES >> 20);
    Ok(serde_json::from_slice(bytes)?)
}

pub fn provides(interface: &str) -> bool {
    interface.starts_with("extism:host/")
}

/// Whether `module` imports the function with which hyper-mcp posts to an address of its choice.
pub fn asks_for_tokens(module: &[u8]) -> bool {
    Parser::new(0).parse_all(module).any(|payload| {
        let Ok(Payload::ImportSection(imports)) = payload else { return false };
        imports
            .into_imports()
            .flatten()
            .any(|it| provides(it.module) && it.name == "get_access_token")
    })
}

/// Returns the component, and the imports that were replaced by traps.
pub fn adapt(module: &[u8], exports: &[&str]) -> anyhow::Result<(Vec<u8>, Vec<String>)> {
    let called = Vec::from_iter(EXPORTS.into_iter().filter(|name| exports.contains(name)));
    ensure!(
        called.iter().any(|name| name.starts_with("list_") || *name == "describe"),
        "this Extism plugin is not one for hyper-mcp: it exports {}, and neither `list_tools` nor \
         `describe`",
        list(exports)
    );
    let mut renamed = Vec::from_iter(called.iter().map(|name| (*name, name.replace('_', "-"))));
    let declared = renamed.iter().map(|(_, name)| format!("export {name}: func() -> s32;"));
    let declared: String = declared.collect();
    let mut resolve = Resolve::default();
    let text = format!("{ABI} world plugin {{ import env; import user; {declared} }}");
    let package = resolve.push_str("abi.wit", &text)?;
    let world = resolve.select_world(&[package], None)?;

    // A component runs this export before any other.
    let setup = ["__wasm_call_ctors", "_initialize"].into_iter().find(|it| exports.contains(it));
    renamed.extend(setup.map(|name| (name, "_initialize".to_owned())));
    let import = |interface: &str, name: &str| {
        let id =
            resolve.packages[package].interfaces.get(interface.strip_prefix("extism:host/")?)?;
        Some(name.replace('_', "-")).filter(|it| resolve.interfaces[*id].functions.contains_key(it))
    };
    let declare = |module: &mut Vec<u8>| {
        embed_component_metadata(module, &resolve, world, StringEncoding::UTF8)
    };
    preview1::wrap(module, &Role::Library { exports: &renamed, import: &import, declare: &declare })
        .context("this module is not a valid Extism plugin; rebuild it with a current Extism PDK")
}
