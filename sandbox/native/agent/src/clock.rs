//! Shows the program a later time.
//!
//! No namespace shifts the time of day, or any clock of a running program. So a program is not told
//! where the vDSO is, which makes it ask the kernel, and the agent answers those calls.

use crate::{
    memory::{Memory, poke},
    registers::Registers,
    sys::{self, call, output},
};

const WORD: usize = size_of::<usize>();
const AT_IGNORE: usize = 1;
const AT_SYSINFO_EHDR: usize = 33;
pub const SECOND: u64 = 1_000_000_000;
pub const REALTIME: usize = 0;
pub const MONOTONIC: usize = 1;

/// How far the program's clocks are ahead, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    /// The time of day alone.
    pub ahead: u64,
    /// Every clock.
    pub skipped: u64,
}

/// The true time on a clock, in nanoseconds.
pub fn now(clock: usize) -> u64 {
    let mut time = [0_u64; 2];
    // SAFETY: `time` is laid out as a `timespec`.
    unsafe { call(sys::CLOCK_GETTIME, [clock, output(&mut time)]) };
    time[0] * SECOND + time[1]
}

/// Writes a `timespec`, or with a `unit` of 1,000 a `timeval`.
pub fn write(thread: i32, at: usize, time: u64, unit: u64) {
    poke(thread, at, (time / SECOND).to_ne_bytes());
    poke(thread, at.wrapping_add(WORD), (time % SECOND / unit).to_ne_bytes());
}

/// Call it when `thread` has just loaded a program.
pub fn hide_vdso(thread: i32) -> Option<()> {
    let mut memory = Memory::of(thread);
    let mut read = |at: usize| {
        let mut word = [0; WORD];
        memory.read(at, &mut word).then(|| usize::from_ne_bytes(word))
    };
    // The stack has a count, the arguments, a zero, the variables, a zero, and then pairs.
    let stack = Registers::of(thread)?.stack();
    let mut at = stack + (read(stack)? + 2) * WORD;
    while read(at)? != 0 {
        at += WORD;
    }
    at += WORD;
    while read(at).filter(|key| *key != 0)? != AT_SYSINFO_EHDR {
        at += 2 * WORD;
    }
    poke(thread, at, AT_IGNORE.to_ne_bytes());
    Some(())
}

impl Clock {
    pub fn lead(self, clock: usize) -> u64 {
        const REALTIME_COARSE: usize = 5;
        const TAI: usize = 11;
        self.skipped
            + if matches!(clock, REALTIME | REALTIME_COARSE | TAI) { self.ahead } else { 0 }
    }

    /// What the program is told.
    pub fn shows(self, clock: usize) -> u64 {
        now(clock) + self.lead(clock)
    }

    /// Answers `clock_gettime`, `gettimeofday` or `time`.
    pub fn answer(self, thread: i32, registers: Registers) {
        let [first, second, ..] = registers.arguments();
        let (clock, at, unit) = match registers.number() {
            sys::CLOCK_GETTIME => (first as u32 as usize, second, Some(1)),
            sys::GETTIMEOFDAY => (REALTIME, first, Some(1000)),
            _ => (REALTIME, first, None),
        };
        let time = self.shows(clock);
        match unit {
            _ if at == 0 => {}
            Some(unit) => write(thread, at, time, unit),
            None => poke(thread, at, (time / SECOND).to_ne_bytes()),
        }
        registers.skip(thread, if unit.is_some() { 0 } else { (time / SECOND) as isize });
    }
}
