//! Package names as wkg has them, `NAMESPACE:NAME[@VERSION]`, and the registries that its
//! configuration gives them.

use std::{collections::HashMap, env, path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use semver::Version;
use serde::Deserialize;

use crate::{
    Reference, Repository,
    reference::is_loopback,
    repository::{ABSENT, install_tls},
};

const METADATA_PATH: &str = "/.well-known/wasm-pkg/registry.json";
const MAX_METADATA_BYTES: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
pub struct PackageName {
    namespace: String,
    name: String,
    version: Option<Version>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    default_registry: Option<String>,
    namespace_registries: HashMap<String, Mapping>,
    package_registry_overrides: HashMap<String, Mapping>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a registry's name, or a table with `registry` and `metadata`")]
enum Mapping {
    Named(String),
    Described { registry: String, metadata: Metadata },
}

/// Where a registry keeps its packages. The second spelling is the older one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    oci: Storage,
    oci_registry: Option<String>,
    oci_namespace_prefix: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Storage {
    registry: Option<String>,
    namespace_prefix: Option<String>,
}

impl PackageName {
    /// `None` if `text` has another form.
    pub fn parse(text: &str) -> Option<Self> {
        let (package, version) = match text.split_once('@') {
            Some((package, version)) => (package, Some(version.parse().ok()?)),
            None => (text, None),
        };
        let is_label = |label: &str| {
            label.starts_with(|it: char| it.is_ascii_lowercase())
                && label
                    .bytes()
                    .all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-')
        };
        let (namespace, name) =
            package.split_once(':').filter(|it| is_label(it.0) && is_label(it.1))?;
        Some(Self { namespace: namespace.into(), name: name.into(), version })
    }

    /// Where it is, in `registry` or else in the configured one. Without a version, it is the highest.
    pub async fn resolve(&self, registry: Option<&str>) -> Result<Reference> {
        let mapping =
            registry.map_or_else(|| self.configured(), |it| Ok(Mapping::Named(it.into())))?;
        let (registry, metadata) = match mapping {
            Mapping::Described { registry, metadata } => (registry, metadata),
            Mapping::Named(registry) => {
                let metadata = metadata_of(&registry).await.with_context(|| {
                    format!(
                        "cannot ask {registry} for its packages; check its name and your network"
                    )
                })?;
                (registry, metadata)
            }
        };
        let host = metadata.oci.registry.or(metadata.oci_registry).unwrap_or(registry);
        let prefix = metadata.oci.namespace_prefix.or(metadata.oci_namespace_prefix);
        let text =
            format!("oci://{host}/{}{}/{}", prefix.unwrap_or_default(), self.namespace, self.name);
        let reference: Reference = text.parse().context("its registry is misconfigured")?;
        match &self.version {
            Some(version) => Ok(reference.with_tag(&version.to_string().replace('+', "_"))),
            None => Repository::of(&reference).await?.newest().await?.context(ABSENT),
        }
    }

    fn configured(&self) -> Result<Mapping> {
        let path = config_path().context("there is no home folder; set WKG_CONFIG_FILE")?;
        let mut config: Config =
            if path.exists() { mcp_assay_files::read_toml(&path)? } else { Config::default() };
        let Self { namespace, name, .. } = self;
        (config.package_registry_overrides.remove(&format!("{namespace}:{name}")))
            .or(config.namespace_registries.remove(namespace))
            .or(config.default_registry.map(Mapping::Named))
            .with_context(|| {
                format!(
                    "no registry is set for `{namespace}`; add one under `namespace_registries` in {}, \
                     or give the package's oci:// reference",
                    path.display()
                )
            })
    }
}

fn config_path() -> Option<PathBuf> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    // wkg uses this folder on macOS too.
    let usual = if cfg!(windows) {
        dirs::config_dir()
    } else {
        dirs::home_dir().map(|it| it.join(".config"))
    };
    set("WKG_CONFIG_FILE")
        .or_else(|| Some(set("XDG_CONFIG_HOME").or(usual)?.join("wasm-pkg/config.toml")))
}

/// A registry without metadata is itself the OCI registry.
async fn metadata_of(registry: &str) -> Result<Metadata> {
    let is_authority =
        registry.bytes().all(|it| it.is_ascii_alphanumeric() || b"-.:[]".contains(&it));
    ensure!(is_authority, "a registry is written HOST or HOST:PORT");
    install_tls();
    let is_plain = is_loopback(registry);
    let client = reqwest::Client::builder().https_only(!is_plain).timeout(PATIENCE).build()?;
    let scheme = if is_plain { "http" } else { "https" };
    let mut response = client.get(format!("{scheme}://{registry}{METADATA_PATH}")).send().await?;
    let mut body = Vec::new();
    while response.status().is_success()
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
        ensure!(body.len() <= MAX_METADATA_BYTES, "its metadata is too large");
    }
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::PackageName;

    #[test]
    fn only_a_package_name_is_taken_for_one() {
        for text in ["acme:notes", "acme:my-notes2@1.2.0-rc.1"] {
            assert!(PackageName::parse(text).is_some(), "{text}");
        }
        for text in ["notes", "image:1.2", "C:notes", "a:b/c", "a:b@latest", "host:8080", "a::b"] {
            assert_eq!(PackageName::parse(text), None, "{text}");
        }
    }
}
