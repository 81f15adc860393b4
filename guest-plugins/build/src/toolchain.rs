//! Finds a way to compile for a Wasm target: rustup's standard library where there is one, else one
//! built from source in a private sysroot.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

/// Where Debian's `wasi-libc` package puts its files.
const WASI_LIBC: &str = "/usr/lib/wasm32-wasi";

pub struct Toolchain {
    target: String,
    /// Set where the standard library must be built from source.
    private_sysroot: Option<PathBuf>,
}

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

impl Toolchain {
    pub fn find(target: &str, scratch: &Path) -> Result<Self> {
        let sysroot = PathBuf::from(rustc(&["--print", "sysroot"])?);
        let installed = || sysroot.join("lib/rustlib").join(target).join("lib").is_dir();
        let added = || run(Command::new("rustup").args(["target", "add", target])).is_ok();
        let private_sysroot = if installed() || (added() && installed()) {
            None
        } else {
            let remedy =
                || format!("no standard library for {target}: `rustup target add {target}`");
            Some(private_sysroot(&sysroot, target, scratch).with_context(remedy)?)
        };
        Ok(Self { target: target.into(), private_sysroot })
    }

    pub fn cargo_build(&self) -> Command {
        let mut cargo = cargo();
        cargo.args(["build", "--target", &self.target]);
        // Panic messages name source files, which must not say where the guest was built.
        let mut flags: Vec<String> = registry_folders()
            .iter()
            .map(|folder| format!("--remap-path-prefix={}=crates", folder.display()))
            .collect();
        if let Some(sysroot) = &self.private_sysroot {
            flags.push(format!("--remap-path-prefix={}=rust", sysroot.display()));
            cargo
                .arg("-Zbuild-std=std,panic_abort")
                .env("RUSTC_BOOTSTRAP", "1")
                .env("RUSTC", sysroot.join("bin/rustc"));
        }
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        cargo
    }
}

fn registry_folders() -> Vec<PathBuf> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo"))).unwrap_or_default();
    let entries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    folders.sort();
    folders
}

/// A copy of the sysroot, with the standard library's source and WASI's C library added.
fn private_sysroot(sysroot: &Path, target: &str, scratch: &Path) -> Result<PathBuf> {
    let version = rustc(&["--version"])?;
    let version = version.split(' ').nth(1).context("rustc gave no version")?;
    let copy = scratch.join(format!("sysroot-{version}"));
    for folder in ["bin", "lib"] {
        link_tree(&sysroot.join(folder), &copy.join(folder))?;
    }
    let source = Path::new("lib/rustlib/src");
    if !copy.join(source).is_dir() {
        let prefix = scratch.join(format!("rust-src-{version}"));
        run(Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--no-deps", "--channel", "conda-forge"])
            .arg(format!("rust-src={version}"))
            .arg("--prefix")
            .arg(&prefix))?;
        link_tree(&prefix.join(source), &copy.join(source))?;
    }
    if target.contains("wasi") {
        let folder = copy.join("lib/rustlib").join(target).join("lib/self-contained");
        for file in ["crt1-command.o", "crt1-reactor.o", "libc.a"] {
            link_tree(&Path::new(WASI_LIBC).join(file), &folder.join(file))
                .context("install Debian's wasi-libc")?;
        }
    }
    Ok(copy)
}

/// Copies by hard link where it can, and leaves what is already there.
fn link_tree(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            link_tree(&from.join(&name), &to.join(&name))?;
        }
    } else if !to.exists() {
        fs::create_dir_all(to.parent().context("no folder")?)?;
        fs::hard_link(from.canonicalize()?, to).or_else(|_| fs::copy(from, to).map(drop))?;
    }
    Ok(())
}

fn rustc(args: &[&str]) -> Result<String> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let output = rustc.args(args).output().context("cannot run rustc")?;
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {name}"))?;
    ensure!(status.success(), "{name} failed");
    Ok(())
}
