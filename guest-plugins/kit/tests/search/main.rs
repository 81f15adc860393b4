//! The search for working calls: each tool hides a shell behind one kind of obstacle.

mod arguments;
mod branches;
mod chains;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use mcp_assay_kit::{
    sdk::{
        Server,
        payload::{Explored, InjectionPoints},
    },
    testing::*,
    *,
};

const SHELL: Check = Check {
    id: "shell",
    title: "Input reaches a shell",
    remedy: "Use no shell.",
    owasp: None,
    cwe: None,
    question: Question { id: "no-shell", area: "files", title: "It is safe", needs_load: false },
    declared_reach: |_, _| Reach::Unguarded,
    rate: |evidence| evidence.severity(Severity::High),
    describe: |evidence| evidence.effect_or("ran the marker"),
    hooks: &[Hook::Sink(|prober, trace| {
        if trace.sinks.shell.is_some() {
            let token = prober.token();
            let value = format!("{}$({MARKER} {token})", prober.valid(trace.input));
            prober.probe(trace.input, value, &Attempt::new("run", Oracle::Marker { token }));
        }
    })],
};
const REGISTRY: Registry = Registry { publisher: None, checks: &[SHELL] };

type Reply = Result<String, Failure>;

/// Text parameters; one that ends in `?` is optional.
fn schema(names: &[&str]) -> Value {
    let mut schema = texts(&Vec::from_iter(names.iter().map(|name| name.trim_end_matches('?'))));
    schema["required"] = names.iter().copied().filter(|name| !name.ends_with('?')).collect();
    schema
}

fn fail(message: &str) -> Reply {
    Err(Failure::Failed(message.into()))
}

fn shell(call: &mut Call, name: &str) -> Reply {
    call.shell(&format!("echo {}", call.text(name)));
    Ok("Done".into())
}

/// The parameters in which the flaw of a tool was found.
fn flawed(results: &Results, tool: &str) -> Vec<String> {
    let found = results.of(tool);
    let mut names = Vec::from_iter(found.iter().map(|it| it.split(' ').nth(1).unwrap().into()));
    names.dedup();
    names
}

/// The tools that the evidence of a tool's first finding calls.
fn chain(results: &Results, tool: &str) -> Vec<String> {
    let finding = results.findings.iter().find(|it| it.tool.as_deref() == Some(tool)).unwrap();
    let called = finding.steps.iter().filter_map(|id| results.exchanges[*id as usize].params());
    called.map(|params| params["name"].as_str().unwrap().into()).collect()
}

fn calls_of(results: &Results, tool: &str) -> usize {
    results.exchanges.iter().filter(|it| it.params().is_some_and(|it| it["name"] == tool)).count()
}
