//! Runs one program to its end in a world of its own.

use std::{collections::HashSet, time::Duration};

use anyhow::{Result, bail};
use mcp_assay_sandbox::{
    Access, Channel, Effect, Engine, Event, Exit, Limit, Limits, Outcome, Program, Reader, World,
    WorldSpec, guest_path::within,
};
use tokio::io::AsyncReadExt;

use super::Record;

const LIMITS: Limits =
    Limits { fuel: 0, memory_bytes: 4 << 30, processes: 512, disk_bytes: 8 << 30 };
const DOWNLOAD_TIME: Duration = Duration::from_secs(20 * 60);
/// Long enough to compile a native addon.
const SCRIPT_TIME: Duration = Duration::from_secs(10 * 60);
const DRAIN_EVERY: Duration = Duration::from_millis(200);
const KEPT_OUTPUT: usize = 64 << 10;
const SHOWN_LINES: usize = 8;
const MAX_EVENTS_OF_A_KIND: usize = 1_000;

pub struct Finished {
    exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    pub fn ending(&self) -> String {
        format!("ended with {}", self.exit)
    }

    /// How it ended, with the last lines that it printed.
    pub fn explain(&self) -> String {
        let output = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        // The log that npm points to is gone with its world.
        let lines =
            output.lines().filter(|line| !line.trim().is_empty() && !line.contains("_logs"));
        let lines: Vec<String> = lines
            .map(|line| line.chars().filter(|c| !c.is_control()).take(300).collect())
            .collect();
        let shown = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
        format!("{}:\n  {}", self.ending(), shown.join("\n  "))
    }
}

/// With a `record`, what the program does is added to it.
pub async fn run(
    engine: &dyn Engine,
    spec: &WorldSpec,
    argv: Vec<String>,
    record: Option<&mut Record>,
) -> Result<Finished> {
    let world = World::build(spec)?;
    let snapshot = record.is_some().then(|| mcp_assay_sandbox::Snapshot::of(&world));
    let started = engine.start(&Program { argv }, &world, &LIMITS).await?;
    let Channel::Stdio { stdin, stdout } = started.channel else {
        bail!("this sandbox cannot run an installer");
    };
    drop(stdin);
    let (process, mut seen) = (started.process, Seen::default());
    let time = if record.is_some() { SCRIPT_TIME } else { DOWNLOAD_TIME };
    let watch = async {
        let deadline = tokio::time::Instant::now() + time;
        let exit = loop {
            match tokio::time::timeout(DRAIN_EVERY, process.wait()).await {
                Ok(exit) => break exit,
                Err(_) if deadline.elapsed().is_zero() => seen.take_from(&world),
                Err(_) => {
                    break Exit::Stopped(format!(
                        "a timeout after {} minutes",
                        time.as_secs() / 60
                    ));
                }
            }
        };
        process.settle().await;
        world.network().idle().await;
        process.stop(Duration::ZERO).await;
        exit
    };
    let (exit, stdout, stderr) = tokio::join!(watch, tail(stdout), tail(started.stderr));
    if let Exit::Lost(why) = &exit {
        bail!("the sandbox failed: {why}");
    }
    if let Some((record, mut snapshot)) = record.zip(snapshot) {
        world.collect();
        seen.take_from(&world);
        snapshot.confirm(&world, &mut seen.events);
        record.events.extend(seen.finish());
        record.secrets.extend(world.secrets());
    }
    Ok(Finished { exit, stdout, stderr })
}

async fn tail(mut reader: Reader) -> String {
    let mut kept = Vec::new();
    while let Ok(1..) = reader.read_buf(&mut kept).await {
        if kept.len() > 2 * KEPT_OUTPUT {
            kept.drain(..kept.len() - KEPT_OUTPUT);
        }
    }
    String::from_utf8_lossy(&kept).into_owned()
}

/// The events worth keeping. A build touches a great many files of its own.
#[derive(Default)]
struct Seen {
    events: Vec<Event>,
    known: HashSet<String>,
    /// Files, programs and the rest are bounded apart, so that one cannot crowd out another.
    counts: [usize; 3],
}

impl Seen {
    fn take_from(&mut self, world: &World) {
        for event in world.events().drain() {
            let kind = match &event.effect {
                Effect::File { access, path, resolved } => {
                    let path = resolved.as_ref().unwrap_or(path);
                    let is_search = event.outcome == Outcome::Failed
                        && !access.changes()
                        && !within(path, &world.map().home);
                    if *access == Access::Stat || is_search || !world.is_outside(path) {
                        continue;
                    }
                    0
                }
                Effect::Exec { .. } => 1,
                Effect::Exit { .. } => continue,
                _ => 2,
            };
            let has_room = self.counts[kind] < MAX_EVENTS_OF_A_KIND;
            if !has_room || self.known.insert(format!("{event:?}")) {
                self.counts[kind] += 1;
                self.events.extend(has_room.then_some(event));
            }
        }
    }

    fn finish(mut self) -> Vec<Event> {
        let dropped: usize =
            self.counts.iter().map(|count| count.saturating_sub(MAX_EVENTS_OF_A_KIND)).sum();
        if dropped > 0 {
            let detail = format!("{dropped} events were dropped");
            self.events.push(Effect::Limit { limit: Limit::Events, detail }.failed());
        }
        self.events
    }
}
