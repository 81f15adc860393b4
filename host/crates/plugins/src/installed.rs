//! The plugins that the user added, with their grants, and those that the user switched off.
//!
//! `plugins/installed.json` in the data folder lists them. Each file lies beside it, named by its
//! digest, and a grant holds for that digest alone.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{Grant, PluginFile, capabilities::storage, is_valid_name};

/// Version 2 adds `key`, which a release that reads only 1 would drop.
const FORMAT_VERSION: u32 = 2;

/// The user's lasting choices of plugins.
pub struct Installed {
    data_dir: PathBuf,
    index: Index,
}

#[derive(Default, Serialize, Deserialize)]
struct Index {
    format_version: u32,
    plugins: Vec<InstalledPlugin>,
    disabled: BTreeSet<String>,
}

/// One plugin that the user added.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InstalledPlugin {
    pub name: String,
    pub sha256: String,
    pub rule_pack: bool,
    /// The path, address or reference that it came from.
    pub source: String,
    /// The public key, as PEM, that must have signed each update.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub grants: Vec<Grant>,
}

impl Installed {
    pub fn read(data_dir: &Path) -> Result<Self> {
        let mut installed = Self { data_dir: data_dir.into(), index: Index::default() };
        let path = installed.folder().join("installed.json");
        if path.exists() {
            installed.index = read_index(&path)?;
        }
        Ok(installed)
    }

    /// Applies `change` and saves the outcome, while other processes wait.
    pub fn update<T>(data_dir: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let folder = data_dir.join("plugins");
        let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock")));
        let lock = lock.with_context(|| format!("cannot write to {}", folder.display()))?;
        lock.lock()?;
        let mut installed = Self::read(data_dir)?;
        let before = installed.index.plugins.clone();
        let outcome = change(&mut installed)?;
        installed.index.format_version = FORMAT_VERSION;
        let text = serde_json::to_string_pretty(&installed.index)? + "\n";
        mcp_assay_files::write_atomic(folder.join("installed.json"), text)?;
        // Only now is it safe to delete. What cannot be deleted is merely left over.
        for old in before {
            let current = installed.get(&old.name);
            if current.is_none_or(|current| current.sha256 != old.sha256) {
                let _ = fs::remove_file(installed.path_of(&old));
            }
            if current.is_none() {
                let _ = fs::remove_dir_all(storage::folder(data_dir, &old.name));
            }
        }
        Ok(outcome)
    }

    pub fn plugins(&self) -> &[InstalledPlugin] {
        &self.index.plugins
    }

    pub fn get(&self, name: &str) -> Option<&InstalledPlugin> {
        self.index.plugins.iter().find(|plugin| plugin.name == name)
    }

    pub fn is_disabled(&self, name: &str) -> bool {
        self.index.disabled.contains(name)
    }

    /// Reads a plugin's file, and checks that it is still the one that was added.
    pub fn open(&self, plugin: &InstalledPlugin) -> Result<PluginFile> {
        let file = PluginFile::read(&self.path_of(plugin))?;
        ensure!(file.digest() == plugin.sha256, "its file has changed since it was added");
        Ok(file)
    }

    /// Adds a plugin, in place of any with its name.
    pub fn add(
        &mut self,
        file: &PluginFile,
        source: &str,
        key: Option<String>,
        grants: Vec<Grant>,
    ) -> Result<()> {
        let plugin = InstalledPlugin {
            name: file.manifest().name.clone(),
            sha256: file.digest().into(),
            rule_pack: file.is_rule_pack(),
            source: source.into(),
            key,
            grants,
        };
        mcp_assay_files::write_atomic(self.path_of(&plugin), file.bytes())?;
        self.index.plugins.retain(|other| other.name != plugin.name);
        self.index.plugins.push(plugin);
        self.index.plugins.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(())
    }

    /// Forgets a plugin, its grants and its private folder.
    pub fn remove(&mut self, name: &str) {
        self.index.plugins.retain(|plugin| plugin.name != name);
        self.index.disabled.remove(name);
    }

    pub fn set_disabled(&mut self, name: &str, disabled: bool) {
        if disabled {
            self.index.disabled.insert(name.into());
        } else {
            self.index.disabled.remove(name);
        }
    }

    fn folder(&self) -> PathBuf {
        self.data_dir.join("plugins")
    }

    fn path_of(&self, plugin: &InstalledPlugin) -> PathBuf {
        let extension = if plugin.rule_pack { "yaml" } else { "wasm" };
        self.folder().join(&plugin.sha256).with_extension(extension)
    }
}

fn read_index(path: &Path) -> Result<Index> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }
    let damaged =
        "the list of added plugins is damaged; repair it, or delete it and add them again";
    let text = mcp_assay_files::read_text(path)?;
    let Versioned { format_version } =
        mcp_assay_files::parse_json(&text, path.display()).context(damaged)?;
    ensure!(
        format_version <= FORMAT_VERSION,
        "{} was written by a later mcp-assay; upgrade this one",
        path.display()
    );
    let index: Index = mcp_assay_files::parse_json(&text, path.display()).context(damaged)?;
    // Both become parts of paths that are deleted.
    let is_sound = |plugin: &InstalledPlugin| {
        is_valid_name(&plugin.name) && hex::decode(&plugin.sha256).is_ok_and(|raw| raw.len() == 32)
    };
    ensure!(index.plugins.iter().all(is_sound), "{}: {damaged}", path.display());
    Ok(index)
}
