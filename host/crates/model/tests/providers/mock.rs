//! A local server in a provider's place.

use std::sync::{Arc, Mutex};

use http_body_util::{BodyExt, Full};
use hyper::{
    HeaderMap, Request, Response,
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use mcp_assay_model::{Model, Settings};
use serde_json::Value;
use tokio::net::TcpListener;

pub const KEY: &str = "test-key-0123456789";

#[derive(Clone)]
pub enum Step {
    Send(u16, Value),
    /// An error that asks for a retry after this many seconds.
    Busy(u16, &'static str),
    Hang,
}

#[derive(Clone)]
pub struct Seen {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub struct Mock {
    pub model: Model,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    /// Plays `steps` in order, and repeats the last.
    pub async fn start(provider: &str, steps: Vec<Step>, variables: &[(&str, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base_url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let (log, steps) = (seen.clone(), Arc::new(steps));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (log, steps) = (log.clone(), steps.clone());
                let service =
                    service_fn(move |request| respond(request, log.clone(), steps.clone()));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        let keys = ["OPENAI", "ANTHROPIC", "GOOGLE", "FIREWORKS", "DASHSCOPE", "MCP_ASSAY"];
        let mut all: Vec<_> = keys.map(|name| (format!("{name}_API_KEY"), KEY)).into();
        all.push(("MCP_ASSAY_BASE_URL".into(), &base_url));
        if matches!(provider, "ollama" | "openai-compatible") {
            all.push(("MCP_ASSAY_MODEL".into(), "local"));
        }
        all.extend(variables.iter().map(|(name, value)| (name.to_string(), *value)));
        let settings =
            Settings::resolve(Some(provider), &all.into_iter().collect()).unwrap().unwrap();
        Self { model: Model::new(settings).unwrap(), seen }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

async fn respond(
    request: Request<Incoming>,
    log: Arc<Mutex<Vec<Seen>>>,
    steps: Arc<Vec<Step>>,
) -> hyper::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap();
    let step = {
        let mut log = log.lock().unwrap();
        log.push(Seen { path: head.uri.to_string(), headers: head.headers, body });
        &steps[log.len().min(steps.len()) - 1]
    };
    let builder = Response::builder();
    let response = match step {
        Step::Send(status, body) => builder.status(*status).body(body.to_string().into()),
        Step::Busy(status, seconds) => {
            builder.status(*status).header("retry-after", *seconds).body("busy".into())
        }
        Step::Hang => std::future::pending().await,
    };
    Ok(response.unwrap())
}
