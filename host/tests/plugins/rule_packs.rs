//! Checks written as YAML.

use super::{assert_has, audit, findings, gaps, run, succeed};
use crate::support::Project;

#[test]
fn a_new_pack_finds_the_flawed_tool_and_not_its_safe_twin() {
    let project = Project::new();
    succeed(&project, "plugin new rules --language yaml --publisher acme");
    let line = "demo --tools read_note,read_attachment,server_status --format json";
    let report = run(&project, &format!("{line} --plugin rules/rules.yaml")).report();
    assert_eq!(gaps(&report), [""; 0]);
    for (check, confidence) in [("acme/debug-switch", "likely"), ("acme/reads-any-file", "proven")]
    {
        let [finding] = findings(&report, check)[..] else { panic!("{check}: {report:#}") };
        assert!(finding["tool"] == "read_note" && finding["confidence"] == confidence, "{finding}");
    }
    assert_eq!(findings(&report, "acme/debug-switch")[0]["cwe"], "CWE-489");
}

const STATIC: &str = "\
rule_pack: 1
name: words
version: 1.0.0
rules:
  - { id: a/b, title: t, remedy: r, severity: low, match: { definition: is healthy } }
";

#[test]
fn a_pack_is_added_like_a_component() {
    let project = Project::new();
    project.write("words.yml", STATIC);
    assert_has(&succeed(&project, "plugin add words.yml"), &["rule-pack", "scanner", "a/b"]);
    let report = audit(&project, "").report();
    let [finding] = findings(&report, "a/b")[..] else { panic!("{report:#}") };
    assert!(finding["tool"] == "server_status" && finding["confidence"] == "heuristic");
}

#[test]
fn a_faulty_pack_is_refused_with_its_line() {
    let project = Project::new();
    project.write("words.yaml", STATIC.replace("severity: low", "severity: grave"));
    audit(&project, "--plugin words.yaml").assert_refused(&["words.yaml:5", "grave"]);
}
