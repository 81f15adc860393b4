//! Checks what plugins claim, and merges it into findings.

mod difference;
mod evidence;
mod references;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use mcp_assay_types::{
    Case, CaseId, Check, Citation, Claim, Confidence, Exchange, Finding, Layout, Omission,
    PluginUse, Reply, fingerprint,
    payload::{Fields, FindingExtra},
};

pub use self::{
    difference::{Repetition, compare},
    references::{find as references_in, reply_text, resolve},
};
use crate::{exchanges::Exchanges, json, view::plugin_gap};

const MAX_EVIDENCE: usize = 12;
const MAX_TEXT: usize = 2_000;

/// A claim, with who made it and about which case.
pub struct Filed {
    pub plugin: String,
    pub claim: Claim,
    pub case: Option<(CaseId, Case)>,
}

/// What claims are checked against.
pub struct Record<'a> {
    pub exchanges: &'a Exchanges,
    pub layout: &'a Layout,
    pub checks: &'a [Check],
    pub plugins: &'a [PluginUse],
}

impl Record<'_> {
    /// The findings, worst first. A claim that oversteps adds to `gaps`.
    pub fn merge(&self, claims: Vec<Filed>, gaps: &mut Vec<Omission>) -> Vec<Finding> {
        let mut by_flaw: BTreeMap<String, Vec<Filed>> = BTreeMap::new();
        let mut patterns = Vec::new();
        for mut filed in claims {
            if !self.vet(&mut filed, gaps) {
                continue;
            }
            if FindingExtra::of(&filed.claim.extra).confirms.is_some() {
                patterns.push(filed);
            } else {
                by_flaw.entry(fingerprint_of(&filed.claim)).or_default().push(filed);
            }
        }
        join_patterns(patterns, &mut by_flaw);

        let mut findings: Vec<_> =
            by_flaw.into_iter().filter_map(|(id, claims)| self.finding(id, claims)).collect();
        findings.sort_by_cached_key(|(finding, _)| {
            let Finding { severity, confidence, check, tool, parameter, subject, .. } = finding;
            (
                Reverse((*severity, *confidence)),
                check.clone(),
                tool.clone(),
                parameter.clone(),
                subject.clone(),
            )
        });
        let mut firsts = HashMap::new();
        let grouped = findings.into_iter().map(|(mut finding, cause)| {
            if let Some(cause) = cause {
                let first = firsts
                    .entry((finding.check.clone(), cause))
                    .or_insert_with(|| finding.fingerprint.clone());
                finding.group.clone_from(first);
            }
            finding
        });
        grouped.collect()
    }

    /// Returns whether the claim may stand, if need be with less confidence.
    fn vet(&self, Filed { plugin, claim, .. }: &mut Filed, gaps: &mut Vec<Omission>) -> bool {
        let texts = [&mut claim.message, &mut claim.technique, &mut claim.check].into_iter();
        let optional =
            [&mut claim.remedy, &mut claim.excerpt, &mut claim.subject, &mut claim.parameter];
        texts.chain(optional.into_iter().flatten()).for_each(|text| json::cut_text(text, MAX_TEXT));
        if !self.checks.iter().any(|check| check.id == claim.check) {
            let what = format!("reported `{}`, a check that no manifest declares.", claim.check);
            gaps.push(plugin_gap(plugin, "undeclared-check", &what));
            return false;
        }
        claim.citations.retain(|citation| holds(citation, self.exchanges));
        if claim.confidence == Confidence::Proven && claim.citations.is_empty() {
            claim.confidence = Confidence::Heuristic;
            let what = "called a finding proven, but cited nothing that the host saw, or only an echo or noise. It is shown as heuristic.";
            gaps.push(
                plugin_gap(plugin, "unproven", what)
                    .of_check(&claim.check)
                    .of_tool(claim.tool.clone()),
            );
        }
        true
    }

    /// The surest claims set the severity, so that a guess cannot inflate a proof.
    fn finding(
        &self,
        fingerprint: String,
        mut claims: Vec<Filed>,
    ) -> Option<(Finding, Option<String>)> {
        claims.sort_by_key(|Filed { claim, .. }| {
            (Reverse((claim.confidence, claim.severity)), claim.steps.len())
        });
        // Nor can another plugin talk down what a built-in one found.
        let is_built_in = |filed: &Filed| {
            self.plugins.iter().any(|plugin| plugin.built_in && plugin.name == filed.plugin)
        };
        if let Some(first) = claims.iter().position(is_built_in)
            && claims[first].claim.severity > claims[0].claim.severity
        {
            claims[..=first].rotate_right(1);
        }
        let mut kept: Vec<Filed> = Vec::new();
        for filed in claims {
            let repeats = |other: &Filed| {
                other.claim.technique == filed.claim.technique
                    && other.claim.location == filed.claim.location
            };
            if kept.len() < MAX_EVIDENCE && !kept.iter().any(repeats) {
                kept.push(filed);
            }
        }
        let lead = &kept.first()?.claim;
        let check = self.checks.iter().find(|check| check.id == lead.check)?;
        let finding = Finding {
            group: fingerprint.clone(),
            fingerprint,
            check: check.id.clone(),
            severity: lead.severity,
            confidence: lead.confidence,
            tool: lead.tool.clone(),
            parameter: lead.parameter.clone(),
            subject: lead.subject.clone(),
            owasp: check.owasp.clone(),
            cwe: check.cwe.clone(),
            message: lead.message.clone(),
            remedy: lead.remedy.clone().unwrap_or_else(|| check.remedy.clone()),
            location: kept.iter().find_map(|filed| filed.claim.location.clone()),
            evidence: kept.iter().map(|filed| evidence::build(filed, self)).collect(),
            ignored: None,
            in_baseline: false,
        };
        Some((finding, lead.cause.clone()))
    }
}

