//! What the name of a variable, flag, header or field says of its value.

use super::{is_among, tables::*};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// It names something else, such as a path or an id.
    Setting,
    Unknown,
    /// It has a secret's word, but suggests a setting, as `TOKEN_MODE` and `PRIMARY_KEY` do.
    Qualified,
    /// A secret or a setting, as with `key` or `AUTH_GITLAB`.
    Ambiguous,
    Token,
    Password,
}

/// Whether a value with this name may be a secret, whatever it looks like.
pub fn is_secret_name(name: &str) -> bool {
    // The id of an access key is half of a login.
    naming(name) >= Naming::Ambiguous || name_words(name).concat().ends_with("accesskeyid")
}

/// Whether the name speaks of a password or a token, and not just of a `key` or a `session`.
pub fn is_credential_name(name: &str) -> bool {
    let is_telling = |word: &String| of_word(stem(word)) >= Some(Naming::Token);
    match naming(name) {
        Naming::Ambiguous => name_words(name).iter().any(is_telling),
        naming => naming >= Naming::Token,
    }
}

pub fn naming(name: &str) -> Naming {
    let words = name_words(name);
    let is = |at: usize, list| words.get(at).is_some_and(|word| is_among(word, list));
    let has_from = |from: usize, list| (from..words.len()).any(|at| is(at, list));
    let is_public =
        has_from(0, PUBLIC_WORDS) || (0..words.len()).any(|at| is(at, "pub") && is(at + 1, "key"));
    if name == "PWD" || is_public && !has_from(0, PRIVATE_WORDS) {
        return Naming::Setting;
    }
    let in_place = |at: usize| {
        let (word, before) = (stem(&words[at]), at.wrapping_sub(1));
        let is_key = word == "key";
        let naming = if is_key && is(before, KEY_KINDS) { Naming::Token } else { of_word(word)? };
        let is_led = at == 1 && is(before, SETTING_LEADS)
            || (is_key || word == "token") && is(before, HANDLE_LEADS)
            || is_key && is(before, KEY_LEADS);
        Some(match naming {
            // A vault's secret id is a password.
            _ if word == "secret" && is(at + 1, "id") => Naming::Ambiguous,
            _ if is_led || has_from(at + 1, SETTING_WORDS) => Naming::Qualified,
            _ if at + 1 == words.len() || word.starts_with("passw") => naming,
            _ if word.ends_with("key") && !has_from(at + 1, OWNER_WORDS) => naming,
            // `TOKEN_GITLAB` holds a token, and `TOKEN_ROTATION` does not.
            _ => Naming::Ambiguous,
        })
    };
    let last = words.len().wrapping_sub(1);
    let otherwise = match is(last, SETTING_WORDS) || is(last, OWNER_WORDS) {
        true => Naming::Setting,
        false => Naming::Unknown,
    };
    (0..words.len()).filter_map(in_place).max().unwrap_or(otherwise)
}

/// `password` for `pgpassword`.
fn stem(word: &str) -> &str {
    let ending = |list: &'static str| list.split_ascii_whitespace().find(|it| word.ends_with(it));
    ending(WORD_ENDINGS).filter(|_| ending(OTHER_ENDINGS).is_none()).unwrap_or(word)
}

fn of_word(word: &str) -> Option<Naming> {
    let lists = [
        (PASSWORD_WORDS, Naming::Password),
        (TOKEN_WORDS, Naming::Token),
        (AMBIGUOUS_WORDS, Naming::Ambiguous),
    ];
    lists.into_iter().find(|(list, _)| is_among(word, list)).map(|(_, naming)| naming)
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
