//! Watches a program from outside, by seccomp user notification.
//!
//! Every call is let through: nothing is enforced here, because the program could change its
//! arguments after they were read. If this thread ends, watched calls fail.
#![allow(unsafe_code)]

use std::{
    cell::Cell,
    io::IoSliceMut,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd},
        unix::net::UnixStream,
    },
    sync::Arc,
};

use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::{
        socket::{ControlMessageOwned, MsgFlags, recvmsg},
        uio::{RemoteIoVec, process_vm_readv},
    },
    unistd::Pid,
};

use super::{
    Recorder,
    calls::{self, Address, Arguments, MAX_STRINGS, Named, Place},
    forecast::Forecast,
};
use crate::policy::Arch;

const PAGE: usize = 4096;

nix::ioctl_readwrite!(receive_call, b'!', 0, libc::seccomp_notif);
nix::ioctl_readwrite!(answer_call, b'!', 1, libc::seccomp_notif_resp);
nix::ioctl_write_int_bad!(set_flags, nix::request_code_write!(b'!', 4, 8));

/// Waits for the filter's listener to arrive on `socket`, and serves it until the program is gone.
pub fn watch(
    socket: UnixStream,
    root: OwnedFd,
    arch: Arch,
    recorder: Arc<Recorder>,
) -> std::io::Result<()> {
    let serve = move || {
        let Some(listener) = receive_listener(&socket) else { return };
        if let Err(error) = serve(&listener, &Forecast::new(root), arch, &recorder) {
            recorder.lost(&format!("seccomp notifications stopped: {error}"));
        }
    };
    std::thread::Builder::new().name("seccomp".into()).spawn(serve).map(drop)
}

fn receive_listener(socket: &UnixStream) -> Option<OwnedFd> {
    let (mut byte, mut space) = ([0], nix::cmsg_space!(RawFd));
    let mut data = [IoSliceMut::new(&mut byte)];
    let flags = MsgFlags::MSG_CMSG_CLOEXEC;
    let message = recvmsg::<()>(socket.as_raw_fd(), &mut data, Some(&mut space), flags).ok()?;
    let ControlMessageOwned::ScmRights(fds) = message.cmsgs().ok()?.next()? else { return None };
    // SAFETY: the kernel has just made this descriptor for us.
    Some(unsafe { OwnedFd::from_raw_fd(*fds.first()?) })
}

fn serve(
    listener: &OwnedFd,
    forecast: &Forecast,
    arch: Arch,
    recorder: &Recorder,
) -> nix::Result<()> {
    // Hands over on one processor, which halves the cost of a call. Kernels before 6.6 refuse it.
    const SYNC_WAKE_UP: i32 = 1;
    // SAFETY: the request takes a plain number.
    let _ = unsafe { set_flags(listener.as_raw_fd(), SYNC_WAKE_UP) };
    loop {
        let mut ready = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
        match poll(&mut ready, PollTimeout::NONE) {
            Err(Errno::EINTR) => continue,
            result => result?,
        };
        if !ready[0].revents().is_some_and(|events| events.contains(PollFlags::POLLIN)) {
            return Ok(());
        }
        // SAFETY: the structure is plain numbers, and the kernel wants it zeroed.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: `call` is the structure that the request fills.
        match unsafe { receive_call(listener.as_raw_fd(), &mut call) } {
            // The thread was interrupted, or has died.
            Err(Errno::ENOENT | Errno::EINTR) => continue,
            result => result?,
        };
        let caller = Caller { thread: call.pid, numbers: call.data.args, blinded: false.into() };
        let watched = arch.name(call.data.nr as u32).and_then(calls::named);
        if let Some(action) = watched.and_then(|watched| watched.shape.decode(&caller, arch)) {
            recorder.record(&action, || forecast.outcome(&action));
        }
        if caller.blinded.get() {
            recorder.lost("a process closed its memory to the observer");
        }
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
        // SAFETY: `answer` is the structure that the request reads.
        while unsafe { answer_call(listener.as_raw_fd(), &mut answer) } == Err(Errno::EINTR) {}
    }
}

/// A thread that waits in a call.
struct Caller {
    thread: u32,
    numbers: [u64; 6],
    blinded: Cell<bool>,
}

impl Caller {
    fn read(&self, base: usize, into: &mut [u8]) -> Option<()> {
        let (thread, len) = (Pid::from_raw(self.thread as i32), into.len());
        let read =
            process_vm_readv(thread, &mut [IoSliceMut::new(into)], &[RemoteIoVec { base, len }]);
        self.blinded.set(self.blinded.get() || read == Err(Errno::EPERM));
        (read == Ok(len)).then_some(())
    }

    fn string(&self, mut at: usize, most: usize) -> Option<String> {
        let (mut bytes, mut piece) = (Vec::new(), [0; 512]);
        while bytes.len() < most {
            let piece = &mut piece[..(PAGE - at % PAGE).min(512)];
            self.read(at, piece)?;
            let end = piece.iter().position(|byte| *byte == 0);
            bytes.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                break;
            }
            at = at.wrapping_add(piece.len());
        }
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

impl Arguments for Caller {
    fn number(&self, index: usize) -> u64 {
        self.numbers[index]
    }

    fn path(&self, place: Place) -> Option<Named> {
        let path = self.string(self.numbers[place.path] as usize, PAGE)?;
        if path.starts_with('/') {
            return Some(Named { folder: None, path });
        }
        let link = match place.folder.map(|index| self.numbers[index] as i32) {
            None | Some(libc::AT_FDCWD) => format!("/proc/{}/cwd", self.thread),
            Some(fd) => format!("/proc/{}/fd/{fd}", self.thread),
        };
        let folder = std::fs::read_link(link).ok()?.to_string_lossy().into_owned();
        Some(Named { folder: Some(folder), path })
    }

    fn strings(&self, index: usize) -> Vec<String> {
        let (mut strings, mut room, mut pointer) = (Vec::new(), MAX_STRINGS, [0; 8]);
        let mut table = self.numbers[index] as usize;
        while room > 0 && self.read(table, &mut pointer).is_some() {
            let Some(string) = self.string(u64::from_ne_bytes(pointer) as usize, room) else {
                break;
            };
            room = room.saturating_sub(string.len() + 1);
            strings.push(string);
            table = table.wrapping_add(8);
        }
        strings
    }

    fn address(&self, index: usize) -> Option<Address> {
        let mut bytes = vec![0; (self.numbers[index + 1] as u32).min(128) as usize];
        self.read(self.numbers[index] as usize, &mut bytes)?;
        Address::parse(&bytes)
    }
}
