//! The components that are embedded in the host.

use std::borrow::Cow;

use anyhow::{Context, Result};

use crate::PluginFile;

static COMPONENTS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/builtin.rs"));

/// Runs once for each rule pack, and never by itself.
const RULE_ENGINE: &str = "rule-pack";

/// The built-in plugins, by name.
pub fn built_ins() -> Result<Vec<PluginFile>> {
    components().map(plugins_of)
}

/// The plugins that these components are listed as, by name.
pub fn plugins_of(components: Vec<PluginFile>) -> Vec<PluginFile> {
    let mut plugins = Vec::from_iter(components.into_iter().flat_map(PluginFile::split_by_format));
    plugins.sort_by(|one, other| one.manifest().name.cmp(&other.manifest().name));
    plugins
}

pub fn components() -> Result<Vec<PluginFile>> {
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
        || built_ins().is_ok_and(|all| all.iter().any(|file| file.manifest().name == name))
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
    fn each_format_is_a_plugin_with_a_reserved_name() {
        let plugins = built_ins().unwrap();
        for format in ["html", "json", "markdown", "sarif", "terminal"] {
            let plugin = plugins.iter().find(|it| it.manifest().name == format).unwrap();
            assert_eq!(plugin.manifest().formats, [format]);
            assert!(is_reserved(format));
        }
    }

    #[test]
    fn the_components_stay_within_their_budget() {
        let total: usize = COMPONENTS.iter().map(|(_, bytes)| bytes.len()).sum();
        assert!(total <= 6 << 20, "{total} bytes");
    }
}
