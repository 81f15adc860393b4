//! What one call into a plugin may use.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use wasmtime::ResourceLimiter;

/// A scanner reads a whole package in one call, where the others deal with one item.
const SCAN_FACTOR: u32 = 5;
/// What a table's element takes in the host.
const ELEMENT_BYTES: usize = 8;

/// The limits on each call into a plugin. A scan gets five times the fuel and time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Roughly, Wasm instructions.
    pub fuel: u64,
    /// In bytes.
    pub memory: usize,
    /// Time spent waiting for the server or a model does not count.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { fuel: 20_000_000_000, memory: 512 << 20, time: Duration::from_secs(60) }
    }
}

impl Limits {
    pub(crate) fn for_scan(self) -> Self {
        let fuel = self.fuel.saturating_mul(SCAN_FACTOR.into());
        Self { fuel, time: self.time.saturating_mul(SCAN_FACTOR), ..self }
    }
}

/// A reason for which the host stopped a call.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("it ran past its deadline; raise --plugin-timeout if it needs longer")]
    Deadline,
    #[error("it went over its memory cap; raise --plugin-memory if it needs more")]
    Memory,
    #[error("it handed the host more data than an audit may keep")]
    Output,
    #[error("{0}")]
    Other(String),
}

/// Caps the sum of an instance's memories and tables.
pub struct MemoryCap {
    pub left: usize,
}

impl MemoryCap {
    fn take(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.left = self.left.checked_sub(bytes).ok_or(Stop::Memory)?;
        Ok(true)
    }
}

impl ResourceLimiter for MemoryCap {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take(to.saturating_sub(from))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take(to.saturating_sub(from).saturating_mul(ELEMENT_BYTES))
    }

    fn instances(&self) -> usize {
        1000
    }

    /// Each one reserves gigabytes of address space.
    fn memories(&self) -> usize {
        16
    }
}

/// The time that a call has left. It stands still while the plugin waits for someone else.
#[derive(Clone, Default)]
pub struct Deadline(Arc<Mutex<Countdown>>);

#[derive(Default)]
struct Countdown {
    left: Duration,
    running_since: Option<Instant>,
}

impl Deadline {
    pub fn start(&self, time: Duration) {
        *self.countdown() = Countdown { left: time, running_since: Some(Instant::now()) };
    }

    pub fn left(&self) -> Duration {
        let countdown = self.countdown();
        let used = countdown.running_since.map(|since| since.elapsed()).unwrap_or_default();
        countdown.left.saturating_sub(used)
    }

    /// Awaits `wait` off the clock.
    pub async fn aside<T>(&self, wait: impl Future<Output = T>) -> T {
        let left = self.left();
        *self.countdown() = Countdown { left, running_since: None };
        let outcome = wait.await;
        self.start(left);
        outcome
    }

    pub async fn passed(&self) {
        loop {
            let left = self.left();
            if left.is_zero() {
                return;
            }
            tokio::time::sleep(left.max(Duration::from_millis(10))).await;
        }
    }

    fn countdown(&self) -> MutexGuard<'_, Countdown> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn waiting_is_off_the_clock() {
        let deadline = Deadline::default();
        deadline.start(Duration::from_secs(3600));
        let (before, after) = deadline
            .aside(async {
                let before = deadline.left();
                tokio::time::sleep(Duration::from_millis(5)).await;
                (before, deadline.left())
            })
            .await;
        assert_eq!(before, after);
        tokio::time::sleep(Duration::from_millis(5)).await;
        assert!(deadline.left() < after);
    }

    #[test]
    fn the_cap_is_on_the_sum_of_memories_and_tables() {
        let mut cap = MemoryCap { left: 100 };
        assert!(cap.memory_growing(0, 40, None).unwrap());
        assert!(cap.memory_growing(0, 40, None).unwrap());
        assert!(cap.table_growing(0, 3, None).is_err());
    }
}
