//! Where the secrets are in a text, a value or a command line.

mod forms;
mod groups;
mod labelled;
mod lines;
mod shapes;
mod urls;
mod verdict;

use std::{cmp::Reverse, ops::Range, sync::LazyLock};

pub(crate) use forms::find_in_table;
pub(crate) use lines::place;
use regex::Regex;
pub use urls::hosts_in;
pub(crate) use urls::{Url, pieces};

use crate::rules::{
    Naming, has_password_sign, is_among, is_key_like, is_path, naming, tables::USER_FLAGS,
};

/// Where a text comes from. The later, the more it takes for a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Context {
    /// A program's output: issued tokens, key blocks, URLs' passwords, webhooks, and `NAME=value`.
    /// A handle that one call returns for the next is left alone.
    Output,
    /// Source code: also a key-like string under a secret's name.
    Code,
    /// Scripts, and code that holds settings: also a plain word that is assigned to a password.
    Setup,
    /// Prose and logs: also such a value without quotes, and a long word called a password.
    Text,
    /// JSON, YAML and the like: also any one word under a secret's name.
    Data,
    /// Variables, arguments and files of settings: also phrases, and random values under any name.
    Settings,
}

impl Context {
    fn is_code(self) -> bool {
        matches!(self, Self::Code | Self::Setup)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub range: Range<usize>,
    /// The variable, flag or field that holds it, if that is known.
    pub name: Option<String>,
    /// False if it may as well be an id.
    pub is_certain: bool,
}

impl Found {
    pub(crate) fn new(range: Range<usize>, is_certain: bool) -> Self {
        Self { range, name: None, is_certain }
    }
}

/// The secrets in `text`, in order and not overlapping.
pub fn find(text: &str, context: Context) -> Vec<Found> {
    merged(candidates(text, context))
}

fn candidates(text: &str, context: Context) -> Vec<Found> {
    let mut found = Vec::new();
    shapes::find(text, &mut found);
    urls::find(text, context, &mut found);
    let keys: Vec<_> = shapes::key_blocks(text).collect();
    labelled::find(text, context, &mut found);
    forms::find(text, context, &mut found);
    groups::find(text, context, &mut found);
    // A key keeps its armour, whatever it is called.
    found.retain(|it| {
        let next = keys.partition_point(|key| key.end <= it.range.start);
        keys.get(next).is_none_or(|key| key.start >= it.range.end)
    });
    found.extend(keys.into_iter().map(|key| Found::new(key, true)));
    found
}

/// The secrets in the value of the variable, flag or header `name`.
pub fn find_in_value(name: &str, value: &str) -> Vec<Found> {
    let mut found = candidates(value, Context::Settings);
    if !value.contains("PRIVATE KEY") {
        let start = value.len() - value.trim_start().len();
        let whole = start..value.trim_end().len().max(start);
        verdict::judge(value, whole, name, Context::Settings, &mut found);
    }
    let mut found = merged(found);
    for it in found.iter_mut().filter(|_| !name.is_empty()) {
        it.name = Some(name.into());
    }
    found
}

/// The secrets in each word of a command line.
pub fn find_in_words(words: &[String]) -> Vec<Vec<Found>> {
    (0..words.len()).map(|index| find_in_word(&words[..index], &words[index])).collect()
}

fn find_in_word(before: &[String], word: &str) -> Vec<Found> {
    let flag = before.last().filter(|flag| flag.starts_with('-') && !flag.contains('='));
    // A password may start with a dash too.
    let is_flag = word.starts_with("--") || word.starts_with('-') && word.len() <= 3;
    let flag = flag.filter(|_| !is_flag).map_or("", String::as_str);
    let assignment = word.split_once('=').filter(|it| labelled::is_name(it.0) && it.1.len() > 1);
    match (before, assignment) {
        ([.., shell, _], _) if shell.ends_with("sh") && matches!(flag, "-c" | "-lc") => {
            find_in_script(word)
        }
        (_, None) if matches!(flag, "-c" | "-e" | "--eval") && word.contains('(') => {
            find(word, Context::Code)
        }
        _ if is_among(flag, USER_FLAGS) && !word.contains("://") => find_in_login(word),
        _ if flag == "-p" && !word.contains("://") => find_after_p(before, word),
        (_, Some((name, value))) if is_among(name, USER_FLAGS) => {
            shifted(find_in_login(value), name.len() + 1)
        }
        (_, Some((name, value))) if naming(flag) < Naming::Token => {
            let mut found = shifted(find_in_value(name, value), name.len() + 1);
            shapes::find(name, &mut found);
            merged(found)
        }
        _ if naming(flag) == Naming::Unknown => find_in_value("", word),
        _ => find_in_value(flag, word),
    }
}

/// `-u me:password`
fn find_in_login(word: &str) -> Vec<Found> {
    let Some(password) = forms::password_of(word) else { return find_in_value("user", word) };
    let start = word.len() - password.len();
    let own = find_in_value("", &word[..start - 1]);
    merged([own, shifted(find_in_value("password", password), start)].concat())
}

/// `-p` also stands for a port, a package, a path or a profile. After a user's name, or with a
/// sign, the word is a password; with a capital and a digit, it may be one.
fn find_after_p(before: &[String], word: &str) -> Vec<Found> {
    let names_user = |pair: &[String]| {
        is_among(&pair[0], USER_FLAGS) && !pair[1].starts_with('-') && !is_path(&pair[1])
    };
    let is_port = word.trim_end_matches("/tcp").bytes().all(|it| b"0123456789.:".contains(&it));
    let is_certain = has_password_sign(word) || before.windows(2).any(names_user);
    let may_be = is_key_like(word) && word.contains(char::is_uppercase);
    let mut found = find_in_value("", word);
    if !is_port && (is_certain || may_be) {
        let as_password = find_in_value("password", word).into_iter();
        found.extend(as_password.map(|it| Found { is_certain, name: Some("-p".into()), ..it }));
    }
    merged(found)
}

/// A line for a shell. Its words are taken as they stand, with quotes only around a value.
fn find_in_script(line: &str) -> Vec<Found> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"([^\s"';|&]*)(?:"([^"]*)"|'([^']*)')?"#));
    let (mut found, mut last) = (find(line, Context::Code), Vec::new());
    for parts in WORD.captures_iter(line).filter(|parts| !parts[0].is_empty()) {
        let (bare, quoted) = (&parts[1], parts.get(2).or(parts.get(3)));
        let word = format!("{bare}{}", quoted.map_or("", |it| it.as_str()));
        let start = parts.get_match().start();
        for it in find_in_word(&last, &word) {
            // What lies past the opening quote is one byte further on.
            let is_past = it.range.start >= bare.len();
            if is_past || it.range.end <= bare.len() {
                found.extend(shifted(vec![it], start + usize::from(is_past)));
            }
        }
        last = vec![word];
    }
    merged(found)
}

fn shifted(found: Vec<Found>, offset: usize) -> Vec<Found> {
    let shift = |it: Found| Found { range: it.range.start + offset..it.range.end + offset, ..it };
    found.into_iter().map(shift).collect()
}

/// `text`, with what `swap` returns in place of each secret.
pub fn rewrite(
    text: &str,
    found: &[Found],
    mut swap: impl FnMut(&Found, &str) -> String,
) -> String {
    let (mut rewritten, mut end) = (String::with_capacity(text.len()), 0);
    for it in found {
        rewritten.push_str(&text[end..it.range.start]);
        rewritten.push_str(&swap(it, &text[it.range.clone()]));
        end = it.range.end;
    }
    rewritten + &text[end..]
}

pub(crate) fn merged(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by_key(|it| (it.range.start, Reverse(it.range.end)));
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            kept.is_certain |= next.is_certain;
            kept.name = kept.name.take().or(next.name.take());
        }
        overlaps
    });
    found
}

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}
