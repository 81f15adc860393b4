//! The exact versions that a package depends on, from what is installed and from lock files.

pub mod locks;

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_report::Omission;
use serde::Serialize;
use serde_json::Value;

use crate::{
    Identity,
    identity::python_metadata,
    tree::{Content, Tree},
};

/// The names that OSV gives to ecosystems.
pub const NPM: &str = "npm";
pub const PYPI: &str = "PyPI";

/// An entry of the `dependencies` topic.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Dependency {
    pub ecosystem: String,
    pub name: String,
    /// `None` where a manifest gives only a range, and nothing says what it resolved to.
    pub version: Option<String>,
    /// The lock file or manifest that names it; `None` if it was only found installed.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// Needed only to develop the package.
    pub dev: bool,
    /// This is the audited package itself.
    pub own: bool,
}

impl Dependency {
    fn new(ecosystem: &str, name: &str, version: Option<&str>) -> Self {
        Self {
            ecosystem: ecosystem.to_owned(),
            name: canonical_name(ecosystem, name),
            version: version.map(str::to_owned),
            ..Self::default()
        }
    }

    /// The package as something to look up. A private one only shares its name with what is public.
    pub fn own(identity: &Identity) -> Option<Self> {
        let (ecosystem, name) = (identity.ecosystem.as_ref()?, identity.name.as_ref()?);
        let own = Self::new(ecosystem, name, identity.version.as_deref());
        (!identity.private).then(|| Self { own: true, file: identity.manifest.clone(), ..own })
    }

    pub fn is(&self, identity: &Identity) -> bool {
        identity.ecosystem.as_ref() == Some(&self.ecosystem)
            && identity.version == self.version
            && identity
                .name
                .as_ref()
                .is_some_and(|name| canonical_name(&self.ecosystem, name) == self.name)
    }
}

pub fn canonical_name(ecosystem: &str, name: &str) -> String {
    if ecosystem == PYPI { canonical_python_name(name) } else { name.to_owned() }
}

/// The form in which PEP 503 compares names.
pub fn canonical_python_name(name: &str) -> String {
    let words: Vec<&str> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    words.join("-").to_lowercase()
}

pub fn collect(tree: &Tree, identity: &Identity) -> Vec<Dependency> {
    let mut found = BTreeMap::new();
    let mut add = |dependency: Dependency| {
        let key =
            (dependency.ecosystem.clone(), dependency.name.clone(), dependency.version.clone());
        let dev = dependency.dev;
        found.entry(key).or_insert(dependency).dev &= dev;
    };
    lock_files(tree).filter_map(|(_, listed)| listed.ok()).flatten().for_each(&mut add);
    for dependency in tree.installed.iter().filter_map(|(path, content)| installed(path, content)) {
        // What is installed cannot tell whether it is for development, so a lock file's word stands.
        add(Dependency { dev: true, ..dependency });
    }
    let pinned: BTreeSet<_> = found
        .keys()
        .filter(|key| key.2.is_some())
        .map(|key| (key.0.clone(), key.1.clone()))
        .collect();
    found
        .into_iter()
        .filter(|((ecosystem, name, version), dependency)| {
            (version.is_some() || !pinned.contains(&(ecosystem.clone(), name.clone())))
                && !dependency.is(identity)
        })
        .map(|(_, dependency)| Dependency {
            dev: dependency.dev && dependency.file.is_some(),
            ..dependency
        })
        .collect()
}

/// A gap for the lock files that could not be understood.
pub fn unreadable(tree: &Tree) -> Option<Omission> {
    let (path, error) = lock_files(tree).find_map(|(path, listed)| Some((path, listed.err()?)))?;
    let cause = error.to_string();
    let cause = cause.lines().next().unwrap_or_default();
    let reason = format!(
        "{path} could not be read ({cause}), so what it lists was not looked up. Generate it again."
    );
    Some(Omission::new("lock-file-unreadable", reason).of_check("vulnerable-dependency"))
}

fn lock_files(tree: &Tree) -> impl Iterator<Item = (&String, anyhow::Result<Vec<Dependency>>)> {
    tree.own.iter().filter_map(|(path, content)| {
        let parse = locks::parser_for(path)?;
        let read = || {
            let text = content.text()?;
            let mut listed = parse(&text)?;
            let lines = first_mentions(&text);
            for dependency in &mut listed {
                dependency.file = Some(path.clone());
                dependency.line = dependency.line.or(lines.get(&dependency.name).copied());
            }
            Ok(listed)
        };
        Some((path, read()))
    })
}

/// For the formats whose parsers keep no positions: the line on which each name has its entry.
fn first_mentions(text: &str) -> BTreeMap<String, u32> {
    let mut lines = BTreeMap::new();
    for (line, number) in text.lines().zip(1..) {
        let Some(quoted) = line.split('"').nth(1) else { continue };
        match quoted.rsplit_once("node_modules/") {
            Some((_, name)) => _ = lines.insert(name.to_owned(), number),
            None if line.starts_with("name") => _ = lines.insert(quoted.to_owned(), number),
            None => _ = lines.entry(quoted.to_owned()).or_insert(number),
        }
    }
    lines
}

fn installed(path: &str, content: &Content) -> Option<Dependency> {
    let text = content.text().ok()?;
    if path.ends_with("package.json") {
        let manifest: Value = serde_json::from_str(&text).ok()?;
        return Some(Dependency::new(
            NPM,
            manifest["name"].as_str()?,
            Some(manifest["version"].as_str()?),
        ));
    }
    let metadata = python_metadata(&text)?;
    Some(Dependency::new(PYPI, &metadata.name?, Some(&metadata.version?)))
}
