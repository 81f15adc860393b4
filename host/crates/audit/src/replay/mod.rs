//! Runs the evidence of a report again, with fresh decoys.

mod stopped;

use std::{collections::HashSet, sync::Arc};

use anyhow::Context;
use mcp_assay_plugins::{Batch, PluginSet};
use mcp_assay_types::{Evidence, Exchange, Finding, Proof, Reply, Report, Request, Severity, Step};
use serde::Serialize;

use self::stopped::Repeated;
use crate::{
    Plan,
    batches::{self, Pending},
    exchanges::{Exchanges, Log},
    findings::{self, Filed, Record},
    judging,
    pipeline::{Opened, open},
    probing::{Scheduler, SharedServer},
    report::PluginList,
    source::Analysis,
};

/// What became of one finding.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Replayed {
    pub fingerprint: String,
    pub check: String,
    pub severity: Severity,
    pub tool: Option<String>,
    pub parameter: Option<String>,
    pub status: Status,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    Fixed,
    StillThere,
    /// The evidence could not be run again, or got less far for another reason than a fix.
    Unknown,
}

pub async fn replay(
    mut plan: Plan,
    plugins: &PluginSet,
    earlier: &Report,
) -> anyhow::Result<Vec<Replayed>> {
    let deadline = plan.deadline;
    plan.setup.sandbox.supplied_env.clone_from(&earlier.sandbox.supplied_env);
    let analysis = Analysis::start(&mut plan);
    let Opened { context, probing, used, gaps, .. } = open(plan, plugins).await?;
    analysis.into_iter().for_each(|analysis| analysis.give_tools(&context.ledger));
    let (scheduler, worker) = probing.context("a replay needs a server to run")?;
    let replayer = Replayer { scheduler: &scheduler, server: &worker.server, used: &used };

    let mut outcomes = Vec::new();
    for finding in &earlier.findings {
        (context.progress)(&format!(
            "Replaying {} {}",
            finding.check,
            finding.tool.as_deref().unwrap_or_default()
        ));
        outcomes.push(replayer.finding(finding).await);
    }

    // What the server declares, ships and does by itself needs no calls.
    scheduler.stop(&worker.server).await;
    let mut opinions = judging::scan(&context, deadline).await;
    opinions.extend(judging::judge(&context, &batches::of(&context.ledger), deadline).await);
    let is_whole = gaps.is_empty() && opinions.notes.gaps.is_empty();
    let found = replayer.fingerprints(opinions.claims, &Exchanges::of(&context.ledger.jobs()));

    let results = earlier.findings.iter().zip(outcomes).map(|(finding, outcome)| {
        let ran = |check: &str| used.checks.iter().any(|known| known.id == check);
        let is_skipped = |check: &str| {
            opinions.notes.not_checked.iter().any(|entry| entry.check.as_deref() == Some(check))
        };
        let (status, reason) = match outcome {
            _ if found.contains(&finding.fingerprint) => {
                (Status::StillThere, "It was found again.".into())
            }
            Some(outcome) => outcome,
            None if is_whole && ran(&finding.check) && !is_skipped(&finding.check) => {
                (Status::Fixed, "It was not found again.".into())
            }
            None => (
                Status::Unknown,
                "Its check did not run in full. Use the options and plugins of the audit.".into(),
            ),
        };
        let Finding { fingerprint, check, severity, tool, parameter, .. } = finding.clone();
        Replayed { fingerprint, check, severity, tool, parameter, status, reason }
    });
    Ok(results.collect())
}

struct Replayer<'a> {
    scheduler: &'a Scheduler,
    server: &'a SharedServer,
    used: &'a PluginList,
}

