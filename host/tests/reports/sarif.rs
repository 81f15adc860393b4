//! SARIF, against the OASIS schema and the further rules of GitHub code scanning.

use serde_json::Value;

use crate::{assert_valid, project_with, render, saved_report, support::Project, tool};

const SERVER: &str = "// Notes.\nserver.tool(\"read_note\", read);\n";

pub fn assert_meets_the_schema(log: &Value) {
    let schema = std::fs::read_to_string(tool("sarif.schema.json")).unwrap();
    // Its pattern for `language` has a bare bracket, which a strict validator will not compile.
    assert_valid(&schema.replace("{2}]?", r"{2}\\]?"), log);
}

/// Checks GitHub's rules, and gives each result as `RULE FILE:LINE`.
pub fn results_for_github(log: &Value, project: &Project) -> Vec<String> {
    let run = &log["runs"][0];
    let filled = |text: &Value, max| (1..=max).contains(&text.as_str().unwrap().chars().count());
    let check = |result: &Value| {
        let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!(rule["id"], result["ruleId"]);
        assert!(filled(&rule["shortDescription"]["text"], 1024));
        assert!(filled(&rule["fullDescription"]["text"], 1024));
        assert!(
            filled(&rule["help"]["text"], 65_536) && filled(&result["message"]["text"], 65_536)
        );
        let rating = rule["properties"]["security-severity"].as_str().unwrap();
        assert!((0.1..=10.0).contains(&rating.parse::<f64>().unwrap()));
        assert!(filled(&result["partialFingerprints"]["primaryLocationLineHash"], 64));

        let place = &result["locations"][0]["physicalLocation"];
        let file = place["artifactLocation"]["uri"].as_str().unwrap().replace("%20", " ");
        assert!(!file.starts_with(['/', '.']), "{file}");
        assert!(project.path(&file).symlink_metadata().unwrap().is_file());
        format!("{} {file}:{}", rule["id"].as_str().unwrap(), place["region"]["startLine"])
    };
    run["results"].as_array().unwrap().iter().map(check).collect()
}

#[test]
fn each_result_lies_in_the_repository_at_the_best_known_line() {
    let project = Project::new();
    project.write(".git/HEAD", "");
    project.write("my server/server.js", SERVER);
    project.write("my server/lib/render.js", "\n\n");
    project.write("my server/saved.json", saved_report().to_string());
    let mut command = project.command(["report", "saved.json", "--format", "sarif"]);
    let output = command.current_dir(project.path("my server")).output().unwrap();
    let results = results_for_github(&serde_json::from_slice(&output.stdout).unwrap(), &project);
    assert_eq!(results.len(), 7);
    assert_eq!(results[0], "command-injection my server/server.js:1");
    assert_eq!(results[1], "path-traversal my server/server.js:2");
    assert_eq!(results[6], "unsafe-code my server/lib/render.js:2");
}

#[test]
fn a_server_from_elsewhere_is_placed_on_a_file_of_the_repository() {
    let mut report = saved_report();
    report["target"]["root"] = Value::Null;
    let project = project_with(&report);
    project.write("package.json", "{}");
    let results = results_for_github(&render(&project, &["--format", "sarif"]).report(), &project);
    assert_eq!(results.iter().filter(|result| result.ends_with(" package.json:1")).count(), 7);
}

#[test]
#[ignore = "needs the SARIF schema from .ci/setup/reports.sh"]
fn logs_meet_the_official_schema() {
    let mut report = saved_report();
    assert_meets_the_schema(&render(&project_with(&report), &["--format", "sarif"]).report());
    report["findings"] = serde_json::json!([]);
    assert_meets_the_schema(&render(&project_with(&report), &["--format", "sarif"]).report());
    assert_meets_the_schema(&Project::new().run(["demo", "--format", "sarif"]).report());
}
