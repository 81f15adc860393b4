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
/// A URL or a connection string keeps its scheme, its host and plain words such as `/api/v1`; JSON
/// keeps its keys. Unless the value `is_secret` for certain, a URL with nothing else in it stays as it is.
pub fn decoy_for_value(real: &str, is_secret: bool) -> (String, Vec<(String, String)>) {
    let mut secrets = find_in_value("", real);
    secrets.retain(|it| it.range.len() < real.len());
    let private = url_parts(real, is_secret && secrets.is_empty())
        .or_else(|| json_strings(real))
        .or_else(|| login_parts(real))
        .or_else(|| pair_values(real));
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
    let mut parts = vec![url.user, url.password];
    parts.extend(private_pieces(real, url.rest.clone()));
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

/// The parts of a path or query that are no names or plain words.
fn private_pieces(real: &str, span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    pieces(real, span).filter(|at| {
        let is_name = real[at.end..].starts_with('=') && !looks_random(&real[at.clone()]);
        !(is_name || at.len() <= 24 && real[at.clone()].split(['-', '_', '.']).all(is_plain_word))
    })
}

/// For `user:password@host:port/name`. Without a port it may as well be one password.
fn login_parts(real: &str) -> Option<Vec<Range<usize>>> {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^([A-Za-z0-9_.-]+)[:/](\S+)@(?:tcp\([A-Za-z0-9.:-]+\)|[A-Za-z0-9.-]+:[0-9]{2,5})((?:/\S*)?)$",
        )
    });
    let found = LOGIN.captures(real)?;
    let [user, password, rest] = [1, 2, 3].map(|index| found.get(index).map(|it| it.range()));
    Some([user?, password?].into_iter().chain(private_pieces(real, rest?)).collect())
}

/// For `Server=a;Password=b` and `host=a password=b`. Quotes could hide a separator in a password.
fn pair_values(real: &str) -> Option<Vec<Range<usize>>> {
    const HOSTS: &str = "host|server|data source|defaultendpointsprotocol";
    const OPEN: &str = "port|sslmode|encrypt|trustservercertificate|endpointsuffix|connect_timeout";
    static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[A-Za-z _]{3,}$"));
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:tcp:)?[A-Za-z0-9._-]*(?:[:,][0-9]{2,5})?$"));
    let is_one_of = |list: &str, key: &str| list.split('|').any(|it| it.eq_ignore_ascii_case(key));
    let separator = if real.contains(';') { ';' } else { ' ' };
    let (mut parts, mut has_host, mut end) = (Vec::new(), false, 0);
    for pair in real.split(separator) {
        let start = end;
        end += pair.len() + 1;
        if pair.trim().is_empty() {
            continue;
        }
        let (key, value) = pair.split_once('=')?;
        let is_host = is_one_of(HOSTS, key.trim());
        let is_kept = is_host || is_one_of(OPEN, key.trim());
        // Anything else may be a login, or the rest of a password that holds the separator.
        if !KEY.is_match(key) || is_kept && !ADDRESS.is_match(value) {
            return None;
        }
        has_host |= is_host;
        let span = start + key.len() + 1..start + pair.len();
        let label = value.split(['.', ':', ',']).next().unwrap_or_default();
        if !is_kept && !value.is_empty() {
            parts.push(span);
        } else if looks_random(label) {
            parts.push(span.start..span.start + label.len());
        }
    }
    let is_plain = !real.contains(['"', '\'', '{', '\\']);
    (has_host && is_plain && !parts.is_empty()).then_some(parts)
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
