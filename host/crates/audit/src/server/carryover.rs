//! Whether a server has left anything behind that its next start would find.

use std::collections::BTreeSet;

use mcp_assay_sandbox::guest_path::{normalise, within};
use mcp_assay_types::{Access, Effect, Event, Limit, Outcome};

use super::observe::{is_runtime_noise, is_runtime_path};

const MAX_CONSULTED: usize = 1024;

#[derive(Default)]
pub struct Carryover {
    /// The paths that it used or tried while it started, and whether it listed each.
    consulted: BTreeSet<(String, bool)>,
    exists: bool,
}

impl Carryover {
    pub fn exists(&self) -> bool {
        self.exists
    }

    pub fn note_start(&mut self, events: &[Event], granted: &[String]) {
        // Servers check that their folders exist, and probes try to move those.
        let is_routine = |(access, path): &(Access, String)| {
            *access == Access::Stat && granted.iter().any(|folder| within(folder, path))
        };
        let uses = events.iter().flat_map(uses).filter(|used| !is_routine(used));
        self.consulted.extend(uses.map(|(access, path)| (path, access == Access::List)));
        if self.consulted.len() > MAX_CONSULTED {
            *self = Self { exists: true, ..Self::default() };
        }
        self.note(events);
    }

    pub fn note(&mut self, events: &[Event]) {
        let is_consulted = |changed: &str| {
            self.consulted
                .iter()
                .any(|(path, listed)| within(path, changed) || *listed && within(changed, path))
        };
        // A look at a runtime's files is not kept, so any change among them may count.
        let counts = |(access, path): (Access, String)| {
            access.changes() && (is_consulted(&path) || is_runtime_path(&path))
        };
        let mut done =
            events.iter().filter(|event| event.outcome != Outcome::Failed).flat_map(uses);
        self.exists = self.exists || events.iter().any(is_blind_spot) || done.any(counts);
    }
}

fn is_blind_spot(event: &Event) -> bool {
    matches!(event.effect, Effect::Limit { limit: Limit::Events, .. } | Effect::ObserverLost { .. })
}

fn uses(event: &Event) -> Vec<(Access, String)> {
    match &event.effect {
        Effect::File { access, path, resolved } if !is_runtime_noise(event) => {
            resolved.iter().chain([path]).map(|path| (*access, normalise(path))).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(access: Access, path: &str) -> Effect {
        Effect::File { access, path: path.into(), resolved: None }
    }

    #[test]
    fn only_a_change_to_what_the_start_looked_at_carries_over() {
        for (looked, changed, expected) in [
            ((Access::Stat, "/home/a/.seen"), file(Access::Write, "/home/a/.seen").ok(), true),
            ((Access::Read, "/home/a/.b/c"), file(Access::Rename, "/home/a/.b").ok(), true),
            ((Access::List, "/data"), file(Access::Mkdir, "/data/new").ok(), true),
            ((Access::Stat, "/srv"), file(Access::Write, "/srv/new").ok(), false),
            ((Access::Stat, "/data"), file(Access::Rename, "/data").ok(), false),
            ((Access::Read, "/data/a"), file(Access::Write, "/data/a").failed(), false),
            ((Access::Read, "/data/a"), file(Access::Read, "/data/a").ok(), false),
        ] {
            let mut carryover = Carryover::default();
            carryover.note_start(&[file(looked.0, looked.1).failed()], &["/data".into()]);
            carryover.note(std::slice::from_ref(&changed));
            assert_eq!(carryover.exists(), expected, "{looked:?} {changed:?}");
        }
    }

    #[test]
    fn what_could_not_be_followed_is_taken_to_carry_over() {
        for (event, expected) in [
            (file(Access::Write, "/home/a/.cache/node_modules/seen").ok(), true),
            (file(Access::Write, "/app/__pycache__/a.pyc").ok(), false),
            (Effect::Limit { limit: Limit::Events, detail: String::new() }.failed(), true),
            (Effect::ObserverLost { reason: String::new() }.failed(), true),
        ] {
            let mut carryover = Carryover::default();
            carryover.note(std::slice::from_ref(&event));
            assert_eq!(carryover.exists(), expected, "{event:?}");
        }
    }
}
