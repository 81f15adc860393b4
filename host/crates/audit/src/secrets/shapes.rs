//! Credentials that the host was never told of, known only by their shape.

use std::borrow::Cow;

use mcp_assay_secrets::{
    Context, FileKind, find, find_in_file, find_in_value, find_in_words, has_placeholder, rewrite,
    scramble,
};
use mcp_assay_types::payload::token::is_token;

const PLACEHOLDER: &str = "[redacted:credential]";

/// Compiles the patterns.
pub fn warm() {
    find("https://example.example/ token=warm", Context::Text);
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
    let mut found =
        find(text, if caution == Caution::Usual { Context::Output } else { Context::Text });
    // A probe must find its own token again.
    found.retain(|it| !is_token(&text[it.range.clone()]));
    if found.is_empty() {
        text.into()
    } else {
        rewrite(text, &found, |_, _| PLACEHOLDER.into()).into()
    }
}

/// The value of the variable `name`, without even a weak password.
pub fn redact_variable(name: &str, value: &str) -> String {
    rewrite(value, &find_in_value(name, value), |_, _| PLACEHOLDER.into())
}

/// A command line, without even a weak password.
pub fn redact_words(words: Vec<String>) -> Vec<String> {
    let found = words.iter().zip(find_in_words(&words));
    found.map(|(word, found)| rewrite(word, &found, |_, _| PLACEHOLDER.into())).collect()
}

/// Swaps each credential in the file at `path` for one of the same shape, so that a scanner still
/// finds it on its line.
pub fn disguise_credentials(path: &str, text: &str) -> String {
    let is_private = FileKind::of(path) <= FileKind::Settings;
    rewrite(text, &find_in_file(path, text), |_, secret| {
        // Samples must keep their look, or a scanner would take them for keys.
        match (has_placeholder(secret), is_private) {
            _ if is_token(secret) => secret.into(),
            (true, false) => secret.into(),
            (true, true) => secret.replace(char::is_alphanumeric, "x"),
            (false, _) => scramble(secret),
        }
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
        assert!(!disguise_credentials(".env", line).contains("Horse"));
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
        let disguised = disguise_credentials("a.js", &source);
        assert_eq!(disguised.len(), source.len());
        assert!(disguised.starts_with("key = 'ghp_") && !disguised.contains(RANDOM));
        assert!(disguised.ends_with("'\ntoken = process.env.TOKEN\n"));
        let report = r#""token": "q0ff4aa5813f""#;
        assert_eq!(disguise_credentials("report.json", report), report);
    }
}
