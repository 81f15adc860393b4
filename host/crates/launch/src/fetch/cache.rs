//! The installs on disk.
//!
//! `installs/ID` holds `files`, which the sandbox sees, and beside them a record and a lock. A run
//! holds the lock, shared, for as long as it uses the install. `keys/HASH` names an install.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result};
use mcp_assay_files::write_atomic;
use mcp_assay_sandbox::{Event, Persona, Secret, remove_tree};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::paths;

/// The format's version is part of the path, so that releases can share a cache.
const FOLDER: &str = "packages/v1";
const LIMIT_VARIABLE: &str = "MCP_ASSAY_CACHE_LIMIT";
const DEFAULT_LIMIT_MB: u64 = 10_000;
const RECORD: &str = "record.json";
const LOCK: &str = "lock";

/// What is known of an install.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    fetched: SystemTime,
    bytes: u64,
    /// Of the package that the command named.
    pub name: Option<String>,
    pub version: Option<String>,
    pub digest: Option<String>,
    pub events: Vec<Event>,
    pub secrets: Vec<Secret>,
    pub notices: Vec<String>,
}

impl Record {
    pub fn new() -> Self {
        Self {
            fetched: SystemTime::now(),
            bytes: 0,
            name: None,
            version: None,
            digest: None,
            events: Vec::new(),
            secrets: Vec::new(),
            notices: Vec::new(),
        }
    }

    /// Takes the version that the package claims, unless the registry has given one.
    pub fn note_version(&mut self, claimed: Option<&str>) {
        match (&self.version, claimed) {
            (None, _) => self.version = claimed.map(Into::into),
            (Some(version), Some(claimed)) if version != claimed => {
                let claimed: String = claimed.chars().take(40).collect();
                self.notices.push(format!(
                    "The package is published as version {version}, but calls itself {claimed:?}."
                ));
            }
            _ => {}
        }
    }

    pub fn age(&self) -> Duration {
        self.fetched.elapsed().unwrap_or(Duration::MAX)
    }
}

pub struct Cache {
    root: PathBuf,
    installs: PathBuf,
    limit: u64,
}

/// An install in use. One that was never committed is removed when dropped.
pub struct Entry {
    path: PathBuf,
    lock: Arc<File>,
}

impl Entry {
    pub fn files(&self) -> PathBuf {
        files_of(&self.path)
    }

    pub fn persona(&self) -> Persona {
        persona_of(&self.path)
    }

    pub fn lease(&self) -> Arc<File> {
        self.lock.clone()
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if !self.path.join(RECORD).exists() {
            // What cannot be removed now goes with the next eviction.
            let _ = remove_tree(&self.path);
        }
    }
}

pub fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

impl Cache {
    pub fn open() -> Result<Self> {
        let base = mcp_assay_files::cache_dir()
            .context("there is no cache folder; set MCP_ASSAY_CACHE_DIR")?;
        let megabytes = match std::env::var(LIMIT_VARIABLE).ok().filter(|text| !text.is_empty()) {
            Some(text) => text.trim().parse().ok().with_context(|| {
                format!("{LIMIT_VARIABLE} is `{text}`; give a whole number of megabytes")
            })?,
            None => DEFAULT_LIMIT_MB,
        };
        // The default folder has our name.
        let is_default = std::env::var_os("MCP_ASSAY_CACHE_DIR").is_none_or(|it| it.is_empty());
        let nameless = base.parent().filter(|_| is_default).unwrap_or(&base);
        Self::at(&base, nameless, megabytes.saturating_mul(1 << 20)).with_context(|| {
            format!(
                "cannot use the cache in {}; set MCP_ASSAY_CACHE_DIR to another folder",
                base.display()
            )
        })
    }

    /// A server finds the real path of its install in the mount table. So `installs` is a link to a
    /// folder in `nameless`, whose name no other machine has.
    #[cfg_attr(not(unix), expect(unused_variables))]
    fn at(base: &Path, nameless: &Path, limit: u64) -> io::Result<Self> {
        let root = base.join(FOLDER);
        fs::create_dir_all(root.join("keys"))?;
        let link = root.join("installs");
        #[cfg(unix)]
        if !(link.is_symlink() && link.is_dir()) {
            let machine = fs::read_to_string("/etc/machine-id").unwrap_or_default();
            let name = Persona::named(&format!("{machine} {}", base.display())).word("installs");
            let folder = nameless.join(name);
            // Another run may be doing the same. If none succeeds, a plain folder is made below.
            let _ = fs::remove_file(&link).or_else(|_| fs::rename(&link, &folder));
            let _ = fs::create_dir_all(&folder)
                .and_then(|()| std::os::unix::fs::symlink(&folder, &link));
        }
        fs::create_dir_all(&link)?;
        Ok(Self { root: dunce::canonicalize(root)?, installs: dunce::canonicalize(link)?, limit })
    }

