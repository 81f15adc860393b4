//! What all the parts of one audit share.

use std::{
    collections::HashSet,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicU32, Ordering},
    },
};

use mcp_assay_plugins::Plugin;
use mcp_assay_types::{Exchange, payload::Fact};
use serde_json::{Value, json};

use crate::{
    Checkpoint, Recording,
    facts::{Facts, Owner},
    guard::{Mode, mode_of},
    lock,
    progress::Classifier,
    recording::{Answer, Entry, Header, Job, Task},
    spool::Spool,
};

/// Hands out numbers, each once.
#[derive(Default)]
pub struct Counter(AtomicU32);

impl Counter {
    pub fn next(&self) -> u32 {
        self.0.fetch_add(1, Ordering::Relaxed)
    }

    pub fn skip_past(&self, taken: impl Iterator<Item = u32>) {
        self.0.fetch_max(taken.max().map_or(0, |last| last.saturating_add(1)), Ordering::Relaxed);
    }
}

/// The recording as it grows, with the facts that generators have shared.
pub struct Ledger {
    pub header: Header,
    pub case_ids: Counter,
    pub spool: Arc<Spool>,
    checkpoint: Option<Checkpoint>,
    /// What an earlier run of this audit finished.
    restored: HashSet<Task>,
    pub restored_answers: Vec<Answer>,
    jobs: Mutex<Vec<Arc<Job>>>,
    facts: Mutex<Facts>,
    classifier: Mutex<Classifier>,
}

impl Ledger {
    pub fn new(
        earlier: Recording,
        checkpoint: Option<Checkpoint>,
        spool: Spool,
        plugins: &[Arc<Plugin>],
    ) -> Self {
        let Recording { header, jobs, answers } = earlier;
        let ledger = Self {
            classifier: Mutex::new(Classifier::new(header.surface.clone())),
            header,
            case_ids: Counter::default(),
            spool: Arc::new(spool),
            checkpoint,
            restored: jobs.iter().filter_map(|job| job.task.clone()).collect(),
            restored_answers: answers,
            jobs: Mutex::new(jobs.clone()),
            facts: Mutex::default(),
        };
        for item in ledger.header.surface.items.iter().filter(|item| item.kind == "tool") {
            ledger.share(&Owner::BuiltIn, Mode::key(&item.name), json!(mode_of(item)));
        }
        for job in &jobs {
            let plugin = plugins.iter().find(|plugin| plugin.name() == job.plugin());
            let owner =
                plugin.map_or_else(|| Owner::Plugin(job.plugin().into()), |it| Owner::of(it));
            ledger.case_ids.skip_past(job.cases.get().iter().map(|(id, _)| *id));
            for (key, value) in job.facts.get().iter() {
                ledger.share(&owner, key.clone(), value.clone());
            }
            job.exchanges.iter().for_each(|exchange| ledger.classifier().learn(&exchange));
        }
        ledger
    }

    pub fn is_restored(&self, task: &Task) -> bool {
        self.restored.contains(task)
    }

    pub fn add(&self, job: Job) {
        let job = Arc::new(job);
        if let (Some(checkpoint), Some(_)) = (&self.checkpoint, &job.task) {
            checkpoint.append(&Entry::Job(job.clone()));
        }
        lock(&self.jobs).push(job);
    }

    /// Keeps what an interrupted job did, without marking its task as finished.
    pub fn add_unfinished(&self, job: Job) {
        lock(&self.jobs).push(Arc::new(job));
    }

    pub fn add_answer(&self, answer: Answer) {
        if let Some(checkpoint) = &self.checkpoint {
            checkpoint.append(&Entry::Answer(answer));
        }
    }

    pub fn jobs(&self) -> Vec<Arc<Job>> {
        lock(&self.jobs).clone()
    }

    /// Returns false if `owner` has no room left for facts.
    pub fn share(&self, owner: &Owner, key: String, value: Value) -> bool {
        lock(&self.facts).share(owner, key, value)
    }

    pub fn facts(&self, reader: &Owner, prefix: &str) -> Vec<(String, Value)> {
        lock(&self.facts).read(reader, prefix)
    }

    pub fn classifier(&self) -> MutexGuard<'_, Classifier> {
        lock(&self.classifier)
    }

    /// The exchange as a plugin gets it: with how far it got, by all that is known so far.
    pub fn classified(&self, exchange: Arc<Exchange>) -> Arc<Exchange> {
        let mut classifier = self.classifier();
        classifier.learn(&exchange);
        classifier.annotated(exchange)
    }

    /// Ends the audit. The checkpoint stays if there is work left to resume.
    pub fn close(&self, finished: bool) -> Recording {
        if let Some(checkpoint) = self.checkpoint.as_ref().filter(|_| finished) {
            checkpoint.remove();
        }
        *lock(&self.facts) = Facts::default();
        Recording { header: self.header.clone(), jobs: self.jobs(), answers: Vec::new() }
    }
}
