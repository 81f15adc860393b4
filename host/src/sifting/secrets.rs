//! Finding the secrets in a configuration, so that none is shown and none reaches a server.

use std::{
    hash::{BuildHasher, RandomState},
    ops::Range,
    sync::LazyLock,
};

use mcp_assay_audit::{Caution, redact_credentials};
use regex::Regex;

use super::{
    expand::{Syntax, references},
    words::is_plain_word,
};

const MASK: &str = "***";
#[rustfmt::skip]
const SECRET_WORDS: [&str; 13] = [
    "token", "secret", "password", "passwd", "pass", "passphrase", "pwd", "key", "pat", "credentials",
    "auth", "authorization", "cookie",
];
const SAMPLE_WORDS: [&str; 9] =
    ["your", "xxxx", "example", "changeme", "placeholder", "replace", "insert", "_here", "-here"];

/// A value of a configuration, with its secrets taken out.
pub struct Sifted {
    /// With a mask for each secret.
    pub shown: String,
    /// With a decoy for each secret. References are left to expand.
    pub usable: String,
    /// Where in the value a real secret is written.
    pub written: Option<Range<usize>>,
}

/// Whether a variable, flag or header with this name holds a secret. Its last word decides, so
/// that `TOKEN_LIMIT` and `KEY_FILE` do not.
pub fn names_secret(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    let mut words = lower.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    let last = words.next_back().unwrap_or_default();
    let joined = ["token", "secret", "password", "apikey", "accesskey", "secretkey", "privatekey"];
    let harmless = name == "PWD" || lower.contains("public") || lower.contains("publishable");
    !harmless && (SECRET_WORDS.contains(&last) || joined.iter().any(|word| last.ends_with(word)))
}

/// `label` is the name of the variable, flag or header that has this value.
pub fn sift(label: &str, value: &str) -> Sifted {
    let mut sifted = Sifted { shown: value.into(), usable: value.into(), written: None };
    for range in written_ranges(label, value).into_iter().rev() {
        let secret = &value[range.clone()];
        sifted.shown.replace_range(range.clone(), MASK);
        sifted.usable.replace_range(range.clone(), &decoy(secret));
        sifted.written = Some(range);
    }
    sifted
}

/// Where real secrets stand in a value, in order.
pub(super) fn written_ranges(label: &str, value: &str) -> Vec<Range<usize>> {
    let mut ranges = secret_ranges(label, value);
    ranges.retain(|at| !is_reference(&value[at.clone()]) && !is_sample(&value[at.clone()]));
    ranges
}

/// What a server gets for a value from the user's environment, and whether it stands for a secret.
/// The configuration may be a stranger's, so only what is plainly harmless passes.
pub fn stand_in(name: &str, real: &str) -> (String, bool) {
    let is_word = real.len() <= 12 && real.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_number = real.len() <= 5 && real.bytes().all(|byte| byte.is_ascii_digit());
    let sifted = sift(name, real);
    if is_path(real) {
        (sifted.usable, sifted.written.is_some())
    } else if let Some(url) = url_stand_in(&sifted.usable).filter(|_| !names_secret(name)) {
        (url, sifted.written.is_some())
    } else if (is_word || is_number) && !names_secret(name) {
        (real.into(), false)
    } else {
        (decoy(real), names_secret(name) || sifted.written.is_some())
    }
}

/// The URL with its scheme, host and plain words. Any other part may be a key, as in a webhook.
fn url_stand_in(url: &str) -> Option<String> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^([A-Za-z][A-Za-z0-9+.:-]*://)([^/?# ]*@)?([A-Za-z0-9._:,\[\]-]*)([/?#][^ ]*)?$")
    });
    static PIECE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^/?#&=:;@]+"));

    let parts = URL.captures(url)?;
    let part = |index: usize| parts.get(index).map_or("", |found| found.as_str());
    let (scheme, host) = (part(1), part(3));
    // With no host, it names a local file.
    if host.is_empty() && part(2).is_empty() && is_path(part(4)) {
        return Some(url.into());
    }
    let user = PIECE.replace_all(part(2), |piece: &regex::Captures| decoy(&piece[0]));
    let rest = PIECE.replace_all(part(4), |piece: &regex::Captures| {
        let text = &piece[0];
        let is_plain = text.len() <= 24 && text.split(['-', '_', '.']).all(is_plain_word);
        if is_plain { text.to_owned() } else { decoy(text) }
    });
    Some(format!("{scheme}{user}{host}{rest}"))
}

