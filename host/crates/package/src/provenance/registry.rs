//! Finds the registry that the user's own installer would use.

use std::{process::Stdio, time::Duration};

use anyhow::Context;
use tokio::process::Command;
use url::Url;

use crate::dependencies::NPM;

pub async fn configured(ecosystem: &str) -> anyhow::Result<Url> {
    let (installer, address) = if ecosystem == NPM {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        ("npm", output_of(npm, &["config", "get", "registry"]).await)
    } else {
        ("pip", python_index().await)
    };
    address
        .and_then(|address| Url::parse(address.trim()).ok())
        .with_context(|| format!("{installer} is not installed, or names no registry"))
}

async fn python_index() -> Option<String> {
    for variable in ["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"] {
        if let Ok(address) = std::env::var(variable) {
            return Some(address);
        }
    }
    if let Some(address) =
        output_of("python3", &["-Im", "pip", "config", "get", "global.index-url"]).await
    {
        return Some(address);
    }
    // Only pip's help states the index that it uses when none is set.
    let help = output_of("python3", &["-Im", "pip", "download", "--help"]).await?;
    let (_, rest) = help.split_once("--index-url <url>")?.1.split_once("(default")?;
    Some(rest.split_once(')')?.0.split_whitespace().collect())
}

/// Runs in an empty folder, so that no file of the audited project can choose the registry.
async fn output_of(program: &str, args: &[&str]) -> Option<String> {
    let folder = tempfile::tempdir().ok()?;
    // npm would look for its project's settings in the folders above one that has no manifest.
    std::fs::write(folder.path().join("package.json"), "{}").ok()?;
    let mut command = Command::new(program);
    command.args(args).current_dir(folder.path()).stdin(Stdio::null()).kill_on_drop(true);
    let output =
        tokio::time::timeout(Duration::from_secs(60), command.output()).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
