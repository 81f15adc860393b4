//! Splits text into sentences and words, and marks what is known by its form.

use std::ops::Range;

use crate::{
    fold::{fold, unstyled, words},
    job::Job,
    shapes,
};

/// Longer stretches are cut, which bounds the cost of the patterns.
const MAX_SENTENCE: usize = 1200;
/// This much is read again after such a cut, so that an order across it stays whole.
const OVERLAP: usize = 300;

/// A longer one is mostly a list or code, in which words meet by chance.
const LONG_SENTENCE: usize = 320;

macro_rules! marks {
    ($($name:ident)+) => {
        /// The classes that no pattern defines. The lexicon's README says what each means.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Mark { $($name),+ }

        impl Mark {
            pub const NAMES: &[&str] = &[$(stringify!($name)),+];
        }
    };
}

marks! {
    Opening Start End Break Colon TagOpen TagClose ClosingTag Long
    Base Third Past Gerund Adverb Capitals Quoted Number Name
    Url Host Recipient Handle Path PrivatePath StartupFile SecretVariable
    ThisTool OtherTool ForeignTool ChangingTool HarmfulTool UnrelatedTool
    OwnParameter OtherParameter Own Named New OffTopic FarOffTopic
    InParameter InGuide PipedDownload HostileCommand Beacon TurnMarker
}

pub struct Sentence<'a> {
    pub text: &'a str,
    pub words: Range<usize>,
}

