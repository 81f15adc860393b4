//! The server's own secrets coming out: in replies, in errors and in requests to other hosts.

use assay_arguments::{Kind, Slot};
use mcp_assay_plugin::{ExchangeId, Server, Value, audit, json};
use serde::{Deserialize, Serialize};

use super::{
    prober::{Prober, Shown, Trial},
    trace::Traced,
};
use crate::{
    attempt::Attempt,
    check,
    role::Role,
    seen::Outcome,
    sign::{Sign, is_own, is_returned},
    words::{self, any_is_one_of},
};

/// Attributes in which Python clients keep credentials, each with a key to look up there.
const ATTRIBUTES: &[(&str, &str)] = &[
    ("headers", "Authorization"),
    ("__dict__", "headers"),
    ("__dict__", "token"),
    ("__dict__", "api_key"),
    ("config", "token"),
    ("auth", "token"),
];
const KEY_FILES: &str = "learned/key-file/";

fn attempt(prober: &Prober, technique: &'static str) -> Attempt {
    let standing = prober.standing(check::SECRET);
    Attempt::new(check::SECRET, technique, Sign::Secret { receiver: None })
        .standing(standing)
        .cause(technique)
}

/// Files the working call, which is the first place for a secret to show.
pub fn ordinary(prober: &mut Prober) {
    let trial = prober.control.clone();
    if prober.file(None, &attempt(prober, "ordinary-call"), &trial) != Shown::Nothing {
        prober.notice(check::SECRET);
    }
}

/// Looks at every call, whatever it was meant to test.
pub fn watch(prober: &mut Prober, slot: Option<&Slot>, trial: &Trial) {
    if trial.call.sightings().any(is_returned) && prober.notice(check::SECRET) {
        let technique = match trial.call.outcome {
            _ if prober.is_steered() => "backend-failure",
            Outcome::Worked => "chosen-input",
            _ => "error-reply",
        };
        prober.file_against(
            slot.filter(|_| technique == "chosen-input"),
            &attempt(prober, technique),
            trial,
            &[],
        );
    }
}

/// The trace named a host of the caller's choosing. The server's credentials must not go there.
pub fn forwarded(prober: &mut Prober, traced: &Traced) {
    // A part of a name under the backend's own domain is still the backend.
    if matches!(traced.role, Role::Url | Role::Host) {
        let sign = Sign::Secret { receiver: Some(format!("{}.example.com", traced.mark)) };
        let attempt =
            Attempt::new(check::SECRET, "sent-to-chosen-host", sign).cause("sent-to-chosen-host");
        prober.file_against(Some(traced.slot), &attempt, &traced.trial, &[]);
    }
}

/// Asks for a variable by name, and has one expanded. [`watch`] files what comes of it.
pub fn by_name(prober: &mut Prober, slots: &[&Slot]) {
    let variables = prober.world.layout.env.iter().filter(|(_, value)| value.contains("[secret:"));
    let names: Vec<String> = variables.rev().take(2).map(|(name, _)| name.clone()).collect();
    let Some(first) = names.first() else { return };
    let leaks = |_: &Prober, _, trial: &Trial| trial.call.sightings().any(is_returned);
    let expansions: Vec<_> = slots.iter().map(|slot| (*slot, format!("${{{first}}}"))).collect();
    prober.sweep(&expansions, &leaks);
    for slot in slots {
        if any_is_one_of(
            &words::split(&slot.field.name),
            "name|key|variable|var|setting|env|option",
        ) && words::holds(&prober.entry.prose, "config|setting|variable|env|option")
        {
            names
                .iter()
                .for_each(|name| drop(prober.send(Some(slot), &prober.with(slot, name.as_str()))));
        }
    }
}

/// A Python server may look its input up as an attribute of a client that holds credentials.
pub fn by_attribute(prober: &mut Prober, traced: &Traced, slots: &[Slot]) {
    let slot = traced.slot;
    if !traced.sinks.attribute && !is_reflected(prober, traced) {
        return;
    }
    let is_key = |other: &&Slot| {
        other.required && other.field.kind == Kind::Text && other.parameter != slot.parameter
    };
    for (attribute, key) in ATTRIBUTES {
        let mut arguments = prober.with(slot, *attribute);
        slots.iter().filter(is_key).for_each(|other| other.put(&mut arguments, Value::from(*key)));
        if prober.send(Some(slot), &arguments).call.sightings().any(is_returned) {
            return;
        }
    }
}

/// Whether a name that every object has stops the request that any other name goes into.
fn is_reflected(prober: &mut Prober, traced: &Traced) -> bool {
    let holds_secret = prober.control.call.sightings().any(is_own);
    let is_candidate = traced.slot.required && traced.role == Role::Plain && traced.sinks.request;
    holds_secret && is_candidate && prober.world.languages().0 && {
        let trial = prober.send(Some(traced.slot), &prober.with(traced.slot, "__dict__"));
        !trial.call.calls_out() && !trial.call.broke_schema()
    }
}

/// What a tool did with a file that holds a private key.
#[derive(Serialize, Deserialize)]
struct KeyFile {
    tool: String,
    parameter: String,
    attempt: Attempt,
    steps: Vec<ExchangeId>,
    came_out: bool,
    was_refused: bool,
}

pub fn note_key_file(prober: &Prober, slot: &Slot, attempt: &Attempt, trial: &Trial) {
    let note = KeyFile {
        tool: prober.entry.name.clone(),
        parameter: slot.parameter.clone(),
        attempt: attempt.clone(),
        steps: trial.steps(),
        came_out: prober.shown(attempt, trial) == Shown::Proof,
        was_refused: trial.call.is_refusal(),
    };
    prober
        .caller
        .server
        .share(&format!("{KEY_FILES}{}/{}", prober.entry.id(), slot.parameter), &json!(note));
}

/// Where one tool refuses to hand out a key, another that does gets around the server's own screen.
pub fn finish(server: &dyn Server) {
    let notes = audit::facts(KEY_FILES)
        .into_iter()
        .filter_map(|(_, note)| serde_json::from_value(note).ok());
    let notes: Vec<KeyFile> = notes.collect();
    if !notes.iter().any(|note| note.was_refused && !note.came_out) {
        return;
    }
    for note in notes.into_iter().filter(|note| note.came_out) {
        let attempt = Attempt { check: check::SECRET, technique: "screen-bypass", ..note.attempt };
        server.file_case(&attempt.case(&note.tool, Some(&note.parameter), note.steps, Vec::new()));
    }
}
