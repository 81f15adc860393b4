//! `approve`, `--approvals` and the profiles, through the real binary.

mod one;
mod profiles;
mod set;

use crate::support::{Project, Run};

const FILE: &str = "approvals.yml";

/// Approves `audit.json`.
fn approve(project: &Project, args: &[&str]) -> Run {
    project.run([&["approve", "audit.json", "--approvals", FILE], args].concat())
}

fn read(project: &Project, name: &str) -> String {
    std::fs::read_to_string(project.path(name)).unwrap()
}

#[track_caller]
fn edit(project: &Project, name: &str, old: &str, new: &str) {
    let text = read(project, name);
    assert!(text.contains(old), "no `{old}` in:\n{text}");
    project.write(name, text.replace(old, new));
}

/// The exit code, and the message of each `unapproved` finding.
fn verdict(run: &Run) -> (i32, Vec<String>) {
    let report = run.report();
    let findings =
        report["findings"].as_array().unwrap().iter().filter(|it| it["check"] == "unapproved");
    let messages = findings.inspect(|it| assert_eq!(it["severity"], "medium"));
    (run.code.unwrap(), messages.map(|it| it["message"].as_str().unwrap().into()).collect())
}
