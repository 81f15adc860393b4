//! Finds the tables of servers in a configuration, in any client's shape.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{
    auto_approval,
    clients::ConfigFile,
    config::{parse, short_path},
    entry::Entry,
};

/// Where the clients keep their tables of servers, as JSON pointers.
const TABLES: [&str; 7] = [
    "/mcpServers",
    "/servers",
    "/mcp_servers",
    "/context_servers",
    "/mcp/servers",
    "/mcp.servers",
    "/powers/mcpServers",
];
/// Keys that may stand beside servers, and are none.
const REMARKS: [&str; 3] = ["$schema", "//", "inputs"];

/// What one file sets up.
#[derive(Default)]
pub struct Contents {
    pub entries: Vec<Entry>,
    /// The folders that the client has been used in.
    pub projects: Vec<PathBuf>,
}

pub fn read(text: &str, file: &ConfigFile, was_named: bool) -> Result<Contents> {
    let (name, root) = (short_path(&file.path), parse(text, &file.path)?);
    let projects = root["projects"].as_object().into_iter().flatten();
    let scopes = projects.map(|(folder, settings)| (Some(folder.as_str()), settings));

    let (mut contents, mut has_table) = (Contents::default(), false);
    for (folder, scope) in std::iter::once((None, &root)).chain(scopes) {
        contents.projects.extend(folder.map(PathBuf::from));
        let project = folder.map(PathBuf::from).or(file.project.clone());
        let file = ConfigFile { project, ..file.clone() };
        let tables = tables_of(scope, &file, folder.is_none());
        has_table |= !tables.is_empty();
        for (key, table) in tables {
            let is_empty = table.as_object().map_or(table.is_null(), |it| it.is_empty());
            if is_empty {
                continue;
            }
            let scope_line = folder.map_or(1, |folder| line_of_key(text, 1, folder));
            let table_line = if key.is_empty() { 1 } else { line_of_key(text, scope_line, key) };
            ensure!(
                table.is_object(),
                "{name}:{table_line}: `{key}` must map each server's name to its settings"
            );
            let servers = table.as_object().into_iter().flatten();
            for (server, settings) in servers.filter(|(key, _)| *key != "//") {
                let filled = file.plugin.as_ref().map(|plugin| plugin.fill(settings));
                let (settings, line) =
                    (filled.as_ref().unwrap_or(settings), line_of_key(text, table_line, server));
                let mut entry = Entry::read(server, settings, &file, text, line);
                entry.auto_approved = auto_approval::patterns(server, settings, &root, &file);
                contents.entries.push(entry);
            }
        }
    }
    let needs_table = was_named && file.client.id == "other";
    ensure!(!needs_table || !text.trim().is_empty(), "{name} is empty");
    ensure!(
        has_table || !needs_table,
        "{name} is not a client configuration: it has no `mcpServers`, `servers`, `mcp`, \
         `mcp_servers` or `context_servers`"
    );
    Ok(contents)
}

/// Each table with its key.
fn tables_of(scope: &Value, file: &ConfigFile, is_root: bool) -> Vec<(&'static str, Value)> {
    let mut tables = Vec::new();
    for (pointer, table) in TABLES.iter().filter_map(|at| Some((at, scope.pointer(at)?))) {
        let key = pointer.rsplit('/').next().unwrap_or_default();
        match table {
            // A plugin's manifest may also name files here, which are read by themselves.
            Value::Array(parts) if file.plugin.is_some() => {
                tables.extend(parts.iter().filter(|it| it.is_object()).map(|it| (key, it.clone())));
            }
            // This is one server of OpenCode's that is named `servers`.
            _ if *pointer == "/mcp/servers" && is_server(table) => {}
            _ => tables.push((key, table.clone())),
        }
    }
    let members = |table: &Value, keep: fn(&str, &Value) -> bool| {
        let members = table.as_object().into_iter().flatten().filter(|(key, it)| keep(key, it));
        Value::from_iter(members.map(|(key, it)| (key.clone(), it.clone())))
    };
    // Other clients than OpenCode keep general settings under this key.
    if scope["mcp"].is_object() {
        tables
            .push(("mcp", members(&scope["mcp"], |_, it| is_server(it) || it["type"].is_string())));
    }
    let bundled = file.plugin.as_ref().and_then(|plugin| plugin.bundled_server(scope));
    if let Some(server) = bundled.filter(|_| file.path.ends_with("manifest.json")) {
        tables.push(("server", Value::from_iter([server])));
    }
    if tables.is_empty() && is_root {
        let bare = members(scope, |key, it| it.is_object() && !REMARKS.contains(&key));
        let values = || bare.as_object().into_iter().flat_map(|it| it.values());
        // In a file of any other name, a `url` may be an author's or a repository's.
        let is_for_servers =
            file.path.file_name().is_some_and(|it| it.to_string_lossy().contains("mcp"));
        let is_sure = || {
            values().any(|it| !it["command"].is_null())
                || scope.as_object().is_some_and(|it| it.values().all(Value::is_object))
        };
        let is_unknown = file.client.id == "other" || file.plugin.is_some();
        if values().any(is_server) && (is_for_servers || is_unknown && is_sure()) {
            tables.push(("", bare));
        }
    }
    tables
}

fn is_server(value: &Value) -> bool {
    let is_set = |key: &&str| value[key].is_string() || value[key].is_array();
    ["command", "url", "serverUrl", "httpUrl"].iter().any(is_set)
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
