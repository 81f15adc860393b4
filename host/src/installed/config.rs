//! Finds the servers that client configurations set up. Nothing is run.

use std::{
    collections::{BTreeSet, HashSet, VecDeque},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{
    clients::{self, ConfigFile},
    entry::Entry,
    plugins, runtimes, tables,
};

#[derive(Default)]
pub struct Inventory {
    pub files: Vec<PathBuf>,
    pub entries: Vec<Entry>,
    /// Each file that could not be read, with the cause.
    pub problems: Vec<(PathBuf, String)>,
    /// Whether every client's usual places were searched.
    pub is_search: bool,
}

impl Inventory {
    /// Reads the named files and project folders. With none, it reads the user's files and plugins,
    /// this folder's files, and those of the projects that the clients list.
    pub fn read(named: &[PathBuf]) -> Result<Self> {
        let mut inventory = Self { is_search: named.is_empty(), ..Self::default() };
        let mut pending = VecDeque::from(files(named)?);
        if inventory.is_search {
            let (files, problems) = plugins::files();
            pending.extend(files);
            inventory.problems = problems;
        }
        let mut seen = HashSet::new();
        while let Some(file) = pending.pop_front() {
            let real = file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
            // One copy of a plugin may be installed for several projects.
            if seen.insert((real, file.plugin.as_ref().and(file.project.clone()))) {
                let projects = inventory.add(&file);
                if inventory.is_search && file.project.is_none() && file.plugin.is_none() {
                    let projects = projects.iter().filter(|folder| folder.is_absolute());
                    pending.extend(projects.flat_map(|folder| clients::of_project(folder)));
                }
            }
        }
        if inventory.entries.is_empty() && !inventory.problems.is_empty() {
            let causes: Vec<_> = inventory.problems.into_iter().map(|(_, cause)| cause).collect();
            bail!(causes.join("\n"));
        }
        Ok(inventory)
    }

    /// Returns the projects that the file lists.
    fn add(&mut self, file: &ConfigFile) -> Vec<PathBuf> {
        let text = mcp_assay_files::read_text(&file.path);
        // An editor's general settings may be broken in ways that do not concern any server.
        let is_unrelated = |text: &String| {
            let text = text.to_lowercase();
            file.path.ends_with("settings.json")
                && !text.contains("mcp")
                && !text.contains("servers")
        };
        if file.client.id != "other" && text.as_ref().is_ok_and(is_unrelated) {
            return Vec::new();
        }
        self.files.push(file.path.clone());
        let contents = text.and_then(|text| tables::read(&text, file, !self.is_search));
        let contents = contents.unwrap_or_else(|error| {
            self.problems.push((file.path.clone(), format!("{error:#}")));
            Default::default()
        });
        for entry in contents.entries.into_iter().flat_map(runtimes::expand) {
            // A plugin may carry the same server once for each client's format.
            let is_repeated = |known: &Entry| {
                let plugins = known.file.plugin.as_ref().zip(file.plugin.as_ref());
                known.name == entry.name
                    && plugins.is_some_and(|(a, b)| std::sync::Arc::ptr_eq(a, b))
            };
            if !self.entries.iter().any(is_repeated) {
                self.entries.push(entry);
            }
        }
        contents.projects
    }

    /// The message for an inventory without entries.
    pub fn why_empty(&self) -> String {
        if self.files.is_empty() {
            return format!(
                "Found no configuration of {}. If yours is elsewhere, name it: mcp-assay installed FILE",
                clients::titles()
            );
        }
        let files: Vec<_> = self.files.iter().map(|path| short_path(path)).collect();
        let searched = self.searched().map(|line| format!(" {line}")).unwrap_or_default();
        format!("No MCP server is set up in {}.{searched}", files.join(", "))
    }

    /// Says which clients were looked for, if any were.
    pub fn searched(&self) -> Option<String> {
        self.is_search.then(|| format!("Looked for the servers of {}.", clients::titles()))
    }

    /// Keeps only the servers with these names, if any are given.
    pub fn select(&mut self, names: &[String]) -> Result<()> {
        let known: BTreeSet<_> = self.entries.iter().map(|entry| entry.name.as_str()).collect();
        if let Some(name) = names.iter().find(|name| !known.contains(name.as_str())) {
            bail!("no server is named `{name}`; there are: {}", Vec::from_iter(known).join(", "));
        }
        self.entries.retain(|entry| names.is_empty() || names.contains(&entry.name));
        Ok(())
    }
}

fn files(named: &[PathBuf]) -> Result<Vec<ConfigFile>> {
    if named.is_empty() {
        let here = std::env::current_dir().context("cannot read the current folder")?;
        return Ok([clients::of_user(), clients::of_project(&here)].concat());
    }
    let mut files = Vec::new();
    for path in named {
        if path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
            let found = clients::of_project(&std::path::absolute(path)?);
            ensure!(!found.is_empty(), "{} holds no client configuration", path.display());
            files.extend(found);
        } else {
            files.push(ConfigFile::named(path)?);
        }
    }
    Ok(files)
}

/// Reads a file in the format that its name says.
pub fn read(path: &Path) -> Result<Value> {
    parse(&mcp_assay_files::read_text(path)?, path)
}

pub fn parse(text: &str, path: &Path) -> Result<Value> {
    let name = short_path(path);
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("toml") => mcp_assay_files::parse_toml(text, &name),
        Some("yaml" | "yml") => mcp_assay_files::parse_yaml(text, &name),
        _ => mcp_assay_files::parse_json(text, &name),
    }
}

/// The path from the current folder, or from `~`.
pub fn short_path(path: &Path) -> String {
    let home = dirs::home_dir().filter(|home| home.parent().is_some());
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    let within = |base: &Option<PathBuf>| path.strip_prefix(base.as_ref()?).ok();
    match (within(&here).filter(|_| here != home), within(&home)) {
        (Some(rest), _) => rest.display().to_string(),
        (None, Some(rest)) => Path::new("~").join(rest).display().to_string(),
        (None, None) => path.display().to_string(),
    }
}
