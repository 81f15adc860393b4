//! OSV's batch API.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use futures::{StreamExt, stream};
use reqwest::Client;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::{Advisory, record::Record};
use crate::{dependencies::Dependency, http};

const BATCH: usize = 1000;
const MAX_PAGES: usize = 50;
const PARALLEL: usize = 8;

#[derive(Deserialize)]
struct Answer {
    results: Vec<Page>,
}

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    vulns: Vec<Hit>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Hit {
    id: String,
}

/// Advisory ids, with the positions of the dependencies that they concern.
type Hits = BTreeMap<String, BTreeSet<usize>>;

/// Adds to `found`, which keeps what was learned before a failure.
pub async fn search(
    base: &Url,
    dependencies: &[Dependency],
    found: &mut Vec<Advisory>,
) -> anyhow::Result<()> {
    let client = http::client()?;
    let mut hits = Hits::new();
    let mut outcome = query(&client, base, dependencies, &mut hits).await;
    // Of the records on an unpinned dependency, only those on malware can apply.
    hits.retain(|id, positions| {
        positions.retain(|at| dependencies[*at].version.is_some() || id.starts_with("MAL-"));
        !positions.is_empty()
    });

    let ids: Vec<String> = hits.keys().cloned().collect();
    let fetches = ids.into_iter().map(|id| details(client.clone(), base.clone(), id));
    let mut records = stream::iter(fetches).buffered(PARALLEL);
    for (id, positions) in &hits {
        // After one failure the rest would each wait through their retries too.
        let fetched = if outcome.is_ok() { records.next().await } else { None };
        let record = fetched.and_then(|fetched| fetched.map_err(|error| outcome = Err(error)).ok());
        let record = record.unwrap_or_else(|| Record::bare(id));
        let concerned = positions.iter().map(|at| &dependencies[*at]).filter(|dependency| {
            record.withdrawn.is_none()
                && (dependency.version.is_some() || record.affects(dependency))
        });
        found.extend(concerned.map(|dependency| record.advisory(dependency)));
    }
    outcome
}

async fn details(client: Client, base: Url, id: String) -> anyhow::Result<Record> {
    let record = http::json(client.get(http::join(&base, &["v1", "vulns", &id])?)).await?;
    record.with_context(|| format!("it has no details of {id}"))
}

async fn query(
    client: &Client,
    base: &Url,
    dependencies: &[Dependency],
    hits: &mut Hits,
) -> anyhow::Result<()> {
    let url = http::join(base, &["v1", "querybatch"])?;
    let mut pending: Vec<(usize, Option<String>)> =
        (0..dependencies.len()).map(|at| (at, None)).collect();
    for _ in 0..MAX_PAGES {
        let asked = std::mem::take(&mut pending);
        for batch in asked.chunks(BATCH) {
            let queries: Vec<_> = batch
                .iter()
                .map(|(at, token)| query_for(&dependencies[*at], token.as_deref()))
                .collect();
            let request = client.post(url.clone()).json(&json!({ "queries": queries }));
            let answer: Answer =
                http::json(request).await?.context("there is no batch API at that address")?;
            ensure!(answer.results.len() == batch.len(), "it did not answer every query");
            for ((at, _), page) in batch.iter().zip(answer.results) {
                for hit in page.vulns {
                    hits.entry(hit.id).or_default().insert(*at);
                }
                let token = page.next_page_token.filter(|token| !token.is_empty());
                pending.extend(token.map(|token| (*at, Some(token))));
            }
        }
    }
    ensure!(pending.is_empty(), "its answer runs past {MAX_PAGES} pages");
    Ok(())
}

fn query_for(dependency: &Dependency, token: Option<&str>) -> serde_json::Value {
    let mut query =
        json!({ "package": { "name": dependency.name, "ecosystem": dependency.ecosystem } });
    for (key, value) in [("version", dependency.version.as_deref()), ("page_token", token)] {
        if let Some(value) = value {
            query[key] = value.into();
        }
    }
    query
}
