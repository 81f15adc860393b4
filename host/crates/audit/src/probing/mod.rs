//! Takes the generators through their stages, over one sandbox or several.

mod handle;
mod haste;
mod pace;
mod passes;
mod queue;
mod state;

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicU32, Ordering},
    },
};

use mcp_assay_plugins::{Role, Stage};
use mcp_assay_types::{Item, Omission};
use tokio::time::{Instant, timeout_at};

use self::{
    handle::{Handle, Timeouts},
    pace::{Pace, SLOW_CALL},
    passes::Pass,
    state::Settings,
};
use crate::{
    facts::Owner,
    guard::{Guard, Scope},
    lock,
    recording::{Header, Job, Task},
    sensor::Sensor,
    server::{Server, Site},
    view::{AuditContext, Instance},
};

const PROBES: &str = "probes";
/// The name in the recording of the quick pass that goes before probing when time is short.
const SURVEY: &str = "survey";
/// A server that fails to start this often is not tried again.
const MAX_START_FAILURES: u32 = 3;
/// A plugin that fails this often in a row sits out the rest of the stage.
const MAX_PLUGIN_FAILURES: u32 = 3;

pub type SharedServer = Arc<tokio::sync::Mutex<Server>>;

/// What every call of one audit passes through.
pub struct Scheduler {
    pub context: Arc<AuditContext>,
    pub site: Arc<Site>,
    pub guard: Guard,
    pub scope: Scope,
    pub deadline: Instant,
    pub sensor: Sensor,
    pace: Pace,
    timeouts: Mutex<HashMap<Option<usize>, Timeouts>>,
    start_failures: AtomicU32,
    start_failure: OnceLock<String>,
    /// The items, or the server as a whole, that there was no time left for.
    unfinished: Mutex<Vec<Option<usize>>>,
}

/// A sandbox, with its own instance of each generator.
pub struct Worker {
    pub server: SharedServer,
    instances: Vec<(Instance, u32)>,
}

impl Scheduler {
    pub fn new(context: Arc<AuditContext>, site: Arc<Site>, deadline: Instant) -> Arc<Self> {
        let Header { surface, layout, settings, .. } = &context.ledger.header;
        Arc::new(Self {
            guard: Guard::new(layout, &surface.items),
            scope: Scope::new(&surface.items, settings, layout.live),
            sensor: Sensor::new(site.clone(), deadline),
            context,
            site,
            deadline,
            pace: Pace::default(),
            timeouts: Mutex::default(),
            start_failures: AtomicU32::new(0),
            start_failure: OnceLock::new(),
            unfinished: Mutex::default(),
        })
    }

    fn header(&self) -> &Header {
        &self.context.ledger.header
    }

    pub fn worker(&self, server: Server) -> Worker {
        let instances = self
            .context
            .instances(Role::Generator)
            .into_iter()
            .map(|instance| (instance, 0))
            .collect();
        Worker { server: Arc::new(server.into()), instances }
    }

    /// Works in a further sandbox, once that would pay off.
    async fn help(
        self: &Arc<Self>,
        slot: &mut Option<Worker>,
        twin: impl FnOnce() -> anyhow::Result<Server> + Send + 'static,
        index: usize,
        pass: &Pass<'_>,
    ) {
        if slot.is_none()
            && let Some(_starting) = pass.queue.waits_for(self.pace.turn_to_start(index)).await
        {
            let server = tokio::task::spawn_blocking(twin).await.ok().and_then(Result::ok);
            *slot = server.map(|server| self.worker(server));
            // One that cannot start leaves its share to the others.
            if let Some(worker) = slot
                && worker.server.clone().lock().await.start().await.is_err()
            {
                *slot = None;
            }
        }
        if let Some(worker) = slot {
            self.work(worker, index, pass).await;
        }
    }

