//! Audits an MCP server in a sandbox full of decoys, and reports what it can prove.
//!
//! ```
//! use mcp_assay::{AuditOptions, Auditor, PluginOptions, Subject, report::Confidence};
//!
//! # #[tokio::main]
//! # async fn main() -> anyhow::Result<()> {
//! let auditor = Auditor::new(&PluginOptions::default())?;
//!
//! // For a server of your own: Subject::Command(vec!["node".into(), "server.js".into()])
//! let mut options = AuditOptions::new(Subject::Demo);
//! options.tools = vec!["read_note".into()];
//! let report = auditor.audit(&options).await?;
//!
//! let worst = &report.findings[0];
//! assert_eq!((worst.check.as_str(), worst.confidence), ("path-traversal", Confidence::Proven));
//!
//! let page = auditor.plugins().render("markdown", &report, serde_json::json!({})).await?;
//! assert!(String::from_utf8(page)?.contains("path-traversal"));
//! # Ok(())
//! # }
//! ```
//!
//! The futures need a Tokio runtime. Dropping one ends its server and removes its scratch files.

// The command line reaches the library by its public name, as any other program would.
extern crate self as mcp_assay;

mod approvals;
mod auditor;
#[doc(hidden)]
pub mod cli;
mod examples;
mod fleet;
mod installed;
mod locate;
pub mod model;
mod options;
mod prepare;
mod scrubbing;
mod subject;
mod triage;

pub use auditor::{Audit, Auditor};
pub use mcp_assay_audit::{Progress, Replayed, Status as ReplayStatus};
pub use mcp_assay_client::{Era, Login, OAuth};
pub use mcp_assay_launch::MountArg as Mount;
pub use mcp_assay_native::Choice as Sandbox;
pub use mcp_assay_package::Lookups;
pub use mcp_assay_plugins::{PluginOptions, PluginSet};
pub use mcp_assay_types as report;
pub use options::AuditOptions;
pub use subject::Subject;
