//! Fresh secrets, in the shapes of real ones.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

const LOWER: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
const UPPER: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &[u8] = b"0123456789";
const ALPHANUMERIC: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
/// A shorter decoy could turn up by chance.
const MIN_LENGTH: usize = 16;
/// Beginnings that clients check for. Nothing else of a real token is kept. Longer ones come first.
const PUBLIC_PREFIXES: &[&str] = &[
    "github_pat_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "glpat-",
    "sk-ant-",
    "sk-proj-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "rk_test_",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "ntn_",
    "secret_",
    "figd_",
    "lin_api_",
    "sbp_",
    "tvly-",
    "SG.",
    "eyJ",
];

pub(crate) fn alphanumeric(length: usize) -> String {
    (0..length).map(|_| pick(ALPHANUMERIC)).collect()
}

/// Survives a change of case, as in a host name.
pub(crate) fn word() -> String {
    (0..28).map(|_| pick(b"abcdefghijklmnopqrstuvwxyz0123456789")).collect()
}

pub(super) fn aws_key_id() -> String {
    format!("AKIA{}", alphanumeric(16).to_uppercase())
}

fn pick(alphabet: &[u8]) -> char {
    alphabet[rand::random_range(0..alphabet.len())].into()
}

/// Text, and the part of it to look for.
pub(super) struct Fake {
    pub text: String,
    pub secret: String,
}

/// An OpenSSH private key file.
pub(super) fn private_key() -> Fake {
    let field = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    loop {
        let (seed, public, check): ([u8; 32], [u8; 32], [u8; 4]) = rand::random();
        let public_part = [field(b"ssh-ed25519"), field(&public)].concat();
        let pair = field(&[seed, public].concat());
        let private_part =
            [&check[..], &check, &public_part, &pair, &field(b"user"), &[1]].concat();
        let header = [&b"openssh-key-v1\0"[..], &field(b"none"), &field(b"none"), &field(b"")];
        let keys = [&1_u32.to_be_bytes()[..], &field(&public_part), &field(&private_part)];
        let body = STANDARD.encode([header.concat(), keys.concat()].concat());
        // These characters encode the seed and lie on one line.
        let secret = &body[218..250];
        if secret.chars().all(|c| c.is_ascii_alphanumeric()) {
            let lines: Vec<_> = body.as_bytes().chunks(70).map(String::from_utf8_lossy).collect();
            let label = "OPENSSH PRIVATE KEY";
            let text =
                format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"));
            return Fake { text, secret: secret.into() };
        }
    }
}

/// A decoy that a program will accept in place of `real`.
pub(super) fn same_shape(real: &str) -> Fake {
    if let Ok(mut json @ Value::Object(_)) = serde_json::from_str(real) {
        let mut secret = String::new();
        scramble_json(&mut json, &mut secret);
        if !secret.is_empty() {
            return Fake { text: json.to_string(), secret };
        }
    }
    if real.contains("PRIVATE KEY-----") {
        return private_key();
    }
    let (before, private, after) = split_private(real);
    let secret = scramble(private);
    let prefix = PUBLIC_PREFIXES.iter().find(|prefix| private.starts_with(**prefix));
    let secret =
        prefix.map_or(secret, |prefix| format!("{prefix}{}", scramble(&private[prefix.len()..])));
    Fake { text: format!("{before}{secret}{}", scramble_query(after)), secret }
}

/// The part of a real value that must not come out, such as a URL's password.
pub(super) fn private_part(real: &str) -> &str {
    Some(split_private(real).1).filter(|part| part.len() >= 8).unwrap_or(real)
}

fn split_private(value: &str) -> (&str, &str, &str) {
    if let Some((scheme, rest)) = value.split_once("://")
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+')
    {
        let start = scheme.len() + 3;
        let end = rest.find(['/', '?']).unwrap_or(rest.len());
        if let Some(at) = rest[..end].rfind('@').or_else(|| rest.rfind('@')) {
            let from = start + rest[..at].find(':').map_or(0, |colon| colon + 1);
            return (&value[..from], &value[from..start + at], &value[start + at..]);
        }
        if end < rest.len() {
            return (&value[..=start + end], &value[start + end + 1..], "");
        }
    }
    let scheme = ["Bearer ", "Basic ", "token "].into_iter().find(|word| value.starts_with(word));
    let (before, private) = value.split_at(scheme.map_or(0, str::len));
    (before, private, "")
}

