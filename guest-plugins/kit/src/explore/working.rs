//! Runs the searches for an item, and shares what they find.

use mcp_assay_plugin::{
    Value, json,
    payload::{Alternative, Explored, Fact, Reached, Scenario, Working},
};

use super::{
    complaint::Complaint,
    given, inner,
    learn::{self, Sibling},
    links, parameters,
    plan::Plan,
    prerequisites,
    search::{Effort, Found, Search},
    stall, values,
};
use crate::{
    audit::Audit,
    kept,
    response::Outcome,
    role::Role,
    runner::Runner,
    schema::Kind,
    tool::{Form, Tool},
    trial::Trial,
    uri::split_uri,
    words,
};

/// How many tools may wait for one another's search.
const MAX_WAITING: usize = 8;
const MAX_COMPLAINT: usize = 600;
/// The tool that opens a connection or the like, once another has been seen to need it.
const OPENER: &str = "state/search/opener";

/// The first search. Under another revision of the protocol, the known call mostly does.
pub fn explore(runner: &Runner, tool: &Tool) {
    let known = runner.audit.fact::<Explored>(&tool.id());
    match known {
        Some(known) if !known.worked && !known.improvable => {
            runner.run_testing(tool, &scenario_of(&known), None, false);
        }
        known => {
            let effort = if runner.audit.is_in_haste() { Effort::Hasty } else { Effort::First };
            search(runner, tool, known, effort);
        }
    }
}

/// The last search, once all tools have been called. It starts with those that this one may need,
/// so that a chain of any length is found whatever the order of its tools.
pub fn retry(runner: &Runner, tool: &Tool, known: Explored, waiting: &[&str]) {
    let audit = runner.audit;
    if audit.is_in_haste() {
        return search(runner, tool, Some(known), Effort::Brief);
    }
    let waiting = [waiting, &[&tool.name]].concat();
    for other in prerequisites::likely(audit, tool, &Complaint::new(&known.complaint, &Value::Null))
    {
        let is_open = |it: &Explored| it.improvable && it.stall.is_none();
        if waiting.len() < MAX_WAITING
            && !waiting.contains(&&*other.name)
            && let Some(explored) = audit.fact(&other.id()).filter(is_open)
        {
            retry(runner, other, explored, &waiting);
        }
    }
    search(runner, tool, Some(known), Effort::Full);
}

/// A short search from `plan`, for another action, an alternative or an inner tool.
pub fn branch(runner: &Runner, plan: Plan, barred: &[String]) -> Option<Found> {
    let (found, _) = Search::new(runner, Effort::Brief, barred).run(vec![plan])?;
    let scenario = found.plan.scenario(runner.audit);
    learn::remember(runner.server, runner.audit, found.plan.tool(), &scenario, &found.response);
    Some(found)
}

/// The call that exploring found, with what must come first.
pub fn scenario_of(explored: &Explored) -> Scenario {
    explored.scenario.clone().unwrap_or_else(|| Scenario::new(explored.arguments.clone()))
}

/// Runs a scenario as a control. Gives it with the values that its setup gave, for probes to vary.
pub fn settle(runner: &Runner, tool: &Tool, scenario: &Scenario) -> (Scenario, Trial) {
    let bound = runner.keep_setup(scenario);
    let run = || runner.run_testing(tool, &bound, None, false);
    let control = run();
    let has_calls = !kept::calls(scenario).is_empty();
    if has_calls
        && control.call.outcome == Outcome::Worked
        && (tool.removes() || run().call.outcome != Outcome::Worked)
    {
        runner.renew_after_use(&bound);
    }
    (bound, control)
}

/// The tool with all the parameters that are known.
pub fn with_known_schema(tool: &Tool, explored: &Explored) -> Tool {
    Tool { schema: explored.schema.as_ref().unwrap_or(&tool.schema).clone(), ..tool.clone() }
}

fn search(runner: &Runner, listed: &Tool, known: Option<Explored>, effort: Effort) {
    let audit = runner.audit;
    let examples = &given::calls(runner, listed);
    let mut tool =
        known.as_ref().map_or_else(|| listed.clone(), |it| with_known_schema(listed, it));
    if let Some(example) =
        examples.first().filter(|_| !parameters::are_listed(&tool) && tool.form == Form::Tool)
    {
        parameters::add_from_example(&mut tool, example);
    }
    parameters::add_from_source(audit, &mut tool);
    let mut first = Plan::first(audit, without_shared_parts(audit, tool));
    let usual = first.arguments.clone();
    let opener = known.as_ref().and_then(|known| needed_first(runner, listed, known));
    let opener = opener.or_else(|| audit.find(&audit.fact_at::<String>(OPENER)?));
    let opener = opener.or_else(|| prerequisites::navigator(audit, listed));
    if let Some(other) = opener.filter(|other| other.name != listed.name)
        && let Some(call) = prerequisites::call_of(audit, other)
    {
        first = first.after(other, &call);
    }
    let mut search = Search::new(runner, effort, &[]);
    search.try_examples(&first, examples);
    let mut starts = vec![first.clone()];
    if let Some(known) = known.as_ref().filter(|known| known.worked) {
        let scenario = scenario_of(known);
        let mut plan = first.with_arguments(scenario.arguments.clone());
        if known.scenario.is_some() {
            (plan.before, plan.renews) = (scenario, true);
        }
        starts.insert(usize::from(effort == Effort::Full || known.improvable), plan);
    }
    if let Some((found, mut alternatives)) = search.run(starts) {
        if alternatives.is_empty() {
            alternatives = known.map(|known| known.alternatives).unwrap_or_default();
        }
        share(runner, listed, &found, alternatives, effort);
        if found.is_good && examples.is_empty() {
            share_with_siblings(runner, &found, &usual);
        }
    }
}

