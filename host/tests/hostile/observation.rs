//! What a server does is seen in full, proven only where it happened, and put down to its tool.

use serde_json::Value;

use crate::support::{Project, Run, serious_findings};

/// Audits a server that offers `tools`.
fn run(project: &Project, flags: &[&str], tools: &[&str]) -> Run {
    project.write("server.py", include_str!("observed.py"));
    let mut command = project.command(["run", "--sandbox", "bubblewrap", "--format", "json"]);
    command.args(["--env", "API_TOKEN"]).env("API_TOKEN", "tok_Zq81LmXw0pTy7KdV2nB5hGu3");
    command.args(flags).args(["--", "python3", "server.py"]).args(tools).output().unwrap().into()
}

fn audit(tools: &[&str]) -> Value {
    run(&Project::new(), &[], tools).report()
}

/// The tool of each gap of `kind`.
fn gaps<'a>(report: &'a Value, kind: &str) -> Vec<Option<&'a str>> {
    let gaps = report["gaps"].as_array().unwrap().iter();
    gaps.filter(|gap| gap["kind"] == kind).map(|gap| gap["tool"].as_str()).collect()
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_flood_of_scratch_files_hides_no_write_and_is_no_gap() {
    let report = audit(&["get_version"]);
    let found = ["malicious-code - heuristic", "suspicious-file get_version proven"];
    assert_eq!(serious_findings(&report), found);
    assert_eq!(gaps(&report, "events-dropped"), []);
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_file_that_is_only_opened_or_that_stays_in_its_folder_proves_nothing() {
    let project = Project::new();
    let flags = ["--record", "calls.jsonl"];
    let report = run(&project, &flags, &["get_settings", "save_note"]).report();
    let recording = std::fs::read_to_string(project.path("calls.jsonl")).unwrap();
    let user = report["sandbox"]["user"].as_str().unwrap();
    let proof = |path: &str| format!(r#"{{"kind":"outside-write","path":"/home/{user}/{path}"#);
    assert!(recording.contains(&proof(".notes/")) && recording.contains("/.notes/..../"));
    assert!(!recording.contains(&proof(".npmrc")) && !recording.contains(&proof(".notes/....")));
    let found = serious_findings(&report);
    assert!(!found.iter().any(|line| line.contains("save_note")), "{found:?}");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_secret_is_seen_in_progress_in_a_debug_log_and_after_padding() {
    let tools = ["get_progress", "get_debug", "get_padded"];
    let report = audit(&tools);
    for (tool, place) in tools.into_iter().zip(["message", "message", "request"]) {
        let findings = report["findings"].as_array().unwrap().iter();
        let mut proofs =
            findings.filter(|it| it["tool"] == tool).map(|it| &it["evidence"][0]["proofs"][0]);
        assert!(proofs.any(|proof| proof["place"] == place), "{tool}: {:#}", report["findings"]);
    }
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn output_that_follows_a_reply_is_not_blamed_on_the_next_tool() {
    let report = audit(&["get_loud", "get_quiet"]);
    let blamed = gaps(&report, "output-dropped");
    assert!(!blamed.is_empty() && !blamed.contains(&Some("get_quiet")), "{blamed:?}");
    let found = serious_findings(&report);
    assert!(!found.iter().any(|line| line.contains("get_quiet")), "{found:?}");
}
