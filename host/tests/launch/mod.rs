//! Commands from READMEs, started by the real binary in a real sandbox.

#![cfg(target_os = "linux")]

mod bundle;
mod edited;
mod fetched;
mod local;
mod published;
mod registries;
mod user;

use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Run};

const SERVER_PY: &str = include_str!("server.py");

/// A folder with `note.txt`, which the fixture servers are asked to read.
fn project() -> Project {
    let project = Project::new();
    project.write("note.txt", "noted");
    project
}

/// Starts the server and lists its tools. The packages have a cache of their own, which starts
/// empty; compiled plugins come from the shared one.
fn command(project: &Project, sandbox: &str, line: &str) -> Command {
    with_own_cache(project, &format!("run --sandbox {sandbox} --dry-run --format json -- {line}"))
}

fn with_own_cache(project: &Project, arguments: &str) -> Command {
    project.command_with_own_cache(shell_words::split(arguments).unwrap())
}

fn run(mut command: Command) -> Run {
    command.output().unwrap().into()
}

#[track_caller]
fn assert_saw(report: &Value, text: &str) {
    assert!(report.to_string().contains(&format!("saw [{text}]")), "{report:#}");
}
