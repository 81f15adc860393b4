//! Capability `http`: requests to the granted hosts, checked again at every redirect.

use std::{error::Error, time::Duration};

use reqwest::{Client, Method, redirect::Policy};
use url::Url;

use crate::{Grant, limits::Stop, printable, state::State};

const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_REDIRECTS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(30);
/// With these, a request to a granted address could be meant for another host.
const OWN_HEADERS: [&str; 5] =
    ["host", "connection", "content-length", "transfer-encoding", "upgrade"];

pub struct Message {
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is not granted")]
struct NotGranted(String);

fn check(grants: &[Grant], url: &Url) -> Result<(), NotGranted> {
    if grants.iter().any(|grant| grant.allows(url)) {
        return Ok(());
    }
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let place = format!("{}://{}{port}", url.scheme(), url.host_str().unwrap_or_default());
    Err(NotGranted(printable(&place, 200)))
}

/// The status and the response, or why there is none.
pub async fn fetch(
    state: &mut State,
    method: &str,
    url: &str,
    request: Message,
) -> Result<Result<(u16, Message), String>, Stop> {
    state.require("http", |grant| matches!(grant, Grant::Http(_)))?;
    Ok(send(state, method, url, request).await.map_err(|error| {
        match error.chain().find_map(<dyn Error>::downcast_ref::<NotGranted>) {
            Some(refusal) => {
                let what = format!("tried to reach {}, which it was not granted", refusal.0);
                state.held_back("plugin-ungranted-host", &what);
                refusal.to_string()
            }
            None => format!("{error:#}"),
        }
    }))
}

async fn send(
    state: &mut State,
    method: &str,
    url: &str,
    request: Message,
) -> anyhow::Result<(u16, Message)> {
    let url = Url::parse(url)?;
    check(&state.plugin.grants, &url)?;
    let method = Method::from_bytes(method.as_bytes())?;
    anyhow::ensure!(method != Method::CONNECT, "CONNECT is not allowed");
    let client = match &state.http {
        Some(client) => client,
        None => state.http.insert(client(state.plugin.grants.clone())?),
    };
    let mut outgoing = client.request(method, url).body(request.body);
    anyhow::ensure!(request.headers.len() <= 100, "a request may have at most 100 headers");
    for (name, value) in request.headers {
        if !OWN_HEADERS.iter().any(|own| name.eq_ignore_ascii_case(own)) {
            outgoing = outgoing.header(name, value);
        }
    }
    let mut response = outgoing.send().await?;
    let headers = response.headers().iter().map(|(name, value)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    });
    let mut answer = Message { headers: headers.collect(), body: Vec::new() };
    while let Some(chunk) = response.chunk().await? {
        answer.body.extend_from_slice(&chunk);
        anyhow::ensure!(answer.body.len() <= MAX_BODY_BYTES, "the response is over 16 MiB");
    }
    Ok((response.status().as_u16(), answer))
}

fn client(grants: Vec<Grant>) -> reqwest::Result<Client> {
    // This fails only if a provider is there already.
    #[allow(deprecated, reason = "the other provider needs a C toolchain")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let policy = Policy::custom(move |attempt| match check(&grants, attempt.url()) {
        Err(refusal) => attempt.error(refusal),
        Ok(()) if attempt.previous().len() > MAX_REDIRECTS => attempt.error("too many redirects"),
        Ok(()) => attempt.follow(),
    });
    Client::builder().redirect(policy).referer(false).timeout(TIMEOUT).build()
}
