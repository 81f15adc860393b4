//! What holds for a whole audit, or a whole rendering.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Answers, Fields, InstalledSet, is_default};
use crate::{Location, Object};

/// The user's choices that plugins see. A checkpoint holds only for the same ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Settings {
    pub seed: u64,
    /// No call reaches the server.
    pub dry_run: bool,
    /// Tools may write to something real.
    pub active: bool,
    /// How many cases the model writes for each tool.
    pub budget: u32,
    /// How many chains of calls the model tries for each tool.
    pub chains: u32,
    /// For each tool, a list of working arguments.
    pub examples: Object,
    /// For each tool, what its backends and helper programs answer.
    #[serde(skip_serializing_if = "is_default")]
    pub answers: BTreeMap<String, Answers>,
    /// The items to probe; empty for all.
    pub tools: Vec<String>,
    /// Being in `tools` does not clear an item to write to something real.
    pub tools_only_narrow: bool,
}

impl Fields for Settings {}

/// The surface's `extra`. A manifest's `only_with` names one of these fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct SurfaceExtra {
    /// The URL of a server that speaks HTTP, without secrets.
    #[serde(skip_serializing_if = "is_default")]
    pub endpoint: Option<String>,
    /// Only in the scan that follows the audits of `mcp-assay installed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub installed: Option<InstalledSet>,
}

impl Fields for SurfaceExtra {}

/// The layout's `extra`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct LayoutExtra {
    /// The hosts that the server's own settings files name.
    #[serde(skip_serializing_if = "is_default")]
    pub settings_hosts: Vec<String>,
    /// What sample files are called in this audit, before their extension. The default is
    /// `assay-sample`.
    #[serde(skip_serializing_if = "is_default")]
    pub sample_name: Option<String>,
}

impl Fields for LayoutExtra {}

/// How a reporter is asked to render. Every reporter gets the same options.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct RenderOptions {
    /// Whether the output may hold terminal colours.
    pub color: bool,
    /// In columns.
    #[serde(skip_serializing_if = "is_default")]
    pub width: Option<usize>,
    /// Whether to show everything, and cut no list short.
    pub details: bool,
    /// The relative address of a page that lists this report among others.
    #[serde(skip_serializing_if = "is_default")]
    pub home: Option<String>,
    /// The relative address of the server's badge.
    #[serde(skip_serializing_if = "is_default")]
    pub badge: Option<String>,
    /// The relative address of the site's script for a server's page.
    #[serde(skip_serializing_if = "is_default")]
    pub script: Option<String>,
    /// For the fingerprint of each finding and gap, its place in the repository around the current
    /// folder. Finding these reads source files, so the manifest must list the format in
    /// `needs_locations`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub locations: BTreeMap<String, Location>,
}

impl Fields for RenderOptions {}
