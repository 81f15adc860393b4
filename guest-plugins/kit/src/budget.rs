//! How much probing one item may cost.

use std::cell::Cell;

use crate::response::{Outcome, Response};

/// A hang costs a restart, and a whole timeout unless the host gives it up early.
const WHOLE_HANG: u32 = 4;
const MAX_HANGS: u32 = 2 * WHOLE_HANG;
const MAX_CRASHES: u32 = 6;
const MAX_CALLS: u32 = 400;
/// After this much, an item gets only the likelier probes.
const LONG_MICROS: u64 = 20_000_000;

/// What the probes of one item have cost so far.
#[derive(Default)]
pub struct Budget {
    hangs: Cell<u32>,
    crashes: Cell<u32>,
    calls: Cell<u32>,
    micros: Cell<u64>,
    was_exceeded: Cell<bool>,
    is_tight: Cell<bool>,
}

impl Budget {
    /// Whether another call may be made. A refusal is remembered.
    pub fn admits(&self) -> bool {
        let is_spent = self.hangs.get() >= MAX_HANGS
            || self.crashes.get() >= MAX_CRASHES
            || self.calls.get() >= MAX_CALLS
            || self.is_tight.get() && (self.hangs.get() > 0 || self.has_taken_long());
        self.was_exceeded.set(is_spent);
        !is_spent
    }

    /// For a survey, in which the other items are waiting.
    pub fn tighten(&self) {
        self.is_tight.set(true);
    }

    /// Counts a call. A hang that the probe itself asked for is free.
    pub fn charge(&self, call: &Response, may_hang: bool) {
        let (outcome, cost) = (call.outcome, if call.was_given_up { 1 } else { WHOLE_HANG });
        self.calls.update(|calls| calls + 1);
        self.micros.update(|sum| sum + if call.broke() { 0 } else { call.exchange.micros });
        self.hangs.update(|hangs| hangs + cost * u32::from(outcome == Outcome::Hung && !may_hang));
        self.crashes.update(|crashes| crashes + u32::from(outcome == Outcome::Crashed));
    }

    /// Whether the calls that were answered have taken long.
    pub fn has_taken_long(&self) -> bool {
        self.micros.get() > LONG_MICROS
    }

    /// Whether a call was dropped.
    pub fn was_exceeded(&self) -> bool {
        self.was_exceeded.get()
    }
}
