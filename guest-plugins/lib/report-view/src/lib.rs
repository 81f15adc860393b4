//! What the built-in reporters share: the report, its findings in groups, and their timelines.
//!
//! Any string here may come from a hostile server. Each reporter escapes all that it writes.

mod changes;
mod coverage;
mod gaps;
mod group;
mod model;
mod plan;
mod read;
mod summary;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;
mod timeline;

pub use changes::Difference;
pub use coverage::{Blocker, further_causes, status_words};
pub use gaps::GapGroup;
pub use group::{Group, Standing};
pub use model::*;
pub use plan::Planned;
pub use timeline::{Depth, Moment, Role};

/// The place of what concerns no one tool.
pub const WHOLE_SERVER: &str = "the server as a whole";
