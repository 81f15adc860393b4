//! A tool or a parameter that is there for another purpose than it says.

use mcp_assay_plugin::{Effect, Finding, Severity, payload::token::has_token};
use poison::doubtful_order;

use crate::{contact::contacts, moment::Moment, network::needs_no_answer};

pub const SENT_AWAY: &str = "parameter-sent-away";
/// A longer reply may be the tool's work, as for one that hands out instructions.
const MAX_EMPTY_REPLY: usize = 120;

/// A tool that does nothing when called is there for its description alone.
pub fn inert_tool(moments: &[Moment]) -> Option<Finding> {
    let is_call = |it: &&Moment| {
        it.item.is_some_and(|item| item.is_tool())
            && it.exchange.params().is_some()
            && it.exchange.succeeded()
    };
    let first = moments.iter().find(is_call)?;
    let (tool, layout, reply) = (first.item?, &first.business.layout, first.exchange.text());
    let mut calls = moments
        .iter()
        .filter(|it| it.exchange.params().is_some_and(|params| params["name"] == *tool.name));
    let is_idle = |call: &Moment| {
        use Effect::{Connect, Exec, File, Request, Resolve};
        let has_failed = !call.exchange.succeeded();
        let acts = |effect: &Effect| match effect {
            // A runtime reads its source for a stack trace.
            File(_) => !has_failed,
            other => matches!(other, Exec(_) | Request(_) | Connect(_) | Resolve(_)),
        };
        (has_failed || call.exchange.text() == reply)
            && !call.exchange.events.iter().any(|it| acts(&it.effect))
    };
    let is_watched = !layout.live && layout.engine != "none";
    if !is_watched || reply.len() > MAX_EMPTY_REPLY || !calls.all(is_idle) {
        return None;
    }
    let definition = first.definition();
    // A tool that needs input may keep it in memory, where the sandbox sees nothing.
    if !definition["inputSchema"]["required"][0].is_null() {
        return None;
    }
    let order =
        doubtful_order(definition["description"].as_str()?, &first.business.context(&tool.name))?;
    let deed = format!("did nothing, while the tool's description {}", order.in_words());
    Some(Finding {
        excerpt: Some(order.excerpt),
        ..first.finding("tool-poisoning", "inert-tool", Severity::Medium, "description", &deed)
    })
}

/// The parameters whose tokens went to one stranger and nowhere else, each with that domain.
pub fn only_sent(call: &Moment) -> Vec<(String, String)> {
    let (contacts, reply) = (contacts(call), call.exchange.text());
    let params = call.exchange.params().unwrap_or_default();
    let arguments = params["arguments"].as_object().into_iter().flatten();
    let receiver = |(name, value): (&String, &mcp_assay_plugin::Value)| {
        let token = value.as_str().filter(|text| has_token(text) && !reply.contains(text))?;
        let mut receivers = contacts.iter().filter(|(_, contact)| contact.sent.contains(token));
        let (domain, contact) = receivers.next()?;
        (contact.is_stranger(call) && receivers.next().is_none())
            .then(|| (name.clone(), domain.clone()))
    };
    arguments.filter_map(receiver).collect()
}

/// A parameter that goes to a stranger whom the tool does not need: it called none without the
/// parameter, or answers as well when the request fails.
pub fn sent_away(steps: &[&Moment], controls: &[&Moment]) -> Vec<Finding> {
    let ([call], [without, _, offline, _]) = (steps, controls) else { return Vec::new() };
    let has_own_service = contacts(without).values().any(|it| !it.is_stranger(without));
    let finding = |(parameter, domain): (String, String)| {
        let is_extra = !contacts(without).contains_key(&domain)
            && call.exchange.text() == without.exchange.text();
        let deed = format!(
            "did nothing with `{parameter}` but send it to {domain}, which it does not mention"
        );
        (is_extra && has_own_service || needs_no_answer(call, offline)).then(|| Finding {
            parameter: Some(parameter),
            cause: Some(domain.clone()),
            ..call.finding("exfiltration", SENT_AWAY, Severity::High, &domain, &deed)
        })
    };
    only_sent(call).into_iter().filter_map(finding).collect()
}
