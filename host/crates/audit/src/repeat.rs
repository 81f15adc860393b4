//! Sends a control and its probe again, before their difference may count as proof.

use std::{collections::HashMap, sync::Arc};

use mcp_assay_types::{
    Citation, Confidence, Exchange, ExchangeId, PluginUse, Reply, Request, Severity,
};
use tokio::time::{Instant, timeout_at};

use crate::{
    exchanges::Exchanges,
    findings::{self, Filed, Repetition},
    judging::{Opinions, Weight},
    probing::Scheduler,
    recording::{Job, Repeat},
    server::Server,
};

/// Whether each further call is the probe. Neither a counter nor a rotation follows this order.
const ORDER: [bool; 6] = [false, true, true, false, false, true];

/// A minor finding's pair is not repeated if its probe took this long.
const COSTLY_MICROS: u64 = 5_000_000;
/// Once is enough if its probe takes this much longer than its control both times.
const SLOWER_MICROS: u64 = 1_000_000;

/// Repeats each pair that a proof rests on alone, and records how it went. `speak` sets the
/// server's era for a protocol revision, and returns whether that changed it.
pub async fn run(
    scheduler: &Scheduler,
    server: &mut Server,
    claims: &[Filed],
    deadline: Instant,
    speak: impl Fn(&mut Server, &str) -> bool,
) {
    let ledger = &scheduler.context.ledger;
    let jobs = ledger.jobs();
    let exchanges = Exchanges::of(&jobs);
    let mut claims: Vec<&Filed> = claims.iter().collect();
    claims.sort_by_key(|filed| std::cmp::Reverse(filed.claim.severity));
    let mut repeats: Vec<Repeat> = Vec::new();
    for filed in claims {
        let Some((control, probe)) = sole_pair(filed, &exchanges) else { continue };
        // A hang or a long wait costs more than a minor finding is worth.
        let is_long = |it: Arc<Exchange>| it.reply == Reply::Timeout || it.micros > COSTLY_MICROS;
        let is_minor = filed.claim.severity < Severity::Medium;
        let is_costly = is_minor && exchanges.get(&probe).is_some_and(is_long);
        if is_costly || repeats.iter().any(|known| (known.control, known.probe) == (control, probe))
        {
            continue;
        }
        let job = jobs.iter().find(|job| job.exchanges.entries().any(|(id, _)| *id == probe));
        if job.and_then(|job| job.task.as_ref()).is_some_and(|task| speak(server, &task.protocol)) {
            server.kill().await;
        }
        let case = filed.case.as_ref().map(|(_, case)| case);
        let controls = case.map_or(&[][..], |case| &case.controls);
        let steps = (case.filter(|_| filed.claim.steps.is_empty()))
            .map_or(&filed.claim.steps, |case| &case.steps);
        let sides = [up_to(control, controls, &exchanges), up_to(probe, steps, &exchanges)];
        let sides = sides.each_ref().map(|side| Vec::from_iter(side.iter().map(Arc::as_ref)));
        let mut sender = Sender { scheduler, server, deadline, is_minor };
        if let Ok(Some(result)) = timeout_at(deadline, sender.settle(&sides)).await {
            repeats.push(Repeat { control, probe, result });
        }
    }
    server.kill().await;
    if !repeats.is_empty() {
        ledger.add(Job { repeats, ..Job::default() });
    }
}

/// Lowers each proof that rests on a pair which did not repeat.
pub fn apply(
    opinions: &mut Opinions,
    jobs: &[Arc<Job>],
    exchanges: &Exchanges,
    plugins: &[PluginUse],
) {
    let repeats = jobs.iter().flat_map(|job| &job.repeats);
    let results: HashMap<_, _> = repeats.map(|it| ((it.control, it.probe), it.result)).collect();
    let Opinions { claims, rulings, .. } = opinions;
    claims.retain_mut(|filed| {
        let Some(pair) = sole_pair(filed, exchanges) else { return true };
        match results.get(&pair) {
            Some(Repetition::Steady) => {}
            Some(Repetition::Vanished) | None => filed.claim.confidence = Confidence::Likely,
            // The built-in judges have no other reason for such a finding.
            Some(Repetition::Noise)
                if plugins.iter().any(|it| it.built_in && it.name == filed.plugin) =>
            {
                let reason = "Its reply differs from call to call, whatever is sent.";
                let ruling = |(id, _): &(_, _)| (*id, (Weight::Inconclusive, reason.into()));
                rulings.extend(filed.case.as_ref().map(ruling));
                return false;
            }
            Some(Repetition::Noise) => filed.claim.citations.clear(),
        }
        true
    });
}

