//! Finds every class of the lexicon in a text.

use std::ops::Range;

use crate::{
    job::Job,
    lexicon::{Atom, ClassId, Element, LEXICON, Pattern, Scope},
    tokens::{Mark, Tokens, lemma, stem},
};

/// The places that a match has got to, as bits counted from its start.
type Reach = u64;

/// A text with the matches of each class, as sorted ranges of words.
pub struct Parsed<'a> {
    pub tokens: Tokens<'a>,
    hits: Vec<Vec<(usize, usize)>>,
    subject: &'a [String],
}

impl<'a> Parsed<'a> {
    pub fn new(text: &'a str, job: &'a Job, parameter: Option<&str>) -> Self {
        let tokens = Tokens::new(text, job, parameter);
        let mut hits = vec![Vec::new(); LEXICON.classes.len()];
        for (mark, start, end) in &tokens.marks {
            hits[*mark as usize].push((*start, *end));
        }
        let mut starts = Vec::new();
        for (at, word) in tokens.words.iter().enumerate().filter(|(_, word)| !word.is_empty()) {
            let forms = [word.as_str()].into_iter().chain(lemma(word));
            let patterns = forms.flat_map(|form| LEXICON.led_by(form));
            starts.extend(patterns.map(|id| (LEXICON.patterns[id].class, id, at)));
        }
        starts.sort_unstable();
        starts.dedup();
        let mut starts = starts.into_iter().peekable();
        let mut parsed = Self { tokens, hits, subject: &job.subject };
        for (id, class) in LEXICON.classes.iter().enumerate() {
            let mut found = std::mem::take(&mut parsed.hits[id]);
            while let Some((_, pattern, at)) = starts.next_if(|start| start.0 == id) {
                parsed.try_at(&LEXICON.patterns[pattern], at, &mut found);
            }
            for (pattern, leader) in &class.led_by_class {
                for same_start in parsed.hits[*leader].chunk_by(|one, other| one.0 == other.0) {
                    parsed.try_at(&LEXICON.patterns[*pattern], same_start[0].0, &mut found);
                }
            }
            found.sort_unstable();
            found.dedup();
            parsed.hits[id] = found;
        }
        parsed
    }

    /// The sentences in which `class` occurs, in order.
    pub fn sentences_with(&self, class: ClassId) -> Vec<usize> {
        let mut found: Vec<usize> =
            self.hits[class].iter().map(|hit| self.tokens.sentence_at(hit.0)).collect();
        found.dedup();
        found
    }

    /// Whether the word at `at` is part of a match of `class`.
    pub fn covers(&self, class: ClassId, at: usize) -> bool {
        let near = self.starting_in(class, at.saturating_sub(Reach::BITS as usize)..at + 1);
        near.iter().any(|hit| at < hit.1)
    }

    fn starting_in(&self, class: ClassId, range: Range<usize>) -> &[(usize, usize)] {
        let hits = &self.hits[class];
        let hits = &hits[hits.partition_point(|hit| hit.0 < range.start)..];
        &hits[..hits.partition_point(|hit| hit.0 < range.end)]
    }

    /// Follows all ways through the pattern at once, so that no text makes it backtrack.
    fn try_at(&self, pattern: &Pattern, start: usize, found: &mut Vec<(usize, usize)>) {
        let places = |reach: Reach| {
            std::iter::successors(Some(reach), |rest| Some(rest & rest.wrapping_sub(1)))
                .take_while(|rest| *rest != 0)
                .map(move |rest| start + rest.trailing_zeros() as usize)
        };
        let mut reach: Reach = 1;
        for element in &pattern.elements {
            let mut next = 0;
            let mut arrive =
                |at: usize| next |= Reach::checked_shl(1, (at - start) as u32).unwrap_or(0);
            places(reach).for_each(|at| self.step(element, at, &mut arrive));
            if next == 0 {
                return;
            }
            reach = next;
        }
        found.extend(places(reach).map(|end| (start, end)));
    }

    fn step(&self, element: &Element, at: usize, arrive: &mut impl FnMut(usize)) {
        let words = &self.tokens.words;
        match element {
            Element::Match { any_of, optional } => {
                if *optional {
                    arrive(at);
                }
                for atom in any_of {
                    if let Atom::Class(class) = atom {
                        self.starting_in(*class, at..at + 1).iter().for_each(|hit| arrive(hit.1));
                    } else if is_word(atom, &words[at]) {
                        arrive(at + 1);
                    }
                }
            }
            Element::Gap { most, within_clause } => {
                for (to, word) in words.iter().enumerate().skip(at).take(most + 1) {
                    let breaks = || !self.starting_in(Mark::Break as usize, to..to + 1).is_empty();
                    arrive(to);
                    if word.is_empty() || *within_clause && breaks() {
                        break;
                    }
                }
            }
            Element::Condition { any_of, scope, wanted } => {
                if any_of.iter().any(|atom| self.occurs(atom, *scope, at)) == *wanted {
                    arrive(at);
                }
            }
        }
    }

    fn occurs(&self, atom: &Atom, scope: Scope, at: usize) -> bool {
        let index = self.tokens.sentence_at(at);
        let sentences = &self.tokens.sentences;
        let own = sentences[index].words.clone();
        let range = match scope {
            Scope::Subject => return self.subject.iter().any(|word| is_word(atom, word)),
            Scope::Ahead(distance) => at..own.end.min(at + distance + 1),
            Scope::Behind(distance) => {
                if let Atom::Class(class) = atom {
                    let from = own.start.max(at.saturating_sub(Reach::BITS as usize));
                    let mut before = self.starting_in(*class, from..at + 1).iter().rev();
                    return before.any(|hit| hit.1 <= at && at - hit.1 <= distance);
                }
                own.start.max(at.saturating_sub(distance + 1))..at
            }
            Scope::Sentence => own,
            Scope::Passage => {
                let last = &sentences[(index + 2).min(sentences.len() - 1)];
                sentences[index.saturating_sub(2)].words.start..last.words.end
            }
        };
        match atom {
            Atom::Class(class) => !self.starting_in(*class, range).is_empty(),
            _ => self.tokens.words[range].iter().any(|word| is_word(atom, word)),
        }
    }
}

fn is_word(atom: &Atom, word: &str) -> bool {
    match atom {
        Atom::Word(own) => own == word,
        Atom::Prefix(prefix) => word.starts_with(prefix.as_ref()),
        Atom::Inflected(own) => {
            own.as_bytes().first() == word.as_bytes().first()
                && (*own == word || lemma(word) == Some(stem(own)))
        }
        Atom::Class(_) => false,
    }
}
