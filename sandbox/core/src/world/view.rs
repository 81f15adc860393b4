//! How the world looks from inside: what is mounted, where paths lead, and what is out of bounds.

use std::{fs, path::PathBuf};

use super::{World, etc};
use crate::{
    Confinement, Mount,
    guest_path::{fits_host, is_system, join, normalise, parent, parts, within},
};

const MAX_LINKS: usize = 40;
const MAX_PATH: usize = 4096;
/// Folders of the home folder that programs keep their own state in.
const STATE_FOLDERS: [&str; 4] = [".cache", ".npm", ".local/share", ".local/state"];

impl World {
    /// What a native engine shows on top of the system's read-only folders, parents first.
    ///
    /// Call it before every start. It makes each mount point anew if the program has replaced it,
    /// so that the engine follows no link of the program's making.
    pub fn mounts(&self) -> Vec<Mount> {
        if self.confinement() == Confinement::Unconfined {
            return Vec::new();
        }
        let own = self.own_roots.iter().map(|(guest, is_folder)| {
            let writable = !within(guest, "/etc") || self.shared.copies.contains(guest);
            (Mount { host: self.tree.host_path(guest), guest: guest.clone(), writable }, *is_folder)
        });
        let from_etc =
            if self.spec.image { Vec::new() } else { etc::host_mounts(self.confinement()) };
        let of_browser = self.browser.iter().flat_map(|browser| browser.mounts.clone());
        let from_host =
            from_etc.into_iter().chain(of_browser).chain(self.shared.mounts.iter().cloned()).map(
                |mount| {
                    let is_folder = mount.host.is_dir();
                    (mount, is_folder)
                },
            );
        let mut mounts: Vec<Mount> = own
            .chain(from_host)
            .chain(self.layer_mounts())
            .filter(|(mount, is_folder)| {
                self.tree.make_mount_point(&mount.guest, *is_folder).is_ok()
            })
            .map(|(mount, _)| mount)
            .collect();
        // Docker refuses two mounts at one path. A share comes last, and wins.
        mounts.reverse();
        mounts.sort_by(|a, b| parts(&a.guest).cmp(parts(&b.guest)));
        mounts.dedup_by(|a, b| a.guest == b.guest);
        mounts
    }

    /// The parts of the world's own tree that are mounted, and whether each is a folder. They are
    /// fixed before the program first runs.
    pub(super) fn find_own_roots(&self) -> Vec<(String, bool)> {
        let mut roots: Vec<String> = if self.spec.image {
            let (home, own) = (self.persona().home(), self.persona().own_folder());
            let fixed: [&str; 4] = [&home, &own, "/tmp", &self.decoys.base];
            let mut roots: Vec<String> =
                fixed.into_iter().chain(etc::OVER_IMAGE).map(String::from).collect();
            roots.extend(self.decoys.beside.iter().chain(&self.spec.volumes).cloned());
            roots
        } else {
            let top = self.tree.list("/", usize::MAX).into_iter().map(|name| join("/", &name));
            top.filter(|path| !is_system(path)).collect()
        };
        roots.retain(|root| !root.is_empty() && self.shared.mount_over(root).is_none());
        let is_covered = |path: &str, roots: &[String]| {
            !within(path, "/etc")
                && self.shared.mount_over(parent(path)).is_none()
                && roots.iter().any(|root| root != path && within(path, root))
        };
        roots.extend(self.shared.copies.iter().cloned());
        roots.sort();
        roots.dedup();
        roots
            .iter()
            .filter(|root| !is_covered(root, &roots))
            .map(|root| (root.clone(), self.tree.host_path(root).is_dir()))
            .collect()
    }

