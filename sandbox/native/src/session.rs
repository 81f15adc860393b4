//! The conversation with an agent, from its first word to the program's end.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow, bail};
use futures::FutureExt;
use mcp_assay_sandbox::{Channel, Exit, Limit, Network, Reader, Started, Writer};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    sync::{mpsc, watch},
    task::JoinSet,
    time::timeout,
};

use crate::{
    link::{
        Frame, Frames, Link,
        wire::{self, news, order, stream},
    },
    observe::{calls::Address, traced::Traced},
    plan::{Plan, bind_orders},
    running::{Boundary, Fate, Running},
};

const START_TIME: Duration = Duration::from_secs(120);
const LAST_WORDS_TIME: Duration = Duration::from_secs(2);
const MAX_COMPLAINT: u64 = 2000;

/// The standard streams of an agent. `errors` is where its engine complains.
pub struct Pipes {
    pub input: Writer,
    pub output: Reader,
    pub errors: Reader,
}

/// An agent that waits for its orders.
pub struct Session {
    input: Writer,
    frames: Frames,
    errors: Reader,
}

impl Session {
    /// Fails with what the engine had to say, if the agent never comes up.
    pub async fn open(Pipes { input, output, errors }: Pipes) -> Result<Self> {
        let mut session = Self { input, frames: Frames::new(output), errors };
        match session.next().await? {
            Frame { kind: news::READY, .. } => Ok(session),
            _ => bail!("something other than the agent answered"),
        }
    }

    async fn next(&mut self) -> Result<Frame> {
        let problem = match timeout(START_TIME, self.frames.next()).await {
            Ok(Ok(frame)) => return Ok(frame),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("nothing happened for {} seconds", START_TIME.as_secs()),
        };
        Err(anyhow!(complaint(&mut self.errors).await.unwrap_or(problem)))
    }

    pub async fn start(
        mut self,
        plan: Plan,
        fate: Fate,
        boundary: Arc<dyn Boundary>,
    ) -> Result<Started> {
        let ports = plan.world.network().ports();
        // If the agent is gone, reading says why.
        let _ = write(&mut self.input, &plan.orders()?).await;
        let answer = self.next().await?;
        if answer.kind != news::RUNNING {
            bail!(refusal(&plan, &answer));
        }

        let (link, outgoing) = Link::new();
        let [stdin, stdout, stderr] =
            [wire::STDIN, wire::STDOUT, wire::STDERR].map(|id| Box::new(link.stream(id)));
        let listener = Listener {
            link: link.clone(),
            network: plan.world.network().clone(),
            traced: Traced::new(fate.recorder().clone(), plan.policy.arch),
            fate: fate.clone(),
            boundary: boundary.clone(),
            most_processes: plan.limits.processes,
            connections: JoinSet::new(),
        };
        let mut tasks = JoinSet::new();
        let confined = plan.policy.confined;
        tasks.spawn(speak(self.input, outgoing, ports, confined, boundary.clone(), fate.clone()));
        tasks.spawn(listener.run(self.frames, self.errors));
        let process = Arc::new(Running {
            link,
            fate,
            boundary,
            own_kernel: plan.own_kernel,
            _tasks: tasks,
            world: plan.world,
        });
        Ok(Started { channel: Channel::Stdio { stdin, stdout }, stderr, process })
    }
}

fn refusal(plan: &Plan, answer: &Frame) -> String {
    const ENOENT: u32 = 2;
    let (step, name) = (String::from_utf8_lossy(&answer.payload), &plan.argv[0]);
    // The number is Linux's, which another host would read as its own.
    let error =
        syscalls::Errno::new(answer.subject as i32).description().unwrap_or("unknown error");
    match (&*step, answer.subject) {
        ("find the program", ENOENT) => format!(
            "`{name}` was not found in the sandbox; check the command, or show its folder with --mount"
        ),
        ("find the program", _) => format!("`{name}` cannot be run: {error}; make it executable"),
        ("enter the working folder", _) => format!("cannot enter {}: {error}", plan.workdir),
        ("trace the program", _) => format!(
            "cannot trace the program: {error}; this needs kernel.yama.ptrace_scope at 0 or 1"
        ),
        _ => format!("the sandbox's agent could not {step}: {error}"),
    }
}

async fn complaint(errors: &mut Reader) -> Option<String> {
    let mut bytes = Vec::new();
    let _ = timeout(LAST_WORDS_TIME, errors.take(MAX_COMPLAINT).read_to_end(&mut bytes)).await;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
}

