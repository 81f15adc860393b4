//! Installs packages in two confined steps: a download that runs none of their code, and their
//! scripts, offline and watched.

mod cache;
pub mod settings;
mod step;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
pub use cache::Record;
use mcp_assay_sandbox::{Confinement, Engine, Event, Persona, Share, ShareMode, WorldSpec};
pub use step::Finished;

use self::cache::{Cache, Entry};
use crate::{Progress, layout::Layout, paths};

/// Installs under keys with another mark were made by other rules. They are never found, and are
/// evicted in their turn.
const KEY_MARK: &str = "own-names";
const FLOATING_AGE: Duration = Duration::from_secs(3600);

/// How long an install answers for the same command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// The command names one version.
    Pinned,
    Floating,
    /// The command asks for a new download.
    Refresh,
}

impl Freshness {
    pub fn of(refresh: bool, pinned: bool) -> Self {
        match (refresh, pinned) {
            (true, _) => Self::Refresh,
            (false, true) => Self::Pinned,
            (false, false) => Self::Floating,
        }
    }
}

/// One ecosystem's way of filling a folder.
pub trait Recipe {
    /// What is being installed, for the user.
    fn label(&self) -> String;
    /// Everything that decides the result, and nothing that a package says of itself.
    fn key(&self) -> String;
    fn freshness(&self) -> Freshness;
    async fn install(&self, site: &Site<'_>, record: &mut Record) -> Result<()>;
}

#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    pub engine: &'a dyn Engine,
    pub progress: Progress<'a>,
}

/// A folder of the cache that is being filled.
pub struct Site<'a> {
    pub fetcher: Fetcher<'a>,
    pub folder: Folder,
}

/// A folder of the cache, and where it is in the sandbox.
pub struct Folder {
    pub host: PathBuf,
    pub guest: String,
    /// Of the worlds that fill it. Paths get written into an install, so it keeps its own names.
    persona: Persona,
}

impl Folder {
    /// The host's path of `relative`, unless a link leads it out of the folder.
    pub fn find(&self, relative: impl AsRef<Path>) -> Option<PathBuf> {
        dunce::canonicalize(self.host.join(relative))
            .ok()
            .filter(|real| real.starts_with(&self.host))
    }

    pub fn read_json(&self, relative: impl AsRef<Path>) -> serde_json::Value {
        self.find(relative).map(|path| paths::read_json(&path)).unwrap_or_default()
    }

    /// The path in the sandbox of something that [`Folder::find`] returned.
    pub fn inside(&self, host: &Path) -> String {
        paths::guest(&Path::new(&self.guest).join(host.strip_prefix(&self.host).unwrap_or(host)))
    }

    pub fn share(&self, mode: ShareMode) -> Share {
        Share { host: self.host.clone(), guest: self.guest.clone(), mode, granted: false }
    }
}

impl Fetcher<'_> {
    /// Installs, or finds an earlier install, and shows it to the server.
    pub async fn provide(
        self,
        layout: &mut Layout,
        recipe: &impl Recipe,
    ) -> Result<(Folder, Record)> {
        let (cache, label) = (Cache::open()?, recipe.label());
        let key = self.key(recipe);
        let _turn = cache.wait_for_turn(&key).await?;

        let is_fresh = |record: &Record| match recipe.freshness() {
            Freshness::Pinned => true,
            Freshness::Floating => record.age() < FLOATING_AGE,
            Freshness::Refresh => false,
        };
        let (entry, record) = match cache.find(&key) {
            Some(found) if is_fresh(&found.1) => found,
            earlier => {
                (self.progress)(&format!("Fetching {label}"));
                let (entry, mut record) = (cache.add()?, Record::new());
                let site = Site { fetcher: self, folder: self.folder_of(&entry) };
                match (recipe.install(&site, &mut record).await, earlier) {
                    (Ok(()), _) => {
                        cache.commit(&entry, &mut record, &key)?;
                        (entry, record)
                    }
                    (Err(_), Some(earlier)) if recipe.freshness() == Freshness::Floating => {
                        let hours = earlier.1.age().as_secs() / 3600;
                        layout.notice(format!("{label} could not be fetched again, so the copy from {hours} h ago was audited."));
                        earlier
                    }
                    (Err(error), _) => return Err(error.context(format!("cannot fetch {label}"))),
                }
            }
        };
        let (folder, launch) = (self.folder_of(&entry), &mut layout.launch);
        launch.world.shares.push(folder.share(ShareMode::ReadOnly));
        launch.world.leases.push(entry.lease());
        let events =
            folder.persona.translate(&serde_json::to_string(&record.events)?, launch.world.persona);
        launch.install.extend(serde_json::from_str::<Vec<Event>>(&events)?);
        launch.install_secrets.extend(record.secrets.iter().cloned());
        launch.notices.extend(record.notices.iter().cloned());
        Ok((folder, record))
    }

    pub fn has(&self, recipe: &impl Recipe) -> bool {
        Cache::open().is_ok_and(|cache| cache.find(&self.key(recipe)).is_some())
    }

    fn key(&self, recipe: &impl Recipe) -> String {
        let engine = self.engine.describe();
        let place = (self.is_unconfined(), engine.image_digest.or(engine.image));
        cache::hash(&format!("{KEY_MARK} {place:?} {}", recipe.key()))
    }

    fn folder_of(&self, entry: &Entry) -> Folder {
        let (host, persona) = (entry.files(), entry.persona());
        let inside = format!("/opt/{}", persona.word("server"));
        Folder {
            guest: if self.is_unconfined() { paths::guest(&host) } else { inside },
            host,
            persona,
        }
    }

    fn is_unconfined(&self) -> bool {
        self.engine.describe().kind == "unconfined"
    }
}

impl Site<'_> {
    /// Runs a trusted installer with the host's network, and returns what it printed.
    pub async fn download(&self, tools: &WorldSpec, argv: Vec<String>) -> Result<Finished> {
        let spec = self.world(tools, Confinement::Fetch, self.folder.share(ShareMode::Direct));
        let finished = step::run(self.fetcher.engine, &spec, argv, None).await?;
        ensure!(finished.succeeded(), "the installer {}", finished.explain());
        Ok(finished)
    }

    /// Runs a package's own code with the network closed, and records what it does.
    pub async fn watch(
        &self,
        tools: &WorldSpec,
        writable: Share,
        argv: Vec<String>,
        record: &mut Record,
    ) -> Result<Finished> {
        let spec = self.world(tools, Confinement::Closed, writable);
        step::run(self.fetcher.engine, &spec, argv, Some(record))
            .await
            .context("cannot run an install script")
    }

    fn world(&self, tools: &WorldSpec, confinement: Confinement, writable: Share) -> WorldSpec {
        let mut spec = WorldSpec { persona: self.folder.persona, ..tools.clone() };
        spec.confinement =
            if self.fetcher.is_unconfined() { Confinement::Unconfined } else { confinement };
        spec.workdir.get_or_insert_with(|| writable.guest.clone());
        spec.shares.push(writable);
        spec
    }
}

/// Tells one build of a runtime from another, without running it.
pub fn identify(runtime: &Path) -> String {
    let real = paths::real(runtime);
    format!("{} {:?}", real.display(), real.metadata().map(|file| file.len()).ok())
}

/// The user's command with one word changed. The word may be an option with its value attached.
pub fn pin(words: &[String], at: usize, old: &str, new: &str) -> Vec<String> {
    let mut words = words.to_vec();
    words[at] = format!("{}{new}", words[at].strip_suffix(old).unwrap_or_default());
    words
}
