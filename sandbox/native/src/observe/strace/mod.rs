//! Watches a program from outside, by the system call log of gVisor's kernel.
//!
//! The log is JSON, so a program cannot start a message of its own. It holds the environment, so
//! it goes through a pipe and never to disk. A call is logged before it returns.

mod line;

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    os::{fd::AsFd, unix::fs::OpenOptionsExt},
    path::Path,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use line::Line;
use mcp_assay_sandbox::Outcome;
use nix::{
    fcntl::{FcntlArg, fcntl},
    poll::{PollFd, PollFlags, poll},
    sys::stat::Mode,
};

use super::{
    Recorder,
    calls::{self, Action, Address, Arguments, CALLS, Named, Place, Shape},
    traced::outcome,
};
use crate::{
    lock,
    policy::{Arch, lists::FORKS},
};

const PIPE_BYTES: usize = 1 << 20;
const MAX_MESSAGE: usize = 32 << 20;
const MAX_REMEMBERED: usize = 4096;
const AGENT: u32 = 1;
const CWD: &str = "AT_FDCWD";

/// The calls for gVisor to log. Some are only there to follow each process's working folder.
pub fn logged_calls(arch: Arch) -> String {
    let watched = CALLS.iter().filter(|call| !call.shape.needs_agent()).map(|call| call.name);
    let names = watched.chain(FORKS).chain(["fchdir"]).filter(|name| arch.number(name).is_some());
    let own_name =
        |name| if (arch, name) == (Arch::Aarch64, "newfstatat") { "fstatat" } else { name };
    names.map(own_name).collect::<Vec<_>>().join(",")
}

/// How many arguments the log shows for a call.
fn arity(call: &str) -> usize {
    match call {
        "chdir" | "rmdir" | "unlink" => 1,
        "open" | "mknod" | "readlink" | "mkdirat" | "unlinkat" | "symlinkat" | "fchmodat" => 3,
        "execve" | "connect" => 3,
        "openat" | "mknodat" | "newfstatat" | "faccessat" | "readlinkat" | "renameat" => 4,
        "statx" | "linkat" | "renameat2" | "execveat" => 5,
        "sendto" => 6,
        _ => 2,
    }
}

pub struct Strace {
    pipe: Arc<File>,
    reader: Mutex<LogReader>,
}

impl Strace {
    /// Makes a named pipe at `path`, and reads it for as long as the result lives.
    pub fn listen(path: &Path, arch: Arch, recorder: Arc<Recorder>) -> io::Result<Arc<Self>> {
        nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        let mut options = File::options();
        let pipe =
            Arc::new(options.read(true).write(true).custom_flags(libc::O_NONBLOCK).open(path)?);
        // A small pipe is only slower.
        let _ = fcntl(&pipe, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES as i32));
        let reader = Mutex::new(LogReader::new(recorder, arch));
        let strace = Arc::new(Self { pipe: pipe.clone(), reader });
        let weak = Arc::downgrade(&strace);
        std::thread::Builder::new().name("strace".into()).spawn(move || follow(&pipe, &weak))?;
        Ok(strace)
    }

    /// Records all that has been logged so far, and notices a log that cannot be read at all.
    pub fn catch_up(&self) {
        let recorder = lock(&self.reader).recorder.clone();
        let answered = recorder.has_answered();
        self.flush();
        if answered && !recorder.saw_the_launch() {
            recorder.lost("this version of gVisor logs system calls in an unknown form");
        }
    }

    /// Returns how many bytes it read.
    fn flush(&self) -> usize {
        let mut reader = lock(&self.reader);
        let before = reader.unread.len();
        // It ends in `WouldBlock`, with what was read kept.
        let _ = (&*self.pipe).take(PIPE_BYTES as u64).read_to_end(&mut reader.unread);
        let count = reader.unread.len() - before;
        if reader.unread[before..].contains(&b'}') {
            reader.take_messages();
        }
        count
    }
}

fn follow(pipe: &File, strace: &Weak<Strace>) {
    while let Some(count) = strace.upgrade().map(|strace| strace.flush()) {
        // Waking for each message would slow the program down; `flush` never waits for this.
        if count < 16 << 10 {
            std::thread::sleep(Duration::from_millis(4));
        }
        let _ = poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], 250_u8);
    }
}

#[derive(serde::Deserialize)]
struct Message {
    msg: String,
}

pub struct LogReader {
    recorder: Arc<Recorder>,
    arch: Arch,
    unread: Vec<u8>,
    folders: Folders,
}

impl LogReader {
    pub fn new(recorder: Arc<Recorder>, arch: Arch) -> Self {
        Self { recorder, arch, unread: Vec::new(), folders: Folders::default() }
    }

    fn take_messages(&mut self) {
        let mut unread = std::mem::take(&mut self.unread);
        let mut at = 0;
        loop {
            let mut messages = serde_json::Deserializer::from_slice(&unread[at..]).into_iter();
            match messages.next() {
                Some(Ok(Message { msg })) => {
                    at += messages.byte_offset();
                    self.take(&msg);
                }
                // gVisor's last words are plain text.
                Some(Err(error)) if !error.is_eof() => {
                    let Some(end) = unread[at..].iter().position(|byte| *byte == b'\n') else {
                        break;
                    };
                    at += end + 1;
                }
                _ => break,
            }
        }
        unread.drain(..at);
        if unread.len() > MAX_MESSAGE {
            self.recorder.lost("gVisor logged a call that is too long to read");
        } else {
            self.unread = unread;
        }
    }

