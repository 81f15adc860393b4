//! Counts open connections, and those with a request that is not logged yet.

use std::{sync::Arc, time::Duration};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

pub(super) const MAX_CONNECTIONS: usize = 128;
/// The bytes of the bodies that are being read at one time.
const MAX_BODY_BYTES: usize = 64 << 20;
/// A program that trickles requests for ever must not hold up the audit.
const MAX_IDLE_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Activity {
    connections: Arc<Semaphore>,
    pub body_bytes: Semaphore,
    busy: watch::Sender<usize>,
}

/// Keeps [`Activity::idle`] waiting.
pub(super) struct Busy(watch::Sender<usize>);

pub(super) struct Connection {
    /// Held until the first request has been logged.
    pub opening: Busy,
    pub slot: OwnedSemaphorePermit,
}

impl Default for Activity {
    fn default() -> Self {
        Self {
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            body_bytes: Semaphore::new(MAX_BODY_BYTES),
            busy: watch::Sender::new(0),
        }
    }
}

impl Activity {
    pub fn admit(&self) -> Option<Connection> {
        let slot = self.connections.clone().try_acquire_owned().ok()?;
        Some(Connection { opening: self.begin(), slot })
    }

    pub fn begin(&self) -> Busy {
        self.busy.send_modify(|count| *count += 1);
        Busy(self.busy.clone())
    }

    pub async fn idle(&self) {
        let mut busy = self.busy.subscribe();
        let _ = tokio::time::timeout(MAX_IDLE_WAIT, busy.wait_for(|count| *count == 0)).await;
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
