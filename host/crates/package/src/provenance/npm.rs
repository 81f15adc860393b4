//! The npm registry protocol.

use serde_json::Value;

use super::{
    Provenance, Release,
    attestations::{self, Attestation, Attested},
    days_since_newest, elements,
};
use crate::{
    http,
    identity::{integrity_in_hex, repository_of},
};

pub async fn look_up(release: &Release<'_>) -> anyhow::Result<Provenance> {
    let url = http::join(&release.registry, &[release.name])?;
    let document: Value = http::json(release.client.get(url)).await?.unwrap_or_default();
    let Some(manifest) = document["versions"].get(release.version) else {
        return Ok(Provenance::default());
    };
    // `time` also has `modified`, which moves without a release.
    let versions =
        document["versions"].as_object().into_iter().flat_map(|versions| versions.keys());
    Ok(Provenance {
        published: true,
        published_at: document["time"][release.version].as_str().map(str::to_owned),
        days_since_last_release: days_since_newest(
            versions.map(|version| &document["time"][version]),
        ),
        repository: repository_of(manifest),
        withdrawn: manifest["deprecated"].as_str().filter(|why| !why.is_empty()).map(str::to_owned),
        quarantined: None,
        attested: attestation(release, &manifest["dist"]).await?,
    })
}

async fn attestation(release: &Release<'_>, dist: &Value) -> anyhow::Result<Attested> {
    if dist.get("attestations").is_none() {
        // A registry that passes its signatures on would pass attestations on too.
        let complete = dist.get("signatures").is_some();
        return Ok(if complete { Attestation::Absent } else { Attestation::Unknown }.into());
    }
    // The address in `dist` may name any host; only the user's registry is asked.
    let specifier = format!("{}@{}", release.name, release.version);
    let url = http::join(&release.registry, &["-", "npm", "v1", "attestations", &specifier])?;
    let document: Value = http::json(release.client.get(url)).await?.unwrap_or_default();
    let bundles =
        Vec::from_iter(elements(&document["attestations"]).map(|it| it["bundle"].clone()));
    let listed = dist["integrity"].as_str().and_then(integrity_in_hex);
    Ok(attestations::judge(&bundles, release.digests, listed))
}
