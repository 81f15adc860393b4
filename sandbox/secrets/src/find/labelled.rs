//! Values that follow a name, in any syntax: `NAME=value`, `"name": "value"`, `--name value`.
//!
//! No format is parsed, so a file keeps every other byte, and a broken one is searched too.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{Context, Found, pattern, urls};
use crate::rules::{
    Naming, is_distinct, is_hex, is_placeholder, is_reference, is_setting, is_uuid, looks_random,
    naming,
    tables::{AMBIGUOUS_WORDS, PASSWORD_WORDS, TOKEN_WORDS},
};

const MAX_NAME: usize = 80;
const MAX_VALUE: usize = 8 << 10;
/// A longer value is not searched for names of its own, so that the time stays linear.
const MAX_NESTED: usize = 512;

/// What stands between a name and its value. The first is for lists of `name` and `value` pairs.
const SEPARATOR: &str =
    r#"(?:\\?["']?(?:,?\s+\\?["']?value\\?["']?|,\\?"value\\?")?\]?[ \t]*(?:=>|:=|[:=])[ \t]*|>)"#;
/// A flag, in a command line or in a list of arguments.
const FLAG: &str = r#"--\w[\w-]*(?:\\?["'],\s*|[ \t]+)"#;

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
}

pub fn is_name(text: &str) -> bool {
    (1..=MAX_NAME).contains(&text.len()) && text.bytes().all(is_in_name)
}

pub fn find(text: &str, context: Context, found: &mut Vec<Found>) {
    static ANY: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?-u)\w{SEPARATOR}|{FLAG}")));
    static TELLING: LazyLock<Regex> = LazyLock::new(|| {
        let lists = [PASSWORD_WORDS, TOKEN_WORDS, AMBIGUOUS_WORDS];
        let words: Vec<_> = lists.iter().flat_map(|list| list.split_whitespace()).collect();
        pattern(&format!(r"(?-u)(?i:{})[\w.-]*{SEPARATOR}|{FLAG}", words.join("|")))
    });
    let labels = if context == Context::Settings { &ANY } else { &TELLING };
    let mut from = 0;
    while let Some(label) = labels.find_at(text, from) {
        from = label.end();
        let Some(label) = Label::read(text, label.range(), context) else { continue };
        for (value, is_quoted) in label.values(text, context) {
            if value.len() > MAX_NESTED {
                from = value.end;
            }
            let is_variable = label.is_variable();
            let word = &text[value.clone()];
            let context = match context {
                // Without quotes it is an expression, unless a shell script sets a variable.
                Context::Code if !(is_quoted || is_variable && looks_random(word)) => continue,
                Context::Output | Context::Text if is_variable && word.len() >= 8 => Context::Data,
                context => context,
            };
            let before = found.len();
            judge(text, value, label.name, context, found);
            for it in &mut found[before..] {
                it.name = Some(label.name.into()).filter(|_| !looks_random(label.name));
            }
        }
    }
}

struct Label<'a> {
    name: &'a str,
    separator: &'a str,
    /// Whether only an indent, `export` or a comment sign is in front of it.
    starts_line: bool,
    end: usize,
}

impl<'a> Label<'a> {
    /// `matched` is the end of a name, and the separator.
    fn read(text: &'a str, matched: Range<usize>, context: Context) -> Option<Self> {
        let bytes = text.as_bytes();
        let back = bytes[..matched.start].iter().rev().take(MAX_NAME);
        let start = matched.start - back.take_while(|byte| is_in_name(**byte)).count();
        let length = bytes[start..matched.end].iter().take_while(|byte| is_in_name(**byte)).count();
        let (name, separator) = text[start..matched.end].split_at(length);
        let before = &text[text.floor_char_boundary(start.saturating_sub(MAX_NAME))..start];
        let is_label = match separator.trim_end() {
            ">" => before.ends_with('<'),
            sign if sign.ends_with([':', '=', '>']) => true,
            _ => name.starts_with("--"),
        };
        // The marks of redaction, and the user in a URL, only look like labels.
        let is_other = before.ends_with('[')
            || separator == ":"
                && (before.ends_with("://") || text[matched.end..].starts_with("//"));
        // Bundled code has many thousands of these, so they are ruled out before a name is read.
        let is_expression = context == Context::Code
            && !text[matched.end..].starts_with(['"', '\'', '`', '[', '\\'])
            && name.contains(char::is_lowercase);
        if !is_label || is_other || is_expression {
            return None;
        }
        let lead = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let lead = lead.trim_matches([' ', '\t', '#', ';', '-', '\u{feff}']);
        let starts_line = matches!(lead, "" | "export" | "set") || lead.starts_with("//");
        let label = Self { name, separator, starts_line, end: matched.end };
        let counts = match context {
            Context::Output => label.is_variable() && naming(name) >= Naming::Ambiguous,
            Context::Settings => true,
            _ => naming(name) >= Naming::Ambiguous,
        };
        counts.then_some(label)
    }

    fn is_variable(&self) -> bool {
        self.separator == "=" && !self.name.contains(char::is_lowercase)
    }

