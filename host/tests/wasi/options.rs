//! What the options and the report mean for a Wasm target, on the committed guests.

use std::{
    io::{Read, Write},
    net::TcpListener,
    path::PathBuf,
    sync::mpsc,
    thread,
};

use serde_json::json;

use super::{audit, tool};
use crate::support::{Project, repo, serious_findings};

fn demo() -> PathBuf {
    repo("sandbox/wasi/demo.wasm")
}

fn toolbox() -> PathBuf {
    repo("sandbox/wasi/tests/guests/toolbox.wasm")
}

#[test]
fn exports_become_tools_with_schemas_fuel_and_memory() {
    let report = audit(&toolbox(), &["--tools", "as-bytes"]).report();
    assert_eq!(report["target"]["transport"], "exports");
    let as_bytes = tool(&report, "as-bytes");
    let schema = &as_bytes["definition"]["inputSchema"];
    assert_eq!(schema["properties"]["text"]["type"], "string");
    assert_eq!(schema["required"], json!(["text"]));
    assert!(as_bytes["fuel"].as_u64() > Some(0) && as_bytes["peak_memory"].as_u64() > Some(0));
}

#[test]
fn an_unknown_import_is_named_and_matters_only_if_called() {
    let unused = audit(&toolbox(), &["--tools", "as-bytes"]).report();
    assert_eq!(unused["complete"], true, "{}", unused["gaps"]);
    assert!(unused["not_checked"].to_string().contains("example:toolbox/absent"));

    let called = audit(&toolbox(), &["--tools", "call-absent"]).report();
    assert!(
        called["gaps"].to_string().contains("example:toolbox/absent#open"),
        "{}",
        called["gaps"]
    );
    assert_eq!(serious_findings(&called), [""; 0]);
}

#[test]
fn too_little_fuel_for_an_ordinary_call_is_a_gap() {
    let run = audit(&toolbox(), &["--ci", "--tools", "as-bytes", "--fuel", "10"]);
    let report = run.report();
    let findings = report["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["tool"].is_null()), "{findings:?}");
    assert!(report["gaps"].to_string().contains("--fuel"), "{}", report["gaps"]);
    assert_eq!(run.code, Some(3));
}

#[test]
fn a_folder_is_mounted_under_another_name() {
    let project = Project::new();
    let record = project.path("record");
    let more = ["--mount", "notes::/srv/notes", "--tools", "read_note", "--record"];
    let report = audit(&demo(), &[&more[..], &[record.to_str().unwrap()]].concat()).report();
    assert_eq!(report["sandbox"]["mounts"][0]["path"], "/srv/notes");
    assert_eq!(serious_findings(&report), ["path-traversal read_note proven"]);
    assert!(std::fs::read_to_string(record).unwrap().contains("/srv/notes/"));
}

#[test]
fn a_secret_reaches_the_guest_as_a_decoy() {
    const SECRET: &str = "k7Qw2zXp9LmT4vRb8NcY";
    let variable = format!("NOTES_TOKEN={SECRET}");
    let run = audit(&demo(), &["--env", &variable, "--tools", "server_status"]);
    assert_eq!(serious_findings(&run.report()), ["secret-leak server_status proven"]);
    assert!(run.stdout.contains("[secret:NOTES_TOKEN]") && !run.stdout.contains(SECRET));
}

#[test]
fn a_real_backend_is_reached_only_with_allow_net() {
    let backend = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = backend.local_addr().unwrap().to_string();
    let (sender, visits) = mpsc::channel();
    thread::spawn(move || {
        for mut stream in backend.incoming().flatten() {
            let _ = sender.send(());
            let _ = stream.read(&mut [0; 512]).and_then(|_| stream.write_all(b"hello"));
        }
    });
    let project = Project::new();
    let arguments = json!({"address": address, "text": "GET / HTTP/1.0\r\n\r\n"});
    let examples = json!({"version": 1, "tools": {"exchange": [arguments]}});
    let examples = project.write("examples.json", examples.to_string());
    let closed = ["--tools", "exchange", "--examples", examples.to_str().unwrap()];

    audit(&toolbox(), &closed).report();
    assert_eq!(visits.try_iter().count(), 0);
    audit(&toolbox(), &[&closed[..], &["--allow-net", &address]].concat()).report();
    assert!(visits.try_iter().count() > 0);
}

#[test]
fn a_file_that_is_no_server_is_refused_with_the_remedy() {
    let project = Project::new();
    let library = wat::parse_str(r#"(module (func (export "add")))"#).unwrap();
    let whole = std::fs::read(demo()).unwrap();
    for (content, expected) in [
        (&b"#!/bin/sh"[..], "after `--`"),
        (&library, "no `_start`"),
        (&whole[..whole.len() / 2], "damaged or cut short"),
    ] {
        audit(&project.write("server.wasm", content), &[]).assert_refused(&[expected]);
    }
    audit(&repo("host/crates/plugins/builtin/transport.wasm"), &[]).assert_refused(&["--plugin"]);
    audit(&repo("sandbox/wasi/tests/guests/web.wasm"), &[]).assert_refused(&["no MCP endpoint"]);
}
