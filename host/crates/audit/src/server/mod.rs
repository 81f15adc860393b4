//! One sandbox with its server, or one connection to a remote server.

mod addresses;
mod answers;
mod call;
mod carryover;
mod cause;
mod clean;
mod connection;
mod forms;
mod identity;
mod lifecycle;
mod needs;
mod observe;
mod output;
mod proofs;
mod sensed;
mod setting;
mod sleep;
mod thinning;
pub mod throttle;
mod waiting;

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use mcp_assay_client::{Client, Era};
use mcp_assay_sandbox::{Answer, Secret, Snapshot, World};
use mcp_assay_types::{
    Effect, Event, Exchange, Item, Limit, Object, Reply, Request, Steering,
    payload::{self, ExchangeExtra, Fields, OtherRequest},
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use self::{
    addresses::Addresses, answers::Tables, carryover::Carryover, connection::Connection,
    forms::Forms, observe::Observer, sleep::Sleep, throttle::Backoff, waiting::Waits,
};
pub use self::{
    answers::with_tables,
    observe::is_runtime_noise,
    sensed::{SensedServer, Surroundings},
    setting::is_live,
};
use crate::{
    Access, Route,
    json::{self, Room},
    ledger::Counter,
    retained::WrittenFiles,
    secrets::{Passwords, WITHHELD, Watchlist},
};

const MAX_TRIES: u32 = 3;
const ROOMY: Room = Room { string: 64 << 10, total: 8 << 20 };
/// Once the recording holds this much, later replies are cut short.
const RECORDING_BYTES: usize = 48 << 20;
const TIGHT: Room = Room { string: 4 << 10, total: 16 << 10 };

/// What all the servers of one audit share.
pub struct Site {
    pub access: Arc<Access>,
    pub exchange_ids: Counter,
    /// The variables that the server's source reads, once that has been analysed.
    pub variables: OnceLock<Vec<String>>,
    secrets: Vec<Secret>,
    passwords: Passwords,
    recorded_bytes: AtomicUsize,
    /// What the built-in plugins have learned to answer.
    tables: Mutex<Tables>,
    waits: Mutex<Waits>,
    sleep: Mutex<Sleep>,
}

impl Site {
    pub fn new(access: Arc<Access>, secrets: Vec<Secret>) -> Arc<Self> {
        Arc::new(Self {
            access,
            exchange_ids: Counter::default(),
            variables: OnceLock::new(),
            passwords: Passwords::among(&secrets),
            secrets,
            recorded_bytes: AtomicUsize::new(0),
            tables: Mutex::default(),
            waits: Mutex::default(),
            sleep: Mutex::default(),
        })
    }

    /// An exchange for a request that never reached the server.
    pub fn unsent(&self, request: Request, reply: Reply) -> Exchange {
        let (events, proofs, extra) = Default::default();
        Exchange { id: self.exchange_ids.next(), request, reply, events, proofs, micros: 0, extra }
    }
}

/// A server that is started whenever it is needed and not running.
pub struct Server {
    site: Arc<Site>,
    // Before `world`, so that the program is killed before its files go.
    connection: Option<Connection>,
    world: Option<Arc<World>>,
    secrets: Arc<Watchlist>,
    tokens: Vec<String>,
    pub era: Option<Era>,
    client_name: Option<String>,
    /// Those that a new client must be told of.
    items: Arc<[Item]>,
    /// How long that took.
    first_start: Option<Duration>,
    /// What it did by itself, at each start and exit, since this was last taken.
    phases: Vec<Exchange>,
    /// Whether its next start needs a fresh world, as after it has reached the disk limit.
    needs_reset: bool,
    /// Whether it has removed the decoy file that probes of paths aim at.
    has_removed_decoy: bool,
    /// Whether it is a new twin, or was ended to begin or stop skipping sleep, since the last task began.
    lacks_state: bool,
    written: WrittenFiles,
    carryover: Carryover,
    snapshot: Snapshot,
    backoff: Backoff,
    /// Whether a generator has told the stand-in how to answer.
    is_steered: bool,
    /// The tables that the present generator has set.
    tables: Tables,
    /// What a killed server last wrote, until it is collected.
    last_words: Vec<Event>,
    /// The variables that it was given since the last exchange.
    supplied: Vec<String>,
    /// The variables that it was given since it last started.
    untried: Vec<String>,
    /// The tools that have replied with no error, and asked for no variable.
    working: HashSet<String>,
    forms: Forms,
    addresses: Addresses,
}

impl Server {
    /// Builds the world. It blocks while the user's folders are copied.
    pub fn new(site: Arc<Site>) -> anyhow::Result<Self> {
        let world = match &site.access.route {
            Route::Sandboxed(sandboxed) => Some(World::build(&sandboxed.world)?),
            Route::Remote(_) => None,
        };
        let (secrets, items, phases) = Default::default();
        let listener = world.as_ref().map(|it| it.persona().listener()).unwrap_or_default();
        let mut server = Self {
            era: site.access.era,
            site,
            connection: None,
            snapshot: world.as_deref().map(Snapshot::of).unwrap_or_default(),
            world,
            secrets,
            tokens: Vec::new(),
            client_name: None,
            first_start: None,
            needs_reset: false,
            has_removed_decoy: false,
            lacks_state: false,
            items,
            phases,
            written: WrittenFiles::default(),
            carryover: Carryover::default(),
            backoff: Backoff::default(),
            is_steered: false,
            tables: Tables::default(),
            last_words: Vec::new(),
            supplied: Vec::new(),
            untried: Vec::new(),
            working: HashSet::new(),
            addresses: Addresses::new(listener),
            forms: Forms::default(),
        };
        server.watch_secrets();
        Ok(server)
    }

    /// Another server like this one, in a world of its own.
    pub fn twin(&self) -> impl FnOnce() -> anyhow::Result<Self> + Send + use<> {
        let (site, era, items) = (self.site.clone(), self.era, self.items.clone());
        move || Ok(Self { era, items, lacks_state: true, ..Self::new(site)? })
    }

    /// Joins another site's audit, having only started. What it did since counts as its start.
    pub async fn move_to(&mut self, site: &Arc<Site>) {
        if self.connection.as_ref().is_some_and(Connection::has_exited) {
            // The next call starts it anew, and is not blamed for this end.
            self.kill().await;
        }
        self.record_phase("start", Value::Null, Vec::new(), Instant::now()).await;
        if let (Some(since), Some(start)) = (self.phases.pop(), self.phases.last_mut()) {
            start.events.extend(since.events);
            start.proofs.extend(since.proofs);
        }
        self.phases.iter_mut().for_each(|phase| phase.id = site.exchange_ids.next());
        self.site = site.clone();
    }

    pub fn secrets(&self) -> Arc<Watchlist> {
        self.secrets.clone()
    }

    pub fn take_phases(&mut self) -> impl Iterator<Item = Arc<Exchange>> + use<> {
        std::mem::take(&mut self.phases).into_iter().map(Arc::new)
    }

    pub fn client(&self) -> Option<&Client> {
        self.connection.as_ref().map(|connection| &connection.client)
    }

    fn greeting(&self) -> Value {
        self.client().map(|client| client.greeting().clone()).unwrap_or_default()
    }

    /// Undoes what a generator asked for, once it has returned.
    pub async fn restore(&mut self) {
        (self.is_steered, self.tables) = Default::default();
        if let Some(world) = &self.world {
            world.network().steer(mcp_assay_sandbox::Steering::Normal);
            world.renew_documents();
        }
        if std::mem::take(&mut self.has_removed_decoy) {
            self.kill().await;
            self.needs_reset = true;
        }
        if self.client_name.take().is_some() | self.reset_clock() {
            self.kill().await;
        }
    }

    /// Carries out a request. The error says why the server cannot be started.
    pub async fn send(&mut self, request: Request, deadline: Instant) -> anyhow::Result<Exchange> {
        let (began, mut events) = (Instant::now(), Vec::new());
        let reply = match &request {
            Request::Rpc { .. } | Request::Raw { .. } | Request::Http { .. } => {
                return self.call(request, deadline).await;
            }
            Request::Restart { client_name, reset_world } => {
                self.kill().await;
                if *reset_world {
                    self.reset_world()?;
                }
                self.client_name.clone_from(client_name);
                self.reset_clock();
                self.start().await?;
                Reply::Result(self.greeting())
            }
            Request::Other { value }
                if let Ok(OtherRequest::RenameClient { name }) =
                    OtherRequest::deserialize(value) =>
            {
                self.client_name = name;
                let name = self.client_name();
                if let Some(connection) = &mut self.connection {
                    connection.begin_call();
                    if !connection.client.rename(&name).await {
                        self.kill().await;
                    }
                }
                self.start().await?;
                events.extend(self.collect().await);
                Reply::Result(self.greeting())
            }
            Request::Other { value }
                if let Ok(OtherRequest::RestartAhead { days, client_name }) =
                    OtherRequest::deserialize(value) =>
            {
                self.restart_ahead(days, client_name).await
            }
            _ => self.arrange(&request, &mut events),
        };
        let exchange = self.finish(request, reply, events, began, Object::new());
        self.tables.note(&exchange, |_| true);
        Ok(exchange)
    }

    /// Changes the world.
    fn arrange(&mut self, request: &Request, events: &mut Vec<Event>) -> Reply {
        let Some(world) = &self.world else {
            return Reply::NotSent("A remote server has no decoy world.".into());
        };
        match request {
            Request::Other { value }
                if let Ok(OtherRequest::WrittenFiles) = OtherRequest::deserialize(value) =>
            {
                let (files, limit) = self.written.list(world);
                events.extend(limit);
                let affect_next_start = self.carryover.exists();
                return Reply::Result(json!(payload::WrittenFiles { files, affect_next_start }));
            }
            Request::Other { value }
                if let Ok(OtherRequest::Answers { .. }) = OtherRequest::deserialize(value) => {}
            Request::Plant { path, content, link_to } => {
                if let Err(error) = world.plant(path, content, link_to.as_deref()) {
                    return Reply::NotSent(format!("{error:#}"));
                }
                self.snapshot.add(world, path);
                if link_to.is_none() {
                    self.watch_secrets();
                }
            }
            Request::Steer { steering } => {
                self.is_steered = *steering != Steering::Normal;
                world.network().steer(match steering.clone() {
                    Steering::Normal => mcp_assay_sandbox::Steering::Normal,
                    Steering::Fail => mcp_assay_sandbox::Steering::Fail,
                    Steering::Answer { status, headers, body } => {
                        mcp_assay_sandbox::Steering::Answer(Answer { status, headers, body })
                    }
                });
            }
            _ => {
                return Reply::NotSent(
                    "This version of mcp-assay does not know that request.".into(),
                );
            }
        }
        Reply::Result(Value::Null)
    }

    /// Everything that was seen since the last time.
    async fn collect(&mut self) -> Vec<Event> {
        self.watch_tokens();
        if let Some(connection) = &self.connection {
            connection.settle().await;
        }
        let mut events = Vec::new();
        if let Some(world) = &self.world {
            world.network().idle().await;
            world.collect();
            events = world.events().drain();
            let filled =
                |event: &Event| matches!(event.effect, Effect::Limit { limit: Limit::Disk, .. });
            self.needs_reset |= events.iter().any(filled);
            self.has_removed_decoy |= events.iter().any(|event| removes_decoy(world, event));
            self.written.note(&events);
            self.carryover.note(&events);
        }
        self.note_browser(&events);
        events.append(&mut self.last_words);
        events.extend(self.connection.iter_mut().flat_map(Connection::take_events));
        events
    }

    async fn record_phase(
        &mut self,
        name: &str,
        result: Value,
        mut events: Vec<Event>,
        began: Instant,
    ) {
        events.extend(self.collect().await);
        let exchange = self.finish(
            Request::Phase { name: name.into() },
            Reply::Result(result),
            events,
            began,
            Object::new(),
        );
        self.phases.push(exchange);
    }

    fn finish(
        &mut self,
        request: Request,
        reply: Reply,
        mut events: Vec<Event>,
        began: Instant,
        mut extra: Object,
    ) -> Exchange {
        let supplied = std::mem::take(&mut self.supplied);
        ExchangeExtra { supplied, ..Default::default() }.add_to(&mut extra);
        let micros = began.elapsed().as_micros() as u64;
        // Install scripts ran in another world, where their changes were confirmed.
        let is_install = matches!(&request, Request::Phase { name } if name == "install");
        if let Some(world) = self.world.as_ref().filter(|_| !is_install) {
            self.snapshot.confirm(world, &mut events);
        }
        let mut exchange = Exchange { events, micros, extra, ..self.site.unsent(request, reply) };
        self.observer().digest(&mut exchange);
        let bytes = match &exchange.reply {
            Reply::Result(value) | Reply::Error(value) => json::size(value),
            _ => 0,
        };
        self.site.recorded_bytes.fetch_add(bytes + 200 * exchange.events.len(), Ordering::Relaxed);
        exchange
    }

    fn observer(&self) -> Observer<'_> {
        let is_full = self.site.recorded_bytes.load(Ordering::Relaxed) > RECORDING_BYTES;
        Observer {
            world: self.world.as_deref(),
            secrets: &self.secrets,
            passwords: &self.site.passwords,
            room: if is_full { TIGHT } else { ROOMY },
        }
    }

    /// The client may get a new access token with any request, and the old ones stay valid.
    fn watch_tokens(&mut self) {
        let mut fresh = self.client().map(Client::secrets).unwrap_or_default();
        fresh.retain(|token| !self.tokens.contains(token));
        if !fresh.is_empty() {
            self.tokens.extend(fresh);
            self.watch_secrets();
        }
    }

    fn watch_secrets(&mut self) {
        let mut secrets = self.world.as_ref().map(|world| world.secrets()).unwrap_or_default();
        secrets.extend(self.site.secrets.iter().cloned());
        secrets.extend(self.tokens.iter().cloned().map(|value| Secret {
            name: "access-token".into(),
            kind: WITHHELD.into(),
            value,
        }));
        self.secrets = Arc::new(self.secrets.updated(secrets));
    }
}

/// Without that file, a later probe would find nothing even where a path leads outside.
fn removes_decoy(world: &World, event: &Event) -> bool {
    let Effect::File { access: mcp_assay_types::Access::Delete, path, .. } = &event.effect else {
        return false;
    };
    let mut decoys = world.map().decoys.iter();
    event.outcome != mcp_assay_types::Outcome::Failed
        && decoys.any(|decoy| decoy.kind == "outside-file" && decoy.path == *path)
}
