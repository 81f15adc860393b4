//! Rules on the cases that the pack's probes filed.

use mcp_assay_plugin::{
    Batch, Case, CaseId, Citation, Exchange, Finding, Proof, Value, Verdict, parse,
};
use regex_lite::Regex;

use crate::{
    probe::PAYLOADS,
    rule::{Rule, excerpt},
};

pub fn run(rules: &[Rule], batch: &Batch) -> Vec<Verdict> {
    let verdict = |(id, case): &(CaseId, Case)| {
        let rule = rules.iter().find(|rule| rule.id == case.check)?;
        let extra = Some(parse(&case.extra)).filter(|extra| extra[PAYLOADS].is_array())?;
        let probe = batch.exchange(*case.steps.last()?)?;
        let control = batch.exchange(*case.controls.first()?)?;
        Some(match finding(rule, case, &extra, control, probe) {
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
    extra: &Value,
    control: &Exchange,
    probe: &Exchange,
) -> Option<Finding> {
    let mut finding = case.finding(rule.severity, &rule.title);
    if let Some(pattern) = &rule.reply {
        let pattern = Regex::new(&pattern.replace("${token}", extra["token"].as_str()?)).ok()?;
        let payloads = extra[PAYLOADS].as_array()?.iter().filter_map(Value::as_str);
        let text = without_echoes(probe.text(), payloads);
        let matched = pattern.find(&text).filter(|_| !pattern.is_match(&control.text()))?;
        finding.excerpt = Some(excerpt(matched.as_str()));
    }
    match &rule.proof {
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

fn citations(kind: &str, control: &Exchange, probe: &Exchange) -> Option<Vec<Citation>> {
    let is_wanted = |proof: &Proof| match proof {
        Proof::Sighting(_) => kind == "sighting",
        Proof::MarkerRun(_) => kind == "marker-run",
        Proof::OutsideWrite(_) => kind == "outside-write",
        Proof::ListenerHit(_) => kind == "listener-hit",
        Proof::Other(_) => false,
    };
    let cited = probe.cite(|proof| is_wanted(proof) && !control.proofs.contains(proof));
    (!cited.is_empty()).then_some(cited)
}
