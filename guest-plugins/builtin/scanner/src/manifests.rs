//! What a package's manifests have run: scripts at installation, and the files that start it.

use mcp_assay_plugin::{Finding, Location, Severity, Value, parse};
use source_scan::is_risky_script;

use crate::{skip, source::SCRIPT_REMEDY};

const INSTALL_STAGES: [&str; 3] = ["preinstall", "install", "postinstall"];
/// Installers run these, and what they do cannot be told from a manifest.
const BUILD_SCRIPTS: [&str; 5] =
    ["setup.py", "hatch_build.py", "pdm_build.py", "binding.gyp", "build.rs"];

/// The paths that a `package.json` names as code, from its own folder.
pub fn script_entries(manifest: &str) -> Vec<String> {
    let manifest = parse(manifest);
    let mut pending =
        Vec::from(["bin", "main", "module", "exports", "imports"].map(|key| &manifest[key]));
    let mut paths = Vec::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(path) => paths.push(path.clone()),
            Value::Array(values) => pending.extend(values),
            Value::Object(members) => {
                pending.extend(members.iter().filter(|(key, _)| *key != "types").map(|it| it.1));
            }
            _ => {}
        }
    }
    let stages = INSTALL_STAGES.iter().chain(&["start"]);
    let commands = stages.filter_map(|stage| manifest["scripts"][*stage].as_str());
    let words = commands.flat_map(|command| command.split([' ', '"', '\'', ';', '&']));
    paths.extend(words.filter(|word| word.contains(['.', '/'])).map(Into::into));
    paths
}

/// The modules of the entry points, `name = "module:function"`, in a Python project's metadata.
pub fn python_entries(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"._:".contains(c));
    let pairs = words.filter_map(|word| word.split_once(':'));
    pairs.filter(|(module, name)| !module.is_empty() && !name.is_empty()).map(|(module, _)| module)
}

/// Keeps the checklist from saying that no script runs, if the file at `path` may be one.
pub fn note_build_script(path: &str, text: &str) {
    let has_own_backend = path == "pyproject.toml" && text.contains("backend-path");
    if BUILD_SCRIPTS.contains(&path) || has_own_backend {
        let reason = format!("{path} has code run when the package is built. {SCRIPT_REMEDY}");
        skip("unsafe-code", "install-script-unknown", reason);
    }
}

/// The scripts of a `package.json` that run for whoever installs it.
pub fn install_scripts(path: &str, manifest: &str) -> Vec<Finding> {
    let parsed = parse(manifest);
    if !parsed.is_object() {
        let reason = format!("{path} is not valid JSON, so its install scripts were not read.");
        skip("unsafe-code", "install-script-unknown", reason);
    }
    let scripts = &parsed["scripts"];
    let finding = |stage: &str| {
        let command = scripts[stage].as_str()?;
        let (severity, how) = match is_risky_script(command) {
            true => (Severity::Low, ", and reaches beyond the package"),
            false => (Severity::Info, ""),
        };
        let line =
            manifest.lines().zip(1..).find(|(line, _)| line.contains(&format!("\"{stage}\"")));
        Some(Finding {
            subject: Some(format!("{stage} script")),
            remedy: Some(SCRIPT_REMEDY.into()),
            location: Some(Location {
                file: path.into(),
                line: line.map_or(1, |(_, number)| number),
            }),
            excerpt: Some(command.chars().take(200).collect()),
            ..Finding::new(
                "unsafe-code",
                "install-script",
                severity,
                format!("Its `{stage}` script runs when it is installed{how}."),
            )
        })
    };
    INSTALL_STAGES.into_iter().filter_map(finding).collect()
}
