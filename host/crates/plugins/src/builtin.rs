//! The components that are embedded in the host.

use std::borrow::Cow;

use anyhow::{Context, Result};

use crate::PluginFile;

static COMPONENTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

/// Runs once for each rule pack, and never by itself.
const RULE_ENGINE: &str = "rule-pack";

/// The built-in plugins, by name.
pub fn built_ins() -> Result<Vec<PluginFile>> {
    let plugins = COMPONENTS.iter().filter(|(name, _)| *name != RULE_ENGINE);
    plugins
        .map(|(name, bytes)| {
            PluginFile::component(Cow::Borrowed(bytes))
                .with_context(|| format!("the built-in plugin {name} is broken"))
        })
        .collect()
}

pub fn rule_engine() -> Result<&'static [u8]> {
    let engine = COMPONENTS.iter().find(|(name, _)| *name == RULE_ENGINE);
    engine.map(|(_, bytes)| *bytes).context("this build cannot run rule packs")
}

/// Whether a built-in plugin has this name.
pub fn is_reserved(name: &str) -> bool {
    COMPONENTS.iter().any(|(reserved, _)| *reserved == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_component_is_named_after_its_plugin() {
        for (name, bytes) in COMPONENTS {
            assert_eq!(PluginFile::component(Cow::Borrowed(bytes)).unwrap().manifest().name, *name);
        }
    }

    #[test]
    fn the_components_stay_within_their_budget() {
        let total: usize = COMPONENTS.iter().map(|(_, bytes)| bytes.len()).sum();
        assert!(total <= 4 << 20, "{total} bytes");
    }
}
