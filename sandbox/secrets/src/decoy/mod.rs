//! Decoys that a program accepts in place of a secret.
//!
//! Within one process, a secret always gets the same decoy, so that two places that must agree
//! still do. The key that decides it is random and never leaves the process.

mod google;
mod keys;
mod made_up;
mod rsa;
mod whole;

use std::{
    hash::{BuildHasher, RandomState},
    sync::LazyLock,
};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
pub use google::{GOOGLE_KEY_FILE, service_account};
pub use keys::{openssh_key, swap_certificates};
pub use made_up::{made_up, prefix_asked_for, with_prefix};
pub use whole::decoy_for_value;

use crate::rules::{is_hex, is_uuid, issuer_of, looks_random};

/// A decoy with fewer random characters could turn up by chance.
const MIN_RANDOM: usize = 16;
const DIGITS: &[u8] = b"0123456789";
const SMALL: &[u8] = b"abcdefghijklmnopqrstuvwxyz";
const CAPITALS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoy {
    pub text: String,
    /// The part of it to look for, which reads the same once a program has parsed it.
    pub watched: String,
}

impl From<String> for Decoy {
    fn from(text: String) -> Self {
        Self { watched: text.clone(), text }
    }
}

/// Numbers that depend on a seed and on this process.
struct Dice {
    seed: u64,
    rolls: u64,
}

static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);

impl Dice {
    fn new(seed: &str) -> Self {
        Self { seed: KEY.hash_one(seed), rolls: 0 }
    }

    fn roll(&mut self) -> u64 {
        self.rolls += 1;
        KEY.hash_one((self.seed, self.rolls))
    }

    fn pick(&mut self, alphabet: &[u8]) -> char {
        alphabet[(self.roll() % alphabet.len() as u64) as usize].into()
    }

    fn bytes<const N: usize>(&mut self) -> [u8; N] {
        std::array::from_fn(|_| self.roll() as u8)
    }
}

/// A decoy for one secret, as [`find`](crate::find) delimits it. It needs no quoting or escaping
/// that the secret did not need.
pub fn decoy(real: &str) -> Decoy {
    if real.starts_with("-----BEGIN ") {
        return keys::like(real);
    }
    signed_token(real).or_else(|| encoded_login(real)).unwrap_or_else(|| plain(real)).into()
}

fn plain(real: &str) -> String {
    let (prefix, tail) = real.split_at(prefix_length(real));
    let structural = |c: char| c.is_ascii_alphanumeric() || "-_.=:| ".contains(c);
    let mut shape: String = tail.chars().map(|c| if structural(c) { c } else { 'x' }).collect();
    let missing = MIN_RANDOM.saturating_sub(shape.matches(char::is_alphanumeric).count());
    let is_number = !tail.is_empty() && tail.bytes().all(|byte| byte.is_ascii_digit());
    shape.extend(if is_number { "0" } else { "x0X" }.chars().cycle().take(missing));
    let mut fake = scrambled(&shape, &mut Dice::new(real));
    if is_number {
        // JSON allows no zero in front.
        fake.replace_range(..1, "1");
    } else if is_uuid(tail) {
        fake.replace_range(14..15, "4");
        fake.replace_range(19..20, "a");
    } else if let Some(last) = fake.trim_end_matches('=').len().checked_sub(1)
        && fake.ends_with('=')
    {
        // Strict decoders of base64 want the unused bits to be zero.
        fake.replace_range(last..=last, "A");
    }
    format!("{prefix}{fake}")
}

/// Programs check a prefix such as `ghp_`, which says nothing of the key.
fn prefix_length(real: &str) -> usize {
    let by_look = || {
        let is_tag = |part: &&str| {
            let letters = part.strip_suffix(['_', '-']).unwrap_or_default();
            (2..=6).contains(&letters.len()) && letters.bytes().all(|it| it.is_ascii_lowercase())
        };
        let length =
            real.split_inclusive(['_', '-']).take(2).take_while(is_tag).map(str::len).sum();
        let tail: &str = &real[length..];
        if tail.len() >= 20 && looks_random(tail) { length } else { 0 }
    };
    issuer_of(real).map_or_else(by_look, |issuer| issuer.prefix.len())
}

/// Another text with the same prefix, punctuation, lines and classes of characters. It is for
/// showing where a secret is; a program gets a [`decoy`].
pub fn scramble(real: &str) -> String {
    if real.starts_with("-----BEGIN ") {
        return keys::scramble(real);
    }
    let (prefix, tail) = real.split_at(prefix_length(real));
    format!("{prefix}{}", scrambled(tail, &mut Dice::new(real)))
}

fn scrambled(shape: &str, dice: &mut Dice) -> String {
    let (prefix, shape) = shape.split_at(if shape.starts_with("0x") { 2 } else { 0 });
    let letters = if is_hex(shape) { 6 } else { 26 };
    let mut is_escaped = false;
    let swap = |old: char| match old {
        _ if std::mem::replace(&mut is_escaped, old == '\\') => old,
        '0'..='9' => dice.pick(DIGITS),
        'A'..='Z' => dice.pick(&CAPITALS[..letters]),
        _ if old.is_alphanumeric() => dice.pick(&SMALL[..letters]),
        _ => old,
    };
    prefix.chars().chain(shape.chars().map(swap)).collect()
}

/// A JSON Web Token that can be decoded, and that has not expired.
fn signed_token(real: &str) -> Option<String> {
    let [header, _, signature] = real.split('.').collect::<Vec<_>>()[..] else { return None };
    let header = URL_SAFE_NO_PAD.decode(header).ok().filter(|json| json.starts_with(b"{\""))?;
    let is_rsa = String::from_utf8_lossy(&header).contains("\"RS256\"");
    let header = format!(r#"{{"alg":"{}","typ":"JWT"}}"#, if is_rsa { "RS256" } else { "HS256" });
    let mut dice = Dice::new(real);
    let claims = format!(r#"{{"sub":"{:x}","exp":4102444800}}"#, dice.roll());
    let signature: Vec<u8> =
        (0..(signature.len() * 3 / 4).max(32)).map(|_| dice.roll() as u8).collect();
    let parts = [header.as_bytes(), claims.as_bytes(), &signature];
    Some(parts.map(|part| URL_SAFE_NO_PAD.encode(part)).join("."))
}

/// `user:password` in base64, as in HTTP's basic scheme.
fn encoded_login(real: &str) -> Option<String> {
    let login = String::from_utf8(STANDARD.decode(real).ok()?).ok()?;
    let is_login = login.contains(':') && login.bytes().all(|byte| byte.is_ascii_graphic());
    is_login.then(|| STANDARD.encode(plain(&login)))
}
