//! The SDK for mcp-assay plugins.
//!
//! Implement one or more of [`Generator`], [`Judge`], [`Scanner`] and [`Reporter`], and name them
//! in [`export!`]. The component imports only the host functions that it calls.
//!
//! The JSON that the contract carries has its types in [`payload`], and the report in [`types`].
//!
//! Everything here also compiles natively, so that a plugin's logic can have unit tests. The host's
//! functions panic there: pass data in, and put a fake behind [`Server`].

pub mod audit;
#[doc(hidden)]
pub mod bindings;
mod claims;
mod exchanges;
mod roles;

pub use bindings::{
    assess::exports::mcp_assay::plugin::assess::Batch,
    generate::exports::mcp_assay::plugin::generate::Stage,
    mcp_assay::plugin::{
        audit::{Capability, Omission},
        http, log, model, package, storage,
        types::*,
    },
};
pub use mcp_assay_types::{self as types, payload};
pub use roles::{Generator, Judge, Reporter, Scanner, Server};
pub use serde_json::{self, Value, json};

/// Parses the contract's JSON text. Text that is not JSON becomes `null`.
pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

/// The object that `--plugin-config` gave this plugin; empty if none.
pub fn config() -> Value {
    parse(&bindings::mcp_assay::plugin::config::get())
}