    pub fn take(&mut self, message: &str) {
        let lines = line::parse(message);
        for line in lines.iter().filter(|line| line.process != AGENT) {
            self.take_line(line, lines.len() == 1);
        }
    }

    fn take_line(&mut self, line: &Line<'_>, certain: bool) {
        self.folders.follow(line);
        let name = if line.call == "fstatat" { "newfstatat" } else { line.call };
        let Some(call) = calls::named(name) else { return };
        // A connection is recorded on the way in, as the call may wait. The rest, on the way out.
        if matches!(call.shape, Shape::Connect(_)) != line.result.is_none() {
            return;
        }
        let raw = call.shape.places().last().map_or(0, |place| place.path + 1);
        let readings = line::split(line.arguments, arity(name), raw).unwrap_or_default();
        if readings.is_empty() {
            return self
                .recorder
                .lost(&format!("gVisor logged a call to {name} that is unreadable"));
        }
        let (value, error) = line.result.unwrap_or_default();
        let certain = certain && readings.len() == 1;
        let outcome = match outcome(name, error) {
            Outcome::Ok if !certain => Outcome::Unknown,
            outcome => outcome,
        };
        for fields in readings {
            let folder = fields.iter().find_map(|field| field.strip_prefix("AT_FDCWD "));
            if let Some(folder) = folder.filter(|_| certain) {
                self.folders.remember(line.process, CWD, folder);
            }
            let logged = Logged { fields, process: line.process, reader: self };
            let Some(action) = call.shape.decode(&logged, self.arch) else { continue };
            self.recorder.record(&action, || outcome);
            if let (Action::File { path, .. }, Outcome::Ok) = (&action, outcome) {
                match (name, value.parse::<u32>()) {
                    ("chdir", _) => self.folders.remember(line.process, CWD, path),
                    ("open" | "openat", Ok(fd)) => {
                        self.folders.remember(line.process, &format!("{fd:#x}"), path);
                    }
                    _ => {}
                }
            }
        }
    }
}

/// What descriptors stand for, where the log shows only their number or nothing at all.
#[derive(Default)]
struct Folders {
    known: HashMap<(u32, String), String>,
    /// The working folder of the last process to fork, whose child is next to appear.
    inherited: Option<String>,
}

impl Folders {
    fn follow(&mut self, line: &Line<'_>) {
        if let (None, Some(folder)) = (self.get(line.process, CWD), self.inherited.clone()) {
            self.remember(line.process, CWD, &folder);
        }
        match (line.call, line.result, line.arguments.split_once(' ')) {
            ("fchdir", Some((_, 0)), Some((_, folder))) => self.remember(line.process, CWD, folder),
            (call, None, _) if FORKS.contains(&call) => {
                self.inherited = self.get(line.process, CWD)
            }
            _ => {}
        }
    }

    fn remember(&mut self, process: u32, descriptor: &str, path: &str) {
        if self.known.len() >= MAX_REMEMBERED {
            self.known.retain(|(other, descriptor), _| *other == process && descriptor == CWD);
        }
        self.known.insert((process, descriptor.into()), path.into());
    }

    fn get(&self, process: u32, descriptor: &str) -> Option<String> {
        self.known.get(&(process, descriptor.into())).cloned()
    }
}

struct Logged<'a> {
    fields: Vec<&'a str>,
    process: u32,
    reader: &'a LogReader,
}

impl Arguments for Logged<'_> {
    /// Only the flags of `open` are ever asked for.
    fn number(&self, index: usize) -> u64 {
        let flag = |name| match name {
            "O_WRONLY" => calls::O_WRONLY,
            "O_RDWR" => calls::O_RDWR,
            "O_CREAT" => calls::O_CREAT,
            "O_TRUNC" => calls::O_TRUNC,
            "O_PATH" => calls::O_PATH,
            "O_DIRECTORY" => calls::o_directory(self.reader.arch),
            _ => 0,
        };
        self.fields[index].split('|').map(flag).fold(0, |all, flag| all | flag)
    }

    fn path(&self, place: Place) -> Option<Named> {
        let path = self.fields[place.path].split_once(' ')?.1;
        let known = |descriptor| self.reader.folders.get(self.process, descriptor);
        let folder = match place.folder.map(|index| self.fields[index]) {
            None | Some("0xffffffffffffff9c" | "0xffffff9c") => known(CWD),
            Some(field) => match field.split_once(' ') {
                Some((_, folder)) => Some(folder.to_owned()),
                None => known(field),
            },
        };
        (!path.starts_with("(error decoding path")).then(|| Named { folder, path: path.into() })
    }

    fn strings(&self, index: usize) -> Vec<String> {
        line::quoted(self.fields[index])
    }

    fn address(&self, index: usize) -> Option<Address> {
        line::address(self.fields[index])
    }
}
