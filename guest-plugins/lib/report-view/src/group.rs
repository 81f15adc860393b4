//! Findings with one cause are shown once.

use std::collections::BTreeMap;

use mcp_assay_types::{Confidence, Finding, Gap, Omission, ServerSummary, Severity};

use crate::{View, WHOLE_SERVER, text::clip, timeline};

/// Whether something still needs attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Triage {
    Open,
    /// The baseline has it too.
    Known,
    Ignored,
}

impl Triage {
    fn of(ignored: &Option<String>, in_baseline: bool) -> Self {
        match (ignored, in_baseline) {
            (Some(_), _) => Self::Ignored,
            (None, true) => Self::Known,
            (None, false) => Self::Open,
        }
    }
}

pub struct Group<'a> {
    /// The worst finding, and of several such the one with the strongest evidence.
    pub lead: &'a Finding,
    /// The strongest first.
    pub others: Vec<&'a Finding>,
}

impl Group<'_> {
    /// The fingerprint with which `--ignore` and `--only` take all of the group.
    pub fn id(&self) -> &str {
        if self.others.is_empty() { &self.lead.fingerprint } else { &self.lead.group }
    }

    /// The id, and the weakness in the public catalogues.
    pub fn references(&self) -> Vec<&str> {
        let catalogued = self.lead.cwe.iter().chain(&self.lead.owasp).map(String::as_str);
        std::iter::once(self.id()).chain(catalogued).collect()
    }
}

/// The greater, the stronger: severity, confidence, and how much the evidence shows.
type Strength = (Severity, Confidence, [u8; 4]);

fn strength(finding: &Finding) -> Strength {
    let shown = finding.evidence.first().map(timeline::strength).unwrap_or_default();
    (finding.severity, finding.confidence, shown)
}

/// What a baseline or an ignore rule can accept.
pub trait Triaged {
    fn triage(&self) -> Triage;
}

impl Triaged for Finding {
    fn triage(&self) -> Triage {
        Triage::of(&self.ignored, self.in_baseline)
    }
}

impl Triaged for Gap {
    fn triage(&self) -> Triage {
        Triage::of(&self.ignored, self.in_baseline)
    }
}

impl View {
    /// The open, known or ignored groups, the worst first.
    pub fn groups<'a>(&'a self, triage: Triage) -> Vec<Group<'a>> {
        let mut members: Vec<Vec<(Strength, &Finding)>> = Vec::new();
        let mut positions = BTreeMap::new();
        for finding in self.findings.iter().filter(|finding| finding.triage() == triage) {
            let position = *positions.entry(&finding.group).or_insert(members.len());
            let strength = strength(finding);
            match members.get_mut(position) {
                Some(group) => {
                    let rank = group.partition_point(|(known, _)| *known >= strength);
                    group.insert(rank, (strength, finding));
                }
                None => members.push(vec![(strength, finding)]),
            }
        }
        let group = |members: &Vec<(Strength, &'a Finding)>| Group {
            lead: members[0].1,
            others: members[1..].iter().map(|(_, finding)| *finding).collect(),
        };
        members.iter().map(group).collect()
    }

    /// Where a finding is, such as `read_file(path)`; empty if it concerns the whole server.
    pub fn place(&self, finding: &Finding) -> String {
        let place = match (&finding.tool, &finding.parameter) {
            (Some(tool), Some(parameter)) => format!("{tool}({parameter})"),
            (Some(tool), None) => tool.clone(),
            (None, _) => {
                let subject = finding.subject.as_deref();
                let named = |server: &&str| {
                    subject.is_some_and(|it| it.starts_with(&format!("{server}: ")))
                };
                let server = self.server_of(&finding.fingerprint).filter(|server| !named(server));
                [server, subject].into_iter().flatten().collect::<Vec<_>>().join(": ")
            }
        };
        clip(&place, 300)
    }

    /// The same, in words that are never empty.
    pub fn named_place(&self, finding: &Finding) -> String {
        Some(self.place(finding)).filter(|it| !it.is_empty()).unwrap_or_else(|| WHOLE_SERVER.into())
    }

    /// The places of these findings, each once.
    pub fn places(&self, findings: &[&Finding]) -> Vec<String> {
        let mut places = Vec::new();
        for place in findings.iter().map(|finding| self.named_place(finding)) {
            if !places.contains(&place) {
                places.push(place);
            }
        }
        places
    }

    /// What a gap concerns, such as `ssrf, fetch`; empty if it concerns everything.
    pub fn scope(&self, gap: &Gap) -> String {
        scope(&gap.omission, self.server_of(&gap.fingerprint))
    }

    /// The title of a check, or else its id.
    pub fn check_title<'a>(&'a self, id: &'a str) -> &'a str {
        self.checks.iter().find(|check| check.id == id).map_or(id, |check| &check.title)
    }

    fn server_of(&self, fingerprint: &str) -> Option<&str> {
        let owns = |server: &&ServerSummary| server.fingerprints.iter().any(|it| it == fingerprint);
        self.servers.iter().find(owns).map(|server| server.name.as_str())
    }
}

/// The check, and the tool or else the server.
pub fn scope(omission: &Omission, server: Option<&str>) -> String {
    let parts = [omission.check.as_deref(), omission.tool.as_deref().or(server)];
    clip(&Vec::from_iter(parts.into_iter().flatten()).join(", "), 300)
}
