//! Reports that version 0.1.0 stored still render, replay and serve as a baseline.

use serde_json::{Value, json};

use super::{assert_holds, fixture, project_with, render, saved_report, shown};
use crate::support::{Project, repo};

/// A project with what that version wrote for `demo --tools read_note --seed 1`, as `old.json`.
fn project_with_demo_report() -> Project {
    let project = Project::new();
    project.write("old.json", fixture("version-1-demo.json"));
    project
}

#[test]
fn it_renders_in_every_format_with_its_score_and_findings() {
    for format in ["terminal", "markdown", "html", "sarif", "json"] {
        assert_holds(&shown(&saved_report(), format, &[]), &["0.5", "search_notes", "share_note"]);
    }
    let again = render(&project_with(&saved_report()), &["--format", "json"]).report();
    assert_eq!(again["findings"], saved_report()["findings"]);
    assert_eq!([&again["coverage"], &again["tools"][0]["status"]], [&Value::Null; 2]);
}

#[test]
fn it_replays() {
    let project = project_with_demo_report();
    let run = project.run(["replay", "old.json", "--format", "json", "--ci"]);
    assert_eq!(
        (run.code, &run.report()["findings"][0]["status"]),
        (Some(1), &json!("still-there"))
    );

    // This one is on another server, so that only the number of answers is known.
    project.write("saved.json", saved_report().to_string());
    let demo = repo("sandbox/wasi/demo.wasm");
    let run = project.run(["replay", "saved.json", "--format", "json", demo.to_str().unwrap()]);
    assert_eq!(run.report()["findings"].as_array().unwrap().len(), 7);
}

#[test]
fn it_serves_as_the_baseline_of_a_fresh_audit() {
    let project = project_with_demo_report();
    let audit = ["demo", "--tools", "read_note", "--ci", "--format", "json"];
    assert_eq!(project.run(audit).code, Some(1));
    let run = project.run([&audit[..], &["--baseline", "old.json"]].concat());
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    assert_eq!(run.report()["tool_changes"], json!([]));
}
