//! Brings the host's files into a world: as private copies, or as mounts.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use super::{scratch, tree::Tree};
use crate::{
    Mount, Share, ShareMode,
    guest_path::{is_system, join, name, within},
};

const MAX_COPIED_ENTRIES: usize = 20_000;
const MAX_COPIED_BYTES: u64 = 256 << 20;
/// A read-only folder with more entries than this is mounted whole, and gets no decoys.
const MAX_SPLIT_ENTRIES: usize = 200;
/// Each read-only file that holds a secret takes a mount.
const MAX_COVERED_FILES: usize = 1_000;

/// One entry of the world's tree that comes from the host.
enum Item {
    Folder,
    File(PathBuf),
    Link(PathBuf),
}

/// What the shares of a world come to.
#[derive(Default)]
pub(super) struct Shared {
    items: Vec<(String, Item)>,
    /// Host paths that are shown as they are.
    pub mounts: Vec<Mount>,
    /// The roots of the private copies.
    pub copies: Vec<String>,
}

impl Shared {
    /// Looks at the shares without copying, so that a refusal is quick.
    pub fn survey(shares: &[Share]) -> Result<Self> {
        let mut shared = Self::default();
        for share in shares {
            let metadata = fs::metadata(&share.host)
                .with_context(|| format!("cannot read {}", share.host.display()))?;
            if !metadata.is_dir() && !metadata.is_file() {
                bail!("{} is not a file or a folder, so it cannot be shared", share.host.display());
            }
            match share.mode {
                ShareMode::Copy => shared.add_copy(share, metadata.is_dir(), shares)?,
                ShareMode::ReadOnly => shared.add_read_only(&share.host, &share.guest, shares),
                ShareMode::Direct => shared.mounts.push(Mount {
                    host: share.host.clone(),
                    guest: share.guest.clone(),
                    writable: true,
                }),
            }
        }
        Ok(shared)
    }

    fn add_copy(&mut self, share: &Share, is_folder: bool, all: &[Share]) -> Result<()> {
        self.copies.push(share.guest.clone());
        if !is_folder {
            check_size(share, 1, fs::metadata(&share.host)?.len())?;
            self.items.push((share.guest.clone(), Item::File(share.host.clone())));
            return Ok(());
        }
        let (mut count, mut bytes) = (0, 0);
        let mut pending = vec![(share.host.clone(), share.guest.clone())];
        while let Some((host, guest)) = pending.pop() {
            self.items.push((guest.clone(), Item::Folder));
            let entries = match fs::read_dir(&host) {
                Ok(entries) => entries,
                // The program could not have read it either.
                Err(_) if host != share.host => continue,
                Err(error) => return Err(error).context(format!("cannot read {}", host.display())),
            };
            for entry in entries.flatten() {
                let path = join(&guest, &name(&entry.file_name()));
                let Ok(metadata) = entry.metadata() else { continue };
                if scratch::is_scratch(&entry) || all.iter().any(|other| other.guest == path) {
                    continue;
                }
                count += 1;
                if metadata.is_dir() {
                    pending.push((entry.path(), path));
                } else if metadata.is_file() {
                    bytes += metadata.len();
                    self.items.push((path, Item::File(entry.path())));
                } else if let Ok(text) = fs::read_link(entry.path()) {
                    self.items.push((path, Item::Link(text)));
                }
                check_size(share, count, bytes)?;
            }
        }
        Ok(())
    }

    /// A folder is shown entry by entry where that makes room for the decoys beside a granted
    /// share, or for a mount point that it lacks.
    fn add_read_only(&mut self, host: &Path, guest: &str, all: &[Share]) {
        let mut below =
            all.iter().filter(|other| other.guest != guest && within(&other.guest, guest));
        let holds_share = below.any(|other| {
            other.granted || !host.join(other.guest[guest.len()..].trim_start_matches('/')).exists()
        });
        let entries: Option<Vec<_>> = (holds_share && !is_system(guest))
            .then(|| Some(fs::read_dir(host).ok()?.flatten().take(MAX_SPLIT_ENTRIES + 1).collect()))
            .flatten();
        let Some(entries) = entries.filter(|entries| entries.len() <= MAX_SPLIT_ENTRIES) else {
            self.mounts.push(Mount { host: host.into(), guest: guest.into(), writable: false });
            return;
        };
        self.items.push((guest.into(), Item::Folder));
        for entry in entries {
            let path = join(guest, &name(&entry.file_name()));
            if all.iter().any(|other| other.guest == path) {
                continue;
            }
            // Mounting a link would show its target, which nobody chose to share.
            if let Ok(text) = fs::read_link(entry.path()) {
                self.items.push((path, Item::Link(text)));
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file()) {
                self.add_read_only(&entry.path(), &path, all);
            }
        }
    }

