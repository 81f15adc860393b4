//! The parts of a manifest or an index that we use.

use std::collections::BTreeMap;

use serde::Deserialize;

/// The media types of a Wasm artifact, as wkg and the runtimes write them.
pub const WASM_CONFIG: &str = "application/vnd.wasm.config.v0+json";
pub const WASM_LAYER: &str = "application/wasm";

/// What a reference names.
pub struct Artifact {
    /// That of the manifest or index at the reference, which is what gets signed.
    pub digest: String,
    pub layers: Vec<Layer>,
}

/// Describes a layer, or in an index a manifest.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layer {
    #[serde(default)]
    pub media_type: String,
    pub digest: String,
    pub size: u64,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    platform: Option<Platform>,
}

#[derive(Clone, Deserialize)]
struct Platform {
    architecture: String,
}

#[derive(Deserialize)]
pub(crate) struct Manifest {
    #[serde(default)]
    pub layers: Vec<Layer>,
    #[serde(default)]
    pub manifests: Vec<Layer>,
}

impl Manifest {
    /// In an index: the manifest for Wasm, or else the first that is no attestation.
    pub fn for_wasm(&self) -> Option<&Layer> {
        let is_for = |entry: &Layer, architecture: &str| {
            entry.platform.as_ref().is_some_and(|it| it.architecture == architecture)
        };
        let mut entries = self.manifests.iter();
        entries.clone().find(|it| is_for(it, "wasm")).or(entries.find(|it| !is_for(it, "unknown")))
    }
}

impl Layer {
    /// The name of the file that it was made from.
    pub fn title(&self) -> &str {
        self.annotations.get("org.opencontainers.image.title").map_or("", String::as_str)
    }

    pub fn is_wasm(&self) -> bool {
        self.media_type == WASM_LAYER
            || self.media_type == "application/vnd.wasm.component.v1"
            || self.media_type.ends_with("+wasm")
            || self.title().ends_with(".wasm")
    }

    /// Whether it is part of a container's file system.
    pub fn is_archive(&self) -> bool {
        self.media_type.contains(".tar")
    }
}
