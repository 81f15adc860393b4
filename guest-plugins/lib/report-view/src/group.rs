//! Findings with one cause are shown once.

use std::collections::BTreeMap;

use crate::{Finding, Omission, Report, text::clip};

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
    /// The worst finding, which speaks for the others.
    pub lead: &'a Finding,
    pub others: Vec<&'a Finding>,
}

impl Finding {
    pub fn standing(&self) -> Standing {
        Standing::of(&self.ignored, self.in_baseline)
    }

    /// The fingerprint, and the weakness in the public catalogues.
    pub fn references(&self) -> Vec<&str> {
        [Some(&self.fingerprint), self.cwe.as_ref(), self.owasp.as_ref()]
            .into_iter()
            .filter_map(|id| id.map(String::as_str))
            .collect()
    }
}

impl Omission {
    pub fn standing(&self) -> Standing {
        Standing::of(&self.ignored, self.in_baseline)
    }
}

impl Report {
    /// The groups with this standing, the worst first.
    pub fn groups(&self, standing: Standing) -> Vec<Group<'_>> {
        let mut groups: Vec<Group> = Vec::new();
        let mut positions = BTreeMap::new();
        for finding in self.findings.iter().filter(|finding| finding.standing() == standing) {
            let position = *positions.entry(&finding.group).or_insert(groups.len());
            match groups.get_mut(position) {
                Some(group) => group.others.push(finding),
                None => groups.push(Group { lead: finding, others: Vec::new() }),
            }
        }
        groups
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

    /// The places of the other findings in a group.
    pub fn other_places(&self, group: &Group) -> Vec<String> {
        let mut places = vec![self.place(group.lead), String::new()];
        for place in group.others.iter().map(|finding| self.place(finding)) {
            if !places.contains(&place) {
                places.push(place);
            }
        }
        places.split_off(2)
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
