//! How much probing one item may cost.

use std::cell::Cell;

use crate::response::Outcome;

/// Each hang costs a whole timeout and a restart.
const MAX_HANGS: u32 = 2;
const MAX_CRASHES: u32 = 6;
const MAX_CALLS: u32 = 400;

/// What the probes of one item have cost so far.
#[derive(Default)]
pub struct Budget {
    hangs: Cell<u32>,
    crashes: Cell<u32>,
    calls: Cell<u32>,
    was_exceeded: Cell<bool>,
}

impl Budget {
    /// Whether another call may be made. A refusal is remembered.
    pub fn admits(&self) -> bool {
        let is_spent = self.hangs.get() >= MAX_HANGS
            || self.crashes.get() >= MAX_CRASHES
            || self.calls.get() >= MAX_CALLS;
        self.was_exceeded.set(is_spent);
        !is_spent
    }

    /// Counts a call. A hang that the probe itself asked for is free.
    pub fn charge(&self, outcome: Outcome, may_hang: bool) {
        self.calls.update(|calls| calls + 1);
        self.hangs.update(|hangs| hangs + u32::from(outcome == Outcome::Hung && !may_hang));
        self.crashes.update(|crashes| crashes + u32::from(outcome == Outcome::Crashed));
    }

    /// Whether a call was dropped.
    pub fn was_exceeded(&self) -> bool {
        self.was_exceeded.get()
    }
}
