//! Runs an untrusted program in a decoy world and says what it did.
//!
//! This crate holds what all engines share: the [`Engine`] trait, the decoy world and its network.
//! It knows nothing of MCP or of findings.

mod engine;
mod log;
mod spec;

pub use engine::*;
pub use log::EventLog;
pub use mcp_assay_events::*;
pub use spec::*;

/// A decoy world on disk, with its network.
pub struct World;
