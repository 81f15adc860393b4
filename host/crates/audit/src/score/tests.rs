use std::collections::BTreeSet;

use mcp_assay_report::{Confidence::*, Severity::*, *};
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
    };
    let mut report = Report::default();
    report.checks = ["ssrf", "provenance", "exfiltration", "tool-poisoning"].map(declare).into();
    report.sandbox.kind = "gvisor".into();
    (report.calls, report.findings) = (10, findings);
    change(&mut report);
    apply(&mut report);
    report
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
    let report = scored(vec![], |report| report.calls = 0);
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
fn a_tool_that_was_left_out_leaves_the_questions_on_calls_open() {
    for kind in ["may-write", "not-selected"] {
        let report = scored(vec![], |report| {
            report.not_checked.push(Omission::new(kind, "").of_tool("t".to_owned()));
        });
        let answers = ["no-ssrf", "no-exfiltration", "no-poisoning"].map(|id| status(&report, id));
        assert_eq!(answers, ["not-checked", "not-checked", "passed"], "{kind}");
    }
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
