//! Gating a realistic server: 40 tools on the Python SDK, with a backend that needs a token.

use super::{assert_holds, fixture, read, sarif, tool};
use crate::support::{Project, serious_findings};

const GUARD: &str = "    if not file.is_relative_to(TEMPLATES):\n        raise ToolError(\"There is no such template.\")\n";

#[test]
#[ignore = "needs bubblewrap and the Python SDK from .ci/setup/reports.sh"]
fn a_healthy_server_passes_and_fails_once_a_flaw_is_planted() {
    let project = Project::new();
    project.write("templates/welcome.txt", "Welcome!");
    project.write("examples.yml", "tools: {read_template: {name: welcome.txt}}");
    let python = tool("venv/bin/python");
    let audit = |source: &str| {
        project.write("server.py", source);
        let flags =
            ["run", "--ci", "--env", "HELPDESK_TOKEN", "-o", "a.json", "--sarif", "a.sarif"];
        let run = project.run(
            [
                &flags[..],
                &[
                    "--examples=examples.yml",
                    "--sandbox=bubblewrap",
                    "--",
                    python.to_str().unwrap(),
                    "server.py",
                ],
            ]
            .concat(),
        );
        assert!(run.code != Some(2), "{run:#?}");
        (run, serde_json::from_str::<serde_json::Value>(&read(&project, "a.json")).unwrap())
    };

    let healthy = fixture("helpdesk.py");
    let (run, report) = audit(&healthy);
    assert_eq!(run.code, Some(0), "{}", run.stdout);
    let tools = report["tools"].as_array().unwrap();
    assert_eq!(tools.iter().filter(|tool| tool["reached"] == true).count(), 40);

    assert!(healthy.contains(GUARD));
    let (run, report) = audit(&healthy.replace(GUARD, ""));
    assert_eq!(run.code, Some(1), "{}", run.stdout);
    assert_eq!(serious_findings(&report), ["path-traversal read_template proven"]);
    let log = serde_json::from_str(&read(&project, "a.sarif")).unwrap();
    assert_holds(&sarif::results_for_github(&log, &project)[0], &["path-traversal server.py:"]);
}
