//! `tool.uv.sources`: a dependency with a source of its own must not be taken from the default
//! index under its name.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::Value;

use super::{
    requirement::Requirement,
    uv::{Pin, cannot_follow},
};
use crate::{local::python::normal_name, paths};

/// The `tool.uv` tables that apply to a project or script, the nearest first, each with its folder.
pub struct Tables(pub Vec<(Value, PathBuf)>);

pub enum Source {
    /// An index, or whatever the requirement itself names.
    Index(Vec<Pin>),
    Workspace,
    Path(PathBuf),
    Url(String),
}

impl Tables {
    /// `enabled` holds the extras and groups that are being installed.
    pub fn source_of(&self, name: &str, enabled: &[String], lock: &Value) -> Result<Source> {
        let found = self.0.iter().find_map(|(table, folder)| {
            let mut sources = table["sources"].as_object()?.iter();
            Some((sources.find(|(key, _)| normal_name(key) == name)?.1, folder))
        });
        let Some((entry, folder)) = found else { return Ok(Source::Index(Vec::new())) };
        let applies = |source: &&Value| {
            let only_for = source["extra"].as_str().or(source["group"].as_str());
            only_for
                .is_none_or(|only| enabled.iter().any(|it| normal_name(it) == normal_name(only)))
        };
        let entries = entry.as_array().map_or(std::slice::from_ref(entry), Vec::as_slice);
        let entries: Vec<&Value> = entries.iter().filter(applies).collect();
        if let Some(pins) = entries.iter().map(|source| self.pin(name, source)).collect() {
            return Ok(Source::Index(pins));
        }
        let source = match entries[..] {
            [only] if only["marker"].is_null() => only,
            _ => bail!(cannot_follow(&format!("sources.{name}, with a marker"))),
        };
        let below = source["subdirectory"].as_str().map(|at| format!("#subdirectory={at}"));
        let below = below.unwrap_or_default();
        if source["workspace"] == true {
            Ok(Source::Workspace)
        } else if let Some(path) = source["path"].as_str() {
            Ok(Source::Path(paths::absolute(folder, path)))
        } else if let Some(url) = source["git"].as_str() {
            let written = ["rev", "tag", "branch"].iter().find_map(|key| source[key].as_str());
            let revision = locked_commit(lock, name).or(written).map(|id| format!("@{id}"));
            let url = url.trim_start_matches("git+");
            Ok(Source::Url(format!("git+{url}{}{below}", revision.unwrap_or_default())))
        } else if let Some(url) = source["url"].as_str() {
            Ok(Source::Url(format!("{url}{below}")))
        } else {
            bail!(cannot_follow(&format!("sources.{name}")))
        }
    }

    /// The names of the packages that have a source.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let tables = self.0.iter().filter_map(|(table, _)| table["sources"].as_object());
        tables.flat_map(|sources| sources.keys().map(|name| normal_name(name)))
    }

    fn pin(&self, package: &str, source: &Value) -> Option<Pin> {
        let name = source["index"].as_str()?;
        let mut defined =
            self.0.iter().filter_map(|(table, _)| table["index"].as_array()).flatten();
        Some(Pin {
            package: package.into(),
            index_name: name.into(),
            index: defined.find(|index| index["name"] == name).cloned().unwrap_or_default(),
            marker: source["marker"].as_str().map(Into::into),
        })
    }
}

fn locked_commit<'a>(lock: &'a Value, name: &str) -> Option<&'a str> {
    let package = lock["package"].as_array()?.iter().find(|package| package["name"] == name)?;
    Some(package["source"]["git"].as_str()?.rsplit_once('#')?.1)
}

/// `requirement`, taken from `url`.
pub fn at_url(requirement: &Requirement, url: &str) -> Result<Requirement> {
    let marker = requirement.text.split_once(';').map(|(_, marker)| format!(" ;{marker}"));
    let name = requirement.name.as_deref().unwrap_or_default();
    Requirement::parse(&format!(
        "{name}{} @ {url}{}",
        requirement.extras,
        marker.unwrap_or_default()
    ))
}
