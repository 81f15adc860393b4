//! One call to the server, with the further tries that it may need.

use std::time::Duration;

use futures::future::OptionFuture;
use mcp_assay_client::{HttpProbe, Outcome};
use mcp_assay_sandbox::Exit;
use mcp_assay_types::{
    Effect, Event, Exchange, Limit, Object, Reply, Request,
    payload::{ExchangeExtra, Fields},
};
use serde_json::Value;
use tokio::time::Instant;

use super::{
    MAX_TRIES, Server,
    connection::Connection,
    is_live,
    sleep::{self, Times},
    throttle::{self, Throttled},
    waiting::Lapse,
};
use crate::lock;

/// The phase for output that came between calls, and so is no tool's.
const IDLE: &str = "idle";

/// What the tries of one call have brought so far.
#[derive(Default)]
struct Tries {
    events: Vec<Event>,
    extra: Object,
    /// Output that was dropped, and may be left over from the tool before.
    stray: Vec<Event>,
    /// How long the last one took.
    took: Duration,
    has_restarted: bool,
}

impl Server {
    /// Sends a request to the server itself. The error says why that cannot be started.
    pub(super) async fn call(
        &mut self,
        request: Request,
        deadline: Instant,
    ) -> anyhow::Result<Exchange> {
        let tool = subject_of(&request).unwrap_or_default().to_owned();
        if let Some(reason) = self.backoff.held(&tool) {
            let mut exchange = self.site.unsent(request, Reply::NotSent(reason));
            mark_throttled(&mut exchange);
            return Ok(exchange);
        }
        let (mut tries, mut sightings, mut retries) = (Tries::default(), Vec::new(), 0);
        let answers = self.lay_answers(&request);
        ExchangeExtra { answers, ..Default::default() }.add_to(&mut tries.extra);
        let (reply, throttled) = loop {
            let seen = tries.events.len();
            let reply = self.try_fairly(&request, deadline, &mut tries).await?;
            let events = &tries.events[seen..];
            let throttled = Throttled::detect(&request, &reply, events, self.backend_may_fail());
            let time_left = deadline.saturating_duration_since(Instant::now());
            let Some(wait) =
                throttled.and_then(|it| self.backoff.next_wait(&tool, it, retries, time_left))
            else {
                break (reply, throttled);
            };
            // A reply that is not kept may still have given a secret away.
            if let Reply::Result(mut value) | Reply::Error(mut value) = reply {
                sightings.extend(self.observer().clean_declared(&mut value));
            }
            tokio::time::sleep(wait).await;
            retries += 1;
        };

        let Tries { events, extra, stray, took, .. } = tries;
        if !stray.is_empty() {
            let (idle, nothing) =
                (Request::Phase { name: IDLE.into() }, Reply::Result(Value::Null));
            let phase = self.finish(idle, nothing, stray, Instant::now(), Object::new());
            self.phases.push(phase);
        }
        let mut exchange = self.finish(request, reply, events, Instant::now(), extra);
        exchange.micros = took.as_micros() as u64;
        for sighting in sightings {
            if !exchange.proofs.contains(&sighting) {
                exchange.proofs.push(sighting);
            }
        }
        if let Some(throttled) = throttled {
            let reason = throttle::reason(&exchange.reply);
            self.backoff.hold(&tool, throttled, &reason);
            exchange.reply = Reply::NotSent(reason);
            mark_throttled(&mut exchange);
        } else if matches!(&exchange.reply, Reply::Result(result) if result["isError"] != true) {
            self.backoff.note_success(&tool);
        }
        Ok(exchange)
    }

    pub(super) fn backend_may_fail(&self) -> bool {
        let mut canned = self.world.iter().flat_map(|world| &world.spec().canned);
        self.is_steered
            || self.tables.has_failure()
            || canned.any(|canned| canned.answer.status >= 400)
    }

