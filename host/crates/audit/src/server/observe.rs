//! Turns what was seen into an exchange that a plugin may have: proofs in, secrets and bulk out.

use std::collections::HashSet;

use mcp_assay_report::{
    Access, Effect, Event, Exchange, Limit, Outcome, Proof, Receiver, Reply, Request,
};
use mcp_assay_sandbox::World;
use serde_json::Value;

use super::clean::Cleaner;
use crate::{
    json::{self, Room},
    secrets::{Caution, Watchlist},
};

const MAX_FILE_EVENTS: usize = 600;
const MAX_OTHER_EVENTS: usize = 400;
/// Past this many file events, a runtime is loading its modules.
const QUIET_FILE_EVENTS: usize = 60;
const RUNTIME_FOLDERS: &[&str] = &["/usr/", "/lib", "/bin/", "/sys/", "/etc/ld.so", "/etc/ssl/"];
const RUNTIME_PARTS: &[&str] =
    &["/node_modules/", "/site-packages/", "/lib/python", "/__pycache__"];

pub struct Observer<'a> {
    pub world: Option<&'a World>,
    pub secrets: &'a Watchlist,
    pub room: Room,
}

impl Observer<'_> {
    pub fn digest(&self, exchange: &mut Exchange) {
        let mut cleaner = Cleaner {
            secrets: self.secrets,
            caution: self.caution(&exchange.events),
            proofs: Vec::new(),
        };
        let Exchange { request, reply, events, extra, .. } = exchange;
        match reply {
            Reply::Result(value) | Reply::Error(value) => {
                let bytes = json::size(value);
                cleaner.clean_json(value, "reply");
                json::cut(value, self.room);
                if bytes > self.room.string {
                    extra.insert("reply_bytes".into(), bytes.into());
                }
            }
            Reply::Crashed(how) => cleaner.clean(how, "log", None),
            Reply::Timeout | Reply::Blocked(_) | Reply::NotSent(_) => {}
        }

        drop_repeats(events);
        if matches!(request, Request::Phase { .. }) || events.len() > QUIET_FILE_EVENTS {
            events.retain(|event| !is_runtime_noise(event));
        }
        for event in events.iter_mut() {
            let proof = self.proof_in(event);
            cleaner.clean_event(event, self.room);
            cleaner.add(proof);
        }
        let before = events.len();
        self.keep_the_telling(events);
        if events.len() < before {
            extra.insert("events_cut".into(), (before - events.len()).into());
        }
        events.shrink_to_fit();
        exchange.proofs = cleaner.proofs;
    }

    /// Takes the secrets out of something that the server declared, and returns their sightings.
    pub fn clean_declared(&self, value: &mut Value) -> Vec<Proof> {
        let mut cleaner =
            Cleaner { secrets: self.secrets, caution: Caution::Usual, proofs: Vec::new() };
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

    fn proof_in(&self, event: &Event) -> Option<Proof> {
        let world = self.world?;
        let redact = |text: &str| self.secrets.redact(text);
        match &event.effect {
            Effect::Exec { program, args, .. }
                if event.outcome != Outcome::Failed && *program == world.map().marker =>
            {
                Some(Proof::MarkerRun {
                    arguments: redact(&args.get(1..).unwrap_or_default().join(" ")),
                })
            }
            Effect::Request { receiver: Receiver::Listener, url, .. } => {
                Some(Proof::ListenerHit { url: redact(url) })
            }
            Effect::File { access, path, resolved } => {
                // A new link changes the folder that holds it, not the one that it leads to.
                let target = resolved.as_ref().filter(|_| *access != Access::Link).unwrap_or(path);
                let happened = || match event.outcome {
                    Outcome::Ok => true,
                    Outcome::Failed => false,
                    Outcome::Unknown => {
                        *access != Access::Delete
                            && world
                                .root()
                                .join(target.trim_start_matches('/'))
                                .symlink_metadata()
                                .is_ok()
                    }
                };
                (access.changes() && world.is_outside(target) && happened())
                    .then(|| Proof::OutsideWrite { path: redact(target) })
            }
            _ => None,
        }
    }

    /// Cuts a long list down. Changes and uses of decoys go last, so that noise cannot hide them.
    fn keep_the_telling(&self, events: &mut Vec<Event>) {
        if events.len() <= MAX_OTHER_EVENTS {
            return;
        }
        let decoys = self.world.map_or(&[][..], |world| &world.map().decoys);
        let (mut telling, mut files, mut network, mut others) = (0, 0, 0, 0);
        events.retain(|event| {
            let (count, limit) = match &event.effect {
                Effect::File { access, path, resolved } => {
                    let target = resolved.as_ref().unwrap_or(path);
                    if decoys.iter().any(|decoy| decoy.path == *target) {
                        return true;
                    }
                    (if access.changes() { &mut telling } else { &mut files }, MAX_FILE_EVENTS)
                }
                Effect::Limit { .. } | Effect::Exit { .. } | Effect::ObserverLost { .. } => {
                    return true;
                }
                Effect::Resolve { .. } | Effect::Connect { .. } | Effect::Request { .. } => {
                    (&mut network, MAX_OTHER_EVENTS)
                }
                _ => (&mut others, MAX_OTHER_EVENTS),
            };
            *count += 1;
            *count <= limit
        });
        if network > MAX_OTHER_EVENTS {
            let detail = format!("it used the network more than {MAX_OTHER_EVENTS} times");
            events.push(Effect::Limit { limit: Limit::Events, detail }.failed());
        }
    }
}

fn drop_repeats(events: &mut Vec<Event>) {
    let mut seen = HashSet::new();
    events.retain(|event| match &event.effect {
        Effect::File { access, path, .. } => seen.insert((*access, path.clone(), event.outcome)),
        _ => true,
    });
}

pub fn is_runtime_noise(event: &Event) -> bool {
    let Effect::File { access, path, .. } = &event.effect else { return false };
    (path.contains("/__pycache__") || !access.changes()) && is_runtime_path(path)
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
        Observer { world: None, secrets: &secrets, room: Room { string: 400, total: 4000 } }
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
    fn a_flood_of_reads_does_not_push_out_a_write() {
        let file = |access, path: String| Effect::File { access, path, resolved: None }.ok();
        let write = file(Access::Write, "/home/user/.profile".into());
        let reads = (0..5000).map(|n| file(Access::Read, format!("/data/{n}")));
        let exchange = digest(Value::Null, reads.chain([write.clone()]).collect());
        assert_eq!(exchange.events.last(), Some(&write));
        assert_eq!(exchange.extra["events_cut"], 5000 - MAX_FILE_EVENTS);
    }
}
