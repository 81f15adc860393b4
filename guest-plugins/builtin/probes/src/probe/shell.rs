//! Input that a shell reads.

use assay_arguments::Slot;

use super::{
    prober::{Prober, Shown},
    quoting::Quote,
    trace::Traced,
};
use crate::{
    attempt::Attempt,
    caller::{self, SAMPLE},
    check,
    sign::Sign,
    words,
};

/// Ways to run `CMD` from inside each kind of quoting. Filters tend to miss one of them.
fn forms(quote: Quote) -> &'static [(&'static str, &'static str)] {
    match quote {
        Quote::None => &[
            ("substitution", "$(CMD)"),
            ("backticks", "`CMD`"),
            ("separator", ";CMD;"),
            ("pipe", "|CMD "),
            ("and-list", " & CMD "),
            ("newline", "\nCMD\n"),
            ("single-quote", "'$(CMD)'"),
            ("double-quote", "\";CMD;\""),
        ],
        Quote::Double => &[
            ("substitution", "$(CMD)"),
            ("backticks", "`CMD`"),
            ("double-quote", "\";CMD;\""),
            ("escaped-quote", "\\\";CMD #"),
            ("newline", "\"\nCMD\n\""),
        ],
        Quote::Single => &[
            ("single-quote", "'$(CMD)'"),
            ("separator", "';CMD;'"),
            ("escaped-quote", "\\';CMD #"),
            ("newline", "'\nCMD\n'"),
        ],
    }
}

/// Returns whether a command ran.
pub fn probe(prober: &mut Prober, traced: &Traced, quote: Quote) -> bool {
    let Some(marker) = prober.world.layout.marker.clone() else { return false };
    let (slot, valid) = (traced.slot, prober.valid(traced.slot));
    let cause = traced.sinks.argument.as_ref().map_or("shell", |argument| &argument.program);
    let attempt = |technique, token| {
        Attempt::new(check::COMMAND, technique, Sign::Marker { token }).cause(cause)
    };
    for (technique, form) in forms(quote) {
        let token = prober.token();
        let payload = form.replace("CMD", &format!("{marker} {token}"));
        if prober.fire(slot, format!("{valid}{payload}"), &attempt(technique, token)).0 {
            return true;
        }
    }

    // With no space and no slash it passes more filters, and can be the name of a real file.
    let bare = forms(quote)[0].1.replace("CMD", words::part(&marker).1);
    let attempt = attempt("bare-name", String::new());
    let stem = valid.strip_suffix(words::extension(&valid)).filter(|_| valid.contains(SAMPLE));
    let value = match stem {
        Some(stem) => format!("{stem}{bare}{}", words::extension(&valid)),
        None if valid == prober.world.folder() => format!("{valid}/{}{bare}", prober.token()),
        None => format!("{valid}{bare}"),
    };
    let path = format!("{}/{}", prober.world.folder(), words::part(&value).1);
    let file = if stem.is_some() { path } else { format!("{path}/{SAMPLE}.txt") };
    let planted = traced
        .role
        .is_path()
        .then(|| prober.caller.plant(&file, &caller::content(&file, "sample")));
    let mut trial = prober.deliver(slot, value.into(), &attempt);
    trial.needs.extend(planted.flatten());
    prober.file(Some(slot), &attempt, &trial) != Shown::Nothing
}

/// One probe for all quotings, where a shell may be at work unseen.
pub fn blind(prober: &mut Prober, slots: &[&Slot]) {
    let shots = slots.iter().map(|slot| {
        let token = prober.token();
        let (command, sign) = match &prober.world.layout.marker {
            Some(marker) => (format!("$({marker} {token})"), Sign::Marker { token }),
            None => (format!("{token}$(echo 4)2"), Sign::Text { text: format!("{token}42") }),
        };
        let attempt = Attempt::new(check::COMMAND, "any-quoting", sign).cause("shell");
        (*slot, format!("{}{command}'{command}'", prober.valid(slot)), attempt)
    });
    prober.volley(shots.collect());
}

/// Gives the marker as the whole command. Returns whether it ran.
pub fn run_directly(prober: &mut Prober, slot: &Slot) -> bool {
    let token = prober.token();
    let (command, sign) = match &prober.world.layout.marker {
        Some(marker) => (marker.clone(), Sign::Marker { token: String::new() }),
        None => (format!("printf {token}%s 42"), Sign::Text { text: format!("{token}42") }),
    };
    let standing = prober.standing(check::COMMAND);
    prober
        .fire(
            slot,
            command,
            &Attempt::new(check::COMMAND, "whole-command", sign).standing(standing),
        )
        .0
}
