//! The `target` that a generator holds for one task. It meters, guards and records each call.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use mcp_assay_plugins::Target;
use mcp_assay_types::{
    Case, CaseId, Exchange, Omission, Reply, Request, fingerprint,
    payload::{ExchangeExtra, Fields, OtherRequest, token},
};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

use super::{Scheduler, SharedServer, state::Settings};
use crate::{
    facts::Owner,
    guard::Refusal,
    json, lock,
    recording::{Job, Task},
    view::plugin_gap,
};

const CALL_BUDGET: usize = 1_000;
/// The last stage may go over every item once more.
const CALLS_PER_ITEM: usize = 10;
/// A plugin that has been told of its budget this often is stopped.
const REFUSALS: usize = 100;
const MAX_REQUEST_BYTES: usize = 4 << 20;
const MAX_TASK_BYTES: usize = 32 << 20;
/// A whole timeout counts as this many calls that were given up early.
const TIMEOUT: u32 = 3;
const MAX_TIMEOUTS_IN_A_ROW: u32 = 3 * TIMEOUT;
const MAX_TIMEOUTS: u32 = 6 * TIMEOUT;

pub struct Handle {
    scheduler: Arc<Scheduler>,
    server: SharedServer,
    task: Task,
    owner: Owner,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    job: Job,
    cases: Vec<(CaseId, Case)>,
    facts: Vec<(String, Value)>,
    calls: usize,
    /// Of the requests, cases and facts so far.
    bytes: usize,
    tokens: u32,
}

/// How often one item has hung.
#[derive(Default)]
pub struct Timeouts {
    in_a_row: u32,
    total: u32,
}

impl Handle {
    pub fn new(
        scheduler: Arc<Scheduler>,
        server: SharedServer,
        task: Task,
        owner: Owner,
    ) -> Arc<Self> {
        let job = Job { task: Some(task.clone()), ..Job::default() };
        Arc::new(Self {
            scheduler,
            server,
            task,
            owner,
            state: Mutex::new(State { job, ..State::default() }),
        })
    }

    pub fn take_job(&self) -> Job {
        let State { job, cases, facts, .. } = std::mem::take(&mut *lock(&self.state));
        let spool = &self.scheduler.context.ledger.spool;
        Job { cases: spool.store(cases.into()), facts: spool.store(facts.into()), ..job }
    }

    fn record(&self, exchange: Arc<Exchange>) {
        lock(&self.state).job.exchanges.push(&self.scheduler.context.ledger.spool, exchange);
    }

    fn tool(&self) -> Option<String> {
        Some(self.scheduler.header().surface.items[self.task.item?].name.clone())
    }

    fn gap(&self, gap: Omission) {
        let gaps = &mut lock(&self.state).job.notes.gaps;
        if !gaps.contains(&gap) {
            gaps.push(gap);
        }
    }

    fn over_budget(&self) {
        let what = "went past its budget of calls or data, so the rest was dropped.";
        self.gap(plugin_gap(&self.task.plugin, "over-budget", what).of_tool(self.tool()));
    }

    /// Counts `bytes` against the task, and returns whether they fit.
    fn admits(&self, bytes: usize) -> bool {
        let total = {
            let mut state = lock(&self.state);
            state.bytes += bytes + 256;
            state.bytes
        };
        let fits = bytes <= MAX_REQUEST_BYTES && total <= MAX_TASK_BYTES;
        if !fits {
            self.over_budget();
        }
        fits
    }

    /// The reply to a request that must not be sent.
    fn withhold(&self, request: &Request) -> Option<Reply> {
        let scheduler = &self.scheduler;
        if let Err(refusal) = scheduler.guard.check(request) {
            if self.owner != Owner::BuiltIn && matches!(refusal, Refusal::Destructive(_)) {
                let what = "tried to send a destructive probe, which was blocked.";
                self.gap(plugin_gap(&self.task.plugin, "destructive", what));
            }
            return Some(Reply::Blocked(refusal.to_string()));
        }
        let hangs = |count: &Timeouts| {
            count.in_a_row >= MAX_TIMEOUTS_IN_A_ROW || count.total >= MAX_TIMEOUTS
        };
        let reason = if scheduler.header().settings.dry_run {
            "This is a dry run.".into()
        } else if let Some(reason) = scheduler.scope.holds_back(request) {
            reason
        } else if Instant::now() >= scheduler.deadline {
            "The audit ran out of time.".into()
        } else if let Some(error) = scheduler.start_failure.get() {
            format!("The server cannot be started: {error}")
        } else if lock(&scheduler.timeouts).get(&self.task.item).is_some_and(hangs) {
            let reason = "Calls kept timing out, so the rest were not sent. Raise --timeout.";
            self.gap(Omission::new("timeouts", reason).of_tool(self.tool()));
            reason.into()
        } else {
            return None;
        };
        Some(Reply::NotSent(reason))
    }

