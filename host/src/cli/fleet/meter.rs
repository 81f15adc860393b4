//! Counts the outcomes of a fleet's audits, and estimates the time left.

use std::time::{Duration, Instant};

use crate::fleet::Status;

pub struct Meter {
    total: usize,
    began: Instant,
    audited: usize,
    unchanged: usize,
    failed: usize,
    /// The time that workers spent on each kind, side by side or not.
    working: Duration,
    skipping: Duration,
}

impl Meter {
    pub fn new(total: usize) -> Self {
        let (audited, unchanged, failed, working, skipping) = Default::default();
        Self { total, began: Instant::now(), audited, unchanged, failed, working, skipping }
    }

    pub fn count(&mut self, status: Status, took: Duration) {
        let (count, time) = match status {
            Status::Audited => (&mut self.audited, &mut self.working),
            Status::Failed => (&mut self.failed, &mut self.working),
            Status::Unchanged => (&mut self.unchanged, &mut self.skipping),
        };
        *count += 1;
        *time += took;
    }

    pub fn status(&self) -> String {
        self.status_after(self.began.elapsed())
    }

    /// Skipped servers are left out of the rate, or a resumed run would promise too much.
    fn status_after(&self, elapsed: Duration) -> String {
        let worked = self.audited + self.failed;
        let (done, total) = (worked + self.unchanged, self.total);
        if worked == 0 || self.working.is_zero() {
            return format!("Skipping what is unchanged ({done}/{total})");
        }
        let at_work = elapsed.mul_f64(self.working.div_duration_f64(self.working + self.skipping));
        let each = at_work.as_secs_f64() / worked as f64;
        let left = span(each * (total - done) as f64);
        format!(
            "{:.0} servers an hour, about {left} left, {} failed ({done}/{total})",
            3600.0 / each,
            self.failed
        )
    }

    pub fn summary(&self) -> String {
        let Self { audited, unchanged, failed, .. } = self;
        let took = span(self.began.elapsed().as_secs_f64());
        format!(
            "{audited} audited, {unchanged} unchanged, {failed} could not be audited, in {took}."
        )
    }

    pub fn has_only_failures(&self) -> bool {
        self.failed > 0 && self.failed == self.total
    }
}

fn span(seconds: f64) -> String {
    match seconds.round() as u64 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipped_servers_do_not_speed_up_the_estimate() {
        let mut meter = Meter::new(1010);
        (0..900).for_each(|_| meter.count(Status::Unchanged, Duration::from_millis(100)));
        (0..10).for_each(|_| meter.count(Status::Audited, Duration::from_secs(10)));
        // Two workers shared the 190 s.
        let status = meter.status_after(Duration::from_secs(95));
        assert_eq!(status, "720 servers an hour, about 8 min left, 0 failed (910/1010)");
    }
}
