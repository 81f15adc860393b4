//! Sees inside a Node or Python server, through a copy of it that has a sensor loaded.
//!
//! The server can notice the sensor and lie to it. So the copy has a world of its own, and nothing
//! that it does is recorded: plugins may steer by it, and can cite none of it.

mod files;
mod reading;
mod repeats;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_assay_types::{
    CodeCoverage, Exchange, Omission, Reply, Request,
    payload::{ExchangeExtra, Fields, Sensed},
};
use serde_json::{Value, json};
use tokio::{
    task::spawn_blocking,
    time::{Instant, timeout},
};

pub use self::{
    files::ports,
    reading::{Lines, Reading},
    repeats::Repeats,
};
use crate::{
    Access, Route,
    json::{self, Room},
    lock,
    progress::{reports_error, text::Echo},
    server::{SensedServer, Site, Surroundings, is_live},
};

const MAX_CALL_TIME: Duration = Duration::from_secs(5);
/// The copy may take one part in this many of the time that there is for probing.
const TIME_SHARE: u32 = 4;
/// Each call without a reply or a reading costs a start.
const MAX_FAILURES: u32 = 8;
const MAX_PLANTED_BYTES: usize = 16 << 20;
const REPLY_ROOM: Room = Room { string: 16 << 10, total: 256 << 10 };

/// The sensed copy of one audit. It has one call in flight.
pub struct Sensor {
    site: Arc<Site>,
    is_possible: bool,
    /// The files that were planted since the copy's last call, and the size of all so far.
    planted: Mutex<(Vec<Request>, usize)>,
    /// The variables that the real server was given since then.
    supplied: Mutex<Vec<String>>,
    /// The tools that have answered it without an error.
    answered: Mutex<HashSet<String>>,
    state: tokio::sync::Mutex<State>,
}

struct Call<'a> {
    method: &'a str,
    params: &'a Value,
    surroundings: Surroundings,
}

#[derive(Default)]
struct State {
    server: Option<SensedServer>,
    /// What its start brought, until the next call takes it.
    sensed: Sensed,
    lines: Lines,
    time_left: Duration,
    failures: u32,
    /// Why it was given up.
    failure: Option<String>,
}

impl Sensor {
    pub fn new(site: Arc<Site>, deadline: Instant) -> Self {
        let is_native = matches!(&site.access.route, Route::Sandboxed(it) if it.engine.describe().kind != "wasmtime");
        let time_left = deadline.saturating_duration_since(Instant::now()) / TIME_SHARE;
        Self {
            is_possible: is_native && !is_live(&site.access),
            site,
            planted: Mutex::default(),
            supplied: Mutex::default(),
            answered: Mutex::default(),
            state: State { time_left, ..State::default() }.into(),
        }
    }

    /// Has the copy get the file or the variables that the real server got in this exchange.
    pub fn note(&self, Exchange { request, extra, .. }: &Exchange) {
        lock(&self.supplied).extend(ExchangeExtra::of(extra).supplied);
        if let (true, Request::Plant { path, content, .. }) = (self.is_possible, request) {
            let (requests, bytes) = &mut *lock(&self.planted);
            *bytes += path.len() + content.len();
            requests.extend((*bytes <= MAX_PLANTED_BYTES).then(|| request.clone()));
        }
    }

    /// Answers the request `sense`.
    pub async fn sense(&self, method: &str, params: &Value, surroundings: Surroundings) -> Reply {
        let sensed = self.attempt(Some(Call { method, params, surroundings })).await;
        let reply = sensed.as_ref().map_or(&Value::Null, |sensed| &sensed["reply"]);
        if reply["content"].is_array() && !reports_error(reply, &Echo::of([])) {
            lock(&self.answered).extend(params["name"].as_str().map(String::from));
        }
        sensed.map_or_else(|| Reply::NotSent("There is no sensor.".into()), Reply::Result)
    }

    /// Starts the copy if need be, and makes the call, in the time that is left.
    async fn attempt(&self, call: Option<Call<'_>>) -> Option<Value> {
        let mut state = self.state.lock().await;
        if !self.is_possible || state.failure.is_some() {
            return None;
        }
        let (began, time_left) = (Instant::now(), state.time_left);
        let work = async {
            let supplied = std::mem::take(&mut *lock(&self.supplied));
            if let Some(server) = &mut state.server {
                server.supply(&supplied).await;
            }
            state.start(&self.site).await?;
            let Some(call) = call else { return anyhow::Ok(Some(Value::Null)) };
            let planted = std::mem::take(&mut lock(&self.planted).0);
            Ok(state.call(call, &planted, self.site.access.timeout.min(MAX_CALL_TIME)).await)
        };
        let outcome = timeout(time_left, work).await;
        state.time_left = time_left.saturating_sub(began.elapsed());
        state.failure = match &outcome {
            Err(_) => Some("it used up its share of --max-time".into()),
            // The causes further down are in the server's words.
            Ok(Err(error)) => Some(error.to_string()),
            Ok(_) if state.failures >= MAX_FAILURES => Some("its calls kept failing".into()),
            Ok(_) => None,
        };
        if state.failure.is_some() {
            state.stop().await;
        }
        outcome.ok()?.ok()?
    }

    /// Ends the copy. Returns how much code ran, or what the report says of a sensor that failed.
    async fn finish(&self) -> Result<Option<CodeCoverage>, Omission> {
        let mut state = self.state.lock().await;
        state.stop().await;
        let Some(why) = &state.failure else { return Ok(state.lines.coverage()) };
        let reason = format!(
            "The sensor could not be used throughout: {why}. The audit went on with what is seen \
             from outside, and does not say how much of the server's code ran."
        );
        Err(Omission::new("no-sensor", reason))
    }
}

impl State {
    async fn start(&mut self, site: &Arc<Site>) -> anyhow::Result<()> {
        let server = match &mut self.server {
            Some(server) => server,
            None => {
                let (site, mut access) = (site.clone(), Access::clone(&site.access));
                if let Route::Sandboxed(sandboxed) = &mut access.route {
                    sandboxed.world.preload = Some(files::preload(sandboxed.world.persona));
                }
                self.server.insert(spawn_blocking(|| SensedServer::new(site, access)).await??)
            }
        };
        let readings = server.start().await?;
        self.add(readings);
        // Only the answers and variables of a start bear on a call.
        let Sensed { wanted, variables, .. } = std::mem::take(&mut self.sensed);
        self.sensed = Sensed { wanted, variables, ..Sensed::default() };
        Ok(())
    }

    async fn call(
        &mut self,
        call: Call<'_>,
        planted: &[Request],
        limit: Duration,
    ) -> Option<Value> {
        let server = self.server.as_mut()?;
        planted.iter().for_each(|request| server.arrange(request));
        let (reply, readings) =
            server.call(call.method, call.params, call.surroundings, limit).await;
        self.failures += u32::from(reply.is_none() || readings.is_empty());
        self.add(readings);
        let reply = reply.unwrap_or_default();
        let mut sensed = json!(Sensed { reply, ..std::mem::take(&mut self.sensed) });
        self.server.as_ref()?.redact(&mut sensed);
        json::cut(&mut sensed["reply"], REPLY_ROOM);
        Some(sensed)
    }

    fn add(&mut self, readings: Vec<Reading>) {
        let Self { server, sensed, lines, .. } = self;
        for reading in readings {
            reading.add_to(sensed, lines, |number| server.as_ref()?.numbered(number));
        }
    }

    async fn stop(&mut self) {
        let server = self.server.take();
        let _ = spawn_blocking(|| drop(server)).await;
    }
}
