//! A `wasi:http` component, served on in-memory streams.
//!
//! As under its usual hosts, each request gets a new instance, and a trap fails only that request.

use std::{convert::Infallible, sync::Arc};

use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use mcp_assay_sandbox::Exit;
use tokio::{
    io::DuplexStream,
    sync::{Semaphore, oneshot},
};
use wasmtime::{AsContextMut, Store, component::InstancePre};
use wasmtime_wasi_http::{
    Error, WasiBody, WasiHttpView,
    p2::bindings::{
        ProxyPre,
        http::types::{ErrorCode, Scheme},
    },
    p3::bindings::ServicePre,
};

use super::service;
use crate::{
    guest::{Guest, exit_of},
    meter,
    pipe::CHUNK_BYTES,
    run::Run,
};

const MAX_INSTANCES: usize = 16;

pub type Answer = Result<Response<WasiBody>, ErrorCode>;

/// The `handle` function, in either version of WASI.
#[derive(Clone)]
enum Export {
    P2(ProxyPre<Guest>),
    P3(ServicePre<Guest>),
}

#[derive(Clone)]
pub struct Handler {
    export: Export,
    instances: Arc<Semaphore>,
}

impl Handler {
    pub fn new(linked: InstancePre<Guest>) -> wasmtime::Result<Self> {
        let export = match ServicePre::new(linked.clone()) {
            Ok(service) => Export::P3(service),
            Err(_) => Export::P2(ProxyPre::new(linked)?),
        };
        Ok(Self { export, instances: Arc::new(Semaphore::new(0)) })
    }

    pub fn for_new_run(&self) -> Self {
        Self { export: self.export.clone(), instances: Arc::new(Semaphore::new(MAX_INSTANCES)) }
    }

    /// A new connection to the server.
    pub fn connect(&self, run: &Arc<Run>) -> DuplexStream {
        let (client, server) = tokio::io::duplex(CHUNK_BYTES);
        let (handler, shared) = (self.clone(), run.clone());
        let service = service_fn(move |request| handler.clone().answer(shared.clone(), request));
        run.spawn(async {
            let _ = http1::Builder::new().serve_connection(TokioIo::new(server), service).await;
        });
        client
    }

    async fn answer(
        self,
        run: Arc<Run>,
        request: Request<Incoming>,
    ) -> Result<Response<WasiBody>, Infallible> {
        let (answer_sender, answer) = oneshot::channel();
        let (failure_sender, failure) = oneshot::channel();
        let (answered_sender, answered) = oneshot::channel();
        let shared = run.clone();
        // The guest goes on after the head of its response, to write the body.
        run.spawn(async move {
            // A client that gives up before the head ends the instance.
            let abandoned = async {
                if answered.await.is_ok() {
                    std::future::pending::<()>().await;
                }
            };
            let outcome = tokio::select! {
                outcome = self.handle(&shared, request, answer_sender) => outcome,
                () = abandoned => Ok(()),
            };
            match outcome {
                Ok(()) => {}
                Err(exit @ Exit::Lost(_)) => shared.end(exit),
                Err(exit) => {
                    shared.stderr.note(&exit.to_string());
                    let _ = failure_sender.send(exit.to_string());
                }
            }
        });
        let why = match answer.await {
            Ok(Ok(response)) => {
                let _ = answered_sender.send(());
                return Ok(response);
            }
            Ok(Err(code)) => code.to_string(),
            Err(_) => failure.await.unwrap_or_else(|_| "it gave no response".to_owned()),
        };
        let body = Full::from(format!("the component failed: {why}"));
        let mut response =
            Response::new(body.map_err(|never| -> Error { match never {} }).boxed_unsync());
        *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
        Ok(response)
    }

    async fn handle(
        &self,
        run: &Arc<Run>,
        request: Request<Incoming>,
        answer: oneshot::Sender<Answer>,
    ) -> Result<(), Exit> {
        let _turn = self.instances.acquire().await;
        let store = Guest::store(run);
        let mut store = store.map_err(|error| Exit::Lost(format!("{error:#}")))?;
        let outcome = self.call(&mut store, request, answer).await;
        outcome.map_err(|error| exit_of(&mut store, &error))
    }

    async fn call(
        &self,
        store: &mut Store<Guest>,
        request: Request<Incoming>,
        answer: oneshot::Sender<Answer>,
    ) -> wasmtime::Result<()> {
        let proxy = match &self.export {
            Export::P2(proxy) => proxy.instantiate_async(&mut *store).await?,
            Export::P3(service) => return service::call(service, store, request, answer).await,
        };
        let request = request.map(|body| body.map_err(Error::Hyper));
        let request = store.data_mut().http().new_incoming_request(Scheme::Http, request)?;
        let answer = store.data_mut().http().new_response_outparam(answer)?;
        meter::checkpoint(store.as_context_mut())?;
        proxy.wasi_http_incoming_handler().call_handle(&mut *store, request, answer).await?;
        meter::checkpoint(store.as_context_mut())
    }
}
