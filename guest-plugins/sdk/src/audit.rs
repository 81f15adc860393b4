//! The audit under way. Generators, judges and scanners all have this.

pub use host::{add_capability, gap, get_layout as layout, get_surface as surface, not_checked};

use crate::{
    Value,
    bindings::mcp_assay::plugin::audit as host,
    parse,
    payload::{Fact, Fields, Settings},
};

/// The audit's settings: `seed`, `dry_run`, `active`, `budget`, `chains`, `examples`.
pub fn settings() -> Value {
    parse(&host::settings())
}

/// The same, typed.
pub fn typed_settings() -> Settings {
    Settings::parse(&host::settings())
}

/// The fact of this type about the item `name`.
pub fn get<T: Fact>(name: &str) -> Option<T> {
    let key = T::key(name);
    let (_, value) = host::facts(&key).into_iter().find(|(found, _)| *found == key)?;
    serde_json::from_str(&value).ok()
}

/// Every fact of this type with the name of its item, sorted by name.
pub fn all<T: Fact>() -> Vec<(String, T)> {
    let read = |(key, value): (String, String)| {
        Some((key.strip_prefix(T::PREFIX)?.into(), serde_json::from_str(&value).ok()?))
    };
    host::facts(T::PREFIX).into_iter().filter_map(read).collect()
}

/// What generators have shared under keys that start with `prefix`, sorted by key.
pub fn facts(prefix: &str) -> Vec<(String, Value)> {
    host::facts(prefix).into_iter().map(|(key, value)| (key, parse(&value))).collect()
}

/// What a generator has shared under exactly this key.
pub fn fact(key: &str) -> Option<Value> {
    host::facts(key).into_iter().find(|(found, _)| found == key).map(|(_, value)| parse(&value))
}
