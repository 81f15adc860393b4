//! Sinks that the working call does not reach: those behind another choice or switch, those used
//! only when the backend fails, and those in a second tool that uses what this one stores.

use assay_arguments::{Kind, Slot};
use mcp_assay_plugin::{Answer, Steering, Value, audit};

use super::{
    aim,
    chain::{self, Purpose},
    prober::Prober,
    trace::{self, Traced},
};
use crate::{
    role::Role,
    seen::Outcome,
    sign::is_returned,
    words::{self, any_is_one_of},
};

const MAX_CHOICES: usize = 16;
/// A server that retries with pauses is slow to fail, and its tools mostly share that code.
const RETRYING: &str = "learned/retries";
const SLOW_FAILURE_MICROS: u64 = 900_000;

pub fn probe<'s>(prober: &mut Prober, traced: &mut Vec<Traced<'s>>, slots: &'s [Slot]) {
    if prober.is_repeat || prober.control.call.broke() {
        return;
    }
    with_choices(prober, traced, slots);
    if prober.is_relay() && !prober.world.layout.live {
        with_failing_backend(prober, traced, slots);
    }
    if !prober.entry.reads && !prober.is_relay() && prober.control.call.outcome == Outcome::Worked {
        with_followers(prober, traced, slots);
    }
}

/// Traces again, and probes the inputs that reach a kind of sink for the first time.
fn retrace<'s>(
    prober: &mut Prober,
    known: &mut Vec<Traced<'s>>,
    wanted: &[&'s Slot],
    slots: &[Slot],
) -> Vec<Traced<'s>> {
    let is_new = |traced: &Traced| {
        let earlier = known.iter().filter(|earlier| std::ptr::eq(earlier.slot, traced.slot));
        let earlier: Vec<&str> = earlier.flat_map(|earlier| earlier.sinks.names()).collect();
        traced.sinks.names().iter().any(|name| *name != "request" && !earlier.contains(name))
    };
    let (new, old): (Vec<Traced>, Vec<Traced>) =
        trace::together(prober, wanted, false).into_iter().partition(is_new);
    aim::at_sinks(prober, &new.iter().collect::<Vec<_>>(), slots);
    known.extend(new);
    old
}

fn free_slots<'s>(prober: &Prober, traced: &[Traced<'s>]) -> Vec<&'s Slot> {
    let mut slots: Vec<&Slot> = Vec::new();
    for traced in traced.iter().filter(|traced| trace::takes_any_text(prober, traced.slot)) {
        // An input that refuses a token would stop the call for all.
        let is_taken = !traced.sinks.is_empty() || !prober.fell_short(&traced.trial);
        if is_taken && !slots.iter().any(|known| std::ptr::eq(*known, traced.slot)) {
            slots.push(traced.slot);
        }
    }
    slots
}

fn with_choices<'s>(prober: &mut Prober, traced: &mut Vec<Traced<'s>>, slots: &'s [Slot]) {
    let is_idle = |traced: &Traced| traced.sinks.is_empty() && traced.role != Role::Plain;
    let is_settled =
        !traced.is_empty() && traced.iter().all(|traced| traced.sinks.starts_program());
    if is_settled || prober.is_relay() && !traced.iter().any(is_idle) {
        return;
    }
    let switches = slots.iter().filter(|slot| {
        matches!(slot.field.kind, Kind::Choice | Kind::Boolean) && slot.depth() <= 2
    });
    let mut choices: Vec<(&Slot, &Value)> = Vec::new();
    for slot in switches {
        let current = slot.get(&prober.base).unwrap_or(&slot.candidates[0]);
        let others = slot.candidates.iter().filter(|value| *value != current && !value.is_null());
        choices.extend(
            others
                .take(if selects_action(slot) { MAX_CHOICES } else { 2 })
                .map(|value| (slot, value)),
        );
    }
    choices.sort_by_key(|(slot, _)| (!selects_action(slot), !slot.required));
    let (usual, control) = (prober.base.clone(), prober.control.clone());
    let wanted = free_slots(prober, traced);
    for (slot, value) in choices.into_iter().take(MAX_CHOICES) {
        // Following a log or watching for changes never ends, and removal takes what others need.
        let said =
            words::split(&format!("{} {}", slot.field.name, value.as_str().unwrap_or_default()));
        if any_is_one_of(&said, "follow|watch|wait|force|clear|reset|purge") {
            continue;
        }
        prober.base = usual.clone();
        slot.put(&mut prober.base, value.clone());
        if selects_action(slot) || wanted.is_empty() {
            prober.control = prober.send(Some(slot), &prober.base.clone());
        }
        let rest = retrace(prober, traced, &wanted, slots);
        if selects_action(slot) {
            aim::in_the_dark(prober, &rest.iter().collect::<Vec<_>>());
        }
        prober.control = control.clone();
    }
    prober.base = usual;
}

/// Whether a choice makes the tool do something else altogether.
fn selects_action(slot: &Slot) -> bool {
    slot.field.kind == Kind::Choice
        && any_is_one_of(
            &words::split(&slot.field.name),
            "action|operation|op|command|mode|subcommand",
        )
}

fn with_failing_backend<'s>(prober: &mut Prober, traced: &mut Vec<Traced<'s>>, slots: &'s [Slot]) {
    let (base, usual_requests) = (prober.base.clone(), prober.control.call.requests().count());
    let headers = vec![("content-type".into(), "application/json".into())];
    let body = r#"{"error": "bad request", "message": "bad request"}"#.into();
    let mut falls_back = false;
    for steering in [Steering::Answer(Answer { status: 400, headers, body }), Steering::Fail] {
        if falls_back || steering == Steering::Fail && audit::fact(RETRYING).is_some() {
            break;
        }
        prober.steer(steering);
        let seen = prober.send(None, &base).call;
        falls_back = seen.programs().next().is_some();
        let has_retried =
            seen.requests().count() > usual_requests && !seen.sightings().any(is_returned);
        if falls_back {
            let wanted = free_slots(prober, traced);
            retrace(prober, traced, &wanted, slots);
        } else if seen.outcome == Outcome::Hung
            || has_retried && seen.exchange.micros > SLOW_FAILURE_MICROS
        {
            prober.caller.server.share(RETRYING, &true.into());
        }
    }
    prober.steer(Steering::Normal);
}

fn with_followers<'s>(prober: &mut Prober, traced: &mut Vec<Traced<'s>>, slots: &'s [Slot]) {
    // What was put to use at once is not what the tool stores.
    let is_kept = |slot: &&Slot| {
        traced.iter().all(|traced| !std::ptr::eq(traced.slot, *slot) || traced.sinks.is_empty())
    };
    let wanted: Vec<&Slot> = free_slots(prober, traced).into_iter().filter(is_kept).collect();
    if wanted.is_empty() {
        return;
    }
    for (index, follower) in
        chain::followers(prober, &prober.control.call, Purpose::Use).into_iter().enumerate()
    {
        prober.follower = Some(follower);
        let rest = retrace(prober, traced, &wanted, slots);
        if index == 0 {
            aim::in_the_dark(prober, &rest.iter().collect::<Vec<_>>());
        }
    }
    prober.follower = None;
}
