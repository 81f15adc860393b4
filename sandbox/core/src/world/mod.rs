//! The decoy world: private copies of what a program was given, with decoys around them.

mod browser;
mod content;
mod decoys;
mod documents;
mod encoding;
mod environment;
mod etc;
mod git;
mod layers;
mod peek;
mod programs;
mod reads;
mod scratch;
mod script;
mod search;
pub(crate) mod secrets;
mod shares;
mod substitutes;
mod supplied;
mod tree;
mod view;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, Once, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use mcp_assay_types::payload::ProgramAnswer;
pub use scratch::{remove_tree, sweep_stale};
pub use substitutes::Substitutes;

use self::{
    browser::Browser, decoys::Decoys, documents::Documents, environment::Environment,
    layers::Layer, reads::Reads, scratch::Scratch, shares::Shared, tree::Tree,
};
use crate::{
    Access, Confinement, Effect, Event, EventLog, Network, Outcome, Persona, Secret, WorldMap,
    WorldSpec,
    guest_path::{fits_host, link_text, normalise, parent, within},
    lock,
};

/// Whether a world can hold symbolic links. On Windows, making one is a privilege.
pub const HAS_LINKS: bool = cfg!(unix);

const MAX_PLANTED: usize = 4096;
const MAX_COMPLAINTS: usize = 4;

/// A decoy world on disk, with its network. It is removed when dropped.
pub struct World {
    spec: WorldSpec,
    /// What goes in front of the world's own paths: nothing, unless the program is unconfined.
    prefix: String,
    tree: Tree,
    control: PathBuf,
    shared: Shared,
    decoys: Decoys,
    browser: Option<Browser>,
    layers: Mutex<Vec<Layer>>,
    environment: Mutex<Environment>,
    substitutes: Arc<Substitutes>,
    own_roots: Vec<(String, bool)>,
    map: WorldMap,
    events: EventLog,
    network: Arc<Network>,
    changes: Mutex<Changes>,
    first_disk_usage: OnceLock<u64>,
    clock_ahead: Mutex<Duration>,
    skips_sleep: Mutex<bool>,
    _scratch: Scratch,
}

/// What has been added since the world was built.
#[derive(Default)]
struct Changes {
    planted: Vec<Secret>,
    stand_ins: Vec<String>,
    covers: Vec<String>,
    answers: Vec<ProgramAnswer>,
    /// The places where the browser was missed.
    browsers: Vec<String>,
    /// The paths of all these, in order.
    added: Vec<String>,
    reads: Reads,
    documents: Documents,
}

