//! `plugin pack`: puts the manifest into a component.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use mcp_assay_plugins::{Manifest, PluginFile, with_manifest};

#[derive(clap::Args)]
pub struct Args {
    /// The component, which is changed in place
    component: PathBuf,

    /// The manifest [default: plugin.json beside the component, else in this folder]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let beside = Some(args.component.with_file_name("plugin.json")).filter(|path| path.exists());
    let source = args.manifest.clone().or(beside).unwrap_or_else(|| "plugin.json".into());
    let manifest =
        mcp_assay_files::read_text(&source).context("name the manifest with --manifest")?;
    Manifest::parse(manifest.as_bytes(), source.display())?;

    let name = args.component.display().to_string();
    let component = fs::read(&args.component).with_context(|| format!("cannot read {name}"))?;
    let packed = with_manifest(component, manifest.as_bytes()).with_context(|| name.clone())?;
    let file = PluginFile::parse(packed.clone(), &name)?;
    mcp_assay_files::write_atomic(&args.component, packed)?;
    super::print_lines(&[format!("Packed {name}, sha256:{}", file.digest())])
}
