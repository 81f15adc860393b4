//! The guest's view of the world: one root, with the mounts on top.
//!
//! WASI refuses absolute links and `..` out of a folder, which would hide a server's own mistakes.
//! So paths are resolved here as a kernel would, and wasmtime gets the result. It still confines
//! each operation to the mount that the path ends in.

use std::{io, path::Path, sync::Arc};

use cap_std::{ambient_authority, fs::Dir};
use mcp_assay_sandbox::{Mount, guest_path::fits_host};
use wasmtime_wasi::{FsPerms, OpenMode, filesystem, p2::bindings::filesystem::types::ErrorCode};

/// As on Linux.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;

pub struct Tree {
    root: Arc<Volume>,
    /// Parents first.
    mounts: Vec<Arc<Volume>>,
}

pub struct Volume {
    pub guest: String,
    /// Set if a single file is mounted. The folders below are then its parent.
    file: Option<String>,
    pub dir: Dir,
    pub wasi_dir: filesystem::Dir,
}

/// Where a path leads.
pub struct Place {
    /// Absolute, without links or dots.
    pub path: String,
    pub volume: Arc<Volume>,
    /// The same path, within the volume.
    pub inner: String,
}

impl Volume {
    fn open(host: &Path, guest: &str, writable: bool) -> io::Result<Arc<Self>> {
        let host = host.canonicalize()?;
        let (folder, file) = match (host.parent(), host.file_name()) {
            (Some(parent), Some(name)) if !host.is_dir() => {
                (parent, Some(name.to_string_lossy().into_owned()))
            }
            _ => (host.as_path(), None),
        };
        let dir = Dir::open_ambient_dir(folder, ambient_authority())?;
        let (perms, mode) = match writable {
            true => (FsPerms::ReadWrite, OpenMode::all()),
            false => (FsPerms::ReadOnly, OpenMode::READ),
        };
        let wasi_dir = filesystem::Dir::new(dir.try_clone()?.into_std_file(), perms, mode, true);
        Ok(Arc::new(Self { guest: guest.trim_end_matches('/').to_owned(), file, dir, wasi_dir }))
    }

    fn inner(&self, path: &str) -> Option<String> {
        match (path.strip_prefix(&self.guest)?, &self.file) {
            ("", Some(file)) => Some(file.clone()),
            (_, Some(_)) => None,
            ("" | "/", None) => Some(".".to_owned()),
            (rest, None) => rest.strip_prefix('/').map(str::to_owned),
        }
    }
}

impl Tree {
    pub fn open(root: &Path, mounts: &[Mount]) -> io::Result<Self> {
        let volumes =
            mounts.iter().map(|mount| Volume::open(&mount.host, &mount.guest, mount.writable));
        let volumes = volumes.collect::<io::Result<Vec<_>>>()?;
        Ok(Self { root: Volume::open(root, "/", true)?, mounts: volumes })
    }

    /// Whether `/` has an entry of this name.
    pub fn has_top_level(&self, name: &str) -> bool {
        let is_under = |volume: &Arc<Volume>| volume.guest.split('/').nth(1) == Some(name);
        self.mounts.iter().any(is_under) || self.root.dir.symlink_metadata(name).is_ok()
    }

    /// Follows an absolute path. Its last part need not exist, and stays a link unless `follow`.
    pub fn resolve(&self, path: &str, follow: bool) -> Result<Place, ErrorCode> {
        if path.len() > MAX_PATH_BYTES {
            return Err(ErrorCode::NameTooLong);
        }
        let wants_folder = path.ends_with('/');
        let mut pending = reversed_parts(path);
        let mut walked = String::new();
        let mut links = 0;
        while let Some(part) = pending.pop() {
            let parent_length = walked.len();
            match part.as_str() {
                "." => continue,
                ".." => {
                    walked.truncate(walked.rfind('/').unwrap_or(0));
                    continue;
                }
                name if !fits_host(name) => return Err(ErrorCode::NoEntry),
                name => walked.extend(["/", name]),
            }
            let is_last = pending.is_empty();
            let place = self.place(&walked);
            match place.volume.dir.symlink_metadata(&place.inner) {
                Ok(entry) if entry.is_symlink() && (follow || wants_folder || !is_last) => {
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(ErrorCode::Loop);
                    }
                    let target = place.link_target()?;
                    walked.truncate(if target.starts_with('/') { 0 } else { parent_length });
                    pending.extend(reversed_parts(&target));
                }
                Ok(entry) if !entry.is_dir() && (wants_folder || !is_last) => {
                    return Err(ErrorCode::NotDirectory);
                }
                Err(error) if !is_last && !self.leads_to_mount(&walked) => return Err(error.into()),
                _ => {}
            }
        }
        Ok(self.place(if walked.is_empty() { "/" } else { &walked }))
    }

    fn leads_to_mount(&self, path: &str) -> bool {
        let rests = self.mounts.iter().filter_map(|volume| volume.guest.strip_prefix(path));
        rests.into_iter().any(|rest| rest.starts_with('/'))
    }

    fn place(&self, path: &str) -> Place {
        let mounted =
            self.mounts.iter().rev().find_map(|volume| Some((volume, volume.inner(path)?)));
        let (volume, inner) =
            mounted.unwrap_or_else(|| (&self.root, self.root.inner(path).unwrap_or_default()));
        Place { path: path.to_owned(), volume: volume.clone(), inner }
    }
}

