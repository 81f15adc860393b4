//! Raw system calls. A negative result is an error number.

use core::arch::asm;

macro_rules! numbers {
    ($($name:ident $x86_64:literal $aarch64:literal),* $(,)?) => {
        $(pub const $name: usize = if cfg!(target_arch = "x86_64") { $x86_64 } else { $aarch64 };)*
    };
}

numbers! {
    READ 0 63, WRITE 1 64, CLOSE 3 57, MMAP 9 222, SIGPROCMASK 14 135, SOCKET 41 198,
    CONNECT 42 203, SENDTO 44 206, RECVFROM 45 207, SENDMSG 46 211, SHUTDOWN 48 210, BIND 49 200,
    LISTEN 50 201, GETSOCKNAME 51 204, SETSOCKOPT 54 208, CLONE 56 220, EXECVE 59 221,
    GETPID 39 172, KILL 62 129, CLOCK_GETTIME 228 113, GETTIMEOFDAY 96 169, TKILL 200 130, OPENAT 257 56,
    WAIT4 61 260, FCNTL 72 25, CHDIR 80 49, PTRACE 101 117, PRCTL 157 167, EXIT_GROUP 231 94,
    READLINKAT 267 78, FACCESSAT 269 48, PPOLL 271 73, ACCEPT4 288 242, SIGNALFD4 289 74,
    DUP3 292 24, PIPE2 293 59, PRLIMIT 302 261, PROCESS_VM_READV 310 270, SECCOMP 317 277,
}

pub const EPERM: isize = -1;
pub const ENOENT: isize = -2;
pub const EINTR: isize = -4;
pub const EAGAIN: isize = -11;
pub const EINVAL: isize = -22;
pub const AT_FDCWD: i32 = -100;
pub const NONBLOCK: usize = 0o4000;
pub const CLOEXEC: usize = 0o2000000;
pub const POLLIN: i16 = 1;
pub const POLLOUT: i16 = 4;
pub const SIGCHLD: usize = 17;
pub const SIGSTOP: usize = 19;
const SIGPIPE: usize = 13;

/// Makes a system call.
///
/// # Safety
/// Each argument that the call takes as a pointer must be valid for what the call does with it.
pub unsafe fn call<const N: usize>(number: usize, given: [usize; N]) -> isize {
    let mut a = [0; 6];
    a[..N].copy_from_slice(&given);
    let result;
    // SAFETY: the kernel's calling convention; the caller vouches for the arguments.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("syscall", inlateout("rax") number => result, in("rdi") a[0], in("rsi") a[1],
            in("rdx") a[2], in("r10") a[3], in("r8") a[4], in("r9") a[5],
            lateout("rcx") _, lateout("r11") _, options(nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("svc 0", in("x8") number, inlateout("x0") a[0] => result, in("x1") a[1],
            in("x2") a[2], in("x3") a[3], in("x4") a[4], in("x5") a[5], options(nostack));
    }
    result
}

/// A value that the kernel reads.
pub fn input<T: ?Sized>(value: &T) -> usize {
    core::ptr::from_ref(value).cast::<u8>() as usize
}

/// A value that the kernel writes.
pub fn output<T: ?Sized>(value: &mut T) -> usize {
    core::ptr::from_mut(value).cast::<u8>() as usize
}

pub fn read(fd: i32, into: &mut [u8]) -> isize {
    // SAFETY: the length is the slice's.
    unsafe { call(READ, [fd as usize, output(into), into.len()]) }
}

pub fn write(fd: i32, bytes: &[u8]) -> isize {
    // SAFETY: the length is the slice's.
    unsafe { call(WRITE, [fd as usize, input(bytes), bytes.len()]) }
}

pub fn close(fd: i32) {
    // SAFETY: no pointers.
    unsafe { call(CLOSE, [fd as usize]) };
}

pub fn exit(code: usize) -> ! {
    loop {
        // SAFETY: no pointers.
        unsafe { call(EXIT_GROUP, [code]) };
    }
}

/// The end to read from, and the end to write to.
pub fn pipe() -> [i32; 2] {
    let mut ends = [-1; 2];
    // SAFETY: room for two descriptors.
    unsafe { call(PIPE2, [output(&mut ends), CLOEXEC]) };
    ends
}

pub fn set_nonblocking(fd: i32) {
    const F_SETFL: usize = 4;
    // SAFETY: no pointers.
    unsafe { call(FCNTL, [fd as usize, F_SETFL, NONBLOCK]) };
}

pub fn set_signal_mask(mask: u64) {
    const SIG_SETMASK: usize = 2;
    // SAFETY: a set of the stated size.
    unsafe { call(SIGPROCMASK, [SIG_SETMASK, input(&mask), 0, 8]) };
}

/// A descriptor that is readable when a child has stopped or ended. Also silences `SIGPIPE`.
pub fn child_signals() -> i32 {
    let mask: u64 = 1 << (SIGCHLD - 1);
    set_signal_mask(mask | 1 << (SIGPIPE - 1));
    // SAFETY: a set of the stated size.
    unsafe { call(SIGNALFD4, [usize::MAX, input(&mask), 8, NONBLOCK | CLOEXEC]) as i32 }
}

/// Makes that descriptor readable again.
pub fn raise_child_signal() {
    // SAFETY: no pointers.
    unsafe { call(KILL, [call(GETPID, []) as usize, SIGCHLD]) };
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct PollFd {
    fd: i32,
    wanted: i16,
    pub got: i16,
}

impl PollFd {
    pub const NONE: Self = Self::new(-1, 0);

    pub const fn new(fd: i32, wanted: i16) -> Self {
        // A hang-up is reported even when nothing is wanted, and would make the loop spin.
        Self { fd: if wanted == 0 { -1 } else { fd }, wanted, got: 0 }
    }

    pub fn ready(&self) -> bool {
        self.got != 0
    }
}

pub fn poll(fds: &mut [PollFd], seconds: Option<u64>) {
    let mut time = [seconds.unwrap_or(0), 0];
    let timeout = if seconds.is_some() { output(&mut time) } else { 0 };
    // SAFETY: the length is the slice's; the timeout is null or a `timespec`.
    unsafe { call(PPOLL, [output(fds), fds.len(), timeout]) };
}
