//! The finished report.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{BlockedBy, Capability, Coverage, Finding, Gap, Omission, Request, ToolStatus};

/// The version of the report format that this build writes.
pub const SCHEMA_VERSION: u32 = 1;

/// The result of one audit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Report {
    pub schema_version: u32,
    /// The version of mcp-assay that wrote it.
    pub auditor_version: String,
    /// In RFC 3339 form.
    pub started_at: String,
    pub seed: u64,
    pub dry_run: bool,
    pub target: Target,
    pub sandbox: Sandbox,
    /// False if there is any gap, accepted or not.
    pub complete: bool,
    /// How many tools did their work; null if no server was contacted.
    #[serde(default)]
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "Option::is_none"))]
    pub coverage: Option<Coverage>,
    /// From 0 to 10; null when too little was tested to say.
    pub score: Option<f64>,
    /// `low`, `moderate`, `high`, `critical` or `unknown`.
    pub risk: String,
    pub penalties: Vec<Penalty>,
    /// The worst first.
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    pub not_checked: Vec<Omission>,
    pub capabilities: Vec<Capability>,
    /// Absent if nothing was observed. In a report on several servers, each has its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub footprint: Option<crate::Footprint>,
    /// Absent unless a Wasm server was audited under a policy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<crate::PolicyUse>,
    pub checklist: Vec<ChecklistEntry>,
    /// Tools, resources and prompts.
    pub tools: Vec<ToolSummary>,
    /// How many calls were sent.
    pub calls: u64,
    pub blocked_calls: Vec<BlockedCall>,
    pub cases: Vec<CaseResult>,
    /// What the sandbox refused, whether or not a finding came of it.
    pub denied: Vec<Denied>,
    /// The checks that the plugins of this audit declare.
    pub checks: Vec<Check>,
    pub plugins: Vec<PluginUse>,
    /// Milliseconds for each phase.
    pub phases: BTreeMap<String, u64>,
    pub model: Option<ModelUse>,
    /// Things that the user should know, such as flags that were dropped.
    pub notices: Vec<String>,
    /// How the tools differ from those of the baseline.
    pub tool_changes: Vec<ToolChange>,
    /// The package URLs of what the server needs in order to run, direct or not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<String>,
    /// The canned answers that the stand-in gave, which a replay gives again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub backend: Vec<CannedAnswer>,
    /// The servers that `installed` audited together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub servers: Vec<crate::ServerSummary>,
    /// What an approval records. In a report on several servers, each has its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<crate::Snapshot>,
    /// How each server compares with the file that `--approvals` names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<crate::Comparison>,
    /// The entry of a fleet's list that this report is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listing: Option<Listing>,
}

/// An entry of `backend` in the examples file, without its secrets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CannedAnswer {
    pub method: Option<String>,
    /// It answers requests whose URL contains this.
    pub url: String,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

/// A server as a fleet's list names it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Listing {
    /// The same from one version of the server to the next.
    pub name: String,
    pub description: Option<String>,
    /// A digest of the entry, the plugins and the options. While it holds, so does the report.
    pub method: String,
}

/// What was audited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Target {
    /// `command`, `wasm`, `url`, `files` or `installed`.
    pub kind: String,
    /// The command line, file or URL, as given.
    pub given: Vec<String>,
    /// The package's name, or else the one that the server gives.
    pub name: Option<String>,
    pub version: Option<String>,
    /// `npm` or `PyPI`.
    pub ecosystem: Option<String>,
    pub digest: Option<String>,
    /// The command that runs exactly this version.
    pub pinned_command: Option<String>,
    /// The package's root, relative to the folder that the audit ran in, if it lies inside that.
    pub root: Option<String>,
    /// The file that starts the server, relative to the package's root.
    pub entry: Option<String>,
    /// When this version was published, in RFC 3339 form.
    pub published_at: Option<String>,
    pub protocol: Option<String>,
    /// Every protocol revision that was audited.
    pub protocols: Vec<String>,
    pub transport: Option<String>,
}

/// Where it ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Sandbox {
    /// `wasmtime`, `gvisor`, `docker`, `bubblewrap`, `unconfined` or `none`.
    pub kind: String,
    pub version: Option<String>,
    pub image: Option<String>,
    pub image_digest: Option<String>,
    pub mounts: Vec<MountSummary>,
    pub allow_net: Vec<String>,
    /// The decoy world's made-up user. Like all its names, it follows from the report's `seed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The unset variables that the server asked for, and got made-up values for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supplied_env: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct MountSummary {
    pub path: String,
    /// `read-only` or `copy`.
    pub mode: String,
}

/// One line of the score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Penalty {
    pub points: f64,
    pub reason: String,
    /// The group of findings that it is for.
    pub group: Option<String>,
}

/// One question to ask before installing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ChecklistEntry {
    pub id: String,
    pub area: String,
    pub title: String,
    /// `passed`, `failed` or `not-checked`.
    pub status: String,
    /// The fingerprints of the findings that fail it.
    pub findings: Vec<String>,
}

/// One item of the server, and how far the audit got with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ToolSummary {
    pub kind: String,
    pub name: String,
    /// The entry as the server listed it.
    pub definition: Value,
    pub calls: u64,
    /// Whether any call got past validation; null if none was sent.
    pub reached: Option<bool>,
    /// How far the best call got; null in a report that did not measure it.
    #[serde(default)]
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "Option::is_none"))]
    pub status: Option<ToolStatus>,
    /// Why it did not work, for any other status than `worked`.
    #[serde(default)]
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "Option::is_none"))]
    pub blocked_by: Option<BlockedBy>,
    /// The most that one call used; Wasm only.
    pub fuel: Option<u64>,
    pub peak_memory: Option<u64>,
}

/// A request that the guard refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct BlockedCall {
    pub plugin: String,
    pub request: Request,
    pub reason: String,
}

/// An attempt that the sandbox refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Denied {
    pub tool: Option<String>,
    pub event: crate::Event,
}

/// One attempt to show a flaw, and how it ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CaseResult {
    pub check: String,
    pub tool: Option<String>,
    pub parameter: Option<String>,
    pub technique: String,
    /// The generator that filed it.
    pub plugin: String,
    /// `pass`, `fail`, `inconclusive` or `not-sent`.
    pub verdict: String,
    pub reason: String,
    /// The last request of the attempt.
    pub request: Option<Request>,
}

/// A check, as a plugin's manifest declares it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Check {
    pub id: String,
    pub title: String,
    pub remedy: String,
    /// Such as `MCP05:2025`.
    #[serde(default)]
    pub owasp: Option<String>,
    /// Such as `CWE-22`.
    #[serde(default)]
    pub cwe: Option<String>,
    /// Its line in the checklist.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
}

/// A line in the checklist, which any finding of its check fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Question {
    pub id: String,
    /// The group that it is listed in, such as `files`.
    pub area: String,
    /// What holds if it passes.
    pub title: String,
    /// Whether it passes only if the server could reach nothing real, and so was put under load.
    #[serde(default)]
    pub needs_load: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PluginUse {
    pub name: String,
    pub version: String,
    pub digest: String,
    pub built_in: bool,
    /// The ids of the checks that it declares.
    pub checks: Vec<String>,
}

/// What the model pass cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ModelUse {
    pub provider: String,
    pub model: String,
    pub judge_model: String,
    pub requests: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ToolChange {
    pub name: String,
    /// `added`, `removed` or `changed`.
    pub change: String,
    /// The definition in the baseline.
    pub before: Option<Value>,
    pub after: Option<Value>,
}
