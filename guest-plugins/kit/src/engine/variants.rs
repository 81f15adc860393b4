//! Sinks that the working call does not reach: those behind an alternative input, behind other
//! choices and switches, those used only when the backend fails, and those in a second tool that
//! uses what this one stores.

use mcp_assay_plugin::{
    Value,
    payload::{Backend, Explored, Sink},
};

use super::{combinations, dispatch};
use crate::{
    chain::{self, Purpose},
    check::Registry,
    choices,
    explore::{plan::Plan, stall, working},
    prober::Prober,
    response::{Outcome, is_returned},
    role::Role,
    samples::{FRESH, SAMPLE},
    schema::{Input, Kind},
    tool::Tool,
    trace::{self, Trace},
};

const VALUES_PER_CHOICE: usize = 2;
/// No further search is begun after this many requests.
const MAX_REQUESTS: usize = 400;
const MAX_BLIND_COMBINATIONS: usize = 3;
const SLOW_FAILURE_MICROS: u64 = 900_000;

/// The traces of all scenarios so far.
pub struct Found<'a> {
    /// Those of the working call, then those that reached a new kind of sink.
    pub novel: Vec<Trace<'a>>,
    pub repeated: Vec<Trace<'a>>,
}

/// The actions of a dispatcher are left to the probing of its inner tools.
pub fn probe<'a>(
    registry: Registry,
    prober: &Prober<'a>,
    traces: Vec<Trace<'a>>,
    is_dispatcher: bool,
) -> Found<'a> {
    let mut found = Found { novel: traces, repeated: Vec::new() };
    if prober.is_repeat || prober.control.call.broke() {
        return found;
    }
    found.with_alternatives(registry, prober);
    if !is_dispatcher {
        found.with_choices(registry, prober);
        found.with_combinations(registry, prober);
    }
    if prober.is_relay() && !prober.audit.layout.live {
        found.with_failing_backend(registry, prober);
    }
    if !prober.tool.reads && !prober.is_relay() && prober.control.call.outcome == Outcome::Worked {
        found.with_followers(registry, prober);
    }
    found
}

