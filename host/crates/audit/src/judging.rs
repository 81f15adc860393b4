//! Runs the scanners and the judges.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures::future::join_all;
use mcp_assay_plugins::{Batch, Role};
use mcp_assay_types::{CaseId, Omission, Request, Ruling};
use tokio::time::{Instant, timeout_at};

use crate::{
    findings::{Exchanges, Filed},
    recording::{Job, Notes},
    view::{AuditContext, Instance, plugin_gap},
};

/// A judge that fails this often in a row is not asked again.
const MAX_FAILURES: u32 = 3;
const MAX_CLAIMS: usize = 20_000;
/// A judge that waits on a model gets this many instances.
const MODEL_INSTANCES: usize = 4;

/// What scanners and judges have said.
#[derive(Default)]
pub struct Opinions {
    pub claims: Vec<Filed>,
    /// For each case, the weightiest ruling with its reason.
    pub rulings: HashMap<CaseId, (Weight, String)>,
    pub notes: Notes,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Inconclusive,
    Pass,
    Fail,
}

impl Opinions {
    pub fn extend(&mut self, other: Self) {
        self.claims.extend(other.claims);
        other.rulings.into_iter().for_each(|(case, ruling)| self.rule(case, ruling));
        self.notes.gaps.extend(other.notes.gaps);
        self.notes.not_checked.extend(other.notes.not_checked);
        self.notes.capabilities.extend(other.notes.capabilities);
    }

    fn rule(&mut self, case: CaseId, ruling: (Weight, String)) {
        if self.rulings.get(&case).is_none_or(|(weight, _)| *weight < ruling.0) {
            self.rulings.insert(case, ruling);
        }
    }

    fn close(mut self, instance: &Instance, gaps: Vec<Omission>) -> Self {
        self.notes = instance.take_notes();
        self.notes.gaps.extend(gaps);
        if self.claims.len() > MAX_CLAIMS {
            self.claims.truncate(MAX_CLAIMS);
            let what = format!("reported more than {MAX_CLAIMS} findings; the rest were dropped.");
            self.notes.gaps.push(plugin_gap(instance.plugin.name(), "over-budget", &what));
        }
        self
    }
}

pub async fn scan(context: &AuditContext, deadline: Instant) -> Opinions {
    let scans = context.instances(Role::Scanner).into_iter().map(|mut instance| async move {
        let (claims, gaps) = match timeout_at(deadline, instance.session.scan()).await {
            Ok(Ok(claims)) => (claims, vec![]),
            Ok(Err(error)) => (vec![], vec![instance.failure(&error)]),
            Err(_) => (vec![], vec![out_of_time(&instance)]),
        };
        let claims = claims.into_iter().map(|claim| Filed {
            plugin: instance.plugin.name().into(),
            claim,
            case: None,
        });
        Opinions { claims: claims.collect(), ..Opinions::default() }.close(&instance, gaps)
    });
    gather(scans.collect()).await
}

pub async fn judge(context: &AuditContext, batches: &[Batch], deadline: Instant) -> Opinions {
    // Later calls have shown more of what the server does in the background.
    let mut batches = batches.to_vec();
    for exchange in batches.iter_mut().flat_map(|batch| &mut batch.exchanges) {
        *exchange = context.ledger.classified(exchange.clone());
    }
    let mut sittings = Vec::new();
    for instance in context.instances(Role::Judge) {
        let count = if instance.plugin.needs_model() { MODEL_INSTANCES } else { 1 };
        let mut instances: Vec<Instance> =
            (1..count).map(|_| context.instance(&instance.plugin)).collect();
        instances.push(instance);
        let shares = batches.chunks(batches.len().div_ceil(count).max(1));
        sittings.extend(
            instances
                .into_iter()
                .zip(shares)
                .map(|(instance, share)| sit(instance, share.to_vec(), deadline)),
        );
    }
    gather(sittings).await
}

