//! Servers that speak HTTP, audited through the real binary.

mod bad_input;
mod credentials;
mod live;
mod mock;
mod sandboxed;
mod throttling;
mod transport;

use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Run};

/// Runs `run --url URL` with `more`, after `prepare` has had its say.
fn audit_with(url: &str, more: &[&str], prepare: impl FnOnce(&mut Command)) -> Run {
    let project = Project::new();
    let mut command = project.command(["run", "--format", "json", "--url", url]);
    prepare(command.args(more));
    command.output().unwrap().into()
}

fn audit(url: &str, more: &[&str]) -> Run {
    audit_with(url, more, |_| ())
}

/// The findings of the `transport` plugin as `CHECK SEVERITY`, sorted.
fn transport_findings(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let mut lines: Vec<String> = findings
        .filter(|finding| finding["evidence"][0]["plugin"] == "transport")
        .map(|finding| ["check", "severity"].map(|key| finding[key].as_str().unwrap()).join(" "))
        .collect();
    lines.sort();
    lines
}
