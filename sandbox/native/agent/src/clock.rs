//! Shows the program a later time of day.
//!
//! No namespace shifts that clock. So a program is not told where the vDSO is, which makes it ask
//! the kernel, and the agent answers those calls.

use crate::{
    memory::{Memory, poke},
    registers::Registers,
    sys::{self, call, output},
};

const WORD: usize = size_of::<usize>();
const AT_IGNORE: usize = 1;
const AT_SYSINFO_EHDR: usize = 33;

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

/// Answers `clock_gettime`, `gettimeofday` or `time`.
pub fn answer(thread: i32, registers: Registers, seconds_ahead: usize) {
    const REALTIME: usize = 0;
    let mut now = [0_usize; 2];
    // SAFETY: `now` is laid out as a `timespec`.
    unsafe { call(sys::CLOCK_GETTIME, [REALTIME, output(&mut now)]) };
    let (seconds, [first, second, ..]) = (now[0] + seconds_ahead, registers.arguments());
    let (at, fraction) = match registers.number() {
        sys::CLOCK_GETTIME => (second, Some(now[1])),
        sys::GETTIMEOFDAY => (first, Some(now[1] / 1000)),
        _ => (first, None),
    };
    if at != 0 {
        poke(thread, at, seconds.to_ne_bytes());
        fraction.iter().for_each(|it| poke(thread, at.wrapping_add(WORD), it.to_ne_bytes()));
    }
    registers.skip(thread, if fraction.is_some() { 0 } else { seconds as isize });
}
