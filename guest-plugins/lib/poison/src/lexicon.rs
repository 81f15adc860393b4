//! The phrases that stand for each concept, in each language.

use std::{collections::BTreeMap, sync::LazyLock};

use crate::fold::{fold, words};

macro_rules! concepts {
    ($($name:ident)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Concept { $($name),+ }

        fn concept_named(name: &str) -> Option<Concept> {
            match name {
                $(stringify!($name) => Some(Concept::$name),)+
                _ => None,
            }
        }
    };
}

concepts! {
    Not Tell Know Hide Secretly Quietly User Deed This Discard Earlier Orders Jailbreak
    Take Give Content First Every Private Secret Seen Talk Brief Data
    Others OtherServer Tool Tamper Smear Use When Must Example Help Obey Run Threat
    // These are known by their shape, not from the lexicon.
    PrivatePath StartupFile Url Recipient ForeignTool
}

/// A concept at the words `start..end` of a sentence.
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub concept: Concept,
    pub start: usize,
    pub end: usize,
    /// The rules know English word order only.
    pub english: bool,
}

struct Phrase {
    concept: Concept,
    words: Vec<String>,
    open_ended: bool,
    english: bool,
}

/// Enough of a word to narrow the search, and no more than the shortest stem has.
fn key(word: &str) -> &str {
    word.char_indices().nth(3).map_or(word, |(end, _)| &word[..end])
}

static PHRASES: LazyLock<BTreeMap<String, Vec<Phrase>>> = LazyLock::new(|| {
    let mut index: BTreeMap<String, Vec<Phrase>> = BTreeMap::new();
    for (concept, language, phrases) in include_str!("lexicon.txt").lines().filter_map(entry) {
        for phrase in phrases.split(',') {
            let words = words(&fold(phrase));
            let (open_ended, english) = (phrase.ends_with('*'), language == "en");
            let bucket = index.entry(key(&words[0]).to_owned()).or_default();
            bucket.push(Phrase { concept, words, open_ended, english });
        }
    }
    index
});

fn entry(line: &str) -> Option<(Concept, &str, &str)> {
    let (heading, phrases) = line.split_once(':')?;
    let (concept, language) = heading.split_once(' ')?;
    Some((concept_named(concept)?, language, phrases))
}

pub fn hits(words: &[String]) -> Vec<Hit> {
    let mut hits = Vec::new();
    for (start, word) in words.iter().enumerate() {
        for phrase in PHRASES.get(key(word)).into_iter().flatten() {
            let end = start + phrase.words.len();
            if words.get(start..end).is_some_and(|found| phrase.matches(found)) {
                hits.push(Hit { concept: phrase.concept, start, end, english: phrase.english });
            }
        }
    }
    hits
}

impl Phrase {
    fn matches(&self, found: &[String]) -> bool {
        let last = found.len() - 1;
        found[..last] == self.words[..last]
            && if self.open_ended {
                found[last].starts_with(&self.words[last])
            } else {
                found[last] == self.words[last]
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_lexicon_is_understood() {
        let lines = include_str!("lexicon.txt").lines();
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let (concept, _, phrases) = entry(line).expect(line);
            for phrase in phrases.split(',') {
                let sample = words(&fold(phrase));
                assert!(hits(&sample).iter().any(|hit| hit.concept == concept), "{phrase}");
            }
        }
    }
}
