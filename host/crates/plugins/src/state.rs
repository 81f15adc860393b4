//! What stands behind a running plugin's imports.

use std::{
    collections::BTreeSet,
    io::Write,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
};

use mcp_assay_types::Omission;

use crate::{
    AuditView, Grant, Plugin, Services, Target,
    limits::{Deadline, MemoryCap, Stop},
    wasi::EmptyWasi,
};

/// How much of a plugin's cases, facts, findings and gaps one audit keeps.
const MAX_KEPT_BYTES: usize = 128 << 20;
/// What an entry costs besides its text, so that a flood of empty ones is stopped too.
const ENTRY_BYTES: usize = 512;

/// What one plugin has used up in one audit, over all its instances.
#[derive(Default)]
pub struct Ledger {
    pub tokens: AtomicU64,
    pub log_lines: AtomicUsize,
    /// Calls that ran out of fuel or time.
    pub overruns: AtomicU32,
    kept_bytes: AtomicUsize,
    reported: Mutex<BTreeSet<&'static str>>,
}

pub struct State {
    pub plugin: Arc<Plugin>,
    /// Absent for a reporter.
    pub services: Option<Services>,
    /// Present during a generator's call.
    pub target: Option<Arc<dyn Target>>,
    pub ledger: Arc<Ledger>,
    pub deadline: Deadline,
    pub memory: MemoryCap,
    pub wasi: EmptyWasi,
    pub http: Option<reqwest::Client>,
}

impl State {
    pub fn new(plugin: Arc<Plugin>, services: Option<Services>, ledger: Arc<Ledger>) -> Self {
        let memory = MemoryCap { left: plugin.limits.memory };
        let (deadline, wasi) = (Deadline::default(), EmptyWasi::new());
        Self { plugin, services, target: None, ledger, deadline, memory, wasi, http: None }
    }

    /// Host functions burn no fuel, so each checks the clock.
    pub fn in_time(&self) -> Result<(), Stop> {
        if self.deadline.left().is_zero() { Err(Stop::Deadline) } else { Ok(()) }
    }

    pub fn audit(&self) -> Result<&dyn AuditView, Stop> {
        self.in_time()?;
        let audit = self.services.as_ref().map(|services| &*services.audit);
        audit.ok_or_else(|| Stop::Other("a reporter cannot use the `audit` interface".into()))
    }

    pub fn target(&self) -> Result<&Arc<dyn Target>, Stop> {
        self.in_time()?;
        self.target.as_ref().ok_or_else(|| Stop::Other("only a generator has a target".into()))
    }

    /// Stops a plugin that uses a capability which it was not granted. Interpreters import every
    /// interface, so an import alone proves nothing.
    pub fn require(&self, capability: &str, is_it: fn(&Grant) -> bool) -> Result<(), Stop> {
        self.in_time()?;
        if self.plugin.grants.iter().any(is_it) {
            return Ok(());
        }
        Err(Stop::Other(format!(
            "it used the capability `{capability}`, which its manifest does not ask for"
        )))
    }

    /// Accounts for one entry that the audit will keep.
    pub fn keep(&self, bytes: usize) -> Result<(), Stop> {
        let cost = bytes + ENTRY_BYTES;
        let before = self.ledger.kept_bytes.fetch_add(cost, Relaxed);
        if before + cost > MAX_KEPT_BYTES { Err(Stop::Output) } else { Ok(()) }
    }

    /// Tells the user, once for each `kind`, that the plugin was held back but not stopped.
    pub fn held_back(&self, kind: &'static str, what: &str) {
        if !self.ledger.reported.lock().unwrap_or_else(PoisonError::into_inner).insert(kind) {
            return;
        }
        let name = self.plugin.name();
        let reason = format!("The plugin {name} {what}.");
        match &self.services {
            Some(services) => services.audit.gap(Omission::new(format!("{kind}/{name}"), reason)),
            None => drop(writeln!(std::io::stderr(), "warning: {reason}")),
        }
    }
}
