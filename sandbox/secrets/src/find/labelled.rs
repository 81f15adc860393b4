//! Values that follow a name, in any syntax: `NAME=value`, `"name": "value"`, `--name value`.
//!
//! No format is parsed, so a file keeps every other byte, and a broken one is searched too.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    Context, Found,
    lines::{self, quoted},
    pattern,
    verdict::{judge_named, scheme_length},
};
use crate::rules::{
    Naming, is_key_like, looks_random, naming,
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
                Context::Setup if !is_quoted && !is_variable => continue,
                Context::Code if !(is_quoted || is_variable && is_literal(word)) => continue,
                Context::Output | Context::Text if is_variable && word.len() >= 8 => Context::Data,
                context => context,
            };
            judge_named(text, value, label.name, context, found);
        }
    }
}

/// Whether a word without quotes is no name of the code's own.
fn is_literal(word: &str) -> bool {
    looks_random(word) || word.contains(['!', '#']) && is_key_like(word)
}

struct Label<'a> {
    name: &'a str,
    separator: &'a str,
    /// Whether only an indent, `export` or a comment sign is in front of it.
    starts_line: bool,
    /// How far its line is indented.
    indent: usize,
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
        let is_expression = context.is_code()
            && !text[matched.end..].starts_with(['"', '\'', '`', '[', '\\', '\r', '\n'])
            && name.contains(char::is_lowercase);
        if !is_label || is_other || is_expression {
            return None;
        }
        let lead = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let indent = lines::indent(lead);
        let lead = lead.trim_matches([' ', '\t', '#', ';', '-', '\u{feff}']);
        let starts_line = matches!(lead, "" | "export" | "set") || lead.starts_with("//");
        let label = Self { name, separator, starts_line, indent, end: matched.end };
        let counts = match context {
            Context::Output => label.is_variable() && naming(name) >= Naming::Ambiguous,
            Context::Settings => true,
            Context::Data => naming(name) >= Naming::Qualified,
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
        let is_telling = naming(self.name) >= Naming::Ambiguous;
        let is_dotenv = self.is_variable() && self.starts_line && context >= Context::Data;
        if is_telling && context != Context::Output {
            let has_bare = context >= Context::Data;
            let several = lines::list(rest, has_bare && !is_dotenv)
                .or_else(|| lines::long_string(rest, has_bare && self.starts_line))
                .or_else(|| lines::below(rest, self.separator, self.indent, has_bare));
            if let Some(values) = several {
                return values
                    .into_iter()
                    .map(|(at, is_quoted)| (shifted(at), is_quoted))
                    .collect();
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
        // A `.env` has no structures, so a password there may start with any sign.
        let opens_structure = line.starts_with(['{', '[', '|', '>', '=', '"', '\''])
            && !(is_dotenv && is_telling)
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
