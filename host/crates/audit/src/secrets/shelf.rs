//! Some secrets, and one automaton for all their spellings.

use std::{ops::Range, sync::OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use mcp_assay_sandbox::Secret;

use super::{Found, spellings};

pub struct Shelf {
    secrets: Vec<Secret>,
    /// Built on first use, since decoys are often planted several in a row.
    matcher: OnceLock<Matcher>,
}

struct Matcher {
    automaton: AhoCorasick,
    /// For each pattern: the index of its secret, and its encoding.
    patterns: Vec<(usize, &'static str)>,
}

impl Shelf {
    pub fn new(secrets: Vec<Secret>) -> Self {
        Self { secrets, matcher: OnceLock::new() }
    }

    pub fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    /// The first secret at or after `from`; of several that start together, the longest.
    pub fn find(&self, text: &str, from: usize) -> Option<(Range<usize>, Found<'_>)> {
        let Matcher { automaton, patterns } = self.matcher.get_or_init(|| self.build());
        let found = automaton.find(Input::new(text).range(from..))?;
        let (index, encoding) = patterns[found.pattern().as_usize()];
        Some((found.range(), Found { secret: &self.secrets[index], encoding }))
    }

    fn build(&self) -> Matcher {
        let (mut texts, mut patterns) = (Vec::new(), Vec::new());
        for (index, secret) in self.secrets.iter().enumerate() {
            for (text, encoding) in spellings::of(secret) {
                texts.push(text);
                patterns.push((index, encoding));
            }
        }
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(texts)
            .expect("a watchlist is far below the automaton's size limit");
        Matcher { automaton, patterns }
    }
}
