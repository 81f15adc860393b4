//! Carries JSON-RPC messages over HTTP.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use futures::TryStreamExt;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use serde_json::{Value, json};
use tokio::{sync::oneshot, task::JoinSet};
use url::Url;

use super::{
    EventParser, Mirrored,
    endpoint::Endpoint,
    headers,
    link::{HttpRequest, Response},
    retry_after, vet,
};
use crate::{Era, Outcome, frame, inbox::Inbox, limits, types::excerpt};

const SESSION: &str = "mcp-session-id";
const EVENT_STREAM: &str = "text/event-stream";
/// Some servers send the headers of a stream only with its first event.
const STREAM_OPENING: Duration = Duration::from_millis(250);
const DEFAULT_RETRY: Duration = Duration::from_millis(100);

pub struct Session {
    shared: Arc<Shared>,
    streams: Mutex<JoinSet<()>>,
}

struct Shared {
    endpoint: Arc<Endpoint>,
    inbox: Arc<Inbox>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The session id and the revision, once they are known.
    headers: HeaderMap,
    /// Where HTTP+SSE takes messages.
    postbox: Option<Url>,
    /// Kept to start a new session when the server forgets this one.
    initialize: Option<Value>,
}

impl Session {
    pub fn streamable(endpoint: Arc<Endpoint>, inbox: Arc<Inbox>) -> Self {
        let shared = Arc::new(Shared { endpoint, inbox, state: Mutex::default() });
        Self { shared, streams: Mutex::default() }
    }

    /// Opens the stream of an HTTP+SSE server, and waits to be told where to post.
    pub async fn sse(endpoint: Arc<Endpoint>, inbox: Arc<Inbox>) -> Result<Self, Outcome> {
        let session = Self::streamable(endpoint, inbox);
        let shared = session.shared.clone();
        let mut response = shared.open_stream(None).await?;
        let mut parser = EventParser::default();
        let named = loop {
            let chunk = response.body.try_next().await.map_err(Outcome::Closed)?;
            let chunk =
                chunk.ok_or_else(|| closed("its event stream ended without naming an endpoint"))?;
            let events =
                parser.feed(&chunk).map_err(|_| Outcome::Closed(shared.inbox.oversized()))?;
            if let Some(event) = events.into_iter().find(|event| event.name == "endpoint") {
                break String::from_utf8_lossy(&event.data).into_owned();
            }
        };
        let postbox = vet::same_origin(&shared.endpoint.url(), named.trim()).map_err(|why| {
            Outcome::Closed(format!("the endpoint that it named was refused: {why}"))
        })?;
        shared.state().postbox = Some(postbox);
        session.spawn(async move {
            let ended = shared.read_events(&mut response, &mut parser).await;
            shared.inbox.close(&ended.err().unwrap_or_else(|| "it closed its event stream".into()));
        });
        Ok(session)
    }

