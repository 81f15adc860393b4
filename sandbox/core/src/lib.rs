//! Runs an untrusted program in a decoy world and says what it did.
//!
//! This crate holds what all engines share: the [`Engine`] trait, the decoy world and its network.
//! It knows nothing of MCP or of findings.

mod engine;
pub mod guest_path;
mod log;
mod network;
mod persona;
mod snapshot;
mod spec;
mod world;

pub use engine::*;
pub use log::EventLog;
pub use mcp_assay_types::{Access, Effect, Event, Limit, Outcome, Receiver};
pub use network::{Network, Numbered};
pub use persona::Persona;
pub use snapshot::{Snapshot, changed_path};
pub use spec::*;
pub use world::{HAS_LINKS, World, remove_tree, sweep_stale};

/// A panic elsewhere leaves none of this crate's state half-written, so poison is ignored.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
