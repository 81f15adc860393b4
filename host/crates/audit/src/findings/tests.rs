use std::sync::Arc;

use mcp_assay_types::{Location, Proof, Request, Severity};
use serde_json::json;

use super::*;

fn claim(confidence: Confidence, severity: Severity, technique: &str) -> Claim {
    Claim {
        check: "command-injection".into(),
        severity,
        confidence,
        tool: Some("run".into()),
        parameter: Some("name".into()),
        subject: None,
        technique: technique.into(),
        message: technique.into(),
        remedy: None,
        cause: None,
        steps: vec![],
        citations: vec![],
        location: None,
        excerpt: None,
        extra: Default::default(),
    }
}

fn proven(technique: &str) -> Claim {
    let citations = vec![Citation::Proof { exchange: 1, index: 0 }];
    Claim { citations, ..claim(Confidence::Proven, Severity::High, technique) }
}

/// Exchange 1 ran the marker; 2 and 3 got the same reply.
fn merge(claims: Vec<Claim>) -> (Vec<Finding>, Vec<Omission>) {
    let exchange = |id, proofs| {
        let (request, reply) = (Request::Raw { bytes: vec![] }, Reply::Result(json!("done")));
        Arc::new(Exchange {
            id,
            request,
            reply,
            events: vec![],
            proofs,
            micros: 0,
            extra: Default::default(),
        })
    };
    let marker = Proof::MarkerRun { arguments: "q1".into() };
    let exchanges = [exchange(1, vec![marker]), exchange(2, vec![]), exchange(3, vec![])];
    let exchanges = Exchanges::of_logs([&exchanges.into_iter().collect()]);
    let checks = ["command-injection", "unsafe-code"].map(|id| Check {
        id: id.into(),
        title: id.into(),
        remedy: "Fix it.".into(),
        owasp: None,
        cwe: None,
        question: None,
    });
    let claims = claims
        .into_iter()
        .map(|claim| {
            let plugin = if claim.technique == "built-in" { "scanner" } else { "acme/judge" };
            Filed { plugin: plugin.into(), claim, case: None }
        })
        .collect();
    let (name, version, digest) = ("scanner".into(), String::new(), String::new());
    let built_in = PluginUse { name, version, digest, built_in: true, checks: vec![] };
    let mut gaps = Vec::new();
    let findings = Record {
        exchanges: &exchanges,
        layout: &Layout::default(),
        checks: &checks,
        plugins: &[built_in],
    }
    .merge(claims, &mut gaps);
    (findings, gaps)
}

#[test]
fn a_surer_claim_of_a_stranger_does_not_lower_a_built_in_finding() {
    let found = claim(Confidence::Heuristic, Severity::Critical, "built-in");
    let (findings, _) = merge(vec![found, claim(Confidence::Likely, Severity::Info, "excuse")]);
    assert_eq!((findings[0].severity, &*findings[0].message), (Severity::Critical, "built-in"));
}

#[test]
fn one_flaw_keeps_one_piece_of_evidence_for_each_technique() {
    let guess = claim(Confidence::Heuristic, Severity::Critical, "opinion");
    let (findings, gaps) =
        merge(vec![guess, proven("semicolon"), proven("backticks"), proven("semicolon")]);

    let [finding] = &findings[..] else { panic!("{findings:?}") };
    assert_eq!((finding.severity, finding.confidence), (Severity::High, Confidence::Proven));
    let techniques: Vec<_> =
        finding.evidence.iter().map(|evidence| evidence.technique.as_str()).collect();
    assert_eq!(techniques, ["semicolon", "backticks", "opinion"]);
    assert_eq!(finding.evidence[0].steps[0].exchange.id, 1);
    assert_eq!(gaps, []);
}

#[test]
fn the_fingerprint_of_a_flaw_never_changes() {
    assert_eq!(merge(vec![proven("semicolon")]).0[0].fingerprint, "c97ec0f63d454d4e");
}

#[test]
fn proven_needs_something_that_the_host_saw() {
    for citations in [
        vec![],
        vec![Citation::Proof { exchange: 2, index: 0 }],
        vec![Citation::Proof { exchange: 9, index: 0 }],
        vec![Citation::ControlPair { control: 2, probe: 3 }],
    ] {
        let (findings, gaps) = merge(vec![Claim { citations, ..proven("boast") }]);
        assert_eq!(findings[0].confidence, Confidence::Heuristic);
        assert!(gaps[0].reason.contains("acme/judge"));
    }
}

#[test]
fn an_undeclared_check_is_a_gap_and_no_finding() {
    let (findings, gaps) = merge(vec![Claim { check: "made-up".into(), ..proven("x") }]);
    assert_eq!((findings.len(), gaps.len()), (0, 1));
}

#[test]
fn a_confirmed_pattern_gives_its_line_and_an_unconfirmed_one_stands_alone() {
    let pattern = |tool: &str, line| Claim {
        check: "unsafe-code".into(),
        tool: Some(tool.into()),
        location: Some(Location { file: "server.py".into(), line }),
        extra: json!({"confirms": ["command-injection"]}).as_object().unwrap().clone(),
        ..claim(Confidence::Heuristic, Severity::Low, "shell-string")
    };
    let (findings, _) = merge(vec![pattern("other", 9), pattern("run", 4), proven("semicolon")]);

    let lines: Vec<_> = findings
        .iter()
        .map(|finding| (finding.check.as_str(), finding.location.as_ref().unwrap().line))
        .collect();
    assert_eq!(lines, [("command-injection", 4), ("unsafe-code", 9)]);
}

#[test]
fn findings_with_one_cause_share_a_group() {
    let of = |tool: &str, cause: &str| Claim {
        tool: Some(tool.into()),
        cause: Some(cause.into()),
        ..proven("x")
    };
    let (findings, _) = merge(vec![of("a", "helper"), of("b", "helper"), of("c", "own")]);
    let groups: Vec<_> = findings.iter().map(|finding| &finding.group).collect();
    assert_eq!(
        groups,
        [&findings[0].fingerprint, &findings[0].fingerprint, &findings[2].fingerprint]
    );
}