impl Place {
    pub fn link_target(&self) -> Result<String, ErrorCode> {
        let target = self.volume.dir.read_link_contents(&self.inner)?;
        target.into_os_string().into_string().map_err(|_| ErrorCode::IllegalByteSequence)
    }

    /// Makes this a link. Unlike WASI's own, the target may be absolute.
    #[cfg(unix)]
    pub fn link_to(&self, target: &str) -> Result<(), ErrorCode> {
        if self.volume.wasi_dir.perms.write_not_permitted() {
            return Err(ErrorCode::NotPermitted);
        }
        self.volume.dir.symlink_contents(target, &self.inner)?;
        Ok(())
    }

    /// A world on Windows holds no links.
    #[cfg(not(unix))]
    pub fn link_to(&self, _: &str) -> Result<(), ErrorCode> {
        Err(ErrorCode::Unsupported)
    }

    /// Whether this is a device, a pipe or a socket, which would lead out of the sandbox.
    pub fn is_special(&self) -> bool {
        let entry = self.volume.dir.symlink_metadata(&self.inner);
        entry.is_ok_and(|entry| !entry.is_file() && !entry.is_dir() && !entry.is_symlink())
    }
}

fn reversed_parts(path: &str) -> Vec<String> {
    path.rsplit('/').filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    fn sample() -> (tempfile::TempDir, Tree) {
        let dir = tempfile::tempdir().unwrap();
        let at = |path: &str| dir.path().join(path);
        for folder in ["root/data/sub", "root/etc", "host/share"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        for file in ["root/etc/key", "host/one.txt", "host/private.txt"] {
            fs::write(at(file), "").unwrap();
        }
        symlink("/etc/key", at("root/data/absolute")).unwrap();
        symlink("../../../../etc", at("root/data/relative")).unwrap();
        symlink("loop", at("root/data/loop")).unwrap();
        symlink("../private.txt", at("host/share/up")).unwrap();
        let mount =
            |host, guest: &str| Mount { host: at(host), guest: guest.into(), writable: false };
        let mounts = [mount("host/share", "/mnt/share"), mount("host/one.txt", "/mnt/file")];
        let tree = Tree::open(&at("root"), &mounts).unwrap();
        (dir, tree)
    }

    #[test]
    fn paths_resolve_as_on_a_real_root() {
        let (_dir, tree) = sample();
        for (path, expected) in [
            ("/data/../../../etc/key", Ok("/etc/key")),
            ("/data/absolute", Ok("/etc/key")),
            ("/data/relative/key", Ok("/etc/key")),
            ("/data/relative/../data//./sub/", Ok("/data/sub")),
            ("/data/new", Ok("/data/new")),
            ("/..", Ok("/")),
            ("/data/missing/../sub", Err(ErrorCode::NoEntry)),
            ("/etc/key/..", Err(ErrorCode::NotDirectory)),
            ("/etc/key/", Err(ErrorCode::NotDirectory)),
            ("/data/loop", Err(ErrorCode::Loop)),
        ] {
            let resolved = tree.resolve(path, true).map(|place| place.path);
            assert_eq!(resolved, expected.map(str::to_owned), "{path}");
        }
        assert_eq!(tree.resolve("/data/absolute", false).unwrap().path, "/data/absolute");
    }

    #[test]
    fn a_mount_shows_nothing_of_what_lies_beside_it_on_the_host() {
        let (_dir, tree) = sample();
        let exists = |path| {
            tree.resolve(path, true).is_ok_and(|place| place.volume.dir.exists(&place.inner))
        };
        assert!(exists("/mnt/file") && exists("/mnt/share"));
        for path in ["/mnt/share/up", "/mnt/share/../private.txt", "/mnt/file/../private.txt"] {
            assert!(!exists(path), "{path}");
        }
        let place = tree.resolve("/mnt/share/new", false).unwrap();
        assert_eq!(place.link_to("/etc"), Err(ErrorCode::NotPermitted));
    }
}
