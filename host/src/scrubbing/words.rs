//! Secrets that are written in a command line or an address.

use std::cmp::Reverse;

use mcp_assay_audit::{Caution, redact_credentials};
use mcp_assay_secrets::find_in_words;

use super::secrets::Scrubbed;

pub fn scrub(words: &[String]) -> Vec<Scrubbed> {
    words.iter().zip(find_in_words(words)).map(|(word, found)| Scrubbed::new(word, found)).collect()
}

/// The words, with a mask for each secret.
pub fn masked(words: &[String]) -> Vec<String> {
    scrub(words).into_iter().map(|word| word.shown).collect()
}

/// Takes a command's secrets out of the auditor's own messages, which may quote it. It hides weak
/// passwords too, so it is not for text that a check reads.
#[derive(Clone)]
pub struct Mask {
    /// Names and values, the longest first.
    secrets: Vec<(String, String)>,
}

impl Mask {
    /// `name` is for the secrets that no flag or variable names.
    pub fn new(name: &str, words: &[String]) -> Self {
        let mut secrets = Vec::new();
        for (word, found) in words.iter().zip(find_in_words(words)) {
            secrets.extend(
                found.into_iter().map(|it| {
                    (it.name.unwrap_or_else(|| name.to_owned()), word[it.range].to_owned())
                }),
            );
        }
        secrets.sort_by_key(|(_, value)| Reverse(value.len()));
        Self { secrets }
    }

    pub fn secrets(&self) -> &[(String, String)] {
        &self.secrets
    }

    pub fn apply(&self, text: &str) -> String {
        let hide = |text: String, (_, value): &(String, String)| text.replace(value, "***");
        let long = self.secrets.iter().filter(|(_, value)| value.len() >= 4);
        redact_credentials(&long.fold(text.into(), hide), Caution::Usual).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_quotes_a_command_loses_even_a_weak_password() {
        let words = ["server", "--password", "correct horse"].map(String::from);
        assert_eq!(masked(&words), ["server", "--password", "***"]);
        let message = Mask::new("argument", &words).apply("there is no file correct horse here");
        assert_eq!(message, "there is no file *** here");
    }
}
