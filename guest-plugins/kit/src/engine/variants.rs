//! Sinks that the working call does not reach: those behind another choice or switch, those used
//! only when the backend fails, and those in a second tool that uses what this one stores.

use mcp_assay_plugin::payload::{Backend, Sink};

use super::dispatch;
use crate::{
    chain::{self, Purpose},
    check::Registry,
    choices,
    prober::Prober,
    response::{Outcome, is_returned},
    role::Role,
    schema::Input,
    trace::{self, Trace},
};

const VALUES_PER_CHOICE: usize = 2;
const SLOW_FAILURE_MICROS: u64 = 900_000;

/// The traces of all scenarios so far.
pub struct Found<'a> {
    /// Those of the working call, then those that reached a new kind of sink.
    pub novel: Vec<Trace<'a>>,
    pub repeated: Vec<Trace<'a>>,
}

pub fn probe<'a>(registry: Registry, prober: &Prober<'a>, traces: Vec<Trace<'a>>) -> Found<'a> {
    let mut found = Found { novel: traces, repeated: Vec::new() };
    if prober.is_repeat || prober.control.call.broke() {
        return found;
    }
    found.with_choices(registry, prober);
    if prober.is_relay() && !prober.audit.layout.live {
        found.with_failing_backend(registry, prober);
    }
    if !prober.tool.reads && !prober.is_relay() && prober.control.call.outcome == Outcome::Worked {
        found.with_followers(registry, prober);
    }
    found
}

impl<'a> Found<'a> {
    /// Traces in the prober's scenario, and probes the inputs that reach a kind of sink for the
    /// first time. With `blind`, the others get blind probes.
    fn retrace(&mut self, registry: Registry, prober: &Prober, inputs: &[&'a Input], blind: bool) {
        let is_novel = |trace: &Trace| {
            let earlier = self.novel.iter().filter(|it| std::ptr::eq(it.input, trace.input));
            let earlier: Vec<Sink> = earlier.flat_map(|it| it.sinks.kinds()).collect();
            trace.sinks.kinds().iter().any(|sink| *sink != Sink::Request && !earlier.contains(sink))
        };
        let (novel, repeated): (Vec<Trace>, Vec<Trace>) =
            trace::together(prober, inputs).into_iter().partition(is_novel);
        dispatch::sinks(registry, prober, &novel);
        if blind {
            dispatch::blind(registry, prober, &repeated);
        }
        self.novel.extend(novel);
        self.repeated.extend(repeated);
    }

    /// The inputs that take a token. One that refuses it would stop the call for all.
    fn free_inputs(&self, prober: &Prober) -> Vec<&'a Input> {
        let mut inputs: Vec<&Input> = Vec::new();
        for trace in self.novel.iter().filter(|trace| prober.takes_any_text(trace.input)) {
            let is_taken = !trace.sinks.is_empty() || !prober.fell_short(&trace.trial);
            if is_taken && !inputs.iter().any(|known| std::ptr::eq(*known, trace.input)) {
                inputs.push(trace.input);
            }
        }
        inputs
    }

    fn with_choices(&mut self, registry: Registry, prober: &Prober<'a>) {
        let is_idle = |trace: &Trace| trace.sinks.is_empty() && trace.role != Role::Plain;
        let is_settled =
            !self.novel.is_empty() && self.novel.iter().all(|trace| trace.sinks.starts_program());
        if is_settled || prober.is_relay() && !self.novel.iter().any(is_idle) {
            return;
        }
        let (inputs, usual) = (self.free_inputs(prober), &prober.scenario);
        for (switch, value) in choices::others(prober.inputs, &usual.arguments, VALUES_PER_CHOICE) {
            let arguments = prober.arguments_with(switch, value.clone());
            let mut varied = prober.with_scenario(usual.with_arguments(arguments.clone()));
            let is_action = choices::selects_action(switch);
            if is_action || inputs.is_empty() {
                varied = varied.with_control(varied.send(Some(switch), arguments));
            }
            self.retrace(registry, &varied, &inputs, is_action);
        }
    }

    fn with_failing_backend(&mut self, registry: Registry, prober: &Prober<'a>) {
        // A server that retries with pauses is slow to fail, and its tools mostly share that code.
        let retries = registry.state_key("retries");
        let refusal = Backend::Answer {
            status: 400,
            headers: vec![("content-type".into(), "application/json".into())],
            body: r#"{"error": "bad request", "message": "bad request"}"#.into(),
        };
        for backend in [refusal, Backend::Fail] {
            if backend == Backend::Fail && prober.audit.fact_at(&retries) == Some(true) {
                return;
            }
            let failing = prober.with_backend(backend);
            let call = failing.send(None, prober.scenario.arguments.clone()).call;
            if call.programs().next().is_some() {
                return self.retrace(registry, &failing, &self.free_inputs(prober), false);
            }
            let has_retried = call.requests().count() > prober.control.call.requests().count()
                && !call.sightings().any(is_returned);
            if call.outcome == Outcome::Hung
                || has_retried && call.exchange.micros > SLOW_FAILURE_MICROS
            {
                prober.runner.server.share(&retries, &true.into());
            }
        }
    }

    fn with_followers(&mut self, registry: Registry, prober: &Prober<'a>) {
        // What was put to use at once is not what the tool stores.
        let is_kept = |input: &&Input| {
            self.novel.iter().all(|it| !std::ptr::eq(it.input, *input) || it.sinks.is_empty())
        };
        let inputs: Vec<&Input> = self.free_inputs(prober).into_iter().filter(is_kept).collect();
        if inputs.is_empty() {
            return;
        }
        let followers =
            chain::followers(prober.audit, prober.tool, &prober.control.call, Purpose::Use);
        for (index, follower) in followers.into_iter().enumerate() {
            let scenario = prober.scenario.with_follow_up(chain::follow_up(follower));
            self.retrace(registry, &prober.with_scenario(scenario), &inputs, index == 0);
        }
    }
}
