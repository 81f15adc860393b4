//! Gaps with one cause are shown once.

use mcp_assay_types::Gap;

use crate::{Triage, Triaged, View, text::listed};

/// Gaps that differ only in the tool or server that they concern. There is at least one.
pub struct GapGroup<'a> {
    pub members: Vec<&'a Gap>,
}

impl<'a> GapGroup<'a> {
    pub fn first(&self) -> &'a Gap {
        self.members[0]
    }

    /// A fingerprint, or the number of gaps where there are several.
    pub fn id(&self) -> String {
        match self.members[..] {
            [only] => only.fingerprint.clone(),
            _ => format!("{} gaps", self.members.len()),
        }
    }
}

impl View {
    /// The open gaps first, and the accepted ones last.
    pub fn gap_groups(&self) -> Vec<GapGroup<'_>> {
        let mut groups: Vec<GapGroup> = Vec::new();
        for triage in [Triage::Open, Triage::Known, Triage::Ignored] {
            for gap in self.gaps.iter().filter(|gap| gap.triage() == triage) {
                let is_same = |group: &&mut GapGroup| {
                    let known = group.first();
                    known.triage() == triage
                        && (&known.omission.kind, &known.omission.reason, &known.ignored)
                            == (&gap.omission.kind, &gap.omission.reason, &gap.ignored)
                };
                match groups.iter_mut().find(is_same) {
                    Some(group) => group.members.push(gap),
                    None => groups.push(GapGroup { members: vec![gap] }),
                }
            }
        }
        groups
    }

    /// What the gaps concern, with at most `limit` names; empty if they concern everything.
    pub fn scopes(&self, group: &GapGroup, limit: usize) -> String {
        match group.members[..] {
            [only] => self.scope(only),
            _ => {
                let scope = |gap: &&Gap| match self.scope(gap) {
                    scope if scope.is_empty() => crate::WHOLE_SERVER.into(),
                    scope => scope.replacen(", ", ":", usize::from(gap.omission.check.is_some())),
                };
                listed(&Vec::from_iter(group.members.iter().map(scope)), limit)
            }
        }
    }
}
