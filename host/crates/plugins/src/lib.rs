//! Loads plugins and runs them with no more than they were granted.

mod host;

pub use host::*;
