//! How long to wait for a reply. A server that is at work gets longer for a tool's first call, and
//! a tool that is known to hang is not waited for while the server does nothing.

use std::{collections::HashMap, time::Duration};

use tokio::time::{Instant, sleep};

/// A first call may have to load a library or start a browser.
const FIRST_CALL_FACTOR: u32 = 3;
/// The server counts as idle after this part of the timeout.
const QUIET_PART: u32 = 5;
/// An idle server uses less than this part of one core.
const IDLE_PART: u32 = 25;
const LOOKS_PER_QUIET: u32 = 4;

/// What the calls so far say about waiting.
#[derive(Default)]
pub struct Waits(HashMap<String, Record>);

#[derive(Clone, Copy, Default)]
struct Record {
    slowest: Option<Duration>,
    has_worked: bool,
    has_hung: bool,
    had_extension: bool,
}

/// The limits for one call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Patience {
    timeout: Duration,
    /// The limit while the server is at work.
    pub longest: Duration,
    /// It is given up after being idle this long.
    quiet: Option<Duration>,
}

/// Why a call is not waited for any longer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lapse {
    Busy,
    Idle,
    /// It was idle before its timeout.
    Early,
}

impl Waits {
    /// A server whose backend `may_fail` pauses between its retries, and is waited for in full.
    pub fn patience(&self, tool: &str, timeout: Duration, may_fail: bool) -> Patience {
        let record = self.0.get(tool).copied().unwrap_or_default();
        let is_first = !record.has_worked && !record.had_extension;
        let gives_up = !may_fail && record.has_hung;
        let quiet = (timeout / QUIET_PART).max(2 * record.slowest.unwrap_or_default());
        let longest = if is_first { timeout * FIRST_CALL_FACTOR } else { timeout };
        Patience { timeout, longest, quiet: gives_up.then_some(quiet) }
    }

    pub fn note_reply(&mut self, tool: &str, took: Duration, has_worked: bool) {
        let record = self.0.entry(tool.into()).or_default();
        record.slowest = record.slowest.max(Some(took));
        record.has_worked |= has_worked;
    }

    /// After another tool's call, the fault may be that one's.
    pub fn note_lapse(&mut self, tool: &str, lapse: Lapse, follows_another: bool) {
        let record = self.0.entry(tool.into()).or_default();
        record.had_extension |= lapse == Lapse::Busy;
        record.has_hung |= lapse == Lapse::Idle && !follows_another;
    }
}

/// Whether a server that `used` this much processor time was idle during `span`.
pub fn is_idle(used: Duration, span: Duration) -> bool {
    used <= span / IDLE_PART
}

impl Patience {
    /// Returns when the call's time is up. `used` gives the server's processor time so far.
    pub async fn lapse(self, used: impl Fn() -> Duration) -> Lapse {
        let (began, pause) = (Instant::now(), self.timeout / QUIET_PART / LOOKS_PER_QUIET);
        let (mut before, mut idle) = (used(), Duration::ZERO);
        loop {
            sleep(pause).await;
            let now = used();
            let is_idle = is_idle(now.abs_diff(std::mem::replace(&mut before, now)), pause);
            idle = if is_idle { idle + pause } else { Duration::ZERO };
            if let Some(lapse) = self.after(began.elapsed(), idle) {
                return lapse;
            }
        }
    }

    /// `idle` is the last part of the time that was `waited`.
    fn after(self, waited: Duration, idle: Duration) -> Option<Lapse> {
        match () {
            () if waited >= self.timeout && idle >= self.timeout / QUIET_PART => Some(Lapse::Idle),
            () if waited >= self.longest => Some(Lapse::Busy),
            () => self.quiet.filter(|quiet| idle >= *quiet).map(|_| Lapse::Early),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(10);

    /// The lapse, and the seconds until it.
    fn wait(waits: &Waits, tool: &str, is_busy: bool) -> (Lapse, u64) {
        let patience = waits.patience(tool, TIMEOUT, false);
        let after = |seconds| {
            let waited = Duration::from_secs(seconds);
            Some((patience.after(waited, if is_busy { Duration::ZERO } else { waited })?, seconds))
        };
        (0..60).find_map(after).unwrap()
    }

    #[test]
    fn only_a_tool_that_has_not_worked_gets_longer_and_only_once() {
        let mut waits = Waits::default();
        assert_eq!(wait(&waits, "a", true), (Lapse::Busy, 30));
        assert_eq!(wait(&waits, "a", false), (Lapse::Idle, 10));
        waits.note_lapse("a", Lapse::Busy, false);
        waits.note_reply("b", Duration::ZERO, true);
        assert_eq!(wait(&waits, "a", true), (Lapse::Busy, 10));
        assert_eq!(wait(&waits, "b", true), (Lapse::Busy, 10));
    }

    #[test]
    fn after_one_whole_hang_an_idle_call_is_given_up_early() {
        let mut waits = Waits::default();
        waits.note_reply("quick", Duration::ZERO, true);
        waits.note_reply("sleepy", Duration::from_secs(3), true);
        waits.note_lapse("quick", Lapse::Idle, true);
        assert_eq!(wait(&waits, "quick", false), (Lapse::Idle, 10), "the fault was another's");
        waits.note_lapse("quick", Lapse::Idle, false);
        assert_eq!(wait(&waits, "quick", false), (Lapse::Early, 2));
        assert_eq!(wait(&waits, "quick", true), (Lapse::Busy, 10));
        assert_eq!(waits.patience("quick", TIMEOUT, true).quiet, None);
        assert_eq!(wait(&waits, "sleepy", false), (Lapse::Idle, 10));
        waits.note_lapse("sleepy", Lapse::Idle, false);
        assert_eq!(wait(&waits, "sleepy", false), (Lapse::Early, 6));
    }
}