/// The tool that the first search's error asked for. It has been called since, so the error will
/// not come again; but a replay starts afresh.
fn needed_first<'a>(runner: &Runner<'a>, tool: &Tool, known: &Explored) -> Option<&'a Tool> {
    let complaint = Complaint::new(&known.complaint, &Value::Null);
    let likely = prerequisites::likely(runner.audit, tool, &complaint).into_iter();
    let mut usable =
        likely.filter(|it| !it.reads && prerequisites::call_of(runner.audit, it).is_some());
    let other = usable.next().filter(|_| complaint.lacks_state() && !complaint.lacks_thing())?;
    if prerequisites::opens(other) {
        runner.server.share(OPENER, &other.id().into());
    }
    Some(other)
}

/// Resources whose addresses start alike share the code for that start, so one of them tests it.
fn without_shared_parts(audit: &Audit, mut tool: Tool) -> Tool {
    let start = |it: &Tool| (it.form == Form::Resource).then(|| split_uri(&it.name).0.to_string());
    let own = start(&tool);
    let first = own.as_ref().and_then(|_| audit.catalog().tools.iter().find(|it| start(it) == own));
    if first.is_some_and(|first| first.name != tool.name) {
        tool.schema = json!({"properties": {"uri": tool.schema["properties"]["uri"]}});
    }
    tool
}

fn share(
    runner: &Runner,
    listed: &Tool,
    found: &Found,
    alternatives: Vec<Alternative>,
    effort: Effort,
) {
    let (Runner { server, audit, .. }, id) = (runner, listed.id());
    let Found { plan, arguments, response, complaint, is_good, .. } = found;
    let scenario = plan.scenario(audit);
    let is_backends_fault =
        response.calls_out() && !complaint.lacks_thing() && !complaint.lacks_state();
    let explored = Explored {
        arguments: arguments.clone(),
        schema: Some(plan.tool().schema.clone()).filter(|schema| *schema != listed.schema),
        improvable: effort != Effort::Full
            && !is_good
            && response.outcome >= Outcome::Invalid
            && (!is_backends_fault || audit.is_in_haste()),
        worked: response.outcome == Outcome::Worked,
        stall: stall::of(response),
        scenario: (!scenario.setup.is_empty()).then(|| scenario.clone()),
        alternatives,
        complaint: words::head(&complaint.text, if *is_good { 0 } else { MAX_COMPLAINT }).into(),
    };
    server.share(&Explored::key(&id), &json!(explored));
    if response.outcome != Outcome::Unsent {
        server.share(&Reached::key(&id), &json!(Reached(response.outcome != Outcome::Invalid)));
    }
    if response.outcome >= Outcome::Failed
        && let Some(sent) = response.exchange.params()
    {
        server.share(&Working::key(&id), sent.get("arguments").unwrap_or(arguments));
    }
    learn::remember(*server, audit, plan.tool(), &scenario, response);
    inner::remember(runner, plan.tool(), response);
}

/// Shares the values that took a search or another call to find.
fn share_with_siblings(runner: &Runner, found: &Found, usual: &Value) {
    let (plan, tool) = (&found.plan, found.plan.tool());
    for input in
        plan.inputs().iter().filter(|it| matches!(it.field.kind, Kind::Text | Kind::Number))
    {
        let Some(value) = input.get(&plan.arguments) else { continue };
        let learned = links::source(&plan.links, input, &plan.arguments).cloned();
        let first = input.get(usual).unwrap_or(&input.candidates[0]);
        let extension =
            |path: &Value| words::extension(path.as_str().unwrap_or_default()).to_string();
        let (key, sibling) = match Role::of(tool, &input.field) {
            Role::File if extension(value) != extension(first) && !extension(value).is_empty() => (
                learn::extension_key(&input.field),
                Sibling { value: extension(value).into(), learned: None },
            ),
            Role::Plain if value != first || learned.is_some() => {
                (learn::sibling_key(tool, &input.field), Sibling { value: value.clone(), learned })
            }
            _ => continue,
        };
        let is_lasting = !tool.removes()
            && !learn::is_new_name(tool, &input.field.name)
            && *value != values::PLAIN
            && !value.to_string().contains("${");
        if is_lasting && runner.audit.fact::<Sibling>(&key).is_none() {
            runner.server.share(&Sibling::key(&key), &json!(sibling));
        }
    }
}
