//! JSON over HTTP, with retries and bounds.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use reqwest::{Client, RequestBuilder, Response, StatusCode, header::RETRY_AFTER};
use serde::de::DeserializeOwned;
use url::Url;

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// The metadata of a package with thousands of releases runs to tens of megabytes.
const MAX_BODY: usize = 128 << 20;

pub fn client() -> anyhow::Result<Client> {
    // It fails only if a provider is in place already.
    #[allow(deprecated, reason = "the other provider needs a C toolchain")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Ok(Client::builder()
        .user_agent(concat!("mcp-assay/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .timeout(Duration::from_secs(60))
        .build()?)
}

/// `base` with more path segments, each escaped.
pub fn join(base: &Url, segments: &[&str]) -> anyhow::Result<Url> {
    let mut url = base.clone();
    url.path_segments_mut()
        .map_err(|()| anyhow!("{} is not an HTTP address", base.scheme()))?
        .pop_if_empty()
        .extend(segments);
    Ok(url)
}

/// The answer to `request`, or `None` for a 404. Outages and rate limits are retried.
pub async fn json<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<Option<T>> {
    let mut attempt = 0;
    let response = loop {
        let sent = request.try_clone().context("the request is malformed")?.send().await;
        let passing = sent.as_ref().map_or(true, |response| {
            let status = response.status();
            status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
        });
        attempt += 1;
        if !passing || attempt == ATTEMPTS {
            // The address may hold the registry's password.
            break sent.map_err(reqwest::Error::without_url)?;
        }
        let asked = sent.ok().as_ref().and_then(retry_after);
        tokio::time::sleep(asked.unwrap_or(FIRST_PAUSE * (1 << attempt) / 2).min(LONGEST_PAUSE))
            .await;
    };
    if response.status() == StatusCode::NOT_FOUND {
        return Ok(None);
    }
    ensure!(response.status().is_success(), "it answered {}", response.status());
    let body = body_of(response).await?;
    serde_json::from_slice(&body).map(Some).context("its answer is not the JSON that was expected")
}

fn retry_after(response: &Response) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}

async fn body_of(mut response: Response) -> anyhow::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        ensure!(body.len() <= MAX_BODY, "its answer is larger than {} MB", MAX_BODY >> 20);
    }
    Ok(body)
}
