//! An ordinary call that does not end, or runs into a limit. That is no flaw of the server's: it
//! only means that the item could not be probed as it is.

use mcp_assay_plugin::audit;
use serde::{Deserialize, Serialize};

use crate::{
    entry::Entry,
    seen::{Outcome, Seen},
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Stall {
    /// The kind of the limit; `None` for time.
    limit: Option<String>,
    /// Whether it was asking the stand-in for something that only the real backend would say.
    polled: bool,
    /// If so, a probe can prove a flaw without any reply.
    pub started_program: bool,
}

impl Stall {
    pub fn of(seen: &Seen) -> Option<Self> {
        let limit = seen.limit().map(|limit| limit.kind.clone());
        (seen.outcome == Outcome::Hung || limit.is_some()).then(|| Self {
            polled: limit.is_none() && seen.calls_out(),
            started_program: limit.is_none() && seen.programs().next().is_some(),
            limit,
        })
    }

    /// A first call may be slow just once, while the server loads what it needs.
    pub fn may_pass(&self) -> bool {
        self.limit.is_none() && !self.polled
    }

    pub fn report(&self, entry: &Entry) {
        if self.polled {
            let reason = "It waits for an answer that only its real backend would give. \
                Supply that answer under `backend` in the file for --examples.";
            return audit::not_checked(&entry.omission("waits-for-backend", reason.into()));
        }
        let (kind, what, remedy) = match self.limit.as_deref() {
            None => ("no-reply", "got no reply in time".into(), "Raise --timeout, or give"),
            Some("fuel") => ("out-of-fuel", "ran out of fuel".into(), "Raise --fuel, or give"),
            Some("memory") => {
                ("out-of-memory", "ran out of memory".into(), "Raise --memory, or give")
            }
            Some("output") => {
                ("over-limit", "gave output that was not all read".into(), "If it is large, give")
            }
            Some(other) => ("over-limit", format!("hit the {other} limit"), "Give"),
        };
        let reason =
            format!("An ordinary call {what}. {remedy} lighter arguments with --examples.");
        audit::gap(&entry.omission(kind, reason));
    }
}
