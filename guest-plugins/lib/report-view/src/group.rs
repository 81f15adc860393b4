//! Findings with one cause are shown once.

use std::collections::BTreeMap;

use crate::{Evidence, Finding, Omission, Report, Severity, WHOLE_SERVER, text::clip};

/// Whether something still needs attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Open,
    /// The baseline has it too.
    Known,
    Ignored,
}

impl Standing {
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
type Strength = (Severity, u8, [u8; 4]);

impl Finding {
    pub fn standing(&self) -> Standing {
        Standing::of(&self.ignored, self.in_baseline)
    }

    fn strength(&self) -> Strength {
        let confidence = match self.confidence.as_str() {
            "proven" => 2,
            "likely" => 1,
            _ => 0,
        };
        let shown = self.evidence.first().map(Evidence::strength).unwrap_or_default();
        (self.severity, confidence, shown)
    }
}

impl Omission {
    pub fn standing(&self) -> Standing {
        Standing::of(&self.ignored, self.in_baseline)
    }
}

impl Report {
    /// The groups with this standing, the worst first.
    pub fn groups<'a>(&'a self, standing: Standing) -> Vec<Group<'a>> {
        let mut members: Vec<Vec<(Strength, &Finding)>> = Vec::new();
        let mut positions = BTreeMap::new();
        for finding in self.findings.iter().filter(|finding| finding.standing() == standing) {
            let position = *positions.entry(&finding.group).or_insert(members.len());
            let strength = finding.strength();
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

    /// What an omission concerns, such as `ssrf, fetch`; empty if it concerns everything.
    pub fn scope(&self, omission: &Omission) -> String {
        let owner = omission.tool.as_deref().or_else(|| self.server_of(&omission.fingerprint));
        let parts: Vec<_> = [omission.check.as_deref(), owner].into_iter().flatten().collect();
        clip(&parts.join(", "), 300)
    }

    /// The title of a check, or else its id.
    pub fn check_title<'a>(&'a self, id: &'a str) -> &'a str {
        self.checks.iter().find(|check| check.id == id).map_or(id, |check| &check.title)
    }

    fn server_of(&self, fingerprint: &str) -> Option<&str> {
        let owns = |server: &&crate::Server| server.fingerprints.iter().any(|it| it == fingerprint);
        self.servers.iter().find(owns).map(|server| server.name.as_str())
    }
}
