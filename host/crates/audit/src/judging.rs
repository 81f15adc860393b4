//! Runs the scanners and the judges.

use std::collections::HashMap;

use futures::future::join_all;
use mcp_assay_plugins::Role;
use mcp_assay_types::{CaseId, Omission, Ruling};
use tokio::time::{Instant, timeout_at};

use crate::{
    batches::Pending,
    findings::Filed,
    recording::Notes,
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

pub async fn judge(context: &AuditContext, batches: &[Pending], deadline: Instant) -> Opinions {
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

async fn sit(mut instance: Instance, batches: Vec<Pending>, deadline: Instant) -> Opinions {
    let (mut opinions, mut gaps, mut failures) = (Opinions::default(), Vec::new(), 0);
    for pending in batches {
        let mut batch = pending();
        let verdicts = match timeout_at(deadline, instance.session.judge(&mut batch)).await {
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
                    let case = case.cloned();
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
