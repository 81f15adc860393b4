use std::{path::Path, sync::Arc};

use mcp_assay_sandbox::{
    Channel, Effect, Engine, Exports, Limit, Limits, Process, Program, Reader, Started, World,
    WorldSpec, Writer,
};
use mcp_assay_wasi::WasiEngine;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};

pub const SHELL: &[u8] = include_bytes!("../guests/shell.wasm");
pub const TOOLBOX: &[u8] = include_bytes!("../guests/toolbox.wasm");
pub const WEB: &[u8] = include_bytes!("../guests/web.wasm");

pub fn load(wasm: &[u8]) -> anyhow::Result<WasiEngine> {
    WasiEngine::load(wasm, Some(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")))
}

pub async fn start(wasm: &[u8], spec: &WorldSpec, limits: &Limits) -> (Arc<World>, Started) {
    let world = World::build(spec).unwrap();
    let program = Program { argv: vec!["guest".into(), "an argument".into()] };
    let started = load(wasm).unwrap().start(&program, &world, limits).await.unwrap();
    (world, started)
}

/// The limits that were hit since the log was last drained.
pub fn limits_hit(world: &World) -> Vec<Limit> {
    let limits = world.events().drain().into_iter().filter_map(|event| match event.effect {
        Effect::Limit { limit, .. } => Some(limit),
        _ => None,
    });
    limits.collect()
}

pub async fn toolbox() -> (Arc<World>, Arc<dyn Exports>, Arc<dyn Process>) {
    let (world, started) = start(TOOLBOX, &WorldSpec::default(), &Limits::default()).await;
    let Channel::Exports(exports) = started.channel else { panic!("the guest has no exports") };
    (world, exports, started.process)
}

/// The network events since the log was last drained, one line each.
pub async fn traffic(world: &World) -> Vec<String> {
    world.network().idle().await;
    let lines = world.events().drain().into_iter().filter_map(|event| match event.effect {
        Effect::Resolve { name } => Some(format!("resolve {name}")),
        Effect::Connect { host, port } => {
            Some(format!("connect {host}:{port} {:?}", event.outcome))
        }
        Effect::Listen { host, port } => Some(format!("listen {host}:{port}")),
        Effect::Request { receiver, url, .. } => Some(format!("{receiver:?} {url}")),
        _ => None,
    });
    lines.collect()
}

/// A guest that answers each line with a line.
pub struct Talker {
    pub world: Arc<World>,
    pub process: Arc<dyn Process>,
    pub stdin: Writer,
    pub stdout: Lines<BufReader<Reader>>,
}

impl Talker {
    pub async fn start(wasm: &[u8], spec: &WorldSpec, limits: &Limits) -> Self {
        let (world, Started { channel, process, .. }) = start(wasm, spec, limits).await;
        let Channel::Stdio { stdin, stdout } = channel else { panic!("the guest has no stdio") };
        Self { world, process, stdin, stdout: BufReader::new(stdout).lines() }
    }

    pub async fn send(&mut self, line: &str) {
        self.process.begin_call();
        self.stdin.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    /// `None` if the guest ended instead.
    pub async fn ask(&mut self, line: &str) -> Option<String> {
        self.send(line).await;
        self.stdout.next_line().await.unwrap()
    }
}
