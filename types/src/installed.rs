//! The part that only a report on several servers has.

use serde::{Deserialize, Serialize};

/// One server of an `installed` report. There, each tool is named `SERVER/TOOL`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ServerSummary {
    /// Unique in the report.
    pub name: String,
    /// The client that is set up to run it.
    pub client: String,
    /// The file that sets it up.
    pub config: String,
    /// The command line or URL, without secrets.
    pub target: String,
    pub version: Option<String>,
    /// How many of its tools did their work; null if it was not contacted.
    #[serde(default)]
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "Option::is_none"))]
    pub coverage: Option<crate::Coverage>,
    /// From 0 to 10; null when too little was tested to say.
    pub score: Option<f64>,
    /// `low`, `moderate`, `high`, `critical` or `unknown`.
    pub risk: String,
    /// The fingerprints of its findings and gaps.
    pub fingerprints: Vec<String>,
    /// Absent if it was not contacted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub footprint: Option<crate::Footprint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<crate::Snapshot>,
}
