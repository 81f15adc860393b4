//! An HTTP server that a test scripts, on loopback or behind a dialer.

use std::{
    convert::Infallible,
    io,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::{HeaderMap, Response};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{body::Frame, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use mcp_assay_client::{Client, ConnectError, Dialer, Duplex, HttpTarget, Transport};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::peer;

pub type Reply = Response<UnsyncBoxBody<Bytes, Infallible>>;

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
    pub json: Value,
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn result(&self, result: Value) -> String {
        json!({"jsonrpc": "2.0", "id": self.json["id"], "result": result}).to_string()
    }

    /// What a plain legacy server without sessions would answer.
    pub fn plain_reply(&self) -> Reply {
        match self.json["method"].as_str() {
            _ if self.method != "POST" => reply(405, &[], ""),
            _ if self.json["id"].is_null() => reply(202, &[], ""),
            Some("initialize") => reply(200, &[], &self.result(peer::greeting())),
            _ => reply(200, &[], &self.result(json!({}))),
        }
    }
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: &str) -> Reply {
    let start = Response::builder().status(status);
    let builder =
        headers.iter().fold(start, |builder, (name, value)| builder.header(*name, *value));
    builder.body(Full::from(body.to_owned()).boxed_unsync()).unwrap()
}

pub fn streamed(media_type: &str, chunks: impl Stream<Item = String> + Send + 'static) -> Reply {
    let body = StreamBody::new(chunks.map(|chunk| Ok(Frame::data(chunk.into()))));
    Response::builder().header("content-type", media_type).body(body.boxed_unsync()).unwrap()
}

#[derive(Clone)]
pub struct Web {
    script: Arc<dyn Fn(&Seen) -> Reply + Send + Sync>,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Web {
    pub fn new(script: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self { script: Arc::new(script), seen: Arc::default() }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    /// Starts listening, and returns the origin.
    pub async fn listen(&self) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (origin, web) = (format!("http://{}", listener.local_addr().unwrap()), self.clone());
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                web.serve(stream);
            }
        });
        origin
    }

    pub async fn target(&self, headers: &[&str]) -> HttpTarget {
        HttpTarget::new(&format!("{}/mcp", self.listen().await), headers).unwrap()
    }

    fn serve(&self, stream: impl Duplex + 'static) {
        let web = self.clone();
        let service = service_fn(move |request: http::Request<hyper::body::Incoming>| {
            let web = web.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = String::from_utf8_lossy(&body.collect().await?.to_bytes()).into_owned();
                let json = serde_json::from_str(&body).unwrap_or_default();
                let (method, path) = (head.method.to_string(), head.uri.to_string());
                let seen = Seen { method, path, headers: head.headers, body, json };
                web.seen.lock().unwrap().push(seen.clone());
                Ok::<_, hyper::Error>((web.script)(&seen))
            }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

#[async_trait]
impl Dialer for Web {
    async fn dial(&self) -> io::Result<mcp_assay_client::Stream> {
        let (near, far) = tokio::io::duplex(1 << 16);
        self.serve(far);
        Ok(Box::new(near))
    }
}

pub async fn connect(target: HttpTarget) -> Result<Client, ConnectError> {
    Client::connect(Transport::Http(target), peer::options()).await
}

/// The message with which connecting fails.
pub async fn refusal(target: HttpTarget) -> String {
    connect(target).await.err().expect("the client connected").to_string()
}
