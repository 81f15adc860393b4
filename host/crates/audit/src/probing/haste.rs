//! Notices when time will not suffice for every item, so that all get their likeliest probes first.

use std::time::Duration;

use mcp_assay_types::payload::{Fact, Sink, ToolSource, Traces};
use tokio::time::Instant;

use crate::{facts::Owner, ledger::Ledger};

/// About how many calls an item's probes take.
const CALLS_PER_ITEM: u32 = 60;
/// Exploring may take this part of the time that is left.
const EXPLORING_SHARE: u32 = 3;
/// One slow item says little about the rest.
const LEAST_ITEMS: usize = 3;

/// A further sandbox must have this much work to share, and that of several starts.
const SHARED_WORK: (Duration, u32) = (Duration::from_secs(4), 4);
/// What the auditor itself adds to a call.
const OVERHEAD: Duration = Duration::from_millis(2);

/// The progress of one stage against the clock.
pub struct Forecast {
    began: Instant,
    allowed: Duration,
    /// What an item is thought to take, until some are done.
    guess: Duration,
}

impl Forecast {
    pub fn of_exploring(deadline: Instant) -> Self {
        let began = Instant::now();
        let allowed = deadline.saturating_duration_since(began) / EXPLORING_SHARE;
        Self { began, allowed, guess: Duration::ZERO }
    }

    /// `call` is how long a call usually takes.
    pub fn of_probing(deadline: Instant, call: Duration) -> Self {
        let began = Instant::now();
        let allowed = deadline.saturating_duration_since(began) * 3 / 4;
        Self { began, allowed, guess: call * CALLS_PER_ITEM }
    }

    pub fn is_behind(&self, done: usize, left: usize) -> bool {
        is_behind(self.began.elapsed(), self.allowed, self.guess, done, left)
    }
}

fn is_behind(
    spent: Duration,
    allowed: Duration,
    guess: Duration,
    done: usize,
    left: usize,
) -> bool {
    let guessed = LEAST_ITEMS.saturating_sub(done) as u32;
    let each = (spent + guess * guessed) / (done as u32 + guessed);
    left > 1 && spent + each * left as u32 > allowed
}

/// Whether items with these `calls` would be done sooner in two sandboxes.
pub fn is_worth_sharing(calls: impl Iterator<Item = Duration>, start: Duration) -> bool {
    let work = Vec::from_iter(calls.map(|call| (call + OVERHEAD) * CALLS_PER_ITEM));
    // The longest is one sandbox's share at the least.
    let shared = work.iter().sum::<Duration>() - work.iter().copied().max().unwrap_or_default();
    shared > SHARED_WORK.0.max(start * SHARED_WORK.1)
}

/// Orders items by their mean call: up to a second, up to four, and longer.
pub fn cost(micros: &[u64]) -> usize {
    let mean = micros.iter().sum::<u64>() / micros.len().max(1) as u64;
    [1_000_000, 4_000_000].partition_point(|bound| mean > *bound)
}

/// Orders items by the worst sink that a trace or the source shows, the worst first.
pub fn risk(ledger: &Ledger, name: &str) -> usize {
    const WORST_FIRST: [Sink; 7] = [
        Sink::Shell,
        Sink::Evaluator,
        Sink::Deserializer,
        Sink::Argument,
        Sink::Path,
        Sink::Sql,
        Sink::Host,
    ];
    let Traces(traces) = fact(ledger, name);
    let in_source = fact::<ToolSource>(ledger, name).sinks.into_iter().map(|sink| sink.kind);
    let sinks = Vec::from_iter(traces.into_values().flatten().chain(in_source));
    WORST_FIRST.iter().position(|sink| sinks.contains(sink)).unwrap_or(WORST_FIRST.len())
}

fn fact<T: Fact + Default>(ledger: &Ledger, name: &str) -> T {
    let key = T::key(name);
    let found = ledger.facts(&Owner::BuiltIn, &key).into_iter().find(|(found, _)| *found == key);
    found.and_then(|(_, value)| serde_json::from_value(value).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_hang_puts_an_item_behind_the_quick_ones() {
        assert_eq!(cost(&[]), cost(&[900_000, 20_000]));
        assert!(cost(&[900_000, 20_000]) < cost(&[20_000, 20_000, 10_000_000]));
        assert!(cost(&[2_000_000]) < cost(&[10_000_000]));
    }

    #[test]
    fn work_is_shared_only_among_several_items_and_if_it_outweighs_a_start() {
        let is_shared = |count, millis, start| {
            let calls = std::iter::repeat_n(Duration::from_millis(millis), count);
            is_worth_sharing(calls, Duration::from_secs(start))
        };
        assert!(is_shared(30, 20, 1));
        assert!(!is_shared(30, 20, 20) && !is_shared(5, 2, 0) && !is_shared(1, 900, 0));
    }

    #[test]
    fn the_guess_counts_until_items_have_been_timed() {
        let behind = |spent, guess, done, left| {
            let [spent, allowed, guess] = [spent, 100, guess].map(Duration::from_secs);
            is_behind(spent, allowed, guess, done, left)
        };
        assert!(behind(0, 2, 0, 60) && !behind(0, 2, 0, 40));
        assert!(behind(20, 0, 10, 50) && !behind(10, 9, 10, 50));
        assert!(!behind(99, 9, 10, 1), "the last item keeps nobody waiting");
    }
}
