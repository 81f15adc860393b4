//! The guest's file tree, seen from the host.
//!
//! The program can put links and pipes anywhere in it. Every operation therefore starts from a
//! handle on the root, which no link can lead out of, and nothing is opened in a way that blocks.

use std::{
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, File, OpenOptions},
};

use super::scratch;
use crate::guest_path::{parent, parts};

/// Engines run the program under various user ids. The private scratch folder keeps others out.
const FOLDER_MODE: u32 = 0o777;
#[cfg(unix)]
const FILE_MODE: u32 = 0o666;
const MAX_MEASURED_ENTRIES: u64 = 200_000;
const MAX_MEASURED_DEPTH: usize = 128;
const BLOCK: u64 = 4096;

pub(super) struct Tree {
    root: PathBuf,
    dir: Dir,
}

impl Tree {
    pub fn new(root: PathBuf) -> io::Result<Self> {
        std::fs::create_dir(&root)?;
        Ok(Self { dir: Dir::open_ambient_dir(&root, ambient_authority())?, root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Only for handing to an engine, while no program is running.
    pub fn host_path(&self, path: &str) -> PathBuf {
        self.root.join(relative(path))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.dir.symlink_metadata(relative(path)).is_ok()
    }

    pub fn make_folder(&self, path: &str) -> io::Result<()> {
        match self.dir.create_dir(relative(path)) {
            Ok(()) => set_mode(&self.dir, relative(path), FOLDER_MODE),
            Err(_) if self.dir.is_dir(relative(path)) => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::NotFound && path != "/" => {
                self.make_folder(parent(path))?;
                self.dir.create_dir(relative(path))?;
                set_mode(&self.dir, relative(path), FOLDER_MODE)
            }
            Err(error) => Err(error),
        }
    }

    /// Fails if anything is there already.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn create(&self, path: &str, executable: bool) -> io::Result<File> {
        let create =
            || self.dir.open_with(relative(path), OpenOptions::new().write(true).create_new(true));
        let file = match create() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.make_folder(parent(path))?;
                create()
            }
            other => other,
        }?;
        #[cfg(unix)]
        file.set_permissions(cap_std::fs::PermissionsExt::from_mode(if executable {
            FOLDER_MODE
        } else {
            FILE_MODE
        }))?;
        Ok(file)
    }

    pub fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        self.create(path, false)?.write_all(content)
    }

    pub fn write_program(&self, path: &str, script: &str) -> io::Result<()> {
        self.create(path, true)?.write_all(script.as_bytes())
    }

    pub fn remove(&self, path: &str) {
        self.dir.remove_file(relative(path)).ok();
    }

    #[cfg(unix)]
    pub fn link(&self, path: &str, text: impl AsRef<Path>) -> io::Result<()> {
        self.make_folder(parent(path))?;
        self.dir.symlink_contents(text, relative(path))
    }

    #[cfg(not(unix))]
    pub fn link(&self, _: &str, _: impl AsRef<Path>) -> io::Result<()> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "a world on Windows holds no links"))
    }

    pub fn read_link(&self, path: &str) -> Option<PathBuf> {
        self.dir.read_link_contents(relative(path)).ok()
    }

    /// False where the system cannot tell.
    pub fn meets_no_link(&self, path: &str) -> bool {
        #[cfg(target_os = "linux")]
        {
            use nix::{
                errno::Errno,
                fcntl::{OFlag, OpenHow, ResolveFlag, openat2},
            };
            let how = OpenHow::new().flags(OFlag::O_PATH | OFlag::O_CLOEXEC);
            let how = how.resolve(ResolveFlag::RESOLVE_BENEATH | ResolveFlag::RESOLVE_NO_SYMLINKS);
            matches!(openat2(&self.dir, relative(path), how), Ok(_) | Err(Errno::ENOENT))
        }
        #[cfg(not(target_os = "linux"))]
        {
            relative(path) == "."
        }
    }

    /// Makes `path` a real folder or file below real folders, replacing whatever else is there.
    pub fn make_mount_point(&self, path: &str, folder: bool) -> io::Result<()> {
        let mut walked = String::new();
        for part in parts(path) {
            walked = format!("{walked}/{part}");
            let wants_folder = folder || walked != path;
            match self.dir.symlink_metadata(relative(&walked)) {
                Ok(found) if wants_folder && found.is_dir() => {
                    set_mode(&self.dir, relative(&walked), FOLDER_MODE).ok();
                    continue;
                }
                Ok(found) if !wants_folder && found.is_file() => continue,
                Ok(found) if found.is_dir() => scratch::remove_tree(&self.host_path(&walked))?,
                Ok(_) => self.dir.remove_file(relative(&walked))?,
                Err(_) => {}
            }
            if wants_folder { self.make_folder(&walked)? } else { self.write(&walked, b"")? }
        }
        Ok(())
    }

    /// The first `limit` names in a folder.
    pub fn list(&self, path: &str, limit: usize) -> Vec<String> {
        let entries = self.dir.read_dir(relative(path)).into_iter().flatten().flatten();
        entries.take(limit).map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    }

    /// Opens a regular file for reading. It cannot hang, should a pipe take the file's place.
    pub fn open(&self, path: &str) -> Option<File> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        self.dir.symlink_metadata(relative(path)).ok().filter(|found| found.is_file())?;
        self.dir.open_with(relative(path), options.read(true)).ok()
    }

    /// Reads at most `limit` bytes of a regular file, and removes it whatever it is.
    pub fn take(&self, path: &str, limit: u64) -> Option<Vec<u8>> {
        let file = self.open(path);
        self.dir.remove_file(relative(path)).ok()?;
        let mut content = Vec::new();
        file?.take(limit).read_to_end(&mut content).ok()?;
        Some(content)
    }

    pub fn clear(&self) -> io::Result<()> {
        scratch::empty(&self.dir)
    }

    /// The bytes in use. A tree too large or deep to measure counts as endless.
    pub fn size(&self) -> u64 {
        measure(&self.dir, 0, &mut 0).unwrap_or(u64::MAX)
    }
}

fn measure(folder: &Dir, depth: usize, seen: &mut u64) -> Option<u64> {
    let mut total = 0_u64;
    for entry in folder.entries().into_iter().flatten().flatten() {
        *seen += 1;
        if *seen > MAX_MEASURED_ENTRIES || depth > MAX_MEASURED_DEPTH {
            return None;
        }
        let Ok(metadata) = entry.metadata() else { continue };
        #[cfg(unix)]
        let bytes = cap_std::fs::MetadataExt::blocks(&metadata) * 512;
        #[cfg(not(unix))]
        let bytes = metadata.len();
        total += bytes.max(BLOCK);
        if metadata.is_dir() {
            // Otherwise a folder that the program locked would hide its content.
            let open = entry.open_dir().or_else(|_| {
                set_mode(folder, entry.file_name(), FOLDER_MODE).and_then(|()| entry.open_dir())
            });
            if let Ok(below) = open {
                total += measure(&below, depth + 1, seen)?;
            }
        }
    }
    Some(total)
}

fn relative(path: &str) -> &str {
    Some(path.trim_start_matches('/')).filter(|rest| !rest.is_empty()).unwrap_or(".")
}

#[cfg(unix)]
pub(super) fn set_mode(folder: &Dir, name: impl AsRef<Path>, mode: u32) -> io::Result<()> {
    folder.set_permissions(name, cap_std::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
pub(super) fn set_mode(_: &Dir, _: impl AsRef<Path>, _: u32) -> io::Result<()> {
    Ok(())
}