    /// The value, or the strings of a list, and whether each is in quotes.
    fn values(&self, text: &str, context: Context) -> Vec<(Range<usize>, bool)> {
        let rest = &text[self.end..text.floor_char_boundary(self.end + MAX_VALUE)];
        let shifted = |at: Range<usize>| self.end + at.start..self.end + at.end;
        if rest.starts_with('[') && naming(self.name) >= Naming::Ambiguous {
            let (mut items, mut at) = (Vec::new(), 1);
            loop {
                at = rest.len() - rest[at..].trim_start_matches([' ', '\t', '\r', '\n', ',']).len();
                let Some((item, end)) = quoted(rest, at) else { return items };
                items.push((shifted(item), true));
                at = end;
            }
        }
        if let Some((value, _)) = quoted(rest, 0) {
            return vec![(shifted(value), true)];
        }
        let line = rest.split(['\n', '\r']).next().unwrap_or_default();
        // `${NAME:-value}`
        let is_default = self.separator == ":" && line.starts_with('-');
        let start = if is_default { 1 } else { scheme_length(line) };
        let is_flag = self.name.starts_with("--");
        let takes_line = self.starts_line
            && context >= Context::Data
            && !is_flag
            && !self.separator.starts_with(['"', '\'', '\\']);
        let length = if self.separator == ">" {
            line.find('<').unwrap_or(0)
        } else if takes_line && !is_connection_string(line) {
            line.split(" #").next().unwrap_or_default().trim_end().trim_end_matches(',').len()
        } else {
            let ends = |c: char| c.is_whitespace() || "&;,\"'`\\<>)}".contains(c);
            line[start..].find(ends).map_or(line.len(), |length| start + length)
        };
        let opens_structure = line.starts_with(['{', '[', '|', '>', '=', '"', '\''])
            || is_flag && line.starts_with('-');
        let value = shifted(usize::from(is_default).min(length)..length);
        Vec::from_iter((!opens_structure).then_some((value, false)))
    }
}

/// Whether more pairs follow, as in `Password=…;Database=shop`.
fn is_connection_string(line: &str) -> bool {
    let is_pair = |part: &str| {
        part.split_once('=').is_some_and(|(name, value)| {
            !value.is_empty()
                && name.len() >= 3
                && name.chars().all(|c| c.is_ascii_alphabetic() || c == ' ')
        })
    };
    line.split(';').skip(1).any(is_pair)
}

/// The content of the string that opens at `at`, and where it ends. Its quotes may be escaped.
fn quoted(text: &str, at: usize) -> Option<(Range<usize>, usize)> {
    let quote = ["\\\"", "\"", "'", "`"].into_iter().find(|it| text[at..].starts_with(it))?;
    let (start, bytes) = (at + quote.len(), text.as_bytes());
    let mut end = start;
    while !bytes.get(end..)?.starts_with(quote.as_bytes()) {
        end += match bytes.get(end)? {
            b'\n' => return None,
            b'\\' if quote == "\"" => 2,
            _ => 1,
        };
    }
    Some((start..end, end + quote.len()))
}

fn scheme_length(value: &str) -> usize {
    let is_scheme = |word: &&str| {
        ["bearer", "basic", "token", "apikey", "bot"].iter().any(|it| word.eq_ignore_ascii_case(it))
    };
    value.split_once(' ').map(|(word, _)| word).filter(is_scheme).map_or(0, |word| word.len() + 1)
}

/// Adds `text[value]` to `found` if it is a secret under this name.
pub fn judge(
    text: &str,
    value: Range<usize>,
    name: &str,
    context: Context,
    found: &mut Vec<Found>,
) {
    let scheme = scheme_length(&text[value.clone()]);
    let range = value.start + scheme..value.end;
    let word = &text[range.clone()];
    // The parts of an address or of JSON are judged one by one.
    if word.contains("://") || word.starts_with(['{', '[']) && word.contains('"') {
        if urls::is_webhook(name) {
            urls::find_in_named_webhook(text, range, found);
        }
        return;
    }
    let naming = match naming(name) {
        Naming::Unknown | Naming::Ambiguous if scheme > 0 && is_distinct(word) => Naming::Token,
        naming => naming,
    };
    let is_one_word = !word.contains(char::is_whitespace);
    let is_key = word.len() >= 16 && is_one_word && looks_random(word);
    let is_count = word.len() <= 7 && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_secret = match (naming, context) {
        (Naming::Setting, _) => false,
        (Naming::Unknown, _) => context == Context::Settings && is_key && may_be_key(word),
        (Naming::Ambiguous, Context::Settings) => {
            let is_cookie = |pair: &str| pair.contains('=') && is_distinct(pair);
            is_distinct(word)
                || word.len() >= 12 && !word.contains([' ', '.', ',', '_'])
                || word.split("; ").any(is_cookie)
        }
        (Naming::Ambiguous, _) => is_key && !is_uuid(word),
        (Naming::Token, _) if is_count => false,
        (_, Context::Settings) => true,
        (_, Context::Data) => is_one_word,
        (Naming::Password, Context::Text) => is_one_word && word.len() >= 8,
        _ => is_distinct(word),
    };
    if is_secret
        && word.len() >= 4
        && !is_setting(word)
        && !is_reference(word)
        && !is_placeholder(word)
    {
        let is_certain = naming >= Naming::Token || naming == Naming::Ambiguous && is_key;
        found.push(Found::new(range, is_certain));
    }
}

/// Whether a random word with no telling name is more than an id, a commit or a digest.
fn may_be_key(word: &str) -> bool {
    let is_encoded =
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=".contains(&byte));
    let parts = word.matches(['-', '_', '/']).count();
    match is_hex(word) {
        true => word.len() >= 32 && parts == 0,
        false => is_encoded && (20..=512).contains(&word.len()) && parts * 8 <= word.len(),
    }
}
