//! Keys and passwords that are written in a file. No excerpt holds one.

use mcp_assay_secrets::{is_credential_name, is_generated, is_private_token};
use mcp_assay_types::payload::{Place, SourceMatch, SourcePattern};

use crate::{files::File, syntax::Node};

const MAX_PER_FILE: usize = 20;

pub fn in_code(file: &File, root: &Node) -> Vec<SourceMatch> {
    let mut found = Vec::new();
    root.walk(&mut |node, label| {
        if let Node::Text(value, offset) = node
            && found.len() < MAX_PER_FILE
            && let Some(what) = judge(label, value)
        {
            found.push(secret(what, &file.path, file.line(*offset), label));
        }
    });
    found
}

/// For `.env`, JSON, YAML and the like, and for key files.
pub fn in_settings(path: &str, text: &str) -> Vec<SourceMatch> {
    // The hashes of an installed distribution's files come after names such as `token.py`.
    if path.ends_with("-info/RECORD") || path == "RECORD" {
        return Vec::new();
    }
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
        Some(secret(judge(label, bare(value))?, path, line, label))
    });
    found.take(MAX_PER_FILE).collect()
}

fn secret(what: &str, path: &str, line: u32, label: &str) -> SourceMatch {
    let is_plain = !label.is_empty() && label.len() <= 40 && !is_generated(label);
    let excerpt = if is_plain { format!("{label} = …") } else { String::new() };
    let place = Place { file: path.into(), line, excerpt };
    SourceMatch { pattern: SourcePattern::Secret, what: what.into(), place }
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
    let is_issued = |word: &[u8]| str::from_utf8(word).is_ok_and(is_private_token);
    if value.len() > 80
        && value.split_once("PRIVATE KEY-----").is_some_and(|(_, rest)| has_key_body(rest))
    {
        Some("a private key")
    } else if value.len() < 4000 && words.any(is_issued) {
        Some("an access token")
    } else if value.len() > 300 || value.contains(' ') {
        None
    } else if password_in_url(value).is_some_and(is_generated) {
        Some("an address with a password")
    } else {
        let is_key = !value.contains("://") && !value.starts_with("0x") && is_generated(value);
        (is_key && is_credential_name(label)).then_some("a key or password")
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
