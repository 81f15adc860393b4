//! `cargo guests [NAME...]` rebuilds the committed Wasm guests, or those named.

mod guest;
mod stamp;
mod toolchain;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use guest::{Guest, Workspace};
use toolchain::Toolchain;

fn main() -> Result<()> {
    let names: Vec<String> = std::env::args().skip(1).collect();
    let workspace = Workspace::read()?;
    let guests = workspace.select(&names)?;
    let mut targets: Vec<&str> = guests.iter().map(|guest| guest.target.as_str()).collect();
    targets.sort_unstable();
    targets.dedup();
    for target in targets {
        let batch: Vec<&Guest> =
            guests.iter().copied().filter(|guest| guest.target == target).collect();
        compile(&workspace, target, &batch)?;
        for guest in batch {
            install(&workspace, guest).with_context(|| format!("cannot finish {}", guest.name))?;
        }
    }
    Ok(())
}

fn compile(workspace: &Workspace, target: &str, guests: &[&Guest]) -> Result<()> {
    let mut cargo = Toolchain::find(target, &workspace.target_dir)?.cargo_build();
    cargo.current_dir(workspace.root.join("guest-plugins")).arg("--release");
    for guest in guests {
        cargo.args(["--package", &guest.package]);
    }
    ensure!(cargo.status().context("cannot run cargo")?.success(), "the {target} build failed");
    Ok(())
}

/// Puts the built guest where the host embeds it, beside the stamp of its sources.
fn install(workspace: &Workspace, guest: &Guest) -> Result<()> {
    let built: PathBuf =
        workspace.target_dir.join(&guest.target).join("release").join(&guest.artifact);
    let mut bytes = fs::read(&built)?;
    if guest.target == guest::PLUGIN_TARGET {
        bytes =
            wit_component::ComponentEncoder::default().validate(true).module(&bytes)?.encode()?;
    }
    let output = workspace.root.join(&guest.output);
    fs::create_dir_all(output.parent().context("the output has no folder")?)?;
    write_if_changed(&output, &bytes)?;
    let stamp = stamp::of(&workspace.root, &output, &built.with_extension("d"))?;
    write_if_changed(&output.with_extension("sha256"), stamp.as_bytes())?;
    println!("{:>5} kB  {}", bytes.len().div_ceil(1000), guest.output.display());
    Ok(())
}

/// An untouched file spares the host a rebuild.
fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}
