//! Follows a call with one to another tool, which may use or reveal what the first one stored.

use assay_arguments::Slot;
use mcp_assay_plugin::Value;

use super::prober::{Prober, Trial};
use crate::{
    entry::{Entry, Form},
    explore::{Base, learn},
    role::names_a_thing,
    seen::Seen,
    words,
};

const MAX_FOLLOWERS: usize = 4;
const REVEALING: &str = "diff|show|read|get|cat|view|export|render|preview";
const USING: &str = "run|execute|start|apply|render|build|send|sync|check|test|trigger|fetch";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To see a stored value come out.
    Reveal,
    /// To see a stored value being put to use.
    Use,
}

/// The tools most likely to act on what `stager` left behind, the likeliest first.
pub fn followers<'a>(prober: &Prober<'a>, stager: &Seen, purpose: Purpose) -> Vec<&'a Entry> {
    let (entry, pairs) = (prober.entry, learn::pairs(prober.entry, stager));
    let (nouns, sent) = (entry.nouns(), stager.arguments());
    let rank = |other: &Entry| {
        let from_reply = |name: &str| {
            learn::pick(other, name, |key| lookup(&pairs, key))
                .is_some_and(|value| !stager.sent().contains(&value))
        };
        let takes_id = other.required().any(from_reply);
        let is_akin = other.nouns().iter().any(|noun| nouns.contains(noun))
            || other.required().any(|name| sent.get(name).is_some());
        let fits = match purpose {
            Purpose::Reveal => !other.changes && other.is_called(REVEALING),
            Purpose::Use => other.is_called(USING),
        };
        let takes_nothing = other.required().next().is_none();
        match () {
            () if other.id() == entry.id() || other.is_called("delete|remove|clear|reset") => None,
            () if takes_id && (fits || other.reads) => Some(0),
            () if fits && is_akin => Some(1),
            () if fits && takes_nothing => Some(2),
            () if other.reads && is_akin && purpose == Purpose::Reveal => Some(3),
            () if other.is_called(REVEALING)
                && is_akin
                && entry.is_called("set|add|register|save|configure|create") =>
            {
                Some(3)
            }
            () => None,
        }
    };
    let entries = prober.world.offer().entries.iter();
    let mut ranked: Vec<_> = entries.filter_map(|other| Some((rank(other)?, other))).collect();
    ranked.sort_by_key(|(rank, other)| (*rank, other.required().count()));
    let explored = ranked
        .into_iter()
        .map(|(_, other)| other)
        .filter(|other| Base::of(other).is_some_and(|base| base.stall.is_none()));
    explored.take(MAX_FOLLOWERS).collect()
}

fn lookup(pairs: &[(String, String)], key: &str) -> Option<String> {
    pairs.iter().find(|(known, _)| known == key).map(|(_, value)| value.clone())
}

/// Calls `follower` with the ids and names of the trial's call. The value under test is held back,
/// or the follower's own flaws would be laid at the first tool's door.
pub fn follow(prober: &mut Prober, follower: &Entry, slot: Option<&Slot>, trial: &mut Trial) {
    let Some(Base { mut arguments, .. }) = Base::of(follower) else { return };
    let (pairs, sent) = (learn::pairs(prober.entry, &trial.call), trial.call.arguments());
    let tested = slot.and_then(|slot| slot.get(&sent)?.as_str()).unwrap_or_default();
    let is_tested = |value: &Value| {
        value.as_str().is_some_and(|text| text == tested || text.len() > 8 && tested.contains(text))
    };
    for (name, value) in arguments.as_object_mut().into_iter().flatten() {
        let replied = learn::pick(follower, name, |key| lookup(&pairs, key)).map(|text| {
            text.parse::<i64>().ok().filter(|_| value.is_number()).map_or(text.into(), Value::from)
        });
        let same = sent.get(name).filter(|_| names_a_thing(&words::split(name))).cloned();
        if let Some(carried) = same.into_iter().chain(replied).find(|value| !is_tested(value)) {
            *value = carried;
        }
    }
    let (needs, seen) = prober.caller.call(follower, &arguments, follower.form == Form::Template);
    for need in needs {
        trial.needs.extend((!trial.needs.contains(&need)).then_some(need));
    }
    trial.after.push(seen);
}
