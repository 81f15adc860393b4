//! Finds the guests among the workspace's packages.
//!
//! A package is a guest if it has a `plugin.json`, or an `output` under `[package.metadata.guest]`.
//! That table may also name a `target`.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Its standard library imports nothing, so neither does a plugin.
pub const PLUGIN_TARGET: &str = "wasm32-unknown-unknown";

pub struct Workspace {
    /// The root of the repository.
    pub root: PathBuf,
    pub target_dir: PathBuf,
    guests: Vec<Guest>,
}

pub struct Guest {
    /// The name of its folder.
    pub name: String,
    pub package: String,
    pub target: String,
    /// The name of the file that cargo makes.
    pub artifact: String,
    /// Relative to the root of the repository.
    pub output: PathBuf,
}

impl Workspace {
    pub fn read() -> Result<Self> {
        let output = crate::toolchain::cargo()
            .args(["metadata", "--no-deps", "--format-version=1"])
            .args(["--manifest-path", "guest-plugins/Cargo.toml"])
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(output.status.success(), "run this in the root of the repository");
        let metadata: Value = serde_json::from_slice(&output.stdout)?;
        let packages = metadata["packages"].as_array().context("cargo listed no packages")?;
        Ok(Self {
            root: std::env::current_dir()?.canonicalize()?,
            target_dir: metadata["target_directory"].as_str().context("no target folder")?.into(),
            guests: packages.iter().filter_map(Guest::of).collect(),
        })
    }

    /// The guests with these names, or all if there are none.
    pub fn select(&self, names: &[String]) -> Result<Vec<&Guest>> {
        if names.is_empty() {
            return Ok(self.guests.iter().collect());
        }
        let known: Vec<&str> = self.guests.iter().map(|guest| guest.name.as_str()).collect();
        let find = |name: &String| {
            let found = self.guests.iter().find(|it| it.name == *name || it.package == *name);
            found.with_context(|| format!("no guest `{name}`; there are: {}", known.join(", ")))
        };
        names.iter().map(find).collect()
    }
}

impl Guest {
    fn of(package: &Value) -> Option<Self> {
        let folder = Path::new(package["manifest_path"].as_str()?).parent()?;
        let name = folder.file_name()?.to_str()?;
        let settings = &package["metadata"]["guest"];
        let output = match settings["output"].as_str() {
            Some(output) => output.to_owned(),
            None if folder.join("plugin.json").is_file() => {
                format!("host/crates/plugins/builtin/{name}.wasm")
            }
            None => return None,
        };
        let artifact = package["targets"].as_array()?.iter().find(|target| {
            let kinds = target["kind"].as_array();
            kinds.is_some_and(|kinds| kinds.iter().any(|kind| kind == "cdylib" || kind == "bin"))
        })?;
        Some(Self {
            name: name.into(),
            package: package["name"].as_str()?.into(),
            target: settings["target"].as_str().unwrap_or(PLUGIN_TARGET).into(),
            artifact: format!("{}.wasm", artifact["name"].as_str()?),
            output: output.into(),
        })
    }
}
