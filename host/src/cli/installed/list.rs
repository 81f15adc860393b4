//! `--list`: what is set up, without running any of it.

use std::fmt::Write;

use anyhow::{Result, bail, ensure};
use mcp_assay_plugins::printable;
use serde_json::{Value, json};

use crate::{
    cli::output::{OutputArgs, print},
    installed::{Entry, Inventory, Launch, known_clients, short_path},
};

const LIST_VERSION: u32 = 1;

pub fn write(inventory: &Inventory, output: &OutputArgs) -> Result<()> {
    ensure!(
        [&output.markdown, &output.sarif, &output.html].iter().all(|file| file.is_none())
            && output.write.is_empty(),
        "--list runs no audit, so it has no report in other formats; use --output FILE"
    );
    let listing = match output.stdout_format().as_str() {
        "terminal" => as_text(inventory),
        "json" => as_json(inventory),
        other => bail!("--list prints the formats terminal and json, not `{other}`"),
    };
    match &output.output {
        Some(path) if path == "-" => return print(as_json(inventory)),
        Some(path) => mcp_assay_files::write_private(path, as_json(inventory))?,
        None => {}
    }
    print(listing)
}

fn as_json(inventory: &Inventory) -> String {
    let problems = inventory.problems.iter();
    let problems =
        problems.map(|(path, cause)| json!({"config": path.to_string_lossy(), "error": cause}));
    let list = json!({
        "schema_version": LIST_VERSION,
        "clients": Vec::from_iter(known_clients().iter().filter(|_| inventory.is_search).map(|it| &it.id)),
        "servers": dangerous_first(inventory).into_iter().map(describe).collect::<Vec<_>>(),
        "problems": problems.collect::<Vec<_>>(),
    });
    format!("{list:#}\n")
}

/// First those that open the machine, then those whose tools run unasked.
fn dangerous_first(inventory: &Inventory) -> Vec<&Entry> {
    let mut entries = Vec::from_iter(&inventory.entries);
    entries
        .sort_by_cached_key(|entry| (entry.wide_grants().is_empty(), entry.dangers().is_empty()));
    entries
}

fn describe(entry: &Entry) -> Value {
    let (command, env) = match &entry.launch {
        Launch::Command { env, .. } => (Some(&entry.shown), &env[..]),
        _ => (None, &[][..]),
    };
    json!({
        "name": entry.name,
        "client": entry.file.client.id,
        "config": entry.file.path.to_string_lossy(),
        "line": entry.line,
        "project": entry.file.project.as_ref().map(|path| path.to_string_lossy()),
        "plugin": entry.file.plugin.as_ref().map(|plugin| &plugin.name),
        "enabled": entry.enabled,
        "dangers": entry.dangers(),
        "command": command,
        "url": entry.shown_url(),
        "env": env.iter().map(|variable| &variable.name).collect::<Vec<_>>(),
        "secrets_in_config": entry.written_secrets,
        "unpinned": entry.unpinned(),
        "notes": notes(entry).collect::<Vec<_>>(),
        "error": if let Launch::Broken(cause) = &entry.launch { Some(cause) } else { None },
    })
}

fn notes(entry: &Entry) -> impl Iterator<Item = &str> {
    let unsupported = if let Launch::Unsupported(why) = entry.launch { Some(why) } else { None };
    entry.notes.iter().map(String::as_str).chain(unsupported)
}

fn as_text(inventory: &Inventory) -> String {
    let name = |entry: &Entry| printable(&entry.name, 60);
    let widths = inventory.entries.iter().map(|entry| name(entry).chars().count());
    let width = widths.filter(|width| *width <= 24).max().unwrap_or(0);
    let mut text = String::new();
    let same_place = |left: &&Entry, right: &&Entry| {
        (&left.file.path, &left.file.project) == (&right.file.path, &right.file.project)
    };
    for entries in dangerous_first(inventory).chunk_by(same_place) {
        let file = &entries[0].file;
        let mut place = short_path(&file.path);
        if let Some(project) = file.project.as_ref().filter(|_| !entries[0].is_in_project()) {
            _ = write!(place, ", for {}", project.display());
        }
        let plugin = file.plugin.as_ref().map(|it| format!(", plugin {}", printable(&it.name, 60)));
        let (title, plugin) = (&file.client.title, plugin.unwrap_or_default());
        _ = writeln!(text, "{} ({title}{plugin})", printable(&place, 300));
        for entry in entries {
            let target = Some(entry.shown.join(" ")).filter(|target| !target.is_empty());
            let mut label = name(entry);
            for line in target.into_iter().chain(remarks(entry)) {
                let line = printable(&line, 300);
                _ = writeln!(text, "  {:width$}  {line}", std::mem::take(&mut label));
            }
        }
        text.push('\n');
    }
    for (_, cause) in &inventory.problems {
        _ = writeln!(text, "! {}\n", printable(cause, 600));
    }
    if let Some(searched) = inventory.searched().filter(|_| !inventory.entries.is_empty()) {
        _ = writeln!(text, "{searched}");
    }
    _ = match inventory.entries.len() {
        0 => writeln!(text, "{}", printable(&inventory.why_empty(), 2000)),
        1 => writeln!(text, "1 server. To audit it, run this again without --list."),
        count => writeln!(text, "{count} servers. To audit them, run this again without --list."),
    };
    text
}

fn remarks(entry: &Entry) -> Vec<String> {
    let mut remarks = Vec::from_iter(entry.dangers().iter().map(|it| format!("!! It {it}.")));
    if !entry.enabled {
        remarks.push("(switched off)".into());
    }
    if let Launch::Broken(cause) = &entry.launch {
        remarks.push(format!("! line {}: {cause}", entry.line));
    }
    for secret in &entry.written_secrets {
        remarks.push(format!("! line {}: a secret in plain text, in {}", secret.line, secret.name));
    }
    remarks.extend(entry.unpinned().map(|_| "! no exact version".into()));
    remarks.extend(notes(entry).map(|note| format!("- {note}")));
    remarks
}
