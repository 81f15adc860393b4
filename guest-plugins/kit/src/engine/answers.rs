//! Traces what a backend answers, and probes the fields that reach a sink.

use mcp_assay_plugin::{Effect, payload::Answers};

use super::dispatch;
use crate::{
    answer_fields::Template,
    check::Registry,
    prober::Prober,
    role::Role,
    trace::{self, Trace},
    words::{self, any_is_one_of},
};

pub fn probe(registry: Registry, prober: &Prober, traces: &[Trace]) {
    let usual = &prober.control.call;
    let Some(first) = usual.requests().find(|request| request.url.starts_with("http")) else {
        return;
    };
    let acts_here = usual.programs().next().is_some() || usual.changes_files();
    let goes_on = acts_here || usual.requests().any(|request| request.url != first.url);
    if prober.is_repeat || prober.audit.layout.live || usual.broke() || !goes_on {
        return;
    }
    match prober.audit.fact::<Answers>(&prober.tool.id()).filter(|it| !it.routes.is_empty()) {
        Some(learned) => in_fields(registry, prober, Template::of_routes(learned.routes)),
        None if acts_here => in_fields(registry, prober, Template::of_record()),
        None => {}
    }
    if acts_here && traces.iter().any(|trace| trace.role == Role::Url && trace.sinks.host) {
        in_fields(registry, prober, Template::of_redirect(&first.url));
    }
}

fn in_fields(registry: Registry, prober: &Prober, template: Template) {
    let (inputs, arguments) = template.inputs(&prober.scenario.arguments);
    let prober = Prober {
        inputs: &inputs,
        answers: Some(template.into()),
        ..prober.with_scenario(prober.scenario.with_arguments(arguments))
    };
    let mut traces = trace::together(&prober, &Vec::from_iter(&inputs));
    traces.retain(is_misused);
    dispatch::sinks(registry, &prober, &traces);
}

/// A server may trust its backend for ids and hosts. It must not let one run commands, choose where
/// a file goes, or turn a path into another host.
fn is_misused(Trace { input, sinks, mark, trial, .. }: &Trace) -> bool {
    let is_name =
        any_is_one_of(&words::split(&input.field.name), "name|filename|title|path|location");
    let extends_host = trial.call.effects().any(|effect| {
        let host = match effect {
            Effect::Resolve(name) => name,
            Effect::Connect(to) => &to.host,
            _ => return false,
        };
        host.strip_suffix(mark).is_some_and(|own| own.contains('.') && !own.ends_with('.'))
    });
    sinks.shell.is_some()
        || sinks.script.is_some()
        || is_name && sinks.path.as_ref().is_some_and(|place| place.is_made)
        || extends_host
}
