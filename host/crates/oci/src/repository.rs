//! One repository of a registry.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use futures::StreamExt;
use oci_client::{
    Client,
    client::{ClientConfig, ClientProtocol, Config, ImageLayer},
    errors::{OciDistributionError as Failure, OciErrorCode},
    manifest::{
        IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE,
        OCI_IMAGE_MEDIA_TYPE, OciImageManifest,
    },
    secrets::RegistryAuth,
};
use semver::Version;
use tokio::time::timeout;

use crate::{
    Artifact, Layer, Reference, cache, credentials, manifest::Manifest, reference::is_loopback,
};

const PATIENCE: Duration = Duration::from_secs(30);
const MANIFEST_TYPES: [&str; 4] = [
    OCI_IMAGE_MEDIA_TYPE,
    OCI_IMAGE_INDEX_MEDIA_TYPE,
    IMAGE_MANIFEST_MEDIA_TYPE,
    IMAGE_MANIFEST_LIST_MEDIA_TYPE,
];
const MAX_MANIFEST_BYTES: usize = 4 << 20;
const TAGS_IN_A_PAGE: usize = 1000;
const MAX_PAGES: usize = 50;

pub(crate) const ABSENT: &str =
    "the registry has nothing under that name; check the repository, and the tag or digest";
const ALTERED: &str = "what the registry sent does not have the digest that it should, so it was \
    altered or damaged; tell its publisher";

pub struct Repository {
    client: Client,
    auth: RegistryAuth,
    name: Reference,
}

