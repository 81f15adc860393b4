//! A running server, and the client that talks to it.

use std::{io, pin::pin, sync::Arc, time::Duration};

use anyhow::{anyhow, bail};
use async_trait::async_trait;
use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use mcp_assay_client::{Client, ConnectError, Dialer, HttpTarget, Incident, Options, Transport};
use mcp_assay_sandbox::{Channel, Exit, Handler, Process, Reader, Stream, Usage, World, Writer};
use mcp_assay_types::{Effect, Event, Limit};
use tokio::time::{Instant, sleep, timeout};

use super::output::{Lent, Output};
use crate::{
    Access, Route, Sandboxed,
    exports::{self, Functions},
    sensor,
};

/// How long the end of a process may trail the end of its output.
const EXIT_DELAY: Duration = Duration::from_secs(2);
/// After a port has asked for credentials, stdio or another port may still turn out to be the server.
const DENIAL_DELAY: Duration = Duration::from_secs(10);
const LISTEN_POLL: Duration = Duration::from_millis(20);
const MAX_START_EVENTS: usize = 100_000;

pub struct Connection {
    pub client: Client,
    /// The client talks to our own bridge to a component's functions.
    pub is_bridged: bool,
    process: Option<Arc<dyn Process>>,
    output: Output,
    /// The input of a server that speaks HTTP. Some end when it is closed.
    unused_input: Option<Lent<Writer>>,
    noted: Vec<Event>,
    last_tool: Option<String>,
}

impl Connection {
    /// Adds what the server did meanwhile to `events`, even if it fails.
    pub async fn open(
        access: &Access,
        world: Option<&Arc<World>>,
        options: Options,
        events: &mut Vec<Event>,
    ) -> anyhow::Result<Self> {
        let (sandboxed, world) = match (&access.route, world) {
            (Route::Sandboxed(sandboxed), Some(world)) => (sandboxed, world),
            (Route::Sandboxed(_), None) => bail!("the sandbox has no decoy world"),
            (Route::Remote(target), _) => {
                let client = Client::connect(Transport::Http((**target).clone()), options).await?;
                return Ok(Self {
                    client,
                    is_bridged: false,
                    process: None,
                    output: Output::default(),
                    unused_input: None,
                    noted: Vec::new(),
                    last_tool: None,
                });
            }
        };
        let started = sandboxed.engine.start(&sandboxed.program, world, &sandboxed.limits).await?;
        let mut start = Start {
            sandboxed,
            world,
            process: started.process,
            output: Output::default(),
            unused_input: None,
            options,
        };
        start.output.follow(started.stderr);
        let is_bridged = matches!(started.channel, Channel::Exports(_) | Channel::Handler(_));
        let connected = match started.channel {
            Channel::Stdio { stdin, stdout } => {
                start.over_stdio_or_port(stdin, stdout, events).await
            }
            Channel::Http => start.over_port(80).await,
            Channel::Exports(functions) => start.over_bridge(Arc::new(Functions(functions))).await,
            Channel::Handler(handler) => start.over_bridge(handler).await,
        };
        match connected {
            Ok(client) => {
                let Start { process, output, unused_input, .. } = start;
                Ok(Self {
                    client,
                    is_bridged,
                    process: Some(process),
                    output,
                    unused_input,
                    noted: Vec::new(),
                    last_tool: None,
                })
            }
            Err(error) => Err(start.explain(error, events).await),
        }
    }

    pub fn begin_call(&self) {
        self.process.iter().for_each(|process| process.begin_call());
    }

    /// Notes the tool that is called, and returns whether the call before was to another.
    pub fn turn_to(&mut self, tool: &str) -> bool {
        self.last_tool.replace(tool.into()).is_some_and(|last| last != tool)
    }

    /// Connects to a port on the server's own loopback.
    pub async fn dial(&self, port: u16) -> Option<Stream> {
        self.process.as_ref()?.dial(port).await.ok()
    }

    pub fn processor_time(&self) -> Option<Duration> {
        self.process.as_ref()?.processor_time()
    }

    pub async fn skip_sleep(&self, most: Duration) {
        if let Some(process) = &self.process {
            process.skip_sleep(most).await;
        }
    }

    pub fn time_skipped(&self) -> Duration {
        self.process.as_ref().map(|process| process.time_skipped()).unwrap_or_default()
    }

    pub fn usage(&self) -> Option<Usage> {
        self.process.as_ref()?.usage()
    }

    pub async fn settle(&self) {
        if let Some(process) = &self.process {
            process.settle().await;
            // Lets the reader of standard error catch up with the reply.
            tokio::task::yield_now().await;
        }
    }

    pub fn has_exited(&self) -> bool {
        self.process.as_ref().is_some_and(|process| process.wait().now_or_never().is_some())
    }

    /// How the server ended, if it did.
    pub async fn exit(&mut self) -> Option<Exit> {
        let exit = timeout(EXIT_DELAY, self.process.as_ref()?.wait()).await.ok()?;
        self.output.finish().await;
        Some(exit)
    }

    pub fn note(&mut self, event: Event) {
        self.noted.push(event);
    }

    /// What the host saw, as opposed to the sandbox.
    pub fn take_events(&mut self) -> Vec<Event> {
        let incidents = self.client.take_incidents().into_iter().map(|incident| match incident {
            Incident::Message(message) => Effect::Message { message }.ok(),
            Incident::Noise(text) => Effect::Log { text }.ok(),
            Incident::Overflow(detail) => Effect::Limit { limit: Limit::Output, detail }.failed(),
        });
        incidents.chain(self.output.take()).chain(self.noted.drain(..)).collect()
    }

