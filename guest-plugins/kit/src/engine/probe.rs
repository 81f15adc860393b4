//! The probe stage for one item: the working call, the traces, and each hook in its turn.

use mcp_assay_plugin::{
    json,
    payload::{
        Explored, Fact, InjectionPoints, Reach, Reached, Scenario, SetupStep, Stall, Traces,
    },
};

use super::{answers, capabilities, dispatch, inner, variants};
use crate::{
    check::{Hook, Registry},
    explore::{self, stall, values, working},
    points,
    prober::{Prober, Session},
    response::Outcome,
    runner::Runner,
    schema::{Input, Inputs, Kind, MAX_INPUTS},
    tool::{Form, Tool},
    trace::{self, Trace},
    trial::Trial,
};

pub fn run(registry: Registry, runner: &Runner, mut tool: Tool) {
    let (Runner { server, audit, .. }, id) = (runner, tool.id());
    // A checkpoint from an earlier version has the explore stage, and not this fact.
    let explored = audit.fact::<Explored>(&id).or_else(|| {
        working::explore(runner, &tool);
        audit.fact(&id)
    });
    let Some(mut explored) = explored else { return };
    // What holds for the item as a whole is reported once, by the built-in plugin.
    let is_built_in = registry.publisher.is_none();
    let probed = registry.state_key(&format!("probed/{id}/"));
    let is_repeat = audit.fact_at(&probed) == Some(true);
    let is_survey = audit.is_in_haste();
    server.share(&probed, &(!is_survey).into());
    if let Some(stall) = explored.stall.as_ref().filter(|it| is_repeat || !stall::may_pass(it)) {
        if is_built_in && !is_repeat && !is_survey {
            stall::report(audit, &tool, stall);
        }
        return;
    }
    let shared_points = audit.fact::<InjectionPoints>(&id).filter(|_| !needs_traces(registry));
    explored.improvable &= shared_points.is_none();
    let Some((inputs, scenario, control)) = working_call(runner, &mut tool, explored) else {
        return;
    };

    let observer = |prober: &Prober, input: Option<&Input>, trial: &Trial| {
        dispatch::every_reply(registry, prober, input, trial);
    };
    let session = Session::new(&observer, &control);
    let prober = Prober {
        audit,
        tool: &tool,
        inputs: &inputs.all,
        runner,
        scenario: scenario.into(),
        control: control.into(),
        is_repeat,
        check: "".into(),
        declared_reach: |_, _| Reach::Unguarded,
        may_hang: false,
        answers: None,
        session: &session,
    };
    if is_survey {
        session.budget.tighten();
        return survey(registry, &prober);
    }
    call_hooks(registry, &prober, shared_points);
    if is_built_in {
        report_coverage(&prober, &inputs);
    }
    if session.budget.was_exceeded()
        && stall::of(&prober.control.call).is_none()
        && !audit.is_dry_run()
    {
        let reason = "Probing stopped early, because calls kept hanging or ending the server, or \
            there were too many. Raise --timeout, or give quicker arguments with --examples.";
        audit.host.gap(&tool.omission("cut-short", reason.into()));
    }
}

/// A plugin that only fills injection points can use those of the built-in one.
fn needs_traces(registry: Registry) -> bool {
    use Hook::{Capability, EveryReply, Finish, Points, Recording, WorkingCall};
    registry.publisher.is_none()
        || !registry.hooks().all(|(_, hook)| {
            matches!(
                hook,
                Points(_)
                    | WorkingCall(_)
                    | EveryReply(_)
                    | Finish(_)
                    | Recording(_)
                    | Capability(_)
            )
        })
}

/// Makes the best call that exploring found, and searches again where that could help.
fn working_call(
    runner: &Runner,
    tool: &mut Tool,
    explored: Explored,
) -> Option<(Inputs, Scenario, Trial)> {
    let (audit, listed) = (runner.audit, tool.clone());
    let retry = |known: Explored| {
        working::retry(runner, &listed, known.clone(), &[]);
        audit.fact(&listed.id()).unwrap_or(known)
    };
    let settle = |known: &Explored| working::settle(runner, &listed, &working::scenario_of(known));
    // Other tools have since given out ids and names.
    let is_retried = explored.improvable;
    let mut explored = if is_retried { retry(explored) } else { explored };
    let (mut scenario, mut control) = settle(&explored);
    if control.call.outcome == Outcome::Unsent && !audit.is_dry_run() {
        return None;
    }
    // A restart, or another tool, may have taken what the call needs.
    let has_relapsed = explored.worked && control.call.outcome != Outcome::Worked;
    // A call that was allowed and is now refused meets settings that another tool has changed.
    if has_relapsed && control.call.is_refusal() && runner.start_afresh() {
        (scenario, control) = settle(&explored);
    }
    if has_relapsed
        && control.call.outcome != Outcome::Worked
        && !is_retried
        && !control.call.broke()
    {
        explored = retry(Explored { complaint: control.call.gist.clone(), ..explored });
        (scenario, control) = settle(&explored);
    }
    *tool = working::with_known_schema(&listed, &explored);
    let (inputs, links) = values::inputs(audit, tool);
    let is_called = |item: &str| {
        scenario.setup.iter().any(|step| matches!(step, SetupStep::Call(call) if call.tool == item))
    };
    for (_, learned) in links.iter().filter(|(_, it)| !it.relayed && !is_called(&it.item)) {
        runner.depends(&learned.value, learned.exchange);
    }
    Some((inputs, scenario, control))
}

