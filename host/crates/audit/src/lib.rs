//! The audit pipeline: it connects plugins to a server, and stands between them.
//!
//! Plugins decide what to send and what it means. This crate guards and records each call, finds the
//! secrets in what comes back, and accepts as proven only what it saw for itself.

mod apis;
mod batches;
mod checkpoint;
mod coverage;
mod eras;
mod exchanges;
pub mod exports;
mod facts;
mod findings;
mod footprint;
#[doc(hidden)]
pub mod fuzz;
mod guard;
mod json;
mod judging;
mod learned;
mod ledger;
mod pipeline;
mod plan;
pub mod policy;
mod probing;
mod progress;
mod recording;
mod repeat;
mod replay;
mod report;
mod retained;
pub mod score;
mod secrets;
mod sensor;
mod server;
mod source;
mod spool;
mod survey;
#[cfg(test)]
mod testing;
mod view;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use apis::ApiSources;
pub use checkpoint::Checkpoint;
pub use guard::{Mode, mode_of, name_words};
pub use learned::Learned;
pub use pipeline::{audit, judge_again};
pub use plan::*;
pub use recording::Recording;
pub use replay::{Replayed, Status, replay};
pub use report::not_audited;
pub use secrets::{
    Caution, OWN_PASSWORD, PASSWORD, WITHHELD, disguise_credentials, redact_credentials,
    redact_variable,
};
pub use survey::survey;

/// No lock here guards an invariant that a panic could break.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Property tests try the same inputs on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