    async fn work(self: &Arc<Self>, worker: &mut Worker, index: usize, pass: &Pass<'_>) {
        let Pass { stage, protocol, ref queue, is_survey, .. } = *pass;
        worker.instances.iter_mut().for_each(|(_, failures)| *failures = 0);
        self.keep_up(pass);
        while let Some((position, turn)) = queue.take(index, || self.pace.until_needed(index)).await
        {
            let focus = turn.item.map(|item| &self.header().surface.items[item]);
            if let (Some(item), Stage::Probe) = (focus, stage) {
                (self.context.progress)(&format!(
                    "Probing {} ({}/{})",
                    item.name,
                    position + 1,
                    queue.len()
                ));
            }
            let (began, mut calls) = (Instant::now(), 0);
            for (instance, failures) in &mut worker.instances {
                let task = Task {
                    plugin: instance.plugin.name().into(),
                    stage: if is_survey { SURVEY } else { stage_name(stage) }.into(),
                    item: turn.item,
                    protocol: protocol.into(),
                };
                // A model is paid for once, whichever revisions the server speaks.
                let is_repeat =
                    instance.plugin.needs_model() && protocol != self.header().surface.protocol;
                let takes_part =
                    !is_survey || instance.plugin.is_built_in() && task.plugin == PROBES;
                if takes_part
                    && !is_repeat
                    && *failures < MAX_PLUGIN_FAILURES
                    && !self.context.ledger.is_restored(&task)
                {
                    let (sent, failed) =
                        self.perform(&worker.server, instance, task, stage, focus).await;
                    *failures = if failed { *failures + 1 } else { 0 };
                    calls += sent;
                }
            }
            // A quick item stays where its state is; a slow one goes to whoever is free.
            if began.elapsed() < SLOW_CALL * calls.max(1) {
                queue.settle(position, index);
            }
            self.keep_up(pass);
        }
    }

    /// Returns the number of exchanges, and whether the plugin failed.
    async fn perform(
        self: &Arc<Self>,
        server: &SharedServer,
        instance: &mut Instance,
        task: Task,
        stage: Stage,
        focus: Option<&Item>,
    ) -> (u32, bool) {
        let item = task.item;
        if server.lock().await.choose_clock(focus.map(|it| it.name.as_str())).await {
            self.restore_state(server, Settings::Kept).await;
        }
        let handle = Handle::new(self.clone(), server.clone(), task, Owner::of(&instance.plugin));
        let outcome = if Instant::now() < self.deadline {
            timeout_at(self.deadline, instance.session.generate(handle.clone(), stage, focus))
                .await
                .ok()
        } else {
            None
        };
        let mut job = handle.take_job();
        let (calls, notes) = (job.exchanges.len() as u32, instance.take_notes());
        job.notes.capabilities = notes.capabilities;
        match outcome.filter(|_| Instant::now() < self.deadline) {
            Some(result) => {
                job.notes.gaps.extend(notes.gaps);
                job.notes.gaps.extend(result.as_ref().err().map(|error| instance.failure(error)));
                job.notes.not_checked = notes.not_checked;
                server.lock().await.restore().await;
                self.context.ledger.add(job);
                (calls, result.is_err())
            }
            None => {
                lock(&self.unfinished).push(item);
                self.context.ledger.add_unfinished(job);
                (calls, false)
            }
        }
    }

    pub async fn stop(&self, server: &SharedServer) {
        let mut server = server.lock().await;
        server.stop().await;
        self.context
            .ledger
            .add(Job { exchanges: server.take_phases().collect(), ..Job::default() });
    }

    fn note_start_failure(&self, error: &anyhow::Error) -> String {
        if self.start_failures.fetch_add(1, Ordering::Relaxed) + 1 >= MAX_START_FAILURES {
            self.start_failure.get_or_init(|| format!("{error:#}"));
        }
        format!("The server could not be started again: {error:#}")
    }

    /// The gap for whatever `--max-time` cut off.
    pub fn out_of_time(&self) -> Option<Omission> {
        let mut unfinished = lock(&self.unfinished).clone();
        unfinished.sort_unstable();
        unfinished.dedup();
        let items = &self.header().surface.items;
        let names: Vec<&str> =
            unfinished.iter().flatten().map(|item| items[*item].name.as_str()).collect();
        let left = match names.len() {
            0 => "the checks of the server as a whole".into(),
            1..=5 => names.join(", "),
            count => format!("{} and {} more", names[..5].join(", "), count - 5),
        };
        let reason = format!(
            "Time ran out before these were finished: {left}. Raise --max-time, or go on with --resume."
        );
        (!unfinished.is_empty()).then(|| Omission::new("max-time", reason))
    }
}

fn stage_name(stage: Stage) -> &'static str {
    match stage {
        Stage::Explore => "explore",
        Stage::Probe => "probe",
        Stage::Finish => "finish",
    }
}
