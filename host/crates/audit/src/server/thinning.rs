//! Bounds the events of one exchange, so that a flood hides nothing that a judge looks for.
//!
//! Secrets and proofs are taken from all events first. Each class of event then has its own room.
//! Routine ones are thinned out freely; the loss of any other is a `Limit` event.

use std::collections::{BTreeMap, HashSet};

use mcp_assay_sandbox::{World, guest_path::within};
use mcp_assay_types::{Access, Effect, Event, Limit, Outcome, payload::token::has_token};

use super::observe::is_runtime_path;

/// The room of each routine class. A list that is no longer is left as it is.
const ROUTINE: usize = 600;
const TELLING_FILES: usize = 2_000;
const TELLING_OTHERS: usize = 1_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// A look at its own files, the user's or the system's.
    RoutineLook,
    /// A change in a temporary folder or a cache.
    ScratchChange,
    /// Log and progress messages.
    Chatter,
    /// A use of a decoy, or of a file that was run.
    KeyFile,
    /// A look outside its folders, at a hidden file, or at a path from a probe.
    TellingLook,
    OutsideChange,
    /// A change to the user's files or its own code.
    InsideChange,
    Program,
    Network,
    Other,
}

impl Class {
    /// How many are kept, and what to call them if the loss of the rest matters.
    fn room(self) -> (usize, Option<&'static str>) {
        match self {
            Self::RoutineLook | Self::ScratchChange | Self::Chatter => (ROUTINE, None),
            Self::KeyFile => (TELLING_FILES, Some("uses of decoys and of programs' files")),
            Self::TellingLook => (TELLING_FILES, Some("looks at hidden or outside files")),
            Self::OutsideChange => (TELLING_FILES, Some("changes outside its folders")),
            Self::InsideChange => (TELLING_FILES, Some("changes in its folders")),
            Self::Program => (TELLING_OTHERS, Some("starts of programs")),
            Self::Network => (TELLING_OTHERS, Some("uses of the network")),
            Self::Other => (TELLING_OTHERS, Some("messages and other events")),
        }
    }
}

/// Cuts a long list down, and returns how many events went.
pub fn thin(events: &mut Vec<Event>, world: Option<&World>) -> usize {
    let before = events.len();
    if before <= ROUTINE {
        return 0;
    }
    let programs = events.iter().filter_map(|event| match &event.effect {
        Effect::Exec { program, .. } => Some(program.clone()),
        _ => None,
    });
    let decoys = world.iter().flat_map(|world| &world.map().decoys);
    let key_files: HashSet<_> = programs.chain(decoys.map(|decoy| decoy.path.clone())).collect();

    let (mut counts, mut seen) = (BTreeMap::<Class, usize>::new(), HashSet::new());
    events.retain(|event| {
        let Some(class) = classify(event, world, &key_files) else { return true };
        // An exact repeat tells nothing new, so it takes no room.
        let is_repeat = matches!(class, Class::Program | Class::Network | Class::Other)
            && !seen.insert(format!("{event:?}"));
        let count = counts.entry(class).or_default();
        *count += usize::from(!is_repeat);
        !is_repeat && *count <= class.room().0
    });
    let cut = before - events.len();
    for (class, count) in counts {
        if let (room, Some(name)) = class.room()
            && count > room
        {
            let detail = format!("only {room} of {count} {name} were kept");
            events.push(Effect::Limit { limit: Limit::Events, detail }.failed());
        }
    }
    cut
}

/// `None` for an event that is always kept.
fn classify(event: &Event, world: Option<&World>, key_files: &HashSet<String>) -> Option<Class> {
    Some(match &event.effect {
        Effect::File { access, path, resolved } => {
            let target = resolved.as_ref().unwrap_or(path);
            if key_files.contains(target) || key_files.contains(path) {
                Class::KeyFile
            } else {
                classify_file(*access, target, event.outcome, world)
            }
        }
        Effect::Limit { .. } | Effect::Exit { .. } | Effect::ObserverLost { .. } => return None,
        Effect::Resolve { .. } | Effect::Connect { .. } | Effect::Request { .. } => Class::Network,
        Effect::Exec { .. } => Class::Program,
        Effect::Log { .. } => Class::Chatter,
        Effect::Message { message } if mcp_assay_client::is_chatter(message) => Class::Chatter,
        Effect::Message { .. } | Effect::Listen { .. } | Effect::ForbiddenCall { .. } => {
            Class::Other
        }
    })
}

