//! Fuel for each call, and the memory cap.
//!
//! A server on stdio is one long Wasm call, during which its store cannot be reached from
//! outside. So fuel is counted and refilled from within, whenever the guest reads or writes.

use std::sync::{Arc, Mutex};

use mcp_assay_sandbox::{Effect, EventLog, Limit, Limits, Usage};
use wasmtime::{
    AsContextMut, ResourceLimiter, StoreContextMut,
    component::{Linker, Resource},
};
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, StreamResult,
    bindings::io::streams::{self, HostInputStream, HostOutputStream},
};

use crate::{guest::Guest, run::lock};

/// The least fuel before the first call, so that a low limit does not stop an interpreter loading.
const START_FUEL: u64 = 20_000_000_000;
/// The name under which wasmtime links the interface, whichever 0.2 release a guest asks for.
const STREAMS: &str = "wasi:io/streams@0.2.12";

/// What all instances of one program have used.
pub struct Meter {
    pub limits: Limits,
    events: EventLog,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// 0 while the program starts.
    call: u64,
    usage: Usage,
    memory: u64,
    hit: Vec<Limit>,
}

impl Meter {
    pub fn new(limits: &Limits, events: EventLog) -> Self {
        Self { limits: limits.clone(), events, state: Mutex::default() }
    }

    pub fn begin_call(&self) {
        let mut state = lock(&self.state);
        state.call += 1;
        state.usage = Usage { fuel: 0, peak_memory: state.memory };
        state.hit.clear();
    }

    pub fn usage(&self) -> Usage {
        lock(&self.state).usage
    }

    /// Logs that a limit was hit, once for each call.
    pub fn report(&self, limit: Limit, detail: &str) {
        let mut state = lock(&self.state);
        if !state.hit.contains(&limit) {
            state.hit.push(limit);
            self.events.push(Effect::Limit { limit, detail: detail.to_owned() }.failed());
        }
    }

    pub fn was_hit(&self, limit: Limit) -> bool {
        lock(&self.state).hit.contains(&limit)
    }

    pub fn memory_detail(&self) -> String {
        format!("the memory limit of {} was reached", size(self.limits.memory_bytes))
    }

    /// Counts `bytes` more against the memory cap, if they fit.
    pub fn reserve(&self, bytes: u64) -> bool {
        let mut state = lock(&self.state);
        let total = state.memory.saturating_add(bytes);
        if total > self.limits.memory_bytes {
            drop(state);
            self.report(Limit::Memory, &self.memory_detail());
            return false;
        }
        state.memory = total;
        state.usage.peak_memory = state.usage.peak_memory.max(total);
        true
    }

    pub fn release(&self, bytes: u64) {
        let mut state = lock(&self.state);
        state.memory = state.memory.saturating_sub(bytes);
    }

    fn allowance(&self, call: u64) -> u64 {
        if call == 0 { self.limits.fuel.max(START_FUEL) } else { self.limits.fuel }
    }
}

pub fn size(bytes: u64) -> String {
    match bytes % (1 << 20) {
        0 => format!("{} MiB", bytes >> 20),
        _ => format!("{bytes} bytes"),
    }
}

/// One instance's part of the meter.
pub struct Account {
    meter: Arc<Meter>,
    /// The call that the store's fuel is for.
    call: u64,
    /// The store's fuel at the last checkpoint.
    fuel_mark: u64,
    memory: u64,
}

impl Account {
    pub fn new(meter: Arc<Meter>) -> Self {
        Self { fuel_mark: meter.allowance(0), meter, call: 0, memory: 0 }
    }

    pub fn fuel_mark(&self) -> u64 {
        self.fuel_mark
    }

    pub fn allowance(&self) -> u64 {
        self.meter.allowance(self.call)
    }

    fn grow(&mut self, from: usize, to: usize, maximum: Option<usize>, unit: usize) -> bool {
        let bytes = (to.saturating_sub(from) as u64).saturating_mul(unit as u64);
        // Passing the guest's own maximum fails too, but is our limit only if it passes ours.
        if !self.meter.reserve(bytes) {
            return false;
        }
        if maximum.is_some_and(|maximum| to > maximum) {
            self.meter.release(bytes);
            return false;
        }
        self.memory += bytes;
        true
    }
}

impl ResourceLimiter for Account {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.grow(current, desired, maximum, 1))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        Ok(self.grow(current, desired, maximum, size_of::<usize>()))
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.meter.release(self.memory);
    }
}

/// Books the fuel used since the last checkpoint, or fills up if a new call has begun.
pub fn checkpoint(mut store: StoreContextMut<Guest>) -> wasmtime::Result<()> {
    let left = store.get_fuel()?;
    let account = &mut store.data_mut().account;
    let mut state = lock(&account.meter.state);
    if state.call == account.call {
        state.usage.fuel += account.fuel_mark.saturating_sub(left);
        account.fuel_mark = left;
        return Ok(());
    }
    let fuel = account.meter.allowance(state.call);
    account.call = state.call;
    account.fuel_mark = fuel;
    drop(state);
    store.set_fuel(fuel)
}

/// Puts a checkpoint after each read, which brings a call, and before each write, which ends it.
pub fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    type Read = (Resource<DynInputStream>, u64);
    type Write = (Resource<DynOutputStream>, Vec<u8>);

    let mut streams = linker.instance(STREAMS)?;
    streams.func_wrap("[method]input-stream.read", |mut store, (stream, length): Read| {
        let result = HostInputStream::read(&mut store.data_mut().table, stream, length);
        checkpoint(store.as_context_mut())?;
        lower(store, result)
    })?;
    let name = "[method]input-stream.blocking-read";
    streams.func_wrap_async(name, |mut store, (stream, length): Read| {
        Box::new(async move {
            let result = store.data_mut().table.blocking_read(stream, length).await;
            checkpoint(store.as_context_mut())?;
            lower(store, result)
        })
    })?;
    streams.func_wrap("[method]output-stream.write", |mut store, (stream, bytes): Write| {
        checkpoint(store.as_context_mut())?;
        let result = HostOutputStream::write(&mut store.data_mut().table, stream, bytes);
        lower(store, result)
    })?;
    let name = "[method]output-stream.blocking-write-and-flush";
    streams.func_wrap_async(name, |mut store, (stream, bytes): Write| {
        Box::new(async move {
            checkpoint(store.as_context_mut())?;
            let result = store.data_mut().table.blocking_write_and_flush(stream, bytes).await;
            lower(store, result)
        })
    })
}

fn lower<T>(
    mut store: StoreContextMut<Guest>,
    result: StreamResult<T>,
) -> wasmtime::Result<(Result<T, streams::StreamError>,)> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(streams::Host::convert_stream_error(&mut store.data_mut().table, error)?),
    },))
}
