//! What a value looks like.

use super::{Naming, is_among, is_secret_name, name_words, naming, tables::*};

/// Whether it switches between digits, capitals and small letters more often than names do.
pub fn looks_random(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_small = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
    let starts_word =
        |at: usize| bytes[at].is_ascii_uppercase() && is_small(at + 1) && is_small(at + 2);
    let switches = (1..bytes.len()).filter(|&at| {
        let (last, next) = (bytes[at - 1], bytes[at]);
        let changes_case = last.is_ascii_uppercase() != next.is_ascii_uppercase();
        last.is_ascii_alphanumeric()
            && next.is_ascii_alphanumeric()
            && (last.is_ascii_digit() != next.is_ascii_digit()
                || changes_case && !starts_word(at) && !starts_word(at - 1))
    });
    switches.count() * 5 >= bytes.len().max(20)
}

/// Whether it can be taken out of any text without taking ordinary words or code with it.
pub fn is_distinct(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let has_letters = text.bytes().any(|byte| byte.is_ascii_alphabetic());
    let is_numbered = digits >= if has_letters { 3 } else { 10 } && !text.contains(['.', '(']);
    text.len() >= 8
        && !text.contains(char::is_whitespace)
        && !is_path(text)
        && (is_numbered || looks_random(text) || longest_run(text) >= 32)
}

/// Whether it is a key, or a word with a digit or a sign, as passwords are and names seldom are.
pub fn is_key_like(text: &str) -> bool {
    let is_mixed = text.contains(char::is_alphabetic)
        && text.contains(|c: char| c.is_ascii_digit())
        && !text.contains(['.', '_', '/']);
    is_distinct(text) || is_word(text) && (is_mixed || has_password_sign(text))
}

/// Whether it is a word with a sign, as `Summer!24` is.
pub fn has_password_sign(text: &str) -> bool {
    is_word(text) && text.starts_with(char::is_alphanumeric) && text.contains(PASSWORD_SIGNS)
}

/// Long enough for a password, and neither a phrase nor a template or a pattern.
fn is_word(text: &str) -> bool {
    text.len() >= 8 && !text.contains(|c: char| c.is_whitespace() || "()[]{}<>\\|".contains(c))
}

/// Whether it would not turn up in a text by chance, as `postgres` would.
pub fn is_unusual(text: &str) -> bool {
    is_key_like(text) || text.len() >= 16
}

/// Whether nothing but a generator can have made it. That is enough to report it as a written key.
pub fn is_generated(text: &str) -> bool {
    // Such as `sha2-nistp256-cert`. The groups of a UUID have no letter past `f`.
    let is_phrase =
        || text.matches('-').count() >= 2 && !text.contains(char::is_uppercase) && !is_hex(text);
    looks_random(text)
        && text.matches(['_', '.', '/', ':']).count() * 8 <= text.len()
        && !text.contains(['{', '<', '(', '[', '\\'])
        && !is_phrase()
        && !has_placeholder(text)
}

/// The issuer whose prefix `text` has, if what follows is no phrase.
pub fn issuer_of(text: &str) -> Option<&'static Issuer> {
    let issuer = ISSUERS.iter().find(|issuer| text.starts_with(issuer.prefix))?;
    let tail = &text[issuer.prefix.len()..];
    // A name such as `hf_downloadModelSnapshot` has a long run too, but no digit and few capitals.
    let run = longest_run(tail);
    let is_unbroken = run >= 30 || run >= 16 && !tail.contains(char::is_lowercase);
    let is_numbered = run >= 16 && tail.contains(|c: char| c.is_ascii_digit());
    (tail.len() >= 16 && (is_unbroken || is_numbered || looks_random(tail))).then_some(issuer)
}

fn longest_run(text: &str) -> usize {
    text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::len).max().unwrap_or(0)
}

/// Whether it has the prefix of a token that its issuer wants kept secret, and a generated rest.
pub fn is_private_token(word: &str) -> bool {
    issuer_of(word).is_some_and(|issuer| {
        issuer.grade == Grade::Private && is_generated(&word[issuer.prefix.len()..])
    })
}

/// Whether it is what a README gives in place of a secret.
pub fn is_placeholder(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let rest = PLACEHOLDER_WORDS
        .split_whitespace()
        .fold(lower.clone(), |rest, word| rest.replace(word, " "));
    let is_phrase = rest != lower
        && !text.contains(|c: char| c.is_ascii_digit())
        && (!rest.contains(char::is_alphabetic) || rest.split(' ').any(is_secret_name));
    is_phrase
        || text.starts_with('<') && text.ends_with('>')
        || ["...", "EXAMPLE", "EXAMPLEKEY"].iter().any(|end| text.ends_with(end))
        || ["xxxxxx", "***"].iter().any(|run| lower.contains(run))
        || is_among(&lower, "password pass token secret xxx xxxx")
}

