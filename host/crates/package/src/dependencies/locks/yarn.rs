//! `yarn.lock`: Yarn 1's own format, and the YAML of later versions. Neither says what is for
//! development, so the manifests do.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{File, Listed, entries, graph::Graph, npm};
use crate::dependencies::Dependency;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    version: String,
    resolution: String,
    dependencies: BTreeMap<String, String>,
}

pub fn lock(file: &File) -> Listed {
    // By their headings: the descriptors that resolve to them, with commas between.
    let locked: BTreeMap<String, Entry> =
        match file.text.contains("\n__metadata:") || file.text.starts_with("__metadata:") {
            true => file.yaml::<BTreeMap<String, Entry>>()?.into_iter().flatten().collect(),
            false => classic(file.text)?,
        };
    let known: BTreeSet<&str> = locked.keys().flat_map(|heading| heading.split(", ")).collect();
    // A range that `resolutions` replaced has no entry, and may mean any of that name.
    let key = |name: &str, range: &str| {
        let mut spellings = ["", "npm:"].iter().map(|protocol| format!("{name}@{protocol}{range}"));
        spellings.find(|key| known.contains(key.as_str())).unwrap_or_else(|| name.to_owned())
    };
    let lines: BTreeMap<&str, u32> =
        (file.key_lines().into_iter()).map(|(heading, line)| (first_of(heading), line)).collect();

    let mut graph = Graph::default();
    for (heading, entry) in &locked {
        let Some((name, range)) = npm::split_specifier(first_of(heading)) else { continue };
        for alias in heading.split(", ").chain([name]) {
            graph.link(alias, [heading.clone()]);
        }
        let (name, range) = npm::split_specifier(&entry.resolution).unwrap_or((name, range));
        // A workspace's entry mixes both kinds of dependency.
        if range.starts_with("workspace:") {
            continue;
        }
        let line = lines.get(first_of(heading)).copied();
        let found = npm::dependency(name, range)
            .and_then(|found| npm::dependency(&found.name, &entry.version));
        graph.add(heading, found.map(|found| Dependency { line, ..found }));
        graph.link(heading, entry.dependencies.iter().map(|(name, range)| key(name, range)));
    }
    for manifest in file.manifests("package.json") {
        let manifest: Value = serde_json::from_str(&manifest).unwrap_or_default();
        for section in npm::RUNTIME.into_iter().chain(["devDependencies"]) {
            let needed = entries(&manifest[section]);
            let keys = needed.filter_map(|(name, range)| Some(key(name, range.as_str()?)));
            graph.need(section == "devDependencies", keys);
        }
    }
    Ok(graph.into_dependencies())
}

fn first_of(heading: &str) -> &str {
    heading.split(", ").next().unwrap_or(heading).trim_matches('"')
}

fn classic(text: &str) -> anyhow::Result<BTreeMap<String, Entry>> {
    // The parser wants the layout that Yarn writes; Yarn itself takes any comments and blank lines.
    let (mut plain, mut headings) = (String::from("#\n# yarn lockfile v1\n"), 0);
    for line in text.lines().map(str::trim_end) {
        if line.is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        if !line.starts_with(' ') {
            plain.push('\n');
            headings += 1;
        }
        plain.extend([line, "\n"]);
    }
    let lock =
        yarn_lock_parser::parse_str(&plain).map_err(|_| anyhow!("it is not Yarn's format"))?;
    ensure!(lock.entries.len() == headings, "it has entries that are not in Yarn's format");
    let convert = |entry: &yarn_lock_parser::Entry| {
        let descriptors = entry.descriptors.iter().map(|(name, range)| format!("{name}@{range}"));
        let needed = entry.dependencies.iter().chain(&entry.optional_dependencies);
        let dependencies = needed.map(|(name, range)| (name.to_string(), range.to_string()));
        let converted = Entry {
            version: entry.version.into(),
            dependencies: dependencies.collect(),
            ..Entry::default()
        };
        (Vec::from_iter(descriptors).join(", "), converted)
    };
    Ok(lock.entries.iter().map(convert).collect())
}
