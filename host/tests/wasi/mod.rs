//! Wasm servers, audited through the real binary.

mod options;
mod policy;
mod toolchains;

use std::path::Path;

use serde_json::Value;

use crate::support::{Project, Run};

const PYTHON_CALLS: &str =
    "tools: {read-note: {path: todo.txt}, fetch-page: {url: 'http://wiki.example/start'}}";

/// Audits `wasm` beside a folder `notes` and files of examples,
/// with no program on the path: nothing has to be installed.
fn audit(wasm: &Path, more: &[&str]) -> Run {
    let project = Project::new();
    project.write("notes/todo.txt", "Water the plants.\n");
    project.write("python.yml", PYTHON_CALLS);
    project.write("js.yml", "tools: {fetch_page: {url: 'https://wiki.example/start'}}");
    let mut command = project.command(["run", "--format", "json", "--timeout", "60"]);
    command.env("PATH", "").env_remove("DOCKER_HOST").arg(wasm).args(more);
    command.output().unwrap().into()
}

fn tool<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).expect(name)
}
