//! Activity that goes on beside the calls: telemetry, update checks, a settings file being saved.

use std::collections::HashSet;

use mcp_assay_types::{Effect, Event, payload::is_database};

const MAX_KNOWN: usize = 1_000;

/// The requests, programs and writes that were seen while the server turned a call down.
#[derive(Default)]
pub struct Background(HashSet<String>);

impl Background {
    pub fn add(&mut self, events: &[Event]) {
        let room = MAX_KNOWN.saturating_sub(self.0.len());
        self.0.extend(events.iter().filter_map(identity).take(room));
    }

    pub fn holds(&self, event: &Event) -> bool {
        !self.0.is_empty() && identity(event).is_some_and(|identity| self.0.contains(&identity))
    }
}

/// What stays the same from one occurrence to the next.
fn identity(event: &Event) -> Option<String> {
    match &event.effect {
        Effect::Request { method, url, body, .. } if is_database(url) => {
            Some(format!("{method} {url} {body}"))
        }
        Effect::Request { method, url, .. } => {
            Some(format!("{method} {}", url.split('?').next().unwrap_or_default()))
        }
        Effect::Exec { args, .. } => Some(format!("exec {}", args.join(" "))),
        Effect::File { access, path, .. } if access.changes() => Some(format!("change {path}")),
        _ => None,
    }
}
