//! Runs the analysis in a child process.
//!
//! The parsers recurse without a limit, and some input makes them backtrack for ever. A thread could
//! be neither stopped nor survived then, and a child can.

use std::{
    io::{Read, Write},
    net::Shutdown,
    os::{fd::AsRawFd, unix::net::UnixStream},
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use nix::{
    libc,
    sys::{
        resource::{Resource, setrlimit},
        signal::{Signal, kill},
        wait::waitpid,
    },
    unistd::{ForkResult, Pid, fork},
};

use crate::{Hints, Sources, Tool, interpreter};

const CPU_SECONDS: u64 = 10;
/// For a child that gets no processor time, or is stuck.
const WAIT: Duration = Duration::from_secs(60);
const MEMORY_BYTES: u64 = 2 << 30;
const STACK_BYTES: usize = 64 << 20;
const MAX_HINT_BYTES: u64 = 16 << 20;

/// Blocks. The work starts before `tools` is called, so that can wait for the server to list them;
/// if it gives nothing, the work is given up.
pub fn analyse(sources: Sources, tools: impl FnOnce() -> Option<Vec<Tool>>) -> Result<Hints> {
    if sources.files.is_empty() {
        return Ok(Hints::default());
    }
    let (mut socket, theirs) = UnixStream::pair()?;
    // The child goes on in a copy of the forking thread, with its stack.
    let forking = std::thread::Builder::new().stack_size(STACK_BYTES);
    let forking = forking.spawn(move || start(&sources, theirs))?;
    let child = forking.join().map_err(|_| anyhow!("it could not be started"))??;

    let exchange = || {
        let tools = serde_json::to_vec(&tools()?).ok()?;
        socket.set_write_timeout(Some(WAIT)).and(socket.set_read_timeout(Some(WAIT))).ok()?;
        socket.write_all(&tools).and(socket.shutdown(Shutdown::Write)).ok()?;
        let mut reply = Vec::new();
        socket.take(MAX_HINT_BYTES).read_to_end(&mut reply).ok()?;
        serde_json::from_slice(&reply).ok()
    };
    let hints = exchange();
    let _ = kill(child, Signal::SIGKILL);
    let _ = waitpid(child, None);
    hints.with_context(|| {
        format!(
            "it is nested too deeply, or needs over {CPU_SECONDS} s or {} GB",
            MEMORY_BYTES >> 30
        )
    })
}

#[allow(unsafe_code)]
fn start(sources: &Sources, socket: UnixStream) -> Result<Pid> {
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
    let _ = catch_unwind(AssertUnwindSafe(|| serve(sources, &socket)));
    // SAFETY: It ends the child without running the parent's exit handlers.
    unsafe { libc::_exit(0) }
}

fn serve(sources: &Sources, mut socket: &UnixStream) -> Result<()> {
    setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
    // These fail only where a lower limit holds already.
    let _ = setrlimit(Resource::RLIMIT_CPU, CPU_SECONDS, CPU_SECONDS);
    if let Some(limit) = address_space().map(|inherited| inherited + MEMORY_BYTES) {
        let _ = setrlimit(Resource::RLIMIT_AS, limit, limit);
    }
    let tools = || serde_json::from_reader(std::io::BufReader::new(socket)).unwrap_or_default();
    let hints = interpreter::analyse(sources, tools);
    Ok(socket.write_all(&serde_json::to_vec(&hints)?)?)
}

fn address_space() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmSize:"))?;
    Some(size.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