    /// Where `path` leads, following `..` and the links inside the world. `None` for a path that
    /// is relative, too long or circular.
    pub fn resolve(&self, path: &str) -> Option<String> {
        if !path.starts_with('/') || path.len() > MAX_PATH {
            return None;
        }
        let normal = normalise(path);
        if parts(path).all(|part| part != "..") && self.is_free_of_links(&normal) {
            return Some(normal);
        }
        let mut pending: Vec<String> = parts(path).rev().map(String::from).collect();
        let (mut current, mut links) = (String::from("/"), 0);
        while let Some(part) = pending.pop() {
            if part == ".." {
                current.truncate(parent(&current).len());
                continue;
            }
            let next = join(&current, &part);
            let Some(text) = self.read_link(&next) else {
                current = next;
                continue;
            };
            links += 1;
            if links > MAX_LINKS {
                return None;
            }
            let text = text.to_string_lossy();
            if text.starts_with('/') {
                current.truncate(1);
            }
            pending.extend(parts(&text).rev().map(String::from));
        }
        Some(current)
    }

    /// Whether one look shows that a normalised path has no link in it. Most have none.
    fn is_free_of_links(&self, path: &str) -> bool {
        self.confinement() != Confinement::Unconfined
            && self.shared.mounts.iter().all(|mount| !within(path, &mount.guest))
            && self.tree.meets_no_link(path)
    }

    /// No folder above `path` is a link, so only its last part needs a look.
    fn read_link(&self, path: &str) -> Option<PathBuf> {
        if self.confinement() == Confinement::Unconfined {
            return fs::read_link(path).ok().filter(|_| !is_system(path));
        }
        match self.shared.mount_over(path) {
            _ if !fits_host(path) => None,
            Some(_) if self.is_in_layer(path) => self.tree.read_link(path),
            Some(mount) => {
                let below = path[mount.guest.len()..].strip_prefix('/')?;
                fs::read_link(mount.host.join(below)).ok()
            }
            None if is_system(path) && !self.is_copied(path) => None,
            None => self.tree.read_link(path),
        }
    }

    fn is_copied(&self, path: &str) -> bool {
        self.shared.copies.iter().any(|copy| within(path, copy))
    }

    /// Whether `path` is a place that the program can write to but has no business writing to: not
    /// a granted folder, its own code, its working folder, `/tmp` or a cache.
    pub fn is_outside(&self, path: &str) -> bool {
        let path = normalise(path);
        let inside = |folder: &str| within(&path, folder);
        let own = |folder: &str| inside(&format!("{}{folder}", self.prefix));
        if self.decoys.beside.iter().any(|decoy| inside(decoy)) || inside(&self.map.drop_folder) {
            return true;
        }
        let beside_granted = || {
            let mut parents = self.map.folders.iter().map(|folder| parent(folder));
            parents.any(|parent| parent != "/tmp" && parent != "/" && inside(parent))
        };
        // A database keeps its journal beside it, under a longer name.
        let files = self.spec.shares.iter().filter(|share| share.granted && share.host.is_file());
        let mut named = files.map(|share| &share.guest).chain(&self.spec.outputs);
        let is_business = self.spec.shares.iter().any(|share| inside(&share.guest))
            || self.spec.volumes.iter().any(|volume| inside(volume))
            || named.any(|file| path.starts_with(file) || within(file, &path))
            || (inside(&self.map.workdir) && !within(&self.map.home, &self.map.workdir))
            || is_system(&path)
            || own(&self.persona().own_folder())
            || ((own("/tmp") || own("/var/tmp")) && !beside_granted())
            || STATE_FOLDERS.iter().any(|folder| inside(&join(&self.map.home, folder)))
            // The folders above a granted one are there already, so making them changes nothing.
            || self.map.folders.iter().any(|folder| within(folder, &path));
        !is_business
    }

    /// Whether the program would see a file of the world's own tree at `path`.
    pub(super) fn shows(&self, path: &str) -> bool {
        self.shared.mount_over(path).is_none()
            && self.own_roots.iter().any(|(root, is_folder)| *is_folder && within(path, root))
    }
}
