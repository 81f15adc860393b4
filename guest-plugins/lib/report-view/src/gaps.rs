//! Gaps with one cause are shown once.

use crate::{Omission, Report, Standing, text::listed};

/// Gaps that differ only in the tool or server that they concern. There is at least one.
pub struct GapGroup<'a> {
    pub members: Vec<&'a Omission>,
}

impl<'a> GapGroup<'a> {
    pub fn first(&self) -> &'a Omission {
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

impl Report {
    /// The open gaps first, and the accepted ones last.
    pub fn gap_groups(&self) -> Vec<GapGroup<'_>> {
        let mut groups: Vec<GapGroup> = Vec::new();
        for standing in [Standing::Open, Standing::Known, Standing::Ignored] {
            for gap in self.gaps.iter().filter(|gap| gap.standing() == standing) {
                let is_same = |group: &&mut GapGroup| {
                    let known = group.first();
                    known.standing() == standing
                        && (&known.kind, &known.reason, &known.ignored)
                            == (&gap.kind, &gap.reason, &gap.ignored)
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
                let scope = |gap: &&Omission| match self.scope(gap) {
                    scope if scope.is_empty() => crate::WHOLE_SERVER.into(),
                    scope => scope.replacen(", ", ":", usize::from(gap.check.is_some())),
                };
                listed(&Vec::from_iter(group.members.iter().map(scope)), limit)
            }
        }
    }
}