    /// Tries again if the world lacked something, or if the tool before may have spoiled the try.
    async fn try_fairly(
        &mut self,
        request: &Request,
        deadline: Instant,
        tries: &mut Tries,
    ) -> anyhow::Result<Reply> {
        let (tool, mut count) = (subject_of(request).unwrap_or_default(), 0);
        loop {
            self.start().await?;
            if let Some(world) = &self.world {
                world.network().resolve_to_ipv6(self.addresses.uses_ipv6(tool));
            }
            let began = Instant::now();
            let mut times = Times::default();
            let (reply, lapse) = self.try_once(request, deadline, &mut times).await;
            let mut seen = self.collect().await;
            let took = began.elapsed();
            // A reply is as slow as the server's own clock says.
            tries.took = took + times.skipped;
            count += 1;
            let follows_another = (self.connection.as_mut().zip(subject_of(request)))
                .is_some_and(|(connection, subject)| connection.turn_to(subject));
            let is_answered = matches!(reply, Reply::Result(_) | Reply::Error(_));
            let has_worked = matches!(&reply, Reply::Result(value) if value["isError"] != true);
            // Its looks at the clock may be what kept it busy.
            let was_slowed = lapse == Some(Lapse::Busy) && self.skips_sleep();
            match lapse {
                Some(_) if was_slowed => lock(&self.site.sleep).rule_out(),
                Some(lapse) => lock(&self.site.waits).note_lapse(tool, lapse, follows_another),
                None if is_answered && !self.backend_may_fail() => {
                    lock(&self.site.waits).note_reply(tool, tries.took, has_worked);
                }
                None => {}
            }
            if lapse == Some(Lapse::Idle) {
                self.note_hang(&seen);
            }
            // A call that worked may have made what the next one needs.
            let wants_skipping = is_answered && self.note_sleep(tool, took, times) && !has_worked;
            if let Some(usage) = self.connection.as_ref().and_then(Connection::usage) {
                let (fuel, peak_memory) = (Some(usage.fuel), Some(usage.peak_memory));
                ExchangeExtra { fuel, peak_memory, ..Default::default() }.add_to(&mut tries.extra);
            }
            let has_adapted = count < MAX_TRIES && self.adapt(&seen);
            let needs_restart = count < MAX_TRIES && self.meet_needs(request, &reply, &seen);
            let changes_answer = count < MAX_TRIES
                && !is_live(&self.site.access)
                && (self.forms.note(tool, &reply, &seen)
                    | self.addresses.note(tool, &reply, &seen));
            self.lacks_state |= wants_skipping || was_slowed;
            if !is_answered || needs_restart || wants_skipping {
                tries.has_restarted = true;
                self.kill().await;
                seen.extend(self.collect().await);
            }

            // The tool before may have left the server stuck or still writing, so this one gets a
            // fresh server.
            let overflowed = seen.iter().any(is_dropped_output);
            let is_unfair = was_slowed
                || follows_another
                    && (reply == Reply::Timeout || overflowed && !is_answered)
                    && !is_live(&self.site.access);
            if follows_another {
                tries.stray.extend(seen.extract_if(.., |event| is_dropped_output(event)));
            } else if overflowed {
                // It came again with no other tool before it, so it is this one's.
                tries.stray.clear();
            }
            tries.events.extend(seen);
            // A live call may have done its work before it failed.
            let tries_afresh = needs_restart && !is_live(&self.site.access);
            if !(has_adapted || tries_afresh || changes_answer || is_unfair && count < MAX_TRIES) {
                let given_up = lapse == Some(Lapse::Early);
                let restarted = tries.has_restarted && is_answered;
                ExchangeExtra { given_up, restarted, ..Default::default() }
                    .add_to(&mut tries.extra);
                return Ok(reply);
            }
        }
    }

    async fn try_once(
        &mut self,
        request: &Request,
        deadline: Instant,
        times: &mut Times,
    ) -> (Reply, Option<Lapse>) {
        let (timeout, skips) = (self.site.access.timeout, self.skips_sleep());
        let is_seen = self.connection.as_ref().is_some_and(|it| it.processor_time().is_some());
        // A real backend may take its time while the server idles.
        let tool = subject_of(request).filter(|_| is_seen && !is_live(&self.site.access));
        let patience = tool
            .map(|tool| lock(&self.site.waits).patience(tool, timeout, self.backend_may_fail()));
        let time_left = deadline.saturating_duration_since(Instant::now());
        // Where there is a patience, that ends the wait.
        let limit = patience.map_or(timeout, |it| it.longest + timeout);
        let Some(connection) = &mut self.connection else {
            return (Reply::NotSent("The server is not running.".into()), None);
        };
        connection.begin_call();
        let client = &connection.client;
        client.decline_forms(subject_of(request).is_none_or(|tool| self.forms.declines(tool)));
        let wait = limit.min(time_left);
        let outcome = match request.clone() {
            Request::Rpc { method, params } => {
                let used = || connection.processor_time().unwrap_or_default();
                let before = connection.time_skipped();
                let attend = sleep::attend(connection, skips, timeout, &mut times.slept);
                tokio::select! {
                    biased;
                    outcome = client.request(&method, params, wait) => {
                        times.skipped = connection.time_skipped() - before;
                        outcome
                    }
                    lapse = attend, if patience.is_some() => return (Reply::Timeout, Some(lapse)),
                    Some(lapse) = OptionFuture::from(patience.map(|it| it.lapse(used))) => {
                        return (Reply::Timeout, Some(lapse));
                    }
                }
            }
            Request::Http { method, headers, body, authenticated } => {
                client.http_probe(&HttpProbe { method, headers, body, authenticated }, wait).await
            }
            Request::Raw { bytes } => client.raw(&bytes, wait).await,
            _ => return (Reply::NotSent("This is not a request to the server.".into()), None),
        };
        let reply = match outcome {
            Outcome::Result(value) => Reply::Result(value),
            Outcome::Error(value) => Reply::Error(value),
            Outcome::Timeout if wait < limit => Reply::NotSent("The audit ran out of time.".into()),
            Outcome::Timeout => Reply::Timeout,
            Outcome::Closed(why) => match connection.exit().await {
                // Not the server's fault, so no judge may take it for a crash.
                Some(Exit::Lost(why)) => {
                    connection.note(Effect::ObserverLost { reason: why.clone() }.failed());
                    Reply::NotSent(format!("The sandbox failed: {why}"))
                }
                Some(exit) => {
                    connection.note(Effect::Exit { status: exit.to_string() }.ok());
                    Reply::Crashed(exit.to_string())
                }
                None => Reply::Crashed(why),
            },
        };
        (reply, None)
    }
}

/// The tool, prompt or resource that `request` is for.
pub(super) fn subject_of(request: &Request) -> Option<&str> {
    let Request::Rpc { params, .. } = request else { return None };
    params["name"].as_str().or(params["uri"].as_str())
}

fn is_dropped_output(event: &Event) -> bool {
    matches!(event.effect, Effect::Limit { limit: Limit::Output, .. })
}

fn mark_throttled(exchange: &mut Exchange) {
    ExchangeExtra { throttled: true, ..Default::default() }.add_to(&mut exchange.extra);
}
