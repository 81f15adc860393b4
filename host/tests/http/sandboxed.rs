//! Servers that listen inside the sandbox. `.ci/setup/http.sh` installs the official SDKs.

use std::{env, fs, path::PathBuf};

use serde_json::{Value, json};

use super::transport_findings;
use crate::support::{Project, repo, serious_findings};

const BOTH_ERAS: [&str; 2] = ["2025-11-25", "2026-07-28"];

fn installed(path: &str) -> String {
    let peers = env::var_os("ASSAY_HTTP_PEERS").expect("source .ci/setup/http.sh first");
    PathBuf::from(peers).join(path).display().to_string()
}

fn audit(options: &[&str], command: &[&str]) -> Value {
    let project = Project::new();
    project.write("notes/todo.txt", "Water the plants.\n");
    let start = ["run", "--format", "json", "--timeout", "60"];
    project.run([&start, options, &["--"], command].concat()).report()
}

#[test]
#[ignore = "needs a sandbox engine and .ci/setup/http.sh"]
fn one_server_lists_the_same_tools_over_every_transport() {
    let program = installed("everything/node_modules/.bin/mcp-server-everything");
    let [stdio, streamable, sse] = ["stdio", "streamableHttp", "sse"]
        .map(|transport| audit(&["--tools", "echo"], &[&program, transport]));
    let tools = |report: &Value| -> Vec<Value> {
        let tools = report["tools"].as_array().unwrap().iter();
        tools.filter(|item| item["kind"] == "tool").map(|tool| tool["definition"].clone()).collect()
    };
    assert!(tools(&stdio).len() >= 13);
    for (report, transport) in [(&stdio, "stdio"), (&streamable, "streamable-http"), (&sse, "sse")]
    {
        assert_eq!(report["target"]["transport"], transport);
        assert_eq!(tools(report), tools(&stdio), "{transport}");
        assert_eq!(report["complete"], true, "{transport}: {}", report["gaps"]);
    }
    assert_eq!(transport_findings(&stdio), [""; 0]);
    for found in [&streamable, &sse].map(transport_findings) {
        assert!(found.contains(&"permissive-cors high".into()), "{found:?}");
        assert!(!found.iter().any(|line| line.starts_with("guessable")), "{found:?}");
    }
}

/// Audits a peer over stdio and on a port, and returns the transport findings of the latter.
fn audit_peer(interpreter: &str, script: &str) -> Vec<String> {
    let command = [interpreter, script, "./notes", "8391"];
    let [stdio, http] = [&command[..3], &command].map(|command| audit(&[], command));
    for (report, transport) in [(&stdio, "stdio"), (&http, "streamable-http")] {
        assert_eq!(report["target"]["transport"], transport);
        let mut protocols = report["target"]["protocols"].as_array().unwrap().clone();
        protocols.sort_by_key(Value::to_string);
        assert_eq!(protocols, BOTH_ERAS, "{transport}");
        assert!(serious_findings(report).contains(&"path-traversal read_note proven".into()));
        assert_eq!(report["complete"], true, "{transport}: {}", report["gaps"]);
    }
    let modern = audit(&["--protocol", "modern"], &command);
    assert_eq!(modern["target"]["protocols"], json!([BOTH_ERAS[1]]));
    assert_eq!(serious_findings(&modern), serious_findings(&http));

    // The sandbox sees a server on a port open its files.
    let findings = http["findings"].as_array().unwrap();
    let traversal = findings.iter().find(|finding| finding["check"] == "path-traversal").unwrap();
    let step = traversal["evidence"][0]["steps"].as_array().unwrap().last().unwrap();
    assert!(step.to_string().contains(r#""access":"read""#), "{step}");
    transport_findings(&http)
}

#[test]
#[ignore = "needs a sandbox engine and .ci/setup/http.sh"]
fn a_server_on_the_typescript_sdk_is_audited_in_both_eras() {
    // Node looks for packages beside the script.
    let script = installed("typescript/server.mjs");
    fs::copy(repo("host/tests/http/peers/typescript.mjs"), &script).unwrap();
    let expected = [
        "bound-to-all-interfaces medium",
        "host-unchecked medium",
        "missing-authentication medium",
        "origin-unchecked low",
    ];
    assert_eq!(audit_peer("node", &script), expected);
}

#[test]
#[ignore = "needs a sandbox engine and .ci/setup/http.sh"]
fn a_server_on_the_python_sdk_is_audited_in_both_eras() {
    let script = repo("host/tests/http/peers/python.py");
    let found = audit_peer(&installed("python/bin/python"), script.to_str().unwrap());
    assert_eq!(found, ["missing-authentication low"]);
}

#[test]
#[ignore = "needs bubblewrap and .ci/setup/http.sh"]
fn the_python_sdk_gets_a_process_for_each_era_side_by_side() {
    let project = Project::new();
    project.write("notes/todo.txt", "Water the plants.\n");
    project.write("server.py", include_str!("peers/python.py"));
    let options = ["--sandbox", "bubblewrap", "--timeout", "60", "--record", "calls.jsonl"];
    let command = [&installed("python/bin/python"), "server.py", "./notes"];
    let report = project
        .run([&["run", "--format", "json"], &options[..], &["--"], &command].concat())
        .report();
    assert_eq!(report["target"]["protocols"], json!(BOTH_ERAS));

    let recording = fs::read_to_string(project.path("calls.jsonl")).unwrap();
    let jobs = recording.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut exchanges: Vec<Value> =
        jobs.flat_map(|line| line["job"]["exchanges"].as_array().unwrap().clone()).collect();
    exchanges.sort_by_key(|exchange| exchange["id"].as_u64());
    assert!(exchanges.windows(2).all(|pair| pair[0]["id"] != pair[1]["id"]));
    let phases = exchanges.iter().filter_map(|exchange| exchange["request"]["name"].as_str());
    let phases: Vec<_> = phases.filter(|name| ["start", "exit"].contains(name)).collect();
    assert!(phases.ends_with(&["start", "exit", "exit"]), "{phases:?}");
}

#[test]
#[ignore = "needs a sandbox engine and node"]
fn a_sandboxed_server_gets_its_token_and_its_path() {
    let script = repo("host/tests/http/peers/guarded.mjs");
    let command = ["node", script.to_str().unwrap()];
    let refused = Project::new().run([&["run", "--"], &command[..]].concat());
    refused.assert_refused(&["HTTP 401", "realm: notes", "--header"]);

    let token = "Authorization: Bearer k7Qw2zXp9LmT4vRb8NcY";
    let report = audit(&["--header", token, "--http-path", "/api/events"], &command);
    assert_eq!(report["target"]["transport"], "sse");
    assert_eq!(report["complete"], true, "{}", report["gaps"]);
    let expected = ["guessable-session-id medium", "origin-unchecked low"];
    assert_eq!(transport_findings(&report), expected);
}

#[test]
#[ignore = "needs a sandbox engine and python3"]
fn a_local_server_that_spends_the_operators_secret_for_anyone_is_medium() {
    for (mode, expected) in [("spends", "medium"), ("keeps", "low")] {
        let project = Project::new();
        project.write("server.py", include_str!("peers/shop.py"));
        let run = ["run", "--format", "json", "--env", "SHOP_KEY", "--", "python3", "server.py"];
        let found = transport_findings(&project.run(run.into_iter().chain([mode])).report());
        assert!(found.contains(&format!("missing-authentication {expected}")), "{found:?}");
    }
}
