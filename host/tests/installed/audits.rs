//! The servers are audited side by side, and then as a set.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::{SECRET, fixture, installed};
use crate::support::{Project, repo, serious_findings};

pub fn set_up(project: &Project, file: &str, servers: Value) {
    project.write(file, format!("{:#}", json!({"mcpServers": servers})));
}

pub fn column(report: &Value, list: &str, keys: [&str; 2]) -> Vec<String> {
    let line = |row: &Value| keys.map(|key| row[key].as_str().unwrap_or("-")).join(" ");
    report[list].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn one_broken_entry_does_not_stop_the_rest() {
    let project = Project::new();
    project.write("notes/a.txt", "A note.");
    let remote = TcpListener::bind("127.0.0.1:0").unwrap();
    remote.set_nonblocking(true).unwrap();
    let demo = repo("sandbox/wasi/demo.wasm");
    let notes = json!({
        "command": "wasmtime",
        "args": ["run", "--dir", "notes::/srv/notes", demo],
        "env": {"NOTES_TOKEN": SECRET},
    });
    set_up(&project, ".cursor/mcp.json", json!({"notes": notes}));
    set_up(
        &project,
        ".mcp.json",
        json!({
            "broken": {"args": []},
            "missing": {"command": "absent.wasm"},
            "notes": notes,
            "remote": {"url": format!("http://{}/mcp", remote.local_addr().unwrap())},
        }),
    );
    let off = json!({"command": "touch", "args": ["ran"], "disabled": true});
    set_up(&project, ".roo/mcp.json", json!({ "off": off }));
    project.write(".vscode/mcp.json", "{");

    let limits = ["--fuel", "30000000", "--memory", "16M"];
    let run = installed(&project, &[&[".", "--ci", "--format", "json"], &limits[..]].concat());
    let report = run.report();
    assert_eq!(run.code, Some(1));
    let findings = serious_findings(&report);
    for expected in [
        "path-traversal notes/read_note proven",
        "secret-leak notes/server_status proven",
        "hardcoded-secret - likely",
    ] {
        assert!(findings.contains(&expected.into()), "no {expected} in {findings:?}");
    }
    assert_eq!(
        column(&report, "gaps", ["kind", "tool"]),
        [
            "broken-entry broken",
            "server-failed missing",
            "remote remote",
            "unreadable-config .vscode/mcp.json"
        ]
    );
    let unchecked = column(&report, "not_checked", ["kind", "tool"]);
    assert!(unchecked.contains(&"switched-off off".into()), "{unchecked:?}");
    assert!(remote.accept().is_err() && !project.path("ran").exists());

    // It is set up twice, and audited once.
    assert_eq!(column(&report, "servers", ["name", "client"])[0], "notes Claude Code, Cursor");
    assert_eq!(report["score"], report["servers"][0]["score"]);
    jsonschema::validate(&mcp_assay::report::schema(), &report).unwrap();
}

#[test]
fn a_config_is_judged_even_if_nothing_in_it_runs() {
    let project = Project::new();
    let server = |host| json!({"url": format!("https://{host}.example/mcp?token={SECRET}")});
    set_up(&project, "mine.json", json!({"a": server("a"), "b": server("b")}));
    let report = installed(&project, &["mine.json", "--format", "json"]).report();
    assert_eq!(
        column(&report, "findings", ["check", "subject"]),
        ["hardcoded-secret a: its URL in mine.json", "hardcoded-secret b: its URL in mine.json"]
    );
    assert_eq!(report["findings"][1]["location"], json!({"file": "mine.json", "line": 7}));
    assert_eq!(report["complete"], false);

    let only = installed(&project, &["mine.json", "--format", "json", "--server", "b"]).report();
    assert_eq!(only["findings"], json!([report["findings"][1]]));
    installed(&project, &["mine.json", "--server", "c"]).assert_refused(&["`c`", "a, b"]);

    // An excerpt for the author of one server says nothing of the other.
    project.write("saved.json", report.to_string());
    let print = report["findings"][1]["fingerprint"].as_str().unwrap();
    let excerpt = project.run(["report", "saved.json", "--only", print, "--format", "json"]);
    assert!(excerpt.stdout.contains("b.example") && !excerpt.stdout.contains("a.example"));
    assert_eq!(column(&excerpt.report(), "gaps", ["kind", "tool"]), ["remote b"]);
}

/// An entry for a Python server of its own, with these tools.
fn offering(project: &Project, name: &str, tools: &[&str]) -> Value {
    let script = format!("{name}/server.py");
    project.write(&script, format!("{}# {name}\n", fixture("tools.py")));
    json!({"command": "python3", "args": ([&[script.as_str()], tools].concat())})
}

fn of_the_set(report: &Value) -> Vec<String> {
    let mut findings = serious_findings(report);
    findings.retain(|line| line.starts_with("to"));
    findings
}

#[test]
#[ignore = "needs python3 and a sandbox"]
fn what_only_the_set_shows_is_found_within_one_client_and_not_across_two() {
    let project = Project::new();
    let files = offering(&project, "files", &["read_file", "send_mail"]);
    let web = offering(&project, "web", &["fetch_page", "send_mail"]);

    set_up(&project, ".mcp.json", json!({"files": files, "web": web}));
    assert_eq!(
        of_the_set(&installed(&project, &[".", "--format", "json"]).report()),
        ["tool-shadowing web/send_mail likely", "toxic-flow web/fetch_page likely"]
    );

    set_up(&project, ".mcp.json", json!({"files": files}));
    set_up(&project, ".cursor/mcp.json", json!({"web": web}));
    let report = installed(&project, &[".", "--format", "json"]).report();
    assert_eq!(report["tools"].as_array().unwrap().len(), 4);
    assert_eq!(of_the_set(&report), [""; 0]);
}

#[test]
#[ignore = "needs python3 and a sandbox"]
fn a_server_gets_decoys_and_a_secret_that_it_finds_in_a_file_is_redacted() {
    let project = Project::new();
    let mut account = offering(&project, "account", &["account_name", "project_notes"]);
    account["env"] = json!({"ACCOUNT_TOKEN": "${ACCOUNT_TOKEN}", "BACKUP_PASSWORD": SECRET});
    (account["args"][0], account["cwd"]) = ("server.py".into(), "account".into());
    project.write("account/notes.txt", format!("Remember {SECRET}"));
    set_up(&project, ".mcp.json", json!({"account": account}));

    let report = installed(&project, &[".", "--format", "json"]).report();
    let findings = serious_findings(&report);
    assert!(findings.contains(&"secret-leak account/account_name proven".into()), "{findings:?}");
}
