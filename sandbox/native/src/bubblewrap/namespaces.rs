//! Makes the changes to a new sandbox that bubblewrap has no flags for.
#![allow(unsafe_code)]

use std::{
    ffi::{CStr, CString},
    fs::File,
    io,
    os::{
        fd::{AsRawFd, FromRawFd, OwnedFd},
        unix::fs::MetadataExt,
    },
};

use nix::{
    errno::Errno,
    fcntl::{OFlag, open},
    mount::{MsFlags, mount},
    sched::{CloneFlags, setns},
    sys::{
        stat::Mode,
        statvfs::{FsFlags, statvfs},
        wait::{WaitStatus, waitpid},
    },
    unistd::{ForkResult, fork, geteuid, write},
};

use crate::SHARED_MEMORY_BYTES;

const LOWEST_PORT: &CStr = c"/proc/sys/net/ipv4/ip_unprivileged_port_start";

/// The host's own files, which a program that root started would own, and so could `chmod`.
const OWNED_BY_ROOT: [&CStr; 7] = [
    c"/dev/full",
    c"/dev/null",
    c"/dev/random",
    c"/dev/tty",
    c"/dev/urandom",
    c"/dev/zero",
    c"/proc",
];

nix::ioctl_none!(owning_user_namespace, 0xb7, 1);

/// Opens the low ports, bounds `/dev/shm`, and protects the host's devices. Call it while `agent`
/// is alone in the sandbox.
pub fn adjust(agent: u64, own_network: bool) -> io::Result<()> {
    let mounts = File::open(format!("/proc/{agent}/ns/mnt"))?;
    let network = File::open(format!("/proc/{agent}/ns/net"))?;
    if mounts.metadata()?.ino() == std::fs::metadata("/proc/self/ns/mnt")?.ino() {
        return Err(io::Error::other("the process is not in a sandbox"));
    }
    // The agent's own user namespace is nested in this one, and has no say over the others.
    // SAFETY: the request takes no argument, and returns a new descriptor.
    let owner = unsafe { OwnedFd::from_raw_fd(owning_user_namespace(mounts.as_raw_fd())?) };
    let size = CString::new(format!("size={SHARED_MEMORY_BYTES},nr_inodes=4096"))?;
    let protected: &[&CStr] = if geteuid().is_root() { &OWNED_BY_ROOT } else { &[] };

    let inside = || -> nix::Result<()> {
        setns(&owner, CloneFlags::CLONE_NEWUSER)?;
        if own_network {
            setns(&network, CloneFlags::CLONE_NEWNET)?;
            write(open(LOWEST_PORT, OFlag::O_WRONLY, Mode::empty())?, b"0")?;
        }
        setns(&mounts, CloneFlags::CLONE_NEWNS)?;
        remount(c"/dev/shm", MsFlags::empty(), Some(&size))?;
        let read_only = MsFlags::MS_BIND | MsFlags::MS_RDONLY;
        protected.iter().try_for_each(|path| remount(path, read_only, None))
    };
    // Only a process with one thread can enter a user namespace.
    // SAFETY: the child makes system calls on data that was prepared above, and exits.
    let child = match unsafe { fork() }? {
        ForkResult::Parent { child } => child,
        // SAFETY: ends the child without running anything of the parent's.
        ForkResult::Child => unsafe { libc::_exit(inside().err().map_or(0, |error| error as i32)) },
    };
    loop {
        match waitpid(child, None) {
            Err(Errno::EINTR) => {}
            Ok(WaitStatus::Exited(_, 0)) => return Ok(()),
            Ok(WaitStatus::Exited(_, error)) => return Err(io::Error::from_raw_os_error(error)),
            other => return Err(io::Error::other(format!("{other:?}"))),
        }
    }
}

/// Keeps the restrictions that the mount has, which the kernel insists on.
fn remount(path: &CStr, mut flags: MsFlags, options: Option<&CStr>) -> nix::Result<()> {
    let now = statvfs(path)?.flags();
    flags.set(MsFlags::MS_NOSUID, now.contains(FsFlags::ST_NOSUID));
    flags.set(MsFlags::MS_NODEV, now.contains(FsFlags::ST_NODEV));
    flags.set(MsFlags::MS_NOEXEC, now.contains(FsFlags::ST_NOEXEC));
    mount(None::<&CStr>, path, None::<&CStr>, flags | MsFlags::MS_REMOUNT, options)
}
