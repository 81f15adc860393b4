//! One request to a `wasi:http` 0.3 service.

use std::{future::poll_fn, time::Duration};

use http::{Request, Uri, header::HOST};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use tokio::{sync::oneshot, time::timeout};
use wasmtime::{AsContextMut, Store};
use wasmtime_wasi_http::{
    Error, WasiHttpView,
    p2::bindings::http::types::ErrorCode,
    p3::{self, bindings::ServicePre},
};

use super::http::Answer;
use crate::{guest::Guest, meter};

/// How long the guest's tasks may go on after its response has been sent.
const LINGER: Duration = Duration::from_secs(1);

pub async fn call(
    service: &ServicePre<Guest>,
    store: &mut Store<Guest>,
    mut request: Request<Incoming>,
    answer: oneshot::Sender<Answer>,
) -> wasmtime::Result<()> {
    let service = service.instantiate_async(&mut *store).await?;
    // The guest is not shown the `Host` header, and finds its value in the address.
    let host = request.headers().get(HOST).map_or(&b""[..], |host| host.as_bytes());
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
    if let Ok(uri) = Uri::builder().scheme("http").authority(host).path_and_query(path).build() {
        *request.uri_mut() = uri;
    }
    let request = request.map(|body| body.map_err(Error::Hyper));
    let (request, _) = p3::Request::from_http(store.data_mut().http().hooks, request);
    meter::checkpoint(store.as_context_mut())?;

    let serving = store.run_concurrent(async |accessor| {
        let response = match service.handle(accessor, request).await? {
            Ok(response) => response,
            Err(code) => {
                let _ = answer.send(Err(ErrorCode::InternalError(Some(code.to_string()))));
                return Ok(());
            }
        };
        let response = accessor.with(|mut store| {
            meter::checkpoint(store.as_context_mut())?;
            response.into_http(store, async { Ok(()) })
        })?;
        // The guest writes the body, so it runs until that is dropped.
        let (body_open, body_dropped) = oneshot::channel::<()>();
        let watched = move |frame| {
            let _ = &body_open;
            frame
        };
        let _ = answer.send(Ok(response.map(|body| body.map_frame(watched).boxed_unsync())));
        let _ = body_dropped.await;
        let _ = timeout(LINGER, poll_fn(|cx| accessor.poll_no_interesting_tasks(cx))).await;
        wasmtime::error::Ok(())
    });
    serving.await??;
    meter::checkpoint(store.as_context_mut())
}
