//! Starts an engine's program so that it dies with the auditor, however the auditor dies.
#![allow(unsafe_code)]

use std::{
    fs::File,
    io::{self, Write},
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd},
        unix::process::CommandExt,
    },
    process::Command,
    sync::mpsc,
    time::Duration,
};

use nix::{
    errno::Errno,
    fcntl::{FcntlArg, fcntl},
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::memfd::{MFdFlags, memfd_create},
};
use tokio::net::{UnixStream, unix::pipe};

use crate::session::Pipes;

const FIRST_PASSED: RawFd = 3;

/// A process that cannot be mistaken for a later one with the same number.
pub struct Handle(OwnedFd);

/// Whether two processes have one table of descriptors. False where the kernel does not tell.
pub fn share_descriptors(one: u32, other: u32) -> bool {
    const KCMP_FILES: i32 = 2;
    // SAFETY: no pointers.
    unsafe { libc::syscall(libc::SYS_kcmp, one, other, KCMP_FILES, 0_usize, 0_usize) == 0 }
}

impl Handle {
    pub fn open(pid: u32) -> io::Result<Self> {
        // SAFETY: no pointers; a result that is not an error is a new descriptor.
        unsafe {
            let fd = Errno::result(libc::syscall(libc::SYS_pidfd_open, pid, 0))?;
            Ok(Self(OwnedFd::from_raw_fd(fd as RawFd)))
        }
    }

    pub fn kill(&self) {
        // SAFETY: the only pointer is null.
        unsafe { libc::syscall(libc::SYS_pidfd_send_signal, self.0.as_raw_fd(), 9, 0_usize, 0) };
    }

    /// Kills it, and returns whether it is gone.
    pub fn end(&self) -> bool {
        self.kill();
        self.ends_within(DYING_TIME)
    }

    pub fn ends_within(&self, time: Duration) -> bool {
        let time = PollTimeout::try_from(time).unwrap_or(PollTimeout::MAX);
        loop {
            match poll(&mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)], time) {
                Err(Errno::EINTR) => {}
                result => return result == Ok(1),
            }
        }
    }
}

/// How long a killed process may take to go. One that is stuck in the kernel is left behind.
pub const DYING_TIME: Duration = Duration::from_secs(10);

pub struct Launcher {
    id: u32,
    handle: Handle,
}

impl Launcher {
    fn of(id: u32) -> io::Result<Self> {
        Ok(Self { id, handle: Handle::open(id)? })
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    /// Leaves it a moment to reap its children.
    pub fn end(&self) {
        if !self.handle.ends_within(Duration::from_millis(10)) {
            self.handle.end();
        }
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        self.end();
    }
}

/// A file that is in memory only.
pub fn memory_file(content: &[u8]) -> io::Result<OwnedFd> {
    let mut file = File::from(memfd_create("init", MFdFlags::MFD_CLOEXEC)?);
    file.write_all(content)?;
    io::Seek::rewind(&mut file)?;
    Ok(file.into())
}

pub fn spawn(mut command: Command, passed: Vec<OwnedFd>) -> io::Result<(Launcher, Pipes)> {
    command.env_clear().current_dir("/");
    // Under older gVisor the program could open a pipe of the agent's through `/proc`.
    let ((input, their_input), (output, their_output)) = (socket_pair()?, socket_pair()?);
    let (errors, their_errors) = io::pipe()?;
    command.stdin(their_input).stdout(their_output).stderr(their_errors);
    let auditor = std::process::id();
    let lift = |fd: &OwnedFd| {
        let lifted = fcntl(fd, FcntlArg::F_DUPFD_CLOEXEC(FIRST_PASSED + passed.len() as RawFd))?;
        // SAFETY: a new descriptor.
        Ok(unsafe { OwnedFd::from_raw_fd(lifted) })
    };
    let passed = passed.iter().map(lift).collect::<io::Result<Vec<_>>>()?;
    // SAFETY: `prepare` makes only system calls, which is allowed between `fork` and `exec`.
    unsafe { command.pre_exec(move || prepare(auditor, &passed)) };

    // The kernel kills the child when the thread that started it ends, so that thread must stay.
    let (tell, told) = mpsc::channel();
    std::thread::Builder::new().name("launcher".into()).spawn(move || {
        let spawned = command.spawn();
        drop(command);
        match spawned {
            Ok(mut child) => {
                if tell.send(Launcher::of(child.id())).is_err() {
                    let _ = child.kill();
                }
                let _ = child.wait();
            }
            Err(error) => drop(tell.send(Err(error))),
        }
    })?;
    let launcher = told.recv().map_err(io::Error::other)??;
    let errors = Box::new(pipe::Receiver::from_owned_fd(errors.into())?);
    Ok((launcher, Pipes { input: Box::new(input), output: Box::new(output), errors }))
}

/// Our end, and the child's.
fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}

fn prepare(auditor: u32, passed: &[OwnedFd]) -> io::Result<()> {
    // SAFETY: no pointers, and the process is about to be replaced.
    unsafe {
        // A session of its own keeps the terminal, and its Ctrl-C, away from the program.
        Errno::result(libc::setsid())?;
        Errno::result(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))?;
        if libc::getppid() as u32 != auditor {
            libc::_exit(1);
        }
        // Whatever the auditor inherited from its own parent must not reach the program.
        let cloexec = libc::CLOSE_RANGE_CLOEXEC;
        if libc::syscall(libc::SYS_close_range, FIRST_PASSED, u32::MAX, cloexec) != 0 {
            for fd in FIRST_PASSED..4096 {
                libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC);
            }
        }
        for (target, fd) in (FIRST_PASSED..).zip(passed) {
            Errno::result(libc::dup2(fd.as_raw_fd(), target))?;
        }
    }
    Ok(())
}
