//! What the name of a variable, flag, header or field says of its value.

use super::{is_among, tables::*};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// It names something else, such as a path or an id.
    Setting,
    Unknown,
    /// A secret or a setting, as with `key` or `AUTH_GITLAB`.
    Ambiguous,
    Token,
    Password,
}

/// Whether a value with this name may be a secret, whatever it looks like.
pub fn is_secret_name(name: &str) -> bool {
    naming(name) >= Naming::Ambiguous
}

pub fn naming(name: &str) -> Naming {
    let words = name_words(name);
    let is = |at: usize, list| words.get(at).is_some_and(|word| is_among(word, list));
    let has_from = |from: usize, list| (from..words.len()).any(|at| is(at, list));
    if matches!(name, "PWD" | "OLDPWD") || has_from(0, PUBLIC_WORDS) {
        return Naming::Setting;
    }
    let of_word = |at: usize| {
        let ending = WORD_ENDINGS.split(' ').find(|ending| words[at].ends_with(ending));
        let (word, before) = (ending.unwrap_or(&words[at]), at.wrapping_sub(1));
        let naming = if is_among(word, PASSWORD_WORDS) {
            Naming::Password
        } else if is_among(word, TOKEN_WORDS) || word == "key" && is(before, KEY_KINDS) {
            Naming::Token
        } else if is_among(word, AMBIGUOUS_WORDS) {
            Naming::Ambiguous
        } else {
            return None;
        };
        Some(match naming {
            _ if is(before, SETTING_LEADS) && (at == 1 || word == "key") => Naming::Setting,
            _ if is(before, "page next") || has_from(at + 1, SETTING_WORDS) => Naming::Setting,
            // `TOKEN_GITLAB` holds a token, and `TOKEN_ROTATION` does not.
            _ if at + 1 < words.len() && !word.starts_with("passw") && !word.ends_with("key") => {
                Naming::Ambiguous
            }
            naming => naming,
        })
    };
    let otherwise = match is(words.len().wrapping_sub(1), SETTING_WORDS) {
        true => Naming::Setting,
        false => Naming::Unknown,
    };
    (0..words.len()).filter_map(of_word).max().unwrap_or(otherwise)
}

/// The words of `snake_case`, `kebab-case` or `camelCase`, in lower case and without digits.
pub fn name_words(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut last = ' ';
    for next in name.chars() {
        if next.is_ascii_alphabetic() {
            let goes_on =
                last.is_ascii_uppercase() || last.is_ascii_lowercase() && next.is_ascii_lowercase();
            match words.last_mut().filter(|_| goes_on) {
                Some(word) => word.push(next.to_ascii_lowercase()),
                None => words.push(next.to_ascii_lowercase().into()),
            }
        }
        last = next;
    }
    words
}
