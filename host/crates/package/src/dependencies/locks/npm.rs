//! `package.json`, npm's lock file, and the specifiers that all JavaScript installers share.

use serde_json::Value;

use super::{File, Listed, entries};
use crate::dependencies::{Dependency, NPM};

/// The sections of a manifest that name what is needed at run time.
pub const RUNTIME: [&str; 3] = ["dependencies", "optionalDependencies", "peerDependencies"];

fn exact(version: &str) -> Option<&str> {
    semver::Version::parse(version).is_ok().then_some(version)
}

/// Splits `name@rest`, where the name may have a scope.
pub fn split_specifier(specifier: &str) -> Option<(&str, &str)> {
    let at = specifier.get(1..)?.find('@')? + 1;
    Some((&specifier[..at], &specifier[at + 1..]))
}

/// The package behind `"alias": "npm:name@range"`.
pub fn unalias<'a>(name: &'a str, range: &'a str) -> (&'a str, &'a str) {
    let Some(rest) = range.strip_prefix("npm:") else { return (name, range) };
    split_specifier(rest).unwrap_or((name, rest))
}

/// What a name and a version, range or address stand for. `None` for a part of the project.
pub fn dependency(name: &str, range: &str) -> Option<Dependency> {
    let (name, range) = unalias(name, range);
    let is_archive = range.ends_with(".tgz") || range.ends_with(".tar.gz");
    let local = ["workspace:", "link:", "portal:", "root:", "file:", "./", "../"];
    if local.iter().any(|start| range.starts_with(start)) && !is_archive {
        return None;
    }
    let outside_registry = range.contains([':', '/']) && !range.starts_with("catalog:");
    Some(Dependency { outside_registry, ..Dependency::new(NPM, name, exact(range)) })
}

pub fn manifest(file: &File) -> Listed {
    let manifest: Value = serde_json::from_str(file.text)?;
    let needed =
        entries(&manifest["dependencies"]).chain(entries(&manifest["optionalDependencies"]));
    let needed = needed.filter_map(|(name, range)| dependency(name, range.as_str()?));
    Ok(needed.map(Dependency::declared).collect())
}

pub fn lock(file: &File) -> Listed {
    let lock: Value = serde_json::from_str(file.text)?;
    let mut listed = Vec::new();
    let mut add = |name: &str, entry: &Value| {
        if entry["link"] != true {
            let found = dependency(name, entry["version"].as_str().unwrap_or_default());
            listed.extend(found.map(|found| Dependency { dev: entry["dev"] == true, ..found }));
        }
    };
    for (path, entry) in entries(&lock["packages"]) {
        if let Some((_, name)) = path.rsplit_once("node_modules/") {
            add(entry["name"].as_str().unwrap_or(name), entry);
        }
    }
    // Version 1 has only this nested form.
    let mut pending = vec![&lock];
    while let Some(parent) = pending.pop().filter(|_| lock.get("packages").is_none()) {
        for (name, entry) in entries(&parent["dependencies"]) {
            add(name, entry);
            pending.push(entry);
        }
    }
    Ok(listed)
}
