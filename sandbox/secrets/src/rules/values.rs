//! What a value looks like.

use super::{is_among, is_secret_name, tables::*};

/// Whether it switches between digits, capitals and small letters more often than names do.
pub fn looks_random(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_small = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    let starts_word =
        |at: usize| bytes[at].is_ascii_uppercase() && is_small(at + 1) && is_small(at + 2);
    let switches = (1..bytes.len()).filter(|&at| {
        let (last, next) = (bytes[at - 1], bytes[at]);
        let changes_case = last.is_ascii_uppercase() != next.is_ascii_uppercase();
        last.is_ascii_alphanumeric()
            && next.is_ascii_alphanumeric()
            && (last.is_ascii_digit() != next.is_ascii_digit()
                || changes_case && !starts_word(at) && !starts_word(at - 1))
    });
    switches.count() * 5 >= bytes.len().max(20)
}

/// Whether it can be taken out of any text without taking ordinary words or code with it.
pub fn is_distinct(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let has_letters = text.bytes().any(|byte| byte.is_ascii_alphabetic());
    let is_numbered = digits >= if has_letters { 3 } else { 10 } && !text.contains(['.', '(']);
    text.len() >= 8
        && !text.contains(char::is_whitespace)
        && !is_path(text)
        && (is_numbered || looks_random(text) || longest_run(text) >= 32)
}

/// The issuer whose prefix `text` has, if what follows is no phrase.
pub fn issuer_of(text: &str) -> Option<&'static Issuer> {
    let issuer = ISSUERS.iter().find(|issuer| text.starts_with(issuer.prefix))?;
    let tail = &text[issuer.prefix.len()..];
    // A name such as `hf_downloadModelSnapshot` has a long run too, but no digit and few capitals.
    let run = longest_run(tail);
    let is_unbroken = run >= 30 || run >= 16 && !tail.contains(char::is_lowercase);
    let is_numbered = run >= 16 && tail.contains(|c: char| c.is_ascii_digit());
    (tail.len() >= 16 && (is_unbroken || is_numbered || looks_random(tail))).then_some(issuer)
}

fn longest_run(text: &str) -> usize {
    text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or(0)
}

/// Whether it is what a README gives in place of a secret.
pub fn is_placeholder(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let rest = PLACEHOLDER_WORDS
        .split_whitespace()
        .fold(lower.clone(), |rest, word| rest.replace(word, " "));
    let is_phrase = rest != lower
        && !text.contains(|c: char| c.is_ascii_digit())
        && (!rest.contains(char::is_alphabetic) || rest.split(' ').any(is_secret_name));
    is_phrase
        || text.starts_with('<') && text.ends_with('>')
        || ["...", "EXAMPLE", "EXAMPLEKEY"].iter().any(|end| text.ends_with(end))
        || ["xxxxxx", "***"].iter().any(|run| lower.contains(run))
        || is_among(&lower, "password pass token secret xxx xxxx")
}

/// Whether a person seems to have typed it. That is too little to let it through, but enough to
/// raise no alarm over it.
pub fn has_placeholder(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let mut signs = PLACEHOLDER_WORDS.split_whitespace().chain(TYPED_RUNS.split(' '));
    // A long key holds any short word by chance.
    text.len() <= 200 && signs.any(|sign| lower.contains(sign))
}

/// Whether it is a switch, a version or a path.
pub fn is_setting(text: &str) -> bool {
    let number = text.trim_start_matches(['^', '~', '>', '<', '=', 'v']);
    let mut parts = number.split(['.', '-', '+']);
    let is_number = |part: &str| part.len() <= 4 && part.parse::<u16>().is_ok();
    let is_version = number.contains('.') && parts.by_ref().take(2).all(is_number);
    is_version && !looks_random(text)
        || is_among(&text.to_ascii_lowercase(), SETTING_VALUES)
        || is_path(text)
}

pub fn is_path(text: &str) -> bool {
    let is_file = text.rsplit_once('.').is_some_and(|(_, ending)| is_among(ending, FILE_ENDINGS));
    // A key in base64 may start with a slash.
    let is_rooted = text.strip_prefix('/').is_some_and(|rest| {
        let top = rest.split_once('/').map_or("", |(top, _)| top);
        is_plain_word(top) && top.len() >= 3 || top == "Users" || !looks_random(text)
    });
    is_rooted
        || ["./", "../", "~/"].iter().any(|start| text.starts_with(start))
        || text.get(1..3) == Some(":\\")
        || is_file && !text.contains([':', '=', ' '])
}

/// A short word in lower case, a small number, or both, as in `v2`.
pub fn is_plain_word(text: &str) -> bool {
    let letters = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let most_digits = if letters.is_empty() { 5 } else { 2 };
    letters.len() <= 12
        && letters.bytes().all(|byte| byte.is_ascii_lowercase())
        && text.len() - letters.len() <= most_digits
}

/// Whether it only points at a secret that is kept elsewhere, or marks where one was.
pub fn is_reference(text: &str) -> bool {
    let is_variable = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
    };
    // `${TOKEN:-value}` holds a value of its own.
    let has_default = text.split_once(":-").is_some_and(|(_, default)| default.len() > 4);
    text.strip_prefix('$').is_some_and(is_variable)
        || text.starts_with("${") && !has_default
        || text.starts_with('{') && text.ends_with('}') && !text.contains('"')
        || ["$(", "{{", "%(", "%s", "#{"].iter().any(|start| text.starts_with(start))
        || ["[secret:", "[redacted"].iter().any(|mark| text.contains(mark))
}

pub fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

pub fn is_uuid(text: &str) -> bool {
    is_hex(text) && text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}
