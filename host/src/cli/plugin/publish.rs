//! `plugin publish`: pushes a plugin to an OCI registry.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result, ensure};
use mcp_assay_oci::{Reference, Repository, WASM_CONFIG, WASM_LAYER, version_of};
use mcp_assay_plugins::{Manifest, PluginFile};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::{print_lines, source::RULES_LAYER};

const RULES_CONFIG: &str = "application/vnd.mcp-assay.rules.config.v1+json";

#[derive(clap::Args)]
pub struct Args {
    /// A component, a rule pack, or a folder of rule packs
    plugin: PathBuf,

    /// oci://HOST/REPOSITORY. Its tag is the plugin's version; one that you add is set as well
    reference: String,
}

pub async fn run(args: Args) -> Result<()> {
    let named: Reference = args.reference.parse()?;
    ensure!(named.digest.is_none(), "a digest cannot be chosen; leave it out");
    let file = PluginFile::read(&args.plugin)?;
    let Manifest { name, version, .. } = file.manifest().clone();
    let semantic = file.manifest().semantic_version().with_context(|| {
        format!("its version, {version}, is not a semantic version; write it like 1.2.0")
    })?;
    let tagged = named.tag.as_deref().and_then(version_of);
    ensure!(
        tagged.is_none_or(|it| it == semantic),
        "the tag is not its version, {version}; leave it out"
    );
    let cache_dir = mcp_assay_files::cache_dir();
    let verified = spawn_blocking(move || file.verify(cache_dir.as_deref()).map(|()| file)).await?;
    let file = verified.with_context(|| format!("{} cannot be loaded", args.plugin.display()))?;

    let release = named.with_tag(&version.replace('+', "_"));
    let digest =
        push(&file, &release, &named).await.with_context(|| format!("cannot push {release}"))?;
    let pinned = release.with_digest(&digest).to_string();
    print_lines(&[
        format!("Published {name} {version} as {release}@{digest}"),
        format!("To sign it: cosign sign --key cosign.key {}", pinned.trim_start_matches("oci://")),
    ])
}

/// The same plugin always gets the same manifest, so that its signatures hold under every tag.
async fn push(file: &PluginFile, release: &Reference, named: &Reference) -> Result<String> {
    let (repository, layer_digest) =
        (Repository::of(release).await?, format!("sha256:{}", file.digest()));
    if let Some(published) = repository.find(release).await? {
        ensure!(
            published.layers.iter().any(|layer| layer.digest == layer_digest),
            "that version is published already, with other content; raise the version"
        );
    }
    let Manifest { name, version, description, author, license, references, .. } = file.manifest();
    let annotations = [
        ("title", Some(name)),
        ("version", Some(version)),
        ("description", Some(description).filter(|text| !text.is_empty())),
        ("authors", author.as_ref()),
        ("licenses", license.as_ref()),
        ("url", references.first()),
    ];
    let annotations = BTreeMap::from_iter(annotations.into_iter().filter_map(|(key, value)| {
        Some((format!("org.opencontainers.image.{key}"), value?.clone()))
    }));
    let (config_type, config, layer_type, ending) = match file.is_rule_pack() {
        true => (RULES_CONFIG, json!({}), RULES_LAYER, "yaml"),
        false => {
            let config = json!({
                "created": "1970-01-01T00:00:00Z",
                "architecture": "wasm",
                "os": "wasip2",
                "layerDigests": [layer_digest],
                "component": {"exports": [], "imports": []},
            });
            (WASM_CONFIG, config, WASM_LAYER, "wasm")
        }
    };
    let (title, mut digest) = (format!("{name}.{ending}"), String::new());
    for reference in [release, named].into_iter().filter(|it| it.tag.is_some()) {
        let (config, layer) =
            ((config_type, config.to_string().into()), (layer_type, file.bytes().into()));
        digest = repository.push(reference, config, layer, &title, annotations.clone()).await?;
    }
    Ok(digest)
}
