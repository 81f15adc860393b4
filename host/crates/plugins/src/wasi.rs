//! WASI with nothing behind it, for components whose language runtime imports it: no files,
//! sockets, environment or input. Only the end of their output is kept, to explain a crash.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use wasmtime::component::{Component, Linker, ResourceTable, ResourceType, types::ComponentItem};
use wasmtime_wasi::{
    WasiCtx, WasiCtxView, WasiView,
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamResult},
};

use crate::{limits::Stop, printable, state::State};

const TAIL_BYTES: usize = 600;
const MAX_RESOURCES: usize = 10_000;

pub struct EmptyWasi {
    context: WasiCtx,
    table: ResourceTable,
    output: Tail,
}

impl EmptyWasi {
    pub fn new() -> Self {
        let output = Tail::default();
        let context = WasiCtx::builder()
            .stderr(output.clone())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .max_random_size(64 << 10)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        Self { context, table, output }
    }

    pub fn last_output(&self) -> Option<String> {
        let tail = self.output.bytes();
        let text = String::from_utf8_lossy(&tail);
        let words: Vec<&str> = text.split_whitespace().collect();
        (!words.is_empty()).then(|| printable(&words.join(" "), TAIL_BYTES))
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi.context, table: &mut self.wasi.table }
    }
}

/// JavaScript components import `wasi:http` whether or not they use it. This lets them load.
pub fn refuse_http(linker: &mut Linker<State>, component: &Component) -> wasmtime::Result<()> {
    let engine = component.engine();
    let component_type = component.component_type();
    let mut known_resources = Vec::new();
    for (name, import) in component_type.imports(engine) {
        let ComponentItem::ComponentInstance(instance) = import.ty else { continue };
        let mut stubs =
            name.starts_with("wasi:http/").then(|| linker.instance(name)).transpose()?;
        for (item, export) in instance.exports(engine) {
            match (export.ty, &mut stubs) {
                (ComponentItem::Resource(resource), stubs)
                    if !known_resources.contains(&resource) =>
                {
                    known_resources.push(resource);
                    if let Some(stubs) = stubs {
                        stubs.resource(item, ResourceType::host::<()>(), |_, _| Ok(()))?;
                    }
                }
                (ComponentItem::ComponentFunc(_), Some(stubs)) => {
                    stubs.func_new(item, |_, _, _, _| {
                        Err(Stop::Other(
                            "it used wasi:http; the `http` capability is the only way out".into(),
                        )
                        .into())
                    })?
                }
                _ => {}
            }
        }
    }
    Ok(())
}

#[derive(Clone, Default)]
struct Tail(Arc<Mutex<Vec<u8>>>);

impl Tail {
    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl IsTerminal for Tail {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Tail {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this, and that is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Tail {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut tail = self.bytes();
        tail.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

#[async_trait::async_trait]
impl Pollable for Tail {
    async fn ready(&mut self) {}
}
