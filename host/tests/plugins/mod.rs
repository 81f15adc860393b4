//! Plugins as their authors and users meet them. `.ci/checks/plugins.sh` runs the tutorial.

mod authoring;
mod cache;
mod capabilities;
mod contract;
mod hostile;
mod installing;
mod rule_packs;
mod stamps;
mod web;

use serde_json::Value;

use crate::support::{Project, Run, repo};

/// A committed test plugin.
fn component(name: &str) -> Vec<u8> {
    std::fs::read(repo(&format!("host/tests/plugins/components/{name}.wasm"))).unwrap()
}

/// A project that holds `NAME.wasm`.
fn project_with(name: &str) -> Project {
    let project = Project::new();
    project.write(&format!("{name}.wasm"), component(name));
    project
}

/// Runs a command line, which is split as a shell would.
fn run(project: &Project, line: &str) -> Run {
    project.run(shell_words::split(line).unwrap())
}

/// The output of a command line that must succeed.
#[track_caller]
fn succeed(project: &Project, line: &str) -> String {
    let run = run(project, line);
    assert_eq!(run.code, Some(0), "{line}: {run:#?}");
    run.stdout
}

/// An audit of two of the demo server's tools, both with a flaw that built-ins prove.
fn audit(project: &Project, flags: &str) -> Run {
    run(project, &format!("demo --quiet --tools read_note,server_status --format json {flags}"))
}

/// Each gap as `KIND: REASON`.
fn gaps(report: &Value) -> Vec<String> {
    let text = |gap: &Value, key: &str| gap[key].as_str().unwrap().to_owned();
    let gaps = report["gaps"].as_array().unwrap().iter();
    gaps.map(|gap| format!("{}: {}", text(gap, "kind"), text(gap, "reason"))).collect()
}

/// The findings of one check.
fn findings<'a>(report: &'a Value, check: &str) -> Vec<&'a Value> {
    report["findings"].as_array().unwrap().iter().filter(|it| it["check"] == check).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in: {text}");
    }
}
