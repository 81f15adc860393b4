//! Which of a step's events are worth showing.

use mcp_assay_types::{
    Access, Effect, Event, Evidence, Exchange, Outcome, Proof, Receiver, Request,
};

use super::{Depth, words};

/// One flaw can leave many proofs, as when a whole repository is written.
const FRAMED_PROOFS: usize = 2;

/// The events that say the most about the call and the message, in the order in which they happened.
/// Each comes with whether it shows the flaw.
pub fn telling(
    step: &Exchange,
    call: &str,
    evidence: &Evidence,
    depth: Depth,
) -> Vec<(String, bool)> {
    let Evidence { message, proofs, .. } = evidence;
    let (limit, faintest) = if depth == Depth::Brief { (2, 2) } else { (8, 3) };
    // A phase holds all that a runtime does to start, of which only the named part matters.
    let faintest = if matches!(step.request, Request::Phase { .. }) { 1 } else { faintest };
    let (context, contact) = (format!("{call} {message}"), contact(step, message));
    let is_contact = |event: &Event| contact.is_some_and(|contact| std::ptr::eq(contact, event));
    let is_proof = |event: &Event| {
        proofs.iter().take(FRAMED_PROOFS).any(|proof| shows(event, proof, &context))
    };
    let rank_of = |event: &Event| {
        let is_first = is_contact(event) || depth == Depth::Full && is_proof(event);
        if is_first { 0 } else { 1 + faintness(event, &context) }
    };
    let mut chosen: Vec<(usize, String)> = Vec::new();
    for rank in 0..=faintest {
        for (index, event) in step.events.iter().enumerate() {
            if chosen.len() < limit && rank_of(event) == rank {
                let text = words::event(event);
                if chosen.iter().all(|(_, known)| *known != text) {
                    let position = chosen.partition_point(|(earlier, _)| *earlier < index);
                    chosen.insert(position, (index, text));
                }
            }
        }
    }
    let is_decisive = |event: &Event| match proofs.is_empty() {
        true => {
            is_contact(event) || event.outcome != Outcome::Failed && faintness(event, &context) == 0
        }
        false => is_proof(event),
    };
    chosen.into_iter().map(|(index, text)| (text, is_decisive(&step.events[index]))).collect()
}

/// Whether the event is the deed that the proof rests on.
fn shows(event: &Event, proof: &Proof, context: &str) -> bool {
    match (proof, &event.effect) {
        (Proof::ListenerHit { .. }, Effect::Request { receiver, .. }) => {
            *receiver == Receiver::Listener
        }
        _ if event.outcome == Outcome::Failed => false,
        // The shell that starts the marker has these words too, but not as its own arguments.
        (Proof::MarkerRun { arguments }, Effect::Exec { args, .. }) => {
            args.get(1..).is_some_and(|own| own.join(" ") == arguments.trim())
        }
        (Proof::OutsideWrite { path }, Effect::Exec { args, .. }) => {
            args.iter().any(|it| it.ends_with(path.as_str()))
        }
        (Proof::OutsideWrite { path: outside }, Effect::File { access, path, resolved }) => {
            access.changes() && (path == outside || resolved.as_ref() == Some(outside))
        }
        (
            Proof::Sighting(seen),
            Effect::File { access: Access::Read | Access::List, path, resolved },
        ) => {
            let is_file =
                !matches!(&*seen.secret_kind, "env" | "ambient-env" | "header" | "listener");
            is_file
                && (faintness(event, context) == 0
                    || *path == seen.name
                    || resolved.as_ref() == Some(&seen.name))
        }
        (Proof::Sighting(seen), _) => {
            words::event(event).contains(&format!("{}{}", words::SECRET, seen.name))
        }
        _ => false,
    }
}

/// Of the events that reach a host or domain that `message` names, the first that carries the most.
pub fn contact<'a>(step: &'a Exchange, message: &str) -> Option<&'a Event> {
    let is_named = |host: &str| {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let words = message.split(|it: char| !it.is_alphanumeric() && !"-._".contains(it));
        let mut names = words.map(|word| word.trim_matches('.')).filter(|word| word.contains('.'));
        names.any(|name| {
            host.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with('.'))
        })
    };
    let named = step.events.iter().filter(|event| host(event).is_some_and(is_named));
    named.rev().max_by_key(|event| payload(event))
}

/// How much an event of the network carried, from a bare look-up to a request with a secret.
pub fn payload(event: &Event) -> u8 {
    match &event.effect {
        _ if words::event(event).contains(words::SECRET) => 5,
        Effect::Request { url, body, .. } => 3 + u8::from(!body.is_empty() || url.contains('?')),
        Effect::Connect { .. } => 2,
        _ => 1,
    }
}

fn host(event: &Event) -> Option<&str> {
    match &event.effect {
        Effect::Request { url, .. } => url.split(['/', ':', '?']).nth(3),
        Effect::Connect { host: name, .. } | Effect::Resolve { name } => Some(name),
        _ => None,
    }
}

/// 0 for an event that the call or the message names; more for those that say less.
fn faintness(event: &Event, context: &str) -> u8 {
    let is_named = |name: &str| name.len() > 2 && context.contains(name);
    let names_file = |path: &String| path.rsplit('/').next().is_some_and(is_named);
    let named = match &event.effect {
        Effect::File { path, resolved, .. } => names_file(path) || resolved.iter().any(names_file),
        Effect::Exec { program, .. } => names_file(program),
        _ => host(event).is_some_and(is_named),
    };
    match &event.effect {
        Effect::File { access: Access::Stat, .. } | Effect::Log { .. } => 3,
        Effect::Exec { .. } if event.outcome == Outcome::Failed => 3,
        Effect::Connect { .. } | Effect::Resolve { .. } => 2 - u8::from(named),
        _ if named => 0,
        Effect::Limit { .. } | Effect::ForbiddenCall { .. } | Effect::Exit { .. } => 0,
        Effect::File { access: Access::Read | Access::List, resolved: None, .. } => 2,
        _ => 1,
    }
}
