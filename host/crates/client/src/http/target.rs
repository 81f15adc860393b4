//! Where an HTTP server is, and what to show it.

use std::{io, sync::Arc};

use async_trait::async_trait;
use http::{HeaderMap, HeaderName, HeaderValue};
use tokio::io::{AsyncRead, AsyncWrite};
use url::Url;

use super::OAuth;

/// A two-way byte stream.
pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub type Stream = Box<dyn Duplex>;

/// Connects to a server that has no socket on this machine, such as one inside a sandbox.
#[async_trait]
pub trait Dialer: Send + Sync {
    async fn dial(&self) -> io::Result<Stream>;
}

#[derive(Clone)]
pub struct HttpTarget {
    pub url: String,
    /// The user's credentials. They go to the origin of `url` and nowhere else.
    pub headers: Vec<(String, String)>,
    /// Carries every request in place of the network. With one, a `url` without a path makes the
    /// client look for the endpoint.
    pub dialer: Option<Arc<dyn Dialer>>,
    pub oauth: Option<OAuth>,
}

impl HttpTarget {
    /// A server on the network. Each header is written `Name: value`. No error repeats a value.
    pub fn new(url: &str, headers: &[impl AsRef<str>]) -> Result<Self, String> {
        let split = |header: &str| {
            let (name, value) = header.split_once(':').ok_or(HEADER_FORM)?;
            Ok::<_, String>((name.trim().into(), value.trim().into()))
        };
        let headers =
            headers.iter().map(|header| split(header.as_ref())).collect::<Result<_, _>>()?;
        let target = Self { url: url.into(), headers, dialer: None, oauth: None };
        target.parse()?;
        Ok(target)
    }

    /// A server behind `dialer`, which believes that it listens on `port` of its own loopback.
    pub fn dialled(dialer: Arc<dyn Dialer>, port: u16, path: &str) -> Self {
        let url = format!("http://localhost:{port}/{}", path.trim_start_matches('/'));
        Self { url, headers: Vec::new(), dialer: Some(dialer), oauth: None }
    }

    pub(super) fn parse(&self) -> Result<(Url, HeaderMap), String> {
        let example = "give a full address, such as https://server.example/mcp";
        let mut url = Url::parse(self.url.trim())
            .map_err(|error| format!("the URL is not valid ({error}); {example}"))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(format!("the URL must start with http:// or https://; {example}"));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "the URL holds credentials, which would end up in reports; pass them with \
                        --header 'Authorization: Basic ...'"
                    .into(),
            );
        }
        url.set_fragment(None);
        let mut headers = header_map(&self.headers)?;
        headers.values_mut().for_each(|value| value.set_sensitive(true));
        Ok((url, headers))
    }
}

const HEADER_FORM: &str =
    "a header must be written `Name: value`, as in --header 'Authorization: Bearer ...'";

pub(super) fn header_map(pairs: &[(String, String)]) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let name = HeaderName::try_from(name).map_err(|_| HEADER_FORM)?;
        let value = HeaderValue::try_from(value)
            .map_err(|_| format!("the value of the header `{name}` holds a control character"))?;
        headers.try_append(name, value).map_err(|_| "there are too many headers")?;
    }
    Ok(headers)
}
