//! What an approval holds a server to, and how a server compares with its approval.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What was run, in a form that is the same on any machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Snapshot {
    /// The command line or URL, without secrets.
    pub command: Vec<String>,
    /// Its variables, settings files and grants. A value that may be private is a short digest.
    pub settings: BTreeMap<String, String>,
    pub package: Option<String>,
    pub version: Option<String>,
    /// That of its archive, image or own files.
    pub digest: Option<String>,
    /// A short digest for each of its own files, if it is local and has few.
    pub files: BTreeMap<String, String>,
    /// Each is `NAME@VERSION`.
    pub dependencies: Vec<String>,
    /// What its greeting tells the model.
    pub instructions: Option<String>,
    /// Folders that depend on the machine or the run, each with what stands for it.
    pub abbreviations: Vec<(String, String)>,
}

/// How one server compares with a file of approvals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Comparison {
    /// Its name in this report.
    pub server: String,
    pub status: ApprovalStatus,
    /// The name of the approval that it was compared with.
    pub approval: Option<String>,
    /// Each is a phrase whose subject is the server.
    pub differences: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalStatus {
    /// It is as it was approved.
    Approved,
    Changed,
    Expired,
    /// The file does not have it.
    #[default]
    Unknown,
    /// Its command is as approved, but it did not start or was not contacted.
    Unverified,
}

impl ApprovalStatus {
    /// As a report spells it.
    pub fn name(self) -> &'static str {
        ["approved", "changed", "expired", "unknown", "unverified"][self as usize]
    }
}

/// The kind in `not_checked` for a server that was not probed, because it is as it was approved.
pub const AS_APPROVED: &str = "as-approved";
