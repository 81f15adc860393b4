//! Compiles for a Wasm target so that the bytes depend on the sources, the lock file and the version
//! of Rust, and not on the folders of the machine.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, ensure};

/// Set while cargo runs this program in front of rustc.
const WRAPPING: &str = "BUILD_GUESTS_WRAPS_RUSTC";

pub fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// `cargo build` for `target`, which is installed first if need be.
pub fn cargo_build(root: &Path, target: &str) -> Result<Command> {
    let sysroot = PathBuf::from(rustc(&["--print", "sysroot"])?);
    let is_installed = || sysroot.join("lib/rustlib").join(target).join("lib").is_dir();
    if !is_installed() {
        let _ = Command::new("rustup").args(["target", "add", target]).status();
        ensure!(is_installed(), "no standard library for {target}: `rustup target add {target}`");
    }
    let mut cargo = cargo();
    cargo
        .args(["build", "--target", target])
        .env("CARGO_ENCODED_RUSTFLAGS", path_remappings(root, &sysroot)?.join("\x1f"))
        .env("RUSTC_WRAPPER", env::current_exe()?)
        .env(WRAPPING, "1");
    Ok(cargo)
}

/// Panic messages name source files, which must not say where the guest was built.
fn path_remappings(root: &Path, sysroot: &Path) -> Result<Vec<String>> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let home = home.or_else(|| Some(env::home_dir()?.join(".cargo"))).unwrap_or_default();
    let registries = fs::read_dir(home.join("registry/src")).into_iter().flatten().flatten();
    let mut pairs: Vec<_> = registries.map(|entry| (entry.path(), "crates".to_owned())).collect();
    pairs.sort();
    // Crates outside the guests' workspace have absolute paths. The last pair that fits is used.
    pairs.insert(0, (root.into(), "mcp-assay".into()));
    // With rust-src installed, rustc names that copy in place of its own virtual folder.
    let about = rustc(&["-vV"])?;
    let commit = about.lines().find_map(|line| line.strip_prefix("commit-hash: "));
    let virtual_folder = format!("/rustc/{}", commit.context("rustc names no commit")?);
    pairs.push((sysroot.join("lib/rustlib/src/rust"), virtual_folder));
    Ok(pairs
        .iter()
        .map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()))
        .collect())
}

pub fn is_wrapping_rustc() -> bool {
    env::var_os(WRAPPING).is_some()
}

/// Runs the rustc command in `args`.
pub fn wrap_rustc(args: &[String]) -> Result<ExitCode> {
    let (rustc, args) = args.split_first().context("cargo named no compiler")?;
    let package =
        ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|it| env::var(it).unwrap_or_default());
    let status = Command::new(rustc).args(with_metadata(args, &package.join("-"))).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Cargo's `-C metadata` covers the host and the features that other packages turn on. It goes into
/// each symbol's name, and so decides the order of the code. A Wasm crate gets `package` instead.
fn with_metadata(args: &[String], package: &str) -> Vec<String> {
    let is_wasm = args.windows(2).any(|pair| pair[0] == "--target" && pair[1].starts_with("wasm"));
    let rewrite = |arg: &String| match is_wasm && arg.starts_with("metadata=") {
        true => format!("metadata={package}"),
        false => arg.clone(),
    };
    args.iter().map(rewrite).collect()
}

pub fn rustc(args: &[&str]) -> Result<String> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let output = rustc.args(args).output().context("cannot run rustc")?;
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_wasm_crates_get_stable_metadata() {
        let rewritten = |line: &str| {
            super::with_metadata(&Vec::from_iter(line.split(' ').map(String::from)), "a-1")
                .join(" ")
        };
        assert_eq!(
            rewritten("-C metadata=9f --target wasm32-wasip2"),
            "-C metadata=a-1 --target wasm32-wasip2"
        );
        assert_eq!(
            rewritten("-C metadata=9f --crate-type proc-macro"),
            "-C metadata=9f --crate-type proc-macro"
        );
    }
}
