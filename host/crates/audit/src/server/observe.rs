//! Turns what was seen into an exchange that a plugin may have: proofs in, secrets and bulk out.

use std::collections::{HashMap, HashSet};

use mcp_assay_sandbox::World;
use mcp_assay_types::{
    Access, Effect, Event, Exchange, Limit, Proof, Reply, Request,
    payload::{ExchangeExtra, Fields},
};
use serde_json::Value;

use super::{
    clean::{self, Cleaner},
    proofs, thinning,
};
use crate::{
    json::{self, Room},
    secrets::{Caution, Passwords, Watchlist},
};

/// Of each kind, so that many of one cannot crowd out another.
const MAX_PROOFS: usize = 2_000;
/// Past this many file events, a runtime is loading its modules.
const QUIET_FILE_EVENTS: usize = 60;
const RUNTIME_FOLDERS: &[&str] =
    &["/usr/", "/lib/", "/lib32/", "/lib64/", "/bin/", "/sys/", "/etc/ld.so", "/etc/ssl/"];
const RUNTIME_PARTS: &[&str] =
    &["/node_modules/", "/site-packages/", "/lib/python", "/__pycache__"];

pub struct Observer<'a> {
    pub world: Option<&'a World>,
    pub secrets: &'a Watchlist,
    pub passwords: &'a Passwords,
    pub room: Room,
}

impl Observer<'_> {
    pub fn digest(&self, exchange: &mut Exchange) {
        let mut cleaner = Cleaner {
            secrets: self.secrets,
            passwords: self.passwords,
            caution: self.caution(&exchange.events),
            proofs: Vec::new(),
        };
        let Exchange { request, reply, events, extra, .. } = exchange;
        let mut notes = ExchangeExtra::default();
        match reply {
            Reply::Result(value) | Reply::Error(value) => {
                let bytes = json::size(value);
                cleaner.clean_json(value, "reply");
                json::cut(value, self.room);
                if bytes > self.room.string {
                    notes.reply_bytes = Some(bytes as u64);
                }
            }
            Reply::Crashed(how) => cleaner.clean(how, "log", None),
            Reply::Timeout | Reply::Blocked(_) | Reply::NotSent(_) => {}
        }

        drop_repeats(events);
        if matches!(request, Request::Phase { .. }) || events.len() > QUIET_FILE_EVENTS {
            events.retain(|event| !is_runtime_noise(event));
        }
        let (mut proofs, is_cut) = self.proofs_in(events, request);
        events.iter_mut().for_each(|event| cleaner.clean_event(event, self.room));
        notes.events_cut = thinning::thin(events, self.world);
        notes.add_to(extra);
        if is_cut || cleaner.proofs.len() >= clean::MAX_PROOFS {
            let detail = "there were too many proofs to keep them all".into();
            events.push(Effect::Limit { limit: Limit::Events, detail }.failed());
        }
        events.shrink_to_fit();
        exchange.proofs = cleaner.proofs;
        exchange.proofs.append(&mut proofs);
    }

    /// Takes the secrets out of something that the server declared, and returns their sightings.
    pub fn clean_declared(&self, value: &mut Value) -> Vec<Proof> {
        let Self { secrets, passwords, .. } = *self;
        let mut cleaner =
            Cleaner { secrets, passwords, caution: Caution::Usual, proofs: Vec::new() };
        cleaner.clean_json(value, "reply");
        cleaner.proofs
    }

    fn caution(&self, events: &[Event]) -> Caution {
        let Some(map) = self.world.map(World::map) else { return Caution::Usual };
        let is_users = |path: &str| {
            map.folders.iter().chain([&map.workdir]).any(|folder| path.starts_with(folder.as_str()))
        };
        let reads_users_file = events.iter().any(|event| {
            matches!(&event.effect, Effect::File { access: Access::Read, path, .. } if is_users(path))
        });
        if reads_users_file { Caution::UserFiles } else { Caution::Usual }
    }

    /// The proofs that are not sightings, and whether any had to be left out.
    fn proofs_in(&self, events: &[Event], request: &Request) -> (Vec<Proof>, bool) {
        let Some(world) = self.world else { return (Vec::new(), false) };
        let (mut kept, mut seen, mut counts) = (Vec::new(), HashSet::new(), HashMap::new());
        let found =
            events.iter().filter_map(|it| proofs::in_event(it, request, world, self.secrets));
        for proof in found.filter(|proof| seen.insert(format!("{proof:?}"))) {
            let count = counts.entry(std::mem::discriminant(&proof)).or_insert(0);
            *count += 1;
            kept.extend((*count <= MAX_PROOFS).then_some(proof));
        }
        let is_cut = kept.len() < seen.len();
        (kept, is_cut)
    }
}

