//! Explores and probes each inner tool of a dispatcher as a tool of its own.

use super::{capabilities, dispatch};
use crate::{
    check::Registry,
    explore::{inner::MAX_INNER_TOOLS, plan::Plan, stall, working},
    points,
    prober::{Prober, Session},
    response::Outcome,
    schema::{Input, Kind},
    tool::Tool,
    trace,
};

/// No inner tool is begun after this many requests, which leaves room in the host's budget.
const MAX_REQUESTS: usize = 700;
const MAX_STALLS: usize = 2;

pub fn probe(registry: Registry, outer: &Prober, tools: Vec<Tool>) {
    let (runner, count) = (outer.runner, tools.len());
    let (mut done, mut stalls) = (0, 0);
    for tool in tools.into_iter().take(MAX_INNER_TOOLS) {
        if runner.requests() > MAX_REQUESTS || stalls >= MAX_STALLS {
            break;
        }
        done += 1;
        let Some(found) = working::branch(runner, Plan::first(outer.audit, tool), &[]) else {
            continue;
        };
        if stall::of(&found.response).is_some() {
            stalls += 1;
        } else if found.response.outcome != Outcome::Unsent {
            stalls += usize::from(!probe_one(registry, outer, &found.plan));
        }
    }
    if done < count && registry.publisher.is_none() {
        let reason = format!("Only {done} of its {count} or more inner tools were probed.");
        outer.audit.host.gap(&outer.tool.omission("many-inner-tools", reason));
    }
}

/// Returns whether it stayed within its budget.
fn probe_one(registry: Registry, outer: &Prober, plan: &Plan) -> bool {
    let (tool, inputs) = (plan.tool(), plan.inputs());
    let (scenario, control) = working::settle(outer.runner, tool, &plan.scenario(outer.audit));
    let session = Session::new(outer.session.observer, &control);
    let (scenario, control) = (scenario.into(), control.into());
    let prober = &Prober { tool, inputs, scenario, control, session: &session, ..outer.clone() };
    dispatch::working_call(registry, prober);
    if !dispatch::whole_inputs(registry, prober, &Vec::from_iter(inputs)) {
        let is_traced = |input: &&Input| matches!(input.field.kind, Kind::Text | Kind::Key);
        let traces = trace::all(prober, &Vec::from_iter(inputs.iter().filter(is_traced)));
        dispatch::sinks(registry, prober, &traces);
        dispatch::blind(registry, prober, &traces);
        dispatch::points(registry, prober, &points::plain(prober, &traces));
        if registry.publisher.is_none() {
            capabilities::of_traces(prober, &traces);
        }
    }
    outer.session.reached.set(outer.was_reached() || prober.was_reached());
    !session.budget.was_exceeded()
}