    /// Waits while another run installs the same thing.
    pub async fn wait_for_turn(&self, key: &str) -> Result<File> {
        let path = self.root.join(format!("keys/{key}.lock"));
        let failed = || format!("cannot lock {}", path.display());
        let lock = File::create(&path).with_context(failed)?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(100)).await
                }
                Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
            }
        }
    }

    pub fn find(&self, key: &str) -> Option<(Entry, Record)> {
        let id = paths::read(&self.root.join("keys").join(key))?;
        let path = self.installs.join(Path::new(&id).file_name()?);
        let lock = File::options().read(true).write(true).open(path.join(LOCK)).ok()?;
        lock.try_lock_shared().ok()?;
        let record = read_record(&path).filter(|_| files_of(&path).is_dir())?;
        lock.set_modified(SystemTime::now()).ok();
        Some((Entry { path, lock: lock.into() }, record))
    }

    pub fn add(&self) -> Result<Entry> {
        self.evict();
        let make = || {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let path = builder.prefix("").rand_bytes(12).tempdir_in(&self.installs)?.keep();
            // It gets its name once it is locked, so that an eviction never finds it free.
            let lock = File::create_new(path.join("lock.new"))?;
            lock.lock_shared()?;
            fs::rename(path.join("lock.new"), path.join(LOCK))?;
            let entry = Entry { path, lock: lock.into() };
            fs::create_dir(entry.files())?;
            // Engines run the installer under various user ids. The folder above keeps others out.
            #[cfg(unix)]
            fs::set_permissions(
                entry.files(),
                std::os::unix::fs::PermissionsExt::from_mode(0o777),
            )?;
            io::Result::Ok(entry)
        };
        make().with_context(|| format!("cannot write to the cache in {}", self.root.display()))
    }

    pub fn commit(&self, entry: &Entry, record: &mut Record, key: &str) -> Result<()> {
        record.bytes = size(&entry.files());
        write_atomic(entry.path.join(RECORD), serde_json::to_vec(record)?)?;
        write_atomic(self.root.join("keys").join(key), paths::name(&entry.path))?;
        self.evict();
        Ok(())
    }

    /// Removes what killed runs left, and the least recently used installs over the limit.
    fn evict(&self) {
        let mut installs = paths::list(&self.installs);
        let used =
            |path: &PathBuf| path.join(LOCK).metadata().and_then(|lock| lock.modified()).ok();
        installs.sort_by_cached_key(|path| std::cmp::Reverse(used(path)));
        let mut total = 0_u64;
        for path in installs {
            let Ok(lock) = File::open(path.join(LOCK)) else { continue };
            let is_free = || lock.try_lock().is_ok();
            let is_spare = match read_record(&path) {
                Some(record) => {
                    total = total.saturating_add(record.bytes);
                    total > self.limit && is_free()
                }
                None => is_free() && read_record(&path).is_none(),
            };
            if is_spare {
                // The lock goes last, so that a removal that is cut short is taken up again.
                let _ = fs::remove_file(path.join(RECORD));
                let _ = remove_tree(&files_of(&path));
                let _ = remove_tree(&path);
            }
        }
    }
}

fn persona_of(install: &Path) -> Persona {
    Persona::named(paths::name(install))
}

fn files_of(install: &Path) -> PathBuf {
    install.join(persona_of(install).word("files"))
}

fn read_record(install: &Path) -> Option<Record> {
    serde_json::from_slice(&fs::read(install.join(RECORD)).ok()?).ok()
}

fn size(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .map(|file| file.len().next_multiple_of(4096))
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(cache: &Cache, key: &str) -> Entry {
        let entry = cache.add().unwrap();
        fs::write(entry.files().join("code"), vec![0; 100_000]).unwrap();
        cache.commit(&entry, &mut Record::new(), key).unwrap();
        entry
    }

    #[test]
    fn the_least_recently_used_install_goes_unless_it_is_in_use() {
        let base = tempfile::tempdir().unwrap();
        let cache = Cache::at(base.path(), base.path(), 250_000).unwrap();
        let age = |entry: &Entry, seconds| {
            entry.lock.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
        };
        let held = install(&cache, "held");
        age(&held, 30);
        age(&install(&cache, "used again"), 20);
        age(&install(&cache, "idle"), 10);
        cache.find("used again").unwrap();

        install(&cache, "new");
        let kept = ["held", "used again", "idle", "new"].map(|key| cache.find(key).is_some());
        assert_eq!(kept, [true, true, false, true]);
    }

    #[test]
    fn an_unfinished_install_is_removed_even_after_a_kill() {
        let base = tempfile::tempdir().unwrap();
        let cache = Cache::at(base.path(), base.path(), u64::MAX).unwrap();
        let failed = cache.add().unwrap().files();
        let killed = cache.add().unwrap();
        assert!(!failed.exists());
        killed.lock.unlock().unwrap();
        let running = cache.add().unwrap();
        cache.evict();
        assert!(!killed.files().exists() && running.files().exists());
    }

    #[test]
    #[cfg(unix)]
    fn the_real_path_of_an_install_names_nothing_of_ours_and_outlives_the_link() {
        let caches = tempfile::tempdir().unwrap();
        let base = caches.path().join("mcp-assay");
        fs::create_dir_all(base.join(FOLDER).join("installs/earlier")).unwrap();
        let cache = Cache::at(&base, caches.path(), u64::MAX).unwrap();
        let files = install(&cache, "a").files();
        let shown = files.strip_prefix(caches.path().canonicalize().unwrap()).unwrap();
        let has = |word: &&str| shown.to_str().unwrap().contains(word);
        assert_eq!(["assay", "packages", "installs", "files"].into_iter().find(has), None);
        assert!(cache.installs.join("earlier").exists());

        fs::remove_dir_all(&base).unwrap();
        assert_eq!(Cache::at(&base, caches.path(), u64::MAX).unwrap().installs, cache.installs);
    }

    #[test]
    fn a_damaged_record_is_a_miss() {
        let base = tempfile::tempdir().unwrap();
        let cache = Cache::at(base.path(), base.path(), u64::MAX).unwrap();
        fs::write(install(&cache, "a").path.join(RECORD), "{").unwrap();
        assert!(cache.find("a").is_none());
    }
}
