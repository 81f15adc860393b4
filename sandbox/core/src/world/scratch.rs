//! The host folder of one world, and its removal however the run ends.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cap_std::{ambient_authority, fs::Dir};

use super::tree::set_mode;

/// As `mktemp` has it, because the program finds the folder's name in its mount table.
const PREFIX: &str = "tmp.";
/// It tells our folders from others, and lies where the program cannot see it.
const LOCK: &str = "mcp-assay.lock";
/// Folders below this depth are moved up before they are removed, which bounds the stack.
const MAX_DEPTH: usize = 48;

/// gVisor, run as root, leaves a network namespace mounted on a file of this name.
#[cfg(target_os = "linux")]
const NULL_NETNS: &str = "null-netns";

/// A private folder, locked for as long as its owner lives.
pub(super) struct Scratch {
    path: PathBuf,
    lock: Option<File>,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let base = std::env::temp_dir();
        Self::new_in(&base).with_context(|| {
            format!("cannot make a scratch folder in {}; set TMPDIR to another", base.display())
        })
    }

    fn new_in(base: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix(PREFIX).rand_bytes(10).tempdir_in(base.canonicalize()?)?;
        // It gets its name once it is locked, so that a sweep never finds it free.
        let unnamed = folder.path().join("lock.new");
        let lock = File::create(&unnamed)?;
        lock.lock()?;
        fs::rename(unnamed, folder.path().join(LOCK))?;
        Ok(Self { path: folder.keep(), lock: Some(lock) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.path);
        // Windows may keep a removed file, and so its folder, for as long as the file is open.
        self.lock.take();
        let _ = fs::remove_dir(&self.path);
    }
}

/// The lock goes last, so that what cannot be removed now is left to the next sweep.
fn remove(scratch: &Path) {
    let entries = fs::read_dir(scratch).into_iter().flatten().flatten();
    let mut folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    if folders.all(|folder| remove_tree(&folder.path()).is_ok()) {
        let _ = remove_tree(scratch);
    }
}

/// Whether `entry` is the scratch folder of a world.
pub(super) fn is_scratch(entry: &fs::DirEntry) -> bool {
    entry.file_name().to_string_lossy().starts_with(PREFIX) && entry.path().join(LOCK).is_file()
}

/// Removes the scratch folders of runs that were killed.
pub fn sweep_stale() {
    sweep(&std::env::temp_dir());
}

fn sweep(base: &Path) {
    for entry in fs::read_dir(base).into_iter().flatten().flatten() {
        if is_scratch(&entry) && is_stale(&entry) {
            remove(&entry.path());
        }
    }
}

fn is_stale(entry: &fs::DirEntry) -> bool {
    let Ok(metadata) = entry.metadata() else { return false };
    #[cfg(target_os = "linux")]
    if std::os::unix::fs::MetadataExt::uid(&metadata) != nix::unistd::geteuid().as_raw() {
        return false;
    }
    metadata.is_dir() && File::open(entry.path().join(LOCK)).is_ok_and(|it| it.try_lock().is_ok())
}

/// Removes a folder that an untrusted program wrote to, whatever its depth and permissions.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    empty(&Dir::open_ambient_dir(path, ambient_authority())?)?;
    fs::remove_dir(path)
}

pub(super) fn empty(top: &Dir) -> io::Result<()> {
    while remove_entries(top, top, 0)? {}
    Ok(())
}

/// Returns whether a deep folder was moved to `top`, for another pass.
fn remove_entries(top: &Dir, folder: &Dir, depth: usize) -> io::Result<bool> {
    let mut moved = false;
    for entry in folder.entries()? {
        let entry = entry?;
        let name = entry.file_name();
        if !entry.file_type()?.is_dir() {
            #[cfg(target_os = "linux")]
            if name == NULL_NETNS {
                unmount(folder, NULL_NETNS);
            }
            entry.remove_file()?;
            continue;
        }
        // This fails on another user's folder, which may be open to us all the same.
        let _ = set_mode(folder, &name, 0o700);
        if depth == MAX_DEPTH {
            folder.rename(&name, top, format!("deep-{:x}", rand::random::<u64>()))?;
            moved = true;
        } else {
            moved |= remove_entries(top, &entry.open_dir()?, depth + 1)?;
            entry.remove_dir()?;
        }
    }
    Ok(moved)
}

/// Several mounts may be stacked there.
#[cfg(target_os = "linux")]
fn unmount(folder: &Dir, name: &str) {
    use nix::mount::{MntFlags, umount2};
    let path = format!("/proc/self/fd/{}/{name}", std::os::fd::AsRawFd::as_raw_fd(folder));
    while umount2(&*path, MntFlags::MNT_DETACH | MntFlags::UMOUNT_NOFOLLOW).is_ok() {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    #[ignore = "needs root"]
    fn the_namespace_that_gvisor_leaves_mounted_is_removed() {
        let base = tempfile::tempdir().unwrap();
        let scratch = Scratch::new_in(base.path()).unwrap();
        let (path, file) =
            (scratch.path().to_owned(), scratch.path().join("state").join(NULL_NETNS));
        fs::create_dir(path.join("state")).unwrap();
        fs::write(&file, "").unwrap();
        for _ in 0..2 {
            let mut unshare = std::process::Command::new("unshare");
            assert!(
                unshare
                    .arg(format!("--net={}", file.display()))
                    .arg("true")
                    .status()
                    .unwrap()
                    .success()
            );
        }
        drop(scratch);
        assert!(!path.exists());
    }

    #[test]
    fn a_sweep_takes_the_dead_and_leaves_the_living() {
        let base = tempfile::tempdir().unwrap();
        let living = Scratch::new_in(base.path()).unwrap();
        let [dead, starting, foreign] =
            [format!("{PREFIX}dead"), format!("{PREFIX}new"), "other".into()]
                .map(|name| base.path().join(name));
        for folder in [&dead, &starting, &foreign] {
            fs::create_dir_all(folder.join("root")).unwrap();
        }
        fs::write(dead.join(LOCK), "").unwrap();

        sweep(base.path());
        assert!(!dead.exists());
        assert!(living.path().exists() && starting.exists() && foreign.exists());
    }

    #[test]
    fn a_very_deep_and_locked_tree_is_removed() {
        let base = tempfile::tempdir().unwrap();
        let scratch = Scratch::new_in(base.path()).unwrap();
        let path = scratch.path().to_owned();
        let mut folder = Dir::open_ambient_dir(&path, ambient_authority()).unwrap();
        for _ in 0..3000 {
            folder.create_dir("d").unwrap();
            folder = folder.open_dir("d").unwrap();
        }
        set_mode(&Dir::open_ambient_dir(&path, ambient_authority()).unwrap(), "d/d", 0).unwrap();
        drop((folder, scratch));
        assert!(!path.exists());
    }
}
