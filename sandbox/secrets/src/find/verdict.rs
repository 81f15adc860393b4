//! Whether a value is a secret, given its name and where it stands.

use std::ops::Range;

use super::{Context, Found, urls};
use crate::rules::{
    Naming, has_password_sign, is_distinct, is_hex, is_key_like, is_placeholder, is_reference,
    is_setting, is_uuid, looks_random, naming,
};

pub fn scheme_length(value: &str) -> usize {
    let is_scheme = |word: &&str| {
        ["bearer", "basic", "token", "apikey", "bot"].iter().any(|it| word.eq_ignore_ascii_case(it))
    };
    value.split_once(' ').map(|(word, _)| word).filter(is_scheme).map_or(0, |word| word.len() + 1)
}

/// Adds `text[value]` to `found` if it is a secret under this name.
pub fn judge(
    text: &str,
    value: Range<usize>,
    name: &str,
    context: Context,
    found: &mut Vec<Found>,
) {
    let scheme = scheme_length(&text[value.clone()]);
    let range = value.start + scheme..value.end;
    let word = &text[range.clone()];
    // The parts of an address or of JSON are judged one by one.
    if word.contains("://") || word.starts_with(['{', '[']) && word.contains('"') {
        if urls::is_webhook(name) {
            urls::find_in_named_webhook(text, range, found);
        }
        return;
    }
    let naming = match naming(name) {
        Naming::Unknown | Naming::Ambiguous if scheme > 0 && is_distinct(word) => Naming::Token,
        naming => naming,
    };
    let is_one_word = !word.contains(char::is_whitespace);
    let is_key = word.len() >= 16 && is_one_word && looks_random(word);
    let is_count = word.len() <= 7 && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_secret = match (naming, context) {
        (Naming::Setting, _) => false,
        (Naming::Unknown, _) => context == Context::Settings && is_key && may_be_key(word),
        (Naming::Qualified, Context::Settings) => {
            is_key || is_uuid(word) || has_password_sign(word)
        }
        // Data is full of ids and digests, which are shorter or in hex.
        (Naming::Qualified, Context::Data) => is_key && word.len() >= 40 && !is_hex(word),
        (Naming::Qualified, _) => false,
        (Naming::Ambiguous, Context::Settings) => {
            let is_cookie = |pair: &str| pair.contains('=') && is_distinct(pair);
            is_distinct(word)
                || has_password_sign(word)
                || word.len() >= 12 && !word.contains([' ', '.', ',', '_'])
                || word.split("; ").any(is_cookie)
        }
        (Naming::Ambiguous, _) => is_key && !is_uuid(word),
        (Naming::Token, _) if is_count => false,
        (_, Context::Settings) => true,
        (_, Context::Data) => is_one_word,
        (Naming::Password, Context::Text) => is_one_word && word.len() >= 8,
        // A constant may hold the name of a variable, a field or an action.
        (Naming::Password, Context::Setup) if is_one_word && word.len() >= 8 => {
            let is_built = word.starts_with(['$', '%']) || word.contains(['(', '{', '\\']);
            is_distinct(word) || !is_built && (is_key_like(word) || !names_secret(word))
        }
        (Naming::Password, Context::Code) | (_, Context::Setup | Context::Text) => {
            is_key_like(word)
        }
        _ => is_distinct(word),
    };
    if is_secret
        && word.len() >= 4
        && !is_setting(if scheme > 0 { "" } else { name }, word)
        && !is_reference(word)
        && !is_placeholder(word)
    {
        let is_certain = naming >= Naming::Token || naming == Naming::Ambiguous && is_key;
        found.push(Found::new(range, is_certain));
    }
}

/// [`judge`], for a value whose name is reported with it.
pub fn judge_named(
    text: &str,
    value: Range<usize>,
    name: &str,
    context: Context,
    found: &mut Vec<Found>,
) {
    let before = found.len();
    judge(text, value, name, context, found);
    for it in &mut found[before..] {
        it.name = Some(name.into()).filter(|_| !looks_random(name));
    }
}

fn names_secret(word: &str) -> bool {
    naming(word) >= Naming::Qualified
}

/// Whether a random word with no telling name is more than an id, a commit or a digest.
fn may_be_key(word: &str) -> bool {
    let is_encoded =
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=".contains(&byte));
    let parts = word.matches(['-', '_', '/']).count();
    match is_hex(word) {
        true => word.len() >= 32 && parts == 0,
        false => is_encoded && (20..=512).contains(&word.len()) && parts * 8 <= word.len(),
    }
}
