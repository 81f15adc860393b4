//! Known vulnerabilities and malware, from OSV's API or a copy of its database.

mod api;
mod offline;
pub mod record;

use std::{collections::BTreeSet, sync::Arc};

use mcp_assay_types::Severity;
use serde::Serialize;

use crate::{Lookups, dependencies::Dependency};

/// The public OSV service.
pub const OSV_API: &str = "https://api.osv.dev";

/// An entry of the `advisories` topic: one record that concerns one dependency.
#[derive(Debug, Serialize)]
pub struct Advisory {
    id: String,
    aliases: Vec<String>,
    summary: String,
    /// `None` if the record gives no rating.
    severity: Option<Severity>,
    malicious: bool,
    /// The first later version without the flaw.
    fixed: Option<String>,
    dependency: Dependency,
}

#[derive(Default)]
pub struct Found {
    pub advisories: Vec<Advisory>,
    /// Why there may be more, in words.
    pub failures: Vec<String>,
}

/// `None` if no look-up was asked for.
pub async fn look_up(dependencies: Arc<[Dependency]>, lookups: &Lookups) -> Option<Found> {
    if lookups.osv.is_none() && lookups.osv_databases.is_empty() {
        return None;
    }
    let mut found = Found::default();
    if !lookups.osv_databases.is_empty() {
        let (paths, dependencies) = (lookups.osv_databases.clone(), dependencies.clone());
        match tokio::task::spawn_blocking(move || offline::search(&paths, &dependencies)).await {
            Ok(offline) => found = offline,
            Err(error) => found.failures.push(format!("The OSV database was not read: {error}.")),
        }
    }
    if let Some(url) = &lookups.osv
        && let Err(error) = api::search(url, &dependencies, &mut found.advisories).await
    {
        found.failures.push(format!(
            "The OSV look-up failed: {error:#}. Try again, or use an offline copy with --osv-db."
        ));
    }
    drop_repeats(&mut found.advisories);
    Some(found)
}

/// Several databases describe the same flaw under ids of their own. The best-rated one stays.
fn drop_repeats(advisories: &mut Vec<Advisory>) {
    advisories
        .sort_by(|a, b| (b.malicious, b.severity, &a.id).cmp(&(a.malicious, a.severity, &b.id)));
    let mut seen = BTreeSet::new();
    advisories.retain(|advisory| {
        let Dependency { ecosystem, name, version, .. } = &advisory.dependency;
        let ids: BTreeSet<_> = advisory.aliases.iter().chain([&advisory.id]).collect();
        let is_new = |id: &&&String| {
            seen.insert((ecosystem.clone(), name.clone(), version.clone(), id.to_string()))
        };
        ids.iter().filter(is_new).count() == ids.len()
    });
}