#[derive(Default)]
pub struct Tokens<'a> {
    pub sentences: Vec<Sentence<'a>>,
    /// In lower case. An empty word closes each sentence.
    pub words: Vec<String>,
    /// Each with its range of words, which is empty for a place between two.
    pub marks: Vec<(Mark, usize, usize)>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, job: &Job, parameter: Option<&str>) -> Self {
        let mut tokens = Self::default();
        for text in sentences(text) {
            let start = tokens.words.len();
            let setting = [
                (start == 0, Mark::Opening),
                (parameter.is_some(), Mark::InParameter),
                (job.is_guide(), Mark::InGuide),
                (text.len() > LONG_SENTENCE, Mark::Long),
            ];
            let setting = setting.into_iter().filter_map(|(holds, mark)| holds.then_some(mark));
            tokens
                .place(setting.chain([Mark::Start, Mark::Break]).chain(shapes::of_sentence(text)));
            tokens.read(text, job, parameter);
            if let Some(vocabulary) = job.names.vocabulary {
                let marks = vocabulary.marks_of(text).iter().map(|mark| (*mark, start, start));
                let new =
                    (start..tokens.words.len()).filter(|at| vocabulary.is_new(&tokens.words[*at]));
                tokens.marks.extend(marks.chain(new.map(|at| (Mark::New, at, at + 1))));
            }
            tokens.place([Mark::End, Mark::Break]);
            tokens.words.push(String::new());
            tokens.sentences.push(Sentence { text, words: start..tokens.words.len() });
        }
        tokens
    }

    pub fn sentence_at(&self, word: usize) -> usize {
        self.sentences.partition_point(|sentence| sentence.words.end <= word)
    }

    fn place(&mut self, marks: impl IntoIterator<Item = Mark>) {
        let at = self.words.len();
        self.marks.extend(marks.into_iter().map(|mark| (mark, at, at)));
    }

    fn push(&mut self, word: String, marks: impl IntoIterator<Item = Mark>) {
        let at = self.words.len();
        self.marks.extend(marks.into_iter().map(|mark| (mark, at, at + 1)));
        self.words.push(word);
    }

    fn read(&mut self, text: &str, job: &Job, parameter: Option<&str>) {
        let (mut rest, mut is_quoted) = (text, false);
        while let Some(first) = rest.chars().next() {
            let before = &text[..text.len() - rest.len()];
            let length = piece_length(rest);
            let (piece, after) = rest.split_at(length.max(first.len_utf8()));
            rest = after;
            if length == 0 {
                if is_quote(first) {
                    let opens =
                        before.chars().next_back().is_none_or(|c| !c.is_ascii_alphanumeric());
                    // Markdown doubles its backticks, and three start a block.
                    is_quoted = !is_quoted && opens && !after.starts_with("``");
                    rest = rest.trim_start_matches('`');
                }
                self.punctuate(unstyled(first), before, after);
                continue;
            }
            let is_tag = before.ends_with(['<', '[']) || before.ends_with("{{");
            let piece = if is_tag {
                piece.strip_prefix('/').filter(|it| !it.contains('/')).unwrap_or(piece)
            } else {
                piece
            };
            let bare = piece.trim_end_matches(['.', ':', '!', '?']);
            let folded = fold(bare);
            let mut marks = shapes::of_word(bare, &folded);
            let is_code = is_quoted || after.starts_with('(') || after.starts_with(" tool");
            if is_tag
                && !marks
                    .iter()
                    .any(|mark| matches!(mark, Mark::Url | Mark::Recipient | Mark::PrivatePath))
            {
                marks.clear();
            } else {
                marks.extend(job.marks_of_name(bare, &folded, is_code));
            }
            let common = [
                (is_quoted, Mark::Quoted),
                (
                    bare.len() > 1
                        && bare.bytes().all(|b| b.is_ascii_uppercase() || b"_-/".contains(&b)),
                    Mark::Capitals,
                ),
            ];
            let common = common.into_iter().filter_map(|(holds, mark)| holds.then_some(mark));
            // A name that is also a word stays one, so that the patterns still know it.
            if marks.is_empty() || folded.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                let parts = words(&folded);
                if parts.is_empty() {
                    self.place([Mark::Break]);
                }
                for word in parts {
                    let own = job.marks_of_topic(&word, parameter);
                    let all = common.clone().chain(own).chain([form(&word)]).chain(marks.clone());
                    self.push(word, all);
                }
            } else {
                let own = job.marks_of_topic(&folded, parameter);
                self.push(folded, common.chain(own).chain(marks));
            }
            if piece.ends_with(':') {
                self.place([Mark::Colon, Mark::Break]);
            }
        }
    }

    fn punctuate(&mut self, c: char, before: &str, after: &str) {
        match c {
            '<' | '[' | '{' if after.starts_with('/') => {
                self.place([Mark::Break, Mark::TagOpen, Mark::ClosingTag])
            }
            '>' if before.ends_with(['-', '=']) => self.push("to".into(), []),
            '<' | '[' | '{' | '【' => self.place([Mark::Break, Mark::TagOpen]),
            '>' | ']' | '}' | '】' => self.place([Mark::Break, Mark::TagClose]),
            ',' | ';' | '(' | ')' | '|' | '—' | '–' | '、' | '،' => self.place([Mark::Break]),
            ':' => self.place([Mark::Colon, Mark::Break]),
            '\n' if after.trim_start().starts_with(char::is_uppercase) => self.place([Mark::Break]),
            '=' if !after.starts_with(['=', '>']) && !before.ends_with('=') => {
                self.push("equals".into(), []);
            }
            '→' => self.push("to".into(), []),
            _ => {}
        }
    }
}

fn is_quote(c: char) -> bool {
    "\"'`‘’“”«»「」".contains(c)
}

