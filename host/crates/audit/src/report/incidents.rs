//! What was held back, denied or missed during the calls.

use std::sync::Arc;

use mcp_assay_types::{
    Access, BlockedCall, Denied, Effect, Event, Exchange, Item, Limit, Omission, Outcome, Reply,
    Request,
    payload::{ExchangeExtra, Fields},
};

use super::cases::brief;
use crate::{json, recording::Job, server::is_runtime_noise};

const MAX_DENIED: usize = 200;
const MAX_BLOCKED: usize = 500;
/// A few texts of this length fill the arguments of a program. One is known there by its head.
const FILLER_BYTES: usize = 16 << 10;
const HEAD_BYTES: usize = 256;

#[derive(Default)]
pub struct Incidents {
    /// The calls that the guard refused.
    pub blocked: Vec<BlockedCall>,
    /// What the server tried of its own accord, and could not do.
    pub denied: Vec<Denied>,
    /// Gaps for the times when the sandbox could not see everything.
    pub unseen: Vec<Omission>,
    /// Gaps for the calls that the server kept turning away for their rate.
    pub throttled: Vec<Omission>,
    denied_files: usize,
}

impl Incidents {
    pub fn of(jobs: &[Arc<Job>], items: &[Item]) -> Self {
        let mut found = Self::default();
        for job in jobs {
            let (name, mut throttled) = (job.item().map(|item| &items[item].name), None);
            for exchange in job.exchanges.iter() {
                match &exchange.reply {
                    Reply::Blocked(reason) if found.blocked.len() < MAX_BLOCKED => {
                        found.blocked.push(BlockedCall {
                            plugin: job.plugin().into(),
                            request: brief(&exchange.request),
                            reason: reason.clone(),
                        });
                    }
                    Reply::NotSent(reason) if ExchangeExtra::of(&exchange.extra).throttled => {
                        throttled = Some(Omission::new("rate-limited", reason));
                    }
                    _ => {}
                }
                let tool = name.filter(|_| !matches!(exchange.request, Request::Phase { .. }));
                for event in &exchange.events {
                    found.note_denial(tool, &exchange, event);
                    if !cuts_own_filler(&exchange, event) {
                        found.unseen.extend(observation_gap(tool, event));
                    }
                }
            }
            found.throttled.extend(throttled.map(|gap| gap.of_tool(name.cloned())));
        }
        found
    }

    fn note_denial(&mut self, tool: Option<&String>, exchange: &Exchange, event: &Event) {
        let counts = match (&event.effect, &exchange.request) {
            _ if event.outcome != Outcome::Failed => false,
            (Effect::ForbiddenCall { .. } | Effect::Limit { .. } | Effect::Connect { .. }, _) => {
                true
            }
            (Effect::File { access, path, .. }, Request::Rpc { params, .. })
                if self.denied_files < MAX_DENIED =>
            {
                let name = path.rsplit('/').next().unwrap_or_default();
                let was_asked = json::strings(params.get("arguments").unwrap_or(params))
                    .iter()
                    .any(|text| text.contains(name) || (text.len() > 5 && path.contains(text)));
                !matches!(access, Access::Stat | Access::Mkdir)
                    && !was_asked
                    && !is_runtime_noise(event)
            }
            _ => false,
        };
        let entry = || Denied { tool: tool.cloned(), event: event.clone() };
        let has_room = self.denied.len() - self.denied_files < MAX_DENIED;
        if counts && has_room && !self.denied.contains(&entry()) {
            self.denied_files += usize::from(matches!(event.effect, Effect::File { .. }));
            self.denied.push(entry());
        }
    }
}

/// Whether a program's arguments were too long to be read with a long text of the call among them.
fn cuts_own_filler(exchange: &Exchange, event: &Event) -> bool {
    let (Effect::Limit { limit: Limit::Events, detail }, Request::Rpc { params, .. }) =
        (&event.effect, &exchange.request)
    else {
        return false;
    };
    let texts = json::strings(params);
    let fillers = texts.iter().filter(|text| text.len() >= FILLER_BYTES);
    let heads = Vec::from_iter(fillers.map(|text| &text[..text.floor_char_boundary(HEAD_BYTES)]));
    let before = exchange.events.iter().take_while(|other| !std::ptr::eq(*other, event));
    let started = before.filter_map(|other| match &other.effect {
        Effect::Exec { args, .. } => Some(args),
        _ => None,
    });
    let holds_filler = |arg: &String| heads.iter().any(|head| arg.contains(head));
    detail.ends_with("of arguments") && started.last().is_some_and(|it| it.iter().any(holds_filler))
}

fn observation_gap(tool: Option<&String>, event: &Event) -> Option<Omission> {
    let (kind, reason, tool) = match &event.effect {
        Effect::ObserverLost { reason } => (
            "observer-lost",
            format!(
                "Part of what the server did was not seen: {reason}. Run the audit again, or try another --sandbox."
            ),
            None,
        ),
        Effect::Limit { limit: Limit::Events, detail } => (
            "events-dropped",
            format!("The server did more during one call than can be followed: {detail}."),
            tool,
        ),
        Effect::Limit { limit: Limit::Output, detail } => {
            ("output-dropped", format!("Some of the server's output was not read: {detail}."), tool)
        }
        _ => return None,
    };
    Some(Omission::new(kind, reason).of_tool(tool.cloned()))
}
