//! A folder of rule packs, which is joined into one pack.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::{Manifest, PluginFile, is_valid_name};

const MAX_PACKS: usize = 1_000;

/// The text of one pack with the rules of all. A `plugin.json` in the folder describes it; without
/// one, it has the folder's name and the highest version of its packs.
pub fn join(folder: &Path) -> Result<Vec<u8>> {
    let shown = folder.display();
    let mut paths = Vec::new();
    let is_hidden = |it: &walkdir::DirEntry| {
        it.depth() > 0 && it.file_name().to_string_lossy().starts_with('.')
    };
    for entry in walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|it| !is_hidden(it))
    {
        let path = entry.with_context(|| format!("cannot read {shown}"))?.into_path();
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        if path.is_file() && (ending == "yaml" || ending == "yml") {
            paths.push(path);
        }
        ensure!(paths.len() <= MAX_PACKS, "{shown} holds more than {MAX_PACKS} rule packs");
    }
    ensure!(!paths.is_empty(), "{shown} holds no rule pack; for a component, give its .wasm file");
    let packs = paths.iter().map(|path| PluginFile::read(path)).collect::<Result<Vec<_>, _>>()?;

    let mut rules: Vec<&Value> = Vec::new();
    for (path, pack) in paths.iter().zip(&packs) {
        let own = pack.rules().and_then(|it| it["rules"].as_array());
        for rule in own.with_context(|| format!("{} is no rule pack", path.display()))? {
            if rules.iter().any(|known| known["id"] == rule["id"]) {
                bail!(
                    "{}: another pack has the rule {} too; rename one",
                    path.display(),
                    rule["id"]
                );
            }
            rules.push(rule);
        }
    }
    let mut pack = describe(folder, &packs)?;
    (pack["rule_pack"], pack["rules"]) = (1.into(), json!(rules));
    Ok(format!("{pack:#}\n").into())
}

fn describe(folder: &Path, packs: &[PluginFile]) -> Result<Value> {
    let path = folder.join("plugin.json");
    if path.exists() {
        let text = mcp_assay_files::read_text(&path)?;
        let Manifest { name, version, description, author, license, references, .. } =
            Manifest::parse(text.as_bytes(), path.display())?;
        return Ok(json!({
            "name": name, "version": version, "description": description,
            "author": author, "license": license, "references": references,
        }));
    }
    let name =
        folder.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    ensure!(
        is_valid_name(&name),
        "{}: a plugin's name is lower-case letters, digits and hyphens; rename the folder, or give \
         it a plugin.json with a name and a version",
        folder.display()
    );
    let newest = packs.iter().map(PluginFile::manifest).max_by_key(|it| it.semantic_version());
    Ok(json!({"name": name, "version": newest.map(|it| &it.version)}))
}
