//! `tcp-socket`.

use std::{
    net::SocketAddr,
    pin::Pin,
    task::{Context, Poll},
};

use mcp_assay_sandbox::Effect;
use tokio::{io::DuplexStream, sync::mpsc};
use wasmtime::{
    StoreContextMut,
    component::{
        Destination, LinkerInstance, Resource, StreamProducer, StreamReader, StreamResult,
    },
};
use wasmtime_wasi::{
    p2::{
        DynInputStream, DynOutputStream,
        bindings::sockets::network::{IpAddressFamily, IpSocketAddress},
    },
    p3::bindings::sockets::types::ErrorCode,
};

use super::{Socket, link_option, link_socket};
use crate::{
    guest::Guest,
    net::{connect, loopback, streams_of},
    p3::streams,
    pipe::Output,
};

const NAME: &str = "tcp-socket";

type Handle = Resource<Socket<State>>;

/// Each direction of a connection can be taken once.
#[derive(Default)]
struct State {
    input: Option<DynInputStream>,
    output: Option<Output>,
    is_listening: bool,
}

impl Socket<State> {
    fn is_idle(&self) -> bool {
        self.remote.is_none() && !self.state.is_listening
    }
}

impl State {
    fn connected(guest: &Guest, connection: DuplexStream) -> Self {
        let (input, output) = streams_of(&guest.run, connection);
        Self { input: Some(input), output: Some(output), is_listening: false }
    }
}

pub fn link(types: &mut LinkerInstance<Guest>) -> wasmtime::Result<()> {
    link_socket::<State>(types, NAME)?;
    link_option::<State, _>(types, NAME, "keep-alive-enabled", false)?;
    link_option::<State, _>(types, NAME, "keep-alive-idle-time", 7_200_000_000_000_u64)?;
    link_option::<State, _>(types, NAME, "keep-alive-interval", 75_000_000_000_u64)?;
    link_option::<State, _>(types, NAME, "keep-alive-count", 9_u32)?;
    link_option::<State, _>(types, NAME, "hop-limit", 64_u8)?;
    types.func_wrap("[method]tcp-socket.set-listen-backlog-size", |_, _: (Handle, u64)| {
        Ok((Ok::<_, ErrorCode>(()),))
    })?;
    types.func_wrap("[method]tcp-socket.get-is-listening", |store, (handle,): (Handle,)| {
        Ok((store.data().table.get(&handle)?.state.is_listening,))
    })?;

    let name = "[method]tcp-socket.connect";
    types.func_wrap_concurrent(name, |accessor, (handle, to): (Handle, IpSocketAddress)| {
        Box::pin(async move {
            accessor.with(|mut store| Ok((open(store.data_mut(), &handle, to.into())?,)))
        })
    })?;
    types.func_wrap("[method]tcp-socket.listen", |store, (handle,): (Handle,)| {
        Ok((listen(store, &handle)?,))
    })?;
    let name = "[method]tcp-socket.send";
    types.func_wrap(name, |mut store, (handle, data): (Handle, StreamReader<u8>)| {
        let output = store.data_mut().table.get_mut(&handle)?.state.output.take();
        let output =
            output.map(|it| Box::new(it) as DynOutputStream).ok_or(ErrorCode::InvalidState);
        Ok((streams::writing(store, data, output, ErrorCode::ConnectionBroken)?,))
    })?;
    types.func_wrap("[method]tcp-socket.receive", |mut store, (handle,): (Handle,)| {
        let input = store.data_mut().table.get_mut(&handle)?.state.input.take();
        Ok((match input {
            Some(input) => streams::reading(store, input)?,
            None => streams::failed(store, ErrorCode::InvalidState)?,
        },))
    })
}

fn open(
    guest: &mut Guest,
    handle: &Handle,
    to: SocketAddr,
) -> wasmtime::Result<Result<(), ErrorCode>> {
    if !guest.table.get(handle)?.is_idle() {
        return Ok(Err(ErrorCode::InvalidState));
    }
    let Some(connection) = connect(&guest.run, to) else {
        return Ok(Err(ErrorCode::ConnectionRefused));
    };
    let state = State::connected(guest, connection);
    let socket = guest.table.get_mut(handle)?;
    socket.bound(&guest.run);
    (socket.remote, socket.state) = (Some(to), state);
    Ok(Ok(()))
}

fn listen(
    mut store: StoreContextMut<Guest>,
    handle: &Handle,
) -> wasmtime::Result<Result<StreamReader<Handle>, ErrorCode>> {
    let guest = store.data_mut();
    let socket = guest.table.get_mut(handle)?;
    if !socket.is_idle() {
        return Ok(Err(ErrorCode::InvalidState));
    }
    let (family, local) = (socket.family, socket.bound(&guest.run));
    let backlog = guest.run.sockets.listen(local.port());
    socket.state.is_listening = backlog.is_ok();
    let effect = Effect::Listen { host: local.ip().to_string(), port: local.port() };
    guest.log_effect(effect, backlog.is_ok());
    Ok(match backlog {
        Ok(backlog) => Ok(StreamReader::new(store, Listener { family, local, backlog })?),
        Err(_) => Err(ErrorCode::AddressInUse),
    })
}

struct Listener {
    family: IpAddressFamily,
    local: SocketAddr,
    backlog: mpsc::Receiver<DuplexStream>,
}

impl StreamProducer<Guest> for Listener {
    type Item = Handle;
    type Buffer = Option<Handle>;

    fn poll_produce<'a>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut store: StoreContextMut<'a, Guest>,
        mut destination: Destination<'a, Handle, Option<Handle>>,
        finish: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let guest = store.data_mut();
        loop {
            let connection = match self.backlog.poll_recv(cx) {
                Poll::Ready(Some(connection)) => connection,
                Poll::Ready(None) => return Poll::Ready(Ok(StreamResult::Dropped)),
                Poll::Pending if finish => return Poll::Ready(Ok(StreamResult::Cancelled)),
                Poll::Pending => return Poll::Pending,
            };
            // With too many sockets open, the connection is dropped.
            let Ok(mut socket) = Socket::new(&guest.run, self.family) else { continue };
            socket.local = Some(self.local);
            socket.remote = Some(guest.run.sockets.bind(loopback(self.family)));
            socket.state = State::connected(guest, connection);
            destination.set_buffer(Some(guest.table.push(socket)?));
            return Poll::Ready(Ok(StreamResult::Completed));
        }
    }
}
