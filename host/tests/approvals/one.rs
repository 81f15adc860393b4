//! One server with flaws: what must be accepted, expiry, and the file itself.

use super::{FILE, approve, edit, read, verdict};
use crate::support::{Project, Run, repo};

const ACCEPT: [&str; 2] = ["--accept", "path-traversal:read_note=The folder is a jail of its own."];

fn audit(project: &Project, args: &[&str]) -> Run {
    let options =
        ["run", "--tools", "read_note", "--mount", "notes::/srv/notes", "--format", "json"];
    project.run([&options[..], args, &["notes.wasm"]].concat())
}

fn check(project: &Project) -> Run {
    audit(project, &["--ci", "--approvals", FILE])
}

fn audited() -> Project {
    let project = Project::new();
    project.write("notes.wasm", std::fs::read(repo("sandbox/wasi/demo.wasm")).unwrap());
    project.write("notes/a.txt", "A note.");
    audit(&project, &["-o", "audit.json"]);
    project
}

/// The arguments that accept each finding of the audit.
fn accepting_all(project: &Project) -> Vec<String> {
    let report: serde_json::Value = read(project, "audit.json").parse().unwrap();
    let findings = report["findings"].as_array().unwrap().iter();
    let rules =
        findings.map(|it| format!("--accept={}=Known.", it["fingerprint"].as_str().unwrap()));
    ACCEPT.map(String::from).into_iter().chain(rules).collect()
}

fn approved(more: &[&str]) -> Project {
    let project = audited();
    let rules = accepting_all(&project);
    let run =
        approve(&project, &[&Vec::from_iter(rules.iter().map(String::as_str)), more].concat());
    assert_eq!(run.code, Some(0), "{run:#?}");
    project
}

#[test]
fn an_open_finding_or_a_report_that_cannot_be_held_to_is_refused() {
    let project = audited();
    let run = approve(&project, &[]);
    assert_eq!(run.code, Some(1));
    assert!(
        run.stderr.contains("path-traversal in read_note") && !project.path(FILE).exists(),
        "{run:#?}"
    );
    check(&project).assert_refused(&["there is no file approvals.yml", "mcp-assay approve"]);
    approve(&project, &["--expires", "2001-01-01"]).assert_refused(&["has passed"]);
    project
        .run(["approve", "audit.json", "--approvals", "audit.json"])
        .assert_refused(&["audit.json"]);

    project.write(
        "audit.json",
        std::fs::read(repo("host/tests/reports/fixtures/version-1-demo.json")).unwrap(),
    );
    approve(&project, &[]).assert_refused(&["audit it again"]);
}

#[test]
fn an_approved_server_is_not_probed_until_it_changes_or_its_approval_expires() {
    let project = approved(&["--expires", "2999-01-01"]);
    assert!(read(&project, FILE).contains("reason: The folder is a jail of its own."));
    let run = check(&project);
    assert_eq!((verdict(&run), &run.report()["calls"]), ((0, vec![]), &0.into()), "{run:#?}");
    assert!(run.stderr.ends_with("passed: 1 server as approved\n"), "{run:#?}");
    jsonschema::validate(&mcp_assay::report::schema(), &run.report()).unwrap();

    // A report that was not probed approves nothing new.
    project.write("audit.json", &run.stdout);
    project
        .run(["approve", "audit.json", "--approvals", "other.yml"])
        .assert_refused(&["not probed"]);

    let old = std::fs::read(project.path("notes.wasm")).unwrap();
    project.write("notes.wasm", [old, b"\0\x02\x01v".to_vec()].concat());
    let run = check(&project);
    assert_eq!(verdict(&run), (1, vec!["The server has other code: its digest differs.".into()]));
    assert!(run.stderr.contains("failed: 1 finding"), "what was accepted stays so: {run:#?}");
    project.write("audit.json", &run.stdout);
    assert_eq!(approve(&project, &[]).code, Some(0));
    assert_eq!(verdict(&check(&project)), (0, vec![]));

    edit(&project, FILE, "2999-01-01", "2001-01-01");
    assert_eq!(
        verdict(&check(&project)),
        (1, vec!["The server was approved only until 2001-01-01.".into()])
    );
}

#[test]
fn the_file_reads_as_people_save_it_or_says_what_is_wrong() {
    let project = approved(&[]);
    let clean = read(&project, FILE);
    project.write(FILE, format!("\u{FEFF}# Ours.\r\n{}", clean.replace('\n', " \r\n")));
    assert_eq!(verdict(&check(&project)), (0, vec![]));
    for (old, new, parts) in [
        ("\nversion: 1", "\nversion: 2", ["version 2", "upgrade"]),
        ("    command:", "    expire: 2999-01-01\n    command:", ["approvals.yml:", "expire"]),
        (
            "    command:",
            "    expires: 1/2/2999\n    command:",
            ["approvals.yml:", "YEAR-MONTH-DAY"],
        ),
        ("The folder is a jail of its own.", "''", ["approvals.yml", "needs a `reason`"]),
    ] {
        project.write(FILE, &clean);
        edit(&project, FILE, old, new);
        check(&project).assert_refused(&parts);
    }
}
