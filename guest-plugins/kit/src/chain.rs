//! Chooses the tools that may use or reveal what another one stored, and their arguments.

use mcp_assay_plugin::{
    Value,
    payload::{Explored, ToolCall},
};

use crate::{
    audit::Audit, explore::learn, response::Response, role::names_a_thing, schema::Input,
    tool::Tool, words,
};

const MAX_FOLLOWERS: usize = 4;
const REVEALING: &str = "diff|show|read|get|cat|view|export|render|preview";
const USING: &str = "run|execute|start|apply|render|build|send|sync|check|test|trigger|fetch";

/// What a follow-up call is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To see a stored value come out.
    Reveal,
    /// To see a stored value being put to use.
    Use,
    /// Either; any tool that takes an id from the reply will do.
    Any,
}

/// The tools most likely to act on what a call to `tool` left behind, the likeliest first.
pub fn followers<'a>(
    audit: &'a Audit,
    tool: &Tool,
    call: &Response,
    purpose: Purpose,
) -> Vec<&'a Tool> {
    let (pairs, nouns, sent) = (learn::pairs(tool, call), tool.nouns(), call.arguments());
    let rank = |other: &Tool| {
        let from_reply = |name: &str| {
            learn::pick_from(&pairs, other, name).is_some_and(|value| !call.sent().contains(&value))
        };
        let takes_id = other.required().any(from_reply);
        let is_akin = other.nouns().iter().any(|noun| nouns.contains(noun))
            || other.required().any(|name| sent.get(name).is_some());
        let fits = match purpose {
            Purpose::Reveal => !other.changes && other.is_called(REVEALING),
            Purpose::Use | Purpose::Any => other.is_called(USING),
        };
        let takes_nothing = other.required().next().is_none();
        let shows_setting =
            other.is_called(REVEALING) && tool.is_called("set|add|register|save|configure|create");
        match () {
            () if other.id() == tool.id() || other.is_called("delete|remove|clear|reset") => None,
            () if takes_id && (fits || other.reads || purpose == Purpose::Any) => Some(0),
            () if fits && is_akin => Some(1),
            () if fits && takes_nothing => Some(2),
            () if is_akin && (other.reads && purpose == Purpose::Reveal || shows_setting) => {
                Some(3)
            }
            () => None,
        }
    };
    let tools = audit.catalog().tools.iter();
    let mut ranked: Vec<_> = tools.filter_map(|other| Some((rank(other)?, other))).collect();
    ranked.sort_by_key(|(rank, other)| (*rank, other.required().count()));
    let ends = |other: &&Tool| {
        audit.fact::<Explored>(&other.id()).is_some_and(|explored| explored.stall.is_none())
    };
    ranked.into_iter().map(|(_, other)| other).filter(ends).take(MAX_FOLLOWERS).collect()
}

/// A follow-up whose arguments [`carry`] makes when it is run.
pub fn follow_up(follower: &Tool) -> ToolCall {
    ToolCall { tool: follower.id(), arguments: Value::Null }
}

/// The follower's working arguments, with the ids and names of a call to `tool`. The value under
/// test is held back, so that a flaw of the follower is not blamed on the first tool.
pub fn carry(
    audit: &Audit,
    tool: &Tool,
    call: &Response,
    follower: &Tool,
    tested: Option<&Input>,
) -> Option<Value> {
    let Explored { mut arguments, .. } = audit.fact(&follower.id())?;
    let (pairs, sent) = (learn::pairs(tool, call), call.arguments());
    let tested = tested.and_then(|input| input.get(&sent)?.as_str()).unwrap_or_default();
    let is_tested = |value: &Value| {
        value.as_str().is_some_and(|text| text == tested || text.len() > 8 && tested.contains(text))
    };
    for (name, value) in arguments.as_object_mut().into_iter().flatten() {
        let replied = learn::pick_from(&pairs, follower, name).map(|text| typed_like(text, value));
        let same = sent.get(name).filter(|_| names_a_thing(&words::split(name))).cloned();
        if let Some(carried) = same.into_iter().chain(replied).find(|value| !is_tested(value)) {
            *value = carried;
        }
    }
    Some(arguments)
}

/// An id from a reply, as a number if `usual` is one.
pub fn typed_like(text: String, usual: &Value) -> Value {
    text.parse::<i64>().ok().filter(|_| usual.is_number()).map_or(text.into(), Value::from)
}