/// Whether a person seems to have typed it. That is too little to let it through, but enough to
/// raise no alarm over it.
pub fn has_placeholder(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let mut signs = PLACEHOLDER_WORDS.split_whitespace().chain(TYPED_RUNS.split(' '));
    // A long key holds any short word by chance.
    text.len() <= 200 && signs.any(|sign| lower.contains(sign))
}

/// Whether the value of `name` is a switch, a version, a path, a way to log in or a coin.
pub fn is_setting(name: &str, text: &str) -> bool {
    let number = text.trim_start_matches(['^', '~', '>', '<', '=', 'v']);
    let mut parts = number.split(['.', '-', '+']);
    let is_number = |part: &str| part.len() <= 4 && part.parse::<u16>().is_ok();
    let is_version = number.contains('.') && parts.by_ref().take(2).all(is_number);
    is_version && !looks_random(text)
        || is_among(&text.to_ascii_lowercase(), SETTING_VALUES)
        || is_method(name, text)
        || is_coin(name, text)
        || is_path(text) && !is_rooted_password(name, text)
}

/// As in `--auth service-account`.
fn is_method(name: &str, text: &str) -> bool {
    let lower = text.to_ascii_lowercase().replace("oauth2", "oauth");
    let is_pair = text.matches('-').count() == 1 && lower == text;
    lower.bytes().all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte))
        && (is_pair || METHOD_WORDS.split_ascii_whitespace().any(|word| lower.contains(word)))
        && name_words(name).last().is_some_and(|word| is_among(word, CHOICE_WORDS))
}

/// A `token` may be a currency, given by its symbol or by its contract's address.
fn is_coin(name: &str, text: &str) -> bool {
    let is_symbol = text.len() <= 6 && text.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_address = text.strip_prefix("0x").is_some_and(|hex| hex.len() == 40 && is_hex(hex));
    (is_symbol || is_address)
        && name_words(name).last().is_some_and(|word| is_among(word, "token tokens"))
}

/// Nobody keeps a password in a file at the root.
fn is_rooted_password(name: &str, text: &str) -> bool {
    text.rfind('/') == Some(0) && naming(name) == Naming::Password
}

pub fn is_path(text: &str) -> bool {
    let is_file = text.rsplit_once('.').is_some_and(|(_, ending)| is_among(ending, FILE_ENDINGS));
    // A key in base64 may start with a slash.
    let is_rooted = text.strip_prefix('/').is_some_and(|rest| {
        let top = rest.split_once('/').map_or("", |(top, _)| top);
        is_plain_word(top) && top.len() >= 3 || top == "Users" || !looks_random(text)
    });
    is_rooted && !text.contains(['!', '#', '^', '&'])
        || ["./", "../", "~/"].iter().any(|start| text.starts_with(start))
        || text.get(1..3) == Some(":\\")
        || is_file && !text.contains([':', '=', ' '])
}

/// A short word in lower case, a small number, or both, as in `v2`.
pub fn is_plain_word(text: &str) -> bool {
    let letters = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let most_digits = if letters.is_empty() { 5 } else { 2 };
    letters.len() <= 12
        && letters.bytes().all(|byte| byte.is_ascii_lowercase())
        && text.len() - letters.len() <= most_digits
}

/// Whether it only points at a secret that is kept elsewhere, or marks where one was.
pub fn is_reference(text: &str) -> bool {
    let is_variable = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
    };
    // `${TOKEN:-value}` holds a value of its own.
    let has_default = text.split_once(":-").is_some_and(|(_, default)| default.len() > 4);
    text.strip_prefix('$').is_some_and(is_variable)
        || text.strip_prefix('%').and_then(|it| it.strip_suffix('%')).is_some_and(is_variable)
        || text.starts_with("${") && !has_default
        || text.starts_with('{') && text.ends_with('}') && !text.contains('"')
        || ["$(", "{{", "%(", "%s", "#{"].iter().any(|start| text.starts_with(start))
        || ["[secret:", "[redacted"].iter().any(|mark| text.contains(mark))
}

pub fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

pub fn is_uuid(text: &str) -> bool {
    is_hex(text) && text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}
