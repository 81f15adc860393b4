//! Capability `storage`: a private folder with a quota. cap-std keeps every path inside it.

use std::{
    io::{self, ErrorKind},
    path::{Component, Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use cap_std::{ambient_authority, fs::Dir};

use super::blocking;
use crate::{Grant, limits::Stop, printable, state::State};

/// What a file or folder counts for at least, so that the quota bounds their number too.
const BLOCK: u64 = 4096;
const MAX_DEPTH: usize = 16;

pub fn folder(data_dir: &Path, plugin: &str) -> PathBuf {
    data_dir.join("plugin-data").join(plugin)
}

pub struct Storage {
    folder: PathBuf,
    quota: u64,
    /// Keeps two instances from each taking the last of the quota.
    writing: Mutex<()>,
}

/// Runs `operation` for a plugin, and reports a path that led out of the folder.
pub async fn perform<T: Send + 'static>(
    state: &mut State,
    path: String,
    operation: impl FnOnce(&Storage, &str) -> io::Result<T> + Send + 'static,
) -> Result<Result<T, String>, Stop> {
    state.require("storage", |grant| matches!(grant, Grant::Storage(_)))?;
    let Some(storage) = state.plugin.storage.clone() else {
        return Ok(Err("there is no data folder; set MCP_ASSAY_DATA_DIR".into()));
    };
    let shown = printable(&path, 200);
    Ok(blocking(move || operation(&storage, &path)).await?.map_err(|error| {
        if is_escape(&error) {
            state.held_back("plugin-escape", &format!("tried to leave its folder by `{shown}`"));
        }
        error.to_string()
    }))
}

/// cap-std's refusal, unlike the system's, has no error number.
fn is_escape(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

impl Storage {
    pub fn new(folder: PathBuf, quota: u64) -> Self {
        Self { folder, quota, writing: Mutex::new(()) }
    }

    pub fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        match self.open()?.read(inside(path)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        let (dir, path) = (self.open()?, inside(path)?);
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let old = match dir.metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => 0,
            metadata => metadata?.len().max(BLOCK),
        };
        let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        let new_folders = folders.filter(|folder| !dir.exists(folder)).count() as u64;
        let mut used = 0;
        walk(&dir, "", &mut |_, size| used += size.unwrap_or_default().max(BLOCK))?;
        if used.saturating_sub(old) + new_folders * BLOCK + BLOCK.max(content.len() as u64)
            > self.quota
        {
            let message = format!("the quota of {} bytes is used up", self.quota);
            return Err(io::Error::new(ErrorKind::QuotaExceeded, message));
        }
        if new_folders > 0 {
            dir.create_dir_all(path.parent().unwrap_or(path))?;
        }
        // Renaming keeps the old content if the run is killed halfway.
        let partial = format!(".partial-{}", std::process::id());
        dir.write(&partial, content)
            .and_then(|()| dir.rename(&partial, &dir, path))
            .inspect_err(|_| drop(dir.remove_file(&partial)))
    }

    pub fn remove(&self, path: &str) -> io::Result<()> {
        let (dir, path) = (self.open()?, inside(path)?);
        dir.remove_file(path)?;
        // Empty folders count against the quota, and the plugin has no other way to drop them.
        let _ = path.ancestors().skip(1).try_for_each(|folder| dir.remove_dir(folder));
        Ok(())
    }

    pub fn paths(&self) -> io::Result<Vec<String>> {
        let mut paths = Vec::new();
        walk(&self.open()?, "", &mut |path, size| paths.extend(size.map(|_| path)))?;
        paths.sort();
        Ok(paths)
    }

    fn open(&self) -> io::Result<Dir> {
        std::fs::create_dir_all(&self.folder)?;
        Dir::open_ambient_dir(&self.folder, ambient_authority())
    }
}

fn inside(path: &str) -> io::Result<&Path> {
    let path = Path::new(path);
    if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(io::Error::new(
            ErrorKind::PermissionDenied,
            "the path leads out of the folder",
        ));
    }
    if !(1..=MAX_DEPTH).contains(&path.components().count()) {
        let message = format!("a path has 1 to {MAX_DEPTH} parts");
        return Err(io::Error::new(ErrorKind::InvalidInput, message));
    }
    Ok(path)
}

/// Visits every entry without following links. Only a file has a size.
fn walk(dir: &Dir, prefix: &str, visit: &mut dyn FnMut(String, Option<u64>)) -> io::Result<()> {
    for entry in dir.entries()? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        let metadata = entry.metadata()?;
        if metadata.is_dir() {
            walk(&entry.open_dir()?, &format!("{path}/"), visit)?;
        }
        visit(path, metadata.is_file().then(|| metadata.len()));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_are_kept_listed_and_removed() {
        let dir = tempfile::tempdir().unwrap();
        let storage = Storage::new(dir.path().join("own"), 1 << 20);
        assert_eq!(storage.read("a/b").unwrap(), None);
        storage.write("a/b", b"1").unwrap();
        storage.write("c", b"2").unwrap();
        assert_eq!(storage.read("a/b").unwrap().unwrap(), b"1");
        assert_eq!(storage.paths().unwrap(), ["a/b", "c"]);
        storage.remove("a/b").unwrap();
        assert!(!dir.path().join("own/a").exists());
    }

    #[test]
    fn the_quota_counts_bytes_files_and_folders() {
        let dir = tempfile::tempdir().unwrap();
        let storage = Storage::new(dir.path().into(), 2 * BLOCK);
        let is_full = |path, size| {
            storage.write(path, &vec![0; size]).is_err_and(|e| e.kind() == ErrorKind::QuotaExceeded)
        };
        assert!(is_full("a", 8193) && is_full("x/y/a", 0));
        assert!(!is_full("a", 8192) && !is_full("a", 1), "a file's old size is given back");
        assert!(!is_full("b", 0) && is_full("c", 0));
    }

    #[cfg(unix)]
    #[test]
    fn no_path_or_link_leads_out() {
        let dir = tempfile::tempdir().unwrap();
        let (own, outside) = (dir.path().join("own"), dir.path().join("outside"));
        std::fs::create_dir(&own).unwrap();
        std::fs::write(&outside, "kept").unwrap();
        std::os::unix::fs::symlink(&outside, own.join("link")).unwrap();
        std::os::unix::fs::symlink("..", own.join("up")).unwrap();
        let storage = Storage::new(own, 1 << 20);
        for path in ["../outside", outside.to_str().unwrap(), "link", "up/outside"] {
            assert!(is_escape(&storage.read(path).unwrap_err()), "{path}");
            assert!(is_escape(&storage.write(path, b"lost").unwrap_err()), "{path}");
        }
        assert!(is_escape(&storage.remove("up/outside").unwrap_err()));
        assert_eq!(std::fs::read(outside).unwrap(), b"kept");
    }
}
