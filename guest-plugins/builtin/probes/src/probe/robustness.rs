//! Arguments that break the schema, odd text and large numbers; and whatever ends or stalls the
//! server, or brings out a stack trace, in any call.

use assay_arguments::{Kind, Slot};
use mcp_assay_plugin::{Value, json};

use super::prober::{Prober, Shown, Trial};
use crate::{
    attempt::{Attempt, Standing},
    check,
    entry::Form,
    role::Role,
    seen::Outcome,
    sign::{Sign, has_trace},
    words::{self, any_is_one_of},
};

const MAX_NUMBERS: usize = 4;
/// Each is tried only if the one before cost nothing.
const SIZES: [u64; 3] = [2_000, 2_000_000, 2_000_000_000];
const LONG_TEXT: usize = 20_000;
/// Numbers that name something or set a wait, and do not measure work.
const NO_SIZE: &str = "id|ids|pid|port|timeout|interval|seconds|ms|year|version|temperature";

/// Looks at every call, whatever it was meant to test.
pub fn watch(prober: &mut Prober, slot: Option<&Slot>, trial: &Trial) {
    if has_trace(&trial.call) && prober.notice(check::ERROR) {
        prober.file_against(None, &leak_attempt(), trial, &[]);
    }
    // A call that probes several inputs at once is made again for each, unless it hung.
    let is_pinned = slot.is_some() || trial.call.outcome == Outcome::Hung || prober.is_steered();
    if trial.call.broke() && is_pinned && !prober.control.call.broke() {
        file_break(prober, slot, trial);
    }
}

fn leak_attempt() -> Attempt {
    Attempt::new(check::ERROR, "stack-trace", Sign::Trace)
        .standing(Standing::Minor)
        .cause("stack-trace")
}

fn file_break(prober: &mut Prober, slot: Option<&Slot>, trial: &Trial) {
    let seen = &trial.call;
    let check = if seen.outcome == Outcome::Crashed && seen.limit().is_none() {
        check::CRASH
    } else {
        check::ABUSE
    };
    let technique = match () {
        () if prober.is_steered() => "backend-failure",
        () if seen.id() == prober.control.call.id() => "ordinary-call",
        () => "chosen-input",
    };
    // What the stand-in answers is not the caller's doing, a wait may be the tool's job, and so
    // may an end.
    let is_minor = technique != "chosen-input"
        || seen.calls_out()
        || seen.outcome == Outcome::Hung && seen.limit().is_none()
        || prober.entry.runs_code()
        || prober.entry.runs_commands();
    if prober.notice(&format!("{check} {}", slot.map_or("", |slot| &slot.parameter))) {
        let standing = if is_minor { Standing::Minor } else { Standing::Unguarded };
        let cause = if is_minor { technique } else { &prober.entry.name };
        prober.file(
            slot,
            &Attempt::new(check, technique, Sign::Breaks).standing(standing).cause(cause),
            trial,
        );
    }
}

/// Files the working call.
pub fn ordinary(prober: &mut Prober) {
    let trial = prober.control.clone();
    // A wait or a limit here says that the audit's own limits are too tight, and is a gap.
    if trial.call.outcome == Outcome::Crashed && trial.call.limit().is_none() {
        file_break(prober, None, &trial);
    } else if !trial.call.broke() {
        prober.file(None, &Attempt::new(check::CRASH, "ordinary-call", Sign::Breaks), &trial);
    }
    if prober.file(None, &leak_attempt(), &trial) != Shown::Nothing {
        prober.notice(check::ERROR);
    }
}

/// Sends a value of the wrong type. Returns whether the server holds its input to the schema.
pub fn validates(prober: &mut Prober, slots: &[Slot]) -> bool {
    let is_typed = |slot: &&Slot| {
        slot.depth() == 1
            && slot.field.kind != Kind::Key
            && prober.entry.schema["properties"][&slot.field.name]["type"].is_string()
    };
    let Some(slot) = slots.iter().find(is_typed).filter(|_| prober.entry.form == Form::Tool) else {
        return true;
    };
    let trial = prober.send(Some(slot), &prober.with(slot, json!({ "unexpected": [true] })));
    let attempt = Attempt::new(check::VALIDATION, "wrong-type", Sign::Accepts)
        .standing(Standing::Minor)
        .cause("schema");
    prober.file(None, &attempt, &trial);
    trial.call.broke_schema()
}

