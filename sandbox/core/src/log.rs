//! The bounded queue between those who observe and the one who reads.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::{Effect, Event, Limit};

/// File events have their own bound, so that a flood of them cannot hide a connection.
const MAX_FILE_EVENTS: usize = 20_000;
const MAX_OTHER_EVENTS: usize = 2_000;

/// Events since the last [`EventLog::drain`]. Clones share one queue.
#[derive(Clone, Default)]
pub struct EventLog(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    events: Vec<Event>,
    files: usize,
    dropped: u64,
}

impl EventLog {
    pub fn push(&self, event: Event) {
        let mut queue = self.lock();
        let is_file = matches!(event.effect, Effect::File { .. });
        if is_file && queue.events.last() == Some(&event) {
            return;
        }
        let full = if is_file {
            queue.files >= MAX_FILE_EVENTS
        } else {
            queue.events.len() - queue.files >= MAX_OTHER_EVENTS
        };
        if full {
            queue.dropped += 1;
        } else {
            queue.files += usize::from(is_file);
            queue.events.push(event);
        }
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
    use crate::Access;

    #[test]
    fn a_flood_of_file_events_is_counted_and_hides_nothing_else() {
        let log = EventLog::default();
        for n in 0..MAX_FILE_EVENTS + 5 {
            log.push(
                Effect::File { access: Access::Read, path: format!("/{n}"), resolved: None }.ok(),
            );
        }
        let lookup = Effect::Resolve { name: "a.example".into() }.ok();
        log.push(lookup.clone());

        let events = log.drain();
        let limit = Effect::Limit { limit: Limit::Events, detail: "5 events were dropped".into() };
        assert_eq!(events[MAX_FILE_EVENTS..], [lookup, limit.failed()]);
        assert_eq!(log.drain(), []);
    }
}
