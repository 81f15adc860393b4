//! The frames that the auditor and the agent exchange. Both compile this file.
//!
//! A frame is a kind (1 byte), a subject (4), a length (4) and that many bytes of payload. Numbers
//! are little-endian. The auditor embeds its agent, so the two never differ in version.

pub const HEADER: usize = 9;
pub const MAX_PAYLOAD: usize = 256 << 10;

/// The bytes that may be sent on a stream before the receiver gives credit for more.
pub const WINDOW: usize = 128 << 10;

/// The streams that exist from the start. The auditor numbers its own odd, the agent even.
pub const STDIN: u32 = 0;
pub const STDOUT: u32 = 1;
pub const STDERR: u32 = 2;
pub const FIRST_DIALLED: u32 = 3;
pub const FIRST_ACCEPTED: u32 = 4;
pub const MAX_STREAMS: usize = 256;

/// Sent either way. The subject is a stream.
pub mod stream {
    pub const DATA: u8 = 1;
    /// The sender will write no more.
    pub const END: u8 = 2;
    /// The sender has forgotten the stream.
    pub const CLOSE: u8 = 3;
    /// The payload is a count of bytes.
    pub const CREDIT: u8 = 4;
}

/// From the auditor.
pub mod order {
    pub const ARGUMENT: u8 = 16;
    pub const VARIABLE: u8 = 17;
    /// A path to try for the program; the first that can be run is taken.
    pub const CANDIDATE: u8 = 18;
    pub const FOLDER: u8 = 19;
    /// The subject is an `RLIMIT_*`; the payload is its value.
    pub const RESOURCE: u8 = 20;
    /// A seccomp program. Subject 1 asks for its listener, sent back over [`super::NOTIFY_FD`].
    pub const FILTER: u8 = 21;
    /// The subject is a system call; the payload is a treatment, then a capture for each argument.
    pub const RULE: u8 = 22;
    /// The subject is the most processes and threads that may live at once.
    pub const START: u8 = 23;
    /// The subject is a TCP port. A payload keeps it to 127.0.0.1.
    pub const BIND: u8 = 24;
    pub const BIND_DNS: u8 = 25;
    /// The subject is the new stream; the payload is a port.
    pub const DIAL: u8 = 26;
    /// The subject is the port that asked.
    pub const DNS_ANSWER: u8 = 27;
    pub const PING: u8 = 28;
    /// The payload is how many seconds the time of day is ahead. Subject 1 allows [`SKIP`].
    pub const CLOCK: u8 = 29;
    /// Skips to the end of a sleep, if the program has done nothing since the last such order. The
    /// payload is the most nanoseconds that may have been skipped in all.
    pub const SKIP: u8 = 30;
}

/// From the agent.
pub mod news {
    pub const READY: u8 = 48;
    pub const RUNNING: u8 = 49;
    /// The subject is an error number; the payload names the step.
    pub const FAILED: u8 = 50;
    /// The subject is the program's wait status.
    pub const EXITED: u8 = 51;
    /// The subject is the new stream; the payload is the `sockaddr` that was dialled.
    pub const ACCEPTED: u8 = 52;
    /// The subject is the stream. A payload means that it was refused.
    pub const DIALLED: u8 = 53;
    /// The subject is the port that asks.
    pub const DNS_QUERY: u8 = 54;
    pub const PONG: u8 = 55;
    /// The subject is a thread. The payload is the call's number and six arguments (8 bytes each),
    /// then for each argument a length (4 bytes) and what was captured.
    pub const ENTERED: u8 = 56;
    /// The subject is a thread; the payload is the result of its last call.
    pub const RETURNED: u8 = 57;
    /// The subject is the system call that was refused.
    pub const DENIED: u8 = 58;
    /// A process or thread was refused, because there are too many.
    pub const CROWDED: u8 = 59;
    /// A call's arguments could not be read.
    pub const BLINDED: u8 = 60;
    /// The payload is how many nanoseconds have been skipped in all.
    pub const SKIPPED: u8 = 61;
}

/// What the agent does with a call that the filter hands it. With no rule, it denies the call.
pub mod treatment {
    pub const REPORT: u8 = 1;
    /// Gives up the port if the agent holds it, then reports.
    pub const BIND: u8 = 2;
    /// Counts against the limit on processes.
    pub const FORK: u8 = 3;
    /// As `FORK`, but denied if it asks for a namespace.
    pub const CLONE: u8 = 4;
    /// Reports, and leads the address of an outside host onto the loopback network.
    pub const CONNECT: u8 = 5;
    /// Answers in place of the kernel, with a later time.
    pub const CLOCK: u8 = 6;
    /// Notes when the call will time out. In place of captures, the rule has a [`super::timeout`]
    /// and the index of that argument.
    pub const WAIT: u8 = 7;
}

/// How a call states its timeout.
pub mod timeout {
    pub const MILLISECONDS: u8 = 1;
    pub const TIMESPEC: u8 = 2;
    /// A `timeval`, after three sets of descriptors.
    pub const SELECT: u8 = 3;
    /// A `timespec`, after three sets of descriptors.
    pub const PSELECT: u8 = 4;
    /// A `timespec` that the second argument may mark as a deadline.
    pub const FLAGGED: u8 = 5;
    /// As `FLAGGED`, in an `itimerspec`.
    pub const TIMER: u8 = 6;
    /// A `timespec` whose meaning depends on the operation.
    pub const FUTEX: u8 = 7;
}

/// What an argument points to.
pub mod capture {
    pub const PATH: u8 = 1;
    /// Relative to the descriptor in the argument before it.
    pub const PATH_AT: u8 = 2;
    /// Captured with a zero byte after each.
    pub const STRINGS: u8 = 3;
    /// As long as the argument after it says.
    pub const ADDRESS: u8 = 4;
}

pub const NOTIFY_FD: i32 = 3;

pub fn header(kind: u8, subject: u32, length: usize) -> [u8; HEADER] {
    let ([a, b, c, d], [e, f, g, h]) = (subject.to_le_bytes(), (length as u32).to_le_bytes());
    [kind, a, b, c, d, e, f, g, h]
}

/// The kind, the subject and the length.
pub fn parse_header([kind, a, b, c, d, e, f, g, h]: [u8; HEADER]) -> (u8, u32, usize) {
    (kind, u32::from_le_bytes([a, b, c, d]), u32::from_le_bytes([e, f, g, h]) as usize)
}

/// Up to 8 bytes as a number.
pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}
