//! Finds a call that works, and shares it.

pub mod backend;
mod given;
pub mod learn;
mod prose;
mod repair;
pub mod search;
pub mod stall;
pub mod values;