/// A prober for the best call that a short search finds from `arguments`.
fn repaired<'a>(
    prober: &Prober<'a>,
    tool: Tool,
    arguments: Value,
    barred: &[String],
) -> Option<Prober<'a>> {
    let Prober { audit, runner, .. } = *prober;
    if runner.requests() > MAX_REQUESTS {
        return None;
    }
    let mut plan = Plan::first(audit, tool).with_arguments(arguments);
    // The working call's own chain stays, unless it takes values that the search must link anew.
    if prober.scenario.captures.is_empty() {
        plan.before.setup.clone_from(&prober.scenario.setup);
    }
    let found =
        working::branch(runner, plan, barred).filter(|it| stall::of(&it.response).is_none())?;
    let (scenario, control) =
        working::settle(runner, found.plan.tool(), &found.plan.scenario(audit));
    Some(prober.with_scenario(scenario).with_control(control))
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
            // An input that is stopped as it was before has come to no other code.
            let is_stopped_alike = |trace: &Trace| {
                let said = |it: &Trace| it.trial.call.gist.replace(&it.mark, "");
                let mut earlier = self.novel.iter().chain(&self.repeated);
                prober.fell_short(&trace.trial)
                    && earlier
                        .any(|it| std::ptr::eq(it.input, trace.input) && said(it) == said(trace))
            };
            let open = repeated.iter().filter(|trace| !is_stopped_alike(trace));
            dispatch::blind(registry, prober, &Vec::from_iter(open.cloned()));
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

    fn with_alternatives(&mut self, registry: Registry, prober: &Prober<'a>) {
        let explored = prober.audit.fact::<Explored>(&prober.tool.id());
        for other in explored.into_iter().flat_map(|explored| explored.alternatives) {
            let tool = prober.tool.clone();
            let Some(varied) = repaired(prober, tool, other.arguments, &other.without) else {
                continue;
            };
            let is_own = |input: &Input| other.with.contains(&input.parameter);
            let own = prober.inputs.iter().filter(|it| is_own(it) && it.field.kind == Kind::Text);
            let own = Vec::from_iter(own);
            if dispatch::whole_inputs(registry, &varied, &own) {
                continue;
            }
            let traces = trace::all(&varied, &own);
            dispatch::sinks(registry, &varied, &traces);
            dispatch::blind(registry, &varied, &traces);
            let mut shared = self.free_inputs(prober);
            shared.retain(|input| !is_own(input) && !other.without.contains(&input.parameter));
            self.novel.extend(traces);
            self.retrace(registry, &varied, &shared, false);
        }
    }

    fn is_settled(&self) -> bool {
        !self.novel.is_empty() && self.novel.iter().all(|trace| trace.sinks.starts_program())
    }

    fn with_choices(&mut self, registry: Registry, prober: &Prober<'a>) {
        if self.is_settled() {
            return;
        }
        let (inputs, usual) = (self.free_inputs(prober), &prober.scenario);
        for (switch, value) in choices::others(prober.inputs, &usual.arguments, VALUES_PER_CHOICE) {
            // What a switch does to a request is the backend's business.
            let is_idle = |trace: &Trace| trace.sinks.is_empty() && trace.role != Role::Plain;
            let is_passed_on = switch.field.kind == Kind::Boolean || inputs.is_empty();
            if prober.is_relay() && is_passed_on && !self.novel.iter().any(is_idle) {
                continue;
            }
            let arguments = prober.arguments_with(switch, value.clone());
            let mut varied = prober.with_scenario(usual.with_arguments(arguments.clone()));
            let is_action = choices::selects_action(switch);
            // A choice that must be made may well need other inputs than the usual one does.
            let is_branch = is_action || switch.required && !prober.is_relay();
            if is_branch || inputs.is_empty() {
                varied = varied.with_control(varied.send(Some(switch), arguments.clone()));
            }
            let call = &varied.control.call;
            let is_stopped = is_action || is_branch && prober.fell_short(&varied.control);
            if is_stopped && call.outcome != Outcome::Worked && !call.broke() {
                let (name, schema) =
                    (value.as_str().unwrap_or_default(), prober.tool.schema.clone());
                let tool = match is_action {
                    true => prober.tool.narrowed(name, "", schema),
                    false => prober.tool.clone(),
                };
                let searched =
                    repaired(prober, tool, arguments, std::slice::from_ref(&switch.parameter));
                varied = searched.unwrap_or(varied);
            }
            self.retrace(registry, &varied, &inputs, is_action);
        }
    }

    /// Several choices at once, and the values that the source tests for.
    fn with_combinations(&mut self, registry: Registry, prober: &Prober<'a>) {
        if self.is_settled() {
            return;
        }
        let (inputs, mut blind_rounds) = (self.free_inputs(prober), 0);
        for combination in combinations::of(prober, &self.novel) {
            let mut arguments = prober.scenario.arguments.clone();
            combination.iter().for_each(|(input, value)| input.put(&mut arguments, value.clone()));
            let varied = prober.with_scenario(prober.scenario.with_arguments(arguments.clone()));
            let control = varied.send(None, arguments);
            if control.call.broke() {
                return;
            }
            let is_fixed = |input: &Input| {
                let own = combination.iter().find(|(it, _)| std::ptr::eq(*it, input));
                // A new name or a sample's is a mark in itself.
                let is_marked = |text: String| text.contains(FRESH) || text.contains(&*SAMPLE);
                own.is_some_and(|(_, value)| !is_marked(value.to_string()))
            };
            let inputs = Vec::from_iter(inputs.iter().copied().filter(|input| !is_fixed(input)));
            let is_new = control.call.text != prober.control.call.text;
            if !prober.fell_short(&control) || control.call.outcome >= Outcome::Failed {
                // A source may well show a sink that this tool never reaches.
                let blind = is_new
                    && !prober.is_slow()
                    && combinations::hides_inner_sink(prober, &self.novel)
                    && blind_rounds < MAX_BLIND_COMBINATIONS;
                blind_rounds += usize::from(blind);
                self.retrace(registry, &varied.with_control(control), &inputs, blind);
            }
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
