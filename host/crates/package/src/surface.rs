//! Surfaces that were declared in a file rather than by a running server.

use std::path::Path;

use anyhow::ensure;
use mcp_assay_types::{Item, Omission, Surface};
use serde_json::{Value, json};

use crate::tree::Tree;

/// A key of a list result, the kind of its items, and the field that names them.
const LISTS: [(&str, &str, &str); 4] = [
    ("tools", "tool", "name"),
    ("prompts", "prompt", "name"),
    ("resources", "resource", "uri"),
    ("resourceTemplates", "resource-template", "uriTemplate"),
];

/// Reads a reply, its bare result, a list of tools, or several replies, one on each line. Also
/// returns the gaps for what the file lacks.
pub fn saved(path: &Path) -> anyhow::Result<(Surface, Vec<Omission>)> {
    let mut gaps = Vec::new();
    let documents = match mcp_assay_files::read_json::<Value>(path) {
        Ok(document) => vec![document],
        Err(error) => {
            let text = mcp_assay_files::read_text(path)?;
            // A reply that was saved from HTTP is an event stream.
            let lines = text.lines().map(|line| line.strip_prefix("data:").unwrap_or(line));
            let (mut replies, mut broken) = (Vec::new(), None);
            for (line, number) in lines.zip(1..) {
                match serde_json::from_str::<Value>(line) {
                    Ok(reply) => replies.push(reply),
                    Err(_) if line.trim_start().starts_with('{') => {
                        broken = broken.or(Some(number))
                    }
                    Err(_) => {}
                }
            }
            ensure!(replies.iter().any(|reply| reply.get("result").is_some()), error);
            gaps.extend(broken.map(|number: u32| {
                let reason = format!(
                    "Line {number} is not valid JSON, and was not read. Save the listing again."
                );
                Omission::new("listing-unreadable", reason)
            }));
            replies
        }
    };
    let mut surface = Surface::default();
    let mut listed = false;
    for document in &documents {
        listed |= gather(document, &mut surface);
    }
    ensure!(listed, "it has no `tools`, `prompts` or `resources` list");
    if ends_early(&documents) {
        let reason = "The listing ends with a `nextCursor`, so it has more pages. Save each on a line of the file.";
        gaps.push(Omission::new("listing-incomplete", reason));
    } else if surface.items.is_empty() {
        let reason = "The listing is empty, so there was nothing to read. Save it from a server that is set up.";
        gaps.push(Omission::new("listing-empty", reason));
    }
    Ok((surface, gaps))
}

/// Whether the last page of any list points to another.
fn ends_early(documents: &[Value]) -> bool {
    let replies = documents
        .iter()
        .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    let results: Vec<&Value> = replies.map(|reply| reply.get("result").unwrap_or(reply)).collect();
    LISTS.iter().any(|(key, ..)| {
        let last = results.iter().rfind(|result| result[key].is_array());
        last.and_then(|page| page["nextCursor"].as_str()).is_some_and(|cursor| !cursor.is_empty())
    })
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
