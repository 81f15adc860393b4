//! Looks in the recording for the sign that each case names, and rates what it finds.

mod rating;
mod wording;

use std::collections::BTreeMap;

use mcp_assay_plugin::{
    Batch, Capability, Case, CaseId, Citation, ExchangeId, Finding, Proof, Request, Severity,
    Verdict, audit,
};

use crate::{
    attempt::{Attempt, Standing},
    check,
    seen::{Outcome, Seen},
    sign::{Sign, is_own, is_returned},
};

type Recording = BTreeMap<ExchangeId, Seen>;

pub fn run(batch: Batch) -> Vec<Verdict> {
    let recording: Recording =
        batch.exchanges.into_iter().map(|exchange| (exchange.id, Seen::new(exchange))).collect();
    let mut verdicts: Vec<Verdict> =
        batch.cases.iter().filter_map(|(id, case)| rule(*id, case, &recording)).collect();
    verdicts.extend(unasked(&recording).into_iter().map(|finding| Verdict::fail(None, finding)));
    verdicts
}

fn rule(id: CaseId, case: &Case, recording: &Recording) -> Option<Verdict> {
    let attempt = Attempt::of(case)?;
    let look_up =
        |ids: &[ExchangeId]| ids.iter().filter_map(|id| recording.get(id)).collect::<Vec<_>>();
    let (steps, controls) = (look_up(&case.steps), look_up(&case.controls));
    let Some(last) = steps.last().filter(|last| last.outcome != Outcome::Unsent) else {
        return Some(Verdict::inconclusive(id, "The probe was not sent."));
    };
    let Some(citations) = attempt.sign.find(&steps, &controls) else {
        return Some(match last.outcome {
            Outcome::Hung | Outcome::Crashed => {
                Verdict::inconclusive(id, "The server gave no answer.")
            }
            Outcome::Invalid | Outcome::Refused => Verdict::pass(id, "The server refused it."),
            _ => Verdict::pass(id, "It had no effect."),
        });
    };
    if attempt.standing == Standing::Declared {
        declared_reach(case, &attempt.sign).iter().for_each(audit::add_capability);
        return Some(Verdict::pass(id, "The tool declares this reach, so it is a capability."));
    }
    let proof = citations.iter().find_map(|citation| match citation {
        Citation::Proof((exchange, index)) => {
            recording.get(exchange)?.exchange.proofs.get(*index as usize)
        }
        Citation::ControlPair(_) => None,
    });
    let severity = rating::severity(&case.check, attempt.standing, proof, !citations.is_empty());
    let finding = case.finding(severity, wording::message(case, &attempt.sign, proof, last));
    Some(Verdict::fail(id, Finding { cause: attempt.cause, ..finding }.proven_by(citations)))
}

/// The row of the capability table for a probe that reached what the tool says it can reach.
fn declared_reach(case: &Case, sign: &Sign) -> Option<Capability> {
    let input = case.parameter.as_deref().unwrap_or("a call");
    let (kind, detail) = match sign {
        Sign::File { .. } if case.technique == "file-url" => {
            ("reads-files", format!("Reads any local file that `{input}` names as a `file:` URL."))
        }
        Sign::Listener { .. } => {
            ("fetches-urls", format!("Reaches internal addresses that `{input}` names."))
        }
        // The trace has already told reads from writes, and commands from code.
        _ => return None,
    };
    Some(Capability { tool: case.tool.clone()?, kind: kind.into(), observed: true, detail })
}

/// Secrets that the server gives out by itself: in what it declares, and in its log.
fn unasked(recording: &Recording) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for seen in recording.values() {
        let is_phase = matches!(seen.exchange.request, Request::Phase(_));
        for sighting in seen.sightings().filter(|sighting| is_own(sighting)) {
            let (technique, severity, place) = match sighting.place.as_str() {
                "log" => ("log", Severity::Low, "writes to its log"),
                _ if is_phase && is_returned(sighting) => {
                    ("declaration", Severity::High, "tells every client")
                }
                _ => continue,
            };
            if findings.iter().all(|known| known.technique != technique) {
                let message =
                    format!("The secret {} is in what the server {place}.", sighting.name);
                let finding = Finding {
                    subject: Some(technique.into()),
                    steps: vec![seen.id()],
                    ..Finding::new(check::SECRET, technique, severity, message)
                };
                findings.push(finding.proven_by(
                    seen.exchange.cite(|proof| *proof == Proof::Sighting(sighting.clone())),
                ));
            }
        }
    }
    findings
}
