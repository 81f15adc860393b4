//! One HTTP exchange, over the network or through a dialer. It follows no redirects.

use std::{error::Error, sync::Arc};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use tokio_util::task::AbortOnDropHandle;
use url::{Position, Url};

use super::{Dialer, vet};
use crate::types::excerpt;

const USER_AGENT: &str = concat!("mcp-assay/", env!("CARGO_PKG_VERSION"));
/// A server in a sandbox is not told who we are. This is what most clients send.
const COMMON_USER_AGENT: &str = "node";

#[derive(Clone)]
pub enum Link {
    Network(reqwest::Client),
    Dialled(Arc<dyn Dialer>),
}

#[derive(Clone)]
pub struct HttpRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl HttpRequest {
    pub fn get(url: Url, accept: &'static str) -> Self {
        let headers = HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static(accept))]);
        Self { method: Method::GET, url, headers, body: Bytes::new() }
    }
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: BoxStream<'static, Result<Bytes, String>>,
}

impl Link {
    /// A link for `url` and the addresses that it may lead to.
    pub fn network(url: &Url) -> Result<Self, String> {
        // It fails only if a provider is installed already.
        #[allow(deprecated, reason = "the other provider needs more than stock Rust to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        if vet::is_loopback(url) {
            builder = builder.no_proxy();
        }
        if url.scheme() == "http" {
            // Loading the system's roots is slow, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        builder
            .build()
            .map(Self::Network)
            .map_err(|error| format!("cannot set up HTTP: {}", cause(&error)))
    }

    pub async fn send(&self, mut request: HttpRequest) -> Result<Response, String> {
        let agent = if matches!(self, Self::Network(_)) { USER_AGENT } else { COMMON_USER_AGENT };
        request.headers.entry(header::USER_AGENT).or_insert(HeaderValue::from_static(agent));
        match self {
            Self::Network(client) => {
                let builder = client.request(request.method, request.url).headers(request.headers);
                let response = builder
                    .body(request.body)
                    .send()
                    .await
                    .map_err(|error| cause(&error.without_url()))?;
                let (status, headers) = (response.status(), response.headers().clone());
                let body =
                    response.bytes_stream().map_err(|error| cause(&error.without_url())).boxed();
                Ok(Response { status, headers, body })
            }
            Self::Dialled(dialer) => {
                dial(dialer.as_ref(), request).await.map_err(|error| cause(&*error))
            }
        }
    }
}

async fn dial(
    dialer: &dyn Dialer,
    request: HttpRequest,
) -> Result<Response, Box<dyn Error + Send + Sync>> {
    let HttpRequest { method, url, mut headers, body } = request;
    let authority = &url[Position::BeforeHost..Position::AfterPort];
    headers.entry(header::HOST).or_insert(authority.try_into()?);
    let target = &url[Position::BeforePath..Position::AfterQuery];
    let mut request = http::Request::builder().method(method).uri(target).body(Full::new(body))?;
    *request.headers_mut() = headers;

    let stream = TokioIo::new(dialer.dial().await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    let connection = AbortOnDropHandle::new(tokio::spawn(connection));
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = body.into_data_stream().map_err(move |error| {
        // The connection lives as long as its body is wanted.
        let _ = &connection;
        cause(&error)
    });
    Ok(Response { status: head.status, headers: head.headers, body: body.boxed() })
}

/// The innermost error: the outer ones only say that a request failed.
fn cause(mut error: &(dyn Error + 'static)) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    excerpt(&error.to_string())
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn is(&self, media_type: &str) -> bool {
        let found = self.header("content-type").and_then(|value| value.split(';').next());
        found.is_some_and(|found| found.trim().eq_ignore_ascii_case(media_type))
    }

    /// Reads the body. The result is longer than `limit` exactly if the body is.
    pub async fn bytes(&mut self, limit: usize) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        while bytes.len() <= limit
            && let Some(chunk) = self.body.try_next().await?
        {
            bytes.extend_from_slice(&chunk[..chunk.len().min(limit + 1 - bytes.len())]);
        }
        Ok(bytes)
    }
}
