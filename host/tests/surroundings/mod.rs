//! Flaws behind obstacles: answers that a backend or a program must give, files, ids and choices.

mod backends;
mod search;
mod sensors;
mod services;
mod source;
mod world;

use serde_json::Value;

use crate::support::{Project, Run};

/// Runs the command `line` on a server, whose file may import `serve` from `mini`.
fn run(project: &Project, line: &str, file: &str, source: &str) -> Run {
    run_under("bubblewrap", project, line, file, source)
}

fn run_under(engine: &str, project: &Project, line: &str, file: &str, source: &str) -> Run {
    project.write("mini.py", include_str!("mini.py"));
    project.write("mini.cjs", include_str!("mini.cjs"));
    project.write(file, source);
    let runtime = if file.ends_with(".py") { "python3" } else { "node" };
    let line = format!("{line} --sandbox {engine} --format json -- {runtime} {file}");
    project.run(line.split_whitespace())
}

/// The names of the tools that have a proven finding of `check`, sorted.
fn proven<'a>(report: &'a Value, check: &str) -> Vec<&'a str> {
    let findings = report["findings"].as_array().unwrap().iter();
    let proven = findings.filter(|it| it["check"] == check && it["confidence"] == "proven");
    let mut tools = Vec::from_iter(proven.filter_map(|finding| finding["tool"].as_str()));
    tools.sort_unstable();
    tools.dedup();
    tools
}

/// Each tool that did not work, with the cause.
fn stuck(report: &Value) -> Vec<String> {
    let tools = report["tools"].as_array().unwrap().iter();
    let stuck = tools.filter(|tool| tool["status"] != "worked");
    stuck.map(|tool| format!("{}: {}", tool["name"], tool["blocked_by"]["cause"])).collect()
}

/// Audits a server whose tools must all work, and of which just `tools` run commands.
fn assert_injections(project: &Project, file: &str, source: &str, tools: &[&str]) {
    let report = run(project, "run -o report.json", file, source).report();
    assert_eq!(stuck(&report), [""; 0]);
    assert_eq!(proven(&report, "command-injection"), tools);
}

/// Replays that audit's `count` flaws on a Python server, before and after they are patched.
fn assert_replays(project: &Project, source: &str, count: usize) {
    for (flags, expected) in [("", "still-there"), ("--env-plain PATCHED=1", "fixed")] {
        let line = format!("replay report.json {flags}");
        let replay = run(project, &line, "server.py", source).report();
        let findings = replay["findings"].as_array().unwrap().iter();
        let injections = findings.filter(|finding| finding["check"] == "command-injection");
        let statuses = Vec::from_iter(injections.map(|finding| &finding["status"]));
        assert_eq!(statuses, vec![expected; count], "{replay:#}");
    }
}
