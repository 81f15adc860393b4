//! Skips the time in which every thread of the program sleeps.
//!
//! The clocks jump to the end of the first wait, and that thread is woken with a timeout. The other
//! waits end late, unless a further jump reaches them.

use crate::{
    buffer::Buffer,
    clock::{self, Clock, MONOTONIC},
    memory::push_decimal,
    sys::{self, call, input},
    wait::Wait,
};

const MAX_THREADS: usize = 640;
/// Idle time passes at most this much faster, so that a slow answer from outside beats a timeout.
const SPEED: u64 = 100;
const LEAST_QUIET: u64 = 4_000_000;

#[derive(Clone, Copy)]
pub struct Thread {
    id: i32,
    pub wait: Option<Wait>,
    /// Whether the agent has sent it a signal to end its wait.
    pub is_woken: bool,
}

pub struct Sleep {
    threads: [Thread; MAX_THREADS],
    count: usize,
    /// Whether a thread is missing from the table, so that nobody knows if all sleep.
    is_crowded: bool,
    stops: u64,
    /// A digest of what the program has done, and the time since when it has not changed.
    quiet: (u64, u64),
    text: Buffer,
}

impl Sleep {
    pub fn new() -> Self {
        Self {
            threads: [Thread { id: 0, wait: None, is_woken: false }; MAX_THREADS],
            count: 0,
            is_crowded: false,
            stops: 0,
            quiet: (0, 0),
            text: Buffer::new(16 << 10),
        }
    }

    fn position(&self, id: i32) -> Option<usize> {
        self.threads[..self.count].iter().position(|thread| thread.id == id)
    }

    /// Call it at each stop. Every thread stops once before it runs.
    pub fn stopped(&mut self, id: i32) -> Option<&mut Thread> {
        self.stops += 1;
        let index = self.position(id).unwrap_or(self.count);
        self.is_crowded |= index == MAX_THREADS;
        let thread = self.threads.get_mut(index)?;
        if index == self.count {
            *thread = Thread { id, wait: None, is_woken: false };
            self.count += 1;
        }
        Some(thread)
    }

    pub fn ended(&mut self, id: i32) {
        if let Some(index) = self.position(id) {
            self.count -= 1;
            self.threads[index] = self.threads[self.count];
        }
    }

    /// Skips ahead if nothing has happened since an earlier call, and `clock.skipped` stays within
    /// `most`. `traffic` counts what the program has sent and received.
    pub fn skip(&mut self, clock: &mut Clock, most: u64, traffic: u64) -> Option<()> {
        let waits = self.threads[..self.count].iter().enumerate();
        let (ends, index) = waits.filter_map(|(index, it)| Some((it.wait?.ends, index))).min()?;
        let length = ends.saturating_sub(clock.shows(MONOTONIC));
        if self.is_crowded || length > most.saturating_sub(clock.skipped) {
            return None;
        }
        let (digest, now) = (self.digest(traffic), clock::now(MONOTONIC));
        if digest != Some(self.quiet.0) {
            self.quiet = (digest.unwrap_or(0), now);
        }
        let quiet = now - self.quiet.1;
        if quiet < LEAST_QUIET || length > quiet * SPEED {
            return None;
        }
        clock.skipped += length;
        let thread = &mut self.threads[index];
        thread.is_woken = true;
        self.quiet = (0, now);
        // SAFETY: no pointers. No thread can block this signal, and the tracer discards it.
        unsafe { call(sys::TKILL, [thread.id as usize, sys::SIGSTOP]) };
        Some(())
    }

    /// Nothing unless all threads sleep. A thread's status counts the times that it has run.
    fn digest(&mut self, traffic: u64) -> Option<u64> {
        let mut digest = self.stops << 32 ^ traffic;
        for thread in &self.threads[..self.count] {
            let status = status(thread.id, &mut self.text);
            let line = status.split(|byte| *byte == b'\n').find(|it| it.starts_with(b"State:"))?;
            if !matches!(line.get(7), Some(b'S' | b'Z')) {
                return None;
            }
            let mix = |sum: u64, byte: &u8| sum.wrapping_mul(31).wrapping_add(u64::from(*byte));
            // The signals that are queued are counted for the whole user.
            let lines = status.split(|byte| *byte == b'\n').filter(|it| !it.starts_with(b"SigQ"));
            digest = lines.flatten().fold(digest, mix);
        }
        Some(digest)
    }
}

fn status(thread: i32, text: &mut Buffer) -> &[u8] {
    text.truncate(0);
    text.push(b"/proc/");
    push_decimal(thread as u32, text);
    text.push(b"/status\0");
    // SAFETY: a C string.
    let fd = unsafe { call(sys::OPENAT, [sys::AT_FDCWD as usize, input(text.bytes())]) } as i32;
    text.truncate(0);
    let length = sys::read(fd, text.spare());
    sys::close(fd);
    text.grow(length.max(0) as usize);
    text.bytes()
}
