//! The guest's network. Its sockets are in-memory streams to the world's [`Network`], so that a
//! guest cannot reach the host's even by a mistake of ours.
//!
//! [`Network`]: mcp_assay_sandbox::Network

mod names;
mod outgoing;
pub mod p3;
mod tcp;
mod udp;

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicU16, Ordering},
    },
};

use futures::FutureExt;
use mcp_assay_sandbox::{Effect, Outcome};
use tokio::{
    io::{AsyncWriteExt, DuplexStream},
    sync::{OwnedSemaphorePermit, Semaphore, mpsc},
};
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::{
    p2::{
        DynInputStream, SocketError,
        bindings::sockets::{
            self,
            network::{self, ErrorCode, IpAddressFamily},
        },
        pipe::AsyncReadStream,
    },
    sockets::WasiSocketsView,
};

pub use self::outgoing::{Outgoing, send as send_request};
use crate::{
    guest::Guest,
    pipe::{CHUNK_BYTES, Output, pipe},
    run::{Run, lock},
};

const MAX_SOCKETS: usize = 256;
const FIRST_EPHEMERAL_PORT: u16 = 49152;
const BACKLOG: usize = 128;

pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    sockets::ip_name_lookup::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    sockets::tcp::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    sockets::tcp_create_socket::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    sockets::udp::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)?;
    sockets::udp_create_socket::add_to_linker::<_, HasSelf<Guest>>(linker, |guest| guest)
}

/// The sockets of one program.
pub struct Sockets {
    slots: Arc<Semaphore>,
    listeners: Mutex<HashMap<u16, mpsc::Sender<DuplexStream>>>,
    ports_given: AtomicU16,
    tls: OnceLock<Result<Arc<rustls::ClientConfig>, rustls::Error>>,
}

impl Default for Sockets {
    fn default() -> Self {
        Self {
            slots: Arc::new(Semaphore::new(MAX_SOCKETS)),
            listeners: Mutex::default(),
            ports_given: AtomicU16::default(),
            tls: OnceLock::new(),
        }
    }
}

impl Sockets {
    /// Connects to a port on which the guest listens.
    pub fn dial_guest(&self, port: u16) -> Option<DuplexStream> {
        let (ours, theirs) = tokio::io::duplex(CHUNK_BYTES);
        lock(&self.listeners).get(&port)?.try_send(theirs).ok()?;
        Some(ours)
    }

    fn listen(&self, port: u16) -> Result<mpsc::Receiver<DuplexStream>, ErrorCode> {
        let mut listeners = lock(&self.listeners);
        listeners.retain(|_, listener| !listener.is_closed());
        if listeners.contains_key(&port) {
            return Err(ErrorCode::AddressInUse);
        }
        let (sender, receiver) = mpsc::channel(BACKLOG);
        listeners.insert(port, sender);
        Ok(receiver)
    }

    fn slot(&self) -> Result<OwnedSemaphorePermit, ErrorCode> {
        self.slots.clone().try_acquire_owned().map_err(|_| ErrorCode::NewSocketLimit)
    }

    /// Gives a port to an address that has none.
    fn bind(&self, mut address: SocketAddr) -> SocketAddr {
        if address.port() == 0 {
            let given = self.ports_given.fetch_add(1, Ordering::Relaxed);
            address.set_port(FIRST_EPHEMERAL_PORT + given % (u16::MAX - FIRST_EPHEMERAL_PORT));
        }
        address
    }
}

fn loopback(family: IpAddressFamily) -> SocketAddr {
    match family {
        IpAddressFamily::Ipv4 => (Ipv4Addr::LOCALHOST, 0).into(),
        IpAddressFamily::Ipv6 => (Ipv6Addr::LOCALHOST, 0).into(),
    }
}

/// Opens a connection to the guest itself or to the world, and logs the attempt.
fn connect(run: &Run, to: SocketAddr) -> Option<DuplexStream> {
    let to = SocketAddr::new(to.ip().to_canonical(), to.port());
    let is_local = to.ip() == Ipv4Addr::LOCALHOST || to.ip() == Ipv6Addr::LOCALHOST;
    let own = if is_local { run.sockets.dial_guest(to.port()) } else { None };
    let network = run.world.network().clone();
    let is_taken = own.is_some() || network.accepts(to);
    log_connect(run, to, is_taken);
    if own.is_some() || !is_taken {
        return own;
    }
    let (ours, theirs) = tokio::io::duplex(CHUNK_BYTES);
    let mut serving = Box::pin(async move { network.serve(Box::new(theirs), to).await });
    // One step now, so that the network counts as busy before the guest goes on.
    if serving.as_mut().now_or_never().is_none() {
        tokio::spawn(serving);
    }
    Some(ours)
}

/// The guest's two ends of a connection. Closing the output shuts that direction down.
fn streams_of(run: &Arc<Run>, connection: DuplexStream) -> (DynInputStream, Output) {
    let (reader, mut writer) = tokio::io::split(connection);
    let (output, mut written) = pipe();
    run.spawn(async move {
        let _ = tokio::io::copy(&mut written, &mut writer).await;
        let _ = writer.shutdown().await;
    });
    (Box::new(AsyncReadStream::new(reader)), output)
}

fn log_connect(run: &Run, to: SocketAddr, worked: bool) {
    let host = run.world.network().name_of(to.ip()).unwrap_or_else(|| to.ip().to_string());
    let outcome = if worked { Outcome::Ok } else { Outcome::Failed };
    run.world.events().push(Effect::Connect { host, port: to.port() }.with(outcome));
}

/// A name is looked up in the world, which logs it. An address stands for itself.
fn resolve(run: &Run, host: &str) -> Option<IpAddr> {
    let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    bare.parse().ok().or_else(|| run.world.network().lookup(host))
}

/// The bindings name wasmtime's socket types, while our table holds our own under those handles.
fn cast<From: 'static, To: 'static>(resource: &Resource<From>) -> Resource<To> {
    match resource.owned() {
        true => Resource::new_own(resource.rep()),
        false => Resource::new_borrow(resource.rep()),
    }
}

/// Socket options mean nothing to an in-memory stream: each reads as a constant and takes any value.
macro_rules! options {
    ($socket:ty: $($get:ident / $set:ident: $type:ty = $value:expr),* $(,)?) => {$(
        fn $get(&mut self, _: Resource<$socket>) -> SocketResult<$type> {
            Ok($value)
        }

        fn $set(&mut self, _: Resource<$socket>, _: $type) -> SocketResult<()> {
            Ok(())
        }
    )*};
}
use options;

impl network::Host for Guest {
    fn convert_error_code(&mut self, error: SocketError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        self.sockets().network_error_code(error)
    }
}

impl network::HostNetwork for Guest {
    fn drop(&mut self, network: Resource<network::Network>) -> wasmtime::Result<()> {
        network::HostNetwork::drop(&mut self.sockets(), network)
    }
}
