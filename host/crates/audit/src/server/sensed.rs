//! Calls to a copy of a server that has a sensor in it. Nothing of them is recorded.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use mcp_assay_client::Outcome;
use mcp_assay_sandbox::Numbered;
use mcp_assay_types::Request;
use serde_json::Value;
use tokio::time::timeout;

use super::{MAX_TRIES, Server, Site, answers::Tables, call::subject_of, sleep};
use crate::{
    Access, lock,
    sensor::{Reading, ports},
};

/// The first reading has a whole start to go through.
const FIRST_READING: Duration = Duration::from_secs(20);
const READING: Duration = Duration::from_secs(3);

/// A server in a world with a sensor.
pub struct SensedServer {
    server: Server,
    /// The audit's own, which has the learned tables.
    site: Arc<Site>,
    /// Where its processes give their readings.
    ports: Vec<u16>,
}

/// How the real server's world would answer one call, beside the learned tables.
#[derive(Default)]
pub struct Surroundings {
    /// Those that the calling generator has set.
    tables: Tables,
    uses_ipv6: bool,
    declines_forms: bool,
}

impl Server {
    pub fn surroundings(&self, request: &Request) -> Surroundings {
        let tool = subject_of(request).unwrap_or_default();
        Surroundings {
            tables: self.tables.clone(),
            uses_ipv6: self.addresses.uses_ipv6(tool),
            declines_forms: self.forms.declines(tool),
        }
    }
}

impl SensedServer {
    /// It blocks while the world is built. A site of its own keeps it out of the audit's counts.
    pub fn new(site: Arc<Site>, access: Access) -> anyhow::Result<Self> {
        let server = Server::new(Site::new(Arc::new(access), site.secrets.clone()))?;
        Ok(Self { server, site, ports: Vec::new() })
    }

    /// Starts it unless it is running, and returns the readings of that start.
    pub async fn start(&mut self) -> anyhow::Result<Vec<Reading>> {
        if self.server.connection.is_some() {
            return Ok(Vec::new());
        }
        if lock(&self.site.sleep).is_skipped() {
            lock(&self.server.site.sleep).begin();
        }
        // Unlike `discover`, this heeds no complaint, which would change the real server's worlds.
        self.server.start().await.context("the server did not start with it")?;
        if let Some(client) = self.server.client() {
            client.list().await;
        }
        self.server.phases.clear();
        let mut readings = Vec::new();
        self.ports.clear();
        // The server has the last port. A launcher before it may be blocked until the server ends.
        for port in ports(self.server.persona()).rev() {
            let patience = if readings.is_empty() { FIRST_READING } else { READING };
            if let Some(reading) = self.read(port, patience).await {
                readings.push(reading);
                self.ports.push(port);
            }
        }
        ensure!(!readings.is_empty(), "it needs a server on Node 20 or Python 3.10, or later");
        Ok(readings)
    }

    async fn read(&self, port: u16, patience: Duration) -> Option<Reading> {
        let connection = self.server.connection.as_ref()?;
        let read = async { Reading::read(connection.dial(port).await?).await };
        timeout(patience, read).await.ok()?
    }

    /// Sets the variables that the real server was given. They show from the next start on.
    pub async fn supply(&mut self, names: &[String]) {
        if self.server.supply(names) {
            self.server.kill().await;
        }
    }

    /// Makes a change to the world that was made to the real server's.
    pub fn arrange(&mut self, request: &Request) {
        self.server.arrange(request, &mut Vec::new());
    }

    /// Returns the result or error, if the call got one, and the readings.
    pub async fn call(
        &mut self,
        method: &str,
        params: &Value,
        surroundings: Surroundings,
        limit: Duration,
    ) -> (Option<Value>, Vec<Reading>) {
        self.server.tables = surroundings.tables;
        if let Some(world) = &self.server.world {
            world.network().resolve_to_ipv6(surroundings.uses_ipv6);
        }
        *lock(&self.server.site.tables) = lock(&self.site.tables).clone();
        self.server.lay_answers(&Request::Rpc { method: method.into(), params: params.clone() });
        let (mut reply, mut needs_restart) = (None, false);
        for _ in 0..MAX_TRIES {
            let Some(connection) = &self.server.connection else { break };
            let client = &connection.client;
            client.decline_forms(surroundings.declines_forms);
            let mut slept = Duration::ZERO;
            let attend = sleep::attend(connection, self.server.skips_sleep(), limit, &mut slept);
            let outcome = tokio::select! {
                biased;
                outcome = client.request(method, params.clone(), limit) => outcome,
                _ = attend => Outcome::Timeout,
            };
            reply = match outcome {
                Outcome::Result(value) | Outcome::Error(value) => Some(value),
                Outcome::Timeout | Outcome::Closed(_) => None,
            };
            let events = self.server.collect().await;
            needs_restart |= self.server.make_writable(&events);
            if !self.server.adapt(&events) || reply.is_none() {
                break;
            }
        }
        let mut readings = Vec::new();
        for &port in &self.ports {
            readings.extend(self.read(port, READING).await);
        }
        if reply.is_none() || readings.is_empty() || needs_restart {
            self.server.kill().await;
        }
        (reply, readings)
    }

    pub fn numbered(&self, number: u32) -> Option<Numbered> {
        self.server.world.as_ref()?.network().numbered(number)
    }

    /// Takes the secrets out. That they were there is no proof of anything.
    pub fn redact(&self, value: &mut Value) {
        self.server.observer().clean_declared(value);
    }
}