/// A query can hold a second credential. Short values are settings.
fn scramble_query(rest: &str) -> String {
    let Some((path, query)) = rest.split_once('?') else { return rest.into() };
    let pairs: Vec<_> = query
        .split('&')
        .map(|pair| match pair.split_once('=') {
            Some((key, value)) if value.len() >= 12 => format!("{key}={}", scramble(value)),
            _ => pair.into(),
        })
        .collect();
    format!("{path}?{}", pairs.join("&"))
}

fn scramble_json(value: &mut Value, longest: &mut String) {
    match value {
        Value::String(text) => {
            let fake = same_shape(text);
            *text = fake.text;
            if fake.secret.len() > longest.len() {
                *longest = fake.secret;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| scramble_json(item, longest)),
        Value::Object(fields) => fields.values_mut().for_each(|item| scramble_json(item, longest)),
        Value::Number(_) => *value = 1.into(),
        Value::Null | Value::Bool(_) => {}
    }
}

/// Keeps the class of each character, and the punctuation.
fn scramble(text: &str) -> String {
    let letters = if text.chars().all(|c| c.is_ascii_hexdigit() || c == '-') { 6 } else { 26 };
    let mut fake: String = text
        .chars()
        .map(|c| match c {
            '0'..='9' => pick(DIGITS),
            'A'..='Z' => pick(&UPPER[..letters]),
            // A random pair after a percent sign would not be a valid escape.
            '%' => 'x',
            _ if c.is_alphanumeric() => pick(&LOWER[..letters]),
            _ => c,
        })
        .collect();
    let random = fake.chars().filter(char::is_ascii_alphanumeric).count();
    fake.push_str(&alphanumeric(MIN_LENGTH.saturating_sub(random)));
    fake
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_keeps_its_prefix_length_and_alphabet() {
        let real = format!("glpat-{}", "0a1b2c3d".repeat(4));
        let fake = same_shape(&real);
        assert_ne!(fake.text, real);
        assert_eq!((fake.text.len(), &fake.secret), (real.len(), &fake.text));
        assert!(fake.text.strip_prefix("glpat-").unwrap().chars().all(|c| c.is_ascii_hexdigit()));
    }

    #[test]
    fn a_url_keeps_all_but_its_password() {
        let fake = same_shape("postgres://app:hunter2@db.example:5432/shop?sslmode=require");
        let expected =
            format!("postgres://app:{}@db.example:5432/shop?sslmode=require", fake.secret);
        assert_eq!(fake.text, expected);
        assert!(fake.secret.len() >= MIN_LENGTH && !fake.secret.contains("hunter"));
    }

    #[test]
    fn json_keeps_its_keys() {
        let fake = same_shape(r#"{"Authorization":"Bearer correcthorsebatterystaple"}"#);
        assert_eq!(fake.text, format!(r#"{{"Authorization":"Bearer {}"}}"#, fake.secret));
        assert!(!fake.text.contains("horse"));
    }

    #[test]
    fn odd_values_give_a_secret_that_can_be_found() {
        for real in
            ["", "1", "{}", "é€://", "://@", "a://b/", "----", "Bearer ", "https://h.example"]
        {
            let fake = same_shape(real);
            assert!(fake.secret.len() >= MIN_LENGTH && fake.text.contains(&fake.secret), "{real}");
        }
    }

    #[test]
    fn a_key_holds_its_secret_on_one_line() {
        let key = private_key();
        assert!(key.text.contains(&key.secret) && key.text.contains("\nb3BlbnNzaC1rZXktdjEA"));
        assert_ne!(key.secret, private_key().secret);
    }
}
