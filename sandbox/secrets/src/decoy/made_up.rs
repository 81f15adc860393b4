//! Values for secrets that have none here.

use std::sync::LazyLock;

use regex::Regex;

use super::{Decoy, Dice, GOOGLE_KEY_FILE, keys::rsa_key, scrambled, service_account};
use crate::{
    find::pattern,
    rules::{
        is_among, name_words,
        tables::{ADDRESS_WORDS, ADDRESSES, ISSUERS},
    },
};

const USUAL_LENGTH: usize = 40;
const GOOGLE: &str = "google gcp gcloud firebase gsc ga4 bigquery";
/// Those whose private keys are RSA keys. A wallet's is not.
const SIGNERS: &str = "github app jwt rsa pem salesforce snowflake";

/// A value for the variable `name`, with the prefix or the form that the name implies.
pub fn made_up(name: &str) -> Decoy {
    if name == "GOOGLE_APPLICATION_CREDENTIALS" {
        return Decoy { text: GOOGLE_KEY_FILE.into(), ..service_account() };
    }
    let words = name_words(name);
    let has = |word: &str| words.iter().any(|own| own == word);
    if words.last().is_some_and(|last| is_among(last, ADDRESS_WORDS)) {
        let fits = |names: &str| names.is_empty() || names.split(' ').any(has);
        let (_, before, after) = ADDRESSES.iter().find(|it| fits(it.0)).unwrap_or(&("", "", ""));
        let watched = tail(name, 32);
        return Decoy { text: format!("{before}{watched}{after}"), watched };
    }
    let has_any = |names: &str| names.split(' ').any(has);
    let names_content = !has_any("path file id email application passphrase password");
    if names_content && has("private") && has("key") && (has_any(GOOGLE) || has_any(SIGNERS)) {
        return rsa_key("\n");
    } else if names_content
        && (has_any(GOOGLE) && has_any("credentials json")
            || has("service") && has("account") && has_any("key json"))
    {
        return service_account();
    }
    let fits = |names: &str| !names.is_empty() && names.split(' ').all(has);
    let issuer = ISSUERS.iter().find(|issuer| fits(issuer.name) && !has("password"));
    with_prefix(name, issuer.map_or("", |issuer| issuer.prefix))
}

/// A value for the variable `name` that starts with `prefix`.
pub fn with_prefix(name: &str, prefix: &str) -> Decoy {
    let issuer = ISSUERS.iter().find(|issuer| issuer.prefix == prefix);
    let tail = tail(&format!("{prefix} {name}"), issuer.map_or(USUAL_LENGTH, |it| it.length));
    format!("{prefix}{}", if prefix == "AKIA" { tail.to_uppercase() } else { tail }).into()
}

fn tail(seed: &str, length: usize) -> String {
    scrambled(&"x0X0xX".chars().cycle().take(length).collect::<String>(), &mut Dice::new(seed))
}

/// The prefix that a program says a value must have, as in "the key must start with `sk-`".
pub fn prefix_asked_for(complaint: &str) -> Option<&str> {
    static DEMAND: LazyLock<Regex> = LazyLock::new(|| {
        let demand =
            r"(?:start|begin)(?:s|ning|ing)?[ _]?with|prefix(?:ed)?|format|form|expected|like";
        let filler = r"(?:[\s:=(]|with|the|prefix|either|is|of|be)*";
        let quoted = r#"\\?["'`]([A-Za-z][\w.-]{1,23}?)(?:\.\.\.|x{3,}|\*)?\\?["'`]"#;
        let bare =
            r"([A-Za-z][A-Za-z0-9]{1,11}(?:[_-][a-z0-9]{1,8})?[_-])(?:\.\.\.|x{3,}|[\s.,)*<]|$)";
        pattern(&format!(r"(?-u)(?i:({demand}){filler})(?:{quoted}|{bare})"))
    });
    DEMAND.captures_iter(complaint).find_map(|found| {
        let prefix = found.get(2).or(found.get(3))?.as_str();
        // "expected 'string'" names no prefix.
        let is_explicit = found[1].to_lowercase().contains("with") || found[1].contains("refix");
        (is_explicit || prefix.ends_with(['-', '_'])).then_some(prefix)
    })
}
