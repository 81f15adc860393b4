//! Parses the patterns in `lexicon/`. Its README has their syntax.

use std::{borrow::Cow, collections::BTreeMap, sync::LazyLock};

use crate::{
    fold::{fold, words},
    tokens::{Mark, stem},
};

/// A pattern may use only the classes that come before its own.
const FILES: [&str; 8] = [
    include_str!("../lexicon/grammar.txt"),
    include_str!("../lexicon/words.txt"),
    include_str!("../lexicon/languages.txt"),
    include_str!("../lexicon/asking.txt"),
    include_str!("../lexicon/steering.txt"),
    include_str!("../lexicon/hiding.txt"),
    include_str!("../lexicon/pressing.txt"),
    include_str!("../lexicon/signs.txt"),
];

pub static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::parse(&FILES));

/// An index into [`Lexicon::classes`]. The [`Mark`]s come first.
pub type ClassId = usize;

pub enum Atom {
    Word(Cow<'static, str>),
    Prefix(Cow<'static, str>),
    /// An English word in any of its forms.
    Inflected(&'static str),
    Class(ClassId),
}

/// Where a condition looks.
#[derive(Clone, Copy)]
pub enum Scope {
    Ahead(usize),
    Behind(usize),
    Sentence,
    /// The sentence, and the two on either side.
    Passage,
    /// The names of the server and the tool.
    Subject,
}

pub enum Element {
    Match { any_of: Vec<Atom>, optional: bool },
    Gap { most: usize, within_clause: bool },
    Condition { any_of: Vec<Atom>, scope: Scope, wanted: bool },
}

pub struct Pattern {
    pub class: ClassId,
    pub elements: Vec<Element>,
}

#[derive(Default)]
pub struct Class {
    pub name: &'static str,
    /// What a match counts for, if the class is a cue.
    pub weight: u8,
    /// What a match adds to its sentence's points, if the class is a sign.
    pub points: i32,
    /// The patterns that start with another class, each with that class.
    pub led_by_class: Vec<(usize, ClassId)>,
}

#[derive(Default)]
pub struct Lexicon {
    pub classes: Vec<Class>,
    pub patterns: Vec<Pattern>,
    /// The patterns that start with a word, sorted by its [`key`].
    led_by_word: Vec<(u64, usize)>,
    ids: BTreeMap<(&'static str, u8), ClassId>,
}

/// Enough of a word to narrow the search, and no more than the shortest prefix has.
fn key(word: &str) -> u64 {
    word.chars().take(3).fold(0, |key, c| key << 21 | u64::from(c))
}

impl Lexicon {
    fn parse(files: &[&'static str]) -> Self {
        let mut lexicon = Self::default();
        for name in Mark::NAMES {
            lexicon.declare(name, 0);
        }
        let (mut class, mut inflects) = (0, false);
        let lines = files.iter().flat_map(|file| file.lines());
        for mut line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if let Some((heading, rest)) = line.split_once(':').filter(|_| !line.starts_with(' ')) {
                let (name, note) = heading.split_once(' ').unwrap_or((heading, ""));
                inflects = name.ends_with('+');
                let is_sign = note.starts_with(['+', '-']);
                let weight = note.parse().ok().filter(|_| !is_sign);
                class = lexicon.declare(name.trim_end_matches('+'), weight.unwrap_or(0));
                if is_sign {
                    lexicon.classes[class].points = note.parse().expect("a sign has points");
                }
                line = rest;
            }
            for pattern in line.split(',').filter(|pattern| !pattern.trim().is_empty()) {
                lexicon.add(class, pattern, inflects);
            }
        }
        lexicon.led_by_word.sort_unstable();
        lexicon
    }

    fn declare(&mut self, name: &'static str, weight: u8) -> ClassId {
        *self.ids.entry((name, weight)).or_insert_with(|| {
            self.classes.push(Class { name, weight, ..Class::default() });
            self.classes.len() - 1
        })
    }

    pub fn class(&self, name: &'static str) -> ClassId {
        *self.ids.get(&(name, 0)).unwrap_or_else(|| panic!("the lexicon has no class {name}"))
    }

    /// The patterns that may start at `word`.
    pub fn led_by(&self, word: &str) -> impl Iterator<Item = usize> + use<'_> {
        let key = key(word);
        let first = self.led_by_word.partition_point(|(other, _)| *other < key);
        self.led_by_word[first..].iter().take_while(move |it| it.0 == key).map(|it| it.1)
    }

    fn add(&mut self, class: ClassId, source: &'static str, inflects: bool) {
        let mut elements = Vec::new();
        for part in source.split_whitespace() {
            if part.is_ascii() {
                elements.push(self.element(part, class, inflects));
                continue;
            }
            // In some scripts each character is a word.
            let mut atoms: Vec<Atom> =
                words(&fold(part)).into_iter().map(|word| Atom::Word(word.into())).collect();
            if part.ends_with('*')
                && let Some(Atom::Word(last)) = atoms.pop()
            {
                atoms.push(Atom::Prefix(last));
            }
            let single = |atom| Element::Match { any_of: vec![atom], optional: false };
            elements.extend(atoms.into_iter().map(single));
        }
        let first = elements.iter().find(|it| !matches!(it, Element::Condition { .. }));
        let Some(Element::Match { any_of, optional: false }) = first else {
            panic!("`{source}` starts with no word or class");
        };
        let id = self.patterns.len();
        for atom in any_of {
            match atom {
                Atom::Word(word) | Atom::Prefix(word) => self.led_by_word.push((key(word), id)),
                Atom::Inflected(word) => {
                    self.led_by_word.push((key(word), id));
                    self.led_by_word
                        .extend((key(stem(word)) != key(word)).then(|| (key(stem(word)), id)));
                }
                Atom::Class(leader) => self.classes[class].led_by_class.push((id, *leader)),
            }
        }
        self.patterns.push(Pattern { class, elements });
    }

    fn element(&self, part: &'static str, class: ClassId, inflects: bool) -> Element {
        if let Some(most) = part.strip_prefix(['~', '-']).and_then(|most| most.parse().ok()) {
            return Element::Gap { most, within_clause: part.starts_with('-') };
        }
        let signed = part.trim_start_matches('!');
        let (sign, rest) = signed.split_at(signed.find(|c| !"<>&%".contains(c)).unwrap_or(0));
        let list = rest.trim_start_matches(|c: char| c.is_ascii_digit() && !sign.is_empty());
        let distance = rest[..rest.len() - list.len()].parse().unwrap_or(0);
        let atom = |text: &'static str| {
            if let Some(name) = text.strip_prefix('@') {
                assert!(self.class(name) < class, "{name} is used before it is complete");
                Atom::Class(self.class(name))
            } else if let Some(prefix) = text.strip_suffix('*') {
                Atom::Prefix(prefix.into())
            } else if text.ends_with('+') || inflects && text != "the" && text.len() > 2 {
                Atom::Inflected(text.trim_end_matches('+'))
            } else {
                Atom::Word(text.into())
            }
        };
        let any_of = list.trim_end_matches('?').split('|').map(atom).collect();
        let scope = match sign {
            "" => return Element::Match { any_of, optional: part.ends_with('?') },
            ">" => Scope::Ahead(distance),
            "<" => Scope::Behind(distance),
            "&" => Scope::Sentence,
            "&&" => Scope::Passage,
            "%" => Scope::Subject,
            _ => panic!("`{part}` is no condition"),
        };
        Element::Condition { any_of, scope, wanted: !part.starts_with('!') }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_of_the_lexicon_can_occur_in_a_text() {
        for element in LEXICON.patterns.iter().flat_map(|pattern| &pattern.elements) {
            let (Element::Match { any_of, .. } | Element::Condition { any_of, .. }) = element
            else {
                continue;
            };
            for atom in any_of {
                let word: &str = match atom {
                    Atom::Word(word) => word,
                    Atom::Prefix(prefix) => {
                        assert!(prefix.chars().count() >= 3, "{prefix} is shorter than a key");
                        prefix
                    }
                    Atom::Inflected(word) => word,
                    Atom::Class(_) => continue,
                };
                assert_eq!(words(&fold(word)), [word]);
            }
        }
    }
}
