//! Makes valid arguments from a JSON Schema, and finds every place in them that takes input.
//!
//! The schema comes from the server under test, so all work is bounded: a recursive `$ref`, a huge
//! `minItems` or an explosive pattern gives a poorer value, never a hang.

mod input;
mod leaf;
mod node;
mod pattern;
mod walk;

pub use self::{
    input::{Field, Guess, Input, Kind},
    walk::{Inputs, MAX_INPUTS},
};
pub(crate) use self::{leaf::of_format, node::Node, pattern::Pattern};
