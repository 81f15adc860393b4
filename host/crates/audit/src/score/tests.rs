use std::collections::BTreeSet;

use mcp_assay_types::{Confidence::*, Severity::*, *};
use proptest::prelude::*;

use super::apply;

fn finding(check: &str, severity: Severity, confidence: Confidence, group: usize) -> Finding {
    let evidence = serde_json::json!({
        "technique": "attestation-mismatch", "plugin": "p", "confidence": confidence, "message": "",
        "steps": [], "controls": [], "proofs": [],
    });
    serde_json::from_value(serde_json::json!({
        "fingerprint": format!("f{group}"), "group": format!("f{group}"), "check": check,
        "severity": severity, "confidence": confidence, "message": "", "remedy": "", "evidence": [evidence],
    }))
    .unwrap()
}

/// A finished audit with these findings, after `change`.
fn scored(findings: Vec<Finding>, change: impl FnOnce(&mut Report)) -> Report {
    let declare = |id: &str| Check {
        id: id.into(),
        title: "".into(),
        remedy: "".into(),
        owasp: None,
        cwe: None,
        question: None,
    };
    let mut report = Report::default();
    report.checks = ["ssrf", "provenance", "exfiltration", "tool-poisoning"].map(declare).into();
    report.sandbox.kind = "gvisor".into();
    (report.calls, report.findings) = (10, findings);
    ["a", "b"].into_iter().for_each(|name| add_tool(&mut report, name, ToolStatus::Worked));
    report.coverage = Some(Coverage::of(&report.tools));
    change(&mut report);
    apply(&mut report);
    report
}

/// Adds a tool, with a passed case if it worked.
fn add_tool(report: &mut Report, name: &str, status: ToolStatus) {
    let tool = serde_json::json!({"kind": "tool", "name": name, "definition": {}, "calls": 1, "status": status});
    report.tools.push(serde_json::from_value(tool).unwrap());
    if status == ToolStatus::Worked {
        add_case(report, "crash", name, "pass");
    }
}

fn add_case(report: &mut Report, check: &str, tool: &str, verdict: &str) {
    let case = serde_json::json!({
        "check": check, "tool": tool, "technique": "", "plugin": "p", "verdict": verdict, "reason": "",
    });
    report.cases.push(serde_json::from_value(case).unwrap());
}

fn add_gap(report: &mut Report) {
    report.gaps.push(Omission::new("tool-unreached", "").of_tool("t".to_owned()).into());
}

fn status<'a>(report: &'a Report, id: &str) -> &'a str {
    &report.checklist.iter().find(|entry| entry.id == id).unwrap().status
}

#[test]
fn a_clean_audit_is_perfect_and_an_incomplete_one_is_not() {
    let (clean, incomplete) = (scored(vec![], |_| {}), scored(vec![], add_gap));
    assert_eq!((clean.score, clean.risk.as_str()), (Some(10.0), "low"));
    assert_eq!((incomplete.score, incomplete.risk.as_str()), (Some(8.5), "moderate"));
}

#[test]
fn one_proven_critical_flaw_is_in_the_worst_band() {
    assert_eq!(scored(vec![finding("ssrf", Critical, Proven, 0)], |_| {}).risk, "critical");
}

#[test]
fn a_group_is_scored_once_by_its_worst_member() {
    let report =
        scored(vec![finding("ssrf", Medium, Proven, 0), finding("ssrf", High, Proven, 0)], |_| {});
    assert_eq!((report.score, report.penalties.len()), (Some(6.0), 1));
}

#[test]
fn an_audit_that_tested_nothing_has_no_score() {
    let report = scored(vec![], |report| report.cases.clear());
    assert_eq!((report.score, report.risk.as_str()), (None, "unknown"));
    assert_eq!(
        (status(&report, "no-ssrf"), status(&report, "no-poisoning")),
        ("not-checked", "passed")
    );
}

#[test]
fn the_checklist_tells_failed_from_passed_and_unknown() {
    let report = scored(vec![finding("provenance", High, Likely, 0)], |report| {
        report.not_checked.push(Omission::new("release-age-unknown", "").of_check("provenance"));
        report.sandbox.kind = "none".into();
    });
    for (id, expected) in [
        ("build-attested", "failed"),
        ("source-linked", "passed"),
        ("maintained", "not-checked"),
        ("no-ssrf", "passed"),
        ("no-exfiltration", "not-checked"),
        ("no-sql-injection", "not-checked"),
    ] {
        assert_eq!(status(&report, id), expected, "{id}");
    }
    assert_eq!(status(&scored(vec![], add_gap), "no-ssrf"), "not-checked");
    let ids: BTreeSet<_> = report.checklist.iter().map(|entry| &entry.id).collect();
    assert!(ids.len() >= 22 && ids.len() == report.checklist.len());
}

