//! What generators share with each other. Each fact has an owner, and nobody else changes it.

use std::collections::BTreeMap;

use serde_json::Value;

/// For each owner, so that one plugin cannot use up the room of another.
const MAX_BYTES: usize = 32 << 20;

/// The host and the built-in plugins are one owner.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    BuiltIn,
    Plugin(String),
}

#[derive(Default)]
pub struct Facts(BTreeMap<Owner, Store>);

#[derive(Default)]
struct Store {
    /// As JSON text, which takes a fifth of the room.
    values: BTreeMap<String, Box<str>>,
    bytes: usize,
}

impl Owner {
    pub fn of(plugin: &mcp_assay_plugins::Plugin) -> Self {
        if plugin.is_built_in() { Self::BuiltIn } else { Self::Plugin(plugin.name().into()) }
    }
}

impl Facts {
    /// Returns false if the owner has no room left.
    pub fn share(&mut self, owner: &Owner, key: String, value: Value) -> bool {
        let value = value.to_string().into_boxed_str();
        let store = self.0.entry(owner.clone()).or_default();
        let replaced = store.values.get(&key).map_or(0, |old| key.len() + old.len());
        let bytes = store.bytes - replaced + key.len() + value.len();
        if bytes <= MAX_BYTES {
            store.bytes = bytes;
            store.values.insert(key, value);
        }
        bytes <= MAX_BYTES
    }

    /// The facts under `prefix`, sorted by key. The built-ins see only their own. Any other reader
    /// sees everyone's: under one key its own comes first, then the built-ins'.
    pub fn read(&self, reader: &Owner, prefix: &str) -> Vec<(String, Value)> {
        let others = self.0.values().filter(|_| *reader != Owner::BuiltIn);
        let mut found = BTreeMap::new();
        for store in self.0.get(reader).into_iter().chain(others) {
            let matching = store.values.range(prefix.to_owned()..);
            for (key, value) in matching.take_while(|(key, _)| key.starts_with(prefix)) {
                found
                    .entry(key.clone())
                    .or_insert_with(|| serde_json::from_str(value).unwrap_or_default());
            }
        }
        found.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stranger_neither_replaces_nor_plants_a_fact_of_the_built_ins() {
        let [stranger, other] = ["stranger", "other"].map(|name| Owner::Plugin(name.into()));
        let mut facts = Facts::default();
        facts.share(&Owner::BuiltIn, "working/a".into(), 1.into());
        facts.share(&stranger, "working/a".into(), 2.into());
        facts.share(&stranger, "working/b".into(), 3.into());

        let values =
            |reader| Vec::from_iter(facts.read(reader, "working/").into_iter().map(|it| it.1));
        assert_eq!(values(&Owner::BuiltIn), [1]);
        assert_eq!(values(&stranger), [2, 3]);
        assert_eq!(values(&other), [1, 3]);
    }

    #[test]
    fn a_stranger_cannot_use_up_the_room_of_the_built_ins() {
        let (mut facts, stranger) = (Facts::default(), Owner::Plugin("stranger".into()));
        assert!(facts.share(&stranger, "a".into(), "x".repeat(MAX_BYTES - 10).into()));
        assert!(!facts.share(&stranger, "b".into(), "x".repeat(100).into()));
        assert!(facts.share(&Owner::BuiltIn, "b".into(), "x".repeat(100).into()));
    }
}
