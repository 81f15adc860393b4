//! `udp-socket`.

use std::{net::SocketAddr, sync::Arc};

use tokio::sync::{Mutex, mpsc};
use wasmtime::component::{LinkerInstance, Resource};
use wasmtime_wasi::{
    p2::bindings::sockets::network::IpSocketAddress, p3::bindings::sockets::types::ErrorCode,
};

use super::{Socket, link_option, link_socket};
use crate::{
    guest::Guest,
    net::udp::{QUEUE_LENGTH, deliver},
};

const NAME: &str = "udp-socket";

type Handle = Resource<Socket<Answers>>;
type Datagram = (Vec<u8>, IpSocketAddress);

struct Answers {
    sender: mpsc::Sender<Datagram>,
    queue: Arc<Mutex<mpsc::Receiver<Datagram>>>,
}

impl Default for Answers {
    fn default() -> Self {
        let (sender, queue) = mpsc::channel(QUEUE_LENGTH);
        Self { sender, queue: Arc::new(queue.into()) }
    }
}

pub fn link(types: &mut LinkerInstance<Guest>) -> wasmtime::Result<()> {
    type Send = (Handle, Vec<u8>, Option<IpSocketAddress>);

    link_socket::<Answers>(types, NAME)?;
    link_option::<Answers, _>(types, NAME, "unicast-hop-limit", 64_u8)?;
    let name = "[method]udp-socket.connect";
    types.func_wrap(name, |mut store, (handle, to): (Handle, IpSocketAddress)| {
        let Guest { run, table, .. } = store.data_mut();
        let socket = table.get_mut(&handle)?;
        socket.bound(run);
        socket.remote = Some(to.into());
        Ok((Ok::<_, ErrorCode>(()),))
    })?;
    types.func_wrap("[method]udp-socket.disconnect", |mut store, (handle,): (Handle,)| {
        let remote = store.data_mut().table.get_mut(&handle)?.remote.take();
        Ok((remote.map(drop).ok_or(ErrorCode::InvalidState),))
    })?;
    types.func_wrap_concurrent(
        "[method]udp-socket.send",
        |accessor, (handle, data, to): Send| {
            Box::pin(async move {
                accessor.with(|mut store| {
                    let Guest { run, table, .. } = store.data_mut();
                    let socket = table.get_mut(&handle)?;
                    let Some(to) = to.map(SocketAddr::from).or(socket.remote) else {
                        return Ok((Err(ErrorCode::InvalidArgument),));
                    };
                    socket.bound(run);
                    if let Some(answer) = deliver(run, to, &data) {
                        let _ = socket.state.sender.try_send((answer, to.into()));
                    }
                    Ok((Ok(()),))
                })
            })
        },
    )?;
    types.func_wrap_concurrent("[method]udp-socket.receive", |accessor, (handle,): (Handle,)| {
        Box::pin(async move {
            let queue = accessor.with(|mut store| {
                store.data_mut().table.get(&handle).map(|socket| socket.state.queue.clone())
            })?;
            let answer = queue.lock().await.recv().await;
            Ok((answer.ok_or(ErrorCode::InvalidState),))
        })
    })
}