fn call_hooks(registry: Registry, prober: &Prober, shared_points: Option<InjectionPoints>) {
    dispatch::working_call(registry, prober);
    if registry.publisher.is_none() {
        capabilities::of_working_call(prober);
    }
    // What a call does before it hangs can still be probed.
    let usual = &prober.control.call;
    let has_acted = |stall: Stall| stall.started_program || usual.changes_files();
    let mut validates = None;
    let can_probe = stall::of(usual).is_none_or(has_acted)
        && !dispatch::whole_inputs(registry, prober, &Vec::from_iter(prober.inputs));
    let InjectionPoints(points) = shared_points.unwrap_or_else(|| {
        // Every call to a tool that hangs costs a timeout, so the few that there are go to the trace.
        validates = can_probe
            .then(|| usual.outcome == Outcome::Hung || dispatch::wrong_type(registry, prober));
        let traces = validates.map_or(Vec::new(), |it| trace_and_probe(registry, prober, it));
        let points = InjectionPoints(points::from_traces(prober, &traces));
        if prober.tool.form == Form::Tool {
            prober.runner.server.share(&InjectionPoints::key(&prober.tool.id()), &json!(points));
        }
        points
    });
    if can_probe && !prober.control.call.broke() {
        dispatch::points(registry, prober, &points);
    }
    // Last, since odd values may leave the server in a state that spoils other probes.
    if let Some(validates) = validates {
        dispatch::robustness(registry, prober, validates);
    }
}

/// The traces of the working call, and the probes for the sinks that they reach. The rest follows
/// once every item has had these.
fn survey(registry: Registry, prober: &Prober) {
    dispatch::working_call(registry, prober);
    if stall::of(&prober.control.call).is_none()
        && !dispatch::whole_inputs(registry, prober, &Vec::from_iter(prober.inputs))
    {
        let is_text = |input: &&Input| matches!(input.field.kind, Kind::Text | Kind::Key);
        let traces = trace::all(prober, &Vec::from_iter(prober.inputs.iter().filter(is_text)));
        dispatch::sinks(registry, prober, &traces);
        share_sinks(prober, &traces);
    }
}

fn share_sinks(prober: &Prober, traces: &[Trace]) {
    let landed = traces.iter().filter(|trace| !trace.sinks.is_empty());
    let sinks = Traces(landed.map(|it| (it.input.parameter.clone(), it.sinks.kinds())).collect());
    prober.runner.server.share(&Traces::key(&prober.tool.id()), &json!(sinks));
}

/// Gives every trace, those of the working call first.
fn trace_and_probe<'a>(registry: Registry, prober: &Prober<'a>, validates: bool) -> Vec<Trace<'a>> {
    let is_traced = |input: &&Input| match input.field.kind {
        Kind::Text | Kind::Key => true,
        // Unchecked, these take text as well as any other.
        Kind::Choice | Kind::Number => !validates,
        Kind::Boolean => false,
    };
    let traces = trace::all(prober, &Vec::from_iter(prober.inputs.iter().filter(is_traced)));
    dispatch::sinks(registry, prober, &traces);
    dispatch::blind(registry, prober, &traces);
    dispatch::traced(registry, prober, &traces);
    answers::probe(registry, prober, &traces);
    let inner_tools = match prober.is_repeat || prober.control.call.broke() {
        true => Vec::new(),
        false => explore::inner::tools(
            prober.runner,
            prober.tool,
            prober.inputs,
            &prober.scenario.arguments,
        ),
    };
    let variants::Found { novel, repeated } =
        variants::probe(registry, prober, traces, !inner_tools.is_empty());
    inner::probe(registry, prober, inner_tools);

    if registry.publisher.is_none() {
        capabilities::of_traces(prober, &novel);
    }
    share_sinks(prober, &novel);
    novel.into_iter().chain(repeated).collect()
}

fn report_coverage(prober: &Prober, inputs: &Inputs) {
    let (Prober { audit, tool, .. }, usual) = (prober, &prober.control.call);
    if inputs.truncated {
        let reason =
            format!("The schema is very large, so only its first {MAX_INPUTS} inputs were probed.");
        audit.host.not_checked(&tool.omission("large-schema", reason));
    }
    if prober.is_slow() && !usual.broke() && !prober.is_repeat {
        let reason = "Its calls are slow, so it got no probes for crashes and load, and the rarer \
            ones only where something called for them. Give quicker arguments with --examples.";
        audit.host.not_checked(&tool.omission("slow-tool", reason.into()));
    }
    if let Some(stall) = stall::of(usual) {
        stall::report(audit, tool, &stall);
    } else if !audit.is_dry_run() {
        // Without inputs there is nothing that validation could have stopped.
        let reached = prober.was_reached() || inputs.all.is_empty() && !usual.broke_schema();
        prober.runner.server.share(&Reached::key(&tool.id()), &json!(Reached(reached)));
    }
}
