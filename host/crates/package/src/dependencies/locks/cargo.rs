//! `Cargo.lock`. It does not say what is for development, so the manifests do.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{File, Listed, elements, entries, graph::Graph, strings};
use crate::dependencies::Dependency;

pub fn lock(file: &File) -> Listed {
    let lock: Value = toml::from_str(file.text)?;
    let development = development_only(file);
    let mut graph = Graph::default();
    for package in elements(&lock["package"]) {
        let (Some(name), Some(version)) = (package["name"].as_str(), package["version"].as_str())
        else {
            continue;
        };
        // Each is `name`, `name version` or `name version (source)`.
        let needed = strings(&package["dependencies"]).filter_map(|it| it.split(" (").next());
        if package["source"].is_null() {
            for key in needed {
                let name = key.split(' ').next().unwrap_or(key);
                graph.need(development.contains(name), [key.to_owned()]);
            }
        } else {
            let key = format!("{name} {version}");
            graph.add(&key, Some(Dependency::new("crates.io", name, Some(version))));
            graph.link(&key, needed.map(str::to_owned));
            graph.link(name, [key]);
        }
    }
    Ok(graph.into_dependencies())
}

/// The crates that the workspace's manifests name under `dev-dependencies` and nowhere else.
fn development_only(file: &File) -> BTreeSet<String> {
    let (mut development, mut runtime) = (BTreeSet::new(), BTreeSet::new());
    for manifest in file.manifests("Cargo.toml") {
        let manifest: Value = toml::from_str(&manifest).unwrap_or_default();
        let tables = entries(&manifest["target"]).map(|(_, table)| table).chain([&manifest]);
        for (section, needed) in tables.flat_map(entries) {
            let names = entries(needed)
                .map(|(name, entry)| entry["package"].as_str().unwrap_or(name).to_owned());
            match section.as_str() {
                "dev-dependencies" => development.extend(names),
                "dependencies" | "build-dependencies" => runtime.extend(names),
                _ => {}
            }
        }
    }
    &development - &runtime
}
