//! When a server's sleep is skipped. That takes a new start, and slows each look at the clock, so
//! it begins once sleep has cost more than a start, and ends when it has stopped paying.

use std::{collections::HashMap, time::Duration};

use mcp_assay_types::{Effect, Event};
use tokio::time::{Instant, sleep};

use super::{
    Server, Site,
    connection::Connection,
    waiting::{Lapse, is_idle},
};
use crate::{lock, progress::is_request};

/// Sleep is skipped from the next task on after this much of it, and after as many starts' time.
const SOME: (Duration, u32) = (Duration::from_secs(3), 2);
/// This much is worth a start in the middle of a task. As much work without sleep ends the skipping.
const MUCH: (Duration, u32) = (Duration::from_secs(10), 4);
/// A tool that has slept this long in a call is taken to do so in each.
const HABIT: Duration = Duration::from_millis(750);
/// About how many calls the probes of a simple tool take.
const FEW_CALLS: u32 = 12;
/// About how many times as long a start takes with skipping.
const SLOWDOWN: u32 = 2;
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
    /// Each tool's longest sleep in one call, with a working backend.
    by_tool: HashMap<String, Duration>,
    /// By how much the calls have outlasted what was skipped in them.
    awake: Duration,
    /// Whether a call has paused between its retries of a failing backend.
    has_retried: bool,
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
        self.note_habit(tool, slept);
        self.add(slept, start)
    }

    /// The same for a call whose backend failed. A server that is slow to give up is mostly spared
    /// another such call, so the first does not count.
    fn note_retried(&mut self, slept: Duration, start: Duration) -> bool {
        !slept.is_zero() && std::mem::replace(&mut self.has_retried, true) && self.add(slept, start)
    }

    fn note_habit(&mut self, tool: &str, slept: Duration) {
        if slept >= HABIT {
            let longest = self.by_tool.entry(tool.into()).or_default();
            *longest = slept.max(*longest);
        }
    }

    fn add(&mut self, slept: Duration, start: Duration) -> bool {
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

    /// Before a task for `tool`. The task for the whole server starts it twice, and calls each tool
    /// only once in a start.
    fn expect(&mut self, tool: Option<&str>, start: Duration) {
        let pays = |calls, slept: &Duration| *slept * calls >= start * SLOWDOWN;
        match tool {
            Some(tool) if self.by_tool.get(tool).is_some_and(|it| pays(FEW_CALLS, it)) => {
                self.begin();
            }
            Some(_) => {}
            None => self.is_skipped = self.by_tool.values().any(|slept| pays(1, slept)),
        }
    }

    fn sleeps(&self, tool: &str) -> bool {
        self.by_tool.contains_key(tool)
    }

    /// From the next start on.
    pub fn begin(&mut self) {
        (self.is_skipped, self.awake) = (true, Duration::ZERO);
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
        let (began, at_first) = (Instant::now(), connection.time_skipped());
        let (mut skipped, mut pause) = (at_first, FIRST_SKIP);
        // True and skipped time count together, as on the server's own clock.
        let limit = || (at_first + timeout).saturating_sub(began.elapsed());
        while skipped + FIRST_SKIP < limit() {
            sleep(pause).await;
            connection.skip_sleep(limit()).await;
            let before = std::mem::replace(&mut skipped, connection.time_skipped());
            pause = if skipped > before { FIRST_SKIP } else { LATEST_SKIP.min(pause * 5 / 4) };
        }
        if skipped == at_first {
            // It has had true time alone, and the usual rules hold for that.
            return std::future::pending().await;
        }
    }
    let used = || connection.processor_time().unwrap_or_default();
    let mut before = used();
    while !skips || *slept < LAST_CHANCE {
        sleep(LOOK).await;
        let now = used();
        if is_idle(now.abs_diff(std::mem::replace(&mut before, now)), LOOK) {
            *slept += LOOK;
        } else if skips {
            *slept = Duration::ZERO;
        }
    }
    Lapse::Idle
}

impl Site {
    /// Whether the tool is known to sleep.
    pub fn sleeps(&self, tool: &str) -> bool {
        lock(&self.sleep).sleeps(tool)
    }
}

impl Server {
    /// Whether that holds for the present start.
    pub(super) fn skips_sleep(&self) -> bool {
        self.world.as_ref().is_some_and(|world| world.skips_sleep())
    }

    /// Call it before a task. The task for the server as a whole gets the process that has been
    /// used, and changes only later starts. Returns whether the server lacks what exploring made.
    pub async fn choose_clock(&mut self, tool: Option<&str>) -> bool {
        let skips = {
            let mut sleep = lock(&self.site.sleep);
            sleep.expect(tool, self.start_time());
            sleep.is_skipped()
        };
        if tool.is_some() && self.connection.is_some() && self.skips_sleep() != skips {
            self.lacks_state = true;
            self.kill().await;
        }
        std::mem::take(&mut self.lacks_state)
    }

    /// For a call that was answered after `took`. Returns whether to start again at once.
    pub(super) fn note_sleep(&self, tool: &str, took: Duration, times: Times) -> bool {
        let (mut sleep, start) = (lock(&self.site.sleep), self.start_time());
        match (self.skips_sleep(), self.backend_may_fail()) {
            (true, may_fail) => {
                sleep.note_habit(tool, if may_fail { Duration::ZERO } else { times.skipped });
                sleep.note_skipped(took, times.skipped, start);
                false
            }
            (false, true) => sleep.note_retried(times.slept, start),
            (false, false) => sleep.note_waited(tool, times.slept, start),
        }
    }

    /// For a call that hung. One that polls its backend sleeps in between, and the server is started
    /// again anyway.
    pub(super) fn note_hang(&self, events: &[Event]) {
        if events.iter().filter(|event| is_request(event)).count() > 2 {
            lock(&self.site.sleep).begin();
        }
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
    fn a_short_sleep_is_skipped_for_its_own_tool_unless_a_start_costs_more() {
        for (tool, start, is_skipped) in [("a", 2, true), ("b", 2, false), ("a", 20, false)] {
            let mut sleep = Sleep::default();
            sleep.note_waited("a", SECOND, start * SECOND);
            sleep.note_waited("b", LOOK, start * SECOND);
            sleep.expect(Some(tool), start * SECOND);
            assert_eq!(sleep.is_skipped(), is_skipped, "{tool} {start}");
        }
    }

    #[test]
    fn the_last_starts_skip_only_a_sleep_that_outlasts_them() {
        for (slept, is_skipped) in [(4, false), (8, true)] {
            let mut sleep = Sleep::default();
            sleep.note_waited("a", slept * SECOND, 3 * SECOND);
            sleep.begin();
            sleep.expect(None, 3 * SECOND);
            assert_eq!(sleep.is_skipped(), is_skipped, "{slept}");
        }
    }

    #[test]
    fn one_slow_failure_of_the_backend_is_no_reason_to_skip() {
        let mut sleep = Sleep::default();
        assert!(!sleep.note_retried(20 * SECOND, SECOND) && !sleep.is_skipped());
        assert!(sleep.note_retried(20 * SECOND, SECOND));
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
