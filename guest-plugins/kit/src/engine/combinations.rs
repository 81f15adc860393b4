//! Values for several inputs at once, for code that no single change reaches.

use mcp_assay_plugin::{
    Value,
    payload::{Sink, ToolSource},
};

use crate::{
    choices,
    explore::offers,
    prober::Prober,
    role::Role,
    samples::{FRESH, SAMPLE},
    schema::{Input, Kind},
    trace::Trace,
    words,
};

const MAX_GUARDS: usize = 8;
const MAX_PAIRS: usize = 12;
const VALUES_PER_CHOICE: usize = 4;

pub type Combination<'a> = Vec<(&'a Input, Value)>;

/// The kinds of sink that the tool's source shows, and that no trace has reached.
fn unreached(prober: &Prober, traces: &[Trace]) -> Vec<Sink> {
    let source = prober.audit.fact::<ToolSource>(&prober.tool.name).unwrap_or_default();
    let reached = Vec::from_iter(traces.iter().flat_map(|trace| trace.sinks.kinds()));
    let kinds = source.sinks.into_iter().map(|sink| sink.kind);
    kinds.filter(|kind| *kind != Sink::Request && !reached.contains(kind)).collect()
}

/// Whether the source shows an unreached sink that leaves no trace outside the server.
pub fn hides_inner_sink(prober: &Prober, traces: &[Trace]) -> bool {
    let is_outer =
        |kind: &Sink| matches!(kind, Sink::Shell | Sink::Argument | Sink::Path | Sink::Host);
    !unreached(prober, traces).iter().all(is_outer)
}

/// Any tool that works by itself gets all its switches flipped together. Where the source shows a
/// sink that was not reached, or a path or the like went nowhere, more is tried.
pub fn of<'a>(prober: &Prober<'a>, traces: &[Trace]) -> Vec<Combination<'a>> {
    let usual = &prober.scenario.arguments;
    let has_landed = |input: &Input| {
        traces.iter().any(|it| std::ptr::eq(it.input, input) && !it.sinks.is_empty())
    };
    let idle = Vec::from_iter(traces.iter().filter(|trace| !has_landed(trace.input)));
    let is_shown = !unreached(prober, traces).is_empty();
    let is_suspected = is_shown || idle.iter().any(|trace| trace.role != Role::Plain);
    if prober.audit.layout.live || !is_suspected && (idle.is_empty() || prober.is_relay()) {
        return Vec::new();
    }
    let others = choices::others(prober.inputs, usual, VALUES_PER_CHOICE).into_iter();
    let (switches, choices): (Combination, Combination) = others
        .map(|(it, value)| (it, value.clone()))
        .partition(|(it, _)| it.field.kind == Kind::Boolean);
    let is_unset = |input: &&Input| {
        matches!(input.field.kind, Kind::Number | Kind::Choice)
            && input.depth() == 1
            && input.get(usual).is_none()
    };
    let unset = prober.inputs.iter().filter(is_unset).map(|it| (it, it.candidates[0].clone()));
    let all: Combination = unset.chain(switches.clone()).collect();

    let mut found = if is_shown { guarded(prober, &all) } else { Vec::new() };
    found.extend(other_paths(prober, &idle, &switches, is_shown));
    let is_single = all.len() == 1 && !switches.is_empty();
    found.extend((!all.is_empty() && !is_single).then(|| all.clone()));
    // Pairs that nothing speaks for are too many for a slow tool.
    let is_suspected = is_shown || is_suspected && !prober.is_slow();
    let actions = choices.iter().filter(|(it, _)| is_suspected || choices::selects_action(it));
    let switched = actions
        .filter(|_| !switches.is_empty())
        .map(|it| [&switches[..], std::slice::from_ref(it)].concat());
    found.extend(switched.take(MAX_PAIRS));
    if is_suspected {
        let singles = [choices, switches].concat();
        let pairs = singles.iter().enumerate().flat_map(|(index, one)| {
            let later = singles[index + 1..].iter().filter(|other| !std::ptr::eq(one.0, other.0));
            later.map(|other| vec![one.clone(), other.clone()])
        });
        found.extend(pairs.take(MAX_PAIRS));
    }
    found
}

/// A file's ending may choose the code that handles it, and so may a folder in its place.
fn other_paths<'a>(
    prober: &Prober<'a>,
    idle: &[&Trace],
    switches: &Combination<'a>,
    is_shown: bool,
) -> Vec<Combination<'a>> {
    let mut found = Vec::new();
    let files = prober.inputs.iter().filter(|it| prober.role(it) == Role::File);
    for input in files.filter(|it| prober.valid(it).contains(&*SAMPLE)).take(2) {
        let valid = prober.valid(input);
        if idle.iter().any(|trace| std::ptr::eq(trace.input, input)) {
            let stem = valid.strip_suffix(words::extension(&valid)).unwrap_or(&valid);
            found.extend([".py", ".js"].map(|it| vec![(input, format!("{stem}{it}").into())]));
        }
        // A tool that changes things is given no folder that it could empty.
        if is_shown && prober.tool.reads && !switches.is_empty() {
            let folder = [(input, prober.audit.folder().into())];
            let single = switches.iter().take(MAX_PAIRS).map(std::slice::from_ref);
            found.extend(single.map(|switch| [switch, &folder].concat()));
        }
    }
    found
}

/// The values that pass the source's tests: one for each input together, and then each alone.
fn guarded<'a>(prober: &Prober<'a>, optional: &Combination<'a>) -> Vec<Combination<'a>> {
    let (mut together, mut alone) = (Vec::new(), Vec::new());
    for input in prober.inputs {
        let tests = offers::literals(prober.audit, prober.tool, input);
        let current =
            input.get(&prober.scenario.arguments).cloned().unwrap_or_else(|| FRESH.into());
        let values = offers::passing(input, &current, &tests);
        together.extend(values.first().map(|value| (input, value.clone())));
        alone.extend(values.into_iter().map(|value| vec![(input, value)]));
    }
    alone.truncate(MAX_GUARDS);
    if !together.is_empty() && !optional.is_empty() {
        alone.insert(0, [&optional[..], &together].concat());
    }
    if together.len() > 1 {
        alone.insert(0, together);
    }
    alone
}
