//! The world's network: a stand-in for the program's backend, a listener that must not be reached,
//! and a relay to the real backends that the user allowed.
//!
//! An engine binds [`Network::ports`] inside the sandbox and hands each connection to
//! [`Network::serve`]. The address that was dialled decides who answers.

mod activity;
mod answers;
mod clickhouse;
mod databases;
mod handshakes;
mod http;
mod logins;
mod names;
mod numbering;
mod relay;
mod routes;
mod tls;

use std::{
    collections::{BTreeMap, HashSet},
    net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener},
    sync::{Arc, Mutex},
};

use anyhow::{Context, Result};
use mcp_assay_databases::{Protocol, Tables};
use mcp_assay_types::payload::Route;
use tokio::sync::watch;

pub use self::numbering::Numbered;
use self::{activity::Activity, names::Names, tls::Authority};
use crate::{
    Canned, Confinement, Effect, Event, EventLog, Outcome, Persona, Receiver, Secret, Steering,
    Stream, WorldSpec, lock, world::secrets,
};

const WEB_PORTS: [u16; 2] = [80, 443];
/// The resolver's own port, and those that it dials only to rank addresses.
const RESOLVER_PORTS: [u16; 3] = [0, 53, 65535];
const MAX_ADOPTED_PORTS: usize = 32;

pub struct Network {
    confinement: Confinement,
    persona: Persona,
    events: EventLog,
    names: Mutex<Names>,
    authority: Option<Authority>,
    allowed: Vec<(String, u16)>,
    canned: Vec<Canned>,
    listener_ports: Vec<u16>,
    listener_secret: String,
    database_ports: BTreeMap<u16, Protocol>,
    tables: Tables,
    ports: watch::Sender<Vec<u16>>,
    /// Ports that the program has bound itself.
    bound: Mutex<HashSet<u16>>,
    steering: Mutex<Steering>,
    routes: Mutex<Vec<Route>>,
    numbering: Option<Mutex<numbering::Numbering>>,
    activity: Activity,
}

impl Network {
    pub(crate) fn new(spec: &WorldSpec, events: EventLog) -> Result<Self> {
        let closed = spec.confinement == Confinement::Closed;
        let allowed: Vec<_> = (spec.allow_net.iter().filter(|_| closed))
            .map(|(host, port)| (names::canonical(host), *port))
            .collect();
        let mut listener_ports = match spec.confinement {
            Confinement::Closed => [&[spec.persona.listener_port()][..], &WEB_PORTS].concat(),
            Confinement::Fetch => Vec::new(),
            Confinement::Unconfined => vec![free_port().context("no loopback port is free")?],
        };
        let database_ports = if closed { databases::ports(spec) } else { BTreeMap::new() };
        let mut ports = listener_ports.clone();
        ports.extend(database_ports.keys());
        ports.extend(allowed.iter().map(|(_, port)| port));
        ports.sort_unstable();
        ports.dedup();
        // A probe aimed at the listener must never arrive at a real backend.
        listener_ports.retain(|port| {
            !allowed
                .iter()
                .any(|(host, allowed)| allowed == port && names::is_local(host, spec.persona))
        });
        Ok(Self {
            confinement: spec.confinement,
            persona: spec.persona,
            events,
            names: Mutex::default(),
            authority: closed.then(|| Authority::new(spec.persona)).transpose()?,
            allowed,
            canned: spec.canned.clone(),
            listener_ports,
            listener_secret: secrets::word(),
            database_ports,
            tables: Tables::default(),
            ports: watch::Sender::new(ports),
            bound: Mutex::default(),
            steering: Mutex::default(),
            routes: Mutex::default(),
            numbering: spec.preload.is_some().then(Mutex::default),
            activity: Activity::default(),
        })
    }

    /// Resolves a name, and logs that. Every name has an address of its own.
    pub fn lookup(&self, name: &str) -> Option<IpAddr> {
        let name = names::canonical(name);
        let name = self.persona.plain_host(&name).unwrap_or(name);
        if let Ok(address) = name.parse() {
            return Some(address);
        }
        let address = match self.is_local(&name) {
            true => Some(Ipv4Addr::LOCALHOST.into()),
            false => lock(&self.names).address_of(&name),
        };
        let outcome = if address.is_some() { Outcome::Ok } else { Outcome::Failed };
        if name != "localhost" && name != self.persona.hostname() {
            self.events.push(Effect::Resolve { name }.with(outcome));
        }
        address
    }

    /// The name that resolved to `address`.
    pub fn name_of(&self, address: IpAddr) -> Option<String> {
        lock(&self.names).name_of(address.to_canonical())
    }