/// A decoy for a secret that has no value here.
pub fn made_up(name: &str) -> String {
    scramble(name, "a0a0A0aa0A0a0aA00a0Aa0a0A0aa0A0a")
}

/// Another value of the same shape; the same one each time in a run.
fn decoy(real: &str) -> String {
    // Servers check a prefix such as `ghp_`, which says nothing of the key.
    static PREFIX: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:(?:[a-z]{2,6}[_-]){1,2}|AKIA|AIza|eyJ)"));
    let prefix = PREFIX.find(real).map_or(0, |found| found.end());
    let random = |rest: &str| {
        rest.len() >= 16 && rest.contains(|c: char| !c.is_ascii_lowercase() && c != '-')
    };
    let (kept, rest) = real.split_at(if random(&real[prefix..]) { prefix } else { 0 });
    format!("{kept}{}", scramble(real, rest))
}

fn scramble(seed: &str, shape: &str) -> String {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let letters = if shape.chars().all(|c| c.is_ascii_hexdigit() || c == '-') { 6 } else { 26 };
    let swap = |(index, old): (usize, char)| {
        let pick =
            |first: u8, count: u64| (first + (KEY.hash_one((seed, index)) % count) as u8).into();
        match old {
            '0'..='9' => pick(b'0', 10),
            'A'..='Z' => pick(b'A', letters),
            '-' | '_' | '.' | '=' => old,
            _ => pick(b'a', letters),
        }
    };
    shape.char_indices().map(swap).collect()
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// In order, and not overlapping.
fn secret_ranges(label: &str, value: &str) -> Vec<Range<usize>> {
    static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?i-u:bearer|basic|token) +"));
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"://[^/@:{ ]*:([^/ ]+)@"));
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"([A-Za-z0-9_-]+)["']? ?[=:] ?["']?(?i-u:(?:bearer|basic|token) )?"#)
    });
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[A-Za-z0-9][A-Za-z0-9_-]{19,}(?:\.[A-Za-z0-9_-]{10,})*"));

    if names_secret(label) && !value.contains("://") {
        let range = SCHEME.find(value).map_or(0, |scheme| scheme.end())..value.len();
        return Vec::from_iter(Some(range).filter(|range| could_be_secret(&value[range.clone()])));
    }
    let passwords = PASSWORD.captures_iter(value).filter_map(|found| Some(found.get(1)?.range()));
    let labelled = LABEL.captures_iter(value).filter_map(|found| {
        let (before, start) = (&value[..found.get_match().start()], found.get_match().end());
        let is_default = before.ends_with("${") && value[start..].starts_with('-');
        let start = start + usize::from(is_default);
        let ends = |c| "&;,\"' ".contains(c) || is_default && c == '}';
        let range = start..value[start..].find(ends).map_or(value.len(), |length| start + length);
        (names_secret(&found[1]) && could_be_secret(&value[range.clone()])).then_some(range)
    });
    let shaped = WORD.find_iter(value).filter(|word| {
        let text = word.as_str();
        redact_credentials(text, Caution::Usual) != text || !is_path(value) && is_random(text)
    });
    let mut ranges: Vec<_> =
        passwords.chain(labelled).chain(shaped.map(|word| word.range())).collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

fn could_be_secret(text: &str) -> bool {
    let is_setting = [
        "true", "false", "none", "null", "oauth", "oauth2", "basic", "bearer", "disabled",
        "enabled",
    ]
    .contains(&text.to_ascii_lowercase().as_str());
    text.len() >= 4 && !is_setting && !is_path(text)
}

fn is_path(text: &str) -> bool {
    let rooted = ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start));
    // A key in base64 may start with a slash.
    let is_base64 = text.len() >= 32 && text.matches('/').count() < 3 && is_random(text);
    rooted && !is_base64 || text.get(1..3) == Some(":\\")
}

/// Hex is left alone: it is a digest, a commit or an id far more often than a key.
fn is_random(text: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let switches =
        text.as_bytes().windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    let has = |test: fn(&u8) -> bool| text.bytes().any(|byte| test(&byte));
    let mixed =
        has(u8::is_ascii_digit) && has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    text.len() >= 28 && mixed && switches * 5 >= text.len() * 2
}

/// Whether it only points at a secret that is kept elsewhere.
fn is_reference(text: &str) -> bool {
    let shell = text.strip_prefix('$').is_some_and(|name| name == name.to_ascii_uppercase());
    let found = references(text, if shell { Syntax::Shell } else { Syntax::Braces });
    let pointing = found.iter().map(|it| it.range.len() - it.default.map_or(0, str::len));
    !found.is_empty() && text.len() - pointing.sum::<usize>() < 4
}

