//! `wasi:sockets/tcp`. Every operation completes at its start, so each `finish-*` has no work.

use std::net::SocketAddr;

use async_trait::async_trait;
use mcp_assay_sandbox::Effect;
use tokio::{
    io::DuplexStream,
    sync::{OwnedSemaphorePermit, mpsc},
};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, DynPollable, Pollable, SocketResult,
    bindings::sockets::{
        network::{ErrorCode, IpAddressFamily, IpSocketAddress, Network},
        tcp::{self, HostTcpSocket, ShutdownType, TcpSocket},
        tcp_create_socket,
    },
    subscribe,
};

use super::{cast, connect, loopback, options, streams_of};
use crate::{
    guest::Guest,
    pipe::{CHUNK_BYTES, Output},
};

type Handle = Resource<TcpSocket>;
type Streams = (Resource<DynInputStream>, Resource<DynOutputStream>);

struct Socket {
    family: IpAddressFamily,
    local: Option<SocketAddr>,
    remote: Option<SocketAddr>,
    state: State,
    _slot: OwnedSemaphorePermit,
}

enum State {
    Idle,
    /// Holds nothing if the connection was refused.
    Connecting(Option<DuplexStream>),
    Connected(Output),
    Listening {
        backlog: mpsc::Receiver<DuplexStream>,
        next: Option<DuplexStream>,
    },
    Closed,
}

#[async_trait]
impl Pollable for Socket {
    async fn ready(&mut self) {
        if let State::Listening { backlog, next: next @ None } = &mut self.state {
            *next = backlog.recv().await;
        }
    }
}

impl Guest {
    fn tcp(&mut self, handle: &Handle) -> SocketResult<&mut Socket> {
        Ok(self.table.get_mut(&cast(handle))?)
    }

    fn open_streams(&mut self, handle: &Handle, connection: DuplexStream) -> SocketResult<Streams> {
        let (input, output) = streams_of(&self.run, connection);
        self.tcp(handle)?.state = State::Connected(output.clone());
        let output: DynOutputStream = Box::new(output);
        Ok((self.table.push_child(input, handle)?, self.table.push_child(output, handle)?))
    }
}

impl tcp_create_socket::Host for Guest {
    fn create_tcp_socket(&mut self, family: IpAddressFamily) -> SocketResult<Handle> {
        let _slot = self.run.sockets.slot()?;
        let socket = Socket { family, local: None, remote: None, state: State::Idle, _slot };
        Ok(cast(&self.table.push(socket)?))
    }
}

impl tcp::Host for Guest {}

impl HostTcpSocket for Guest {
    async fn start_bind(
        &mut self,
        handle: Handle,
        _: Resource<Network>,
        address: IpSocketAddress,
    ) -> SocketResult<()> {
        let address = self.run.sockets.bind(address.into());
        let socket = self.tcp(&handle)?;
        if socket.local.is_some() {
            return Err(ErrorCode::InvalidState.into());
        }
        socket.local = Some(address);
        Ok(())
    }

    fn finish_bind(&mut self, _: Handle) -> SocketResult<()> {
        Ok(())
    }

    fn start_connect(
        &mut self,
        handle: Handle,
        _: Resource<Network>,
        address: IpSocketAddress,
    ) -> SocketResult<()> {
        let run = self.run.clone();
        let socket = self.tcp(&handle)?;
        if !matches!(socket.state, State::Idle) {
            return Err(ErrorCode::InvalidState.into());
        }
        socket.local.get_or_insert_with(|| run.sockets.bind(loopback(socket.family)));
        socket.remote = Some(address.into());
        socket.state = State::Connecting(connect(&run, address.into()));
        Ok(())
    }

    fn finish_connect(&mut self, handle: Handle) -> SocketResult<Streams> {
        let socket = self.tcp(&handle)?;
        let State::Connecting(connection) = &mut socket.state else {
            return Err(ErrorCode::NotInProgress.into());
        };
        let connection = connection.take();
        socket.state = State::Closed;
        self.open_streams(&handle, connection.ok_or(ErrorCode::ConnectionRefused)?)
    }

    async fn start_listen(&mut self, handle: Handle) -> SocketResult<()> {
        let Socket { local: Some(address), state: State::Idle, .. } = *self.tcp(&handle)? else {
            return Err(ErrorCode::InvalidState.into());
        };
        let backlog = self.run.sockets.listen(address.port());
        let effect = Effect::Listen { host: address.ip().to_string(), port: address.port() };
        self.log_effect(effect, backlog.is_ok());
        self.tcp(&handle)?.state = State::Listening { backlog: backlog?, next: None };
        Ok(())
    }

    fn finish_listen(&mut self, _: Handle) -> SocketResult<()> {
        Ok(())
    }

    fn accept(
        &mut self,
        handle: Handle,
    ) -> SocketResult<(Handle, Resource<DynInputStream>, Resource<DynOutputStream>)> {
        let _slot = self.run.sockets.slot()?;
        let Socket {
            family, local, state: State::Listening { ref mut backlog, ref mut next }, ..
        } = *self.tcp(&handle)?
        else {
            return Err(ErrorCode::InvalidState.into());
        };
        let connection = next.take().or_else(|| backlog.try_recv().ok());
        let connection = connection.ok_or(ErrorCode::WouldBlock)?;
        let remote = Some(self.run.sockets.bind(loopback(family)));
        let accepted = Socket { family, local, remote, state: State::Closed, _slot };
        let accepted = cast(&self.table.push(accepted)?);
        let (input, output) = self.open_streams(&accepted, connection)?;
        Ok((accepted, input, output))
    }

    fn local_address(&mut self, handle: Handle) -> SocketResult<IpSocketAddress> {
        Ok(self.tcp(&handle)?.local.ok_or(ErrorCode::InvalidState)?.into())
    }

    fn remote_address(&mut self, handle: Handle) -> SocketResult<IpSocketAddress> {
        Ok(self.tcp(&handle)?.remote.ok_or(ErrorCode::InvalidState)?.into())
    }

    fn is_listening(&mut self, handle: Handle) -> wasmtime::Result<bool> {
        Ok(matches!(self.table.get::<Socket>(&cast(&handle))?.state, State::Listening { .. }))
    }

    fn address_family(&mut self, handle: Handle) -> wasmtime::Result<IpAddressFamily> {
        Ok(self.table.get::<Socket>(&cast(&handle))?.family)
    }

    fn set_listen_backlog_size(&mut self, _: Handle, _: u64) -> SocketResult<()> {
        Ok(())
    }

    options! {
        TcpSocket:
        keep_alive_enabled / set_keep_alive_enabled: bool = false,
        keep_alive_idle_time / set_keep_alive_idle_time: u64 = 7_200_000_000_000,
        keep_alive_interval / set_keep_alive_interval: u64 = 75_000_000_000,
        keep_alive_count / set_keep_alive_count: u32 = 9,
        hop_limit / set_hop_limit: u8 = 64,
        receive_buffer_size / set_receive_buffer_size: u64 = CHUNK_BYTES as u64,
        send_buffer_size / set_send_buffer_size: u64 = CHUNK_BYTES as u64,
    }

    fn subscribe(&mut self, handle: Handle) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe::<Socket>(&mut self.table, cast(&handle))
    }

    fn shutdown(&mut self, handle: Handle, direction: ShutdownType) -> SocketResult<()> {
        let State::Connected(output) = &self.tcp(&handle)?.state else {
            return Err(ErrorCode::InvalidState.into());
        };
        if direction != ShutdownType::Receive {
            output.close();
        }
        Ok(())
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.table.delete::<Socket>(cast(&handle))?;
        Ok(())
    }
}
