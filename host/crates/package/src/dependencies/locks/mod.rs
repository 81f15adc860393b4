//! One parser for each kind of lock file and manifest.

mod bun;
mod cargo;
mod go;
mod graph;
mod npm;
mod pnpm;
mod python;
mod requirements;
#[cfg(test)]
mod tests;
mod yarn;

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Dependency;
use crate::tree::Tree;

type Listed = anyhow::Result<Vec<Dependency>>;

/// Folders whose lock files are samples, which nobody installs with the server.
const SAMPLES: [&str; 6] = ["test", "tests", "__tests__", "fixtures", "example", "examples"];

/// A file to parse, with the package around it.
pub struct File<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub tree: &'a Tree,
}

pub fn parser_for(path: &str) -> Option<fn(&File) -> Listed> {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    if folders.split('/').any(|folder| SAMPLES.contains(&folder)) {
        return None;
    }
    Some(match name {
        "package.json" => npm::manifest,
        "package-lock.json" | "npm-shrinkwrap.json" => npm::lock,
        "yarn.lock" => yarn::lock,
        "pnpm-lock.yaml" => pnpm::lock,
        "bun.lock" => bun::lock,
        "pyproject.toml" => python::pyproject,
        "Pipfile.lock" => python::pipfile_lock,
        "uv.lock" => python::uv_lock,
        "poetry.lock" => python::poetry_lock,
        "pdm.lock" => python::pdm_lock,
        "Cargo.lock" => cargo::lock,
        "go.mod" => go::module,
        "METADATA" if folders.ends_with(".dist-info") => requirements::metadata,
        "PKG-INFO" => requirements::metadata,
        _ if name.starts_with("pylock.") && name.ends_with(".toml") => python::pylock,
        _ if name.starts_with("requirements") && name.ends_with(".txt") => requirements::list,
        _ => return None,
    })
}

impl File<'_> {
    /// Its folder, with the closing slash; empty at the root.
    fn folder(&self) -> &str {
        &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)]
    }

    /// The text of each file called `name` in its folder or below, as in a workspace.
    fn manifests(&self, name: &'static str) -> impl Iterator<Item = String> {
        let below = self.tree.own.range(self.folder().to_owned()..);
        let below = below.take_while(|(path, _)| path.starts_with(self.folder()));
        let named = below.filter(move |(path, _)| path.rsplit('/').next() == Some(name));
        named.filter_map(|(_, content)| content.text().ok())
    }

    /// Each of its YAML documents.
    fn yaml<T: DeserializeOwned>(&self) -> anyhow::Result<Vec<T>> {
        let mut options = serde_saphyr::Options::default();
        options.with_snippet = false;
        // The defaults are for settings, and a large workspace's lock file is past them.
        options.budget = serde_saphyr::budget! { max_nodes: 3_000_000, max_events: 6_000_000 };
        Ok(serde_saphyr::from_multiple_with_options(self.text, options)?)
    }

    /// The line on which each key of an indented format first opens a block.
    fn key_lines(&self) -> BTreeMap<&str, u32> {
        let mut lines = BTreeMap::new();
        for (line, number) in self.text.lines().zip(1..) {
            if let Some(key) = line.trim().strip_suffix(':') {
                lines.entry(key.trim_matches(['"', '\''])).or_insert(number);
            }
        }
        lines
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    elements(list).filter_map(Value::as_str)
}

/// Whether a Python extra or a list of requirements is named as one for development.
fn is_development(name: &str) -> bool {
    const WORDS: [&str; 9] =
        ["dev", "develop", "development", "test", "tests", "testing", "lint", "doc", "docs"];
    name.split(['-', '_', '.', '/']).any(|word| WORDS.contains(&word))
}