/// Whether it is the stand-in that a README gives.
fn is_sample(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let bracketed = text.starts_with('<') && text.ends_with('>');
    bracketed
        || text.ends_with("...")
        || !is_random(text) && SAMPLE_WORDS.iter().any(|word| lower.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "u7Kd02LmQz9TxW4bN8vRc1YhJ5sGe3Pf6aZo";

    #[test]
    fn a_secret_is_masked_and_swapped_wherever_it_is_written() {
        for (label, value, shown) in [
            ("SERVICE_API_KEY", "KEY", "***"),
            ("--access-token", "KEY", "***"),
            ("Authorization", "Bearer KEY", "Bearer ***"),
            ("--header", "Authorization: Bearer KEY", "Authorization: Bearer ***"),
            ("", "--api-key=KEY", "--api-key=***"),
            ("-e", "PASSWORD=KEY", "PASSWORD=***"),
            (
                "DATABASE",
                "postgres://app:KEY@db.example/main",
                "postgres://app:***@db.example/main",
            ),
            (
                "",
                "https://a.example/mcp?a=1&apiKey=KEY&b=2",
                "https://a.example/mcp?a=1&apiKey=***&b=2",
            ),
            ("", "https://a.example/s/KEY/mcp", "https://a.example/s/***/mcp"),
            ("HEADERS", r#"{"X-Api-Key": "KEY"}"#, r#"{"X-Api-Key": "***"}"#),
            ("ANYTHING", "ghp_KEY", "***"),
            ("", "${TOKEN:-KEY}", "${TOKEN:-***}"),
            ("TOKEN", "${TOKEN:-KEY}", "***"),
        ] {
            let sifted = sift(label, &value.replace("KEY", KEY));
            assert_eq!(sifted.shown, shown);
            assert!(sifted.written.is_some() && !sifted.usable.contains(KEY), "{value}");
        }
        assert_eq!(
            sift("", "mysql://root:hunter2@db.example").shown,
            "mysql://root:***@db.example"
        );
    }

    #[test]
    fn references_samples_and_settings_are_not_secrets() {
        for (label, value) in [
            ("TOKEN", "${env:TOKEN}"),
            ("TOKEN", "$MY_TOKEN"),
            ("Authorization", "Bearer ${input:token}"),
            ("--header", "Authorization:${AUTH_HEADER}"),
            ("", "postgres://app:${PASSWORD}@db.example"),
            ("API_KEY", "<your key>"),
            ("API_KEY", "YOUR_API_KEY_HERE"),
            ("MAX_TOKENS", "100000"),
            ("TOKEN_LIMIT", "100000"),
            ("USE_AUTH", "true"),
            ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/key.json"),
            ("", "image@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"),
            ("", "@scope/a-rather-long-package-name-for-mcp2"),
        ] {
            let sifted = sift(label, value);
            assert_eq!((sifted.written, sifted.usable.as_str()), (None, value));
        }
    }

    #[test]
    fn a_decoy_keeps_the_prefix_and_the_length() {
        let real = format!("ghp_{KEY}");
        let fake = decoy(&real);
        assert!(fake.starts_with("ghp_") && fake.len() == real.len() && fake != real);
        assert!(!decoy("horse-battery-staple-correct-again").contains("horse"));
    }

    #[test]
    fn a_url_from_the_environment_keeps_only_its_host_and_plain_words() {
        let plain = "https://a.example:8443/api/v1/mcp?mode=fast";
        assert_eq!(stand_in("BASE_URL", plain), (plain.into(), false));
        let real = "https://someone@a.example/hooks/9f86d081884c7d65?sig=Zx81Qp0w";
        let fake = stand_in("WEBHOOK_URL", real).0;
        assert!(fake.starts_with("https://") && fake.contains("@a.example/hooks/"), "{fake}");
        for part in ["someone", "9f86d081884c7d65", "Zx81Qp0w"] {
            assert!(!fake.contains(part), "{fake}");
        }
    }

    #[test]
    fn of_the_users_environment_only_the_harmless_passes() {
        assert_eq!(stand_in("HOME", "/home/me"), ("/home/me".into(), false));
        assert_eq!(stand_in("LOG_LEVEL", "debug"), ("debug".into(), false));
        for (name, real) in [("DB_PW", "Tr0ub4dor&3"), ("PASSWORD", "swordfish")] {
            assert_ne!(stand_in(name, real).0, real);
        }
    }
}
