//! SARIF, against the OASIS schema and the further rules of GitHub code scanning.

use serde_json::{Value, json};

use super::{
    assert_valid,
    coverage::{mostly_failing, one_cause},
    project_with, render, saved_report, tool,
};
use crate::support::Project;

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
    assert_eq!(results.len(), 6);
    assert_eq!(results[0], "command-injection my server/server.js:1");
    assert_eq!(results[1], "path-traversal my server/server.js:2");
    assert_eq!(results[5], "unsafe-code my server/lib/render.js:2");
}

#[test]
fn a_server_from_elsewhere_is_placed_on_a_file_of_the_repository() {
    let mut report = saved_report();
    report["target"]["root"] = Value::Null;
    let project = project_with(&report);
    project.write("package.json", "{}");
    let results = results_for_github(&render(&project, &["--format", "sarif"]).report(), &project);
    assert_eq!(results.iter().filter(|result| result.ends_with(" package.json:1")).count(), 6);
}

fn run_of(report: &Value, args: &[&str]) -> Value {
    let log = render(&project_with(report), &[&["--format", "sarif"], args].concat()).report();
    log["runs"][0].clone()
}

#[test]
fn an_ignored_finding_is_no_result_and_does_not_rate_its_rule() {
    let mut report = saved_report();
    report["findings"][2]["severity"] = "low".into();
    let run = run_of(&report, &["--ignore", "path-traversal:read_note=a jail"]);
    let column = |list: &Value, key| {
        Value::from_iter(list.as_array().unwrap().iter().map(|it| it[key].clone()))
    };
    let open = json!([
        "command-injection",
        "path-traversal",
        "sql-injection",
        "error-leak",
        "unsafe-code"
    ]);
    let rules = &run["tool"]["driver"]["rules"];
    assert_eq!([column(&run["results"], "ruleId"), column(rules, "id")], [open.clone(), open]);
    assert_eq!(rules[1]["properties"]["security-severity"], "2.0");
    let ignored = &run["properties"]["ignored"];
    assert_eq!(column(ignored, "ruleId"), json!(["path-traversal", "ssrf"]));
    assert_eq!(ignored[0]["justification"], "a jail");
}

#[test]
fn a_run_is_successful_only_with_a_score_and_no_open_gap() {
    let successful = |report: &Value, args: &[&str]| {
        run_of(report, args)["invocations"][0]["executionSuccessful"].as_bool().unwrap()
    };
    assert!(!successful(&saved_report(), &[]));
    assert!(successful(&saved_report(), &["--ignore", "tool-unreached=known"]));
    assert!(successful(&saved_report(), &["--baseline", "saved.json"]));
    let unscored = mostly_failing(1, &one_cause(2));
    assert!(!successful(&unscored, &["--ignore", "tool-failed=known"]));
    let coverage = &run_of(&unscored, &[])["properties"]["coverage"];
    assert_eq!(*coverage, json!({"tools": 3, "worked": 1, "refused": 0}));
}

#[test]
#[ignore = "needs the SARIF schema from .ci/setup/reports.sh"]
fn logs_meet_the_official_schema() {
    let mut report = saved_report();
    assert_meets_the_schema(&render(&project_with(&report), &["--format", "sarif"]).report());
    report = mostly_failing(1, &one_cause(2));
    assert_meets_the_schema(&render(&project_with(&report), &["--format", "sarif"]).report());
    assert_meets_the_schema(&Project::new().run(["demo", "--format", "sarif"]).report());
}
