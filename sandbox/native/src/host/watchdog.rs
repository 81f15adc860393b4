//! Holds a tree of processes to its limits by measuring it, which needs no control groups and so
//! works for any user.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use mcp_assay_sandbox::Limit;

use super::{census::Census, disk::DiskGauge};
use crate::{lock, plan::Plan, running::Fate, ticker::Ticker};

const TICK: Duration = Duration::from_millis(40);
/// Counting open files may take this share of the time. gVisor holds thousands.
const COUNTING_SHARE: u32 = 30;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Watchdog(Ticker);

impl Watchdog {
    pub fn start(census: Arc<Mutex<Census>>, plan: &Plan, fate: Fate) -> std::io::Result<Self> {
        let limits = plan.limits.clone();
        // A kernel in user space has threads of its own, and counts the program's itself.
        let most_tasks = if plan.own_kernel { u64::MAX } else { plan.hard_task_limit() };
        let mut disk = DiskGauge::new(&plan.world, limits.disk_bytes);
        let (mut next_count, mut nameless) = (Instant::now() + SHORTEST_PAUSE, Default::default());
        let ticker = Ticker::start(TICK, move || {
            let mut census = lock(&census);
            census.refresh();
            let now = Instant::now();
            if now >= next_count {
                nameless = census.nameless();
                next_count =
                    now + (now.elapsed() * COUNTING_SHARE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            }
            if census.tasks() > most_tasks {
                fate.exceeded(Limit::Processes, limits.processes.into());
            } else if census.resident_at_most() + nameless.in_memory > limits.memory_bytes
                && census.memory(nameless) > limits.memory_bytes
            {
                fate.exceeded(Limit::Memory, limits.memory_bytes);
            } else if disk.is_over(|| census.nameless().on_disk) {
                fate.exceeded(Limit::Disk, limits.disk_bytes);
            } else {
                return;
            }
            census.kill_all();
        })?;
        Ok(Self(ticker))
    }

    pub fn stop(&self) {
        self.0.stop();
    }
}