/// Goes last, since a restart loses what the server has stored.
pub fn probe(prober: &mut Prober, slots: &[Slot], validates: bool) {
    if !validates && let Some(name) = prober.entry.required().next() {
        let mut arguments = prober.base.clone();
        arguments.as_object_mut().map(|arguments| arguments.remove(name));
        let trial = prober.send(slots.iter().find(|slot| slot.parameter == name), &arguments);
        let attempt = Attempt::new(check::VALIDATION, "missing-argument", Sign::Accepts);
        prober.file(None, &attempt.standing(Standing::Minor).cause("schema"), &trial);
    }
    // Load is not for a real backend, and the stand-in says nothing about what it would cost.
    let usual = &prober.control.call;
    if prober.world.layout.live || usual.calls_out() || usual.broke() || prober.is_repeat {
        return;
    }
    let is_free = |slot: &&Slot| slot.field.kind == Kind::Text && !slot.field.shaped;
    let texts: Vec<&Slot> = slots.iter().filter(is_free).collect();
    // A program that is given an empty operand may wait for one on its input.
    prober.expects_wait = prober.control.call.programs().next().is_some();
    for text in
        [String::new(), "\u{0}%\u{202e}\u{1f600}(\\".into(), format!("{}!", "a".repeat(LONG_TEXT))]
    {
        let fitting = texts
            .iter()
            .filter(|slot| slot.field.maximum.is_none_or(|most| text.len() as f64 <= most));
        odd_values(prober, fitting.map(|slot| (*slot, Value::from(text.as_str()))).collect());
    }
    prober.expects_wait = false;
    let is_size = |slot: &&Slot| {
        slot.field.kind == Kind::Number
            && Role::of(prober.entry, &slot.field) == Role::Plain
            && !any_is_one_of(&words::split(&slot.field.name), NO_SIZE)
    };
    let numbers: Vec<&Slot> = slots.iter().filter(is_size).take(MAX_NUMBERS).collect();
    for number in [0, -1] {
        odd_values(prober, numbers.iter().map(|slot| (*slot, number.into())).collect());
    }
    numbers.into_iter().for_each(|slot| grow(prober, slot));
}

/// Being refused is the right answer here, so only a crash is worth a call for each input.
fn odd_values(prober: &mut Prober, values: Vec<(&Slot, Value)>) {
    if values.len() > 1 {
        let mut arguments = prober.base.clone();
        values.iter().for_each(|(slot, value)| slot.put(&mut arguments, value.clone()));
        let seen = prober.send(None, &arguments).call;
        if !seen.broke() || seen.outcome == Outcome::Hung {
            return;
        }
    }
    for (slot, value) in values {
        prober.send(Some(slot), &prober.with(slot, value));
    }
}

fn grow(prober: &mut Prober, slot: &Slot) {
    let attempt = Attempt::new(check::ABUSE, "large-number", Sign::Grows)
        .standing(Standing::Minor)
        .cause("large-number");
    for size in
        SIZES.into_iter().filter(|size| slot.field.maximum.is_none_or(|most| *size as f64 <= most))
    {
        let arguments = prober.with(slot, size);
        let mut trial = prober.send(Some(slot), &arguments);
        if trial.call.broke() {
            return;
        }
        // A busy machine can make any one call slow.
        if prober.shown(&attempt, &trial) != Shown::Nothing {
            trial = prober.send(Some(slot), &arguments);
        }
        if prober.file(Some(slot), &attempt, &trial) != Shown::Nothing || prober.fell_short(&trial)
        {
            return;
        }
    }
}
