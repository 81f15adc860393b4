//! Private, writable layers over the folders of a read-only install that the program writes to.
//!
//! A layer is one folder: a copy of its files, with its subfolders and native libraries mounted as
//! before. That needs no overlay file system, which not every engine can mount.

use std::{fs, io, path::PathBuf};

use super::{World, shares::copy_file};
use crate::{
    Confinement, Event, Mount, Outcome, ShareMode, changed_path,
    guest_path::{join, parent, parts, within},
    lock,
};

const MAX_LAYERS: usize = 8;
/// A large `site-packages` has several hundred.
const MAX_KEPT: usize = 1024;
const MAX_ENTRIES: usize = 4096;
const MAX_BYTES: u64 = 64 << 20;
/// A change to such a file is no log or cache, and is not helped along.
const CODE: [&str; 9] = [".js", ".mjs", ".cjs", ".ts", ".py", ".pyc", ".pth", ".so", ".node"];
/// One of these alone can be larger than a layer may be.
const LIBRARIES: [&str; 2] = [".so", ".node"];

pub(super) struct Layer {
    guest: String,
    host: PathBuf,
    /// What stays read-only.
    kept: Vec<Mount>,
}

impl World {
    /// Lays a layer wherever `events` show that a write to the install failed. Returns whether it
    /// added any. They show from the next start on.
    pub fn make_writable(&self, events: &[Event]) -> bool {
        let failed = events.iter().filter(|event| event.outcome == Outcome::Failed);
        let (mut added, mut tried) = (false, Vec::new());
        for (_, path) in failed.filter_map(|event| changed_path(&event.effect)) {
            let Some((guest, host)) = self.installed_folder_of(&path) else { continue };
            // Listing a large folder for each of many failed writes would stall the audit.
            if tried.contains(&guest) {
                continue;
            } else if tried.len() == 2 * MAX_LAYERS {
                break;
            }
            tried.push(guest.clone());
            let mut layers = lock(&self.layers);
            if layers.len() < MAX_LAYERS && layers.iter().all(|layer| layer.guest != guest) {
                let mut layer = Layer { guest, host, kept: Vec::new() };
                if self.lay_layer(&mut layer).is_ok() {
                    layers.push(layer);
                    added = true;
                }
            }
        }
        added
    }

    /// The nearest folder above `path` that exists, inside and on the host, if it is of an install.
    fn installed_folder_of(&self, path: &str) -> Option<(String, PathBuf)> {
        let is_code = path.contains("/__pycache__") || CODE.iter().any(|end| path.ends_with(end));
        let holders = self.spec.shares.iter().filter(|share| within(path, &share.guest));
        let share = holders.max_by_key(|share| share.guest.len())?;
        let is_install = share.mode == ShareMode::ReadOnly
            && (!share.granted || super::search::is_install(&share.host));
        if is_code || !is_install || self.confinement() != Confinement::Closed {
            return None;
        }
        let mount = self.shared.mount_over(parent(path))?;
        let (mut guest, mut host) = (mount.guest.clone(), mount.host.clone());
        for part in parts(&parent(path)[mount.guest.len()..]) {
            // A link could lead to a folder that nobody chose to share.
            if !fs::symlink_metadata(host.join(part)).is_ok_and(|found| found.is_dir()) {
                break;
            }
            (guest, host) = (join(&guest, part), host.join(part));
        }
        Some((guest, host))
    }

    fn lay_layer(&self, layer: &mut Layer) -> io::Result<()> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        layer.kept.clear();
        for entry in fs::read_dir(&layer.host)?.flatten() {
            let guest = join(&layer.guest, &crate::guest_path::name(&entry.file_name()));
            // That includes each file whose secrets are covered.
            let is_taken = self.shared.mounts.iter().any(|mount| mount.guest == guest)
                || self.shared.copies.contains(&guest);
            let found = entry.metadata()?;
            let is_library = found.is_file() && LIBRARIES.iter().any(|end| guest.ends_with(end));
            if (found.is_dir() || is_library) && !is_taken {
                layer.kept.push(Mount { host: entry.path(), guest, writable: false });
            } else if (found.is_file() || found.is_symlink()) && !is_taken {
                bytes += found.len();
                entries.push((entry.path(), guest));
            }
            if layer.kept.len() > MAX_KEPT || entries.len() > MAX_ENTRIES || bytes > MAX_BYTES {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
        }
        self.tree.make_mount_point(&layer.guest, true)?;
        entries.iter().try_for_each(|(host, guest)| match fs::read_link(host) {
            Ok(text) => self.tree.link(guest, text),
            Err(_) => copy_file(host, guest, &self.tree),
        })
    }

    /// Lays the layers anew in a tree that has been cleared.
    pub(super) fn lay_layers(&self) -> io::Result<()> {
        lock(&self.layers).iter_mut().try_for_each(|layer| self.lay_layer(layer))
    }

    /// Of two mounts at one path the later wins, so a layer follows the subfolder that it replaces.
    /// Each comes with whether it is a folder.
    pub(super) fn layer_mounts(&self) -> Vec<(Mount, bool)> {
        let layers = lock(&self.layers);
        let writable = layers.iter().map(|Layer { guest, .. }| Mount {
            host: self.tree.host_path(guest),
            guest: guest.clone(),
            writable: true,
        });
        let kept = layers.iter().flat_map(|layer| &layer.kept);
        let kept = kept.map(|mount| (mount.clone(), mount.host.is_dir()));
        kept.chain(writable.map(|mount| (mount, true))).collect()
    }

    /// Whether the program finds `path` in a layer, and not on the host.
    pub(super) fn is_in_layer(&self, path: &str) -> bool {
        lock(&self.layers).iter().any(|layer| {
            within(path, &layer.guest)
                && !layer.kept.iter().any(|mount| within(path, &mount.guest))
                && self.shared.mount_over(path).is_some_and(|it| within(&layer.guest, &it.guest))
        })
    }
}
