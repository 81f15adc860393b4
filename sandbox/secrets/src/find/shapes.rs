//! Secrets that show what they are: issued tokens, signed tokens and key blocks.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{Found, pattern};
use crate::rules::{
    is_placeholder, issuer_of,
    tables::{Grade, ISSUERS},
};

const MAX_KEY_BYTES: usize = 16 << 10;

pub fn find(text: &str, found: &mut Vec<Found>) {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let telling = ISSUERS.iter().filter(|issuer| issuer.grade != Grade::Hint);
        let prefixes: Vec<_> = telling.map(|issuer| regex::escape(issuer.prefix)).collect();
        let issued = format!(r"(?:{})[\w-]{{16,}}(?:\.[\w-]{{16,}})*", prefixes.join("|"));
        pattern(&format!(r"(?-u){issued}|eyJ[\w-]{{10,}}\.[\w-]{{10,}}\.[\w-]{{10,}}"))
    });
    for token in TOKEN.find_iter(text) {
        let (word, before) = (token.as_str(), &text.as_bytes()[..token.start()]);
        // A line break or a sign may be escaped, as in `\n` or `%3D`.
        let starts_word = match before {
            [.., b'\\', _] | [.., b'%', _, _] => true,
            [.., last] => !last.is_ascii_alphanumeric() && !b"+_".contains(last),
            [] => true,
        };
        if starts_word && issuer_of(word).is_some() && !is_placeholder(word) {
            // An access key's id is no secret by itself.
            found.push(Found::new(token.range(), !matches!(&word[..4], "AKIA" | "ASIA")));
        }
    }
}

/// Each private key with its armour, in order. One that is cut off counts too.
pub fn key_blocks(text: &str) -> impl Iterator<Item = Range<usize>> {
    static BEGIN: LazyLock<Regex> =
        LazyLock::new(|| pattern("-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"));
    static BODY: LazyLock<Regex> = LazyLock::new(|| {
        let headers = r"(?:(?:\s|\\+[rn])+[A-Za-z-]+: [\w ,.()/:-]+)*";
        let gap = r#"(?:[\s"'+,#]|\\+[rn])*"#;
        let line = r"(?:[A-Za-z0-9+/=]|\\/)";
        let end = r"-----END [A-Z0-9 ]+-----";
        pattern(&format!(
            r"(?-u)^{headers}{gap}{line}{{32,}}(?:(?:{gap}{line}+)*{gap}{end}|(?:{gap}{line}{{16,}})*)"
        ))
    });
    let mut end = 0;
    BEGIN.find_iter(text).filter_map(move |begin| {
        let rest = &text[begin.end()..text.floor_char_boundary(begin.end() + MAX_KEY_BYTES)];
        let body = BODY.find(rest).filter(|_| begin.start() >= end)?;
        end = begin.end() + body.end();
        Some(begin.start()..end)
    })
}