async fn write(input: &mut Writer, bytes: &[u8]) -> std::io::Result<()> {
    input.write_all(bytes).await?;
    input.flush().await
}

/// A new port goes first, so that it is open before the next request arrives.
async fn speak(
    mut input: Writer,
    mut outgoing: mpsc::UnboundedReceiver<Vec<u8>>,
    mut ports: watch::Receiver<Vec<u16>>,
    confined: bool,
    boundary: Arc<dyn Boundary>,
    fate: Fate,
) {
    loop {
        let frames = tokio::select! {
            biased;
            Ok(()) = ports.changed() => bind_orders(&ports.borrow_and_update(), confined),
            frame = outgoing.recv() => match (frame, ports.has_changed()) {
                (None, _) => return,
                (Some(frame), Ok(true)) => {
                    [bind_orders(&ports.borrow_and_update(), confined), frame].concat()
                }
                (Some(frame), _) => frame,
            },
        };
        if let Err(error) = boundary.refresh().await {
            fate.recorder().lost(&format!("{error:#}"));
        }
        if write(&mut input, &frames).await.is_err() {
            return;
        }
    }
}

struct Listener {
    link: Arc<Link>,
    network: Arc<Network>,
    traced: Traced,
    fate: Fate,
    boundary: Arc<dyn Boundary>,
    most_processes: u32,
    connections: JoinSet<()>,
}

impl Listener {
    async fn run(mut self, mut frames: Frames, mut errors: Reader) {
        let fate = self.fate.clone();
        let ending = tokio::select! {
            ending = self.follow(&mut frames) => Some(ending),
            _ = fate.wait() => None,
        };
        self.traced.finish();
        match ending {
            Some(Ok(status)) => self.exited(status).await,
            Some(Err(error)) if !fate.is_decided() => {
                // An engine's complaint ends when its output is let go of.
                drop(frames);
                self.boundary.explain(&fate).await;
                fate.lost(&complaint(&mut errors).await.unwrap_or_else(|| error.to_string()));
            }
            _ => {}
        }
        self.link.close();
        let boundary = self.boundary.clone();
        let _ = tokio::task::spawn_blocking(move || boundary.destroy()).await;
        // What the program sent with its last breath is still to be logged.
        while self.connections.join_next().await.is_some() {}
    }

    async fn exited(&self, status: u32) {
        let exit = match status & 0x7f {
            0 => Exit::Code((status >> 8 & 0xff) as i32),
            signal => Exit::Signal(signal as i32),
        };
        if exit == Exit::Signal(9) {
            self.boundary.explain(&self.fate).await;
        }
        match self.boundary.finish().await {
            Ok(()) => self.fate.decide(exit),
            Err(error) => self.fate.lost(&format!("{error:#}")),
        }
    }

    /// Returns the program's wait status.
    async fn follow(&mut self, frames: &mut Frames) -> std::io::Result<u32> {
        let recorder = self.fate.recorder().clone();
        loop {
            let frame = frames.next().await?;
            let Frame { kind, subject, payload } = &frame;
            match *kind {
                news::EXITED => return Ok(*subject),
                news::ENTERED => self.traced.entered(*subject, payload),
                news::RETURNED => self.traced.returned(*subject, payload),
                news::DENIED => self.traced.denied(*subject),
                news::BLINDED => recorder.lost("a process closed its memory to the observer"),
                news::CROWDED => recorder.limit(
                    Limit::Processes,
                    format!("it wanted more than {} processes and threads", self.most_processes),
                ),
                news::ACCEPTED => self.serve(*subject, payload),
                news::DNS_QUERY => {
                    if let Some(answer) = self.network.answer_dns(payload) {
                        self.link.send(order::DNS_ANSWER, *subject, &answer);
                    }
                }
                _ => {
                    // Standard output, and the streams that we dialled, have odd numbers.
                    if *kind == stream::DATA && subject % 2 == 1 {
                        recorder.note_answer();
                    }
                    self.link.receive(&frame);
                }
            }
        }
    }

    fn serve(&mut self, id: u32, dialled: &[u8]) {
        while self.connections.try_join_next().is_some() {}
        let (stream, network) = (self.link.stream(id), self.network.clone());
        let Some(Address::Ip(dialled)) = Address::parse(dialled) else { return };
        let mut serving = Box::pin(async move { network.serve(Box::new(stream), dialled).await });
        // Polled once here, so that the network counts as busy before any later frame is read.
        if (&mut serving).now_or_never().is_none() {
            self.connections.spawn(serving);
        }
        self.fate.recorder().arrivals.arrived(dialled.port());
    }
}
