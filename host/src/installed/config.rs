//! Finds the servers that client configurations set up. Nothing is run.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{
    clients::{self, ConfigFile},
    entry::Entry,
};

/// Where the clients keep their tables of servers, as JSON pointers.
const TABLES: [&str; 5] =
    ["/mcpServers", "/servers", "/mcp_servers", "/context_servers", "/mcp/servers"];

#[derive(Default)]
pub struct Inventory {
    pub files: Vec<PathBuf>,
    pub entries: Vec<Entry>,
    /// Each file that could not be read, with the cause.
    pub problems: Vec<(PathBuf, String)>,
}

impl Inventory {
    /// Reads the named files and project folders; with none, the user's and this folder's files.
    pub fn read(named: &[PathBuf]) -> Result<Self> {
        let mut inventory = Self::default();
        let mut seen = HashSet::new();
        for file in files(named)? {
            if !seen.insert(file.path.canonicalize().unwrap_or_else(|_| file.path.clone())) {
                continue;
            }
            inventory.files.push(file.path.clone());
            let text = mcp_assay_files::read_text(&file.path);
            match text.and_then(|text| entries(&text, &file, !named.is_empty())) {
                Ok(entries) => inventory.entries.extend(entries),
                Err(error) => inventory.problems.push((file.path, format!("{error:#}"))),
            }
        }
        if inventory.entries.is_empty() && !inventory.problems.is_empty() {
            let causes: Vec<_> = inventory.problems.into_iter().map(|(_, cause)| cause).collect();
            bail!(causes.join("\n"));
        }
        Ok(inventory)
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
        format!("No MCP server is set up in {}.", files.join(", "))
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

pub fn entries(text: &str, file: &ConfigFile, was_named: bool) -> Result<Vec<Entry>> {
    let name = short_path(&file.path);
    let extension = file.path.extension().unwrap_or_default().to_ascii_lowercase();
    let root: Value = match extension.to_str() {
        Some("toml") => mcp_assay_files::parse_toml(text, &name)?,
        Some("yaml" | "yml") => mcp_assay_files::parse_yaml(text, &name)?,
        _ => mcp_assay_files::parse_json(text, &name)?,
    };
    let projects = root["projects"].as_object().into_iter().flatten();
    let scopes = projects.map(|(folder, settings)| (Some(folder.as_str()), settings));

    let (mut entries, mut has_table) = (Vec::new(), false);
    for (folder, scope) in std::iter::once((None, &root)).chain(scopes) {
        let project = folder.map(PathBuf::from).or(file.project.clone());
        let file = ConfigFile { project, ..file.clone() };
        let scope_line = folder.map_or(1, |folder| line_of_key(text, 1, folder));
        for (pointer, table) in TABLES.iter().filter_map(|at| Some((at, scope.pointer(at)?))) {
            has_table = true;
            let key = pointer.rsplit('/').next().unwrap_or_default();
            let table_line = line_of_key(text, scope_line, key);
            ensure!(
                table.is_object() || table.is_null(),
                "{name}:{table_line}: `{key}` must map each server's name to its settings"
            );
            for (server, settings) in table.as_object().into_iter().flatten() {
                let line = line_of_key(text, table_line, server);
                entries.push(Entry::read(server, settings, &file, text, line));
            }
        }
    }
    let needs_table = was_named && file.client.id == "other";
    ensure!(!needs_table || !text.trim().is_empty(), "{name} is empty");
    ensure!(
        has_table || !needs_table,
        "{name} is not a client configuration: it has no `mcpServers`, `servers`, `mcp_servers` \
         or `context_servers`"
    );
    Ok(entries)
}

/// The line that has `key` as a key, looking from line `first` on, and then before it.
fn line_of_key(text: &str, first: u32, key: &str) -> u32 {
    let is_key = |line: &str| {
        line.match_indices(key).any(|(start, _)| {
            let before = line[..start].chars().next_back();
            let after = line[start + key.len()..].trim_start_matches(['"', '\'', ' ']);
            let in_header = line.trim_start().starts_with('[') && after.starts_with([']', '.']);
            before.is_none_or(|c| "\"'[. \t".contains(c))
                && (in_header || after.starts_with([':', '=']))
        })
    };
    let lines =
        || (1..).zip(text.lines()).filter(|(_, line)| is_key(line)).map(|(number, _)| number);
    lines().find(|number| *number >= first).or_else(|| lines().next()).unwrap_or(first)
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
