//! What a package's registry says about where it came from.

mod attestations;
mod npm;
mod pypi;
mod registry;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use self::attestations::Attested;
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
    #[serde(flatten)]
    attested: Attested,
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

fn days_since_newest<'a>(times: impl Iterator<Item = &'a Value>) -> Option<i64> {
    let newest: Timestamp = times.filter_map(|time| time.as_str()?.parse().ok()).max()?;
    Some((Timestamp::now().as_second() - newest.as_second()).max(0) / 86_400)
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