/// Whether the host saw what is cited. A pair must also repeat, which [`crate::repeat`] sees to.
pub fn holds(citation: &Citation, exchanges: &Exchanges) -> bool {
    let sent = |id| exchanges.get(id).filter(|exchange| was_sent(exchange));
    match citation {
        Citation::Proof { exchange, index } => {
            sent(exchange).is_some_and(|exchange| (*index as usize) < exchange.proofs.len())
        }
        Citation::ControlPair { control, probe } => (sent(control).zip(sent(probe)))
            .is_some_and(|(control, probe)| difference::differ(&control, &probe)),
    }
}

pub fn was_sent(exchange: &Exchange) -> bool {
    !matches!(exchange.reply, Reply::Blocked(_) | Reply::NotSent(_))
}

fn fingerprint_of(claim: &Claim) -> String {
    fingerprint(&[
        Some(&claim.check),
        claim.tool.as_deref(),
        claim.parameter.as_deref(),
        claim.subject.as_deref(),
    ])
}

/// A source pattern joins the findings that confirm it, and gives them its line. One that names
/// no tool does so only if it is the only candidate.
fn join_patterns(patterns: Vec<Filed>, by_flaw: &mut BTreeMap<String, Vec<Filed>>) {
    let extra = |pattern: &Filed| FindingExtra::of(&pattern.claim.extra);
    let confirms = |pattern: &Filed, check: &str| {
        extra(pattern).confirms.iter().flatten().any(|listed| listed == check)
    };
    let mut joined = vec![false; patterns.len()];
    for claims in by_flaw.values_mut() {
        let Some(Filed { claim: seen, .. }) =
            claims.iter().find(|filed| filed.claim.confidence > Confidence::Heuristic)
        else {
            continue;
        };
        let of_tool = |tool: &Option<String>| -> Vec<usize> {
            let fits = |index: &usize| {
                patterns[*index].claim.tool == *tool && confirms(&patterns[*index], &seen.check)
            };
            (0..patterns.len()).filter(fits).collect()
        };
        let mut matching = of_tool(&seen.tool);
        if matching.is_empty() {
            matching = Some(of_tool(&None)).filter(|found| found.len() == 1).unwrap_or_default();
        }
        for index in matching {
            joined[index] = true;
            let Filed { plugin, claim, .. } = &patterns[index];
            let claim = Claim { confidence: Confidence::Heuristic, ..claim.clone() };
            claims.push(Filed { plugin: plugin.clone(), claim, case: None });
        }
    }
    let stands_alone = |filed: &Filed| extra(filed).only_if_confirmed != Some(true);
    for (filed, _) in
        patterns.into_iter().zip(joined).filter(|(filed, joined)| !joined && stands_alone(filed))
    {
        by_flaw.entry(fingerprint_of(&filed.claim)).or_default().push(filed);
    }
}

#[cfg(test)]
mod tests;
