//! What came of running a scenario.

use mcp_assay_plugin::ExchangeId;

use crate::response::Response;

/// One run of a scenario.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The earlier exchanges that a replay needs: plantings, calls and steering.
    pub setup: Vec<ExchangeId>,
    /// The scenario's own call.
    pub call: Response,
    /// The calls that followed it up.
    pub follow_up: Vec<Response>,
}

impl Trial {
    pub(crate) fn new(setup: Vec<ExchangeId>, call: Response) -> Self {
        Self { setup, call, follow_up: Vec::new() }
    }

    /// The call and those after it.
    pub fn responses(&self) -> Vec<&Response> {
        [&self.call].into_iter().chain(&self.follow_up).collect()
    }

    /// Every exchange, in the order for a replay.
    pub fn steps(&self) -> Vec<ExchangeId> {
        let calls = self.responses().into_iter().map(Response::id);
        self.setup.iter().copied().chain(calls).collect()
    }

    /// The last call.
    pub fn last(&self) -> &Response {
        self.follow_up.last().unwrap_or(&self.call)
    }

    /// The same with the call of `next` as a follow-up.
    #[must_use]
    pub fn followed_by(mut self, next: Self) -> Self {
        self.follow_up.push(next.call);
        self.needing(next.setup)
    }

    pub(crate) fn needing(mut self, setup: Vec<ExchangeId>) -> Self {
        for id in setup {
            if !self.setup.contains(&id) {
                self.setup.push(id);
            }
        }
        self
    }
}
