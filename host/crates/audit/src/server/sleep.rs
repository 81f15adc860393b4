//! When a server's sleep is skipped. That takes a new start, and slows each look at the clock, so
//! it begins once sleep has cost more than a start, and ends when it has stopped paying.

use std::{collections::HashMap, time::Duration};

use mcp_assay_types::{Effect, Event};
use tokio::time::sleep;

use super::{
    Server,
    connection::Connection,
    waiting::{Lapse, is_idle},
};
use crate::lock;

/// Sleep is skipped from the next task on after this much of it, and after as many starts' time.
const SOME: (Duration, u32) = (Duration::from_secs(3), 2);
/// This much is worth a start in the middle of a task. As much work without sleep ends the skipping.
const MUCH: (Duration, u32) = (Duration::from_secs(10), 4);
const LOOK: Duration = Duration::from_millis(250);
/// True idle time after a skipped timeout, in case the server was waiting for the auditor.
const LAST_CHANCE: Duration = Duration::from_secs(1);
const FIRST_SKIP: Duration = Duration::from_millis(5);
const LATEST_SKIP: Duration = Duration::from_millis(100);

/// What the calls of one audit say about sleep.
#[derive(Default)]
pub struct Sleep {
    /// In calls that were answered, and waited for in full.
    slept: Duration,
    /// The same for each tool, over the whole audit.
    by_tool: HashMap<String, Duration>,
    /// By how much the calls have outlasted what was skipped in them.
    awake: Duration,
    is_skipped: bool,
    is_ruled_out: bool,
}

fn reaches(time: Duration, (least, starts): (Duration, u32), start: Duration) -> bool {
    time >= least.max(start * starts)
}

impl Sleep {
    pub fn is_skipped(&self) -> bool {
        self.is_skipped && !self.is_ruled_out
    }

    /// Returns whether the server should be started again at once. A start takes `start`.
    fn note_waited(&mut self, tool: &str, slept: Duration, start: Duration) -> bool {
        if !slept.is_zero() {
            *self.by_tool.entry(tool.into()).or_default() += slept;
        }
        self.slept += slept;
        self.is_skipped |= reaches(self.slept, SOME, start);
        self.is_skipped() && !slept.is_zero() && reaches(self.slept, MUCH, start)
    }

    fn note_skipped(&mut self, took: Duration, skipped: Duration, start: Duration) {
        self.awake = (self.awake + took).saturating_sub(skipped);
        if reaches(self.awake, MUCH, start) {
            (self.is_skipped, self.slept, self.awake) = Default::default();
        }
    }

    /// Before a task for `tool`, or for all of them.
    fn expect(&mut self, tool: Option<&str>, start: Duration) {
        let mut sleepers = self.by_tool.iter().filter(|(_, slept)| reaches(**slept, SOME, start));
        if sleepers.any(|(name, _)| tool.is_none_or(|tool| tool == name)) {
            (self.is_skipped, self.awake) = (true, Duration::ZERO);
        }
    }

    pub fn rule_out(&mut self) {
        self.is_ruled_out = true;
    }
}

/// The times of one try of a call.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub slept: Duration,
    pub skipped: Duration,
}

/// Runs beside a call, and measures its sleep or else skips it. It returns once the call has slept
/// through its `timeout`.
pub async fn attend(
    connection: &Connection,
    skips: bool,
    timeout: Duration,
    slept: &mut Duration,
) -> Lapse {
    if skips {
        let (mut skipped, mut pause) = (connection.time_skipped(), FIRST_SKIP);
        let limit = skipped + timeout;
        while skipped + FIRST_SKIP < limit {
            sleep(pause).await;
            connection.skip_sleep(limit).await;
            let before = std::mem::replace(&mut skipped, connection.time_skipped());
            pause = if skipped > before { FIRST_SKIP } else { LATEST_SKIP.min(pause * 5 / 4) };
        }
    }
    let used = || connection.processor_time().unwrap_or_default();
    let mut before = used();
    while !skips || *slept < LAST_CHANCE {
        sleep(LOOK).await;
        let now = used();
        if is_idle(now.abs_diff(std::mem::replace(&mut before, now)), LOOK) {
            *slept += LOOK;
        }
    }
    Lapse::Idle
}

impl Server {
    /// Whether that holds for the present start.
    pub(super) fn skips_sleep(&self) -> bool {
        self.world.as_ref().is_some_and(|world| world.skips_sleep())
    }

    /// Call it before a task. The task for the server as a whole gets the process that has been
    /// used, and changes only later starts. Returns whether the clock has cost the server its memory.
    pub async fn choose_clock(&mut self, tool: Option<&str>) -> bool {
        let skips = {
            let mut sleep = lock(&self.site.sleep);
            sleep.expect(tool, self.first_start.unwrap_or_default());
            sleep.is_skipped()
        };
        if tool.is_some() && self.connection.is_some() && self.skips_sleep() != skips {
            self.has_changed_clock = true;
            self.kill().await;
        }
        std::mem::take(&mut self.has_changed_clock)
    }

    /// For a call that was answered after `took`. Returns whether to start again at once.
    pub(super) fn note_sleep(&self, tool: &str, took: Duration, times: Times) -> bool {
        let (mut sleep, start) = (lock(&self.site.sleep), self.first_start.unwrap_or_default());
        if self.skips_sleep() {
            sleep.note_skipped(took, times.skipped, start);
            return false;
        }
        sleep.note_waited(tool, times.slept, start)
    }

    /// A browser looks at the clock so often that it would crawl.
    pub(super) fn note_browser(&self, events: &[Event]) {
        let Some(world) = &self.world else { return };
        if events.iter().any(|event| {
            matches!(&event.effect, Effect::Exec { program, args, .. }
                if world.browser_folders(program, args).is_some())
        }) {
            lock(&self.site.sleep).rule_out();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn sleep_is_skipped_once_it_has_cost_more_than_starting_again() {
        let (mut quick, mut slow) = (Sleep::default(), Sleep::default());
        assert!(!quick.note_waited("a", 4 * SECOND, SECOND) && quick.is_skipped());
        assert!(!slow.note_waited("a", 4 * SECOND, 5 * SECOND) && !slow.is_skipped());
        assert!(quick.note_waited("a", 6 * SECOND, SECOND));
        assert!(!quick.note_waited("a", Duration::ZERO, SECOND), "this tool does not sleep");
    }

    #[test]
    fn skipping_ends_when_it_stops_paying_or_is_ruled_out() {
        let mut sleep = Sleep::default();
        sleep.note_waited("a", 4 * SECOND, SECOND);
        sleep.note_skipped(9 * SECOND, Duration::ZERO, SECOND);
        sleep.note_skipped(2 * SECOND, 4 * SECOND, SECOND);
        assert!(sleep.is_skipped());
        sleep.note_skipped(3 * SECOND, Duration::ZERO, SECOND);
        sleep.expect(Some("b"), SECOND);
        assert!(!sleep.is_skipped());
        sleep.expect(Some("a"), SECOND);
        assert!(sleep.is_skipped(), "this tool is known to sleep");
        sleep.rule_out();
        assert!(!sleep.note_waited("a", 60 * SECOND, SECOND) && !sleep.is_skipped());
    }
}
