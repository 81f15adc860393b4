//! The contract between an engine and its user.

use std::{fmt, io, sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::World;

/// One way of confining and observing a program.
#[async_trait]
pub trait Engine: Send + Sync {
    fn describe(&self) -> EngineInfo;

    /// Starts `program` inside `world`. Everything observed goes to the world's event log.
    async fn start(
        &self,
        program: &Program,
        world: &Arc<World>,
        limits: &Limits,
    ) -> anyhow::Result<Started>;
}

/// What a report says about an engine.
#[derive(Clone, Debug, Default)]
pub struct EngineInfo {
    /// `wasmtime`, `gvisor`, `docker`, `bubblewrap` or `unconfined`.
    pub kind: &'static str,
    pub version: Option<String>,
    pub image: Option<String>,
    pub image_digest: Option<String>,
    /// What this engine cannot observe, one sentence each.
    pub blind_spots: Vec<String>,
}

/// What to run. Its environment and working folder belong to the world.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The command line as the program sees it. Empty runs an image's own command.
    pub argv: Vec<String>,
}

/// What a program may use up.
#[derive(Clone, Debug)]
pub struct Limits {
    /// For each call; Wasm only.
    pub fuel: u64,
    pub memory_bytes: u64,
    pub processes: u32,
    pub disk_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { fuel: 2_000_000_000, memory_bytes: 1 << 30, processes: 512, disk_bytes: 512 << 20 }
    }
}

pub type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// A two-way byte stream.
pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}
pub type Stream = Box<dyn Duplex>;

/// A program that has just been started.
pub struct Started {
    pub channel: Channel,
    pub stderr: Reader,
    pub process: Arc<dyn Process>,
}

/// How to talk to a program.
pub enum Channel {
    /// A program that also binds a port reports a `Listen` event, and takes [`Process::dial`].
    Stdio { stdin: Writer, stdout: Reader },
    /// It serves HTTP/1.1 on every stream from [`Process::dial`], whatever the port.
    Http,
    /// It is a set of functions.
    Exports(Arc<dyn Exports>),
    /// It answers the methods of MCP, and leaves the rest of the protocol to its runtime.
    Handler(Arc<dyn Handler>),
}

/// A running program. Dropping the last handle kills it and everything that it started.
#[async_trait]
pub trait Process: Send + Sync {
    /// Starts the metering of a call: fills up the fuel and clears [`Process::usage`].
    fn begin_call(&self) {}

    /// What was used since [`Process::begin_call`], if the engine meters it.
    fn usage(&self) -> Option<Usage> {
        None
    }

    /// The processor time of the program and all that it started, if the engine can tell.
    fn processor_time(&self) -> Option<Duration> {
        None
    }

    /// Where the world [skips sleep](World::skips_sleep): if the program has only slept since the last
    /// call of this, its clocks jump to the end of the sleep, up to `most` over its whole life.
    async fn skip_sleep(&self, _most: Duration) {}

    /// How far its clocks have jumped.
    fn time_skipped(&self) -> Duration {
        Duration::ZERO
    }

    /// Returns once everything that the program has done so far is in the event log.
    async fn settle(&self);

    /// Connects to a port on the program's own loopback.
    async fn dial(&self, port: u16) -> io::Result<Stream>;

    /// Waits for the program to end. Safe to cancel, and to call again.
    async fn wait(&self) -> Exit;

    /// Gives the program `grace` to end by itself, then kills it and everything that it started.
    async fn stop(&self, grace: Duration);
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub fuel: u64,
    pub peak_memory: u64,
}

/// How a program ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// A Wasm trap, or a limit that the engine enforced.
    Stopped(String),
    /// The engine failed, through no fault of the program.
    Lost(String),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
            Self::Stopped(why) => f.write_str(why),
            Self::Lost(why) => write!(f, "the sandbox failed: {why}"),
        }
    }
}

/// The methods of a server, without its handshake and framing.
#[async_trait]
pub trait Handler: Send + Sync {
    /// Any of `tools`, `resources` and `prompts`.
    fn capabilities(&self) -> Vec<&'static str>;

    async fn request(&self, method: &str, params: &Value) -> Result<Value, RpcError>;
}

/// The `error` of a JSON-RPC response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
}

impl RpcError {
    pub fn method_not_found() -> Self {
        Self { code: -32601, message: "Method not found".into() }
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self { code: -32602, message: message.into() }
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self { code: -32603, message: message.into() }
    }
}

/// The plain functions that a component exports, with JSON for their values.
#[async_trait]
pub trait Exports: Send + Sync {
    fn functions(&self) -> Vec<Function>;

    /// The error is the function's own, or says why the arguments do not fit. A trap ends the process.
    async fn invoke(&self, name: &str, arguments: &Value) -> Result<Value, String>;
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub docs: Option<String>,
    /// The JSON Schema of an object with one property for each parameter.
    pub parameters: Value,
}
