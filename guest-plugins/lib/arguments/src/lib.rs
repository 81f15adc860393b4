//! Makes valid arguments from a JSON Schema, and finds every place in them that takes input.
//!
//! The schema comes from the server under test, so all work is bounded: a recursive `$ref`, a huge
//! `minItems` or an explosive pattern gives a poorer value, never a hang.

mod leaf;
mod node;
mod pattern;
mod slot;
mod walk;

use serde_json::Value;

pub use slot::{Field, Kind, Slot};

/// The most slots that one schema yields. The shallowest are kept.
pub const MAX_SLOTS: usize = 96;

/// Proposes values for a field, the best first. It gets those that the schema states (default,
/// examples, format), and what breaks the schema's constraints is dropped afterwards.
pub type Guess<'a> = &'a dyn Fn(&Field, Vec<Value>) -> Vec<Value>;

/// What a schema takes.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// An object with the required parameters alone.
    pub minimal: Value,
    pub slots: Vec<Slot>,
    /// Whether the schema has more slots than were kept.
    pub truncated: bool,
}

impl Inputs {
    pub fn read(schema: &Value, guess: Guess) -> Self {
        walk::walk(schema, guess)
    }
}
