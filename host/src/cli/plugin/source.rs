//! Fetches a plugin from a file, an address or a registry.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use mcp_assay_oci::{Layer, PublicKey, Reference, Repository};
use mcp_assay_plugins::{MAX_FILE_BYTES, PluginFile};
use sha2::{Digest, Sha256};
use url::Url;

const PATIENCE: Duration = Duration::from_secs(30);
pub const RULES_LAYER: &str = "application/vnd.mcp-assay.rules.v1+yaml";

/// A plugin that has not been added yet.
pub struct Fetched {
    pub file: PluginFile,
    /// Where to say that it came from, and to look for updates.
    pub source: String,
    /// The key that its signature was verified with.
    pub key: Option<PublicKey>,
}

/// `pin` is the digest that the file must have.
pub async fn fetch(source: &str, pin: Option<&str>, key: Option<PublicKey>) -> Result<Fetched> {
    let check = |found: &str, origin: &str| match pin {
        Some(pin) if pin != found => Err(anyhow!(
            "{origin} has the digest {found}, not the {pin} of --sha256; nothing was added"
        )),
        _ => Ok(()),
    };
    if Reference::is_meant(source) {
        let reference: Reference = source.parse()?;
        let file = pull(&reference, key.as_ref()).await?;
        check(file.digest(), source)?;
        return Ok(Fetched { file, source: reference.to_string(), key });
    }
    ensure!(
        key.is_none(),
        "--key is for an oci:// reference; pin a file or an address with --sha256"
    );
    if !source.contains("://") {
        let file = PluginFile::read(Path::new(source))?;
        check(file.digest(), source)?;
        return Ok(Fetched {
            file,
            source: std::path::absolute(source)?.display().to_string(),
            key,
        });
    }
    let url = Url::parse(source).context("the address cannot be read")?;
    ensure!(
        url.scheme() == "https",
        "give an https:// address, an oci:// reference, or the path of a file"
    );
    // A password or a signed query is neither shown nor stored.
    let origin = url.origin().ascii_serialization() + url.path();
    ensure!(pin.is_some(), "an address needs --sha256, with the digest that its publisher gives");
    let bytes = download(url).await.with_context(|| format!("cannot fetch {origin}"))?;
    check(&hex::encode(Sha256::digest(&bytes)), &origin)?;
    Ok(Fetched { file: PluginFile::parse(bytes, &origin)?, source: origin, key })
}

/// Without a tag, it takes the highest version. The signature is verified before any layer is read.
pub async fn pull(reference: &Reference, key: Option<&PublicKey>) -> Result<PluginFile> {
    let pulling = async {
        let repository = Repository::of(reference).await?;
        let newest = match *reference == reference.bare() {
            true => repository.newest().await?,
            false => None,
        };
        let artifact = repository.artifact(newest.as_ref().unwrap_or(reference)).await?;
        if let Some(key) = key {
            key.verify(&repository, &artifact.digest).await?;
        }
        let is_plugin = |it: &&Layer| it.is_wasm() || it.media_type == RULES_LAYER;
        let layer = artifact.layers.iter().find(is_plugin).context(
            "it is a container image or another artifact, and no plugin; push one with `mcp-assay plugin publish`",
        )?;
        let name = if layer.is_wasm() { "its layer" } else { "its rules.yaml" };
        anyhow::Ok(PluginFile::parse(repository.layer(layer, MAX_FILE_BYTES).await?, name)?)
    };
    pulling.await.with_context(|| format!("cannot pull {reference}"))
}

async fn download(url: Url) -> Result<Vec<u8>> {
    // This fails only if a provider is there already.
    #[allow(deprecated, reason = "the other provider needs a C toolchain")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder()
        .https_only(true)
        .user_agent(concat!("mcp-assay/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(PATIENCE)
        .read_timeout(PATIENCE)
        .build()?;
    let mut response = client.get(url).send().await.map_err(reqwest::Error::without_url)?;
    ensure!(response.status().is_success(), "it answered {}", response.status());
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend_from_slice(&chunk);
        ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "it is over {} MiB", MAX_FILE_BYTES >> 20);
    }
    Ok(bytes)
}
