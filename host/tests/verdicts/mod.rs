//! No pass, tick, proof or "fixed" without evidence.

mod coverage;
mod proof;
mod replay;

use serde_json::Value;

use crate::support::{Project, Run};

/// Runs the command `line` on a server that offers `tools`.
fn run(project: &Project, line: &str, tools: &str) -> Run {
    project.write("server.py", include_str!("server.py"));
    let line =
        format!("{line} --ci --sandbox bubblewrap --format json -- python3 server.py {tools}");
    project.run(line.split_whitespace())
}

fn audit(flags: &str, tools: &str) -> (Option<i32>, Value) {
    let run = run(&Project::new(), &format!("run {flags}"), tools);
    (run.code, run.report())
}

/// The `keys` of each entry in one of the report's lists, joined by spaces.
fn rows(list: &Value, keys: &[&str]) -> Vec<String> {
    let row = |entry: &Value| {
        Vec::from_iter(keys.iter().map(|key| entry[key].as_str().unwrap_or("-"))).join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
fn assert_row(list: &Value, keys: &[&str], expected: &str) {
    let rows = rows(list, keys);
    assert!(rows.iter().any(|row| row == expected), "no `{expected}` in {rows:#?}");
}
