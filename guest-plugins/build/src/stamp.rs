//! The stamp beside each guest: digests of the guest and of its sources, as `sha256sum` writes them.
//! A test of the host checks every stamp.

use std::{
    collections::BTreeSet,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// They fix the dependencies' versions and the build's profile.
const WORKSPACE_FILES: [&str; 2] = ["guest-plugins/Cargo.lock", "guest-plugins/Cargo.toml"];

/// `guest` is the content of `output`. `dep_info` is cargo's list of the local files that the compiler read.
pub fn of(root: &Path, output: &Path, guest: &[u8], dep_info: &Path) -> Result<String> {
    let output = root.join(output);
    let mut files = BTreeSet::from(WORKSPACE_FILES.map(|name| root.join(name)));
    files.insert(output.clone());
    for source in prerequisites(&fs::read_to_string(dep_info)?) {
        let source = root.join("guest-plugins").join(source).canonicalize()?;
        let is_written = |inside: &Path| inside.iter().all(|part| part != "target");
        if source.is_file() && source.strip_prefix(root).is_ok_and(is_written) {
            files.extend(package_manifest(root, &source));
            files.insert(source);
        }
    }
    let mut stamp = String::new();
    for file in files {
        let content = if file == output { guest.to_vec() } else { fs::read(&file)? };
        for byte in Sha256::digest(content) {
            write!(stamp, "{byte:02x}")?;
        }
        let name = file.strip_prefix(root)?.to_str().context("a path is not UTF-8")?;
        writeln!(stamp, "  {}", name.replace('\\', "/"))?;
    }
    Ok(stamp)
}

fn package_manifest(root: &Path, source: &Path) -> Option<PathBuf> {
    let folders = source.ancestors().skip(1).take_while(|folder| *folder != root);
    folders.map(|folder| folder.join("Cargo.toml")).find(|manifest| manifest.is_file())
}

/// The right-hand side of a Makefile rule.
fn prerequisites(rule: &str) -> Vec<String> {
    let files = rule.split_once(": ").map_or("", |(_, files)| files).replace("\\ ", "\0");
    files.split_whitespace().map(|file| file.replace('\0', " ")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_may_hold_spaces() {
        assert_eq!(super::prerequisites("a.wasm: /b\\ c/d.rs /e.rs\n"), ["/b c/d.rs", "/e.rs"]);
    }
}
