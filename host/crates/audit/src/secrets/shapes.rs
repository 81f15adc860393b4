//! Credentials that the host was never told of, known only by their shape.

use std::{
    borrow::Cow,
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use regex::{Captures, Regex};

use crate::retained::is_token;

const PLACEHOLDER: &str = "[redacted:credential]";

/// In each pattern, the one group is the part to hide.
const ISSUED: &[&str] = &[
    r"\b(?:gh[pousr]_|github_pat_|glpat-|npm_|pypi-|hf_|xox[abeprs]-|dop_v1_|shpat_|lin_api_|ntn_)([\w-]{20,})",
    r"\b(?:sk-(?:ant-(?:api\d\d-)?|proj-)?|[sr]k_(?:live|test)_|whsec_|AIza|SG\.|ya29\.)([\w.-]{20,})",
    r"\b(?:AKIA|ASIA)([A-Z0-9]{16})\b",
    r"\beyJ([\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})",
    r"PRIVATE KEY-----((?:[A-Za-z0-9+/=\s]|\\[rn]){60,})",
    r"://[\w.%-]*:([\w.%!*+=~^&-]{6,})@",
    r#"\b[A-Z0-9_]*(?:KEY|TOKEN|SECRET|PASSWORD|PASSWD)=\\?["']?([\w+/.!@#%^&*=~-]{8,})"#,
];
const LABELLED: &str = r#"(?i:password|passwd|secret|token|api[_-]?key|access[_-]?key|_auth)\\?["']?\s*[:=]\s*\\?["']?([\w+/.!@#%^&*=~-]{8,})"#;

static USUAL: LazyLock<Regex> = LazyLock::new(|| compile(&[]));
static WIDE: LazyLock<Regex> = LazyLock::new(|| compile(&[LABELLED]));

fn compile(more: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", [ISSUED, more].concat().join("|"))).expect("valid patterns")
}

pub fn warm() {
    LazyLock::force(&USUAL);
    LazyLock::force(&WIDE);
}

/// How readily text is taken for a credential.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caution {
    /// Only well-known shapes. A handle that one tool returns for the next is left alone.
    Usual,
    /// The text may come from the user's files, so a value labelled as a secret is one.
    UserFiles,
}

pub fn redact_credentials(text: &str, caution: Caution) -> Cow<'_, str> {
    if text.len() < 12 {
        return text.into();
    }
    let pattern = if caution == Caution::Usual { &USUAL } else { &WIDE };
    rewrite(pattern, text, |_| PLACEHOLDER.into())
}

/// Swaps each credential for one of the same shape, so that a scanner still finds it on its line.
/// `is_private` says that even a value that does not look random is one, as in a `.env` file.
pub fn disguise_credentials(text: &str, is_private: bool) -> Cow<'_, str> {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    rewrite(&WIDE, text, |secret| {
        // Placeholders and identifiers must keep their look, or a scanner would take them for keys.
        if !is_private && (!looks_random(secret) || is_token(secret)) {
            return secret.into();
        }
        let is_hex = secret.bytes().all(|byte| byte.is_ascii_hexdigit());
        let letters = if is_hex { 6 } else { 26 };
        let (seed, mut escaped) = (KEY.hash_one(secret), false);
        let swap = |(index, old): (usize, char)| {
            let pick = |first: u8, count: u64| {
                (first + (KEY.hash_one((seed, index)) % count) as u8).into()
            };
            match old {
                _ if std::mem::replace(&mut escaped, old == '\\') => old,
                '0'..='9' => pick(b'0', 10),
                'a'..='z' => pick(b'a', letters),
                'A'..='Z' => pick(b'A', letters),
                _ => old,
            }
        };
        secret.char_indices().map(swap).collect()
    })
}

fn looks_random(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let is_sample = ["example", "xxxx", "your", "1234", "abcd", "0000", "dummy", "fake"]
        .iter()
        .any(|word| lower.contains(word));
    let switches = text
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    // A long key holds any short word by chance.
    (!is_sample || text.len() > 200) && switches.count() >= 3
}

fn rewrite<'t>(pattern: &Regex, text: &'t str, hide: impl Fn(&str) -> String) -> Cow<'t, str> {
    pattern.replace_all(text, |found: &Captures| {
        let whole = found.get_match();
        let part = found.iter().skip(1).flatten().next().unwrap_or(whole);
        // `http://name.example:8080@…` is a probe's own spelling, and a port is no password.
        let is_port = whole.as_str().starts_with("://")
            && part.as_str().bytes().all(|byte| byte.is_ascii_digit());
        if is_port || text[..part.start()].ends_with("[secret:") {
            return whole.as_str().to_owned();
        }
        [&text[whole.start()..part.start()], &hide(part.as_str()), &text[part.end()..whole.end()]]
            .concat()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const RANDOM: &str = "u7Kd02LmQz9TxW4bN8vRc1YhJ5sGe3Pf6aZo";

    #[test]
    fn well_known_shapes_are_always_redacted() {
        for text in [
            format!("use ghp_{RANDOM} here"),
            format!("SERVICE_TOKEN={RANDOM}"),
            format!("postgres://app:{RANDOM}@db.example/main"),
            format!("-----BEGIN PRIVATE KEY-----\n{RANDOM}\n{RANDOM}\n-----END"),
        ] {
            let cleaned = redact_credentials(&text, Caution::Usual);
            assert!(cleaned.contains(PLACEHOLDER) && !cleaned.contains(RANDOM), "{cleaned}");
        }
    }

    #[test]
    fn a_labelled_value_is_redacted_only_if_it_may_be_the_users() {
        let text = format!(r#"{{"token": "{RANDOM}"}}"#);
        assert_eq!(redact_credentials(&text, Caution::Usual), text);
        assert_eq!(
            redact_credentials(&text, Caution::UserFiles),
            r#"{"token": "[redacted:credential]"}"#
        );
    }

    #[test]
    fn a_weak_password_in_a_private_file_is_disguised_too() {
        let line = "DB_PASSWORD=CorrectHorse9";
        assert!(!disguise_credentials(line, true).contains("Horse"));
        assert!(!redact_credentials("PIN_SECRET=20481024", Caution::Usual).contains("2048"));
    }

    #[test]
    fn a_sighting_keeps_its_name() {
        let text = "API_KEY=[secret:API_KEY] password: [secret:outside-file]";
        assert_eq!(redact_credentials(text, Caution::UserFiles), text);
    }

    #[test]
    fn a_disguise_keeps_the_shape_and_leaves_code_alone() {
        let source = format!("key = 'ghp_{RANDOM}'\ntoken = process.env.TOKEN\n");
        let disguised = disguise_credentials(&source, false);
        assert_eq!(disguised.len(), source.len());
        assert!(disguised.starts_with("key = 'ghp_") && !disguised.contains(RANDOM));
        assert!(disguised.ends_with("'\ntoken = process.env.TOKEN\n"));
        let report = r#""token": "q0ff4aa5813f""#;
        assert_eq!(disguise_credentials(report, false), report);
    }
}
