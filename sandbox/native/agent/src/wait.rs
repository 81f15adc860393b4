//! A call that waits until a time, on clocks that are ahead of the kernel's.

use crate::{
    clock::{self, Clock, MONOTONIC, REALTIME, SECOND},
    memory::{Memory, poke},
    registers::Registers,
    wire::timeout,
};

const ETIMEDOUT: isize = -110;
/// No machine has been up this long, so a later time is a time of day.
const THIRTY_YEARS: u64 = 30 * 365 * 24 * 60 * 60 * SECOND;

#[derive(Clone, Copy)]
pub struct Wait {
    /// On the program's monotonic clock.
    pub ends: u64,
    form: u8,
    arguments: [usize; 6],
    /// The place and the value of a deadline that was changed to the kernel's time.
    changed: Option<(usize, u64)>,
}

impl Wait {
    /// For a thread on its way into the call. Argument `index` is a timeout in that `form`.
    pub fn begin(
        thread: i32,
        arguments: [usize; 6],
        form: u8,
        index: usize,
        clock: Clock,
    ) -> Option<Self> {
        const FUTEX_WAIT: usize = 0;
        const FUTEX_WAIT_BITSET: usize = 9;
        const ABSOLUTE: usize = 1;
        let is_absolute = match (form, arguments[1] & 0x7f) {
            (timeout::FUTEX, FUTEX_WAIT) => false,
            (timeout::FUTEX, FUTEX_WAIT_BITSET) => true,
            (timeout::FUTEX, _) => return None,
            (timeout::FLAGGED | timeout::TIMER, flags) => flags & ABSOLUTE != 0,
            _ => false,
        };
        // A timer's interval comes before its first time.
        let at = arguments[index].wrapping_add(if form == timeout::TIMER { 16 } else { 0 });
        let time = match form {
            timeout::MILLISECONDS => u64::try_from(at as i32).ok()? * 1_000_000,
            timeout::SELECT => read(thread, at, 1000)?,
            _ => read(thread, at, 1)?,
        };
        let (mut length, mut changed) = (time, None);
        if is_absolute && time > 0 {
            let on = if time > THIRTY_YEARS { REALTIME } else { MONOTONIC };
            clock::write(thread, at, time.saturating_sub(clock.lead(on)).max(1), 1);
            (length, changed) = (time.saturating_sub(clock.shows(on)), Some((at, time)));
        }
        Some(Self { ends: clock.shows(MONOTONIC).saturating_add(length), form, arguments, changed })
    }

    /// For the thread on its way out. If the wait `is_over`, its interruption becomes its timeout.
    pub fn end(self, thread: i32, registers: Registers, result: isize, is_over: bool) {
        if let Some((at, time)) = self.changed {
            clock::write(thread, at, time, 1);
        }
        // `EINTR`, and the kernel's own codes for a call that is to be made again.
        if !is_over || !matches!(result, -4 | -516..=-512) {
            return;
        }
        if let (timeout::SELECT | timeout::PSELECT, [count, sets @ .., _, _]) =
            (self.form, self.arguments)
        {
            for set in sets.into_iter().filter(|set| *set != 0) {
                let words = (count as u16 as usize).div_ceil(64);
                (0..words).for_each(|word| poke(thread, set.wrapping_add(8 * word), [0; 8]));
            }
        }
        registers.set_result(thread, if self.form == timeout::FUTEX { ETIMEDOUT } else { 0 });
    }
}

/// Nothing for a time that the kernel would refuse, or that is centuries away.
fn read(thread: i32, at: usize, unit: u64) -> Option<u64> {
    let mut words = [[0; 8]; 2];
    Memory::of(thread).read(at, words.as_flattened_mut()).then_some(())?;
    let [seconds, fraction] = words.map(u64::from_ne_bytes);
    let fraction = fraction.checked_mul(unit).filter(|it| *it < SECOND)?;
    seconds.checked_mul(SECOND)?.checked_add(fraction)
}
