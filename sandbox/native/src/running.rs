//! A started program, as its user sees it.

use std::{io, sync::Arc, time::Duration};

use async_trait::async_trait;
use mcp_assay_sandbox::{Exit, Limit, Process, Stream, World};
use tokio::{sync::watch, task::JoinSet};

use crate::{
    link::{Link, wire::order},
    observe::Recorder,
};

/// How long an agent may take to answer. Only a broken one comes near it.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long gVisor may take to hand the agent a connection. Linux does so within `connect`.
const HANDSHAKE_TIME: Duration = Duration::from_millis(250);

/// The walls of one sandbox.
#[async_trait]
pub trait Boundary: Send + Sync {
    /// Brings whatever watches from outside up to date.
    fn catch_up(&self) {}

    /// What everything inside has used so far, where that can be seen.
    fn processor_time(&self) -> Option<Duration> {
        None
    }

    /// Brings in what was added to the world, where the sandbox has only a copy of it.
    async fn refresh(&self) -> anyhow::Result<()> {
        Ok(())
    }

    /// The program was killed, or the agent is gone. Sets the fate if the engine knows why.
    async fn explain(&self, _fate: &Fate) {}

    /// The program has ended by itself.
    async fn finish(&self) -> anyhow::Result<()> {
        Ok(())
    }

    /// Kills everything inside, and returns when it is gone. May be called again.
    fn destroy(&self);
}

/// How the program ended. The first word counts.
#[derive(Clone)]
pub struct Fate {
    exit: watch::Sender<Option<Exit>>,
    recorder: Arc<Recorder>,
}

impl Fate {
    pub fn new(recorder: Arc<Recorder>) -> Self {
        Self { exit: watch::Sender::new(None), recorder }
    }

    pub fn recorder(&self) -> &Arc<Recorder> {
        &self.recorder
    }

    /// `log` runs only if this is the first word, and before anyone hears of it.
    fn decide_and(&self, exit: Exit, log: impl FnOnce()) {
        self.exit.send_if_modified(|known| {
            let first = known.is_none();
            if first {
                log();
                *known = Some(exit);
            }
            first
        });
    }

    pub fn decide(&self, exit: Exit) {
        self.decide_and(exit, || {});
    }

    pub fn exceeded(&self, limit: Limit, amount: u64) {
        let detail = match limit {
            Limit::Memory => format!("it used more than {} MiB of memory", amount >> 20),
            Limit::Disk => format!("it wrote more than {} MiB to disk", amount >> 20),
            _ => format!("it kept more than {amount} processes"),
        };
        let exit = Exit::Stopped(format!("stopped because {detail}"));
        self.decide_and(exit, || self.recorder.limit(limit, detail));
    }

    pub fn lost(&self, reason: &str) {
        self.decide_and(Exit::Lost(reason.into()), || self.recorder.lost(reason));
    }

    pub fn is_decided(&self) -> bool {
        self.exit.borrow().is_some()
    }

    pub async fn wait(&self) -> Exit {
        let mut exit = self.exit.subscribe();
        let known = exit.wait_for(Option::is_some).await.ok().and_then(|known| known.clone());
        known.unwrap_or_else(|| Exit::Lost("nobody is left to say".into()))
    }
}

pub struct Running {
    pub link: Arc<Link>,
    pub fate: Fate,
    pub boundary: Arc<dyn Boundary>,
    pub own_kernel: bool,
    pub _tasks: JoinSet<()>,
    /// Outlives the sandbox, which has its folders in use.
    pub world: Arc<World>,
}

#[async_trait]
impl Process for Running {
    fn processor_time(&self) -> Option<Duration> {
        self.boundary.processor_time()
    }

    async fn skip_sleep(&self, most: Duration) {
        // A program that waits for the stand-in's answer is not asleep.
        self.link.ping().await;
        self.world.network().idle().await;
        self.link.send(order::SKIP, 0, &(most.as_nanos() as u64).to_le_bytes());
    }

    fn time_skipped(&self) -> Duration {
        self.link.time_skipped()
    }

    async fn settle(&self) {
        // What the agent traced came down the link before the reply did. A connection may not have.
        self.boundary.catch_up();
        if self.fate.recorder.settle()
            && tokio::time::timeout(PATIENCE, self.link.ping()).await.is_err()
        {
            self.fate.lost("the agent in the sandbox stopped answering");
        }
        let waits = self.own_kernel && !self.fate.is_decided();
        self.fate
            .recorder
            .arrivals
            .settle(if waits { HANDSHAKE_TIME } else { Duration::ZERO })
            .await;
    }

    async fn dial(&self, port: u16) -> io::Result<Stream> {
        Ok(Box::new(tokio::time::timeout(PATIENCE, self.link.dial(port)).await??))
    }

    async fn wait(&self) -> Exit {
        self.fate.wait().await
    }

    async fn stop(&self, grace: Duration) {
        if tokio::time::timeout(grace, self.fate.wait()).await.is_err() {
            self.fate.decide(Exit::Signal(9));
        }
        let boundary = self.boundary.clone();
        // If the task cannot run, the runtime is shutting down and `drop` does the same.
        let _ = tokio::task::spawn_blocking(move || boundary.destroy()).await;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.fate.decide(Exit::Signal(9));
        self.link.close();
        self.boundary.destroy();
    }
}