/// Each plugin gets a task of its own, so that they run on several cores.
async fn gather(work: Vec<impl Future<Output = Opinions> + Send + 'static>) -> Opinions {
    let tasks =
        work.into_iter().map(|work| tokio_util::task::AbortOnDropHandle::new(tokio::spawn(work)));
    let mut all = Opinions::default();
    for outcome in join_all(tasks).await {
        match outcome {
            Ok(opinions) => all.extend(opinions),
            Err(error) => all
                .notes
                .gaps
                .push(Omission::new("internal-error", format!("A check broke down: {error}"))),
        }
    }
    all
}

async fn sit(mut instance: Instance, batches: Vec<Batch>, deadline: Instant) -> Opinions {
    let (mut opinions, mut gaps, mut failures) = (Opinions::default(), Vec::new(), 0);
    for batch in &batches {
        let verdicts = match timeout_at(deadline, instance.session.judge(batch)).await {
            Ok(Ok(verdicts)) => verdicts,
            Ok(Err(error)) => {
                gaps.push(instance.failure(&error));
                failures += 1;
                if failures == MAX_FAILURES { break } else { continue }
            }
            Err(_) => {
                gaps.push(out_of_time(&instance));
                break;
            }
        };
        failures = 0;
        for verdict in verdicts {
            let case = batch.cases.iter().find(|(id, _)| Some(*id) == verdict.case);
            let ruling = match verdict.ruling {
                Ruling::Pass(reason) => (Weight::Pass, reason),
                Ruling::Inconclusive(reason) => (Weight::Inconclusive, reason),
                Ruling::Fail(claim) => {
                    let reason = claim.message.clone();
                    let case = case.map(|(_, case)| case.clone());
                    opinions.claims.push(Filed {
                        plugin: instance.plugin.name().into(),
                        claim: *claim,
                        case,
                    });
                    (Weight::Fail, reason)
                }
            };
            if let Some((id, _)) = case {
                opinions.rule(*id, ruling);
            }
        }
        if opinions.claims.len() > MAX_CLAIMS {
            break;
        }
    }
    opinions.close(&instance, gaps)
}

fn out_of_time(instance: &Instance) -> Omission {
    plugin_gap(
        instance.plugin.name(),
        "out-of-time",
        "had not finished when time ran out. Raise --max-time, or go on with --resume.",
    )
}

pub fn exchanges_of(jobs: &[std::sync::Arc<Job>]) -> Exchanges {
    jobs.iter()
        .flat_map(|job| &job.exchanges)
        .map(|exchange| (exchange.id, exchange.clone()))
        .collect()
}

/// One batch for each item that was probed, then one for the server as a whole.
pub fn batches(context: &AuditContext) -> Vec<Batch> {
    let jobs = context.ledger.jobs();
    let all = exchanges_of(&jobs);
    let items = &context.ledger.header.surface.items;
    let whole = items.len();
    let mut batches = BTreeMap::from([(whole, Batch::default())]);
    for job in &jobs {
        let own = job.item().unwrap_or(whole);
        for exchange in &job.exchanges {
            let is_phase = matches!(exchange.request, Request::Phase { .. });
            batches
                .entry(if is_phase { whole } else { own })
                .or_default()
                .exchanges
                .push(exchange.clone());
        }
        batches.entry(own).or_default().cases.extend(job.cases.iter().cloned());
    }
    let completed = batches.into_iter().map(|(index, mut batch)| {
        let mut held: HashSet<_> = batch.exchanges.iter().map(|exchange| exchange.id).collect();
        let cited =
            batch.cases.iter().flat_map(|(_, case)| case.steps.iter().chain(&case.controls));
        let missing: Vec<_> =
            cited.filter(|id| held.insert(**id)).filter_map(|id| all.get(id).cloned()).collect();
        batch.exchanges.extend(missing);
        batch.exchanges.sort_by_key(|exchange| exchange.id);
        Batch { focus: items.get(index).cloned(), ..batch }
    });
    completed.collect()
}