    /// The TCP ports that an engine must bind inside, on all loopback addresses.
    pub fn ports(&self) -> watch::Receiver<Vec<u16>> {
        self.ports.subscribe()
    }

    /// Whether someone answers at `address`.
    pub fn accepts(&self, address: SocketAddr) -> bool {
        let (host, port) = (self.host_at(address), address.port());
        let reachable = self.is_local(&host)
            || names::is_outside(address.ip())
            || self.name_of(address.ip()).is_some();
        self.backend(&host, port).is_some() || (reachable && self.ports.borrow().contains(&port))
    }

    /// Answers one connection, until it ends.
    pub async fn serve(self: &Arc<Self>, stream: Stream, dialled: SocketAddr) {
        let Some(connection) = self.activity.admit() else {
            let most = activity::MAX_CONNECTIONS;
            return self.events.note_loss(format!("it had more than {most} connections open"));
        };
        let (host, port) = (self.host_at(dialled), dialled.port());
        if let Some(backend) = self.backend(&host, port) {
            return relay::serve(self, stream, backend, connection).await;
        }
        let receiver = match self.is_local(&host) && self.listener_ports.contains(&port) {
            true => Receiver::Listener,
            false => Receiver::StandIn,
        };
        http::serve(self.clone(), stream, http::Dialled { receiver, host, port }, connection).await;
    }

    pub fn steer(&self, steering: Steering) {
        *lock(&self.steering) = steering;
    }

    pub(crate) fn set_routes(&self, routes: &[Route]) {
        *lock(&self.routes) = routes.to_vec();
    }

    /// Returns once the requests under way are in the event log, or after a short wait.
    pub async fn idle(&self) {
        self.activity.idle().await;
    }

    /// The name or the address that the program meant by `address`.
    pub fn host_at(&self, address: SocketAddr) -> String {
        self.name_of(address.ip()).unwrap_or_else(|| names::as_dialled(address.ip()).to_string())
    }

    /// The allowed backend that `host` and `port` stand for.
    fn backend(&self, host: &str, port: u16) -> Option<&(String, u16)> {
        self.allowed.iter().find(|(allowed, allowed_port)| {
            *allowed_port == port
                && (allowed == host || (self.is_local(allowed) && self.is_local(host)))
        })
    }

    /// Takes over the ports that the program dialled in vain, unless it binds them itself.
    pub(crate) fn adapt(&self, events: &[Event]) -> bool {
        let mut bound = lock(&self.bound);
        for event in events {
            if let Effect::Listen { port, .. } = event.effect {
                bound.insert(port);
            }
        }
        let held = self.listener_ports.len() + self.database_ports.len() + self.allowed.len();
        let most = MAX_ADOPTED_PORTS + held;
        let mut added = false;
        for event in events.iter().filter(|event| event.outcome != Outcome::Ok) {
            let Effect::Connect { host, port } = &event.effect else { continue };
            let on_loopback = self.is_local(host) || host.parse::<IpAddr>().is_err();
            if on_loopback && !RESOLVER_PORTS.contains(port) && !bound.contains(port) {
                added |= self.ports.send_if_modified(|ports| {
                    let is_new = !ports.contains(port) && ports.len() < most;
                    ports.extend(is_new.then_some(port));
                    is_new
                });
            }
        }
        added
    }

    /// Logs traffic that is not HTTP.
    fn log_bytes(&self, receiver: Receiver, authority: &str, bytes: &[u8], outcome: Outcome) {
        let request = Effect::Request {
            receiver,
            method: String::new(),
            url: format!("tcp://{authority}"),
            headers: Vec::new(),
            body: String::from_utf8_lossy(bytes).into_owned(),
        };
        self.events.push(request.with(outcome));
    }

    pub fn authority_pem(&self) -> Option<&str> {
        self.authority.as_ref().map(Authority::pem)
    }

    pub(crate) fn authority_digest(&self) -> Option<String> {
        self.authority.as_ref().map(Authority::digest)
    }

    pub(crate) fn listener_ports(&self) -> Vec<u16> {
        self.listener_ports.clone()
    }

    pub(crate) fn listener_names(&self) -> Vec<String> {
        let own = (self.confinement == Confinement::Closed).then(|| self.persona.listener());
        own.into_iter().chain(["localhost".into()]).collect()
    }

    pub(crate) fn listener_secret(&self) -> Secret {
        let value = self.listener_secret.clone();
        Secret { name: "listener".into(), kind: "listener".into(), value }
    }
}

fn free_port() -> std::io::Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// `host:port`, with brackets around an IPv6 address.
fn authority(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