    pub async fn close(&mut self, grace: Duration) {
        self.begin_call();
        self.client.close().await;
        // A server that listens has no reason to end by itself.
        let grace = if self.client.transport() == "stdio" { grace } else { Duration::ZERO };
        self.unused_input = None;
        if let Some(process) = &self.process {
            process.stop(grace).await;
        }
    }
}

/// A program that has been started, and has not answered yet.
struct Start<'a> {
    sandboxed: &'a Sandboxed,
    world: &'a World,
    process: Arc<dyn Process>,
    output: Output,
    unused_input: Option<Lent<Writer>>,
    options: Options,
}

impl Start<'_> {
    /// Nothing says which transport a command speaks, so each port that it binds is tried as well.
    async fn over_stdio_or_port(
        &mut self,
        stdin: Writer,
        stdout: Reader,
        events: &mut Vec<Event>,
    ) -> Result<Client, ConnectError> {
        let (input, output) = (Lent::new(stdin), Lent::new(stdout));
        let transport =
            Transport::Stdio { stdin: Box::new(input.clone()), stdout: Box::new(output.clone()) };
        let client = {
            let mut over_stdio = pin!(Client::connect(transport, self.options.clone()));
            let (mut over_ports, mut ports) = (FuturesUnordered::new(), Vec::new());
            let (mut refusal, mut denied_at) = (None, None::<Instant>);
            loop {
                tokio::select! {
                    biased;
                    connected = &mut over_stdio => return connected.map_err(|error| match error {
                        ConnectError::Timeout => refusal.unwrap_or(error),
                        error => error,
                    }),
                    Some(connected) = over_ports.next() => match connected {
                        Ok(client) => break client,
                        Err(error @ ConnectError::Unauthorized(_)) => (refusal, denied_at) = (Some(error), Some(Instant::now())),
                        Err(error @ ConnectError::RateLimited { .. }) => return Err(error),
                        Err(error @ (ConnectError::Http(_) | ConnectError::Refused(_))) => refusal = refusal.or(Some(error)),
                        Err(_) => {}
                    },
                    () = sleep(LISTEN_POLL) => {
                        if denied_at.is_some_and(|time| time.elapsed() > DENIAL_DELAY) && let Some(error) = refusal {
                            return Err(error);
                        }
                        for event in self.world.events().drain() {
                            if let Effect::Listen { port: port @ 1.., .. } = event.effect && !ports.contains(&port) && !self.is_sensors(port) && ports.len() < 8 {
                                ports.push(port);
                                over_ports.push(self.over_port(port));
                            }
                            if events.len() < MAX_START_EVENTS {
                                events.push(event);
                            } else if events.len() == MAX_START_EVENTS {
                                let detail = format!("its start had more than {MAX_START_EVENTS} events");
                                events.push(Effect::Limit { limit: Limit::Events, detail }.failed());
                            }
                        }
                    }
                }
            }
        };
        self.unused_input = Some(input);
        self.output.follow(Box::new(output));
        Ok(client)
    }

    async fn over_bridge(&self, handler: Arc<dyn Handler>) -> Result<Client, ConnectError> {
        let (stdin, stdout) = exports::serve(handler, self.process.clone());
        Client::connect(Transport::Stdio { stdin, stdout }, self.options.clone()).await
    }

    fn is_sensors(&self, port: u16) -> bool {
        self.world.spec().preload.is_some() && sensor::ports(self.world.persona()).contains(&port)
    }

    async fn over_port(&self, port: u16) -> Result<Client, ConnectError> {
        let dialer = Arc::new(Port { process: self.process.clone(), port });
        // A port is bound a moment before it accepts.
        for _ in 0..100 {
            if dialer.dial().await.is_ok() {
                break;
            }
            sleep(LISTEN_POLL).await;
        }
        let target = HttpTarget {
            headers: self.sandboxed.headers.clone(),
            ..HttpTarget::dialled(dialer, port, self.sandboxed.http_path.as_deref().unwrap_or("/"))
        };
        Client::connect(Transport::Http(target), self.options.clone()).await
    }

    async fn explain(mut self, error: ConnectError, events: &mut Vec<Event>) -> anyhow::Error {
        let patience =
            if matches!(error, ConnectError::Closed(_)) { EXIT_DELAY } else { Duration::ZERO };
        let exit = timeout(patience, self.process.wait()).await.ok();
        self.process.stop(Duration::ZERO).await;
        self.process.settle().await;
        self.output.finish().await;
        events.extend(self.world.events().drain());

        let remedy = super::cause::remedy(events, &self.output.last_lines());
        let message = match exit {
            Some(Exit::Lost(why)) => format!(
                "the sandbox failed: {why}\nRun `mcp-assay doctor`, or choose another with --sandbox."
            ),
            Some(exit) => format!("the server ended before it answered ({exit}).\n{remedy}"),
            None => error.to_string(),
        };
        match self.output.last_lines() {
            lines if lines.is_empty() => anyhow!(message),
            lines => anyhow!(
                "{message}\nIts last lines on standard error:\n  | {}",
                lines.replace('\n', "\n  | ")
            ),
        }
    }
}

struct Port {
    process: Arc<dyn Process>,
    port: u16,
}

#[async_trait]
impl Dialer for Port {
    async fn dial(&self) -> io::Result<mcp_assay_client::Stream> {
        Ok(Box::new(self.process.dial(self.port).await?))
    }
}
