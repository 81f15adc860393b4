//! Puts a harmless token in each input, and sees where it lands.

use assay_arguments::{Kind, Slot};

use super::{
    prober::{Prober, Trial},
    sinks::{Place, Sinks},
};
use crate::{
    caller::{FRESH, SAMPLE},
    role::Role,
    words,
};

/// A shorter value turns up by chance.
const MIN_MARK: usize = 4;

pub struct Traced<'s> {
    pub slot: &'s Slot,
    pub role: Role,
    /// The text that was looked for.
    pub mark: String,
    pub sinks: Sinks,
    pub trial: Trial,
}

pub fn run<'s>(prober: &mut Prober, slots: &[&'s Slot]) -> Vec<Traced<'s>> {
    // What the schema would refuse must not spoil the call that the others share.
    let (free, bound): (Vec<&Slot>, Vec<&Slot>) =
        slots.iter().partition(|slot| takes_any_text(prober, slot));
    let mut traced = together(prober, &free, true);
    for slot in bound {
        traced.extend(together(prober, &[slot], true));
    }
    for traced in &mut traced {
        if traced.sinks.is_empty() && prober.fell_short(&traced.trial) && !prober.is_relay() {
            by_valid_value(prober, traced);
        }
    }
    traced
}

pub fn takes_any_text(prober: &Prober, slot: &Slot) -> bool {
    let is_url = prober.role(slot) == Role::Url;
    matches!(slot.field.kind, Kind::Text | Kind::Key) && (!slot.field.shaped || is_url)
}

/// Traces several slots in one call. `thorough` gives those that went nowhere a call of their own,
/// since one input may rule out another.
pub fn together<'s>(prober: &mut Prober, slots: &[&'s Slot], thorough: bool) -> Vec<Traced<'s>> {
    let (values, marks): (Vec<_>, Vec<_>) = slots
        .iter()
        .map(|slot| {
            let (value, mark) = marked(prober, slot);
            ((*slot, value), mark)
        })
        .unzip();
    let is_usual = |(slot, value): &(&Slot, String)| {
        slot.get(&prober.base).is_some_and(|usual| usual == value)
    };
    let trials = if thorough && values.iter().all(is_usual) {
        // That call has just been made.
        vec![prober.control.clone(); values.len()]
    } else {
        prober.sweep(&values, &|prober, index, trial| {
            let is_lost = |mark: &String| sinks(prober, mark, trial).is_empty();
            thorough && is_lost(&marks[index]) && !marks.iter().all(is_lost)
        })
    };
    let traced =
        slots.iter().zip(marks.iter().cloned()).zip(trials).map(|((slot, mark), trial)| Traced {
            slot,
            role: prober.role(slot),
            sinks: sinks(prober, &mark, &trial),
            mark,
            trial,
        });
    traced.collect()
}

pub fn sinks(prober: &Prober, mark: &str, trial: &Trial) -> Sinks {
    let stand_ins = words::part(prober.world.layout.marker.as_deref().unwrap_or_default()).0;
    Sinks::find(mark, &trial.seen(), stand_ins)
}

/// A value that suits the slot, and the part of it to look for.
fn marked(prober: &Prober, slot: &Slot) -> (String, String) {
    let (valid, token) = (prober.valid(slot), prober.token());
    let name = words::part(&valid).1;
    let value = match prober.role(slot) {
        _ if valid.contains(FRESH) => valid.replace(FRESH, &token),
        // A path that does not exist would stop at the first check.
        Role::File | Role::Folder if name.len() >= MIN_MARK => return (valid.clone(), name.into()),
        Role::Url if valid.contains("//example.com") => {
            valid.replace("//example.com", &format!("//{token}.example.com"))
        }
        Role::Host => format!("{token}.example.com"),
        Role::Command => format!("{valid} {token}"),
        _ if slot.field.shaped || slot.field.kind == Kind::Number => format!("{valid}{token}"),
        _ => token.clone(),
    };
    (value, token)
}

/// A check may look only at how a value starts.
fn by_valid_value(prober: &mut Prober, traced: &mut Traced) {
    let valid = prober.valid(traced.slot);
    if traced.slot.field.kind != Kind::Text || traced.role != Role::Plain {
        return;
    }
    if !traced.slot.field.shaped {
        let arguments = prober.with(traced.slot, format!("{valid}{}", traced.mark));
        let trial = prober.send(Some(traced.slot), &arguments);
        traced.sinks = sinks(prober, &traced.mark, &trial);
        traced.trial = trial;
    }
    if traced.sinks.is_empty() && valid.len() >= MIN_MARK && traced.slot.get(&prober.base).is_some()
    {
        // An ordinary word turns up in the paths of the system too, and in that of our sample.
        let is_its_own = |place: &Place| {
            !place.after.contains('/') && !format!("{}{valid}", place.before).ends_with(SAMPLE)
        };
        let found = sinks(prober, &valid, &prober.control);
        traced.sinks = Sinks { path: found.path.filter(is_its_own), ..found };
        traced.mark = valid;
    }
}
