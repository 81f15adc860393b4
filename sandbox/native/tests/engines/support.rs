//! A program in a sandbox that evaluates each line that it is sent.

use std::{
    path::Path,
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use mcp_assay_native::Choice;
use mcp_assay_sandbox::{
    Channel, Effect, Engine, Event, Limits, Process, Program, Reader, Share, ShareMode, World,
    WorldSpec, Writer,
};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

pub const PATIENCE: Duration = Duration::from_secs(180);

pub const PYTHON: &[&str] = &[
    "/usr/bin/python3",
    "-uc",
    "import os, socket, subprocess, sys
for line in sys.stdin:
    try: print(repr(eval(line)))
    except Exception as error: print(type(error).__name__)",
];

pub const NODE: &[&str] = &[
    "node",
    "-e",
    "(async () => {
  for await (const line of readline.createInterface(process.stdin)) {
    try { console.log(JSON.stringify(await eval(line))) } catch (error) { console.log(error.code) }
  }
})()",
];

pub const SHELL: &[&str] =
    &["sh", "-c", r#"while read -r line; do echo $(eval "$line" 2>&1); done"#];

/// The tests use no daemon but the one that is named for them.
pub fn docker_host() -> String {
    std::env::var("DOCKER_HOST").expect("source .ci/setup/native.sh, which sets DOCKER_HOST")
}

pub async fn engine(choice: Choice) -> Arc<dyn Engine> {
    if choice == Choice::Docker {
        docker_host();
    }
    mcp_assay_native::select(choice, None).await.unwrap()
}

pub fn docker(host: &str, args: &[&str]) -> String {
    let output = Command::new("docker").args(["--host", host]).args(args).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

pub fn share(host: &Path, guest: &str, mode: ShareMode) -> Share {
    Share { host: host.into(), guest: guest.into(), mode, granted: mode == ShareMode::Copy }
}

pub fn program(argv: &[&str]) -> Program {
    Program { argv: argv.iter().map(ToString::to_string).collect() }
}

/// Whether a process of this machine has `word` in its command line.
pub fn is_running(word: &str) -> bool {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut lines = processes.filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    lines.any(|line| String::from_utf8_lossy(&line).contains(word))
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds().await {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub struct Guest {
    pub process: Arc<dyn Process>,
    pub world: Arc<World>,
    stdin: Writer,
    stdout: BufReader<Reader>,
}

impl Guest {
    pub async fn start(
        engine: &dyn Engine,
        argv: &[&str],
        spec: WorldSpec,
        limits: Limits,
    ) -> Self {
        let image = engine.describe().image.is_some();
        let world = World::build(&WorldSpec { image, ..spec }).unwrap();
        Self::in_world(engine, argv, world, limits).await
    }

    pub async fn in_world(
        engine: &dyn Engine,
        argv: &[&str],
        world: Arc<World>,
        limits: Limits,
    ) -> Self {
        let mut started = engine.start(&program(argv), &world, &limits).await.unwrap();
        let Channel::Stdio { stdin, stdout } = started.channel else { panic!("not on stdio") };
        tokio::spawn(async move {
            tokio::io::copy(&mut started.stderr, &mut tokio::io::stderr()).await
        });
        Self { process: started.process, world, stdin, stdout: BufReader::new(stdout) }
    }

    pub async fn plain(engine: &dyn Engine, argv: &[&str]) -> Self {
        let mut guest = Self::start(engine, argv, WorldSpec::default(), Limits::default()).await;
        guest.ask("1").await;
        guest
    }

    /// The answer, which is empty if the program has ended, and what was seen meanwhile.
    pub async fn ask(&mut self, line: &str) -> (String, Vec<Event>) {
        let mut answer = String::new();
        self.stdin.write_all(format!("{line}\n").as_bytes()).await.unwrap();
        let read = tokio::time::timeout(PATIENCE, self.stdout.read_line(&mut answer)).await;
        read.unwrap_or_else(|_| panic!("no answer to {line}")).unwrap();
        self.process.settle().await;
        self.world.network().idle().await;
        (answer.trim_end().into(), self.world.events().drain())
    }

    /// Asserts the answer, and that each of `seen` is among the events, as [`brief`] writes them.
    pub async fn expect(&mut self, line: &str, answer: &str, seen: &[&str]) -> Vec<Event> {
        let (given, events) = self.ask(line).await;
        let briefs: Vec<String> = events.iter().map(brief).collect();
        let last = &briefs[briefs.len().saturating_sub(40)..];
        assert_eq!(given, answer, "{line}: {last:#?}");
        for wanted in seen {
            assert!(briefs.iter().any(|it| it == wanted), "{line}: no `{wanted}` in {last:#?}");
        }
        assert!(!briefs.iter().any(|it| it.contains("ObserverLost")), "{line}: {last:#?}");
        events
    }
}

/// An event on one line, which starts with `!` if it failed.
pub fn brief(event: &Event) -> String {
    let text = match &event.effect {
        Effect::File { access, path, resolved: None } => format!("{access:?} {path}"),
        Effect::File { access, path, resolved: Some(to) } => format!("{access:?} {path} -> {to}"),
        Effect::Exec { args, .. } => format!("Exec {}", args.join("|")),
        Effect::Resolve { name } => format!("Resolve {name}"),
        Effect::Connect { host, port } => format!("Connect {host}:{port}"),
        Effect::Listen { port, .. } => format!("Listen {port}"),
        Effect::Request { receiver, url, .. } => format!("{receiver:?} {url}"),
        Effect::Limit { limit, .. } => format!("Limit {limit:?}"),
        Effect::ForbiddenCall { name } => format!("Forbidden {name}"),
        other => format!("{other:?}"),
    };
    if event.outcome == mcp_assay_sandbox::Outcome::Failed { format!("!{text}") } else { text }
}