impl Repository {
    /// Nothing is sent yet.
    pub async fn of(reference: &Reference) -> Result<Self> {
        let registry = reference.for_client().resolve_registry().to_owned();
        let protocol = match is_loopback(&registry) {
            true => ClientProtocol::HttpsExcept(vec![registry.clone()]),
            false => ClientProtocol::Https,
        };
        install_tls();
        let client = Client::try_from(ClientConfig {
            protocol,
            use_monolithic_push: true,
            connect_timeout: Some(PATIENCE),
            read_timeout: Some(PATIENCE),
            user_agent: concat!("mcp-assay/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        })?;
        let auth = tokio::task::spawn_blocking(move || credentials::of(&registry)).await?;
        client.store_auth_if_needed(reference.for_client().resolve_registry(), &auth).await;
        Ok(Self { client, auth, name: reference.bare() })
    }

    pub async fn artifact(&self, reference: &Reference) -> Result<Artifact> {
        self.find(reference).await?.context(ABSENT)
    }

    /// `None` if the registry has nothing under `reference`.
    pub async fn find(&self, reference: &Reference) -> Result<Option<Artifact>> {
        let Some((digest, mut manifest)) = self.manifest(reference).await? else { return Ok(None) };
        if let Some(entry) = manifest.for_wasm() {
            let inner = self.manifest(&self.name.with_digest(&entry.digest)).await?;
            manifest = inner.context("its index names a manifest that the registry lacks")?.1;
        }
        Ok(Some(Artifact { digest, layers: manifest.layers }))
    }

    async fn manifest(&self, reference: &Reference) -> Result<Option<(String, Manifest)>> {
        ensure!(
            reference.digest.as_deref().is_none_or(cache::is_digest),
            "it names a malformed digest"
        );
        let bytes = match reference.digest.as_deref().and_then(cache::read) {
            Some(bytes) => bytes,
            None => {
                let reference = reference.for_client();
                let pull = self.client.pull_manifest_raw(&reference, &self.auth, &MANIFEST_TYPES);
                match in_time(pull).await? {
                    Ok((bytes, _)) => bytes.into(),
                    Err(failure) if is_absent(&failure) => return Ok(None),
                    Err(failure) => return Err(self.explain(failure)),
                }
            }
        };
        ensure!(
            bytes.len() <= MAX_MANIFEST_BYTES,
            "its manifest is over {} MiB",
            MAX_MANIFEST_BYTES >> 20
        );
        let digest = cache::digest_of(&bytes);
        ensure!(reference.digest.as_ref().is_none_or(|it| *it == digest), ALTERED);
        let manifest = serde_json::from_slice(&bytes).context("its manifest is malformed")?;
        cache::write(&digest, &bytes);
        Ok(Some((digest, manifest)))
    }

    /// The content of a layer of at most `max_bytes`.
    pub async fn layer(
        &self,
        Layer { digest, size, .. }: &Layer,
        max_bytes: u64,
    ) -> Result<Vec<u8>> {
        ensure!(
            *size <= max_bytes,
            "it has a layer of {} MiB, and the limit is {} MiB",
            size.div_ceil(1 << 20),
            max_bytes >> 20
        );
        ensure!(cache::is_digest(digest), "its manifest names a layer without a SHA-256 digest");
        if let Some(bytes) = cache::read(digest) {
            return Ok(bytes);
        }
        let pulled =
            in_time(self.client.pull_blob_stream(&self.name.for_client(), digest.as_str())).await?;
        let mut chunks = pulled.map_err(|failure| self.explain(failure))?.stream;
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.next().await {
            match chunk {
                Ok(chunk) => bytes.extend_from_slice(&chunk),
                Err(error) if (bytes.len() as u64) < *size && is_transport(&error) => {
                    return Err(anyhow!(error).context("the download broke off; try again"));
                }
                // The client's own check of the digest, which is repeated below.
                Err(_) => break,
            }
            ensure!(bytes.len() as u64 <= *size, ALTERED);
        }
        ensure!(cache::digest_of(&bytes) == *digest, ALTERED);
        cache::write(digest, &bytes);
        Ok(bytes)
    }

    /// The artifacts that name `digest` as their subject.
    pub(crate) async fn referrers(&self, digest: &str) -> Result<Vec<Reference>> {
        match in_time(self.client.pull_referrers(&self.name.with_digest(digest).for_client(), None))
            .await?
        {
            Ok(index) => {
                Ok(index.manifests.iter().map(|it| self.name.with_digest(&it.digest)).collect())
            }
            Err(failure) if is_absent(&failure) => Ok(Vec::new()),
            Err(failure) => Err(self.explain(failure)),
        }
    }

    pub(crate) fn name(&self) -> &Reference {
        &self.name
    }

    /// The tag of the highest release, if any tag is a semantic version.
    pub async fn newest(&self) -> Result<Option<Reference>> {
        let (name, mut tags) = (self.name.for_client(), Vec::<String>::new());
        for _ in 0..MAX_PAGES {
            let last = tags.last().map(String::as_str);
            let page =
                match in_time(self.client.list_tags(&name, &self.auth, Some(TAGS_IN_A_PAGE), last))
                    .await?
                {
                    Ok(page) => page.tags,
                    Err(failure) if is_absent(&failure) => break,
                    // Some registries end the list with `null`.
                    Err(Failure::JsonError(_)) if last.is_some() => break,
                    Err(failure) => return Err(self.explain(failure)),
                };
            if page.last().is_none_or(|end| tags.contains(end)) {
                break;
            }
            tags.extend(page);
        }
        let releases = tags.iter().filter_map(|tag| Some((version_of(tag)?, tag)));
        let newest = releases.filter(|(version, _)| version.pre.is_empty()).max();
        Ok(newest.map(|(_, tag)| self.name.with_tag(tag)))
    }

    /// Pushes one layer, and returns the digest of its manifest. Each pair is a media type and its content.
    pub async fn push(
        &self,
        reference: &Reference,
        config: (&str, Vec<u8>),
        layer: (&str, Vec<u8>),
        title: &str,
        annotations: BTreeMap<String, String>,
    ) -> Result<String> {
        let title = BTreeMap::from([("org.opencontainers.image.title".into(), title.into())]);
        let layers = [ImageLayer::new(layer.1, layer.0.into(), Some(title))];
        let config = Config::new(config.1, config.0.into(), None);
        let mut manifest = OciImageManifest::build(&layers, &config, Some(annotations));
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
        let target = reference.for_client();
        let pushed = self.client.push(&target, &layers, config, &self.auth, Some(manifest)).await;
        pushed.map_err(|failure| self.explain(failure))?;
        Ok(self.artifact(reference).await?.digest)
    }

    fn explain(&self, failure: Failure) -> anyhow::Error {
        let registry = &self.name.registry;
        match failure {
            Failure::DigestError(_) => anyhow!(ALTERED),
            Failure::UnauthorizedError { .. }
            | Failure::AuthenticationFailure(_)
            | Failure::ServerError { code: 401 | 403, .. } => anyhow!(
                "{registry} refuses access; check the name, and sign in with `docker login {registry}`"
            ),
            Failure::RequestError(error) => {
                let error = anyhow!(error);
                let cause = error.root_cause();
                anyhow!("{registry} cannot be reached ({cause}); check its name and your network")
            }
            // The registry wrote part of this.
            other => {
                let words = other.to_string();
                let words = String::from_iter(words.chars().take(300)).escape_debug().to_string();
                anyhow!("{registry} answered: {words}")
            }
        }
    }
}

/// The client reads all but a layer whole, so only this ends an answer without end.
async fn in_time<T>(request: impl Future<Output = T>) -> Result<T> {
    timeout(PATIENCE, request)
        .await
        .ok()
        .context("the registry takes too long to answer; try again")
}

/// A tag cannot hold `+`, so publishers write `_` for it.
pub fn version_of(tag: &str) -> Option<Version> {
    tag.trim_start_matches('v').replace('_', "+").parse().ok()
}

pub(crate) fn install_tls() {
    // It fails only if a provider is in place already.
    #[allow(deprecated, reason = "the other provider needs a C toolchain")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn is_transport(error: &std::io::Error) -> bool {
    error.get_ref().is_some_and(|cause| cause.is::<reqwest::Error>())
}

fn is_absent(failure: &Failure) -> bool {
    use OciErrorCode::{ManifestUnknown, NameUnknown, NotFound};
    match failure {
        Failure::ImageManifestNotFoundError(_) | Failure::ServerError { code: 404, .. } => true,
        Failure::RegistryError { envelope, .. } => envelope
            .errors
            .iter()
            .any(|it| matches!(it.code, ManifestUnknown | NameUnknown | NotFound)),
        _ => false,
    }
}
