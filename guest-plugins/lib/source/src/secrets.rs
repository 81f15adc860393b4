//! Keys and passwords that are written in a file. No excerpt holds one.

use crate::{
    Match, Pattern, Place,
    code::{Code, mentions},
};

const MAX_PER_FILE: usize = 20;
const ISSUED: [&str; 20] = [
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "npm_",
    "pypi-",
    "hf_",
    "xoxb-",
    "xoxp-",
    "dop_v1_",
    "shpat_",
    "lin_api_",
    "ntn_",
    "sk-",
    "sk_live_",
    "rk_live_",
    "whsec_",
    "AKIA",
];
const SECRET_NAMES: [&str; 10] = [
    "secret",
    "password",
    "passwd",
    "token",
    "apikey",
    "api_key",
    "api-key",
    "access_key",
    "accesskey",
    "private_key",
];
/// Such keys are meant to be handed out, and such names are about a secret without holding it.
const PUBLIC_NAMES: [&str; 12] = [
    "public",
    "publishable",
    "hash",
    "address",
    "url",
    "name",
    "path",
    "_id",
    "chars",
    "tokeniz",
    "page",
    "example",
];

pub fn in_code(code: &Code) -> Vec<Match> {
    let found = (0..code.len()).filter_map(|at| {
        let value = code.string(at).filter(|value| value.len() >= 12)?;
        let label = code.label(at);
        let what = judge(label, value)?;
        Some(Match {
            pattern: Pattern::Secret,
            what,
            place: Place { excerpt: masked(label), ..code.place(at) },
        })
    });
    found.take(MAX_PER_FILE).collect()
}

/// For `.env`, JSON, YAML and the like, and for key files.
pub fn in_settings(file: usize, path: &str, text: &str) -> Vec<Match> {
    let is_prose = [".md", ".rst", "METADATA", "PKG-INFO"].iter().any(|end| path.ends_with(end));
    let bare = |part| str::trim_matches(part, |c: char| c.is_whitespace() || "\"',".contains(c));
    let mut offset = 0;
    let found = text.split_inclusive('\n').zip(1..).filter_map(|(content, line)| {
        offset += content.len();
        let (label, value) =
            match content.split_once('=').filter(|(label, _)| !label.contains([' ', '"'])) {
                _ if content.starts_with("-----BEGIN") => {
                    ("", &text[offset - content.len()..text.floor_char_boundary(offset + 200)])
                }
                Some(pair) => pair,
                None => content.split_once([':', '=']).unwrap_or(("", content)),
            };
        let label = if is_prose { "" } else { bare(label) };
        let what = judge(label, bare(value))?;
        Some(Match {
            pattern: Pattern::Secret,
            what,
            place: Place { file, line, excerpt: masked(label) },
        })
    });
    found.take(MAX_PER_FILE).collect()
}

fn masked(label: &str) -> String {
    let is_plain = !label.is_empty() && label.len() <= 40 && !is_random(label);
    if is_plain { format!("{label} = …") } else { String::new() }
}

fn judge(label: &str, value: &str) -> Option<&'static str> {
    // A report that was saved in the project holds the auditor's own trace tokens.
    if value.len() < 12 || mcp_assay_types::payload::token::is_token(value) {
        return None;
    }
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let mut words = value
        .as_bytes()
        .split(|byte| !in_word(byte))
        .filter(|word| (20..300).contains(&word.len()));
    let is_issued = |word: &[u8]| {
        ISSUED
            .iter()
            .filter_map(|prefix| word.strip_prefix(prefix.as_bytes()))
            .any(|rest| str::from_utf8(rest).is_ok_and(is_random))
    };
    if value.len() > 80
        && value.split_once("PRIVATE KEY-----").is_some_and(|(_, rest)| has_key_body(rest))
    {
        Some("a private key")
    } else if value.len() < 4000 && words.any(is_issued) {
        Some("an access token")
    } else if value.len() > 300 || value.contains(' ') {
        None
    } else if password_in_url(value).is_some_and(is_random) {
        Some("an address with a password")
    } else {
        let is_named =
            !label.is_empty() && mentions(label, &SECRET_NAMES) && !mentions(label, &PUBLIC_NAMES);
        (is_named && !value.contains("://") && !value.starts_with("0x") && is_random(value))
            .then_some("a key or password")
    }
}

fn has_key_body(text: &str) -> bool {
    let body = text.trim_start_matches(['\\', 'r', 'n', '\r', '\n', ' ']);
    body.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count()
        >= 40
}

fn password_in_url(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// Placeholders and identifiers have words, runs and few changes between letters and digits.
fn is_random(text: &str) -> bool {
    const SAMPLES: [&str; 10] =
        ["example", "xxxx", "your", "1234", "abcd", "0000", "dummy", "fake", "test", "sample"];
    let pairs = || text.as_bytes().windows(2);
    let switches =
        pairs().filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit()).count();
    let capitals =
        pairs().filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).count();
    let separators = text.bytes().filter(|byte| b"_./:".contains(byte)).count();
    (switches >= 3 && switches + capitals >= text.len() / 6 || capitals * 6 >= text.len().max(24))
        && separators * 8 <= text.len()
        && !text.contains(['{', '<', '(', '[', '\\'])
        && !is_phrase(text)
        && !mentions(text, &SAMPLES)
}

/// Such as `sha2-nistp256-cert`. The groups of a UUID have no letter past `f`.
fn is_phrase(text: &str) -> bool {
    text.matches('-').count() >= 2
        && !text.contains(|c: char| c.is_ascii_uppercase())
        && text.contains(|c: char| matches!(c, 'g'..='z'))
}
