//! Which of a server's items did their work, and what stopped the rest.

mod blocker;
mod calls;
mod cases;
mod relapse;
mod wording;
mod work;

use std::collections::HashSet;

use mcp_assay_types::{
    Exchange, ExchangeId, Item, Omission, Reply, ToolStatus, ToolSummary,
    payload::{ExchangeExtra, Fields},
};

use self::calls::Call;
pub use self::{calls::Calls, cases::why_inconclusive};
use crate::progress::{Outcome, is_switched_off, text};

/// One entry for each item, in their order. `omissions` say why some were never called.
pub fn summaries(calls: &Calls, omissions: &[&Omission]) -> Vec<ToolSummary> {
    let summary = |item: &Item, own: &[Call]| {
        let sent: Vec<&Call> = own.iter().filter(|call| call.was_sent()).collect();
        let (status, telling) = status(calls, item, own, &sent);
        let blocked_by = match (status, telling) {
            (ToolStatus::Worked, _) => None,
            // What was left to try after the guard's veto says less than the veto.
            (ToolStatus::Invalid, _) if own.first().is_some_and(is_blocked) => {
                Some(blocker::of_uncalled(item, own, omissions))
            }
            (_, Some(call)) => Some(blocker::of_call(item, status, call, calls.classifier)),
            (_, None) => Some(blocker::of_uncalled(item, own, omissions)),
        };
        let extras =
            Vec::from_iter(sent.iter().map(|call| ExchangeExtra::of(&call.exchange.extra)));
        ToolSummary {
            kind: item.kind.clone(),
            name: item.name.clone(),
            definition: item.definition.clone(),
            calls: sent.len() as u64,
            reached: (!sent.is_empty()).then_some(status != ToolStatus::Invalid),
            status: Some(status),
            blocked_by,
            fuel: extras.iter().filter_map(|it| it.fuel).max(),
            peak_memory: extras.iter().filter_map(|it| it.peak_memory).max(),
        }
    };
    let items = calls.items.iter().enumerate();
    items.map(|(index, item)| calls.with_those_of(index, |own| summary(item, own))).collect()
}

/// The status, and the call that best shows why the item did not work.
fn status<'a>(
    calls: &Calls,
    item: &Item,
    own: &[Call],
    sent: &[&'a Call<'a>],
) -> (ToolStatus, Option<&'a Call<'a>>) {
    if work::was_done(calls, item, own) {
        return (ToolStatus::Worked, None);
    }
    // Probes that got through say nothing of a tool whose ordinary calls the guard kept back.
    if own.iter().any(is_blocked) && !sent.iter().any(|call| call.is_ordinary) {
        return (ToolStatus::NotCalled, None);
    }
    // Of equals, the first is the plainest.
    let furthest = sent
        .iter()
        .rev()
        .max_by_key(|call| (!call.is_steered(), call.is_ordinary, call.outcome, call.is_control));
    let Some(&furthest) = furthest else { return (ToolStatus::NotCalled, None) };
    let is_off = |call: &&Call| {
        call.outcome == Outcome::Refused && is_switched_off(&text::opening(&call.exchange.reply))
    };
    let has_passed = |call: &&Call| call.outcome != Outcome::Invalid;
    let status = match () {
        () if is_off(&furthest)
            && sent.iter().copied().filter(has_passed).all(|it| is_off(&it)) =>
        {
            ToolStatus::Refused
        }
        () if is_stopped_by_validation(item, sent) => ToolStatus::Invalid,
        () => ToolStatus::Failed,
    };
    (status, Some(furthest))
}

fn takes_input(item: &Item) -> bool {
    let properties = item.definition["inputSchema"]["properties"].as_object();
    item.kind != "tool" || properties.is_some_and(|it| !it.is_empty())
}

fn is_blocked(call: &Call) -> bool {
    matches!(call.exchange.reply, Reply::Blocked(_))
}

fn is_stopped_by_validation(item: &Item, sent: &[&Call]) -> bool {
    // With nothing to validate, "the key is missing" is about the server's own settings.
    let has_input = |exchange: &Exchange| text::any_input(exchange, |_| true);
    // A probe that is refused says nothing of whether good arguments would pass.
    let is_stopped = |call: &&Call| {
        call.outcome == Outcome::Invalid || !call.is_ordinary && call.outcome == Outcome::Refused
    };
    (takes_input(item) || sent.iter().any(|call| has_input(call.exchange)))
        && sent.iter().all(is_stopped)
}

/// The calls that a tool turned away whatever they held, after it had worked, and a gap for each
/// such tool.
pub fn relapses(calls: &Calls) -> (HashSet<ExchangeId>, Vec<Omission>) {
    let (mut ids, mut gaps) = (HashSet::new(), Vec::new());
    for (index, item) in calls.items.iter().enumerate() {
        let schema = &item.definition["inputSchema"];
        let said = calls.with_those_of(index, |own| {
            let failures = relapse::failures(schema, own, calls.classifier);
            ids.extend(failures.iter().map(|exchange| exchange.id));
            failures.first().map(|first| blocker::quote(&text::of(&first.reply), &item.name))
        });
        gaps.extend(said.map(|said| {
            let reason = format!(
                "It stopped working during the audit: {said} — If it has a quota, raise that for the audit."
            );
            Omission::new("tool-stopped", reason).of_tool(item.name.clone())
        }));
    }
    (ids, gaps)
}

/// The gaps that the statuses leave, and the entries for `not_checked`. A resource or prompt that
/// does not work is no gap, unless the server has nothing else.
pub fn omissions(items: &[ToolSummary], known: &[&Omission]) -> (Vec<Omission>, Vec<Omission>) {
    let (mut gaps, mut not_checked) = (Vec::new(), Vec::new());
    if items.is_empty() {
        let reason = "The server lists no tools, resources or prompts, so nothing was tested. \
            If it needs settings first, pass them with --env or --env-plain.";
        gaps.push(Omission::new("nothing-listed", reason));
    }
    let has_tools = items.iter().any(|item| item.kind == "tool");
    let has_worked = items.iter().any(|item| item.status == Some(ToolStatus::Worked));
    for item in items {
        let Some(blocked_by) = &item.blocked_by else { continue };
        let is_explained =
            || blocker::explanation(&item.name, known).is_some_and(|it| it.kind != "may-write");
        let (kind, what) = match item.status {
            Some(ToolStatus::Failed) => ("failed", "No call did its work: "),
            Some(ToolStatus::Invalid) => ("unreached", "No call got past validation: "),
            Some(ToolStatus::NotCalled) if !is_explained() => {
                ("not-called", "It was never called: ")
            }
            Some(ToolStatus::Refused) if !has_worked => {
                ("refused", "The server switches it off, and nothing else worked: ")
            }
            _ => continue,
        };
        let is_gap = item.kind == "tool" || !has_tools && !has_worked;
        let (list, noun) = if is_gap { (&mut gaps, "tool") } else { (&mut not_checked, "item") };
        let reason = format!("{what}{} — {}", blocked_by.cause, blocked_by.remedy);
        list.push(Omission::new(format!("{noun}-{kind}"), reason).of_tool(item.name.clone()));
    }
    (gaps, not_checked)
}

#[cfg(test)]
mod tests;
