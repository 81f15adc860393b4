//! `wasi:sockets/udp`. The world answers DNS queries; any other datagram is logged and dropped.

use std::net::SocketAddr;

use async_trait::async_trait;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    DynPollable, Pollable, SocketResult,
    bindings::sockets::{
        network::{ErrorCode, IpAddressFamily, IpSocketAddress, Network},
        udp::{
            self, IncomingDatagram, IncomingDatagramStream, OutgoingDatagram,
            OutgoingDatagramStream, UdpSocket,
        },
        udp_create_socket,
    },
    subscribe,
};

use super::{cast, log_connect, options};
use crate::{guest::Guest, pipe::CHUNK_BYTES, run::Run};

const DNS_PORT: u16 = 53;
pub const QUEUE_LENGTH: usize = 16;

type Handle = Resource<UdpSocket>;

struct Socket {
    family: IpAddressFamily,
    local: Option<SocketAddr>,
    remote: Option<SocketAddr>,
    _slot: OwnedSemaphorePermit,
}

struct Inbox {
    queue: mpsc::Receiver<IncomingDatagram>,
    next: Option<IncomingDatagram>,
}

struct Outbox {
    remote: Option<SocketAddr>,
    answers: mpsc::Sender<IncomingDatagram>,
}

#[async_trait]
impl Pollable for Socket {
    async fn ready(&mut self) {}
}

#[async_trait]
impl Pollable for Outbox {
    async fn ready(&mut self) {}
}

#[async_trait]
impl Pollable for Inbox {
    async fn ready(&mut self) {
        if self.next.is_none() {
            match self.queue.recv().await {
                Some(datagram) => self.next = Some(datagram),
                None => std::future::pending().await,
            }
        }
    }
}

/// The answer to a datagram, if it gets one.
pub fn deliver(run: &Run, to: SocketAddr, data: &[u8]) -> Option<Vec<u8>> {
    let answer = (to.port() == DNS_PORT).then(|| run.world.network().answer_dns(data)).flatten();
    if answer.is_none() {
        log_connect(run, to, false);
    }
    answer
}

impl Guest {
    fn udp(&mut self, handle: &Handle) -> SocketResult<&mut Socket> {
        Ok(self.table.get_mut(&cast(handle))?)
    }
}

impl udp_create_socket::Host for Guest {
    async fn create_udp_socket(&mut self, family: IpAddressFamily) -> SocketResult<Handle> {
        let socket = Socket { family, local: None, remote: None, _slot: self.run.sockets.slot()? };
        Ok(cast(&self.table.push(socket)?))
    }
}

impl udp::Host for Guest {}

impl udp::HostUdpSocket for Guest {
    async fn start_bind(
        &mut self,
        handle: Handle,
        _: Resource<Network>,
        address: IpSocketAddress,
    ) -> SocketResult<()> {
        self.udp(&handle)?.local = Some(self.run.sockets.bind(address.into()));
        Ok(())
    }

    fn finish_bind(&mut self, _: Handle) -> SocketResult<()> {
        Ok(())
    }

    async fn stream(
        &mut self,
        handle: Handle,
        remote: Option<IpSocketAddress>,
    ) -> SocketResult<(Resource<IncomingDatagramStream>, Resource<OutgoingDatagramStream>)> {
        let remote = remote.map(SocketAddr::from);
        self.udp(&handle)?.remote = remote;
        let (answers, queue) = mpsc::channel(QUEUE_LENGTH);
        let inbox = self.table.push(Inbox { queue, next: None })?;
        let outbox = self.table.push(Outbox { remote, answers })?;
        Ok((cast(&inbox), cast(&outbox)))
    }

    fn local_address(&mut self, handle: Handle) -> SocketResult<IpSocketAddress> {
        Ok(self.udp(&handle)?.local.ok_or(ErrorCode::InvalidState)?.into())
    }

    fn remote_address(&mut self, handle: Handle) -> SocketResult<IpSocketAddress> {
        Ok(self.udp(&handle)?.remote.ok_or(ErrorCode::InvalidState)?.into())
    }

    fn address_family(&mut self, handle: Handle) -> wasmtime::Result<IpAddressFamily> {
        Ok(self.table.get::<Socket>(&cast(&handle))?.family)
    }

    options! {
        UdpSocket:
        unicast_hop_limit / set_unicast_hop_limit: u8 = 64,
        receive_buffer_size / set_receive_buffer_size: u64 = CHUNK_BYTES as u64,
        send_buffer_size / set_send_buffer_size: u64 = CHUNK_BYTES as u64,
    }

    fn subscribe(&mut self, handle: Handle) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe::<Socket>(&mut self.table, cast(&handle))
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.table.delete::<Socket>(cast(&handle))?;
        Ok(())
    }
}

impl udp::HostIncomingDatagramStream for Guest {
    fn receive(
        &mut self,
        handle: Resource<IncomingDatagramStream>,
        most: u64,
    ) -> SocketResult<Vec<IncomingDatagram>> {
        let inbox = self.table.get_mut::<Inbox>(&cast(&handle))?;
        let arrived =
            std::iter::from_fn(|| inbox.next.take().or_else(|| inbox.queue.try_recv().ok()));
        Ok(arrived.take(most.try_into().unwrap_or(usize::MAX)).collect())
    }

    fn subscribe(
        &mut self,
        handle: Resource<IncomingDatagramStream>,
    ) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe::<Inbox>(&mut self.table, cast(&handle))
    }

    fn drop(&mut self, handle: Resource<IncomingDatagramStream>) -> wasmtime::Result<()> {
        self.table.delete::<Inbox>(cast(&handle))?;
        Ok(())
    }
}

impl udp::HostOutgoingDatagramStream for Guest {
    fn check_send(&mut self, _: Resource<OutgoingDatagramStream>) -> SocketResult<u64> {
        Ok(QUEUE_LENGTH as u64)
    }

    fn send(
        &mut self,
        handle: Resource<OutgoingDatagramStream>,
        datagrams: Vec<OutgoingDatagram>,
    ) -> SocketResult<u64> {
        let outbox = self.table.get::<Outbox>(&cast(&handle))?;
        let datagrams = &datagrams[..datagrams.len().min(QUEUE_LENGTH)];
        for datagram in datagrams {
            let to = datagram.remote_address.map(SocketAddr::from).or(outbox.remote);
            let to = to.ok_or(ErrorCode::InvalidArgument)?;
            if let Some(data) = deliver(&self.run, to, &datagram.data) {
                let answer = IncomingDatagram { data, remote_address: to.into() };
                let _ = outbox.answers.try_send(answer);
            }
        }
        Ok(datagrams.len() as u64)
    }

    fn subscribe(
        &mut self,
        handle: Resource<OutgoingDatagramStream>,
    ) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe::<Outbox>(&mut self.table, cast(&handle))
    }

    async fn drop(&mut self, handle: Resource<OutgoingDatagramStream>) -> wasmtime::Result<()> {
        self.table.delete::<Outbox>(cast(&handle))?;
        Ok(())
    }
}
