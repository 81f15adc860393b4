//! What the built-in reporters share: the report, its findings in groups, and their timelines.
//!
//! Any string here may come from a hostile server. Each reporter escapes all that it writes.

mod approvals;
mod changes;
mod coverage;
mod footprint;
mod gaps;
mod group;
mod plan;
mod summary;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;
mod timeline;
mod view;

pub use changes::{Difference, differences};
pub use coverage::{Blocker, coverage_words, further_causes, is_full, status_words, worked_share};
pub use footprint::Contacts;
pub use gaps::GapGroup;
pub use group::{Group, Triage, Triaged};
pub use plan::{Planned, last_call};
pub use timeline::{Depth, Moment, Role, Timeline};
pub use view::View;

/// The place of what concerns no one tool.
pub const WHOLE_SERVER: &str = "the server as a whole";
