//! Writing that never leaves half a file.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// Replaces the file in one step, making its folder if need be. A link at `path` is replaced, not
/// followed. A device or a pipe, such as `/dev/stdout`, is written to as it is.
pub fn write_atomic(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    write(path, |file| file.write_all(content.as_ref()), false)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// As [`write_atomic`], and only the file's owner can read it. For whatever quotes a server.
pub fn write_private(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
    stream_private(path, |file| file.write_all(content.as_ref()))
}

/// As [`write_private`], for content that `fill` writes bit by bit.
pub fn stream_private(
    path: impl AsRef<Path>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let path = path.as_ref();
    write(path, fill, true).with_context(|| format!("cannot write {}", path.display()))
}

/// Fails now if a file that the user named could not be written later. Its folder must exist.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let name = path.display();
    ensure!(!path.as_os_str().is_empty(), "the name of an output file is empty");
    ensure!(
        !path.is_dir() && !path.as_os_str().as_encoded_bytes().ends_with(b"/"),
        "cannot write {name}: it is a folder; name a file"
    );
    if is_stream(path) {
        return Ok(());
    }
    let folder = folder_of(path);
    ensure!(folder.is_dir(), "cannot write {name}: there is no folder {}", folder.display());
    // The error's own text would name the temporary file.
    draft(folder, true)
        .map(drop)
        .map_err(|error| anyhow::anyhow!("cannot write {name}: {}", error.kind()))
}

fn write(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    is_private: bool,
) -> io::Result<()> {
    if is_stream(path) {
        return fill(&mut fs::OpenOptions::new().append(true).open(path)?);
    }
    let folder = folder_of(path);
    fs::create_dir_all(folder)?;
    let mut file = draft(folder, is_private)?;
    if let Some(old) = path.symlink_metadata().ok().filter(|old| old.is_file() && !is_private) {
        file.as_file().set_permissions(old.permissions())?;
    }
    fill(&mut file)?;
    file.as_file().sync_data()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

fn is_stream(path: &Path) -> bool {
    let special = |meta: fs::Metadata| !(meta.is_file() || meta.is_dir() || meta.is_symlink());
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|at| path.starts_with(at))
        || path.symlink_metadata().is_ok_and(special)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn draft(folder: &Path, is_private: bool) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".mcp-assay-").suffix(".tmp");
    // A temporary file is its owner's alone. Otherwise the umask decides, as for any new file.
    #[cfg(unix)]
    if !is_private {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    builder.tempfile_in(folder)
}
