//! Runs the analysis in a child process.
//!
//! The parsers recurse without a limit, and some input makes them backtrack for ever. A thread could
//! be neither stopped nor survived then, and a child can. The child asks its parent for each file.

use std::{
    io::{BufReader, Read, Write},
    os::{fd::AsRawFd, unix::net::UnixStream},
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use anyhow::{Result, bail};
use mcp_assay_types::payload::SourceScan;
use nix::{
    libc,
    sys::{
        resource::{Resource, setrlimit},
        signal::{Signal, kill},
        wait::waitpid,
    },
    unistd::{ForkResult, Pid, fork},
};
use serde::{Deserialize, Serialize};

use crate::{Client, Hints, Listing, Tool, work};

const CPU_SECONDS: u64 = 30;
/// For a child that gets no processor time, or is stuck.
const WAIT: Duration = Duration::from_secs(120);
const MEMORY_BYTES: u64 = 2 << 30;
const MAX_MESSAGE: usize = 64 << 20;
/// How many files may bring a parser down before the whole analysis is given up.
const MAX_UNPARSABLE: usize = 3;

/// What the child says.
#[derive(Serialize, Deserialize)]
enum Message {
    Read(String),
    Tools,
    Hints(Hints),
    Parsing(Option<String>),
    /// The scan, unless the work was given up.
    Done(Option<SourceScan>),
}

pub fn analyse(listing: &Listing, client: &dyn Client) -> Result<SourceScan> {
    let mut unparsable = Vec::new();
    while unparsable.len() <= MAX_UNPARSABLE {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_write_timeout(Some(WAIT)).and(socket.set_read_timeout(Some(WAIT)))?;
        let (child, mut parsing) = (start(listing, &unparsable, theirs)?, None);
        let outcome = answer(&socket, client, &mut parsing);
        let _ = kill(child, Signal::SIGKILL);
        let _ = waitpid(child, None);
        match (outcome, parsing) {
            (Some(Some(scan)), _) => return Ok(scan),
            (Some(None), _) => bail!("the server listed no tools"),
            (None, Some(path)) => unparsable.push(path),
            (None, None) => break,
        }
    }
    bail!("it is nested too deeply, or needs over {CPU_SECONDS} s or {} GB", MEMORY_BYTES >> 30)
}

/// Serves the child until it is done. Gives nothing if it died first.
fn answer(
    socket: &UnixStream,
    client: &dyn Client,
    parsing: &mut Option<String>,
) -> Option<Option<SourceScan>> {
    let mut messages = BufReader::new(socket);
    loop {
        match serde_json::from_slice(&receive(&mut messages)?).ok()? {
            Message::Read(path) => send(socket, client.read(&path))?,
            Message::Tools => send(socket, serde_json::to_vec(&client.tools()).ok())?,
            Message::Hints(hints) => client.hints(hints),
            Message::Parsing(path) => *parsing = path,
            Message::Done(scan) => return Some(scan),
        }
    }
}

/// A frame is its length and its bytes. A length past the limit stands for nothing.
fn send(mut socket: &UnixStream, bytes: Option<Vec<u8>>) -> Option<()> {
    let bytes = bytes.filter(|it| it.len() <= MAX_MESSAGE);
    let length = bytes.as_ref().map_or(usize::MAX, Vec::len).to_ne_bytes();
    socket.write_all(&[&length[..], &bytes.unwrap_or_default()].concat()).ok()
}

fn receive(socket: &mut impl Read) -> Option<Vec<u8>> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length).ok()?;
    let mut bytes = vec![0; Some(usize::from_ne_bytes(length)).filter(|it| *it <= MAX_MESSAGE)?];
    socket.read_exact(&mut bytes).ok().map(|()| bytes)
}

/// The parent, as the child sees it.
struct Parent(UnixStream);

impl Parent {
    fn tell(&self, message: &Message) {
        send(&self.0, serde_json::to_vec(message).ok());
    }
}

impl Client for Parent {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.tell(&Message::Read(path.into()));
        receive(&mut &self.0)
    }

    fn tools(&self) -> Option<Vec<Tool>> {
        self.tell(&Message::Tools);
        serde_json::from_slice(&receive(&mut &self.0)?).ok()?
    }

    fn hints(&self, hints: Hints) {
        self.tell(&Message::Hints(hints));
    }

    fn parsing(&self, path: Option<&str>) {
        self.tell(&Message::Parsing(path.map(Into::into)));
    }
}

#[allow(unsafe_code)]
fn start(listing: &Listing, unparsable: &[String], socket: UnixStream) -> Result<Pid> {
    // SAFETY: The child shares no state with other threads but the allocator, which the C library
    // keeps usable across a fork. It never returns to the caller.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        return Ok(child);
    }
    // Open copies of the parent's pipes would keep their readers waiting.
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open = Vec::from_iter(open.filter_map(|it| it.file_name().to_str()?.parse::<i32>().ok()));
    for descriptor in open.into_iter().filter(|it| *it != socket.as_raw_fd()) {
        // SAFETY: The descriptor's owner is in the parent, and is never used or dropped here.
        unsafe { libc::close(descriptor) };
    }
    let parent = Parent(socket);
    let _ = catch_unwind(AssertUnwindSafe(|| {
        if limit_resources().is_ok() {
            parent.tell(&Message::Done(work(listing, &parent, unparsable)));
        }
    }));
    // SAFETY: It ends the child without running the parent's exit handlers.
    unsafe { libc::_exit(0) }
}

fn limit_resources() -> Result<()> {
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    // These fail only where a lower limit holds already.
    let _ = setrlimit(Resource::RLIMIT_CPU, CPU_SECONDS, CPU_SECONDS);
    if let Some(limit) = address_space().map(|inherited| inherited + MEMORY_BYTES) {
        let _ = setrlimit(Resource::RLIMIT_AS, limit, limit);
    }
    Ok(())
}

fn address_space() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:"))?;
    Some(size.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
