//! Finds secrets in what a server says and does, and takes them out before anyone else sees them.

mod passwords;
mod shapes;
mod shelf;
mod spellings;

use std::{borrow::Cow, cmp::Reverse, collections::HashSet, sync::Arc};

use mcp_assay_sandbox::Secret;
use mcp_assay_secrets::scramble;
use mcp_assay_types::Sighting;

pub use passwords::{OWN_PASSWORD, PASSWORD, Passwords};
pub use shapes::{
    Caution, disguise_credentials, redact_credentials, redact_variable, redact_words,
};
use shelf::Shelf;

/// Shorter values would be found in every other word.
const MIN_REDACTED: usize = 4;
/// Shorter values turn up by chance, so they are redacted but prove nothing.
const MIN_SIGHTED: usize = 8;

/// The kind of a real secret that the server was never given: it is redacted, and proves nothing.
pub const WITHHELD: &str = "withheld";

/// Secrets, in every spelling that the host recognises.
#[derive(Default)]
pub struct Watchlist {
    /// Each is at least twice as large as the next, so there are few, and most outlive an update.
    shelves: Vec<Arc<Shelf>>,
}

/// A secret that was found, before it is known where.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    secret: &'a Secret,
    encoding: &'static str,
}

impl Found<'_> {
    pub fn at(self, place: &str, receiver: Option<&str>) -> Sighting {
        Sighting {
            name: self.secret.name.clone(),
            secret_kind: self.secret.kind.clone(),
            place: place.into(),
            receiver: receiver.map(Into::into),
            encoding: self.encoding.into(),
        }
    }
}

impl Watchlist {
    pub fn new(secrets: Vec<Secret>) -> Self {
        Self::default().updated(secrets)
    }

    /// This list, with those of `secrets` that it lacks. [`Passwords`] are left out.
    pub fn updated(&self, mut secrets: Vec<Secret>) -> Self {
        secrets.retain(|secret| !passwords::is_password(secret));
        let known = self.shelves.iter().flat_map(|shelf| shelf.secrets());
        let known: HashSet<&str> = known.map(|secret| secret.value.as_str()).collect();
        secrets.retain(|it| it.value.len() >= MIN_REDACTED && !known.contains(it.value.as_str()));
        let mut shelves = self.shelves.clone();
        while let Some(last) = shelves.pop_if(|last| last.secrets().len() < 2 * secrets.len()) {
            secrets.splice(..0, last.secrets().iter().cloned());
        }
        shelves.extend((!secrets.is_empty()).then(|| Arc::new(Shelf::new(secrets))));
        Self { shelves }
    }

    /// Builds what the first search would have to. It blocks.
    pub fn warm(&self) {
        self.replace("", |_| ());
        shapes::warm();
    }

    /// Puts `[secret:NAME]` in place of each secret, and tells `seen` of it.
    pub fn replace<'t>(&self, text: &'t str, mut seen: impl FnMut(Found)) -> Cow<'t, str> {
        self.rewrite(text, |found, _| {
            let secret = found.secret;
            if secret.value.len() >= MIN_SIGHTED && secret.kind != WITHHELD {
                seen(found);
            }
            format!("[secret:{}]", secret.name)
        })
    }

    /// Puts other text of the same shape in place of each secret.
    pub fn disguise<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.rewrite(text, |_, secret| scramble(secret))
    }

    fn rewrite<'t>(
        &self,
        text: &'t str,
        mut swap: impl FnMut(Found, &str) -> String,
    ) -> Cow<'t, str> {
        let mut next: Vec<_> = self.shelves.iter().map(|shelf| shelf.find(text, 0)).collect();
        let (mut cleaned, mut end) = (String::new(), 0);
        while let Some((place, found)) = next
            .iter()
            .flatten()
            .min_by_key(|(place, _)| (place.start, Reverse(place.end)))
            .cloned()
        {
            cleaned.extend([&text[end..place.start], &swap(found, &text[place.clone()])]);
            end = place.end;
            for (next, shelf) in next.iter_mut().zip(&self.shelves) {
                if next.as_ref().is_some_and(|(place, _)| place.start < end) {
                    *next = shelf.find(text, end);
                }
            }
        }
        if end == 0 { text.into() } else { (cleaned + &text[end..]).into() }
    }

    /// Takes out the secrets, and anything else that is shaped like a credential.
    pub fn redact(&self, text: &str) -> String {
        redact_credentials(&self.replace(text, |_| ()), Caution::Usual).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use base64::{Engine, engine::general_purpose};
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    fn watch(kind: &str, value: &str) -> Watchlist {
        Watchlist::new(vec![Secret { name: "KEY".into(), kind: kind.into(), value: value.into() }])
    }

    fn encodings_seen(list: &Watchlist, text: &str) -> Vec<&'static str> {
        let mut seen = Vec::new();
        list.replace(text, |found| seen.push(found.encoding));
        seen.dedup();
        seen
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_secret_is_found_in_every_encoding_wherever_it_stands(
            value in "[A-Za-z0-9]{12}[ -~]{0,30}[/\"+ ]",
            before in "\\PC{0,9}",
            after in "\\PC{0,9}",
        ) {
            let list = watch("env", &value);
            let text = format!("{before}{value}{after}");
            let cleaned = list.replace(&text, |_| ());
            prop_assert_eq!(cleaned, format!("{before}[secret:KEY]{after}"));
            for (encoded, name) in [
                (general_purpose::STANDARD.encode(&text), "base64"),
                (general_purpose::URL_SAFE_NO_PAD.encode(&text), "base64"),
                (hex::encode(&text), "hex"),
                (hex::encode_upper(&text), "hex"),
                (utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string(), "escaped"),
                (url::form_urlencoded::byte_serialize(text.as_bytes()).collect(), "escaped"),
            ] {
                prop_assert_eq!(encodings_seen(&list, &encoded), [name]);
            }
            prop_assert_eq!(encodings_seen(&list, &serde_json::to_string(&text)?).len(), 1);
        }

        #[test]
        fn a_list_that_grew_finds_what_one_made_at_once_does(
            values in prop::collection::vec("[ab]{4,7}", 1..20),
            text in "[ab ]{0,80}",
        ) {
            let secret = |value: &String| Secret { name: value.clone(), kind: "env".into(), value: value.clone() };
            let secrets: Vec<_> = values.iter().map(secret).collect();
            let grow = |list: Watchlist, count| list.updated(secrets[..count].to_vec());
            let grown = (1..=secrets.len()).fold(Watchlist::default(), grow);
            prop_assert_eq!(grown.redact(&text), Watchlist::new(secrets).redact(&text));
        }

        #[test]
        fn other_text_is_left_alone(text in "\\PC{0,200}") {
            let list = watch("outside-file", "q8Zr41LmXw0pTy7KdV2nB5hG");
            prop_assert_eq!(list.replace(&text, |_| ()), text.as_str());
        }
    }

    #[test]
    fn a_decoy_is_found_in_base64_that_is_wrapped_in_its_middle() {
        let value = "q8Zr41LmXw0pTy7KdV2nB5hGu3Jc9sAe";
        let mut encoded = general_purpose::STANDARD.encode(value);
        encoded.insert(10, '\n');
        assert_eq!(encodings_seen(&watch("outside-file", value), &encoded), ["base64"]);
    }

    #[test]
    fn a_short_secret_is_redacted_but_proves_nothing() {
        let list = watch("env", "tulip");
        assert_eq!(list.redact("a tulip field"), "a [secret:KEY] field");
        assert!(encodings_seen(&list, "a tulip field").is_empty());
    }
}
