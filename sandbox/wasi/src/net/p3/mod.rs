//! `wasi:sockets` 0.3.

mod tcp;
mod udp;

use std::net::SocketAddr;

use tokio::sync::OwnedSemaphorePermit;
use wasmtime::component::{Lift, Linker, LinkerInstance, Lower, Resource, ResourceType};
use wasmtime_wasi::{
    p2::bindings::sockets::network::{IpAddress, IpAddressFamily, IpSocketAddress},
    p3::bindings::sockets::{ip_name_lookup, types::ErrorCode},
};

use super::{loopback, names::MAX_NAME_BYTES, resolve};
use crate::{guest::Guest, pipe::CHUNK_BYTES, run::Run};

/// A socket of either protocol, with what that adds.
struct Socket<S> {
    family: IpAddressFamily,
    local: Option<SocketAddr>,
    remote: Option<SocketAddr>,
    state: S,
    _slot: OwnedSemaphorePermit,
}

impl<S: Default> Socket<S> {
    fn new(run: &Run, family: IpAddressFamily) -> Result<Self, ErrorCode> {
        let _slot = run.sockets.slot().map_err(|_| ErrorCode::OutOfMemory)?;
        Ok(Self { family, local: None, remote: None, state: S::default(), _slot })
    }

    /// Its own address, which it is given if it has none.
    fn bound(&mut self, run: &Run) -> SocketAddr {
        *self.local.get_or_insert_with(|| run.sockets.bind(loopback(self.family)))
    }
}

pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut lookup = linker.instance("wasi:sockets/ip-name-lookup@0.3.0")?;
    lookup.func_wrap_concurrent("resolve-addresses", |accessor, (name,): (String,)| {
        Box::pin(async move {
            if name.is_empty() || name.len() > MAX_NAME_BYTES {
                return Ok((Err(ip_name_lookup::ErrorCode::InvalidArgument),));
            }
            let address = accessor.with(|mut store| resolve(&store.data_mut().run, &name));
            let addresses = address.map(|address| vec![IpAddress::from(address)]);
            Ok((addresses.ok_or(ip_name_lookup::ErrorCode::NameUnresolvable),))
        })
    })?;
    let mut types = linker.instance("wasi:sockets/types@0.3.0")?;
    tcp::link(&mut types)?;
    udp::link(&mut types)
}

/// Defines the resource `name`, with the functions that both protocols have.
fn link_socket<S: Default + Send + 'static>(
    types: &mut LinkerInstance<Guest>,
    name: &str,
) -> wasmtime::Result<()> {
    type Handle<S> = Resource<Socket<S>>;
    let method = |method: &str| format!("[method]{name}.{method}");

    types.resource(name, ResourceType::host::<Socket<S>>(), |mut store, handle| {
        Ok(store.data_mut().table.delete(Handle::<S>::new_own(handle)).map(drop)?)
    })?;
    types.func_wrap(&format!("[static]{name}.create"), |mut store, (family,)| {
        let Guest { run, table, .. } = store.data_mut();
        Ok((match Socket::<S>::new(run, family) {
            Ok(socket) => Ok(table.push(socket)?),
            Err(code) => Err(code),
        },))
    })?;
    types.func_wrap(&method("bind"), |mut store, (handle, to): (Handle<S>, IpSocketAddress)| {
        let Guest { run, table, .. } = store.data_mut();
        let local = &mut table.get_mut(&handle)?.local;
        if local.is_some() {
            return Ok((Err(ErrorCode::InvalidState),));
        }
        *local = Some(run.sockets.bind(to.into()));
        Ok((Ok(()),))
    })?;
    for (getter, is_local) in [("get-local-address", true), ("get-remote-address", false)] {
        types.func_wrap(&method(getter), move |store, (handle,): (Handle<S>,)| {
            let socket = store.data().table.get(&handle)?;
            let address = if is_local { socket.local } else { socket.remote };
            Ok((address.map(IpSocketAddress::from).ok_or(ErrorCode::InvalidState),))
        })?;
    }
    types.func_wrap(&method("get-address-family"), |store, (handle,): (Handle<S>,)| {
        Ok((store.data().table.get(&handle)?.family,))
    })?;
    link_option::<S, _>(types, name, "receive-buffer-size", CHUNK_BYTES as u64)?;
    link_option::<S, _>(types, name, "send-buffer-size", CHUNK_BYTES as u64)
}

/// An option reads as `value`, and takes any other.
fn link_option<S: 'static, T: Lift + Lower + Copy + Send + Sync + 'static>(
    types: &mut LinkerInstance<Guest>,
    socket: &str,
    option: &str,
    value: T,
) -> wasmtime::Result<()> {
    let name = format!("[method]{socket}.get-{option}");
    types.func_wrap(&name, move |_, _: (Resource<Socket<S>>,)| Ok((Ok::<_, ErrorCode>(value),)))?;
    let name = format!("[method]{socket}.set-{option}");
    types.func_wrap(&name, |_, _: (Resource<Socket<S>>, T)| Ok((Ok::<_, ErrorCode>(()),)))
}
