//! A server that was not tested has no score, and makes nothing look better.

use serde_json::{Value, json};

use super::{
    SECRET,
    audits::{column, set_up},
    installed,
};
use crate::support::{Project, repo};

/// The exit code under `--ci`, the closing line and the report.
fn audit(servers: Value, args: &[&str]) -> (i32, String, Value) {
    let project = Project::new();
    project.write("notes/a.txt", "A note.");
    set_up(&project, "mine.json", servers);
    let limits = ["--fuel", "30000000", "--memory", "16M"];
    let run = installed(
        &project,
        &[&["mine.json", "--ci", "--format", "json"], &limits[..], args].concat(),
    );
    (run.code.unwrap(), run.stderr.lines().last().unwrap().into(), run.report())
}

fn hosted() -> Value {
    json!({"url": "https://server.example/mcp"})
}

#[test]
fn with_no_server_audited_there_is_no_pass_and_no_score() {
    for (entry, gap) in [
        (hosted(), "remote a"),
        (json!({"command": "absent.wasm"}), "server-failed a"),
        (json!({"command": "touch", "disabled": true}), "nothing-audited -"),
    ] {
        let accept = format!("{}=known", gap.split(' ').next().unwrap());
        let (code, closing, report) = audit(json!({"a": entry}), &["--ignore", &accept]);
        assert_eq!((code, &*closing), (3, "incomplete: nothing was tested; no score"));
        assert_eq!(column(&report, "gaps", ["kind", "tool"]), [gap]);
        assert_eq!([&report["score"], &report["coverage"]], [&Value::Null; 2]);
    }
}

#[test]
fn a_finding_in_its_entry_gives_no_score_to_a_server_that_was_never_contacted() {
    let entry = json!({"url": format!("https://server.example/mcp?token={SECRET}")});
    let (code, _, report) = audit(json!({"a": entry}), &[]);
    assert_eq!(code, 1);
    assert_eq!([&report["score"], &report["servers"][0]["score"]], [&Value::Null; 2]);
    assert_eq!([&report["risk"], &report["servers"][0]["risk"]], ["unknown"; 2]);
}

#[test]
fn a_flawed_server_keeps_its_score_beside_one_that_was_not_tested() {
    let demo = repo("sandbox/wasi/demo.wasm");
    let notes = json!({"command": "wasmtime", "args": ["run", "--dir", "notes::/srv/notes", demo]});
    let (code, _, report) = audit(json!({"notes": notes, "hosted": hosted()}), &[]);
    assert_eq!(code, 1);
    assert!(report["score"].is_number() && report["score"] == report["servers"][0]["score"]);
    assert_eq!(report["coverage"], report["servers"][0]["coverage"]);

    let project = Project::new();
    project.write("saved.json", report.to_string());
    let text = project.run(["report", "saved.json"]).stdout;
    assert!(text.contains("1 of 2 servers untested"), "{text}");
}
