//! Rules on the cases that the pack's probes filed.

use mcp_assay_plugin::{
    Batch, Case, CaseId, Citation, Exchange, Finding, Proof, Value, Verdict, payload::ProofKind,
    serde_json,
};
use regex_lite::Regex;

use crate::{
    placeholders::Filled,
    rule::{Rule, excerpt},
};

pub fn run(rules: &[Rule], batch: &Batch) -> Vec<Verdict> {
    let verdict = |(id, case): &(CaseId, Case)| {
        let rule = rules.iter().find(|rule| rule.spec.id == case.check)?;
        let filled = serde_json::from_str(&case.extra).ok()?;
        let probe = batch.exchange(*case.steps.last()?)?;
        let control = batch.exchange(*case.controls.last()?)?;
        Some(match finding(rule, case, &filled, control, probe) {
            Some(finding) => Verdict::fail(*id, finding),
            None if control.succeeded() && probe.was_sent() => {
                Verdict::pass(*id, "The rule did not match.")
            }
            None => Verdict::inconclusive(*id, "The ordinary call failed too; add --examples."),
        })
    };
    batch.cases.iter().filter_map(verdict).collect()
}

/// What the ordinary call shows as well is not the probe's doing.
fn finding(
    rule: &Rule,
    case: &Case,
    filled: &Filled,
    control: &Exchange,
    probe: &Exchange,
) -> Option<Finding> {
    let mut finding = case.finding(rule.spec.severity.into(), &rule.spec.title);
    if let Some(pattern) = &rule.spec.matcher.reply {
        let pattern = Regex::new(&pattern.replace("${token}", &filled.token)).ok()?;
        let payloads = filled.rule_payloads.iter().map(String::as_str);
        let text = without_echoes(probe.text(), payloads);
        let matched = pattern.find(&text).filter(|_| !pattern.is_match(&control.text()))?;
        finding.excerpt = Some(excerpt(matched.as_str()));
    }
    match rule.spec.matcher.proof {
        Some(kind) => Some(finding.proven_by(citations(kind, control, probe)?)),
        None => Some(finding),
    }
}

fn without_echoes<'a>(mut text: String, payloads: impl Iterator<Item = &'a str>) -> String {
    for payload in payloads.filter(|payload| !payload.is_empty()) {
        let quoted = Value::from(payload).to_string();
        text = text.replace(&quoted[1..quoted.len() - 1], " ").replace(payload, " ");
    }
    text
}

fn citations(kind: ProofKind, control: &Exchange, probe: &Exchange) -> Option<Vec<Citation>> {
    let is_wanted = |proof: &Proof| match proof {
        Proof::Sighting(_) => kind == ProofKind::Sighting,
        Proof::MarkerRun(_) => kind == ProofKind::MarkerRun,
        Proof::OutsideWrite(_) => kind == ProofKind::OutsideWrite,
        Proof::ListenerHit(_) => kind == ProofKind::ListenerHit,
        Proof::Other(_) => false,
    };
    let cited = probe.cite(|proof| is_wanted(proof) && !control.proofs.contains(proof));
    (!cited.is_empty()).then_some(cited)
}
