//! An `.mcpb` bundle, started as Claude Desktop would start it.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use super::{
    clients::{self, ConfigFile},
    entry::{Entry, Launch},
    grants,
    plugins::Plugin,
};
use crate::{AuditOptions, Mount};

/// All that a bundle's `mcp_config` has. Other clients' keys can name files to read.
const KEYS: [&str; 3] = ["command", "args", "env"];
/// Where the server sees the folders and files that its settings ask for.
const SAMPLES: &str = "/srv/data";

/// Unpacks the bundle. Returns `shared` with its command filled in, and the bundle's digest.
pub fn options(
    shared: &AuditOptions,
    path: &Path,
    settings: &[String],
) -> Result<(AuditOptions, String)> {
    let cache = mcp_assay_files::cache_dir()
        .context("there is no folder to unpack a bundle in; set MCP_ASSAY_CACHE_DIR")?;
    let (root, digest) =
        mcp_assay_package::unpack_bundle(&shared.cwd.join(path), &cache.join("bundles"))?;
    // The manifest appends to it with `/`, which Windows does not take after `\\?\`.
    let root = dunce::simplified(&root).to_owned();
    let manifest_path = root.join("manifest.json");
    ensure!(manifest_path.is_file(), "it has no manifest.json; pack it with `mcpb pack`");
    let text = mcp_assay_files::read_text(&manifest_path)?;
    let manifest: Value = mcp_assay_files::parse_json(&text, "manifest.json")?;

    // The server starts in its own folder, and the user's paths start in theirs.
    let mut shared = shared.clone();
    let here = shared.cwd.clone();
    shared.mounts.iter_mut().for_each(|mount| mount.host = here.join(&mount.host));
    shared.workdir = shared.workdir.map(|folder| here.join(folder));
    let given = user_config(&manifest, settings, &mut shared)?;

    let plugin = Plugin::of_bundle(root.clone(), &manifest, given);
    let (name, mut settings) =
        plugin.bundled_server(&manifest).context("its manifest.json has no `server`")?;
    if let Some(settings) = settings.as_object_mut() {
        settings.retain(|key, _| KEYS.contains(&key.as_str()));
    }
    let settings = plugin.fill(&settings);
    let client = clients::all().iter().find(|client| client.id == "claude-desktop");
    let client = client.context("no client has bundles")?;
    let file =
        ConfigFile { client, path: manifest_path, project: None, plugin: Some(Arc::new(plugin)) };
    let mut entry = Entry::read(&name, &settings, &file, &text, 1);
    let Launch::Command { env, .. } = &mut entry.launch else {
        entry.options(&shared)?;
        bail!("it only passes calls on to a running server; audit that with --url");
    };
    let users = Vec::from_iter(
        shared.plain_env.iter().map(|it| &it.0).chain(shared.secret_env.iter().map(|it| &it.0)),
    );
    env.retain(|variable| !users.contains(&&variable.name));
    let mut options = entry.options_within(&shared, Some(&root))?;
    options.notices.extend(entry.notes);
    Ok((options, digest))
}

/// The values for the manifest's `user_config`. A folder or file is a copy of the one that the user
/// names, or else a sample: a default is the bundle's word, and opens nothing of this machine.
fn user_config(
    manifest: &Value,
    settings: &[String],
    options: &mut AuditOptions,
) -> Result<Map<String, Value>> {
    let declared = manifest["user_config"].as_object().cloned().unwrap_or_default();
    let mut given = Map::new();
    for setting in settings {
        let known = setting.split_once('=').filter(|(key, _)| declared.contains_key(*key));
        let (key, value) = known.with_context(|| {
            format!(
                "write each setting as KEY=VALUE; its keys are {:?}",
                Vec::from_iter(declared.keys())
            )
        })?;
        given.insert(key.into(), value.into());
    }
    let paths = declared.iter().filter(|(_, it)| it["type"] == "directory" || it["type"] == "file");
    for (number, (key, option)) in (1..).zip(paths) {
        let host = match given.get(key).and_then(Value::as_str) {
            Some(path) => options.cwd.join(path),
            None if option["required"] != true && option.get("default").is_none() => continue,
            None if option["type"] == "file" => grants::decoy_home()?.join("notes.txt"),
            None => grants::decoy_home()?.join("Documents"),
        };
        let guest =
            format!("{SAMPLES}{number}/{}", host.file_name().unwrap_or("files".as_ref()).display());
        given.insert(key.clone(), guest.clone().into());
        options.mounts.push(Mount { host, guest: Some(guest), writable: true });
    }
    Ok(given)
}
