//! The audit under way. Generators, judges and scanners all have this.

pub use host::{add_capability, gap, get_layout as layout, get_surface as surface, not_checked};

use crate::{Value, bindings::mcp_assay::plugin::audit as host, parse};

/// The audit's settings: `seed`, `dry_run`, `active`, `budget`, `chains`, `examples`.
pub fn settings() -> Value {
    parse(&host::settings())
}

/// What generators have shared under keys that start with `prefix`, sorted by key.
pub fn facts(prefix: &str) -> Vec<(String, Value)> {
    host::facts(prefix).into_iter().map(|(key, value)| (key, parse(&value))).collect()
}

/// What a generator has shared under exactly this key.
pub fn fact(key: &str) -> Option<Value> {
    host::facts(key).into_iter().find(|(found, _)| found == key).map(|(_, value)| parse(&value))
}