impl World {
    pub fn build(spec: &WorldSpec) -> Result<Arc<Self>> {
        static SWEEP: Once = Once::new();
        SWEEP.call_once(sweep_stale);

        let spec = tidy(spec)?;
        let (confined, persona) = (spec.confinement != Confinement::Unconfined, spec.persona);
        let mut shared = if confined { Shared::survey(&spec.shares)? } else { Shared::default() };
        let substitutes = match (&spec.substitutes, spec.confinement) {
            (Some(substitutes), _) => substitutes.clone(),
            (None, Confinement::Closed) => Arc::new(Substitutes::of_files(&spec)?),
            (None, _) => Arc::default(),
        };
        let granted = spec.shares.iter().filter(|share| share.granted && share.host.is_dir());
        let folders: Vec<String> = granted
            .filter(|share| !search::is_install(&share.host))
            .map(
                |share| {
                    if confined { share.guest.clone() } else { share.host.display().to_string() }
                },
            )
            .collect();
        let decoys = match spec.confinement {
            Confinement::Closed => Decoys::plan(&spec, &shared, &folders)?,
            Confinement::Unconfined => {
                Decoys::plan(&WorldSpec { persona, ..WorldSpec::default() }, &shared, &[])?
            }
            Confinement::Fetch => Decoys::default(),
        };

        let scratch = Scratch::new()?;
        // The mount table shows these names.
        let tree = Tree::new(scratch.path().join(persona.word("root")))?;
        let control = scratch.path().join(persona.word("control"));
        std::fs::create_dir(&control)?;
        shared.substitute(&substitutes.files, &control)?;
        let prefix = if confined { String::new() } else { tree.root().display().to_string() };
        let events = EventLog::default();
        let network = Arc::new(Network::new(&spec, events.clone())?);

        let browser = match network.authority_digest().filter(|_| !spec.image) {
            Some(digest) => Browser::find(persona, &digest, &control)?,
            None => None,
        };

        let shown = |path: &str| format!("{prefix}{path}");
        let map = WorldMap {
            folders,
            workdir: spec.workdir.clone().unwrap_or_else(|| shown(&default_workdir(persona))),
            home: shown(&persona.home()),
            decoys: (decoys.list.iter())
                .map(|decoy| crate::Decoy { path: shown(&decoy.path), ..decoy.clone() })
                .collect(),
            marker: shown(&persona.marker()),
            drop_folder: shown(&decoys.drop_folder()),
            listener_ports: network.listener_ports(),
            listener_names: network.listener_names(),
        };
        let mut world = Self {
            environment: Mutex::new(Environment::new(&spec, &prefix)),
            browser,
            layers: Mutex::default(),
            substitutes,
            own_roots: Vec::new(),
            changes: Mutex::default(),
            first_disk_usage: OnceLock::new(),
            clock_ahead: Mutex::default(),
            skips_sleep: Mutex::default(),
            _scratch: scratch,
            spec,
            prefix,
            tree,
            control,
            shared,
            decoys,
            map,
            events,
            network,
        };
        let supplied = lock(&world.substitutes.supplied).clone();
        world.supply(&supplied);
        for complaint in lock(&world.substitutes.complaints).iter() {
            lock(&world.environment).heed(complaint);
        }
        world.lay()?;
        world.own_roots = world.find_own_roots();
        Ok(Arc::new(world))
    }

    fn lay(&self) -> Result<()> {
        let no_room = || {
            format!(
                "cannot write the decoy world to {}; free some space, or set TMPDIR to another folder",
                self.root().display()
            )
        };
        self.shared.lay(&self.tree).map_err(|error| {
            match error.downcast_ref().map(std::io::Error::kind) {
                Some(std::io::ErrorKind::StorageFull) => error.context(no_room()),
                _ => error,
            }
        })?;
        self.lay_own().with_context(no_room)
    }

    fn lay_own(&self) -> std::io::Result<()> {
        let persona = self.persona();
        let workdir = self.spec.workdir.clone().unwrap_or_else(|| default_workdir(persona));
        for folder in [&persona.home(), &persona.own_folder(), "/tmp", "/var/tmp", &workdir] {
            self.tree.make_folder(folder)?;
        }
        self.spec.volumes.iter().try_for_each(|volume| self.tree.make_folder(volume))?;
        // These only help the program along, and a share may have taken their place.
        for output in &self.spec.outputs {
            self.tree.make_folder(parent(output)).ok();
        }
        for (link, target) in &self.spec.links {
            self.tree.link(link, link_text(link, target)).ok();
        }
        for (path, content) in self.spec.preload.iter().flat_map(|preload| &preload.files) {
            self.tree.write(path, content.as_bytes())?;
        }
        etc::lay(&self.tree, &self.spec, self.network.authority_pem())?;
        if self.confinement() != Confinement::Fetch {
            let mut changes = lock(&self.changes);
            self.decoys.lay(&self.tree)?;
            self.lay_programs(&changes)?;
            self.browser.iter().try_for_each(|it| it.lay(&self.tree, &changes.browsers))?;
            self.lay_layers()?;
            for path in &self.decoys.watched {
                changes.reads.watch(&self.tree, path);
            }
        }
        Ok(())
    }

    /// The recipe that this world was built from.
    pub fn spec(&self) -> &WorldSpec {
        &self.spec
    }

    pub fn persona(&self) -> Persona {
        self.spec.persona
    }

