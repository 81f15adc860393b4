//! Wasm servers, audited through the real binary.

mod options;
mod toolchains;

use std::path::Path;

use serde_json::Value;

use crate::support::{Project, Run};

/// Audits `wasm` beside a folder `notes`, with no program on the path: nothing has to be installed.
fn audit(wasm: &Path, more: &[&str]) -> Run {
    let project = Project::new();
    project.write("notes/todo.txt", "Water the plants.\n");
    let mut command = project.command(["run", "--format", "json", "--timeout", "60"]);
    command.env("PATH", "").env_remove("DOCKER_HOST").arg(wasm).args(more);
    command.output().unwrap().into()
}

fn tool<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).expect(name)
}
