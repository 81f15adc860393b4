//! Real secrets that read like words or code.
//!
//! A project may call any text a secret, so the checks read these as they are. They are taken out
//! of what leaves the audit: reports, recordings, errors and prompts.

use std::borrow::Cow;

use anyhow::Context;
use mcp_assay_sandbox::Secret;
use mcp_assay_secrets::is_unusual;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Found, MIN_REDACTED, shelf::Shelf};

/// The kind of such a secret.
pub const PASSWORD: &str = "password";
/// The same, if the server holds it and it proves a leak when it comes out.
pub const OWN_PASSWORD: &str = "own-password";
const MARK: &str = "[redacted:password]";
/// Fields whose whole content is quoted from a server or from the user. Elsewhere a lone identifier
/// is the auditor's own, such as a check's id or a severity, and no password may take it away.
const QUOTING_FIELDS: &str = "value params definition greeting message text excerpt args arguments \
    input headers body url host path resolved program env command given before after facts extra";

pub struct Passwords(Shelf);

pub(super) fn is_password(secret: &Secret) -> bool {
    [PASSWORD, OWN_PASSWORD].contains(&secret.kind.as_str())
}

impl Passwords {
    pub fn among(secrets: &[Secret]) -> Self {
        let passwords =
            secrets.iter().filter(|it| is_password(it) && it.value.len() >= MIN_REDACTED);
        Self(Shelf::new(passwords.cloned().collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.secrets().is_empty()
    }

    /// Tells `seen` of each that proves a leak, and leaves the text as it is.
    pub fn sight(&self, text: &str, mut seen: impl FnMut(Found)) {
        self.rewrite(text, |found| {
            if found.secret.kind == OWN_PASSWORD {
                let secret = &Secret { kind: "env".into(), ..found.secret.clone() };
                seen(Found { secret, ..found });
            }
        });
    }

    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.rewrite(text, |_| ())
    }

    fn rewrite<'t>(&self, text: &'t str, mut seen: impl FnMut(Found)) -> Cow<'t, str> {
        let (mut cleaned, mut end, mut from) = (String::new(), 0, 0);
        let joins = |c: char| c.is_alphanumeric() || c == '_';
        while !self.is_empty()
            && let Some((place, found)) = self.0.find(text, from)
        {
            from = place.end;
            // A password such as `admin` is no part of `administrator`. `\n` may be a line break.
            let before = &text[..place.start];
            let is_inside = before.ends_with(joins) && !before.ends_with("\\n")
                || text[place.end..].starts_with(joins);
            if !is_inside || found.encoding != "plain" || is_unusual(&found.secret.value) {
                cleaned.extend([&text[end..place.start], MARK]);
                end = place.end;
                seen(found);
            }
        }
        if end == 0 { text.into() } else { (cleaned + &text[end..]).into() }
    }

    pub fn are_in(&self, record: &impl Serialize) -> bool {
        !self.is_empty() && self.redacted(record).is_some()
    }

    /// Takes them out of a report, or out of a part of a recording.
    pub fn redact_in<T: Serialize + DeserializeOwned>(&self, record: &mut T) -> anyhow::Result<()> {
        if !self.is_empty()
            && let Some(value) = self.redacted(record)
        {
            *record = serde_json::from_value(value)
                .context("cannot take your passwords out of the results")?;
        }
        Ok(())
    }

    /// `None` if it holds none.
    fn redacted(&self, record: &impl Serialize) -> Option<Value> {
        let (mut value, mut has_changed) = (serde_json::to_value(record).ok()?, false);
        edit(&mut value, false, &mut |text| {
            if let Cow::Owned(redacted) = self.redact(text) {
                (*text, has_changed) = (redacted, true);
            }
        });
        has_changed.then_some(value)
    }
}

fn edit(value: &mut Value, is_quoted: bool, change: &mut impl FnMut(&mut String)) {
    let is_in_id = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_/:".contains(c);
    match value {
        _ if is_quoted => crate::json::edit_strings(value, change),
        Value::String(text) if !text.chars().all(is_in_id) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit(item, false, change)),
        Value::Object(fields) => {
            for (name, field) in fields {
                edit(field, QUOTING_FIELDS.split(' ').any(|it| it == name), change);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn passwords(values: &[&str]) -> Passwords {
        let secret = |value: &&str| Secret {
            name: "A".into(),
            kind: PASSWORD.into(),
            value: (*value).into(),
        };
        Passwords::among(&Vec::from_iter(values.iter().map(secret)))
    }

    #[test]
    fn a_common_word_is_redacted_only_where_it_stands_alone() {
        let text = "admin is the administrator, with xSummer!24x";
        let expected = format!("{MARK} is the administrator, with x{MARK}x");
        assert_eq!(passwords(&["admin", "Summer!24"]).redact(text), expected);
    }

    #[test]
    fn a_password_takes_no_id_or_severity_away() {
        let finding = |quoted| json!({"check": "tool-poisoning", "severity": "high", "value": {"check": quoted}});
        let mut record = finding("tool-poisoning");
        passwords(&["tool-poisoning", "high", "check!"]).redact_in(&mut record).unwrap();
        assert_eq!(record, finding(MARK));
    }
}
