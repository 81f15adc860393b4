//! The state of one instance, and what its end means.

use std::{
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use mcp_assay_sandbox::{Exit, Limit};
use wasmtime::{AsContextMut, Store, Trap, WasmBacktrace, component::ResourceTable};
use wasmtime_wasi::{
    FsPerms, HostWallClock, I32Exit, WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView,
    cli::StdinStream,
};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use crate::{
    extism,
    files::Handles,
    imports::UnknownImport,
    meter::{self, Account},
    net::Outgoing,
    pipe::Output,
    preview1,
    run::Run,
};

/// A guest hands its thread back after this much fuel, so that timeouts and kills reach it.
const YIELD_INTERVAL: u64 = 250_000;
/// These bound what a guest can make the host hold for it.
const MAX_HANDLES: usize = 10_000;
const MAX_HEADER_BYTES: usize = 64 << 10;
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub struct Guest {
    pub table: ResourceTable,
    pub account: Account,
    pub files: Handles,
    pub stdio: Stdio,
    pub plugin: extism::State,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    outgoing: Outgoing,
    /// Dropped last, so that the guest's files are closed before its world is removed.
    pub run: Arc<Run>,
}

pub struct Stdio {
    pub input: Arc<dyn StdinStream + Sync>,
    pub output: Output,
}

/// The time of day as the world has it.
struct Clock {
    ahead: Duration,
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        UNIX_EPOCH.elapsed().unwrap_or_default() + self.ahead
    }
}

impl Guest {
    /// A store whose standard input is empty, and whose standard output joins standard error.
    pub fn store(run: &Arc<Run>) -> wasmtime::Result<Store<Self>> {
        let stdio = Stdio { input: Arc::new(tokio::io::empty()), output: run.stderr.clone() };
        Self::with_stdio(run, stdio)
    }

    /// A store with the fuel for starting up.
    pub fn with_stdio(run: &Arc<Run>, stdio: Stdio) -> wasmtime::Result<Store<Self>> {
        let workdir = &run.world.map().workdir;
        let mut env = run.world.env();
        env.retain(|(name, _)| name != "PWD");
        let mut wasi = WasiCtxBuilder::new();
        wasi.args(&run.argv).envs(&env).env("PWD", workdir).initial_cwd(workdir);
        wasi.stdin(stdio.input.clone()).stdout(stdio.output.clone()).stderr(run.stderr.clone());
        wasi.wall_clock(Clock { ahead: run.world.clock_ahead() });
        wasi.max_random_size(MAX_RANDOM_BYTES);
        // Our own file system and sockets replace wasmtime's. Those get nothing to work with.
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        wasi.allow_blocking_current_thread(true);
        wasi.preopened_dir(run.world.root(), "/", FsPerms::ReadOnly)?;

        let mut guest = Self {
            run: run.clone(),
            table: ResourceTable::new(),
            account: Account::new(run.meter.clone()),
            files: Handles::default(),
            stdio,
            plugin: extism::State::new(run.meter.clone()),
            wasi: wasi.build(),
            http: WasiHttpCtx::new(),
            outgoing: Outgoing(run.clone()),
        };
        guest.table.set_max_capacity(MAX_HANDLES);
        guest.http.set_field_size_limit(MAX_HEADER_BYTES);

        let mut store = Store::new(mcp_assay_compile::engine(), guest);
        // The tasks, streams and futures of WASI 0.3.
        if let Some(table) = store.concurrent_resource_table() {
            table.set_max_capacity(MAX_HANDLES);
        }
        store.limiter(|guest| &mut guest.account);
        store.fuel_async_yield_interval(Some(YIELD_INTERVAL))?;
        store.set_fuel(store.data().account.fuel_mark())?;
        Ok(store)
    }
}

/// Says why a call into the guest failed, and logs the limit if one was the cause.
pub fn exit_of(store: &mut Store<Guest>, error: &wasmtime::Error) -> Exit {
    let allowance = store.data().account.allowance();
    let _ = meter::checkpoint(store.as_context_mut());
    let meter = &store.data().run.meter;
    let trap = error.downcast_ref::<Trap>();
    if trap == Some(&Trap::OutOfFuel) {
        let detail = format!("the fuel limit of {allowance} was used up");
        meter.report(Limit::Fuel, &detail);
        return Exit::Stopped(detail);
    }
    if let Some(import) = error.downcast_ref::<UnknownImport>() {
        return Exit::Lost(import.to_string());
    }
    if let Some(import) = preview1::stub_called(error) {
        return Exit::Lost(UnknownImport(import.to_owned()).to_string());
    }
    if meter.was_hit(Limit::Memory) {
        return Exit::Stopped(meter.memory_detail());
    }
    if let Some(I32Exit(code)) = error.downcast_ref() {
        return Exit::Code(*code);
    }
    if trap.is_none() && error.downcast_ref::<WasmBacktrace>().is_none() {
        return Exit::Stopped(format!("{error:#}"));
    }
    Exit::Stopped(error.root_cause().to_string())
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.outgoing }
    }
}