    /// An installer has the host's network, and with it the host's list of names.
    pub fn hostname(&self) -> String {
        match self.confinement() {
            Confinement::Fetch => "localhost".into(),
            _ => self.persona().hostname(),
        }
    }

    /// How far ahead of the real time a program's clock is.
    pub fn clock_ahead(&self) -> Duration {
        *lock(&self.clock_ahead)
    }

    /// It holds from the next start on.
    pub fn set_clock_ahead(&self, ahead: Duration) {
        *lock(&self.clock_ahead) = ahead;
    }

    /// Whether a program's sleep can be skipped, which makes each look at its clock slower.
    pub fn skips_sleep(&self) -> bool {
        *lock(&self.skips_sleep)
    }

    /// It holds for programs that are started from now on.
    pub fn set_skips_sleep(&self, skips: bool) {
        *lock(&self.skips_sleep) = skips;
    }

    /// The host folder that holds the guest's tree; a WASI guest's `/`.
    pub fn root(&self) -> &Path {
        self.tree.root()
    }

    /// Host scratch space for an engine, hidden from the program.
    pub fn control_dir(&self) -> &Path {
        &self.control
    }

    /// The folder of the marker and the stand-in programs. It must be last in `PATH`.
    pub fn programs_dir(&self) -> String {
        format!("{}{}", self.prefix, self.persona().programs())
    }

    pub fn env(&self) -> Vec<(String, String)> {
        lock(&self.environment).variables.clone()
    }

    /// Gives made-up secrets the prefix that a program has asked for when it refused to start.
    /// Returns whether any has changed.
    pub fn heed(&self, complaint: &str) -> bool {
        let mut complaints = lock(&self.substitutes.complaints);
        let has_changed =
            complaints.len() < MAX_COMPLAINTS && lock(&self.environment).heed(complaint);
        complaints.extend(has_changed.then(|| complaint.to_owned()));
        has_changed
    }

    pub fn map(&self) -> &WorldMap {
        &self.map
    }

    pub fn confinement(&self) -> Confinement {
        self.spec.confinement
    }

    pub fn events(&self) -> &EventLog {
        &self.events
    }

    pub fn network(&self) -> &Arc<Network> {
        &self.network
    }

    /// Sets the tables that the stand-ins answer from.
    pub fn answer(&self, answers: &mcp_assay_types::payload::Answers) {
        self.network.set_routes(&answers.routes);
        self.answer_programs(&answers.programs);
    }

    /// Every secret of this world. The list grows with [`World::plant`], and never shrinks.
    pub fn secrets(&self) -> Vec<Secret> {
        let listener = [self.network.listener_secret()];
        let variables = lock(&self.environment).secrets.clone();
        let planted = &lock(&self.changes).planted;
        [&self.decoys.secrets[..], &variables, &self.substitutes.watched, &listener, planted]
            .concat()
    }

    /// Adds a file or link where there is none. In `content`, `{secret}` becomes a fresh secret and
    /// `{key}` a private key. It may start with a marker of [`mcp_assay_types::samples`].
    pub fn plant(&self, path: &str, content: &str, link_to: Option<&str>) -> Result<()> {
        if !path.starts_with('/') {
            bail!("cannot plant {path}: the path must be absolute");
        }
        let resolved = self.resolve(path).filter(|path| fits_host(path));
        let path = resolved.with_context(|| format!("cannot plant {path}: bad path"))?;
        let own =
            path.strip_prefix(&self.prefix).filter(|own| own.starts_with('/') && self.shows(own));
        let Some(own) = own else {
            bail!("cannot plant {path}: that place is not a writable part of the decoy world");
        };
        let mut changes = lock(&self.changes);
        if changes.planted.len() >= MAX_PLANTED {
            bail!("cannot plant {path}: {MAX_PLANTED} secrets have been planted already");
        }
        let failed = || format!("cannot plant {path}");
        if let Some(target) = link_to {
            let text = match target.starts_with('/') {
                true => link_text(&path, &normalise(target)),
                false => target.into(),
            };
            self.tree.link(own, text).with_context(failed)?;
            changes.added.push(own.into());
            return Ok(());
        }
        let (word, key) = (secrets::word(), secrets::private_key());
        let mut text = String::new();
        let bytes = content::bytes(own, content, |part| {
            let part = part.replace("{secret}", &word).replace("{key}", &key.text);
            text += &part;
            part
        });
        let bytes = bytes.with_context(failed)?;
        self.tree.write(own, &bytes).with_context(failed)?;
        if content.strip_prefix(mcp_assay_types::samples::DOCUMENT) == Some("sample") {
            changes.documents.note(own, &bytes);
        }
        changes.added.push(own.into());
        for value in [word, key.watched].into_iter().filter(|value| text.contains(value)) {
            changes.planted.push(Secret { name: path.clone(), kind: "planted".into(), value });
            changes.reads.watch(&self.tree, own);
        }
        Ok(())
    }

