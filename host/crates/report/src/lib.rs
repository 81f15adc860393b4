//! The data of an audit: what was exchanged, what plugins said of it, and the finished report.
//!
//! Reports and recordings are stored formats. Fields may be added; none is renamed or removed.

mod claim;
mod coverage;
mod exchange;
mod finding;
mod installed;
mod report;
mod schema;
mod setting;

pub use claim::*;
pub use coverage::*;
pub use exchange::*;
pub use finding::*;
pub use installed::*;
pub use mcp_assay_events::{Access, Effect, Event, Limit, Outcome, Receiver};
pub use report::*;
pub use schema::schema;
pub use setting::*;

/// Any JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;