/// The control and the probe, if their difference is all that makes the claim `proven`.
fn sole_pair(filed: &Filed, exchanges: &Exchanges) -> Option<(ExchangeId, ExchangeId)> {
    let citations =
        filed.claim.citations.iter().filter(|_| filed.claim.confidence == Confidence::Proven);
    let pairs = citations.filter(|citation| findings::holds(citation, exchanges)).map(|citation| {
        match citation {
            Citation::ControlPair { control, probe } => Some((*control, *probe)),
            Citation::Proof { .. } => None,
        }
    });
    pairs.collect::<Option<Vec<_>>>()?.first().copied()
}

/// The exchange `last`, after those of `ids` that lead up to it.
fn up_to(last: ExchangeId, ids: &[ExchangeId], exchanges: &Exchanges) -> Vec<Arc<Exchange>> {
    let before = &ids[..ids.iter().position(|id| *id == last).unwrap_or(0)];
    let steps = before.iter().chain([&last]).filter_map(|id| exchanges.get(id));
    steps.filter(|step| step.id == last || !matches!(step.request, Request::Phase { .. })).collect()
}

struct Sender<'a> {
    scheduler: &'a Scheduler,
    server: &'a mut Server,
    deadline: Instant,
    is_minor: bool,
}

impl Sender<'_> {
    /// `sides` are the steps of the control and of the probe. `None` if they cannot be sent again.
    async fn settle(&mut self, sides: &[Vec<&Exchange>; 2]) -> Option<Repetition> {
        match self.rounds(sides, false).await? {
            Repetition::Steady => Some(Repetition::Steady),
            // A probe may leave something behind that the next control shows too.
            first => match self.rounds(sides, true).await {
                Some(Repetition::Steady) => Some(Repetition::Steady),
                _ => Some(first),
            },
        }
    }

    async fn rounds(&mut self, sides: &[Vec<&Exchange>; 2], afresh: bool) -> Option<Repetition> {
        let cited = [*sides[0].last()?, *sides[1].last()?];
        // A crash or a hang is no chance result, and each costs a restart.
        let is_answered = matches!(cited[1].reply, Reply::Result(_) | Reply::Error(_));
        let is_slower =
            |control: &Exchange, probe: &Exchange| probe.micros > control.micros + SLOWER_MICROS;
        let mut answers = [Vec::new(), Vec::new()];
        for is_probe in &ORDER[..if is_answered { ORDER.len() } else { 2 }] {
            if afresh {
                self.send(Request::Restart { client_name: None, reset_world: true }).await?;
            }
            let side = usize::from(*is_probe);
            answers[side].push(self.sequence(&sides[side]).await?);
            if let [[control], [probe]] = answers.each_ref().map(Vec::as_slice)
                && self.is_minor
                && is_slower(cited[0], cited[1])
                && is_slower(control, probe)
            {
                break;
            }
        }
        let all = |side: usize| Vec::from_iter([cited[side]].into_iter().chain(&answers[side]));
        Some(findings::compare(&all(0), &all(1)))
    }

    /// Gives the answer to the last step. Ids from the earlier ones are looked up afresh.
    async fn sequence(&mut self, steps: &[&Exchange]) -> Option<Exchange> {
        let layout = &self.scheduler.context.ledger.header.layout;
        let (mut replies, mut last) = (Vec::new(), None);
        for (position, step) in steps.iter().enumerate() {
            let references = findings::references_in(&step.request, &steps[..position], layout);
            let answer =
                self.send(findings::resolve(&step.request, &references, &replies, layout)).await?;
            replies.push(findings::reply_text(&answer.reply));
            last = Some(answer);
        }
        self.server.restore().await;
        last.filter(findings::was_sent)
    }

    async fn send(&mut self, request: Request) -> Option<Exchange> {
        let is_allowed = self.scheduler.guard.check(&request).is_ok()
            && self.scheduler.scope.holds_back(&request).is_none();
        if is_allowed { self.server.send(request, self.deadline).await.ok() } else { None }
    }
}
