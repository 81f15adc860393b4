//! The exact versions that a package depends on, from what is installed and from lock files.

pub mod locks;

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_types::Omission;
use serde::Serialize;
use serde_json::Value;

use crate::{
    Identity,
    identity::python_metadata,
    tree::{Content, Tree, listed},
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
    /// It comes from an address or a repository, so its name says nothing of what it is.
    pub outside_registry: bool,
    /// Only a manifest names it, so what it depends on in turn is not known.
    pub declared_only: bool,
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

    fn declared(self) -> Self {
        Self { declared_only: true, ..self }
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
    let mut found = BTreeMap::<_, Dependency>::new();
    let mut add = |dependency: Dependency| {
        let key =
            (dependency.ecosystem.clone(), dependency.name.clone(), dependency.version.clone());
        let Dependency { dev, declared_only, outside_registry, .. } = dependency;
        let known = found.entry(key).or_insert(dependency);
        known.dev &= dev;
        known.declared_only &= declared_only;
        known.outside_registry &= outside_registry;
    };
    lock_files(tree).filter_map(|(_, named)| named.ok()).flatten().for_each(&mut add);
    for dependency in
        tree.installed.iter().filter_map(|(path, content)| installed(path, content).ok()?)
    {
        // What is installed cannot tell whether it is for development, so a lock file's word stands.
        add(Dependency { dev: true, ..dependency });
    }
    let pinned: BTreeSet<_> = found
        .keys()
        .filter(|key| key.2.is_some())
        .map(|key| (key.0.clone(), key.1.clone()))
        .collect();
    // A lock file cannot pass off what the manifest needs at run time as for development.
    let names = |is_pinned: bool| -> BTreeSet<_> {
        let needed = found.iter().filter(|(key, it)| key.2.is_some() == is_pinned && !it.dev);
        needed.map(|(key, _)| (key.0.clone(), key.1.clone())).collect()
    };
    let mislabelled = &names(false) - &names(true);
    found
        .into_iter()
        .filter(|((ecosystem, name, version), dependency)| {
            (version.is_some() || !pinned.contains(&(ecosystem.clone(), name.clone())))
                && !dependency.is(identity)
        })
        .map(|((ecosystem, name, _), dependency)| Dependency {
            dev: dependency.dev
                && dependency.file.is_some()
                && !mislabelled.contains(&(ecosystem, name)),
            ..dependency
        })
        .collect()
}

/// A gap for the lock files and manifests that could not be understood.
pub fn unreadable(tree: &Tree) -> Option<Omission> {
    let locks = lock_files(tree).filter_map(|(path, named)| Some((path, named.err()?)));
    let manifests =
        tree.installed.iter().filter_map(|(path, file)| Some((path, installed(path, file).err()?)));
    let describe = |(path, error): (&String, anyhow::Error)| {
        format!("{path} ({})", error.to_string().lines().next().unwrap_or_default())
    };
    let broken: Vec<String> = locks.chain(manifests).map(describe).collect();
    if broken.is_empty() {
        return None;
    }
    let reason = format!(
        "These could not be read, so what they list was not looked up: {}. Generate them again.",
        listed(&broken)
    );
    Some(Omission::new("lock-file-unreadable", reason).of_check("vulnerable-dependency"))
}

fn lock_files(tree: &Tree) -> impl Iterator<Item = (&String, anyhow::Result<Vec<Dependency>>)> {
    tree.own.iter().filter_map(|(path, content)| {
        let parse = locks::parser_for(path)?;
        let read = || {
            let text = content.text()?;
            let mut named = parse(&locks::File { path, text: &text, tree })?;
            let lines = first_mentions(&text);
            for dependency in &mut named {
                dependency.file.get_or_insert_with(|| path.clone());
                dependency.line = dependency.line.or(lines.get(&dependency.name).copied());
            }
            Ok(named)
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

/// `None` for a manifest that names no release, as those of a package's subfolders do.
fn installed(path: &str, content: &Content) -> anyhow::Result<Option<Dependency>> {
    let text = content.text()?;
    if path.ends_with("package.json") {
        let manifest: Value = serde_json::from_str(&text)?;
        let release = manifest["name"].as_str().zip(manifest["version"].as_str());
        return Ok(release.map(|(name, version)| Dependency::new(NPM, name, Some(version))));
    }
    let release = python_metadata(&text).and_then(|it| it.name.zip(it.version));
    Ok(release.map(|(name, version)| Dependency::new(PYPI, &name, Some(&version))))
}