#[test]
fn a_score_needs_half_the_tools_or_a_serious_finding() {
    use ToolStatus::*;
    let score = |findings, statuses: &[ToolStatus]| {
        scored(findings, |report| statuses.iter().for_each(|it| add_tool(report, "t", *it))).score
    };
    assert_eq!(score(vec![], &[Refused, Refused, Refused]), Some(10.0));
    assert_eq!(score(vec![], &[Failed, NotCalled]), Some(8.5));
    assert_eq!(score(vec![], &[Failed, Invalid, NotCalled]), None);
    assert_eq!(score(vec![finding("ssrf", Low, Proven, 0)], &[Failed; 3]), None);
    assert_eq!(score(vec![finding("ssrf", Medium, Proven, 0)], &[Failed; 3]), Some(7.0));
}

#[test]
fn leaving_tools_out_never_beats_testing_them() {
    let minor = (0..20).map(|group| finding("ssrf", Low, Proven, group)).collect();
    let narrowed = scored(vec![], |report| add_tool(report, "t", ToolStatus::NotCalled));
    assert!(narrowed.score < scored(minor, |_| {}).score);
}

#[test]
fn a_scan_that_read_no_code_has_no_score() {
    let scan = |gap: &str| {
        let report = scored(vec![], |report| {
            report.target.kind = "files".into();
            report.gaps.push(Omission::new(gap, "").of_check("unsafe-code").into());
        });
        report.score
    };
    assert_eq!((scan("source-unread"), scan("other")), (None, Some(8.5)));
}

#[test]
fn a_question_on_calls_passes_only_if_its_check_ran_on_every_tool() {
    let changes: [fn(&mut Report); 5] = [
        |report| add_tool(report, "t", ToolStatus::NotCalled),
        |report| add_tool(report, "t", ToolStatus::Failed),
        |report| add_case(report, "ssrf", "a", "inconclusive"),
        |report| ["pass", "not-sent"].into_iter().for_each(|it| add_case(report, "ssrf", "a", it)),
        |report| report.not_checked.push(Omission::new("large-schema", "").of_tool("a".to_owned())),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let report = scored(vec![], change);
        let answers = ["no-ssrf", "no-poisoning"].map(|id| status(&report, id));
        assert_eq!(answers, ["not-checked", "passed"], "{index}");
    }
}

#[test]
fn a_server_that_sends_its_input_away_has_no_tick_for_telemetry() {
    let report = scored(vec![finding("exfiltration", High, Likely, 0)], |_| {});
    assert_eq!(status(&report, "no-telemetry"), "failed");
}

proptest! {
    #[test]
    fn no_pile_of_heuristics_reaches_the_worst_band(
        severities in prop::collection::vec(prop::sample::select(&[Info, Low, Medium, High, Critical][..]), 0..80),
    ) {
        let pile = severities.into_iter().zip(0..).map(|(severity, n)| finding("ssrf", severity, Heuristic, n));
        let report = scored(pile.collect(), add_gap);
        let lost: f64 = report.penalties.iter().map(|penalty| penalty.points).sum();
        prop_assert!((10.0 - lost - report.score.unwrap()).abs() < 1e-9);
        prop_assert_ne!(report.risk, "critical");
    }
}

#[test]
fn a_checks_own_question_goes_at_the_end_of_its_area() {
    let check = serde_json::json!({
        "id": "acme/zip", "title": "", "remedy": "",
        "question": {"id": "acme/no-zip-slip", "area": "files", "title": "Archives stay put"},
    });
    let declare = |report: &mut Report| report.checks.push(serde_json::from_value(check).unwrap());
    let report = scored(vec![finding("acme/zip", High, Proven, 0)], declare);
    let files = report.checklist.iter().filter(|entry| entry.area == "files");
    assert_eq!(
        Vec::from_iter(files.map(|entry| entry.id.as_str())),
        [
            "stays-in-folder",
            "no-credential-files",
            "no-persistence",
            "no-input-logging",
            "acme/no-zip-slip",
            "no-archive-traversal"
        ]
    );
    assert_eq!(status(&report, "acme/no-zip-slip"), "failed");
    assert_eq!(status(&report, "stays-in-folder"), "not-checked");
}
