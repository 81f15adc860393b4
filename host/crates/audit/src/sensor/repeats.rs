//! Repeats each item's best call in the sensed copy while probing goes on, to measure what runs.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use mcp_assay_types::{CodeCoverage, Exchange, Omission, Reply, Request};
use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    lock, probing::Scheduler, progress::works, recording::Job, server::Surroundings, spool::Stored,
};

const PAUSE: Duration = Duration::from_millis(200);
/// A slower call is not worth the wait.
const MAX_MICROS: u64 = 2_000_000;

type Outcome = Result<Option<CodeCoverage>, Omission>;

pub struct Repeats {
    is_probed: CancellationToken,
    task: AbortOnDropHandle<Outcome>,
}

impl Repeats {
    /// Also starts the copy, so that it is ready when a generator asks for it.
    pub fn start(scheduler: Arc<Scheduler>) -> Self {
        let is_probed = CancellationToken::new();
        let task = AbortOnDropHandle::new(tokio::spawn(run(scheduler, is_probed.clone())));
        Self { is_probed, task }
    }

    /// Repeats the calls that are left, and ends the copy.
    pub async fn finish(self) -> Outcome {
        self.is_probed.cancel();
        self.task.await.unwrap_or(Ok(None))
    }
}

async fn run(scheduler: Arc<Scheduler>, is_probed: CancellationToken) -> Outcome {
    let Scheduler { sensor, context, deadline, .. } = &*scheduler;
    let repeat_all = async {
        let mut repeated = HashSet::new();
        let mut is_last =
            context.ledger.header.settings.dry_run || sensor.attempt(None).await.is_none();
        while !is_last {
            is_last = timeout(PAUSE, is_probed.cancelled()).await.is_ok();
            for (item, exchange) in best_calls(&context.ledger.jobs(), &repeated, is_last) {
                repeated.insert(item);
                if let Some(exchange) = exchange.as_ref().map(Stored::get)
                    && let Request::Rpc { method, params } = &exchange.request
                    && !params["name"]
                        .as_str()
                        .is_some_and(|it| lock(&sensor.answered).contains(it))
                {
                    sensor.sense(method, params, Surroundings::default()).await;
                }
            }
        }
    };
    let is_whole = tokio::time::timeout_at(*deadline, repeat_all).await.is_ok();
    sensor.finish().await.map(|code| code.filter(|_| is_whole))
}

/// For each item that is done with exploring, its last call that worked, or else that was answered.
fn best_calls(
    jobs: &[Arc<Job>],
    repeated: &HashSet<usize>,
    is_last: bool,
) -> BTreeMap<usize, Option<Stored<Exchange>>> {
    let explores = |job: &&Arc<Job>| job.task.as_ref().is_some_and(|task| task.stage == "explore");
    let probed: HashSet<_> =
        jobs.iter().filter(|job| !explores(job)).map(|job| job.item()).collect();
    let (mut best, mut working) = (BTreeMap::<_, Option<_>>::new(), HashSet::new());
    for job in jobs.iter().filter(explores).filter(|job| is_last || probed.contains(&job.item())) {
        let Some(item) = job.item().filter(|item| !repeated.contains(item)) else { continue };
        let best = best.entry(item).or_default();
        for (_, stored) in job.exchanges.entries() {
            let exchange = stored.get();
            if matches!(exchange.request, Request::Rpc { .. })
                && matches!(exchange.reply, Reply::Result(_) | Reply::Error(_))
                && exchange.micros <= MAX_MICROS
            {
                let works = works(&exchange);
                working.extend(works.then_some(item));
                if works || !working.contains(&item) {
                    *best = Some(stored.clone());
                }
            }
        }
    }
    best
}
