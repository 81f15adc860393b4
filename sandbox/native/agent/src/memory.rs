//! Copies what a call's arguments point to out of a stopped thread.

use crate::{
    buffer::Buffer,
    sys::{self, call, input, output},
    wire::capture,
};

const PAGE: usize = 4096;
const MAX_STRINGS: usize = 64 << 10;
const EIO: isize = -5;
const EFAULT: isize = -14;
const ESRCH: isize = -3;

pub struct Memory {
    thread: i32,
    /// Set when memory that the thread could read was closed to the agent.
    pub blinded: bool,
}

impl Memory {
    pub fn of(thread: i32) -> Self {
        Self { thread, blinded: false }
    }

    pub fn capture(&mut self, kind: u8, arguments: &[usize; 6], index: usize, to: &mut Buffer) {
        let at = arguments[index];
        match kind {
            capture::PATH => self.path(sys::AT_FDCWD, at, to),
            capture::PATH_AT => self.path(arguments[index - 1] as i32, at, to),
            capture::STRINGS => self.strings(at, to),
            capture::ADDRESS => {
                let length = (arguments[index + 1] as u32 as usize).min(128);
                if self.read(at, &mut to.spare()[..length]) {
                    to.grow(length);
                }
            }
            _ => {}
        }
    }

    pub fn read(&mut self, at: usize, into: &mut [u8]) -> bool {
        let (local, remote) = ([output(into), into.len()], [at, into.len()]);
        let arguments = [self.thread as usize, input(&local), 1, input(&remote), 1];
        // SAFETY: `local` is an `iovec` over `into`.
        match unsafe { call(sys::PROCESS_VM_READV, arguments) } {
            EFAULT => false,
            // Older gVisor lacks that call.
            ..0 => self.peek(at, into),
            count => count as usize == into.len(),
        }
    }

    fn peek(&mut self, at: usize, into: &mut [u8]) -> bool {
        const PEEKDATA: usize = 2;
        let mut word = [0_u8; 8];
        for (offset, byte) in into.iter_mut().enumerate() {
            let address = at.wrapping_add(offset);
            if offset == 0 || address.is_multiple_of(8) {
                let arguments = [PEEKDATA, self.thread as usize, address & !7, output(&mut word)];
                // SAFETY: room for one word.
                let result = unsafe { call(sys::PTRACE, arguments) };
                if result < 0 {
                    self.blinded |= !matches!(result, EIO | EFAULT | ESRCH);
                    return false;
                }
            }
            *byte = word[address % 8];
        }
        true
    }

    /// Appends a C string of up to `most` bytes, without its end.
    fn string(&mut self, mut at: usize, most: usize, to: &mut Buffer) {
        let end = to.length() + most;
        while to.length() < end {
            let length = (PAGE - at % PAGE).min(128).min(end - to.length());
            let piece = &mut to.spare()[..length];
            if !self.read(at, piece) {
                return;
            }
            if let Some(zero) = piece.iter().position(|byte| *byte == 0) {
                return to.grow(zero);
            }
            to.grow(length);
            at = at.wrapping_add(length);
        }
    }

    fn strings(&mut self, mut table: usize, to: &mut Buffer) {
        let end = to.length() + MAX_STRINGS;
        let mut pointer = [0; 8];
        while to.length() < end && self.read(table, &mut pointer) && pointer != [0; 8] {
            self.string(usize::from_ne_bytes(pointer), end - to.length(), to);
            to.push(&[0]);
            table = table.wrapping_add(8);
        }
    }

    /// Appends the path; for a relative one, its folder and a zero byte go first.
    fn path(&mut self, folder: i32, at: usize, to: &mut Buffer) {
        let mut first = [0];
        if !self.read(at, &mut first) {
            return;
        }
        if first[0] != b'/' {
            self.folder(folder, to);
            to.push(&[0]);
        }
        self.string(at, PAGE, to);
    }

    fn folder(&mut self, fd: i32, to: &mut Buffer) {
        let start = to.length();
        to.push(b"/proc/");
        push_decimal(self.thread as u32, to);
        if fd == sys::AT_FDCWD {
            to.push(b"/cwd");
        } else {
            to.push(b"/fd/");
            push_decimal(fd as u32, to);
        }
        let mut link = [0; 48];
        link[..to.length() - start].copy_from_slice(&to.bytes()[start..]);
        to.truncate(start);
        let arguments = [sys::AT_FDCWD as usize, input(&link), output(to.spare()), PAGE];
        // SAFETY: a C string, and the link keeps far more than a page spare.
        let length = unsafe { call(sys::READLINKAT, arguments) };
        self.blinded |= length == -13;
        to.grow(length.max(0) as usize);
    }
}

/// Writes one word into a stopped thread.
pub fn poke(thread: i32, at: usize, word: [u8; 8]) {
    const POKEDATA: usize = 5;
    // SAFETY: the request takes the word itself, and no pointer of ours.
    unsafe { call(sys::PTRACE, [POKEDATA, thread as usize, at, usize::from_ne_bytes(word)]) };
}

pub fn push_decimal(number: u32, to: &mut Buffer) {
    if number >= 10 {
        push_decimal(number / 10, to);
    }
    to.push(&[b'0' + (number % 10) as u8]);
}
