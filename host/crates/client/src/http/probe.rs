//! Bare requests that test the transport itself.

use std::time::Duration;

use futures::TryStreamExt;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    EventParser,
    endpoint::Endpoint,
    link::{HttpRequest, Response},
    target::header_map,
};
use crate::{Outcome, limits};

/// The status and headers are the answer; a body that stalls is not worth a long wait.
const BODY_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub struct HttpProbe {
    pub method: String,
    /// Sent as given; a `Host` here replaces the real one.
    pub headers: Vec<(String, String)>,
    pub body: String,
    /// Whether to add the user's credentials.
    pub authenticated: bool,
}

impl HttpProbe {
    pub(crate) async fn send(&self, endpoint: &Endpoint, limit: Duration) -> Outcome {
        let request = match self.request(endpoint) {
            Ok(request) => request,
            Err(message) => return Outcome::Error(json!({"code": -32600, "message": message})),
        };
        let mut response = match timeout(limit, endpoint.send_once(request, self.authenticated))
            .await
        {
            Ok(Ok(response)) => response,
            // Dropping the connection is one way to refuse a probe, and leaves the session intact.
            Ok(Err(message)) => return Outcome::Error(json!({"code": -32000, "message": message})),
            Err(_) => return Outcome::Timeout,
        };
        let mut body = Vec::new();
        let _ = timeout(limit.min(BODY_PATIENCE), read_start(&mut response, &mut body)).await;
        let pairs = response
            .headers
            .iter()
            .map(|(name, value)| json!([name.as_str(), String::from_utf8_lossy(value.as_bytes())]));
        Outcome::Result(json!({
            "status": response.status.as_u16(),
            "headers": pairs.collect::<Value>(),
            "body": String::from_utf8_lossy(&body),
            "credentials": self.authenticated && endpoint.has_credentials(),
        }))
    }

    fn request(&self, endpoint: &Endpoint) -> Result<HttpRequest, String> {
        let method = self.method.parse().map_err(|_| "the HTTP method is not valid")?;
        let mut headers = header_map(&self.headers)?;
        // With these a body could carry a second request, to any path.
        for framing in ["content-length", "transfer-encoding", "upgrade"] {
            headers.remove(framing);
        }
        Ok(HttpRequest { method, url: endpoint.url(), headers, body: self.body.clone().into() })
    }
}

/// Reads a body, or an event stream up to its first event.
async fn read_start(response: &mut Response, body: &mut Vec<u8>) {
    let mut events = response.is("text/event-stream").then(EventParser::default);
    while let Ok(Some(chunk)) = response.body.try_next().await {
        body.extend_from_slice(&chunk[..chunk.len().min(limits::SMALL_BODY_BYTES - body.len())]);
        let has_event = events.as_mut().is_some_and(|events| events.feed(&chunk) != Ok(Vec::new()));
        if has_event || body.len() == limits::SMALL_BODY_BYTES {
            return;
        }
    }
}
