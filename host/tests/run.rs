//! `demo`, `run` and `replay`. Tests that need a native sandbox are ignored by default.

use serde_json::{Value, json};

use crate::support::{self, Project, repo, serious_findings};

fn demo_file() -> String {
    repo("sandbox/wasi/demo.wasm").display().to_string()
}

fn fingerprints(report: &Value) -> Vec<&Value> {
    report["findings"].as_array().unwrap().iter().map(|finding| &finding["fingerprint"]).collect()
}

#[test]
fn the_demo_finds_each_flaw_and_nothing_on_the_look_alikes() {
    let run = Project::new().run(["demo", "--format", "json", "--ci"]);
    let report = run.report();
    assert_eq!((run.code, &report["complete"]), (Some(1), &json!(true)), "{}", report["gaps"]);
    let found = serious_findings(&report);
    for expected in ["path-traversal read_note proven", "secret-leak server_status proven"] {
        assert!(found.iter().any(|line| line == expected), "{found:?}");
    }
    let findings = report["findings"].as_array().unwrap();
    for (tool, limit) in [("number_lines", "fuel"), ("draft_notebook", "memory")] {
        let finding =
            findings.iter().find(|it| it["check"] == "resource-abuse" && it["tool"] == tool);
        assert!(
            finding.unwrap()["evidence"].to_string().contains(&format!(r#""limit":"{limit}""#)),
            "{tool}"
        );
    }
    for safe in ["read_attachment", "server_settings", "number_pages", "draft_table"] {
        let tool = report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == safe);
        assert_eq!(tool.unwrap()["reached"], true, "{safe}");
        assert!(findings.iter().all(|finding| finding["tool"] != safe), "{safe}");
    }
}

#[test]
fn a_seed_fixes_the_probes_and_no_seed_changes_the_findings() {
    let audit = |seed| {
        let project = Project::new();
        let args = [
            "demo",
            "--format=json",
            "--tools=read_note,number_pages",
            "--record=calls",
            "--seed",
            seed,
        ];
        let report = project.run(args).report();
        let recording = std::fs::read_to_string(project.path("calls")).unwrap();
        let jobs = recording.lines().skip(1).map(|line| line.parse::<Value>().unwrap());
        let exchanges = jobs.flat_map(|line| line["job"]["exchanges"].as_array().unwrap().clone());
        (Vec::from_iter(exchanges.map(|exchange| exchange["request"].clone())), report)
    };
    let (first, again, other) = (audit("1"), audit("1"), audit("2"));
    assert_eq!(first.0, again.0);
    assert!(first.0 != other.0);
    assert_eq!(fingerprints(&first.1), fingerprints(&other.1));
}

#[test]
fn a_dry_run_calls_nothing_and_has_no_score() {
    let report = Project::new().run(["demo", "--format", "json", "--dry-run"]).report();
    assert_eq!((&report["calls"], &report["score"]), (&json!(0), &Value::Null));
    assert_eq!(report["tools"].as_array().unwrap().len(), 8);
}

#[test]
fn a_replay_tells_a_fixed_flaw_from_one_that_is_still_there() {
    let project = Project::new();
    project.run(["demo", "--tools", "read_note", "-o", "report.json"]);
    let status = |file| {
        let run = project.run(["replay", file, "--format", "json", "--ci"]);
        (run.code, run.report()["findings"][0]["status"].clone())
    };
    assert_eq!(status("report.json"), (Some(1), json!("still-there")));

    // The safe look-alike stands in for the fixed tool.
    let report = std::fs::read_to_string(project.path("report.json")).unwrap();
    project.write("fixed.json", report.replace("read_note", "read_attachment"));
    assert_eq!(status("fixed.json"), (Some(0), json!("fixed")));
}

#[test]
fn a_recording_holds_sightings_in_place_of_secrets() {
    let project = Project::new();
    let secret = "tok_Zq81LmXw0pTy7KdV2nB5hGu3";
    let args = [
        "run",
        "--env",
        "API_TOKEN",
        "--tools",
        "server_status",
        "--record",
        "calls.jsonl",
        "--format",
        "json",
    ];
    let run: support::Run =
        project.command(args).arg(demo_file()).env("API_TOKEN", secret).output().unwrap().into();
    let recording = std::fs::read_to_string(project.path("calls.jsonl")).unwrap();
    assert!(
        recording.contains("[secret:API_TOKEN]") && run.stdout.contains("secret-leak"),
        "{run:?}"
    );
    assert!(!recording.contains(secret) && !run.stdout.contains(secret));
}

#[test]
fn bad_input_gets_one_message_with_the_remedy() {
    let project = Project::new();
    project.write("notes.wasm", "not a component");
    project.write("examples.yml", "tools:\n  read_nose: [{}]\n");
    let dies = r#"(module
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\10\00\00\00\0c\00\00\00") (data (i32.const 16) "no database\n")
        (func (export "_start")
            (drop (call $write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 8)))
            (call $exit (i32.const 1))))"#;
    project.write("dies.wasm", wat::parse_str(dies).unwrap());
    let (demo, plugin) =
        (demo_file(), repo("host/crates/plugins/builtin/json.wasm").display().to_string());
    let cases: [(&[&str], &[&str]); 9] = [
        (&["run"], &["name the server", "mcp-assay demo"]),
        (&["run", "node", "server.js"], &["mcp-assay run -- node server.js"]),
        (&["run", "missing.wasm"], &["cannot read missing.wasm"]),
        (&["run", "notes.wasm"], &["not a Wasm file"]),
        (&["run", &plugin], &["plugin"]),
        (&["run", "dies.wasm"], &["ended before it answered", "| no database"]),
        (&["demo", "--tools", "read_nose"], &["read_nose", "read_note"]),
        (&["run", "--examples", "examples.yml", &demo], &["--examples names `read_nose`"]),
        (&["demo", "-o", "nowhere/report.json"], &["there is no folder nowhere"]),
    ];
    for (args, parts) in cases {
        project.run(args).assert_refused(parts);
    }
}

#[test]
fn a_native_server_never_runs_for_want_of_a_sandbox() {
    let project = Project::new();
    let mut command = project.command(["run", "--", "/bin/sh", "-c", "echo >ran"]);
    command
        .env("PATH", project.path("no-programs"))
        .env("DOCKER_HOST", format!("unix://{}", project.path("no.sock").display()));
    support::Run::from(command.output().unwrap())
        .assert_refused(&["no sandbox works", "apt install runsc"]);
    assert!(!project.path("ran").exists());
}

#[test]
fn completions_know_the_commands() {
    let run = Project::new().run(["completions", "bash"]);
    assert!(run.stdout.contains("--severity-threshold") && run.stdout.contains("installed"));
}
