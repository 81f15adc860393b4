//! The data that mcp-assay and its plugins share: what was exchanged, what plugins said of it, the
//! finished report, and each JSON [`payload`] of the plugin contract.
//!
//! Reports and recordings are stored formats. Fields may be added; none is renamed or removed.

mod approval;
mod claim;
mod coverage;
mod event;
mod exchange;
mod finding;
#[cfg(feature = "fingerprint")]
mod fingerprint;
mod footprint;
mod installed;
pub mod payload;
mod policy;
mod purl;
mod report;
pub mod samples;
#[cfg(feature = "schema")]
mod schema;
mod setting;

pub use approval::*;
pub use claim::*;
pub use coverage::*;
pub use event::*;
pub use exchange::*;
pub use finding::*;
#[cfg(feature = "fingerprint")]
pub use fingerprint::fingerprint;
pub use footprint::*;
pub use installed::*;
pub use policy::*;
pub use purl::package_url;
pub use report::*;
#[cfg(feature = "schema")]
pub use schema::{payload_schema, schema};
pub use setting::*;

/// Any JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;
