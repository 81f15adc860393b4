use super::{rows, run};
use crate::support::Project;

const TOKEN: &str = "ghp_u7Kd02LmQz9TxW4bN8vRc1YhJ5sGe3Pf6aZo";

#[test]
#[ignore = "needs bubblewrap and python3"]
fn only_a_probe_that_is_stopped_beside_a_working_control_is_fixed() {
    let project = Project::new();
    let answer = format!("{{ticket: {{state: closed}}, token: {TOKEN}}}");
    project.write("examples.yml", format!("backend: [{{url: /tickets/, body: {answer}}}]"));
    run(&project, "run --examples examples.yml -o report.json", "export_ticket");
    let report = std::fs::read_to_string(project.path("report.json")).unwrap();
    assert!(report.contains("closed") && !report.contains(TOKEN));

    for (flags, code, status) in [
        ("", 1, "still-there"),
        ("--env-plain BROKEN=1", 3, "unknown"),
        ("--env-plain PATCHED=1", 0, "fixed"),
    ] {
        let replay = run(&project, &format!("replay report.json {flags}"), "export_ticket");
        let results = rows(&replay.report()["findings"], &["check", "status"]);
        assert!(results.contains(&format!("command-injection {status}")), "{replay:#?}");
        assert_eq!(replay.code, Some(code), "{replay:#?}");
    }
}
