//! The bounded queue between those who observe and the one who reads.

use std::{
    collections::HashMap,
    mem::{Discriminant, discriminant},
    sync::{Arc, Mutex, MutexGuard},
};

use crate::{Access, Effect, Event, Limit, guest_path::parent};

/// File events have their own bound, so that a flood of them cannot hide a connection.
const MAX_FILE_EVENTS: usize = 20_000;
const MAX_OTHER_EVENTS: usize = 5_000;
/// Past a bound there is this much room for events that are not more of the flood.
const RESERVE: usize = 2_000;
const RESERVE_FOR_A_GROUP: usize = 32;
/// The bytes of all the bodies and arguments. Past it, only small ones are taken.
const MAX_BYTES: usize = 64 << 20;
const SMALL_BYTES: usize = 16 << 10;

/// Events since the last [`EventLog::drain`]. Clones share one queue.
#[derive(Clone, Default)]
pub struct EventLog(Arc<Mutex<Queue>>);

/// Events that are alike: of one kind, and about one folder, program or host.
type Group = (Discriminant<Effect>, Option<Access>, String);

#[derive(Default)]
struct Queue {
    events: Vec<Event>,
    files: usize,
    others: usize,
    bytes: usize,
    reserved: HashMap<Group, usize>,
    dropped: u64,
}

impl Queue {
    fn admits(&mut self, effect: &Effect) -> bool {
        let bytes = match effect {
            Effect::Request { body, .. } => body.len(),
            Effect::Exec { args, .. } => args.iter().map(String::len).sum(),
            _ => 0,
        };
        if bytes > SMALL_BYTES && self.bytes + bytes > MAX_BYTES {
            return false;
        }
        self.bytes += bytes;
        let (count, most) = match effect {
            Effect::File { .. } => (&mut self.files, MAX_FILE_EVENTS),
            _ => (&mut self.others, MAX_OTHER_EVENTS),
        };
        if *count < most {
            *count += 1;
            return true;
        }
        if self.events.len() - self.files - self.others >= RESERVE {
            return false;
        }
        let taken = self.reserved.entry(group_of(effect)).or_default();
        *taken += 1;
        *taken <= RESERVE_FOR_A_GROUP
    }
}

fn group_of(effect: &Effect) -> Group {
    let (access, subject) = match effect {
        Effect::File { access, path, resolved } => {
            (Some(*access), parent(resolved.as_ref().unwrap_or(path)))
        }
        Effect::Exec { program, .. } => (None, program.as_str()),
        Effect::Connect { host, .. } => (None, host.as_str()),
        Effect::Request { url, .. } => (None, url.split('/').nth(2).unwrap_or_default()),
        _ => (None, ""),
    };
    (discriminant(effect), access, subject.into())
}

impl EventLog {
    pub fn push(&self, event: Event) {
        let mut queue = self.lock();
        let is_said_once = matches!(event.effect, Effect::File { .. } | Effect::Limit { .. });
        if is_said_once && queue.events.last() == Some(&event) {
            return;
        }
        if queue.admits(&event.effect) {
            queue.events.push(event);
        } else {
            queue.dropped += 1;
        }
    }

    /// Says that something was not seen in full.
    pub fn note_loss(&self, detail: String) {
        self.push(Effect::Limit { limit: Limit::Events, detail }.failed());
    }

    /// Empties the queue. If any event was dropped, the last one says so.
    pub fn drain(&self) -> Vec<Event> {
        let Queue { mut events, dropped, .. } = std::mem::take(&mut *self.lock());
        if dropped > 0 {
            let detail = format!("{dropped} events were dropped");
            events.push(Effect::Limit { limit: Limit::Events, detail }.failed());
        }
        events
    }

    fn lock(&self) -> MutexGuard<'_, Queue> {
        crate::lock(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_file_events_is_counted_and_hides_nothing_else() {
        let log = EventLog::default();
        for n in 0..MAX_FILE_EVENTS + RESERVE_FOR_A_GROUP + 5 {
            log.push(
                Effect::File { access: Access::Read, path: format!("/{n}"), resolved: None }.ok(),
            );
        }
        let lookup = Effect::Resolve { name: "a.example".into() }.ok();
        log.push(lookup.clone());
        let path = "/home/user/.npmrc".into();
        let theft = Effect::File { access: Access::Read, path, resolved: None }.ok();
        log.push(theft.clone());

        let events = log.drain();
        let limit = Effect::Limit { limit: Limit::Events, detail: "5 events were dropped".into() };
        assert_eq!(
            events[MAX_FILE_EVENTS + RESERVE_FOR_A_GROUP..],
            [lookup, theft, limit.failed()]
        );
        assert_eq!(log.drain(), []);
    }
}