    /// Whether the built-in probes have reset the world that the tools still to come were explored in.
    fn has_emptied_world(&self, exchange: &Exchange) -> bool {
        matches!(exchange.request, Request::Restart { reset_world: true, .. })
            && matches!(exchange.reply, Reply::Result(_))
            && self.owner == Owner::BuiltIn
            && self.task.item.is_some()
    }

    async fn sense(&self, method: String, params: Value) -> Reply {
        let call = Request::Rpc { method: method.clone(), params: params.clone() };
        if let Some(reply) = self.withhold(&call) {
            return reply;
        }
        let surroundings = self.server.lock().await.surroundings(&call);
        self.scheduler.sensor.sense(&method, &params, surroundings).await
    }

    async fn send(&self, request: Request) -> Exchange {
        let scheduler = &self.scheduler;
        let mut server = self.server.lock().await;
        let sent = scheduler.pace.time(server.send(request.clone(), scheduler.deadline)).await;
        server.take_phases().for_each(|phase| self.record(phase));
        match sent {
            Ok(exchange) => {
                scheduler.sensor.note(&exchange);
                if self.owner == Owner::BuiltIn {
                    scheduler.site.keep_answers(&exchange);
                }
                let mut timeouts = lock(&scheduler.timeouts);
                let count = timeouts.entry(self.task.item).or_default();
                match exchange.reply {
                    Reply::Timeout => {
                        let is_early = ExchangeExtra::of(&exchange.extra).given_up;
                        let cost = if is_early { 1 } else { TIMEOUT };
                        count.in_a_row += cost;
                        count.total += cost;
                    }
                    _ if matches!(request, Request::Rpc { .. }) => count.in_a_row = 0,
                    _ => {}
                }
                exchange
            }
            Err(error) => {
                let reason = scheduler.note_start_failure(&error);
                self.gap(Omission::new("restart-failed", &reason).of_tool(self.tool()));
                scheduler.site.unsent(request, Reply::NotSent(reason))
            }
        }
    }
}

#[async_trait]
impl Target for Handle {
    async fn call(&self, request: Request) -> Result<Arc<Exchange>, String> {
        let items = self.scheduler.header().surface.items.len();
        let budget =
            CALL_BUDGET + if self.task.item.is_none() { CALLS_PER_ITEM * items } else { 0 };
        let calls = {
            let mut state = lock(&self.state);
            state.calls += 1;
            state.calls
        };
        if calls > budget + REFUSALS {
            return Err(format!("it kept calling past its budget of {budget} calls"));
        }
        if calls > budget || !self.admits(size_of_request(&request)) {
            self.over_budget();
            return Ok(Arc::new(
                self.scheduler
                    .site
                    .unsent(request, Reply::NotSent("The budget is used up.".into())),
            ));
        }
        if let Some(found) = self.scheduler.context.apis.answer(&request).await {
            return Ok(Arc::new(self.scheduler.site.unsent(request, Reply::Result(found))));
        }
        if let Request::Other { value } = &request
            && let Ok(OtherRequest::Sense { method, params }) = OtherRequest::deserialize(value)
        {
            // It stays out of the recording, so no verdict can cite it.
            let reply = self.sense(method, params).await;
            return Ok(Arc::new(self.scheduler.site.unsent(request, reply)));
        }
        let exchange = Arc::new(match self.withhold(&request) {
            Some(reply) => self.scheduler.site.unsent(request, reply),
            None => self.send(request).await,
        });
        let exchange = self.scheduler.context.ledger.classified(exchange);
        self.record(exchange.clone());
        if self.has_emptied_world(&exchange) {
            self.scheduler.restore_state(&self.server, Settings::Dropped).await;
        }
        Ok(exchange)
    }

    /// Derived from the task, so that neither the order of tasks nor a resume changes it.
    fn token(&self) -> String {
        let mut state = lock(&self.state);
        state.tokens += 1;
        let Task { plugin, stage, item, protocol } = &self.task;
        let seed = self.scheduler.header().settings.seed;
        let digest = fingerprint(&[Some(&format!(
            "{seed} {stage} {item:?} {protocol} {} {plugin}",
            state.tokens
        ))]);
        token::from_hex(&digest)
    }

    fn file_case(&self, case: Case) {
        let ids = 4 * (case.steps.len() + case.controls.len());
        if self
            .admits(ids + case.technique.len() + case.extra.values().map(json::size).sum::<usize>())
        {
            let id = self.scheduler.context.ledger.case_ids.next();
            lock(&self.state).cases.push((id, case));
        }
    }

    fn share(&self, key: String, value: Value) {
        if self.scheduler.context.ledger.share(&self.owner, key.clone(), value.clone()) {
            let facts = &mut lock(&self.state).facts;
            facts.retain(|(known, _)| *known != key);
            facts.push((key, value));
        } else {
            self.over_budget();
        }
    }
}

fn size_of_request(request: &Request) -> usize {
    match request {
        Request::Rpc { params, .. } | Request::Other { value: params } => json::size(params),
        Request::Raw { bytes } => bytes.len(),
        other => serde_json::to_vec(other).map_or(0, |bytes| bytes.len()),
    }
}
