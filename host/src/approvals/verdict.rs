//! Holds each server of a report to its approval.

use std::cmp::Reverse;

use mcp_assay_types::{
    ApprovalStatus, Check, Comparison, Confidence, Evidence, Finding, Location, Report, Severity,
    fingerprint,
};

use super::{
    Approvals,
    differences::differences,
    file::{Accepted, Approval},
    member::Member,
};

pub const CHECK: &str = "unapproved";
const REMEDY: &str = "Review the server, then record it with `mcp-assay approve REPORT --approvals FILE`; \
                      or go back to what was approved.";
const OWASP: &str = "MCP09:2025";
const CWE: &str = "CWE-1357";
/// How many differences a finding's message names.
const NAMED: usize = 5;

impl Approvals {
    /// Marks what was accepted, and adds a finding for each server that is not as it was approved.
    /// `place` gives the entry that sets a server up, by the server's name.
    pub fn apply(&self, report: &mut Report, place: impl Fn(&str) -> Option<Location>) {
        for (position, member) in Member::all(report).into_iter().enumerate() {
            let nearest = self.nearest(&member);
            if let Some((_, approval)) = nearest.filter(|(_, approval)| !approval.has_expired()) {
                accept(approval, &member, report);
            }
            if member.state.switched_off {
                continue;
            }
            let comparison = compare(&member, nearest);
            if !matches!(comparison.status, ApprovalStatus::Approved | ApprovalStatus::Unverified) {
                let finding = self.finding(&member, &comparison, place(&member.name));
                if let Some(server) = report.servers.get_mut(position) {
                    server.fingerprints.push(finding.fingerprint.clone());
                }
                report.findings.push(finding);
            }
            report.approvals.push(comparison);
        }
        report.findings.sort_by_key(|finding| Reverse(finding.severity));
        report.checks.push(Check {
            id: CHECK.into(),
            title: "A server is not as it was approved".into(),
            remedy: REMEDY.into(),
            owasp: Some(OWASP.into()),
            cwe: Some(CWE.into()),
            question: None,
        });
    }

    fn finding(
        &self,
        member: &Member,
        comparison: &Comparison,
        location: Option<Location>,
    ) -> Finding {
        let Comparison { status, differences, .. } = comparison;
        let mut message = match status {
            ApprovalStatus::Unknown => format!("The server is not in {}", self.path.display()),
            _ => {
                format!("The server {}", differences[..differences.len().min(NAMED)].join("; it "))
            }
        };
        if differences.len() > NAMED {
            message += &format!("; and {} more differences", differences.len() - NAMED);
        }
        message.push('.');
        // To accept one change, as in a baseline, must not accept the next.
        let state = format!("{differences:?} {:?} {}", member.state.digest, member.state.command);
        let print = fingerprint(&[Some(CHECK), Some(&member.name), Some(&state)]);
        let evidence = Evidence {
            technique: status.name().into(),
            plugin: "approvals".into(),
            confidence: Confidence::Likely,
            message: message.clone(),
            steps: Vec::new(),
            controls: Vec::new(),
            proofs: Vec::new(),
            case: None,
            location: location.clone(),
            excerpt: None,
            extra: Default::default(),
        };
        Finding {
            fingerprint: print.clone(),
            check: CHECK.into(),
            severity: Severity::Medium,
            confidence: Confidence::Likely,
            tool: None,
            parameter: None,
            subject: None,
            owasp: Some(OWASP.into()),
            cwe: Some(CWE.into()),
            message,
            remedy: REMEDY.into(),
            group: print,
            location,
            evidence: vec![evidence],
            ignored: None,
            in_baseline: false,
        }
    }
}

fn compare(member: &Member, nearest: Option<(&String, &Approval)>) -> Comparison {
    let mut comparison = Comparison::default();
    comparison.server.clone_from(&member.name);
    let Some((name, approval)) = nearest else { return comparison };
    comparison.approval = Some(name.clone());
    comparison.differences = differences(approval, member);
    comparison.status = match approval.expires.filter(|_| approval.has_expired()) {
        Some(last) => {
            comparison.differences.insert(0, format!("was approved only until {}", last.0));
            ApprovalStatus::Expired
        }
        None if !comparison.differences.is_empty() => ApprovalStatus::Changed,
        None if member.state.unaudited && !approval.unaudited => ApprovalStatus::Unverified,
        None => ApprovalStatus::Approved,
    };
    comparison
}

/// Gives each finding and gap that the approval accepts its reason.
pub fn accept(approval: &Approval, member: &Member, report: &mut Report) {
    let reason = |open: &Accepted| {
        approval.accepted.iter().find(|it| it.covers(open)).map(|it| it.reason.clone())
    };
    for (at, finding) in &member.findings {
        let ignored = &mut report.findings[*at].ignored;
        *ignored = ignored.take().or_else(|| reason(finding));
    }
    for (at, gap) in &member.gaps {
        let ignored = &mut report.gaps[*at].ignored;
        *ignored = ignored.take().or_else(|| reason(gap));
    }
}
