//! `cargo guests [NAME...]` rebuilds the committed Wasm guests, or those named. With
//! `--check` it writes nothing, and fails unless the committed files are what it built.

mod guest;
mod stamp;
mod toolchain;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use guest::{Guest, Workspace};

fn main() -> Result<ExitCode> {
    let mut names: Vec<String> = std::env::args().skip(1).collect();
    if toolchain::is_wrapping_rustc() {
        return toolchain::wrap_rustc(&names);
    }
    let only_checks = names.extract_if(.., |name| name == "--check").count() > 0;
    let workspace = Workspace::read()?;
    let guests = workspace.select(&names)?;
    let mut targets: Vec<&str> = guests.iter().map(|guest| guest.target.as_str()).collect();
    targets.sort_unstable();
    targets.dedup();
    let mut stale = Vec::new();
    for target in targets {
        let batch: Vec<&Guest> =
            guests.iter().copied().filter(|guest| guest.target == target).collect();
        compile(&workspace, target, &batch, only_checks)?;
        for guest in batch {
            let files = finish(&workspace, guest)
                .with_context(|| format!("cannot finish {}", guest.name))?;
            println!("{:>5} kB  {}", files[0].1.len().div_ceil(1000), guest.output.display());
            for (name, content) in files {
                let path = workspace.root.join(&name);
                if holds(&path, &content) {
                    continue;
                } else if only_checks {
                    stale.push(name.display().to_string());
                } else {
                    write(&path, &content)
                        .with_context(|| format!("cannot write {}", name.display()))?;
                }
            }
        }
    }
    ensure!(
        stale.is_empty(),
        "these are not what {} builds from the sources; with that version, run `cargo guests` \
         without names, and commit the result:\n{}",
        toolchain::rustc(&["--version"])?,
        stale.join("\n")
    );
    Ok(ExitCode::SUCCESS)
}

fn compile(workspace: &Workspace, target: &str, guests: &[&Guest], locked: bool) -> Result<()> {
    let mut cargo = toolchain::cargo_build(&workspace.root, target)?;
    cargo.current_dir(workspace.root.join("guest-plugins")).arg("--release");
    cargo.args(locked.then_some("--locked"));
    for guest in guests {
        cargo.args(["--package", &guest.package]);
    }
    ensure!(cargo.status().context("cannot run cargo")?.success(), "the {target} build failed");
    Ok(())
}

/// The files to commit, relative to the repository's root: the built guest, and its stamp.
fn finish(workspace: &Workspace, guest: &Guest) -> Result<[(PathBuf, Vec<u8>); 2]> {
    let built = workspace.target_dir.join(&guest.target).join("release").join(&guest.artifact);
    let mut bytes = fs::read(&built)?;
    if guest.target == guest::PLUGIN_TARGET {
        bytes =
            wit_component::ComponentEncoder::default().validate(true).module(&bytes)?.encode()?;
    }
    let stamp = stamp::of(&workspace.root, &guest.output, &bytes, &built.with_extension("d"))?;
    Ok([(guest.output.clone(), bytes), (guest.output.with_extension("sha256"), stamp.into())])
}

/// A file that is up to date is not written again, which spares the host a rebuild.
fn holds(path: &Path, content: &[u8]) -> bool {
    fs::read(path).is_ok_and(|old| old == content)
}

fn write(path: &Path, content: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().context("it has no folder")?)?;
    Ok(fs::write(path, content)?)
}
