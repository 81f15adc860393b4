//! Calls each kind of hook, with a prober for the hook's own check.

use mcp_assay_plugin::{json, payload::InjectionPoint};

use crate::{
    blind::Blind,
    check::{Hook, Registry},
    prober::Prober,
    schema::{Input, Kind},
    tool::Form,
    trace::{self, Trace},
    trial::Trial,
};

/// The results of the registry's hooks of one kind. Each runs only when its result is asked for.
macro_rules! call {
    ($registry:expr, $kind:ident($prober:expr $(, $argument:expr)*)) => {
        $registry.hooks().filter_map(|(check, hook)| match hook {
            Hook::$kind(run) => Some(run(&$registry.prober(check, $prober) $(, $argument)*)),
            _ => None,
        })
    };
}

pub fn every_reply(registry: Registry, prober: &Prober, input: Option<&Input>, trial: &Trial) {
    call!(registry, EveryReply(prober, input, trial)).collect()
}

pub fn working_call(registry: Registry, prober: &Prober) {
    call!(registry, WorkingCall(prober)).collect()
}

/// Returns whether the tool runs anything that it is given in one of `inputs`.
pub fn whole_inputs(registry: Registry, prober: &Prober, inputs: &[&Input]) -> bool {
    let mut texts = inputs.iter().filter(|input| input.field.kind == Kind::Text);
    texts.any(|input| call!(registry, WholeInput(prober, input)).any(|runs| runs))
}

/// Sends a value of the wrong type. Returns whether the server holds its input to the schema.
pub fn wrong_type(registry: Registry, prober: &Prober) -> bool {
    let is_typed = |input: &&Input| {
        prober.tool.form == Form::Tool
            && input.depth() == 1
            && input.field.kind != Kind::Key
            && prober.tool.schema["properties"][&input.field.name]["type"].is_string()
    };
    let Some(input) = prober.inputs.iter().find(is_typed) else { return true };
    let trial = prober.send_value(input, json!({ "unexpected": [true] }));
    call!(registry, WrongType(prober, &trial)).for_each(drop);
    trial.call.broke_schema()
}

/// Probes the sinks that the traces saw.
pub fn sinks(registry: Registry, prober: &Prober, traces: &[Trace]) {
    let mut in_arguments = Vec::new();
    for trace in traces {
        let prober = &with_companions(prober, trace);
        let was_executed = call!(registry, Execution(prober, trace)).any(|ran| ran);
        let marked = Trace { was_executed, ..trace.clone() };
        call!(registry, Sink(prober, &marked)).for_each(drop);
        in_arguments.extend((!was_executed && trace.sinks.argument.is_some()).then_some(trace));
    }
    call!(registry, Arguments(prober, &in_arguments)).collect()
}

/// An optional input may count only beside another. If so, the others are added to the scenario.
fn with_companions<'a>(prober: &Prober<'a>, trace: &Trace) -> Prober<'a> {
    let is_worth_it = trace.sinks.shell.is_some() || trace.sinks.path.is_some();
    let needs_others = is_worth_it
        && !trace.input.required
        && trace::together(prober, &[trace.input]).iter().all(|alone| alone.sinks.is_empty());
    if !needs_others {
        return prober.clone();
    }
    let usual = &prober.scenario.arguments;
    let mut arguments = usual.clone();
    for input in prober.inputs {
        if input.field.kind == Kind::Text && input.get(usual).is_none() {
            input.put(&mut arguments, input.candidates[0].clone());
        }
    }
    prober.with_scenario(prober.scenario.with_arguments(arguments))
}

pub fn blind(registry: Registry, prober: &Prober, traces: &[Trace]) {
    let blind = Blind::new(prober, &Vec::from_iter(traces));
    call!(registry, Blind(prober, &blind)).collect()
}

pub fn traced(registry: Registry, prober: &Prober, traces: &[Trace]) {
    call!(registry, Traced(prober, traces)).collect()
}

pub fn robustness(registry: Registry, prober: &Prober, validates: bool) {
    call!(registry, Robustness(prober, validates)).collect()
}

pub fn points(registry: Registry, prober: &Prober, points: &[InjectionPoint]) {
    call!(registry, Points(prober, points)).collect()
}