    pub fn transport(&self) -> &'static str {
        if self.shared.state().postbox.is_some() { "sse" } else { "streamable-http" }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.shared.endpoint
    }

    pub fn agree(&self, protocol: &str) {
        if let Ok(value) = HeaderValue::try_from(protocol) {
            self.shared.state().headers.insert(headers::VERSION, value);
        }
    }

    /// Opens the stream on which a legacy session sends what belongs to no request.
    pub async fn listen(&self) {
        if self.shared.state().headers.contains_key(SESSION) {
            let shared = self.shared.clone();
            self.read_in_background(async move { shared.open_stream(None).await.ok() }).await;
        }
    }

    /// Sends a modern request whose stream stays open.
    pub async fn subscribe(&self, message: &Value) {
        let shared = self.shared.clone();
        let request = shared.post(message.to_string().into(), headers::modern(message, &[]));
        self.read_in_background(async move { shared.endpoint.send(request).await.ok() }).await;
    }

    async fn read_in_background(
        &self,
        opening: impl Future<Output = Option<Response>> + Send + 'static,
    ) {
        let (opened, wait) = oneshot::channel::<()>();
        let shared = self.shared.clone();
        self.spawn(async move {
            let response = opening.await;
            drop(opened);
            if let Some(response) = response.filter(|response| response.is(EVENT_STREAM)) {
                shared.follow_stream(response, true).await;
            }
        });
        let _ = tokio::time::timeout(STREAM_OPENING, wait).await;
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.streams.lock().unwrap_or_else(PoisonError::into_inner).spawn(task);
    }

    /// Posts a message and takes in what comes back. An error is the outcome of a request that got
    /// no reply; it does not count if the reply has arrived.
    pub async fn send(
        &self,
        era: Era,
        message: &Value,
        mirrored: &[Mirrored],
    ) -> Result<(), Outcome> {
        let shared = &self.shared;
        let extra =
            if era == Era::Modern { headers::modern(message, mirrored) } else { HeaderMap::new() };
        let body = Bytes::from(message.to_string());
        let mut response = shared.exchange(body.clone(), extra.clone()).await?;
        if message["method"] == "initialize" {
            shared.begin_session(&response, message);
        } else if era == Era::Legacy
            && response.status == StatusCode::NOT_FOUND
            && self.renew().await
        {
            response = shared.exchange(body, extra).await?;
        }
        match message.get("id") {
            Some(_) => shared.receive(response, era == Era::Legacy).await,
            None => Ok(()),
        }
    }

    pub async fn send_raw(&self, bytes: &[u8]) -> Result<(), Outcome> {
        let modern = self.shared.state().initialize.is_none();
        let parsed = frame::parse(bytes).ok().filter(|_| modern);
        let extra = parsed.map(|frame| headers::modern(&frame.value, &[])).unwrap_or_default();
        let response = self.shared.exchange(Bytes::copy_from_slice(bytes), extra).await?;
        match self.shared.receive(response, false).await {
            // Whether the server is gone shows in the request that follows.
            Err(Outcome::Closed(_)) => Ok(()),
            other => other,
        }
    }

    /// Starts a new session in place of one that the server forgot.
    async fn renew(&self) -> bool {
        let shared = &self.shared;
        let (message, old) = {
            let mut state = shared.state();
            let Some(message) = state.initialize.clone() else { return false };
            let Some(old) = state.headers.remove(SESSION) else { return false };
            (message, old)
        };
        let mut again = message.clone();
        again["id"] = crate::inbox::UNHEEDED.into();
        match shared.exchange(again.to_string().into(), HeaderMap::new()).await {
            Ok(response) if response.status.is_success() => {
                shared.begin_session(&response, &message);
                let _ = shared.receive(response, false).await;
                let done = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
                let _ = shared.exchange(done.to_string().into(), HeaderMap::new()).await;
                self.listen().await;
                true
            }
            _ => {
                shared.state().headers.insert(SESSION, old);
                false
            }
        }
    }

    pub async fn close(&self) {
        self.streams.lock().unwrap_or_else(PoisonError::into_inner).abort_all();
        let headers = self.shared.state().headers.clone();
        if headers.contains_key(SESSION) {
            let url = self.endpoint().url();
            let request = HttpRequest { method: Method::DELETE, url, headers, body: Bytes::new() };
            let _ = self.endpoint().send_once(request, true).await;
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn begin_session(&self, response: &Response, initialize: &Value) {
        if response.status.is_success() {
            let mut state = self.state();
            state.initialize = Some(initialize.clone());
            if let Some(id) = response.headers.get(SESSION) {
                state.headers.insert(SESSION, id.clone());
            }
        }
    }

    fn post(&self, body: Bytes, modern: HeaderMap) -> HttpRequest {
        let state = self.state();
        let url = state.postbox.clone().unwrap_or_else(|| self.endpoint.url());
        let mut request = HttpRequest::get(url, "application/json, text/event-stream");
        request.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        // A modern request brings its own headers, and belongs to no session.
        request.headers.extend(if modern.is_empty() { state.headers.clone() } else { modern });
        HttpRequest { method: Method::POST, body, ..request }
    }

    async fn exchange(&self, body: Bytes, modern: HeaderMap) -> Result<Response, Outcome> {
        self.endpoint.send(self.post(body, modern)).await.map_err(Outcome::Closed)
    }

    async fn open_stream(&self, last_id: Option<&str>) -> Result<Response, Outcome> {
        let mut request = HttpRequest::get(self.endpoint.url(), EVENT_STREAM);
        request.headers.extend(self.state().headers.clone());
        if let Some(Ok(id)) = last_id.map(HeaderValue::try_from) {
            request.headers.insert("last-event-id", id);
        }
        let mut response = self.endpoint.send(request).await.map_err(Outcome::Closed)?;
        if response.status.is_success() && response.is(EVENT_STREAM) {
            Ok(response)
        } else {
            let body = response.bytes(limits::SMALL_BODY_BYTES).await.unwrap_or_default();
            Err(failure(&response, &body))
        }
    }

    async fn receive(&self, mut response: Response, resumable: bool) -> Result<(), Outcome> {
        if !response.status.is_success() {
            let body = response.bytes(limits::FRAME_BYTES).await.unwrap_or_default();
            if body.len() > limits::FRAME_BYTES {
                self.inbox.oversized();
            }
            return Err(failure(&response, &body));
        }
        if response.status == StatusCode::ACCEPTED || self.state().postbox.is_some() {
            return Ok(());
        }
        if response.is(EVENT_STREAM) {
            return Err(Outcome::Closed(self.follow_stream(response, resumable).await));
        }
        let body = response.bytes(limits::FRAME_BYTES).await.map_err(Outcome::Closed)?;
        if body.len() > limits::FRAME_BYTES {
            return Err(Outcome::Closed(self.inbox.oversized()));
        }
        self.take_in(&body).await.map_err(Outcome::Closed)?;
        // The inbox has all of it.
        Err(not_json_rpc(&response, &body[..body.len().min(limits::SMALL_BODY_BYTES)]))
    }

    /// Reads a stream until it ends for good, and says how it did.
    async fn follow_stream(&self, mut response: Response, resumable: bool) -> String {
        let mut parser = EventParser::default();
        for _ in 0..limits::RESUMPTIONS {
            if let Err(why) = self.read_events(&mut response, &mut parser).await {
                return why;
            }
            if !resumable || parser.last_id.is_none() {
                break;
            }
            tokio::time::sleep(parser.retry.unwrap_or(DEFAULT_RETRY)).await;
            parser.restart();
            match self.open_stream(parser.last_id.as_deref()).await {
                Ok(resumed) => response = resumed,
                Err(_) => break,
            }
        }
        "it ended its event stream without a reply".into()
    }

    /// An error means that the stream must not be resumed.
    async fn read_events(
        &self,
        response: &mut Response,
        parser: &mut EventParser,
    ) -> Result<(), String> {
        while let Ok(Some(chunk)) = response.body.try_next().await {
            for event in parser.feed(&chunk).map_err(|_| self.inbox.oversized())? {
                if matches!(event.name.as_str(), "" | "message") {
                    self.take_in(&event.data).await?;
                }
            }
            tokio::task::consume_budget().await;
        }
        Ok(())
    }

    async fn take_in(&self, frame: &[u8]) -> Result<(), String> {
        for answer in self.inbox.deliver(frame)? {
            let _ = self.exchange(answer.to_string().into(), HeaderMap::new()).await;
        }
        Ok(())
    }
}

fn closed(why: &str) -> Outcome {
    Outcome::Closed(why.into())
}

/// The JSON-RPC error in an unwanted response, or else one that describes the response.
fn failure(response: &Response, body: &[u8]) -> Outcome {
    let error =
        frame::parse(body).ok().and_then(|mut frame| frame.value.get_mut("error").map(Value::take));
    // With these, the status is what the caller acts on.
    let is_about_access = matches!(response.status.as_u16(), 401 | 403 | 429);
    match error.filter(|error| error["code"].is_i64() && !is_about_access) {
        Some(error) => Outcome::Error(error),
        None => not_json_rpc(response, body),
    }
}

fn not_json_rpc(response: &Response, body: &[u8]) -> Outcome {
    let text = String::from_utf8_lossy(body);
    let said = match excerpt(&text) {
        _ if response.is("text/html") => " with an HTML page".into(),
        short if short.is_empty() => short,
        short => format!(": {short}"),
    };
    let mut data = json!({"httpStatus": response.status.as_u16()});
    if let Some(wait) = response.header("retry-after").and_then(retry_after) {
        data["retryAfter"] = wait.as_secs().into();
    }
    data["body"] = text.into();
    Outcome::Error(json!({
        "code": -32000,
        "message": format!("HTTP {}{said}", response.status),
        "data": data,
    }))
}
