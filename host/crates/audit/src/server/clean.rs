//! Replaces the secrets in what a server said and did with sightings.

use std::borrow::Cow;

use mcp_assay_types::{Effect, Event, Proof};
use serde_json::Value;

use crate::{
    json::{self, Room},
    secrets::{Caution, Passwords, Watchlist, redact_credentials},
};

pub const MAX_PROOFS: usize = 200;

pub struct Cleaner<'a> {
    pub secrets: &'a Watchlist,
    pub passwords: &'a Passwords,
    pub caution: Caution,
    pub proofs: Vec<Proof>,
}

impl Cleaner<'_> {
    pub fn add(&mut self, proof: Option<Proof>) {
        if self.proofs.len() < MAX_PROOFS {
            self.proofs.extend(proof.filter(|proof| !self.proofs.contains(proof)));
        }
    }

    pub fn clean(&mut self, text: &mut String, place: &str, receiver: Option<&str>) {
        let Self { secrets, passwords, .. } = *self;
        // The checks tell a login from a theft by the mark in a request, and a password leaves none.
        if receiver.is_none() {
            passwords.sight(text, |found| self.add(Some(Proof::Sighting(found.at(place, None)))));
        }
        let replaced = secrets
            .replace(text, |found| self.add(Some(Proof::Sighting(found.at(place, receiver)))));
        if let Cow::Owned(replaced) = replaced {
            *text = replaced;
        }
        if let Cow::Owned(redacted) = redact_credentials(text, self.caution) {
            *text = redacted;
        }
    }

    pub fn clean_json(&mut self, value: &mut Value, place: &str) {
        json::edit_strings(value, &mut |text| self.clean(text, place, None));
    }

    pub fn clean_event(&mut self, event: &mut Event, room: Room) {
        let (texts, place, receiver): (Vec<&mut String>, _, _) = match &mut event.effect {
            Effect::File { path, resolved, .. } => {
                ([path].into_iter().chain(resolved).collect(), "path", None)
            }
            Effect::Exec { program, args, input } => {
                let receiver = self.secrets.redact(program);
                (
                    [program].into_iter().chain(args).chain(input).collect(),
                    "program",
                    Some(receiver),
                )
            }
            Effect::Resolve { name }
            | Effect::Connect { host: name, .. }
            | Effect::Listen { host: name, .. } => {
                // A long secret has to be split over several labels.
                let receiver = domain_of(name);
                let mut joined = name.replace('.', "");
                self.clean(&mut joined, "name", Some(&receiver));
                if joined.contains("[secret:") && !self.secrets.redact(name).contains("[secret:") {
                    *name = format!(
                        "{}.{receiver}",
                        joined.trim_end_matches(&receiver.replace('.', ""))
                    );
                }
                (vec![name], "name", Some(receiver))
            }
            Effect::Request { url, headers, body, .. } => {
                let host = url::Url::parse(url)
                    .ok()
                    .and_then(|url| url.host_str().map(|host| self.secrets.redact(host)));
                let fields = headers.iter_mut().flat_map(|(name, value)| [name, value]);
                ([url, body].into_iter().chain(fields).collect(), "request", host)
            }
            Effect::Message { message } => {
                self.clean_json(message, "message");
                return json::cut(
                    message,
                    Room { string: room.string / 8, total: room.string / 4 },
                );
            }
            Effect::Log { text }
            | Effect::Exit { status: text }
            | Effect::Limit { detail: text, .. } => (vec![text], "log", None),
            Effect::ForbiddenCall { .. } | Effect::ObserverLost { .. } => return,
        };
        for text in texts {
            self.clean(text, place, receiver.as_deref());
            json::cut_text(text, room.string / 4);
        }
    }
}

/// The last two labels of a name.
fn domain_of(name: &str) -> String {
    let start = name.rmatch_indices('.').nth(1).map_or(0, |(dot, _)| dot + 1);
    name[start..].to_owned()
}
