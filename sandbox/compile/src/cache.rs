//! Compiled code on disk: one file for each component, named by its content and the engine's
//! settings, and holding a checksum followed by wasmtime's own serialisation.

use std::{
    fs::{self, File, TryLockError},
    hash::{Hash, Hasher},
    io::Write,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use sha2::{Digest, Sha256};
use wasmtime::component::Component;

use crate::engine;

/// The number is the version of the format, so that releases can share a cache folder.
const FOLDER: &str = "compiled-1";
const EXTENSION: &str = "cwasm";
const MAX_BYTES: u64 = 2 << 30;
/// A process that was suspended while compiling must not hold up the others for ever.
const MAX_WAIT: Duration = Duration::from_secs(300);
const LEFTOVER_AGE: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Entry {
    folder: PathBuf,
    path: PathBuf,
}

impl Entry {
    /// `None` if the folder cannot be used.
    pub fn new(cache_dir: &Path, wasm: &[u8]) -> Option<Self> {
        let folder = cache_dir.join(FOLDER);
        make_private(&folder)?;
        let mut key = KeyHasher(Sha256::new());
        engine().precompile_compatibility_hash().hash(&mut key);
        key.write(wasm);
        let path = folder.join(hex::encode(key.0.finalize())).with_extension(EXTENSION);
        Some(Self { folder, path })
    }

    #[allow(unsafe_code)]
    pub fn load(&self) -> Option<Component> {
        let content = fs::read(&self.path).ok()?;
        let (checksum, code) = content.split_first_chunk()?;
        if crc32fast::hash(code) != u32::from_le_bytes(*checksum) {
            return None;
        }
        // SAFETY: `code` must be the unaltered output of `Component::serialize`. Only this user
        // can write to the folder, and the checksum rules out accidental damage.
        let component = unsafe { Component::deserialize(engine(), code) }.ok()?;
        // Eviction goes by this time.
        let file = File::options().write(true).open(&self.path);
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
        Some(component)
    }

    /// Waits until nobody else is compiling this component. The turn ends when the file closes.
    pub fn wait_for_turn(&self) -> Option<File> {
        let lock = File::create(self.path.with_extension("lock")).ok()?;
        let start = Instant::now();
        while matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) && start.elapsed() < MAX_WAIT
        {
            std::thread::sleep(Duration::from_millis(10));
        }
        Some(lock)
    }

    pub fn store(&self, component: &Component) -> anyhow::Result<()> {
        let code = component.serialize()?;
        evict(&self.folder, MAX_BYTES.saturating_sub(code.len() as u64));
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&crc32fast::hash(&code).to_le_bytes())?;
        file.write_all(&code)?;
        file.persist(&self.path)?;
        Ok(())
    }
}

/// The entries are machine code that we run, so nobody else may be able to write them.
#[cfg(unix)]
fn make_private(folder: &Path) -> Option<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    fs::create_dir_all(folder.parent()?).ok()?;
    let _ = fs::DirBuilder::new().mode(0o700).create(folder);
    let metadata = fs::metadata(folder).ok()?;
    let is_ours = metadata.uid() == nix::unistd::geteuid().as_raw();
    (metadata.is_dir() && is_ours && metadata.mode() & 0o022 == 0).then_some(())
}

#[cfg(not(unix))]
fn make_private(folder: &Path) -> Option<()> {
    fs::create_dir_all(folder).ok()
}

/// Keeps the most recently used entries that fit in `room`, and removes what killed runs left.
fn evict(folder: &Path, room: u64) {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = files
        .filter_map(|file| {
            let metadata = file.metadata().ok()?;
            let age = metadata.modified().ok()?.elapsed().unwrap_or_default();
            Some((age, metadata.len(), file.path()))
        })
        .collect();
    files.sort();
    let mut used = 0;
    for (age, size, path) in files {
        let is_wanted = if path.extension().is_some_and(|extension| extension == EXTENSION) {
            used += size;
            used <= room
        } else {
            age < LEFTOVER_AGE
        };
        if !is_wanted {
            let _ = fs::remove_file(path);
        }
    }
}

struct KeyHasher(Sha256);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// The key is the whole digest, which does not fit here.
    fn finish(&self) -> u64 {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::component;

    const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

    #[test]
    fn a_damaged_entry_is_replaced() {
        let dir = tempfile::tempdir().unwrap();
        let entry = Entry::new(dir.path(), EMPTY_COMPONENT).unwrap();
        component(EMPTY_COMPONENT, Some(dir.path())).unwrap();
        let good = fs::read(&entry.path).unwrap();
        let mut flipped = good.clone();
        flipped[good.len() / 2] ^= 1;

        for damaged in [&flipped, &good[..good.len() / 2], &[]] {
            fs::write(&entry.path, damaged).unwrap();
            assert!(entry.load().is_none());
            component(EMPTY_COMPONENT, Some(dir.path())).unwrap();
            assert!(entry.load().is_some());
        }
    }

    #[test]
    fn racing_callers_all_succeed_and_leave_one_entry() {
        let dir = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| component(EMPTY_COMPONENT, Some(dir.path())).unwrap());
            }
        });
        let entry = Entry::new(dir.path(), EMPTY_COMPONENT).unwrap();
        assert!(entry.load().is_some());
        assert_eq!(fs::read_dir(&entry.folder).unwrap().count(), 2, "the entry and its lock");
    }

    #[test]
    fn a_cache_that_cannot_be_written_is_no_failure() {
        let dir = tempfile::tempdir().unwrap();
        let entry = Entry::new(dir.path(), EMPTY_COMPONENT).unwrap();
        fs::create_dir(&entry.path).unwrap();
        component(EMPTY_COMPONENT, Some(dir.path())).unwrap();
        assert_eq!(fs::read_dir(&entry.folder).unwrap().count(), 2, "no partial file stays");

        let file = tempfile::NamedTempFile::new().unwrap();
        component(EMPTY_COMPONENT, Some(file.path())).unwrap();
    }

    #[cfg(unix)]
    #[test]
    fn a_folder_that_others_can_write_is_not_used() {
        use std::os::unix::fs::PermissionsExt;

        let dir = tempfile::tempdir().unwrap();
        let folder = Entry::new(dir.path(), EMPTY_COMPONENT).unwrap().folder;
        fs::set_permissions(folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(Entry::new(dir.path(), EMPTY_COMPONENT).is_none());
    }

    #[test]
    fn eviction_drops_the_oldest_entries_and_old_leftovers() {
        let dir = tempfile::tempdir().unwrap();
        let files = [("new.cwasm", 1), ("old.cwasm", 2), (".tmp-live", 0), (".tmp-dead", 48)];
        for (name, hours) in files {
            let mut file = File::create(dir.path().join(name)).unwrap();
            file.write_all(&[0; 10]).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
        }
        evict(dir.path(), 15);
        let kept = files.map(|(name, _)| dir.path().join(name).exists());
        assert_eq!(kept, [true, false, true, false]);
    }
}
