//! `wasi:http/outgoing-handler`: an HTTP client on the same connections as the guest's sockets.

use std::{io, pin::Pin, sync::Arc, time::Duration};

use http::{Request, Response, Uri, uri::Scheme};
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use mcp_assay_sandbox::{Stream, World};
use rustls::{
    ClientConfig,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use rustls_platform_verifier::Verifier;
use tokio::sync::oneshot;
use tokio_rustls::TlsConnector;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::{connect, resolve};
use crate::run::Run;

/// For a guest that sets none. The call's own timeout is usually shorter.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

type Work = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub struct Outgoing(pub Arc<Run>);

impl WasiHttpHooks for Outgoing {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Work,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Work), Error>> + Send> {
        let run = self.0.clone();
        let unsettled = run.unsettled();
        let timeout = options.and_then(|options| options.first_byte_timeout);
        let slot = run.sockets.slot();
        let (sender, receiver) = oneshot::channel();
        // A task of the program's, so that a request which the guest never awaits is still seen.
        self.0.spawn(async move {
            let sending = async {
                let slot = slot.map_err(|_| Error::ConnectionLimitReached)?;
                let sending =
                    tokio::time::timeout(timeout.unwrap_or(DEFAULT_TIMEOUT), send(&run, request));
                let (response, work) =
                    sending.await.map_err(|_| Error::ConnectionReadTimeout)??;
                let work: Work = Box::new(async move {
                    let _slot = slot;
                    Pin::from(work).await
                });
                Ok((response, work))
            };
            let _ = sender.send(sending.await);
            drop(unsettled);
        });
        Box::new(async { receiver.await.unwrap_or(Err(Error::ConnectionTerminated)) })
    }
}

/// Returns the response, and the work that brings the rest of its body.
pub async fn send(
    run: &Run,
    mut request: Request<WasiBody>,
) -> Result<(Response<WasiBody>, Work), Error> {
    let stream = open(run, request.uri()).await?;
    let path = request.uri().path_and_query().cloned();
    *request.uri_mut() = path.map_or_else(Uri::default, Uri::from);

    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(Error::Hyper)?;
    let connection = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(connection));
    let response = sender.send_request(request).await.map_err(Error::Hyper)?;
    let work = async { connection.await.unwrap_or(Ok(())).map_err(Error::Hyper) };
    Ok((response.map(|body| body.map_err(Error::Hyper).boxed_unsync()), Box::new(work)))
}

async fn open(run: &Run, uri: &Uri) -> Result<Stream, Error> {
    let host = uri.host().ok_or(Error::HttpRequestUriInvalid)?;
    let is_tls = uri.scheme() == Some(&Scheme::HTTPS);
    let port = uri.port_u16().unwrap_or(if is_tls { 443 } else { 80 });
    let address = resolve(run, host).ok_or(Error::DnsError { rcode: None, info_code: None })?;
    let stream = connect(run, (address, port).into()).ok_or(Error::ConnectionRefused)?;
    if !is_tls {
        return Ok(Box::new(stream));
    }
    let name = ServerName::try_from(host.to_owned()).unwrap_or(address.into());
    let config = run.sockets.tls.get_or_init(|| tls_config(&run.world)).clone();
    let config = config.map_err(|error| Error::Tls(io::Error::other(error)))?;
    Ok(Box::new(TlsConnector::from(config).connect(name, stream).await.map_err(Error::Tls)?))
}

/// Trusts the world's authority for the stand-in, and the system's for a relayed backend.
fn tls_config(world: &World) -> Result<Arc<ClientConfig>, rustls::Error> {
    #[allow(deprecated, reason = "the other provider needs more than stock Rust to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let authority = world.network().authority_pem().unwrap_or_default();
    let authority = CertificateDer::from_pem_slice(authority.as_bytes());
    let verifier = Verifier::new_with_extra_roots(authority.ok(), provider.clone())?;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(Arc::new(builder.with_no_client_auth()))
}
