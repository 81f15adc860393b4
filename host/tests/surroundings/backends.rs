use serde_json::Value;

use super::{proven, run, stuck};
use crate::support::Project;

const TOOLS: [&str; 6] = [
    "behind_argument",
    "behind_list",
    "behind_state",
    "behind_status",
    "behind_text_id",
    "behind_xml",
];

fn audit(project: &Project, file: &str, source: &str) -> Value {
    let report = run(project, "run -o report.json", file, source).report();
    assert_eq!(stuck(&report), [""; 0]);
    assert_eq!(proven(&report, "command-injection"), TOOLS);
    report
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn python_flaws_behind_answers_are_found_and_replay_from_the_report_alone() {
    let (project, source) = (Project::new(), include_str!("backends.py"));
    audit(&project, "server.py", source);
    for (flags, expected) in [("", "still-there"), ("--env-plain PATCHED=1", "fixed")] {
        let line = format!("replay report.json {flags}");
        let replay = run(&project, &line, "server.py", source).report();
        let findings = replay["findings"].as_array().unwrap().iter();
        let injections = findings.filter(|finding| finding["check"] == "command-injection");
        let statuses = Vec::from_iter(injections.map(|finding| &finding["status"]));
        assert_eq!(statuses, [expected; TOOLS.len()], "{replay:#}");
    }
}

#[test]
#[ignore = "needs bubblewrap and node"]
fn node_flaws_behind_answers_are_found() {
    audit(&Project::new(), "server.cjs", include_str!("backends.cjs"));
}
