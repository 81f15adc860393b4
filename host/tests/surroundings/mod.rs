//! Flaws behind obstacles: answers that a backend or a program must give, files, ids and choices.

mod backends;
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