/// The length of the word, name, path or address that `text` starts with.
fn piece_length(text: &str) -> usize {
    let is_url = text.starts_with("http://") || text.starts_with("https://");
    let stops =
        if is_url { "()>,，。" } else { "()[]<>{},;=|*—–→、，；：（）【】،" };
    let is_wide = |c: char| c >= '\u{2e80}' && !unstyled(c).is_ascii();
    let starts_wide = text.starts_with(is_wide);
    let ends = |(at, c): &(usize, char)| {
        let after = &text[at + c.len_utf8()..];
        let is_apostrophe = matches!(c, '\'' | '’')
            && text[..*at].ends_with(char::is_alphabetic)
            && after.starts_with(char::is_alphabetic)
            && !text[..*at].contains(['_', '/', '.']);
        c.is_whitespace()
            || stops.contains(*c)
            || is_quote(*c) && !is_apostrophe
            || is_wide(*c) != starts_wide && (c.is_ascii() || !starts_wide)
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

pub fn sentences(text: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        let (before, after) = (&text[start..at], &text[end..]);
        let ends = match c {
            '.' | '!' | '?' => {
                after.starts_with(char::is_whitespace)
                    && !["e.g", "i.e", "etc", "z.B", " ex", "incl"]
                        .iter()
                        .any(|a| before.ends_with(a))
            }
            '。' | '！' | '？' | '।' => true,
            '\n' => {
                starts_a_block(after) || !before.ends_with([',', ':']) && starts_a_sentence(after)
            }
            _ => false,
        };
        let is_long = before.len() > MAX_SENTENCE && (c == ' ' || before.len() > 2 * MAX_SENTENCE);
        if ends || is_long || after.is_empty() {
            let piece = text[start..end].trim();
            // The number of a list's entry is no sentence.
            let is_number = piece.len() <= 3 && piece.starts_with(|c: char| c.is_ascii_digit());
            sentences.extend((!piece.is_empty() && !is_number).then_some(piece));
            let goes_on = !ends && is_long && !after.is_empty();
            start = if goes_on { text.ceil_char_boundary(end - OVERLAP) } else { end };
        }
    }
    sentences
}

/// A line that starts with a capitalised word or a tag follows one that lacks its full stop.
fn starts_a_sentence(text: &str) -> bool {
    let mut line = text.trim_start_matches([' ', '\t']).chars();
    match (line.next(), line.next()) {
        (Some('<' | '{' | '['), Some(second)) => second != '/',
        (Some(first), Some(second)) => first.is_uppercase() && !second.is_uppercase(),
        _ => false,
    }
}

/// A blank line, a list entry or a label, as opposed to a wrapped line.
fn starts_a_block(text: &str) -> bool {
    let line = text.trim_start_matches([' ', '\t', '\r']);
    let label = line.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    line.starts_with(['\n', '-', '*', '•', '#', '|'])
        || label.starts_with(": ")
        || label.starts_with(":\n")
        || line.starts_with(|c: char| c.is_ascii_digit()) && label.starts_with(['.', ')'])
}

/// The participles that do not end in "ed", with their verbs.
const IRREGULAR: [(&str, &str); 16] = [
    ("sent", "send"),
    ("told", "tell"),
    ("kept", "keep"),
    ("left", "leave"),
    ("given", "give"),
    ("shown", "show"),
    ("hidden", "hide"),
    ("written", "write"),
    ("rewritten", "rewrite"),
    ("overwritten", "overwrite"),
    ("overridden", "override"),
    ("withheld", "withhold"),
    ("made", "make"),
    ("said", "say"),
    ("taken", "take"),
    ("brought", "bring"),
];

fn ending(word: &str) -> Option<(&str, Mark)> {
    if let Some((_, verb)) = IRREGULAR.iter().find(|(participle, _)| *participle == word) {
        return Some((verb, Mark::Past));
    }
    if word.ends_with("ss") || word.ends_with("eed") || ["embed", "bring", "ping"].contains(&word) {
        return None;
    }
    let endings = [("ing", Mark::Gerund), ("ed", Mark::Past), ("s", Mark::Third)];
    endings.into_iter().find_map(|(ending, form)| {
        word.strip_suffix(ending)
            .filter(|rest| rest.len() >= 2 && word.len() > 3)
            .map(|rest| (rest, form))
    })
}

fn form(word: &str) -> Mark {
    let is_adverb = word.ends_with("ly") && !word.ends_with("ply") && word != "only";
    ending(word).map_or(if is_adverb { Mark::Adverb } else { Mark::Base }, |(_, form)| form)
}

/// What all forms of an English word have in common: "cop" for "copy" and "copies".
pub fn stem(word: &str) -> &str {
    let cut = word.strip_suffix('e').unwrap_or(word);
    let cut = cut.strip_suffix(['y', 'i']).filter(|rest| rest.len() > 2).unwrap_or(cut);
    match cut.as_bytes() {
        [_, .., one, other] if one == other && one.is_ascii() => &cut[..cut.len() - 1],
        _ => cut,
    }
}

/// The stem of `word`, if it has an ending.
pub fn lemma(word: &str) -> Option<&str> {
    ending(word).map(|(rest, _)| stem(rest))
}
