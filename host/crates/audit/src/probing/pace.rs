//! Notices when the server is slow or busy enough for another sandbox to pay off.

use std::{
    num::NonZero,
    pin::pin,
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use tokio::{
    sync::{Mutex, MutexGuard, watch},
    time::Instant,
};

/// A call is slow once it has taken this long.
pub const SLOW_CALL: Duration = Duration::from_millis(250);
/// One call this long is enough; otherwise it takes several slow ones in a row.
const STALL: Duration = Duration::from_secs(2);
const SLOW_CALLS: u32 = 4;

#[derive(Default)]
pub struct Pace {
    slow_in_a_row: AtomicU32,
    needs: watch::Sender<Needs>,
    starting: Mutex<()>,
}

#[derive(Clone, Copy, Default)]
struct Needs {
    is_slow: bool,
    is_pressed: bool,
}

impl Needs {
    /// Quick calls keep a core busy for each sandbox.
    fn wants(&self, index: usize) -> bool {
        self.is_slow || self.is_pressed && index < cores()
    }
}

impl Pace {
    pub async fn time<T>(&self, call: impl Future<Output = T>) -> T {
        let (began, mut call) = (Instant::now(), pin!(call));
        let outcome = match tokio::time::timeout(STALL, &mut call).await {
            Ok(outcome) => outcome,
            Err(_) => {
                self.needs.send_modify(|needs| needs.is_slow = true);
                call.await
            }
        };
        let streak = if began.elapsed() < SLOW_CALL {
            self.slow_in_a_row.store(0, Ordering::Relaxed);
            0
        } else {
            self.slow_in_a_row.fetch_add(1, Ordering::Relaxed) + 1
        };
        self.needs.send_modify(|needs| needs.is_slow = streak >= SLOW_CALLS);
        outcome
    }

    /// There is much to do, so any idle core pays off.
    pub fn press(&self) {
        self.needs.send_modify(|needs| needs.is_pressed = true);
    }

    /// Sandboxes start one at a time, since a start takes a core and may end the need for more.
    pub async fn turn_to_start(&self, index: usize) -> MutexGuard<'_, ()> {
        loop {
            self.until_needed(index).await;
            let turn = self.starting.lock().await;
            if self.needs.borrow().wants(index) && has_idle_core() {
                return turn;
            }
        }
    }

    /// Returns when sandbox `index` would help. A server that is slow for want of a processor would
    /// only get slower.
    pub async fn until_needed(&self, index: usize) {
        loop {
            let _ = self.needs.subscribe().wait_for(|needs| needs.wants(index)).await;
            if has_idle_core() {
                return;
            }
            tokio::time::sleep(SLOW_CALL).await;
        }
    }
}

fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    *CORES
}

/// Where the system does not say, it is taken to have one.
fn has_idle_core() -> bool {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    // The count includes this thread.
    let runnable = load.split([' ', '/']).nth(3).and_then(|count| count.parse().ok()).unwrap_or(0);
    cores() >= runnable
}
