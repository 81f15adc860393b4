//! Writes what the observers saw into the world's log.

use std::{
    collections::{HashMap, HashSet},
    net::SocketAddr,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use mcp_assay_sandbox::{Access, Confinement, Effect, EventLog, Limit, Outcome, ShareMode, World};

use super::{
    arrivals::Arrivals,
    browser::BrowserRoutine,
    calls::{Action, Address, MAX_STRINGS},
    noise::{Interest, Noise},
};
use crate::{lock, system};

/// Sockets that C libraries try on their own.
const LIBC_SOCKETS: &[&str] = &["/var/run/nscd/socket", "/run/systemd/userdb/"];
const MAX_SOCKETS: usize = 4096;

pub struct Recorder {
    /// Weak, so that an observer's thread never keeps the world from being removed.
    world: Weak<World>,
    log: EventLog,
    noise: Noise,
    /// The folders on `PATH` where a miss only means that the search goes on.
    searched: Vec<String>,
    launched: AtomicBool,
    answered: AtomicBool,
    connected: AtomicBool,
    pub arrivals: Arrivals,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    bound: HashMap<i32, Address>,
    listening: HashSet<u16>,
    browser: BrowserRoutine,
    /// What was logged since the last settling, and need not be again.
    said: HashSet<String>,
}

impl Recorder {
    pub fn new(world: &Arc<World>, search_path: &str) -> Arc<Self> {
        let shares = world.spec().shares.iter();
        let code = shares.filter(|share| share.mode == ShareMode::ReadOnly && !share.granted);
        let system = system::FOLDERS.iter().map(ToString::to_string);
        let searched = search_path.split(':').filter(|folder| *folder != world.programs_dir());
        Arc::new(Self {
            world: Arc::downgrade(world),
            log: world.events().clone(),
            noise: Noise {
                code: code.map(|share| share.guest.clone()).chain(system).collect(),
                granted: world.map().folders.clone(),
                covers: world.covers_dir(),
            },
            searched: searched.map(str::to_owned).collect(),
            launched: AtomicBool::new(false),
            answered: AtomicBool::new(false),
            connected: AtomicBool::new(false),
            arrivals: Arrivals::default(),
            notes: Mutex::default(),
        })
    }

    pub fn note_answer(&self) {
        self.answered.store(true, SeqCst);
    }

    pub fn has_answered(&self) -> bool {
        self.answered.load(SeqCst)
    }

    #[cfg(target_os = "linux")]
    pub fn saw_the_launch(&self) -> bool {
        self.launched.load(SeqCst)
    }

    /// Ends a period. Returns whether the program made a connection in it.
    pub fn settle(&self) -> bool {
        lock(&self.notes).said.clear();
        self.connected.swap(false, SeqCst)
    }

    /// `outcome` is asked for only if the event may be kept.
    pub fn record(&self, action: &Action, outcome: impl FnOnce() -> Outcome) {
        if lock(&self.notes).browser.includes(action, |path| self.world.upgrade()?.resolve(path)) {
            return;
        }
        match action {
            Action::File { access, path, .. } => {
                let interest = self.noise.interest(*access, path, !self.has_answered());
                if interest != Interest::Never {
                    let outcome = outcome();
                    if interest == Interest::Always || outcome == Outcome::Failed {
                        self.file(*access, path, outcome);
                    }
                }
            }
            Action::Rename { from, to } => {
                let outcome = outcome();
                self.file(Access::Rename, from, outcome);
                self.file(Access::Rename, to, outcome);
            }
            // The first is the program itself.
            Action::Exec { .. } if !self.launched.swap(true, SeqCst) => {}
            Action::Exec { program, args } => self.exec(program, args, outcome()),
            Action::Connect(address) => self.connect(address),
            Action::Bind { socket, address } => {
                let bound = &mut lock(&self.notes).bound;
                if bound.len() == MAX_SOCKETS {
                    bound.clear();
                }
                bound.insert(*socket, address.clone());
            }
            Action::Listen { socket } => self.listen(*socket, outcome()),
        }
    }

    fn file(&self, access: Access, path: &str, outcome: Outcome) {
        let Some(world) = self.world.upgrade() else { return };
        let follows_last = !matches!(access, Access::Delete | Access::Rename | Access::Link);
        let resolved = match path.trim_end_matches('/').rsplit_once('/') {
            Some((folder, name)) if !follows_last && name != ".." => world
                .resolve(&format!("{folder}/"))
                .map(|folder| format!("{}/{name}", folder.trim_end_matches('/'))),
            _ => world.resolve(path),
        };
        let resolved = resolved.filter(|resolved| resolved != path);
        self.log.push(Effect::File { access, path: path.into(), resolved }.with(outcome));
    }

    fn exec(&self, program: &str, args: &[String], outcome: Outcome) {
        if let Some(folders) = self.world.upgrade().and_then(|it| it.browser_folders(program, args))
        {
            lock(&self.notes).browser.started(folders);
        }
        let folder = program.rsplit_once('/').map_or("", |(folder, _)| folder);
        if outcome != Outcome::Failed || !self.searched.iter().any(|other| other == folder) {
            let exec = Effect::Exec { program: program.into(), args: args.to_vec(), input: None };
            self.log.push(exec.with(outcome));
            let bytes: usize = args.iter().map(|arg| arg.len() + 1).sum();
            if bytes >= MAX_STRINGS && outcome != Outcome::Failed {
                let most = MAX_STRINGS >> 10;
                let detail = format!("it gave a program more than {most} KiB of arguments");
                self.limit(Limit::Events, detail);
            }
        }
    }

    fn connect(&self, address: &Address) {
        let Some(world) = self.world.upgrade() else { return };
        let (host, port, outcome) = match address {
            Address::Unix(path) if LIBC_SOCKETS.iter().any(|own| path.starts_with(own)) => return,
            Address::Unix(path) => (path.clone(), 0, Outcome::Unknown),
            Address::Ip(to) => {
                self.connected.store(true, SeqCst);
                // Lookups are logged by name, and resolvers try port 0 or 65535 to rank addresses.
                if to.ip().is_loopback() && to.port() == 53 || matches!(to.port(), 0 | 65535) {
                    return;
                }
                if world.network().accepts(*to) && !lock(&self.notes).listening.contains(&to.port())
                {
                    self.arrivals.dialled(to.port());
                }
                (world.network().host_at(*to), to.port(), self.reach(&world, *to))
            }
        };
        if self.is_news(format!("connect {host} {port} {outcome:?}")) {
            self.log.push(Effect::Connect { host, port }.with(outcome));
        }
    }

    /// A call to `connect` returns before its result is known, but we know who listens.
    fn reach(&self, world: &World, to: SocketAddr) -> Outcome {
        let local = to.ip().is_loopback() || to.ip().is_unspecified();
        let listening = &lock(&self.notes).listening;
        if local && listening.contains(&to.port()) || world.network().accepts(to) {
            Outcome::Ok
        } else if local && listening.contains(&0) || world.confinement() != Confinement::Closed {
            Outcome::Unknown
        } else {
            Outcome::Failed
        }
    }

    fn listen(&self, socket: i32, outcome: Outcome) {
        let mut notes = lock(&self.notes);
        let (host, port) = match notes.bound.remove(&socket) {
            Some(Address::Ip(address)) => {
                notes.listening.insert(address.port());
                (address.ip().to_string(), address.port())
            }
            Some(Address::Unix(path)) => (path, 0),
            None => return,
        };
        self.log.push(Effect::Listen { host, port }.with(outcome));
    }

    pub fn forbidden(&self, name: String) {
        if self.is_news(format!("forbidden {name}")) {
            self.log.push(Effect::ForbiddenCall { name }.failed());
        }
    }

    pub fn limit(&self, limit: Limit, detail: String) {
        if self.is_news(format!("limit {limit:?}")) {
            self.log.push(Effect::Limit { limit, detail }.failed());
        }
    }

    pub fn lost(&self, reason: &str) {
        if self.is_news(format!("lost {reason}")) {
            self.log.push(Effect::ObserverLost { reason: reason.into() }.failed());
        }
    }

    fn is_news(&self, key: String) -> bool {
        let said = &mut lock(&self.notes).said;
        !said.contains(&key) && (said.len() >= MAX_SOCKETS || said.insert(key))
    }
}
