//! `pnpm-lock.yaml`. Up to version 6 it flags what is for development; version 9 has only a graph.

use anyhow::ensure;
use serde_json::Value;

use super::{File, Listed, entries, graph::Graph, npm};
use crate::dependencies::Dependency;

/// pnpm may write two documents: the first locks pnpm itself, and the second the project.
pub fn lock(file: &File) -> Listed {
    let (documents, lines) = (file.yaml::<Value>()?, file.key_lines());
    ensure!(documents.iter().all(Value::is_object), "it is not a mapping");
    let mut listed = Vec::new();
    for lock in &documents {
        let mut graph = Graph::default();
        for (key, entry) in entries(&lock["packages"]) {
            let (dev, line) = (entry["dev"] == true, lines.get(key.as_str()).copied());
            graph.add(key, package(key, entry).map(|found| Dependency { dev, line, ..found }));
        }
        for (key, snapshot) in entries(&lock["snapshots"]) {
            let needed = npm::RUNTIME.iter().flat_map(|section| keys(&snapshot[section]));
            graph.link(without_peers(key), needed);
        }
        for (_, importer) in entries(&lock["importers"]).filter(|_| lock["snapshots"].is_object()) {
            for (section, needed) in entries(importer) {
                graph.need(!npm::RUNTIME.contains(&section.as_str()), keys(needed));
            }
        }
        listed.extend(graph.into_dependencies());
    }
    Ok(listed)
}

/// A key is `/name/1.0.0_peers` (version 5), `/name@1.0.0(peers)` (6) or `name@1.0.0` (9). One that
/// is an address has the name or version in its entry.
fn package(key: &str, entry: &Value) -> Option<Dependency> {
    let key = without_peers(key).trim_start_matches('/');
    let scope = if key.starts_with('@') { key.find('/').map_or(1, |slash| slash + 1) } else { 0 };
    let (name, version) = match key[scope..].find(['@', '/']) {
        _ if key.starts_with("file:") => (key, key),
        Some(end) => (&key[..scope + end], &key[scope + end + 1..]),
        None => (key, ""),
    };
    let version = version.split('_').next().unwrap_or(version);
    npm::dependency(
        entry["name"].as_str().unwrap_or(name),
        entry["version"].as_str().filter(|_| !version.starts_with("file:")).unwrap_or(version),
    )
}

fn without_peers(key: &str) -> &str {
    key.split('(').next().unwrap_or(key)
}

/// The keys that a section's entries may stand for. An alias gives a whole key as its version.
fn keys(section: &Value) -> impl Iterator<Item = String> {
    let versions = entries(section).filter_map(|(name, entry)| {
        Some((name, without_peers(entry.as_str().or(entry["version"].as_str())?)))
    });
    versions.flat_map(|(name, version)| [format!("{name}@{version}"), version.to_owned()])
}