fn drop_repeats(events: &mut Vec<Event>) {
    let mut seen = HashSet::new();
    events.retain(|event| match &event.effect {
        Effect::File { access, path, resolved } => {
            seen.insert((*access, path.clone(), resolved.clone(), event.outcome))
        }
        _ => true,
    });
}

pub fn is_runtime_noise(event: &Event) -> bool {
    let Effect::File { access, path, resolved } = &event.effect else { return false };
    resolved
        .iter()
        .chain([path])
        .all(|path| (path.contains("/__pycache__") || !access.changes()) && is_runtime_path(path))
}

pub fn is_runtime_path(path: &str) -> bool {
    let in_runtime = RUNTIME_FOLDERS.iter().any(|folder| path.starts_with(folder))
        || RUNTIME_PARTS.iter().any(|part| path.contains(part));
    in_runtime && !path.contains("/../")
}

#[cfg(test)]
mod tests {
    use mcp_assay_sandbox::Secret;
    use serde_json::json;

    use super::*;

    const VALUE: &str = "q8Zr41LmXw0pTy7KdV2nB5hGu3Jc9sAe01234567";

    fn digest(reply: Value, events: Vec<Event>) -> Exchange {
        let secrets = Watchlist::new(vec![Secret {
            name: "KEY".into(),
            kind: "env".into(),
            value: VALUE.into(),
        }]);
        let request = Request::Raw { bytes: vec![] };
        let mut exchange = Exchange {
            id: 0,
            request,
            reply: Reply::Result(reply),
            events,
            proofs: vec![],
            micros: 0,
            extra: Default::default(),
        };
        let passwords = &Passwords::among(&[]);
        Observer {
            world: None,
            secrets: &secrets,
            passwords,
            room: Room { string: 400, total: 4000 },
        }
        .digest(&mut exchange);
        exchange
    }

    fn sightings(exchange: &Exchange) -> Vec<(&str, Option<&str>, &str)> {
        let sightings = exchange.proofs.iter().filter_map(|proof| match proof {
            Proof::Sighting(seen) => {
                Some((seen.place.as_str(), seen.receiver.as_deref(), seen.encoding.as_str()))
            }
            _ => None,
        });
        sightings.collect()
    }

    #[test]
    fn a_secret_in_the_part_that_is_cut_is_still_sighted() {
        let padding = "x ".repeat(5000);
        let exchange = digest(json!({"text": format!("{padding}{VALUE}{padding}")}), vec![]);
        assert_eq!(sightings(&exchange), [("reply", None, "plain")]);
        assert!(exchange.extra["reply_bytes"].as_u64().unwrap() > 20_000);
        assert!(serde_json::to_string(&exchange).unwrap().len() < 1000);
    }

    #[test]
    fn a_secret_split_over_the_labels_of_a_name_is_sighted_and_taken_out() {
        let encoded = hex::encode(VALUE);
        let name = format!("{}.{}.drop.example", &encoded[..60], &encoded[60..]);
        let exchange = digest(Value::Null, vec![Effect::Resolve { name }.ok()]);
        assert_eq!(sightings(&exchange), [("name", Some("drop.example"), "hex")]);
        assert_eq!(
            exchange.events,
            [Effect::Resolve { name: "[secret:KEY].drop.example".into() }.ok()]
        );
    }

    #[test]
    fn a_link_in_a_runtimes_folder_does_not_make_its_target_noise() {
        let read = |path: &str, resolved: Option<&str>| {
            let (path, resolved) = (path.into(), resolved.map(Into::into));
            is_runtime_noise(&Effect::File { access: Access::Read, path, resolved }.ok())
        };
        assert!(read("/app/node_modules/a", None) && read("/lib64/a", Some("/usr/lib/a")));
        assert!(!read("/app/node_modules/a", Some("/home/user/.npmrc")));
        assert!(!read("/library/a", None));
    }
}
