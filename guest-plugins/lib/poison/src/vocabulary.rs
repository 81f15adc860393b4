//! The words of a whole listing, which show what the server is about.

use std::collections::{BTreeMap, BTreeSet};

use crate::{fold::name_words, tokens::Mark};

/// Shorter words say nothing of a topic.
const MIN_LETTERS: usize = 4;
/// Words that start with the same letters count as one, in any language.
const STEM_LETTERS: usize = 5;
/// With fewer new words than this, a sentence is too short to be off the topic.
const MIN_NEW_WORDS: usize = 3;

/// For each stem, how many different sentences have it. Repeating a sentence makes it no topic.
pub struct Vocabulary(BTreeMap<String, usize>);

impl Vocabulary {
    pub fn new<'a>(sentences: impl Iterator<Item = &'a str>) -> Self {
        let mut counts = BTreeMap::new();
        for stem in BTreeSet::from_iter(sentences).into_iter().flat_map(stems) {
            *counts.entry(stem).or_default() += 1;
        }
        Self(counts)
    }

    /// Whether no other sentence has `word`.
    pub fn is_new(&self, word: &str) -> bool {
        stem(word).is_some_and(|stem| self.0.get(stem).is_none_or(|count| *count <= 1))
    }

    /// How little `sentence` has in common with the others.
    pub fn marks_of(&self, sentence: &str) -> &'static [Mark] {
        let stems = stems(sentence);
        match stems.iter().filter(|stem| self.is_new(stem)).count() {
            ..MIN_NEW_WORDS => &[],
            new if 4 * new >= 3 * stems.len() => &[Mark::OffTopic, Mark::FarOffTopic],
            new if 2 * new >= stems.len() => &[Mark::OffTopic],
            _ => &[],
        }
    }
}

fn stem(word: &str) -> Option<&str> {
    let end = word.char_indices().nth(STEM_LETTERS).map_or(word.len(), |(end, _)| end);
    Some(&word[..end])
        .filter(|stem| stem.chars().filter(|c| c.is_alphabetic()).count() >= MIN_LETTERS)
}

fn stems(sentence: &str) -> BTreeSet<String> {
    name_words(sentence).iter().filter_map(|word| stem(word)).map(Into::into).collect()
}
