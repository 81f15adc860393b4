//! Starting a server, starting it again, and ending it.

use std::time::Duration;

use anyhow::Context;
use mcp_assay_client::ConnectError;
use mcp_assay_sandbox::Snapshot;
use mcp_assay_types::{Effect, Event};
use serde_json::Value;
use tokio::time::Instant;

use super::{MAX_TRIES, Server, connection::Connection, is_live, throttle::Throttled};
use crate::lock;

/// How long a server may take to end once its input is closed.
const GRACE: Duration = Duration::from_millis(500);
/// Starting takes longer than a call does.
pub(super) const START_TIMEOUT: Duration = Duration::from_secs(60);
/// A restart that takes this many times as long as the first start is taken to be stuck.
const STUCK_FACTOR: u32 = 10;

impl Server {
    /// Starts the server unless it is running.
    pub async fn start(&mut self) -> anyhow::Result<()> {
        if self.connection.is_none() {
            // What was written counts against every later start.
            if std::mem::take(&mut self.needs_reset) {
                self.reset_world()?;
            }
            let began = Instant::now();
            let mut connected = self.connect_with_either_clock().await;
            // A variable may switch on something that cannot work here, such as a login page.
            if connected.is_err() && self.first_start.is_some() && self.withdraw_untried() {
                connected = self.connect(self.patience()).await;
            }
            let events = match connected {
                // A call may have spoiled a file that it needs.
                Err(_) if self.world.is_some() && self.first_start.is_some() => {
                    self.reset_world()?;
                    let reason =
                        "it would not start among its own files, so they were reset".into();
                    let lost = Effect::ObserverLost { reason }.failed();
                    [vec![lost], self.connect(START_TIMEOUT).await?].concat()
                }
                connected => connected?,
            };
            self.record_phase("start", self.greeting(), events, began).await;
        }
        Ok(())
    }

    /// Gives up skipping sleep if the server does not start that way.
    pub(super) async fn connect_with_either_clock(&mut self) -> anyhow::Result<Vec<Event>> {
        let connected = self.connect(self.patience()).await;
        if connected.is_ok() || !self.skips_sleep() {
            return connected;
        }
        lock(&self.site.sleep).rule_out();
        self.connect(self.patience()).await
    }

    /// How long its first start took.
    pub fn start_time(&self) -> Duration {
        self.first_start.unwrap_or_default()
    }

    /// How long a start may take.
    pub(super) fn patience(&self) -> Duration {
        self.first_start.map_or(START_TIMEOUT, |first| START_TIMEOUT.min(first * STUCK_FACTOR))
    }

    pub(super) fn reset_world(&mut self) -> anyhow::Result<()> {
        if let Some(world) = &self.world {
            world.reset().context("cannot reset the decoy world")?;
            self.snapshot = Snapshot::of(world);
            self.watch_secrets();
        }
        Ok(())
    }

    /// Returns what was seen meanwhile.
    pub(super) async fn connect(&mut self, patience: Duration) -> anyhow::Result<Vec<Event>> {
        let (began, timeout) = (Instant::now(), self.site.access.timeout);
        let options = mcp_assay_client::Options {
            client_name: self.client_name(),
            client_version: self.client_version(),
            era: self.era,
            timeout: if self.world.is_some() { timeout.max(patience) } else { timeout },
            roots: self.world.as_ref().map(|world| world.map().folders.clone()).unwrap_or_default(),
            accept_forms: !is_live(&self.site.access),
        };
        if let Some(world) = &self.world {
            world.set_skips_sleep(lock(&self.site.sleep).is_skipped());
        }
        let (mut events, mut tries, mut retries) = (Vec::new(), 0, 0);
        let connection = loop {
            let seen = events.len();
            tries += 1;
            let (access, world) = (&self.site.access, self.world.as_ref());
            // Boxed, as the futures around it nest deeper than the compiler follows.
            match Box::pin(Connection::open(access, world, options.clone(), &mut events)).await {
                Ok(connection) => break connection,
                // It may need a backend, a helper program or a place to write before it can start.
                Err(_)
                    if tries < MAX_TRIES
                        && self.adapt(&events[seen..]) | self.make_writable(&events[seen..]) => {}
                Err(error) => {
                    let wait = match error.downcast_ref() {
                        Some(&ConnectError::RateLimited { retry_after, .. }) => {
                            let throttled = Throttled { retry_after };
                            self.backoff.next_wait("", throttled, retries, Duration::MAX)
                        }
                        _ => None,
                    };
                    let Some(wait) = wait else {
                        let message = self.secrets.redact(&format!("{error:#}"));
                        anyhow::bail!(self.site.passwords.redact(&message).into_owned())
                    };
                    tokio::time::sleep(wait).await;
                    retries += 1;
                }
            }
        };
        self.first_start.get_or_insert(began.elapsed());
        self.untried.clear();
        self.written.note(&events);
        connection.client.remember(&self.items);
        connection.client.decline_forms(true);
        self.connection = Some(connection);
        self.watch_tokens();
        Ok(events)
    }

    /// Returns whether the world has just gained something that the server looked for.
    pub(super) fn adapt(&self, events: &[Event]) -> bool {
        self.world.as_ref().is_some_and(|world| world.adapt(events))
    }

    /// Ends the server the way a client would, and records what it does on its way out.
    pub async fn stop(&mut self) {
        let began = Instant::now();
        if let Some(connection) = &mut self.connection {
            connection.close(GRACE).await;
            self.record_phase("exit", Value::Null, Vec::new(), began).await;
        }
        self.connection = None;
    }

    /// Ends the server at once. What it last did is recorded with whatever comes next.
    pub async fn kill(&mut self) {
        if let Some(mut connection) = self.connection.take() {
            connection.close(Duration::ZERO).await;
            self.last_words.extend(connection.take_events());
        }
    }
}
