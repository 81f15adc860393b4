//! Collects the description of the program, and starts it.

use crate::{
    buffer::Buffer,
    sys::{self, call, input, output},
    tracer,
    wire::{self, order},
};

const PR_SET_DUMPABLE: usize = 4;
const PR_SET_CHILD_SUBREAPER: usize = 36;
const PR_SET_NO_NEW_PRIVS: usize = 38;
const SET_MODE_FILTER: usize = 1;
/// Leaves speculation as it is for the host's processes; older kernels slow it down by default.
const SPEC_ALLOW: usize = 4;
const NEW_LISTENER: usize = 8;
const WAIT_KILLABLE: usize = 32;

/// A step, and its error number.
type Failure = (&'static str, isize);

pub struct Program {
    /// C strings, which the tables point into.
    text: Buffer,
    arguments: Buffer,
    variables: Buffer,
    path: Result<usize, isize>,
    folder: isize,
    resources: [Option<u64>; 16],
    filter: Buffer,
    notify: bool,
}

impl Program {
    pub fn new() -> Self {
        Self {
            text: Buffer::new(4 << 20),
            arguments: Buffer::new(1 << 20),
            variables: Buffer::new(1 << 20),
            path: Err(sys::ENOENT),
            folder: 0,
            resources: [None; 16],
            filter: Buffer::new(32 << 10),
            notify: false,
        }
    }

    pub fn describe(&mut self, kind: u8, subject: u32, payload: &[u8]) {
        let string = input(self.text.spare());
        self.text.push(payload);
        self.text.push(&[0]);
        match kind {
            order::ARGUMENT => self.arguments.push(&string.to_ne_bytes()),
            order::VARIABLE => self.variables.push(&string.to_ne_bytes()),
            // SAFETY: a C string.
            order::FOLDER => self.folder = unsafe { call(sys::CHDIR, [string]) },
            order::CANDIDATE if self.path.is_err() => {
                const X_OK: usize = 1;
                // SAFETY: a C string.
                match unsafe { call(sys::FACCESSAT, [sys::AT_FDCWD as usize, string, X_OK]) } {
                    0 => self.path = Ok(string),
                    sys::ENOENT => {}
                    error => self.path = Err(error),
                }
            }
            order::RESOURCE => self.resources[subject as usize] = Some(wire::number(payload)),
            order::FILTER => {
                self.filter.push(payload);
                self.notify = subject == 1;
            }
            _ => {}
        }
    }

    /// Returns the process, already traced, and the agent's ends of its standard streams.
    pub fn start(&self) -> Result<(i32, [i32; 3]), Failure> {
        check("enter the working folder", self.folder)?;
        let path = self.path.map_err(|error| ("find the program", error))?;
        let (stdin, stdout, stderr, gate) = (sys::pipe(), sys::pipe(), sys::pipe(), sys::pipe());
        // SAFETY: no pointers; with no flags this is `fork`, and the agent has one thread.
        let pid = unsafe {
            call(sys::PRCTL, [PR_SET_CHILD_SUBREAPER, 1]);
            check("fork", call(sys::CLONE, [sys::SIGCHLD]))? as i32
        };
        if pid == 0 {
            sys::close(gate[1]);
            if sys::read(gate[0], &mut [0]) == 1 {
                self.become_program(path, [stdin[0], stdout[1], stderr[1]]);
            }
            sys::exit(127);
        }
        check("trace the program", tracer::seize(pid))?;
        // From here on the program can neither trace the agent nor open its descriptors.
        // SAFETY: no pointers.
        check("protect itself", unsafe { call(sys::PRCTL, [PR_SET_DUMPABLE, 0]) })?;
        sys::write(gate[1], &[1]);
        [stdin[0], stdout[1], stderr[1], gate[0], gate[1]].into_iter().for_each(sys::close);
        sys::close(wire::NOTIFY_FD);
        let ends = [stdin[1], stdout[0], stderr[0]];
        ends.into_iter().for_each(sys::set_nonblocking);
        Ok((pid, ends))
    }

    /// Returns only if it fails.
    fn become_program(&self, path: usize, standard: [i32; 3]) {
        for (target, fd) in standard.into_iter().enumerate() {
            // SAFETY: no pointers.
            unsafe { call(sys::DUP3, [fd as usize, target]) };
        }
        if !self.notify {
            sys::close(wire::NOTIFY_FD);
        }
        sys::set_signal_mask(0);
        for (resource, limit) in self.resources.iter().enumerate() {
            limit.iter().for_each(|limit| lower_limit(resource, *limit));
        }
        if self.install_filter().is_none() {
            sys::write(2, b"the kernel refused the system call filter\n");
            return;
        }
        let tables = [&self.arguments, &self.variables].map(|table| input(table.bytes()));
        // SAFETY: C strings; each table is followed by zeroed memory, which ends it.
        let message: &[u8] = match unsafe { call(sys::EXECVE, [path, tables[0], tables[1]]) } {
            sys::ENOENT => b"the program's interpreter or loader is missing\n",
            _ => b"the file is not a program that this machine can run\n",
        };
        sys::write(2, message);
    }

    fn install_filter(&self) -> Option<()> {
        let program = [self.filter.length() / 8, input(self.filter.bytes())];
        // SAFETY: `program` is laid out as a little-endian `sock_fprog`.
        let install =
            |flags| unsafe { call(sys::SECCOMP, [SET_MODE_FILTER, flags, input(&program)]) };
        // SAFETY: no pointers.
        unsafe { call(sys::PRCTL, [PR_SET_NO_NEW_PRIVS, 1]) };
        let needed = if self.notify { NEW_LISTENER } else { 0 };
        let wanted = if self.notify { WAIT_KILLABLE | SPEC_ALLOW } else { SPEC_ALLOW };
        let result = match install(needed | wanted) {
            sys::EINVAL => install(needed),
            result => result,
        };
        (result >= 0 && (!self.notify || hand_over(result as i32))).then_some(())
    }
}

fn check(step: &'static str, result: isize) -> Result<isize, Failure> {
    if result < 0 { Err((step, result)) } else { Ok(result) }
}

fn lower_limit(resource: usize, limit: u64) {
    let mut limits = [0_u64; 2];
    // SAFETY: `limits` is laid out as an `rlimit64`.
    unsafe {
        call(sys::PRLIMIT, [0, resource, 0, output(&mut limits)]);
        call(sys::PRLIMIT, [0, resource, input(&[limit.min(limits[1]); 2]), 0]);
    }
}

/// Sends the filter's listener to the auditor, and keeps no copy.
fn hand_over(listener: i32) -> bool {
    const SOL_SOCKET_SCM_RIGHTS: usize = 1 | 1 << 32;
    let control = [20, SOL_SOCKET_SCM_RIGHTS, listener as usize];
    let data = [input(b"!"), 1];
    let message = [0, 0, input(&data), 1, input(&control), size_of_val(&control), 0];
    // SAFETY: the arrays are laid out as a 64-bit `msghdr`, `iovec` and `cmsghdr`.
    let sent = unsafe { call(sys::SENDMSG, [wire::NOTIFY_FD as usize, input(&message)]) };
    sys::close(listener);
    sys::close(wire::NOTIFY_FD);
    sent == 1
}
