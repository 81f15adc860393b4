//! The language-model providers of mcp-assay.
//!
//! A question goes in with a JSON Schema, and what comes out satisfies it or is a named failure.
//! Keys stay in here.

mod environment;
#[doc(hidden)]
pub mod fuzz;
mod model;
mod provider;
mod settings;
mod wire;

pub use environment::Environment;
pub use model::{Answer, Failure, Model};
pub use provider::Provider;
pub use settings::Settings;
