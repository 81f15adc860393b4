//! A decoy for a value of which any part may be private.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{decoy, scramble};
use crate::{
    Found,
    find::{Url, merged, pattern, pieces},
    find_in_value, rewrite,
    rules::{is_plain_word, looks_random},
};

/// A value in the shape of `real`, and for each secret in it, the real part and what to look for.
///
/// A URL keeps its scheme, its host and plain words such as `/api/v1`; JSON keeps its keys. Unless
/// the value `is_secret` for certain, a URL with nothing else in it stays as it is.
pub fn decoy_for_value(real: &str, is_secret: bool) -> (String, Vec<(String, String)>) {
    let mut secrets = find_in_value("", real);
    secrets.retain(|it| it.range.len() < real.len());
    let private = url_parts(real, is_secret && secrets.is_empty()).or_else(|| json_strings(real));
    let private = match private {
        Some(parts) => parts,
        // Such as `Bearer …`, or a key block with a line break after it.
        None if real.contains(char::is_whitespace) && is_framed(real, &secrets) => Vec::new(),
        None => std::iter::once(0..real.len()).collect(),
    };
    let parts = private.into_iter().map(|part| Found::new(part, false));
    let secrets = secrets.into_iter().map(|it| Found { is_certain: true, ..it });
    let mut all = merged(secrets.chain(parts).collect());
    if is_secret
        && all.iter().all(|it| !it.is_certain)
        && let Some(longest) = all.iter_mut().max_by_key(|it| it.range.len())
    {
        longest.is_certain = true;
    }
    let mut watched = Vec::new();
    let text = rewrite(real, &all, |it, part| {
        if !it.is_certain {
            return scramble(&part.replace(['%', '\\'], "x"));
        }
        let fake = decoy(part);
        watched.push((part.to_owned(), fake.watched));
        fake.text
    });
    (text, watched)
}

/// Whether at most a scheme's word stands beside the one secret.
fn is_framed(real: &str, secrets: &[Found]) -> bool {
    let [secret] = secrets else { return false };
    let (before, after) = (&real[..secret.range.start], &real[secret.range.end..]);
    before.len() <= "Bearer ".len() && after.trim().is_empty()
}

/// With `needs_one`, some part is private even if all are plain.
fn url_parts(real: &str, needs_one: bool) -> Option<Vec<Range<usize>>> {
    static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z][A-Za-z0-9+.:-]*://"));
    let start = SCHEME.find(real).filter(|_| !real.contains(char::is_whitespace))?.end();
    let url = Url::split(real, start..real.len());
    // With no host, it names a local file.
    if url.host.is_empty() && !needs_one {
        return Some(Vec::new());
    }
    let is_plain = |at: &Range<usize>| {
        let is_name = real[at.end..].starts_with('=') && !looks_random(&real[at.clone()]);
        is_name || at.len() <= 24 && real[at.clone()].split(['-', '_', '.']).all(is_plain_word)
    };
    let mut parts = vec![url.user, url.password];
    parts.extend(pieces(real, url.rest.clone()).filter(|at| !is_plain(at)));
    let label = real[url.host.clone()].split(['.', ':']).next().unwrap_or_default();
    let label = url.host.start..url.host.start + label.len();
    if looks_random(&real[label.clone()]) {
        parts.push(label.clone());
    }
    parts.retain(|part| !part.is_empty());
    if needs_one && parts.is_empty() {
        parts.push(pieces(real, url.rest).last().unwrap_or(label));
    }
    Some(parts)
}

/// The strings of a JSON object that are no keys.
fn json_strings(real: &str) -> Option<Vec<Range<usize>>> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""((?:[^"\\]|\\.)*)"(\s*:)?"#));
    let mut parts = Vec::new();
    for string in STRING.captures_iter(real).filter(|_| real.trim_start().starts_with('{')) {
        let Some(content) = string.get(1).filter(|_| string.get(2).is_none()) else { continue };
        let (text, start) = (content.as_str(), content.start());
        if let Some(inner) = url_parts(text, false) {
            parts.extend(inner.into_iter().map(|at| start + at.start..start + at.end));
        } else if !text.contains("PRIVATE KEY-----") && text != "service_account" {
            let scheme = if text.starts_with("Bearer ") { "Bearer ".len() } else { 0 };
            parts.push(start + scheme..content.end());
        }
    }
    parts.retain(|part| !part.is_empty());
    (!parts.is_empty()).then_some(parts)
}
