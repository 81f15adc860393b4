//! What all the parts of one audit share.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU32, Ordering},
    },
};

use serde_json::Value;

use crate::{
    Checkpoint, Recording, json, lock,
    recording::{Answer, Entry, Header, Job, Task},
};

const MAX_FACT_BYTES: usize = 32 << 20;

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
    checkpoint: Option<Checkpoint>,
    /// What an earlier run of this audit finished.
    restored: HashSet<Task>,
    pub restored_answers: Vec<Answer>,
    jobs: Mutex<Vec<Arc<Job>>>,
    facts: Mutex<Facts>,
}

#[derive(Default)]
struct Facts {
    values: BTreeMap<String, Value>,
    bytes: usize,
}

impl Ledger {
    pub fn new(earlier: Recording, checkpoint: Option<Checkpoint>) -> Self {
        let Recording { header, jobs, answers } = earlier;
        let ledger = Self {
            header,
            case_ids: Counter::default(),
            checkpoint,
            restored: jobs.iter().filter_map(|job| job.task.clone()).collect(),
            restored_answers: answers,
            jobs: Mutex::new(jobs.clone()),
            facts: Mutex::default(),
        };
        ledger.case_ids.skip_past(jobs.iter().flat_map(|job| &job.cases).map(|(id, _)| *id));
        for (key, value) in jobs.iter().flat_map(|job| &job.facts) {
            ledger.share(key.clone(), value.clone());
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

    /// Returns false if there is no room left for facts.
    pub fn share(&self, key: String, value: Value) -> bool {
        let mut facts = lock(&self.facts);
        let replaced = facts.values.get(&key).map_or(0, |old| key.len() + json::size(old));
        let bytes = facts.bytes - replaced + key.len() + json::size(&value);
        if bytes <= MAX_FACT_BYTES {
            facts.bytes = bytes;
            facts.values.insert(key, value);
        }
        bytes <= MAX_FACT_BYTES
    }

    pub fn fact(&self, key: &str) -> Option<Value> {
        lock(&self.facts).values.get(key).cloned()
    }

    pub fn facts(&self, prefix: &str) -> Vec<(String, Value)> {
        let facts = lock(&self.facts);
        let matching =
            facts.values.range(prefix.to_owned()..).take_while(|(key, _)| key.starts_with(prefix));
        matching.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// Ends the audit. The checkpoint stays if there is work left to resume.
    pub fn close(&self, finished: bool) -> Recording {
        if let Some(checkpoint) = self.checkpoint.as_ref().filter(|_| finished) {
            checkpoint.remove();
        }
        Recording { header: self.header.clone(), jobs: self.jobs(), answers: Vec::new() }
    }
}
