//! A plugin's HTTP request. As in Extism, redirects are followed, and a failure ends the call.

use std::{collections::BTreeMap, pin::Pin};

use bytes::Bytes;
use http::{
    HeaderMap, Method, Request, StatusCode,
    header::{AUTHORIZATION, CONTENT_LENGTH, COOKIE, HOST, LOCATION},
};
use http_body_util::{BodyExt, Full, Limited};
use serde::Deserialize;
use url::{Position, Url};
use wasmtime::{bail, format_err};
use wasmtime_wasi_http::Error;

use crate::{net::send_request, run::Run};

/// Extism's own limits.
const MAX_REDIRECTS: usize = 10;
const MAX_BODY_BYTES: usize = 50 << 20;

#[derive(Deserialize)]
struct Described {
    url: String,
    method: Option<String>,
    #[serde(default, alias = "header")]
    headers: BTreeMap<String, String>,
}

/// `request` is the plugin's JSON. Returns the status and the body of the response.
pub async fn send(run: &Run, request: &[u8], body: Vec<u8>) -> wasmtime::Result<(u16, Bytes)> {
    let Described { url, method, headers } = super::parse_json(request)?;
    let mut url = Url::parse(&url).map_err(|why| format_err!("Invalid URL: {why}"))?;
    let mut method: Method = method.as_deref().unwrap_or("GET").to_uppercase().parse()?;
    let headers = headers.iter().map(|(name, value)| Ok((name.try_into()?, value.try_into()?)));
    let mut headers = headers.collect::<http::Result<HeaderMap>>()?;
    let mut body = Bytes::from(body);

    for _ in 0..=MAX_REDIRECTS {
        if !matches!(url.scheme(), "http" | "https") {
            bail!("Invalid URL: its scheme is not http or https");
        }
        let content = Full::new(body.clone()).map_err(|never| -> Error { match never {} });
        let mut request = Request::new(content.boxed_unsync());
        (*request.method_mut(), *request.headers_mut()) = (method.clone(), headers.clone());
        *request.uri_mut() = url[..Position::AfterQuery].parse()?;
        let host = url[Position::BeforeHost..Position::AfterPort].parse()?;
        request.headers_mut().entry(HOST).or_insert(host);

        let (response, work) = send_request(run, request).await?;
        let status = response.status();
        let location = response.headers().get(LOCATION).filter(|_| status.is_redirection());
        let Some(location) = location else {
            // Dropping this would close the connection.
            let _work = Pin::from(work);
            let body = Limited::new(response.into_body(), MAX_BODY_BYTES).collect().await;
            return Ok((status.as_u16(), body.map_err(|why| format_err!("{why}"))?.to_bytes()));
        };
        url = url.join(location.to_str()?)?;
        if !matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
            (method, body) = (Method::GET, Bytes::new());
        }
        for name in [AUTHORIZATION, COOKIE, HOST, CONTENT_LENGTH] {
            headers.remove(name);
        }
    }
    bail!("too many redirects")
}