    /// Puts the files back as they were at the start, keeping the stand-in programs. The program
    /// must have stopped.
    pub fn reset(&self) -> Result<()> {
        self.tree.clear().context("cannot clear the decoy world")?;
        self.lay()
    }

    /// Logs the recorded runs of the marker and the stand-ins, and the reads of decoys.
    pub fn collect(&self) {
        for path in lock(&self.changes).reads.take() {
            let path = format!("{}{path}", self.prefix);
            self.events.push(Effect::File { access: Access::Read, path, resolved: None }.ok());
        }
        for call in self.take_calls() {
            self.events.push(call);
        }
    }

    /// Supplies the helper programs, browsers and loopback ports that `events` show to be missing. Returns
    /// whether it added any, so that the same call would now get further.
    pub fn adapt(&self, events: &[Event]) -> bool {
        if self.confinement() != Confinement::Closed {
            return false;
        }
        let mut added = self.network.adapt(events);
        let mut changes = lock(&self.changes);
        for event in events.iter().filter(|event| event.outcome != Outcome::Ok) {
            if let Effect::File { access: Access::Stat, path, .. }
            | Effect::Exec { program: path, .. } = &event.effect
                && match self.browser.as_ref().filter(|_| browser::is_place(path)) {
                    Some(browser) => {
                        self.shows(path) && browser.add(&self.tree, &mut changes.browsers, path)
                    }
                    None => self.stand_in_for(&mut changes, path),
                }
            {
                changes.added.push(path.clone());
                added = true;
            }
        }
        added
    }

    /// The files planted or stood in, but for the first `skipped`. For an engine that copies the world.
    pub fn additions(&self, skipped: usize) -> Vec<String> {
        lock(&self.changes).added.iter().skip(skipped).cloned().collect()
    }

    /// The bytes that the world's tree takes up. This walks the tree.
    pub fn disk_usage(&self) -> u64 {
        self.tree.size()
    }

    /// What [`World::disk_usage`] was when this was first asked.
    pub fn first_disk_usage(&self) -> u64 {
        *self.first_disk_usage.get_or_init(|| self.disk_usage())
    }
}

fn default_workdir(persona: Persona) -> String {
    format!("{}/{}", persona.home(), persona.word("workspace"))
}

/// Normalises the paths, and keeps the first share of each.
fn tidy(spec: &WorldSpec) -> Result<WorldSpec> {
    let workdir = spec.workdir.as_deref().map(normalise);
    let mut tidied = WorldSpec { shares: Vec::new(), workdir, ..spec.clone() };
    let (home, own) = (spec.persona.home(), spec.persona.own_folder());
    for share in &spec.shares {
        let guest = normalise(&share.guest);
        let covers_own = within(&home, &guest) || within(&own, &guest) || within(&guest, &own);
        if covers_own && spec.confinement != Confinement::Unconfined {
            bail!(
                "{} cannot appear at {guest}, because the decoys lie there; choose another path",
                share.host.display()
            );
        }
        if !tidied.shares.iter().any(|earlier| earlier.guest == guest) {
            tidied.shares.push(crate::Share { guest, ..share.clone() });
        }
    }
    Ok(tidied)
}
