//! The paged listing of an MCP registry.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use mcp_assay_package::http;
use serde_json::Value;
use url::Url;

use super::{Target, server_json::Latest};
use crate::Progress;

const PAGE_SIZE: &str = "100";
const MAX_PAGES: usize = 50_000;

/// `address` is the registry's root, or its listing with any filters.
pub async fn read(address: &str, progress: &Progress) -> Result<Vec<Target>> {
    let mut url = Url::parse(address).context("the registry's address is malformed")?;
    match url.path().trim_end_matches('/').rsplit('/').next() {
        Some("servers") => {}
        Some("v0" | "v0.1") => url = http::join(&url, &["servers"])?,
        _ => url = http::join(&url, &["v0.1", "servers"])?,
    }
    if url.query_pairs().all(|(name, _)| name != "limit") {
        url.query_pairs_mut().append_pair("limit", PAGE_SIZE);
    }
    let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
    pages(&url, progress).await.with_context(|| format!("cannot list the servers of {shown}"))
}

async fn pages(url: &Url, progress: &Progress) -> Result<Vec<Target>> {
    let (client, mut latest) = (http::client()?, Latest::default());
    let (mut cursor, mut cursors) = (None::<String>, HashSet::new());
    loop {
        let request = client
            .get(url.clone())
            .query(&Vec::from_iter(cursor.iter().map(|cursor| ("cursor", cursor))));
        let page: Value =
            http::json(request).await?.context("it answered 404; give the registry's address")?;
        ensure!(page["servers"].is_array(), "its answer has no list of `servers`");
        latest.add_all(&page);
        progress(&format!("Listing the registry (page {})", cursors.len() + 1));
        let next =
            ["nextCursor", "next_cursor"].iter().find_map(|key| page["metadata"][key].as_str());
        let Some(next) = next.filter(|next| !next.is_empty()) else {
            return Ok(latest.into_targets());
        };
        ensure!(
            cursors.len() < MAX_PAGES && cursors.insert(next.to_owned()),
            "its pages never end"
        );
        cursor = Some(next.into());
    }
}
