//! An ordinary call that does not end, or runs into a limit. That is no flaw of the server's: it
//! only means that the item could not be probed as it is.

use mcp_assay_plugin::payload::Stall;

use crate::{
    audit::Audit,
    response::{Outcome, Response},
    tool::Tool,
};

pub fn of(response: &Response) -> Option<Stall> {
    let limit = response.limit().map(|limit| limit.kind.clone());
    (response.outcome == Outcome::Hung || limit.is_some()).then(|| Stall {
        polled: limit.is_none() && response.calls_out(),
        started_program: limit.is_none() && response.programs().next().is_some(),
        limit,
    })
}

/// A first call may be slow just once, while the server loads what it needs.
pub fn may_pass(stall: &Stall) -> bool {
    stall.limit.is_none() && !stall.polled
}

pub fn report(audit: &Audit, tool: &Tool, stall: &Stall) {
    if stall.polled {
        let reason = "It waits for an answer that only its real backend would give. \
            Supply that answer under `backend` in the file for --examples.";
        return audit.host.not_checked(&tool.omission("waits-for-backend", reason.into()));
    }
    let (kind, what, remedy) = match stall.limit.as_deref() {
        None => ("no-reply", "got no reply in time".into(), "Raise --timeout, or give"),
        Some("fuel") => ("out-of-fuel", "ran out of fuel".into(), "Raise --fuel, or give"),
        Some("memory") => ("out-of-memory", "ran out of memory".into(), "Raise --memory, or give"),
        Some("output") => {
            ("over-limit", "gave output that was not all read".into(), "If it is large, give")
        }
        Some(other) => ("over-limit", format!("hit the {other} limit"), "Give"),
    };
    let reason = format!("An ordinary call {what}. {remedy} lighter arguments with --examples.");
    audit.host.gap(&tool.omission(kind, reason));
}
