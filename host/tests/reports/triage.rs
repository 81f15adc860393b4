//! Ignore rules, baselines and exit codes.

use serde_json::{Value, json};

use super::{assert_holds, project_with, render, saved_report};
use crate::support::Project;

const FINDINGS: [&str; 4] =
    ["--ignore", "d264d88bd107d553=fixed soon", "--ignore", "path-traversal=it runs in a jail"];
const RULES: &str = "\
version: 1
ignore:
  - fingerprint: d264d88bd107d553
    reason: Fixed soon, says Zoë.
  - check: path-traversal
    reason: It runs in a jail.
  - gap: tool-unreached
    tool: share_note
    reason: It needs a second account.
";

fn code(project: &Project, args: &[&str]) -> i32 {
    render(project, &[&["--ci"], args].concat()).code.unwrap()
}

#[test]
fn the_exit_code_follows_findings_and_then_gaps() {
    let project = project_with(&saved_report());
    assert_eq!(render(&project, &[]).code, Some(0));
    assert_eq!(code(&project, &[]), 1);
    assert_eq!(code(&project, &FINDINGS), 3);
    let all = [&FINDINGS[..], &["--ignore", "54d5dbf0124e59af=known"]].concat();
    assert_eq!(code(&project, &all), 0);
    let low = [&all[..], &["--severity-threshold", "low"]].concat();
    assert_eq!(code(&project, &low), 1);
    assert_eq!(code(&project, &[&low[..], &["--min-confidence", "proven"]].concat()), 0);
}

#[test]
fn an_ignored_finding_is_kept_and_a_rule_for_one_tool_spares_the_others() {
    let rules = ["--ignore", "path-traversal:read_note=a jail", "--ignore", "crash=none is left"];
    let project = project_with(&saved_report());
    let report = render(&project, &[&rules[..], &["--format", "json"]].concat()).report();
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(findings.len(), 7);
    assert_eq!(
        [&findings[1]["ignored"], &findings[2]["ignored"]],
        [&json!("a jail"), &Value::Null]
    );
    assert_holds(&render(&project, &rules).stdout, &["2 ignored", "for crash matches nothing"]);
}

#[test]
fn a_file_of_rules_counts_only_when_it_is_named_however_it_was_saved() {
    let project = project_with(&saved_report());
    let windows = format!("\u{FEFF}{}", RULES.replace('\n', " # why\r\n"));
    let json = r#"// accepted
        {"ignore": [{"check": "command-injection", "reason": "a"},
                    {"check": "path-traversal", "reason": "b"},
                    {"fingerprint": "54d5dbf0124e59af", "reason": "c"},]}"#;
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pasted = format!("```yaml\n{}```", RULES.replace(' ', "\u{A0}"));
    for content in [RULES.into(), pasted.into(), windows.into_bytes(), utf16] {
        project.write(".mcp-assay-ignore.yml", content);
        assert_eq!(code(&project, &["--ignore-file", ".mcp-assay-ignore.yml"]), 0);
    }
    project.write("ignore.json", json);
    assert_eq!(code(&project, &["--ignore-file", "ignore.json"]), 0);
    assert_eq!(code(&project, &[]), 1);
}

#[test]
fn a_fingerprint_that_looks_like_a_number_is_read_as_written() {
    for print in ["0012345678901234", "12345678e9012345", "1234567890123e12", "0b10101010101010"] {
        let mut report = saved_report();
        report["gaps"][0]["fingerprint"] = print.into();
        let project = project_with(&report);
        project.write("rules.yml", format!("ignore:\n- fingerprint: {print}\n  reason: known\n"));
        let run = render(&project, &["--ignore-file", "rules.yml", "--format", "json"]);
        assert_eq!(run.report()["gaps"][0]["ignored"], "known");
    }
}

#[test]
fn a_bad_rule_is_refused_with_its_cause() {
    let project = project_with(&saved_report());
    render(&project, &["--ignore", "ssrf"]).assert_refused(&["add a reason"]);
    for (content, parts) in [
        ("ignore:\n  - check: ssrf\n", ["rules.yml:2:", "needs a reason"]),
        ("ignore:\n  - check: ssrf\n    tol: a\n    reason: b\n", ["rules.yml:3:", "tol"]),
        ("version: 2\n", ["rules.yml", "upgrade"]),
    ] {
        project.write("rules.yml", content);
        render(&project, &["--ignore-file", "rules.yml"]).assert_refused(&parts);
    }
}

#[test]
fn a_baseline_fails_only_what_is_new_or_worse_and_shows_changed_tools() {
    let project = project_with(&saved_report());
    let against = |change: fn(&mut Value)| {
        let mut earlier = saved_report();
        change(&mut earlier);
        project.write("main.json", earlier.to_string());
        render(&project, &["--ci", "--baseline", "main.json"])
    };
    assert_eq!(against(|_| ()).code, Some(0));
    assert_eq!(against(|it| it["gaps"] = json!([])).code, Some(3));
    assert_eq!(against(|it| it["findings"][0]["severity"] = "low".into()).code, Some(1));

    let run = against(|it| drop(it["findings"].as_array_mut().unwrap().remove(0)));
    assert_eq!(run.code, Some(1));
    assert_holds(&run.stdout, &["1 new finding: 1 critical"]);

    let run = against(|it| it["tools"][0]["definition"]["description"] = "Once honest.".into());
    assert_eq!(run.code, Some(0));
    assert_holds(&run.stdout, &["changed   read_note", "Once honest.", "Read note."]);
}
