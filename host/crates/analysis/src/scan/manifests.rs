//! What a package's manifests have run: scripts at installation, and the files that start it.

use serde_json::Value;

/// The paths that a `package.json` names as code, from its own folder.
pub fn script_entries(manifest: &Value) -> Vec<&str> {
    let mut pending =
        Vec::from(["bin", "main", "module", "exports", "imports"].map(|key| &manifest[key]));
    let mut paths = Vec::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(path) => paths.push(path.as_str()),
            Value::Array(values) => pending.extend(values),
            Value::Object(members) => {
                pending.extend(members.iter().filter(|(key, _)| *key != "types").map(|it| it.1));
            }
            _ => {}
        }
    }
    let commands = install_commands(manifest).map(|(_, command)| command);
    paths.extend(commands.chain(manifest["scripts"]["start"].as_str()).flat_map(paths_in));
    paths
}

/// The scripts that run for whoever installs the package, each after its stage.
pub fn install_commands(manifest: &Value) -> impl Iterator<Item = (&str, &str)> {
    let stages = ["preinstall", "install", "postinstall"].into_iter();
    stages.filter_map(|stage| Some((stage, manifest["scripts"][stage].as_str()?)))
}

pub fn paths_in(command: &str) -> impl Iterator<Item = &str> {
    command.split([' ', '"', '\'', ';', '&']).filter(|word| word.contains(['.', '/']))
}

/// The modules of the entry points, `name = "module:function"`, in a Python project's metadata.
pub fn python_entries(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && !"._:".contains(c));
    let pairs = words.filter_map(|word| word.split_once(':'));
    pairs.filter(|(module, name)| !module.is_empty() && !name.is_empty()).map(|(module, _)| module)
}
