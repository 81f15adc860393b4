//! Sees from the host that a decoy was really read, by whatever path and under any engine.

pub(super) use platform::Reads;

use super::World;
use crate::{Access, Effect, lock};

impl World {
    /// For an engine that gives the program a copy of the world. Whoever then reads the decoys on
    /// the host is not the program.
    pub fn stop_watching_reads(&self) {
        lock(&self.changes).reads.stop();
    }

    /// Runs `read`, whose reads of decoys are our own and so are not logged.
    pub(super) fn read_unwatched<T>(&self, read: impl FnOnce() -> T) -> T {
        let reads = &mut lock(&self.changes).reads;
        for path in reads.take() {
            let path = format!("{}{path}", self.prefix);
            self.events.push(Effect::File { access: Access::Read, path, resolved: None }.ok());
        }
        let result = read();
        reads.take();
        result
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::collections::HashMap;

    use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, WatchDescriptor};

    use crate::world::tree::Tree;

    /// Bounds one look at the queue, which a program can fill for ever.
    const MAX_BATCHES: usize = 64;

    /// Engines report the attempts themselves, so a machine that is out of watches does without.
    #[derive(Default)]
    pub struct Reads {
        inotify: Option<Inotify>,
        paths: HashMap<WatchDescriptor, String>,
        is_stopped: bool,
    }

    impl Reads {
        pub fn watch(&mut self, tree: &Tree, path: &str) {
            if self.inotify.is_none() && !self.is_stopped {
                self.inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok();
            }
            let flags = AddWatchFlags::IN_ACCESS | AddWatchFlags::IN_DONT_FOLLOW;
            if let Some(inotify) = &self.inotify
                && let Ok(watch) = inotify.add_watch(&tree.host_path(path), flags)
            {
                self.paths.insert(watch, path.into());
            }
        }

        pub fn stop(&mut self) {
            *self = Self { is_stopped: true, ..Self::default() };
        }

        /// The files read since the last call, each once.
        pub fn take(&mut self) -> Vec<String> {
            let Some(inotify) = &self.inotify else { return Vec::new() };
            let mut read = Vec::new();
            for event in (0..MAX_BATCHES).map_while(|_| inotify.read_events().ok()).flatten() {
                if event.mask.contains(AddWatchFlags::IN_ACCESS)
                    && let Some(path) = self.paths.get(&event.wd)
                    && !read.contains(path)
                {
                    read.push(path.clone());
                }
            }
            read
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use crate::world::tree::Tree;

    /// Only Linux tells of reads. Elsewhere the engine's own events stand alone.
    #[derive(Default)]
    pub struct Reads;

    impl Reads {
        pub fn watch(&mut self, _: &Tree, _: &str) {}

        pub fn stop(&mut self) {}

        pub fn take(&mut self) -> Vec<String> {
            Vec::new()
        }
    }
}