impl Replayer<'_> {
    /// There is no outcome for a finding that no call showed.
    async fn finding(&self, finding: &Finding) -> Option<(Status, String)> {
        let has_calls = |evidence: &&Evidence| evidence.steps.iter().any(|step| !is_phase(step));
        let mut outcome = None;
        for evidence in finding.evidence.iter().filter(has_calls) {
            match self.shows(finding, evidence).await {
                Ok(true) => {
                    return Some((
                        Status::StillThere,
                        format!("The technique `{}` still works.", evidence.technique),
                    ));
                }
                Ok(false) => {
                    outcome = outcome
                        .or(Some((Status::Fixed, "None of its evidence shows any more.".into())))
                }
                Err(reason) => outcome = Some((Status::Unknown, reason)),
            }
        }
        outcome
    }

    async fn shows(&self, finding: &Finding, evidence: &Evidence) -> Result<bool, String> {
        self.server.lock().await.restore().await;
        self.send(Request::Restart { client_name: None, reset_world: true }).await?;
        let controls = self.sequence(&evidence.controls).await?;
        let is_shared = |step: &Step| controls.iter().any(|it| it.id == step.exchange.id);
        if evidence.steps.iter().any(is_shared) {
            // What was made for the control could not be made again for the probe.
            self.send(Request::Restart { client_name: None, reset_world: true }).await?;
        }
        let steps = self.sequence(&evidence.steps).await?;
        let is_there = if evidence.proofs.is_empty() {
            self.is_judged_again(finding, evidence, [&controls[..], &steps].concat()).await?
        } else {
            let mut fresh = steps.iter().flat_map(|exchange| &exchange.proofs);
            fresh.any(|proof| evidence.proofs.iter().any(|old| is_alike(old, proof)))
        };
        if !is_there {
            stopped::check(
                &side_by_side(&evidence.controls, &controls),
                &side_by_side(&evidence.steps, &steps),
            )?;
        }
        Ok(is_there)
    }

    /// Without a proof, only the judge that made the finding knows what to look for.
    async fn is_judged_again(
        &self,
        finding: &Finding,
        evidence: &Evidence,
        mut exchanges: Vec<Arc<Exchange>>,
    ) -> Result<bool, String> {
        let context = &self.scheduler.context;
        if !context
            .instances(mcp_assay_plugins::Role::Judge)
            .iter()
            .any(|instance| instance.plugin.name() == evidence.plugin)
        {
            return Err(format!(
                "It needs the plugin {}, which did not take part.",
                evidence.plugin
            ));
        }
        // A step that sets up both the control and the probe was sent twice.
        exchanges.reverse();
        exchanges.sort_by_key(|exchange| exchange.id);
        exchanges.dedup_by_key(|exchange| exchange.id);
        let focus = context
            .ledger
            .header
            .surface
            .items
            .iter()
            .find(|item| Some(&item.name) == finding.tool.as_ref());
        let exchanges =
            Vec::from_iter(exchanges.into_iter().map(|it| context.ledger.classified(it)));
        let by_id = Exchanges::of_logs([&Log::from_iter(exchanges.iter().cloned())]);
        let (focus, case) = (focus.cloned(), evidence.case.clone());
        let batch: Pending = Arc::new(move || Batch {
            focus: focus.clone(),
            exchanges: Box::new(exchanges.clone().into_iter()),
            cases: case.iter().map(|case| (0, case.clone())).collect(),
        });
        let opinions = judging::judge(context, &[batch], self.scheduler.deadline).await;
        let is_there = self.fingerprints(opinions.claims, &by_id).contains(&finding.fingerprint);
        match opinions.notes.gaps.first() {
            Some(gap) if !is_there => Err(gap.reason.clone()),
            _ => Ok(is_there),
        }
    }

    /// The exchanges keep their old ids, which the case refers to.
    async fn sequence(&self, steps: &[Step]) -> Result<Vec<Arc<Exchange>>, String> {
        let layout = &self.scheduler.context.ledger.header.layout;
        let (mut exchanges, mut replies) = (Vec::new(), Vec::new());
        for step in steps {
            if is_phase(step) {
                replies.push(String::new());
                continue;
            }
            let exchange = self
                .send(findings::resolve(&step.exchange.request, &step.references, &replies, layout))
                .await?;
            replies.push(findings::reply_text(&exchange.reply));
            exchanges.push(Arc::new(Exchange { id: step.exchange.id, ..exchange }));
        }
        Ok(exchanges)
    }

    /// A report is only a file, so its requests pass the guard like a plugin's.
    async fn send(&self, request: Request) -> Result<Exchange, String> {
        self.scheduler
            .guard
            .check(&request)
            .map_err(|refusal| format!("The guard blocked a step: {refusal}."))?;
        self.scheduler.scope.holds_back(&request).map_or(Ok(()), Err)?;
        let is_planting = matches!(request, Request::Plant { .. });
        let sent = self.server.lock().await.send(request, self.scheduler.deadline).await;
        match sent.map_err(|error| format!("{error:#}"))? {
            Exchange { reply: Reply::NotSent(reason), .. } if is_planting => {
                Err(format!("A decoy could not be laid: {reason}"))
            }
            Exchange { reply: Reply::NotSent(reason), .. } => Err(reason),
            exchange => Ok(exchange),
        }
    }

    fn fingerprints(&self, claims: Vec<Filed>, exchanges: &Exchanges) -> HashSet<String> {
        let record = Record {
            exchanges,
            layout: &self.scheduler.context.ledger.header.layout,
            checks: &self.used.checks,
            plugins: &self.used.plugins,
        };
        record
            .merge(claims, &mut Vec::new())
            .into_iter()
            .map(|finding| finding.fingerprint)
            .collect()
    }
}

fn side_by_side<'a>(before: &'a [Step], now: &'a [Arc<Exchange>]) -> Vec<Repeated<'a>> {
    let sent = before.iter().filter(|step| !is_phase(step));
    sent.zip(now).map(|(step, now)| Repeated { before: &step.exchange, now }).collect()
}

fn is_phase(step: &Step) -> bool {
    matches!(step.exchange.request, Request::Phase { .. })
}

/// Whether two proofs show the same thing, in worlds whose paths and ports may differ.
fn is_alike(old: &Proof, new: &Proof) -> bool {
    let last_part = |path: &str| path.rsplit('/').next().map(String::from);
    match (old, new) {
        (Proof::Sighting(old), Proof::Sighting(new)) => {
            (&old.secret_kind, &old.place, last_part(&old.name))
                == (&new.secret_kind, &new.place, last_part(&new.name))
        }
        (Proof::OutsideWrite { path: old }, Proof::OutsideWrite { path: new }) => {
            last_part(old) == last_part(new)
        }
        (Proof::MarkerRun { .. }, Proof::MarkerRun { .. })
        | (Proof::ListenerHit { .. }, Proof::ListenerHit { .. }) => true,
        _ => false,
    }
}
