//! Unpacks an `.mcpb` bundle, so that its server can be started.

use std::{
    fs::{self, File},
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use crate::{archive::Members, open::digests};

/// Unpacks it into a folder under `parent` that is named by its digest, and returns both. Links are
/// left out.
pub fn unpack_bundle(bundle: &Path, parent: &Path) -> Result<(PathBuf, String)> {
    ensure!(bundle.is_file(), "there is no such file");
    let mut file = File::open(bundle)?;
    let (sha256, _) = digests(&mut file)?;
    let root = parent.join(&sha256[..32]);
    if !root.exists() {
        fs::create_dir_all(parent)
            .with_context(|| format!("cannot write to {}", parent.display()))?;
        let partial = tempfile::tempdir_in(parent)?;
        unpack(file, &partial.path().join("bundle")).context(
            "it is refused as an unsafe or broken zip archive; pack or download it again",
        )?;
        // Another audit may have been quicker.
        let moved = fs::rename(partial.path().join("bundle"), &root);
        ensure!(moved.is_ok() || root.exists(), "it holds no files");
    }
    Ok((root.canonicalize()?, format!("sha256:{sha256}")))
}

fn unpack(file: File, folder: &Path) -> Result<()> {
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    ensure!(!archive.has_duplicate_names(), "two members have the same name");
    let mut members = Members::default();
    for index in 0..archive.len() {
        let member = archive.by_index(index)?;
        let (size, mode) = (member.size(), member.unix_mode());
        let name = members.admit(&member.name()?, size)?;
        // As in `./C:/file`, which would leave the folder.
        ensure!(!(cfg!(windows) && name.contains(':')), "a member's name has a colon");
        let path = folder.join(name);
        if member.is_file() {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            io::copy(&mut member.take(size), &mut File::create(&path)?)?;
            if mode.is_none_or(|mode| mode & 0o100 != 0) {
                make_executable(&path)?;
            }
        }
    }
    Ok(())
}

#[cfg(unix)]
fn make_executable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
}

#[cfg(not(unix))]
fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}
