//! Measures how much a world has grown, without walking it more often than is needed.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use mcp_assay_sandbox::World;

const USUAL_PAUSE: Duration = Duration::from_secs(1);

pub struct DiskGauge {
    world: Weak<World>,
    limit: u64,
    at_start: u64,
    grown: u64,
    /// The most that the file system has had free since the last walk.
    free: u64,
    next_walk: Instant,
}

impl DiskGauge {
    /// Call before the program starts. What it wrote before a restart still counts.
    pub fn new(world: &Arc<World>, limit: u64) -> Self {
        Self {
            world: Arc::downgrade(world),
            limit,
            at_start: world.first_disk_usage(),
            grown: 0,
            free: free_bytes(world),
            next_walk: Instant::now() + USUAL_PAUSE,
        }
    }

    /// `nameless` gives the bytes in files that were deleted and are still open.
    pub fn is_over(&mut self, nameless: impl FnOnce() -> u64) -> bool {
        let Some(world) = self.world.upgrade() else { return false };
        let (now, free) = (Instant::now(), free_bytes(&world));
        self.free = self.free.max(free);
        if now >= self.next_walk || self.free - free > self.limit.saturating_sub(self.grown) / 2 {
            self.grown =
                world.disk_usage().saturating_add(nameless()).saturating_sub(self.at_start);
            self.free = free;
            self.next_walk = Instant::now() + USUAL_PAUSE.max(20 * now.elapsed());
        }
        self.grown > self.limit
    }
}

fn free_bytes(world: &World) -> u64 {
    let system = nix::sys::statvfs::statvfs(world.root());
    system.map_or(0, |system| system.blocks_free().saturating_mul(system.fragment_size()))
}
