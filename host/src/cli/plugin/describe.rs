//! `plugin inspect` and `plugin list`. Neither runs a plugin.

use std::path::Path;

use anyhow::{Result, bail};
use mcp_assay_plugins::{
    CONTRACT_VERSION, Installed, PluginFile, Role, built_ins, is_valid_name, printable,
};
use serde_json::{Value, json};

use super::print_lines;

#[derive(clap::Args)]
pub struct InspectArgs {
    /// A component or a rule pack, or the name of a built-in or added plugin
    plugin: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A built-in or added plugin.
struct Known {
    name: String,
    file: Result<PluginFile>,
    source: String,
    grants: Vec<String>,
    enabled: bool,
}

pub fn inspect(args: &InspectArgs) -> Result<()> {
    let path = Path::new(&args.plugin);
    let file = if path.is_file() || !is_valid_name(&args.plugin) {
        PluginFile::read(path)?
    } else if let Some(known) = known()?.into_iter().find(|known| known.name == args.plugin) {
        known.file?
    } else if path.is_dir() {
        PluginFile::read(path)?
    } else {
        bail!("`{}` is no file, and no plugin that `mcp-assay plugin list` shows", args.plugin)
    };
    print_lines(&if args.json { vec![format!("{:#}", as_json(&file))] } else { in_words(&file) })
}

pub fn list(args: &ListArgs) -> Result<()> {
    let known = known()?;
    if args.json {
        return print_lines(&[format!("{:#}", Value::from_iter(known.iter().map(Known::json)))]);
    }
    let mut rows = vec![["NAME", "VERSION", "STATE", "WORLDS", "GRANTS", "SOURCE"].map(Into::into)];
    rows.extend(known.iter().map(Known::row));
    let mut lines = table(&rows);
    for Known { name, file, .. } in &known {
        if let Err(error) = file {
            let why = printable(&format!("{error:#}"), 500);
            lines.push(format!("{name} is broken: {why}; add it again, or remove it."));
        }
    }
    print_lines(&lines)
}

fn known() -> Result<Vec<Known>> {
    let installed = mcp_assay_files::data_dir().map(|dir| Installed::read(&dir)).transpose()?;
    let is_on = |name: &str| installed.as_ref().is_none_or(|all| !all.is_disabled(name));
    let mut known = Vec::new();
    for file in built_ins()? {
        let name = file.manifest().name.clone();
        let (grants, enabled) = (words(&file.manifest().capabilities), is_on(&name));
        known.push(Known { name, file: Ok(file), source: "built-in".into(), grants, enabled });
    }
    if let Some(installed) = &installed {
        known.extend(installed.plugins().iter().map(|entry| Known {
            name: entry.name.clone(),
            file: installed.open(entry),
            source: entry.source.clone(),
            grants: words(&entry.grants),
            enabled: is_on(&entry.name),
        }));
    }
    Ok(known)
}

impl Known {
    fn row(&self) -> [String; 6] {
        let (version, state, worlds) = match &self.file {
            Ok(file) => {
                let state = if self.enabled { "on" } else { "off" };
                (file.manifest().version.clone(), state, words(file.roles()).join(","))
            }
            Err(_) => ("-".into(), "broken", "-".into()),
        };
        let grants = if self.grants.is_empty() { "-".into() } else { self.grants.join(",") };
        [self.name.clone(), version, state.into(), worlds, grants, printable(&self.source, 200)]
    }

    fn json(&self) -> Value {
        let mut entry = match &self.file {
            Ok(file) => as_json(file),
            Err(error) => json!({ "name": self.name, "error": format!("{error:#}") }),
        };
        entry["source"] = json!(self.source);
        entry["grants"] = json!(self.grants);
        entry["enabled"] = json!(self.enabled);
        entry
    }
}

fn as_json(file: &PluginFile) -> Value {
    let manifest = file.manifest();
    json!({
        "name": manifest.name,
        "version": manifest.version,
        "description": manifest.description,
        "author": manifest.author,
        "license": manifest.license,
        "references": manifest.references,
        "kind": kind(file),
        "sha256": file.digest(),
        "contract": CONTRACT_VERSION,
        "worlds": words(file.roles()),
        "checks": manifest.checks,
        "formats": manifest.formats,
        "capabilities": manifest.capabilities,
        "warnings": Vec::from_iter(manifest.leak_warning()),
    })
}

/// All that a user should know before granting anything.
pub fn in_words(file: &PluginFile) -> Vec<String> {
    let manifest = file.manifest();
    let checks = manifest.checks.iter().map(|check| {
        let ids: String =
            check.owasp.iter().chain(&check.cwe).map(|id| format!(" [{id}]")).collect();
        format!("{}: {}{ids}", check.id, printable(&check.title, 200))
    });
    let requests = manifest.capabilities.iter();
    let mut requests: Vec<_> =
        requests.map(|request| format!("{request}: to {}", request.meaning())).collect();
    if requests.is_empty() {
        requests.push("nothing".into());
    }
    let about = Some(printable(&manifest.description, 500)).filter(|text| !text.is_empty());
    let shown = |text: &String| printable(text, 200);
    let mut lines = vec![format!("{} {} ({})", manifest.name, manifest.version, kind(file))];
    for (label, entries) in [
        ("About", Vec::from_iter(about)),
        ("Author", manifest.author.iter().map(shown).collect()),
        ("Licence", manifest.license.iter().map(shown).collect()),
        ("See", manifest.references.iter().take(20).map(shown).collect()),
        ("SHA-256", vec![file.digest().into()]),
        (
            "Worlds",
            vec![format!("{} (contract {CONTRACT_VERSION})", words(file.roles()).join(", "))],
        ),
        ("Checks", checks.collect()),
        ("Formats", manifest.formats.clone()),
        ("Asks for", requests),
        ("Warning", Vec::from_iter(manifest.leak_warning())),
    ] {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        lines.extend(labels.zip(entries).map(|(label, entry)| format!("  {label:<9} {entry}")));
    }
    if file.roles().contains(&Role::Generator) {
        lines
            .push("  It calls the audited server, through the same guard as the built-ins.".into());
    }
    lines
}

fn kind(file: &PluginFile) -> &'static str {
    if file.is_rule_pack() { "rule-pack" } else { "component" }
}

fn words(values: &[impl ToString]) -> Vec<String> {
    values.iter().map(ToString::to_string).collect()
}

/// Lines with their columns aligned.
pub fn table<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or_default());
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
