//! Calls into one instance of a plugin, within its limits.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use mcp_assay_types::{Claim, Item, Verdict};
use serde_json::Value;
use wasmtime::{Store, Trap};

use crate::{
    Batch, Limits, Plugin, Services, Stage, Target,
    limits::{Deadline, Stop},
    printable,
    state::{Ledger, State},
    v0_1::Exports,
};

/// How often a busy guest lets the deadline be checked.
const FUEL_BETWEEN_YIELDS: u64 = 1_000_000;
/// The most that a guest may hand over at once.
const MAX_TRANSFER_BYTES: usize = 32 << 20;
const MAX_RENDERED_BYTES: usize = 256 << 20;
/// After this many calls that ran out of fuel or time, the audit waits for no more.
const MAX_OVERRUNS: u32 = 2;

/// One line of calls into a plugin. The instance is kept between calls, unless one breaks it.
///
/// An error says what went wrong, as in "it ran out of fuel"; the caller names the plugin.
pub struct Session {
    plugin: Arc<Plugin>,
    services: Option<Services>,
    ledger: Arc<Ledger>,
    idle: Option<Instance>,
}

struct Instance {
    store: Store<State>,
    exports: Exports,
}

/// A trap or a stop on the outside, the plugin's own error on the inside.
type Outcome<T> = wasmtime::Result<Result<T, String>>;

impl Session {
    pub(crate) fn new(
        plugin: Arc<Plugin>,
        services: Option<Services>,
        ledger: Arc<Ledger>,
    ) -> Self {
        Self { plugin, services, ledger, idle: None }
    }

    pub async fn generate(
        &mut self,
        target: Arc<dyn Target>,
        stage: Stage,
        focus: Option<&Item>,
    ) -> Result<(), String> {
        let mut instance = self.take(self.plugin.limits).await?;
        let Instance { store, exports } = &mut instance;
        store.data_mut().target = Some(target);
        let deadline = store.data().deadline.clone();
        let outcome = before(&deadline, exports.generate(store, stage, focus)).await;
        instance.store.data_mut().target = None;
        self.finish(instance, outcome)
    }

    pub async fn judge(&mut self, batch: &mut Batch) -> Result<Vec<Verdict>, String> {
        let mut instance = self.take(self.plugin.limits).await?;
        let Instance { store, exports } = &mut instance;
        let deadline = store.data().deadline.clone();
        let outcome = before(&deadline, exports.judge(store, batch)).await;
        self.finish(instance, outcome)
    }

    pub async fn scan(&mut self) -> Result<Vec<Claim>, String> {
        let mut instance = self.take(self.plugin.limits.for_scan()).await?;
        let Instance { store, exports } = &mut instance;
        let deadline = store.data().deadline.clone();
        let outcome = before(&deadline, exports.scan(store)).await;
        self.finish(instance, outcome)
    }

    pub(crate) async fn render(
        &mut self,
        format: &str,
        report: String,
        options: &Value,
    ) -> Result<Vec<u8>, String> {
        let mut instance = self.take(self.plugin.limits).await?;
        let Instance { store, exports } = &mut instance;
        store.set_hostcall_fuel(MAX_RENDERED_BYTES);
        let deadline = store.data().deadline.clone();
        let outcome = before(&deadline, exports.render(store, format, report, options)).await;
        self.finish(instance, outcome)
    }

    /// An instance with fresh fuel and time. It leaves the session, so that a call which is
    /// cancelled halfway takes its instance with it.
    async fn take(&mut self, limits: Limits) -> Result<Instance, String> {
        if self.ledger.overruns.load(Relaxed) >= MAX_OVERRUNS {
            return Err("it kept running out of fuel or time, and was not called again".into());
        }
        if let Some(mut instance) = self.idle.take() {
            refill(&mut instance.store, limits).map_err(|error| error.to_string())?;
            return Ok(instance);
        }
        let linked = self.plugin.linked().await?;
        let state = State::new(self.plugin.clone(), self.services.clone(), self.ledger.clone());
        let deadline = state.deadline.clone();
        let mut store = Store::new(mcp_assay_compile::engine(), state);
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(MAX_TRANSFER_BYTES);
        refill(&mut store, limits).map_err(|error| error.to_string())?;
        match before(&deadline, linked.instantiate(&mut store)).await {
            Ok(exports) => Ok(Instance { store, exports }),
            Err(error) => Err(self.explain(&error, store.data())),
        }
    }

    fn finish<T>(&mut self, instance: Instance, outcome: Outcome<T>) -> Result<T, String> {
        let answer = outcome.map_err(|error| self.explain(&error, instance.store.data()))?;
        self.idle = Some(instance);
        answer.map_err(|message| printable(&message, 1000))
    }

    fn explain(&self, error: &wasmtime::Error, state: &State) -> String {
        let (stop, trap) = (error.downcast_ref::<Stop>(), error.downcast_ref::<Trap>());
        if matches!(stop, Some(Stop::Deadline)) || trap == Some(&Trap::OutOfFuel) {
            self.ledger.overruns.fetch_add(1, Relaxed);
        }
        let cause = printable(&error.root_cause().to_string(), 500);
        match (stop, trap) {
            (Some(_), _) => cause,
            (_, Some(Trap::OutOfFuel)) => {
                "it ran out of fuel; raise --plugin-fuel if it needs more".into()
            }
            (_, Some(Trap::StackOverflow)) => "it overflowed its stack".into(),
            // wasmtime has no public type for this one.
            _ if cause.contains("too much data") => {
                "it handed the host too much data at once".into()
            }
            _ => match state.wasi.last_output() {
                Some(output) => format!("it crashed ({cause}) after printing: {output}"),
                None => format!("it crashed ({cause})"),
            },
        }
    }
}

fn refill(store: &mut Store<State>, limits: Limits) -> wasmtime::Result<()> {
    store.data().deadline.start(limits.time);
    store.set_fuel(limits.fuel)?;
    store.fuel_async_yield_interval(Some(FUEL_BETWEEN_YIELDS))
}

async fn before<T>(
    deadline: &Deadline,
    call: impl Future<Output = wasmtime::Result<T>>,
) -> wasmtime::Result<T> {
    tokio::select! {
        biased;
        outcome = call => outcome,
        () = deadline.passed() => Err(Stop::Deadline.into()),
    }
}
