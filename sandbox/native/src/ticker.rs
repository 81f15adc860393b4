//! Does something again and again on a thread of its own, so that a busy runtime cannot delay it.

use std::{
    sync::{
        Mutex,
        mpsc::{self, RecvTimeoutError},
    },
    thread::JoinHandle,
    time::Duration,
};

use crate::lock;

pub struct Ticker(Mutex<Option<(mpsc::Sender<()>, JoinHandle<()>)>>);

impl Ticker {
    pub fn start(
        pause: Duration,
        mut tick: impl FnMut() + Send + 'static,
    ) -> std::io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::Builder::new().name("watchdog".into()).spawn(move || {
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                tick();
            }
        })?;
        Ok(Self(Mutex::new(Some((stop, thread)))))
    }

    /// Returns when the thread has ended, and has let go of all that it held.
    pub fn stop(&self) {
        let mut running = lock(&self.0);
        if let Some((stop, thread)) = running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.stop();
    }
}