    /// Shows other content in place of some files. It is kept in `scratch`, and is copied from
    /// there or mounted over the original.
    pub fn substitute(&mut self, files: &BTreeMap<String, Vec<u8>>, scratch: &Path) -> Result<()> {
        let mut stored = BTreeMap::new();
        for (index, (guest, content)) in files.iter().enumerate() {
            let host = scratch.join(index.to_string());
            fs::write(&host, content)
                .with_context(|| format!("cannot write a decoy for {guest}"))?;
            stored.insert(guest, host);
        }
        for (guest, item) in &mut self.items {
            if let Item::File(original) = item
                && let Some(host) = stored.remove(&*guest)
            {
                copy_mode(original, &host)?;
                *original = host;
            }
        }
        if let Some(guest) = stored.keys().nth(MAX_COVERED_FILES) {
            bail!(
                "more than {MAX_COVERED_FILES} read-only files hold secrets, such as {guest}; \
                 show the server a smaller folder"
            );
        }
        for (guest, host) in stored {
            let Some(mount) = self.mount_over(guest) else { continue };
            let below = guest[mount.guest.len()..].split('/').filter(|part| !part.is_empty());
            copy_mode(&below.fold(mount.host.clone(), |path, part| path.join(part)), &host)?;
            self.mounts.retain(|mount| mount.guest != *guest);
            self.mounts.push(Mount { host, guest: guest.clone(), writable: false });
        }
        Ok(())
    }

    /// Whether a share has brought something to `path`.
    pub fn holds(&self, path: &str) -> bool {
        self.items.iter().any(|(taken, _)| taken == path)
    }

    /// The mount that hides the world's own tree at `path`.
    pub fn mount_over(&self, path: &str) -> Option<&Mount> {
        let depth = |folder: &String| within(path, folder).then_some(folder.len());
        let copy = self.copies.iter().filter_map(depth).max();
        let mount = self.mounts.iter().max_by_key(|mount| depth(&mount.guest))?;
        (depth(&mount.guest) > copy).then_some(mount)
    }

    pub fn lay(&self, tree: &Tree) -> Result<()> {
        for (path, item) in &self.items {
            match item {
                Item::Folder => tree.make_folder(path),
                Item::File(host) => copy_file(host, path, tree),
                Item::Link(_) if !super::HAS_LINKS => Ok(()),
                Item::Link(text) => tree.link(path, text),
            }
            .with_context(|| format!("cannot make a private copy of {path}"))?;
        }
        Ok(())
    }
}

fn check_size(share: &Share, entries: usize, bytes: u64) -> Result<()> {
    if entries > MAX_COPIED_ENTRIES || bytes > MAX_COPIED_BYTES {
        bail!(
            "{path} is too big for a private copy (over {MAX_COPIED_ENTRIES} files or {} MB). \
             Name a smaller folder, or show it read-only with `--mount {path}`",
            MAX_COPIED_BYTES >> 20,
            path = share.host.display(),
        );
    }
    Ok(())
}

/// Lets any user that an engine picks read `copy`, and run it if `original` can be run.
#[cfg(unix)]
fn copy_mode(original: &Path, copy: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let is_program = fs::metadata(original).is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
    fs::set_permissions(copy, fs::Permissions::from_mode(if is_program { 0o755 } else { 0o644 }))
}

#[cfg(not(unix))]
fn copy_mode(_: &Path, _: &Path) -> io::Result<()> {
    Ok(())
}

pub(super) fn copy_file(host: &Path, path: &str, tree: &Tree) -> io::Result<()> {
    // A file that has gone, or that the user may not read, is left out.
    let Ok(mut source) = fs::File::open(host) else { return Ok(()) };
    let metadata = source.metadata()?;
    #[cfg(unix)]
    let executable = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
    #[cfg(not(unix))]
    let executable = false;
    let mut copy = tree.create(path, executable)?.into_std();
    io::copy(&mut source, &mut copy)?;
    // Bytecode caches and build tools compare times.
    copy.set_modified(metadata.modified()?)
}
