//! The calls that the agent must see for a program's clocks to be ahead.

use super::bpf::{Test, Verdict};
use crate::link::wire::{timeout, treatment};

const READINGS: [&str; 3] = ["clock_gettime", "gettimeofday", "time"];
const TIMES_OF_DAY: &[u32] = &[0, 5, 11];
/// Those, and the monotonic clocks. Processor time stays true.
const TIMES: &[u32] = &[0, 1, 4, 5, 6, 7, 11];

/// Each call with the form of its timeout, and the index of that argument.
const WAITS: [(&str, u8, u8); 12] = [
    ("clock_nanosleep", timeout::FLAGGED, 2),
    ("epoll_pwait", timeout::MILLISECONDS, 3),
    ("epoll_pwait2", timeout::TIMESPEC, 3),
    ("epoll_wait", timeout::MILLISECONDS, 3),
    ("futex", timeout::FUTEX, 3),
    ("nanosleep", timeout::TIMESPEC, 0),
    ("poll", timeout::MILLISECONDS, 2),
    ("ppoll", timeout::TIMESPEC, 2),
    ("pselect6", timeout::PSELECT, 4),
    ("select", timeout::SELECT, 4),
    ("timer_settime", timeout::TIMER, 2),
    ("timerfd_settime", timeout::TIMER, 2),
];

/// What a program's clocks show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    True,
    /// A later time of day.
    Ahead,
    /// Later times on every clock, as sleep is skipped.
    Skipping,
}

impl Clock {
    pub(super) fn verdicts(self) -> Vec<(&'static str, Verdict)> {
        let (clocks, waits) = match self {
            Self::True => return Vec::new(),
            Self::Ahead => (TIMES_OF_DAY, &[][..]),
            Self::Skipping => (TIMES, &WAITS[..]),
        };
        let readings = READINGS.map(|name| match name {
            "clock_gettime" => (name, Verdict::TRACE.only_if(0, Test::OneOf(clocks))),
            _ => (name, Verdict::TRACE),
        });
        let waits = waits.iter().map(|&(name, form, index)| {
            let no_timeout: &[u32] =
                if form == timeout::MILLISECONDS { &[0, u32::MAX] } else { &[0] };
            (name, Verdict::TRACE.only_if(index.into(), Test::NoneOf(no_timeout)))
        });
        readings.into_iter().chain(waits).collect()
    }
}

pub(super) fn rules() -> impl Iterator<Item = (&'static str, [u8; 7])> {
    let readings = READINGS.map(|name| (name, [treatment::CLOCK, 0, 0, 0, 0, 0, 0]));
    let waits = WAITS.map(|(name, form, index)| (name, [treatment::WAIT, form, index, 0, 0, 0, 0]));
    readings.into_iter().chain(waits)
}
