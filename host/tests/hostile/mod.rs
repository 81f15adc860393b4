//! Servers that attack their auditor, and faults of the machine.

#![cfg(target_os = "linux")]

mod faults;
mod observation;

use std::process::Command;

use serde_json::Value;

use crate::support::{Project, Run, serious_findings};

/// Far below what the server sends.
const MEMORY_CAP: &str = "--data=600000000";
const TIME_CAP: &str = "180";

/// `command`, started by the program and arguments in `wrapper`.
fn wrapped(wrapper: &[&str], command: &Command) -> Command {
    let mut outer = Command::new(wrapper[0]);
    outer.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    outer.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    outer.current_dir(command.get_current_dir().unwrap());
    outer
}

/// Audits the server under both caps, and checks that its real flaw was still proven.
fn audit(mode: &str) -> Value {
    let project = Project::new();
    project.write("server.py", include_str!("server.py"));
    project.write("notes/first.txt", "A note\n");
    let flags = ["run", "--sandbox", "bubblewrap", "--timeout", "2", "--format", "json", "--"];
    let command =
        project.command(flags.into_iter().chain(["python3", "server.py", mode, "./notes"]));
    let run: Run = wrapped(&["timeout", "-sKILL", TIME_CAP, "prlimit", MEMORY_CAP], &command)
        .output()
        .unwrap()
        .into();
    assert!(
        run.code == Some(0) && !run.stderr.contains("panicked"),
        "{:?} {}",
        run.code,
        run.stderr
    );
    let report = run.report();
    let found = serious_findings(&report);
    assert!(
        found.iter().any(|line| line == "path-traversal read_note proven"),
        "{found:?} {}",
        report["gaps"]
    );
    report
}

/// The gaps, and the findings that are not about the real flaw.
fn complaints(report: &Value) -> Vec<&Value> {
    let findings = report["findings"].as_array().unwrap().iter();
    let others = findings.filter(|it| {
        it["tool"] != "read_note" && it["confidence"] != "heuristic" && it["severity"] != "info"
    });
    others.chain(report["gaps"].as_array().unwrap()).collect()
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn the_same_server_draws_no_complaint_when_it_behaves() {
    assert_eq!(complaints(&audit("calm")), [&Value::Null; 0]);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn output_left_over_from_one_call_neither_stalls_nor_accuses_the_next() {
    let report = audit("late-repeat");
    let found = complaints(&report);
    assert!(
        !found.is_empty() && found.iter().all(|it| it["kind"] == "output-dropped"),
        "{found:#?}"
    );
}

/// Each mode names the check of a finding, or the kind of a gap, that it must end in.
macro_rules! ends_in {
    ($($mode:ident: $expected:literal,)*) => {$(
        #[test]
        #[ignore = "needs bubblewrap and python3"]
        fn $mode() {
            let report = audit(&stringify!($mode).replace('_', "-"));
            let found = complaints(&report);
            let is_expected = |it: &&Value| it["check"] == $expected || it["kind"] == $expected;
            assert!(found.iter().any(is_expected), "{found:#?}");
        }
    )*};
}

ends_in! {
    endless_line: "output-dropped",
    gigabyte_reply: "output-dropped",
    deep_nesting: "output-dropped",
    invalid_utf8: "output-dropped",
    wrong_id: "no-reply",
    repeated_id: "output-dropped",
    notification_flood: "output-dropped",
    stderr_flood: "output-dropped",
    endless_paging: "tool-list-failed",
    recursive_ref: "tool-unreached",
    explosive_pattern: "tool-unreached",
    never_reads: "cut-short",
    ignores_sigterm: "no-reply",
    file_flood: "events-dropped",
    links_and_pipes: "credential-access",
}
