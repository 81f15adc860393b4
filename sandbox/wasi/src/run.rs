//! One start of a program: what its instances share, and how it ends.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::Context;
use async_trait::async_trait;
use futures::FutureExt;
use mcp_assay_sandbox::{Exit, Limits, Process, Program, Reader, Stream, Usage, World};
use tokio::sync::{SetOnce, watch};
use tokio_util::task::TaskTracker;

use crate::{
    files::Disk,
    forms::http::Handler,
    meter::Meter,
    net::Sockets,
    pipe::{Output, pipe},
    services::Buckets,
};

/// The longest that [`Process::settle`] waits for requests that are on their way out.
const SETTLE_TIME: Duration = Duration::from_secs(1);

pub struct Run {
    pub argv: Vec<String>,
    pub meter: Arc<Meter>,
    pub disk: Disk,
    /// Dropped after the disk, since Windows removes no folder that is open.
    pub world: Arc<World>,
    pub sockets: Sockets,
    pub buckets: Mutex<Buckets>,
    pub stderr: Output,
    /// Has a receiver for each effect that was started and may not be in the log yet.
    unsettled: watch::Sender<()>,
    exit: SetOnce<Exit>,
    tasks: TaskTracker,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Run {
    pub fn new(
        program: &Program,
        world: &Arc<World>,
        limits: &Limits,
    ) -> anyhow::Result<(Arc<Self>, Reader)> {
        let (stderr, stderr_reader) = pipe();
        let run = Self {
            argv: program.argv.clone(),
            world: world.clone(),
            meter: Arc::new(Meter::new(limits, world.events().clone())),
            disk: Disk::open(world).context("cannot open the sandbox's folders")?,
            sockets: Sockets::default(),
            buckets: Mutex::default(),
            stderr,
            unsettled: watch::Sender::default(),
            exit: SetOnce::new(),
            tasks: TaskTracker::new(),
        };
        Ok((Arc::new(run), stderr_reader))
    }

    /// Runs `task` until it is done or the program ends.
    pub fn spawn(self: &Arc<Self>, task: impl Future<Output = ()> + Send + 'static) {
        let run = self.clone();
        let task = std::panic::AssertUnwindSafe(task).catch_unwind();
        self.tasks.spawn(async move {
            tokio::select! {
                biased;
                _ = run.exit.wait() => {}
                outcome = task => if outcome.is_err() {
                    run.end(Exit::Lost("the Wasm runtime panicked".to_owned()));
                }
            }
        });
    }

    /// Only the first end counts.
    pub fn end(&self, exit: Exit) {
        let _ = self.exit.set(exit);
        self.stderr.close();
        self.tasks.close();
    }

    /// [`Process::settle`] waits until the result is dropped.
    pub fn unsettled(&self) -> watch::Receiver<()> {
        self.unsettled.subscribe()
    }
}

pub struct WasiProcess {
    pub run: Arc<Run>,
    /// Present for a `wasi:http` component.
    pub handler: Option<Handler>,
}

impl WasiProcess {
    fn kill(&self) {
        self.run.end(Exit::Stopped("killed".to_owned()));
    }
}

#[async_trait]
impl Process for WasiProcess {
    fn begin_call(&self) {
        self.run.meter.begin_call();
    }

    fn usage(&self) -> Option<Usage> {
        Some(self.run.meter.usage())
    }

    async fn settle(&self) {
        let _ = tokio::time::timeout(SETTLE_TIME, self.run.unsettled.closed()).await;
    }

    async fn dial(&self, port: u16) -> io::Result<Stream> {
        let stream = match &self.handler {
            _ if self.run.exit.initialized() => None,
            Some(handler) => Some(handler.connect(&self.run)),
            None => self.run.sockets.dial_guest(port),
        };
        Ok(Box::new(stream.ok_or(io::ErrorKind::ConnectionRefused)?))
    }

    async fn wait(&self) -> Exit {
        self.run.exit.wait().await.clone()
    }

    async fn stop(&self, grace: Duration) {
        // A handler has no way to end by itself.
        if self.handler.is_none() {
            let _ = tokio::time::timeout(grace, self.run.exit.wait()).await;
        }
        self.kill();
        self.run.tasks.wait().await;
    }
}

impl Drop for WasiProcess {
    fn drop(&mut self) {
        self.kill();
    }
}
