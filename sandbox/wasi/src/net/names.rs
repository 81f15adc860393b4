//! `wasi:sockets/ip-name-lookup`.

use std::net::IpAddr;

use async_trait::async_trait;
use wasmtime::component::Resource;
use wasmtime_wasi::p2::{
    DynPollable, Pollable, SocketResult,
    bindings::sockets::{
        ip_name_lookup::{Host, HostResolveAddressStream, ResolveAddressStream},
        network::{ErrorCode, IpAddress, Network},
    },
    subscribe,
};

use super::{cast, resolve};
use crate::guest::Guest;

pub const MAX_NAME_BYTES: usize = 1024;

/// The address, until the guest has taken it.
struct Answer(Option<IpAddr>);

#[async_trait]
impl Pollable for Answer {
    async fn ready(&mut self) {}
}

impl Host for Guest {
    fn resolve_addresses(
        &mut self,
        _: Resource<Network>,
        name: String,
    ) -> SocketResult<Resource<ResolveAddressStream>> {
        if name.is_empty() || name.len() > MAX_NAME_BYTES {
            return Err(ErrorCode::InvalidArgument.into());
        }
        let address = resolve(&self.run, &name).ok_or(ErrorCode::NameUnresolvable)?;
        Ok(cast(&self.table.push(Answer(Some(address)))?))
    }
}

impl HostResolveAddressStream for Guest {
    fn resolve_next_address(
        &mut self,
        answer: Resource<ResolveAddressStream>,
    ) -> SocketResult<Option<IpAddress>> {
        Ok(self.table.get_mut::<Answer>(&cast(&answer))?.0.take().map(Into::into))
    }

    fn subscribe(
        &mut self,
        answer: Resource<ResolveAddressStream>,
    ) -> wasmtime::Result<Resource<DynPollable>> {
        subscribe::<Answer>(&mut self.table, cast(&answer))
    }

    fn drop(&mut self, answer: Resource<ResolveAddressStream>) -> wasmtime::Result<()> {
        self.table.delete::<Answer>(cast(&answer))?;
        Ok(())
    }
}
