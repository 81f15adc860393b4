//! Tells which packages are for development alone, where a lock file does not say.

use std::collections::{BTreeMap, BTreeSet};

use crate::dependencies::Dependency;

/// Packages and what they need, joined by keys of the lock file's own making.
#[derive(Default)]
pub struct Graph {
    /// Each with its key.
    packages: Vec<(String, Dependency)>,
    edges: BTreeMap<String, Vec<String>>,
    runtime: Vec<String>,
    development: Vec<String>,
}

impl Graph {
    pub fn add(&mut self, key: impl Into<String>, package: Option<Dependency>) {
        self.packages.extend(package.map(|package| (key.into(), package)));
    }

    pub fn link(&mut self, from: impl Into<String>, to: impl IntoIterator<Item = String>) {
        self.edges.entry(from.into()).or_default().extend(to);
    }

    /// Adds what the project itself needs.
    pub fn need(&mut self, is_development: bool, keys: impl IntoIterator<Item = String>) {
        if is_development { &mut self.development } else { &mut self.runtime }.extend(keys);
    }

    /// A package that nothing is known to need counts as needed at run time.
    pub fn into_dependencies(self) -> Vec<Dependency> {
        let development = self.reached(&self.development);
        let unexplained = self.packages.iter().map(|(key, _)| key);
        let unexplained = unexplained.filter(|key| !development.contains(key));
        let runtime = self.reached(self.runtime.iter().chain(unexplained));
        let mark = |(key, package): &(String, Dependency)| Dependency {
            dev: package.dev || !runtime.contains(key),
            ..package.clone()
        };
        self.packages.iter().map(mark).collect()
    }

    fn reached<'a>(&'a self, roots: impl IntoIterator<Item = &'a String>) -> BTreeSet<&'a String> {
        let (mut pending, mut seen) = (Vec::from_iter(roots), BTreeSet::new());
        while let Some(key) = pending.pop() {
            if seen.insert(key) {
                pending.extend(self.edges.get(key).into_iter().flatten());
            }
        }
        seen
    }
}
