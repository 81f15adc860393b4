//! Notices when the server is slow enough for another sandbox to pay off.

use std::{
    pin::pin,
    sync::atomic::{AtomicBool, AtomicU32, Ordering},
    time::Duration,
};

use tokio::{sync::watch, time::Instant};

/// A call is slow once it has taken this long.
pub const SLOW_CALL: Duration = Duration::from_millis(250);
/// One call this long is enough; otherwise it takes several slow ones in a row.
const STALL: Duration = Duration::from_secs(2);
const SLOW_CALLS: u32 = 4;

#[derive(Default)]
pub struct Pace {
    slow_in_a_row: AtomicU32,
    is_slow: watch::Sender<bool>,
    is_pressed: AtomicBool,
}

impl Pace {
    pub async fn time<T>(&self, call: impl Future<Output = T>) -> T {
        let (began, mut call) = (Instant::now(), pin!(call));
        let outcome = match tokio::time::timeout(STALL, &mut call).await {
            Ok(outcome) => outcome,
            Err(_) => {
                self.is_slow.send_replace(true);
                call.await
            }
        };
        let streak = if began.elapsed() < SLOW_CALL {
            self.slow_in_a_row.store(0, Ordering::Relaxed);
            0
        } else {
            self.slow_in_a_row.fetch_add(1, Ordering::Relaxed) + 1
        };
        self.is_slow.send_replace(streak >= SLOW_CALLS || self.is_pressed.load(Ordering::Relaxed));
        outcome
    }

    /// Time is short, so any idle core pays off.
    pub fn press(&self) {
        self.is_pressed.store(true, Ordering::Relaxed);
        self.is_slow.send_replace(true);
    }

    /// A server that is slow for want of a processor would only get slower.
    pub async fn until_slow(&self) {
        loop {
            let _ = self.is_slow.subscribe().wait_for(|is_slow| *is_slow).await;
            if has_idle_core() {
                return;
            }
            tokio::time::sleep(STALL).await;
        }
    }
}

/// Where the system does not say, it is taken to have one.
fn has_idle_core() -> bool {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    // The count includes this thread.
    let runnable = load.split([' ', '/']).nth(3).and_then(|count| count.parse().ok()).unwrap_or(0);
    std::thread::available_parallelism().is_ok_and(|cores| cores.get() >= runnable)
}