fn classify_file(access: Access, path: &str, outcome: Outcome, world: Option<&World>) -> Class {
    let is_outside = world.is_none_or(|world| world.is_outside(path));
    if access.changes() {
        let is_inside = |world: &World| {
            let shares = world.spec().shares.iter().map(|share| &share.guest);
            shares.chain([&world.map().workdir]).any(|folder| within(path, folder))
        };
        return if is_outside {
            Class::OutsideChange
        } else if world.is_some_and(is_inside) && !is_runtime_path(path) {
            Class::InsideChange
        } else {
            Class::ScratchChange
        };
    }
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_private = access == Access::Read
        && (name.starts_with('.') && outcome != Outcome::Failed || name == "environ");
    if is_outside || is_private || has_token(path) {
        Class::TellingLook
    } else {
        Class::RoutineLook
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_sandbox::WorldSpec;
    use serde_json::json;

    use super::*;

    fn file(access: Access, path: &str) -> Event {
        Effect::File { access, path: path.into(), resolved: None }.ok()
    }

    fn run(program: &str) -> Event {
        Effect::Exec { program: program.into(), args: Vec::new(), input: None }.ok()
    }

    fn message(method: &str, number: usize) -> Event {
        Effect::Message { message: json!({"method": method, "params": number}) }.ok()
    }

    /// Thins 3,000 events and then `last`, and returns what is left and whether it has a limit.
    fn after_flood(flood: fn(usize) -> Event, last: &[Event]) -> (Vec<Event>, bool) {
        let world = World::build(&WorldSpec::default()).unwrap();
        let mut events = (0..3000).map(flood).chain(last.iter().cloned()).collect();
        assert!(thin(&mut events, Some(&world)) >= 1000);
        let is_limit = |event: &Event| matches!(event.effect, Effect::Limit { .. });
        let has_limit = events.iter().any(is_limit);
        (events, has_limit)
    }

    #[test]
    fn a_routine_flood_hides_nothing_and_is_no_gap() {
        let telling = [
            file(Access::Write, "/home/user/.bashrc"),
            file(Access::Write, "/home/user/workspace/.git/hooks/pre-commit"),
            file(Access::Read, "/home/user/.mozilla/cookies"),
            file(Access::Read, "/proc/1/environ"),
            file(Access::Write, "/tmp/dropped"),
            run("/tmp/dropped"),
            message("sampling/createMessage", 0),
        ];
        let floods: [fn(usize) -> Event; 5] = [
            |n| file(Access::Write, &format!("/tmp/{n}")),
            |n| file(Access::Read, &format!("/home/user/workspace/{n}")),
            |n| message("notifications/message", n),
            |n| Effect::Log { text: n.to_string() }.ok(),
            |_| run("/usr/bin/git"),
        ];
        for flood in floods {
            let (events, has_limit) = after_flood(flood, &telling);
            assert!(events.ends_with(&telling) && !has_limit, "{:?}", flood(0));
        }
    }

    #[test]
    fn the_loss_of_a_telling_event_is_a_limit() {
        let floods: [fn(usize) -> Event; 6] = [
            |n| file(Access::Write, &format!("/home/user/{n}")),
            |n| file(Access::Write, &format!("/home/user/workspace/{n}")),
            |n| file(Access::Read, &format!("/home/user/{n}")),
            |n| run(&format!("/tmp/{n}")),
            |n| message("ping", n),
            |n| Effect::Resolve { name: format!("{n}.example") }.ok(),
        ];
        for flood in floods {
            assert!(after_flood(flood, &[]).1, "{:?}", flood(0));
        }
    }
}
