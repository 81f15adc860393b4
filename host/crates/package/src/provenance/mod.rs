//! What a package's registry says about where it came from.

mod npm;
mod pypi;
mod registry;

use base64::prelude::*;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::{
    Identity, Lookups,
    dependencies::{NPM, PYPI},
    http,
};

/// The `provenance` topic.
#[derive(Debug, Default, Serialize)]
pub struct Provenance {
    /// Whether the registry has this version.
    published: bool,
    pub published_at: Option<String>,
    days_since_last_release: Option<i64>,
    repository: Option<String>,
    /// The publisher's reason for deprecating or yanking this version, or for giving up the project.
    withdrawn: Option<String>,
    /// The index's reason for holding the project to be unsafe, which may be empty.
    quarantined: Option<String>,
    attestation: Attestation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Attestation {
    /// One names this very archive. Its signature is not verified.
    Matches,
    Mismatch,
    /// One has no signature at all.
    Unsigned,
    Absent,
    /// Mirrors strip attestations, so their silence proves nothing.
    #[default]
    Unknown,
}

/// `None` if no look-up was asked for, or the package is from no registry.
pub async fn look_up(identity: &Identity, lookups: &Lookups) -> anyhow::Result<Option<Provenance>> {
    let (Some(ecosystem @ (NPM | PYPI)), Some(name), true) = (
        identity.ecosystem.as_deref(),
        identity.name.as_deref(),
        lookups.provenance && !identity.private,
    ) else {
        return Ok(None);
    };
    let registry = match &lookups.registry {
        Some(url) => url.clone(),
        None => registry::configured(ecosystem).await?,
    };
    let release = Release {
        client: http::client()?,
        registry,
        name,
        version: identity.version.as_deref().unwrap_or_default(),
        digests: &identity.archive_digests,
    };
    if ecosystem == NPM { npm::look_up(&release).await } else { pypi::look_up(&release).await }
        .map(Some)
}

/// The release to ask about.
struct Release<'a> {
    client: reqwest::Client,
    registry: url::Url,
    name: &'a str,
    /// Empty if the package states none. Its project can still have a status.
    version: &'a str,
    /// Of the archive that was audited; empty if it came unpacked.
    digests: &'a [String],
}

/// An attestation as a registry serves it.
struct Envelope<'a> {
    /// An in-toto statement, in base64.
    statement: &'a Value,
    is_signed: bool,
}

fn is_signature(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

/// Compares the subjects of the statements with the digests that the archive has.
fn compare(envelopes: &[Envelope], digests: &[String]) -> Attestation {
    let names_archive = |encoded: &Value| {
        let statement: Value =
            serde_json::from_slice(&BASE64_STANDARD.decode(encoded.as_str()?).ok()?).ok()?;
        let stated =
            statement["subject"][0]["digest"].as_object()?.values().filter_map(Value::as_str);
        let mut pairs = stated.flat_map(|stated| digests.iter().map(move |known| (stated, known)));
        let (stated, known) = pairs.find(|(stated, known)| stated.len() == known.len())?;
        Some(stated.eq_ignore_ascii_case(known))
    };
    match envelopes.iter().filter_map(|envelope| names_archive(envelope.statement)).min() {
        Some(false) => Attestation::Mismatch,
        _ if envelopes.iter().any(|envelope| !envelope.is_signed) => Attestation::Unsigned,
        Some(true) => Attestation::Matches,
        None => Attestation::Unknown,
    }
}

fn days_since_newest<'a>(times: impl Iterator<Item = &'a Value>) -> Option<i64> {
    let newest: Timestamp = times.filter_map(|time| time.as_str()?.parse().ok()).max()?;
    Some((Timestamp::now().as_second() - newest.as_second()).max(0) / 86_400)
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
