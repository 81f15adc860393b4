//! Looks in the recording for each case's oracle, and has the case's check rate what is found.

use std::collections::BTreeMap;

use mcp_assay_plugin::{
    Batch, Capability, Case, CaseId, Citation, ExchangeId, Finding, Severity, Verdict,
    payload::{Expectation, Reach},
};

use crate::{
    answer_fields,
    audit::Audit,
    check::{Check, Hook, Registry},
    evidence::Evidence,
    oracle,
    response::{Outcome, Response},
};

type Recording = BTreeMap<ExchangeId, Response>;

/// Rules on the cases of the registry's checks. [`export_checks!`](crate::export_checks) calls it.
pub fn judge(registry: Registry, audit: &Audit, batch: Batch) -> Vec<Verdict> {
    let recording: Recording =
        batch.exchanges.into_iter().map(|it| (it.id, Response::new(it))).collect();
    let rule_on = |(id, case): &(CaseId, Case)| {
        let check = registry.checks.iter().find(|check| registry.id(check) == case.check)?;
        rule(audit, check, *id, case, &recording)
    };
    let mut verdicts: Vec<Verdict> = batch.cases.iter().filter_map(rule_on).collect();
    for (check, hook) in registry.hooks() {
        if let Hook::Recording(find) = hook {
            let findings = find(&registry.id(check), &Vec::from_iter(recording.values()));
            verdicts.extend(findings.into_iter().map(|finding| Verdict::fail(None, finding)));
        }
    }
    verdicts
}

fn rule(
    audit: &Audit,
    check: &Check,
    id: CaseId,
    case: &Case,
    recording: &Recording,
) -> Option<Verdict> {
    let Expectation { oracle, reach, cause } = serde_json::from_str(&case.extra).ok()?;
    let reach = reach.or_else(|| declared_reach(audit, check, case))?;
    let look_up =
        |ids: &[ExchangeId]| Vec::from_iter(ids.iter().filter_map(|id| recording.get(id)));
    let (steps, controls) = (look_up(&case.steps), look_up(&case.controls));
    let Some(last) = steps.last().filter(|last| last.outcome != Outcome::Unsent) else {
        return Some(Verdict::inconclusive(id, "The probe was not sent."));
    };
    let Some(citations) = oracle::find(&oracle, &steps, &controls) else {
        return Some(match last.outcome {
            Outcome::Hung | Outcome::Crashed => {
                Verdict::inconclusive(id, "The server gave no answer.")
            }
            Outcome::Invalid | Outcome::Refused => Verdict::pass(id, "The server refused it."),
            _ => Verdict::pass(id, "It had no effect."),
        });
    };
    let proof = citations.iter().find_map(|citation| match citation {
        Citation::Proof((exchange, index)) => {
            recording.get(exchange)?.exchange.proofs.get(*index as usize)
        }
        Citation::ControlPair(_) => None,
    });
    let is_proven = !citations.is_empty();
    let evidence = Evidence { case, oracle: &oracle, reach, proof, is_proven, last };
    let severity = match reach {
        Reach::Declared => {
            add_capabilities(audit, check, &evidence);
            return Some(Verdict::pass(id, "The tool declares this reach, so it is a capability."));
        }
        Reach::Minor => Severity::Low,
        Reach::Unguarded | Reach::Limited => (check.rate)(&evidence),
    };
    let input = match case.parameter.as_deref().map(|it| (it, answer_fields::field_of(it))) {
        Some((_, Some(field))) => format!("The `{field}` in a backend's answer"),
        Some((name, None)) => format!("Input in `{name}`"),
        None => "A call".into(),
    };
    let finding = case.finding(severity, format!("{input} {}.", (check.describe)(&evidence)));
    Some(Verdict::fail(id, Finding { cause, ..finding }.proven_by(citations)))
}

/// For another generator's case that does not say. A tool that runs anything reaches everything.
fn declared_reach(audit: &Audit, check: &Check, case: &Case) -> Option<Reach> {
    let tool = audit.catalog().tools.iter().find(|tool| Some(&tool.name) == case.tool.as_ref())?;
    Some(match tool.execution_reach() {
        Reach::Declared => Reach::Declared,
        _ => (check.declared_reach)(tool, audit),
    })
}

fn add_capabilities(audit: &Audit, check: &Check, evidence: &Evidence) {
    for hook in check.hooks {
        if let Hook::Capability(describe) = hook
            && let (Some((kind, detail)), Some(tool)) =
                (describe(evidence), evidence.case.tool.clone())
        {
            audit.host.add_capability(&Capability {
                tool,
                kind: kind.into(),
                observed: true,
                detail,
            });
        }
    }
}
