//! Finds a call that works, and shares it.

pub mod backend;
mod background;
mod complaint;
mod constraints;
mod given;
pub mod inner;
pub mod learn;
pub mod links;
mod names;
pub mod offers;
mod parameters;
mod paths;
pub mod plan;
mod prerequisites;
mod programs;
mod prose;
mod repair;
pub mod search;
pub mod stall;
pub mod values;
pub mod working;
