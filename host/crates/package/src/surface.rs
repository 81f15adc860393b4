//! Surfaces that were declared in a file rather than by a running server.

use std::path::Path;

use anyhow::ensure;
use mcp_assay_report::{Item, Surface};
use serde_json::{Value, json};

use crate::tree::Tree;

/// A key of a list result, the kind of its items, and the field that names them.
const LISTS: [(&str, &str, &str); 4] = [
    ("tools", "tool", "name"),
    ("prompts", "prompt", "name"),
    ("resources", "resource", "uri"),
    ("resourceTemplates", "resource-template", "uriTemplate"),
];

/// Reads a reply, its bare result, a list of tools, or several replies, one on each line.
pub fn saved(path: &Path) -> anyhow::Result<Surface> {
    let documents = match mcp_assay_files::read_json::<Value>(path) {
        Ok(document) => vec![document],
        Err(error) => {
            let text = mcp_assay_files::read_text(path)?;
            // A reply that was saved from HTTP is an event stream.
            let lines = text.lines().map(|line| line.strip_prefix("data:").unwrap_or(line));
            let replies: Vec<Value> = lines
                .filter_map(|line| serde_json::from_str::<Value>(line).ok())
                .filter(|reply| reply.get("result").is_some())
                .collect();
            ensure!(!replies.is_empty(), error);
            replies
        }
    };
    let mut surface = Surface::default();
    let mut listed = false;
    for document in &documents {
        listed |= gather(document, &mut surface);
    }
    ensure!(listed, "it has no `tools`, `prompts` or `resources` list");
    Ok(surface)
}

/// Adds what `document` lists, and says whether it is a listing at all.
fn gather(document: &Value, surface: &mut Surface) -> bool {
    if let Some(entries) = document.as_array() {
        if entries.iter().any(|entry| entry.get("name").is_some()) {
            return gather(&json!({ "tools": entries }), surface);
        }
        return entries.iter().filter(|entry| gather(entry, surface)).count() > 0;
    }
    let result = document.get("result").unwrap_or(document);
    if let Some(instructions) = result.get("instructions") {
        surface.greeting =
            json!({ "instructions": instructions, "serverInfo": result["serverInfo"] });
    }
    // A report wraps each definition in a summary. A server may only imitate one.
    let is_summary = |entry: &Value| {
        document.get("schema_version").is_some()
            && entry.get("calls").is_some()
            && entry.get("description").is_none()
            && entry.get("inputSchema").is_none()
    };
    let mut listed = false;
    for (key, kind, name) in LISTS {
        let Some(entries) = result[key].as_array() else { continue };
        listed = true;
        surface.items.extend(entries.iter().map(|entry| Item {
            kind: kind.to_owned(),
            name: entry[name].as_str().unwrap_or("(unnamed)").to_owned(),
            definition:
                entry.get("definition").filter(|_| is_summary(entry)).unwrap_or(entry).clone(),
        }));
    }
    listed
}

/// The tools and prompts in the manifest of an `.mcpb` bundle.
pub fn of_bundle(tree: &Tree) -> Option<Surface> {
    let manifest: Value = serde_json::from_str(&tree.text("manifest.json")?).ok()?;
    manifest.get("server")?;
    let mut surface = Surface::default();
    gather(&manifest, &mut surface);
    surface.greeting = json!({
        "instructions": manifest["instructions"],
        "serverInfo": {
            "name": manifest["name"],
            "version": manifest["version"],
            "description": manifest["description"],
        },
    });
    Some(surface)
}
