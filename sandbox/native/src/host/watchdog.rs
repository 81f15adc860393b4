//! Holds a tree of processes to its limits by measuring it, which needs no control groups and so
//! works for any user.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_assay_sandbox::Limit;

use super::{census::Census, disk::DiskGauge};
use crate::{lock, plan::Plan, running::Fate, ticker::Ticker};

const TICK: Duration = Duration::from_millis(40);
/// Open files are counted on every so many ticks.
const FILE_TICKS: u32 = 3;

pub struct Watchdog(Ticker);

impl Watchdog {
    pub fn start(census: Arc<Mutex<Census>>, plan: &Plan, fate: Fate) -> std::io::Result<Self> {
        let limits = plan.limits.clone();
        // A kernel in user space has threads of its own, and counts the program's itself.
        let most_tasks = if plan.own_kernel { u64::MAX } else { plan.hard_task_limit() };
        let mut disk = DiskGauge::new(&plan.world, limits.disk_bytes);
        let (mut ticks, mut nameless) = (0_u32, Default::default());
        let ticker = Ticker::start(TICK, move || {
            let mut census = lock(&census);
            census.refresh();
            ticks = (ticks + 1) % FILE_TICKS;
            if ticks == 0 {
                nameless = census.nameless();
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
