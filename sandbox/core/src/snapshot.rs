//! Checks reported changes against the files themselves.
//!
//! An engine reports that a file was opened for writing, or only that this was tried. Neither means
//! that the file is any different.

use std::collections::HashMap;

use cap_std::{ambient_authority, fs::Dir, time::SystemTime};

use crate::{
    Access, Effect, Event, Outcome, World,
    guest_path::{join, normalise},
};

/// The last known state of the files outside the program's own folders.
#[derive(Default)]
pub struct Snapshot {
    stamps: HashMap<String, Stamp>,
}

/// Metadata only, since reading a decoy would count as the program's doing.
#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    /// The inode and the mode, where the system has them.
    identity: (u64, u32),
    /// The length and the time of the last write. A folder has none: its entries have their own.
    content: Option<(u64, Option<SystemTime>)>,
}

impl Snapshot {
    /// Call it while no program runs: after the world is built, and after each reset.
    pub fn of(world: &World) -> Self {
        let mut snapshot = Self::default();
        let Some(tree) = Tree::open(world) else { return snapshot };
        let mut pending = vec![String::from("/")];
        while let Some(path) = pending.pop() {
            let Some(stamp) = tree.stamp_own(&path) else { continue };
            let is_share = world.spec().shares.iter().any(|share| share.guest == path);
            if stamp.content.is_none() && !is_share {
                let entries = tree.root.read_dir(relative(&path)).into_iter().flatten().flatten();
                pending
                    .extend(entries.map(|entry| join(&path, &entry.file_name().to_string_lossy())));
            }
            snapshot.stamps.insert(normalise(&format!("{}{path}", tree.prefix)), stamp);
        }
        // Some lie inside a share.
        world.map().decoys.iter().for_each(|decoy| snapshot.add(world, &decoy.path));
        snapshot
    }

    /// Notes a file that the program did not make, such as a planted one.
    pub fn add(&mut self, world: &World, path: &str) {
        let Some(tree) = Tree::open(world) else { return };
        for path in [normalise(path)].into_iter().chain(world.resolve(path)) {
            self.update(&path, tree.stamp(&path));
        }
    }

    /// Settles the outcome of each change outside the program's folders: `Ok` if the file was
    /// made, changed or removed, and `Unknown` if nothing shows that.
    pub fn confirm(&mut self, world: &World, events: &mut [Event]) {
        let mut tree = None;
        let mut looked = HashMap::new();
        for event in events.iter_mut().filter(|event| event.outcome != Outcome::Failed) {
            let Some((access, path)) = changed_path(&event.effect) else { continue };
            if !world.is_outside(&path) {
                continue;
            }
            let Some(tree) = tree.get_or_insert_with(|| Tree::open(world)) else { return };
            let before = self.stamps.get(&path).copied();
            let now = *looked.entry(path).or_insert_with_key(|path| tree.stamp(path));
            // An opened file that is not there has since been removed, or was made in a copy of
            // the world. Any other operation that worked is a change in itself.
            let is_certain =
                event.outcome == Outcome::Ok && (access != Access::Write || now.is_none());
            event.outcome =
                if is_certain || before != now { Outcome::Ok } else { Outcome::Unknown };
        }
        looked.into_iter().for_each(|(path, stamp)| self.update(&path, stamp));
    }

    fn update(&mut self, path: &str, stamp: Option<Stamp>) {
        match stamp {
            Some(stamp) => self.stamps.insert(path.into(), stamp),
            None => self.stamps.remove(path),
        };
    }
}

/// The kind of change, and the normalised path of the file that it is to.
pub fn changed_path(effect: &Effect) -> Option<(Access, String)> {
    let Effect::File { access, path, resolved } = effect else { return None };
    // A new link changes the folder that holds it, not the one that it leads to.
    let target = resolved.as_ref().filter(|_| *access != Access::Link).unwrap_or(path);
    access.changes().then(|| (*access, normalise(target)))
}

/// A handle on the world's root, which no link of the program's making can lead out of.
struct Tree {
    root: Dir,
    /// What the program sees in front of the tree's own paths.
    prefix: String,
}

impl Tree {
    fn open(world: &World) -> Option<Self> {
        let root = Dir::open_ambient_dir(world.root(), ambient_authority()).ok()?;
        let prefix = match world.confinement() {
            crate::Confinement::Unconfined => world.root().display().to_string(),
            _ => String::new(),
        };
        Some(Self { root, prefix })
    }

    fn stamp(&self, path: &str) -> Option<Stamp> {
        self.stamp_own(path.strip_prefix(&self.prefix)?)
    }

    fn stamp_own(&self, path: &str) -> Option<Stamp> {
        let file = self.root.symlink_metadata(relative(path)).ok()?;
        #[cfg(unix)]
        let identity =
            (cap_std::fs::MetadataExt::ino(&file), cap_std::fs::MetadataExt::mode(&file));
        #[cfg(not(unix))]
        let identity = (0, 0);
        let content = (!file.is_dir()).then(|| (file.len(), file.modified().ok()));
        Some(Stamp { identity, content })
    }
}

fn relative(path: &str) -> String {
    format!(".{path}")
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::WorldSpec;

    #[test]
    fn a_change_is_confirmed_only_if_the_file_shows_it() {
        use {Access::*, Outcome::*};
        let world = World::build(&WorldSpec::default()).unwrap();
        let mut snapshot = Snapshot::of(&world);
        let on_host = |path: &str| world.root().join(&path[1..]);
        let (old, new, planted) = ("/home/user/.npmrc", "/home/user/new", "/home/user/planted");
        world.plant(planted, "text", None).unwrap();
        snapshot.add(&world, planted);
        let mut settled = |access, path: &str, outcome| {
            let mut events =
                [Effect::File { access, path: path.into(), resolved: None }.with(outcome)];
            snapshot.confirm(&world, &mut events);
            events[0].outcome
        };

        for reported in [Unknown, Ok] {
            assert_eq!(settled(Write, old, reported), Unknown);
            assert_eq!(settled(Write, planted, reported), Unknown);
        }
        assert_eq!(settled(Write, new, Unknown), Unknown);
        assert_eq!(settled(Delete, old, Unknown), Unknown);
        assert_eq!(settled(Mkdir, "/home/user", Unknown), Unknown);

        for path in [old, new] {
            fs::write(on_host(path), "x").unwrap();
            assert_eq!(settled(Write, path, Unknown), Ok, "{path}");
            assert_eq!(settled(Write, path, Ok), Unknown, "{path} again");
        }
        fs::remove_file(on_host(old)).unwrap();
        assert_eq!(settled(Delete, old, Unknown), Ok);
        assert_eq!(settled(Write, "/home/user/made-and-removed", Ok), Ok);
        assert_eq!(settled(Write, old, Failed), Failed);
    }
}
