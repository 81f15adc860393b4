//! The gVisor, Docker and bubblewrap engines of mcp-assay.
//!
//! Each engine builds a boundary and starts the same small agent (`agent/`) inside it. The agent
//! starts the program under one system call policy, and carries its streams and its connections
//! over one link. The engines differ in the boundary, and in who watches the program's calls.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod choice;
mod docker;
#[cfg(target_os = "linux")]
#[doc(hidden)]
pub mod fuzz;
#[cfg(target_os = "linux")]
mod gvisor;
#[cfg(target_os = "linux")]
mod host;
mod link;
mod observe;
mod plan;
mod policy;
mod running;
mod session;
mod system;
#[cfg(target_os = "linux")]
mod ticker;
mod trial;
#[cfg(target_os = "linux")]
mod unconfined;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use choice::{Choice, select, select_for};
pub use docker::{DEFAULT_IMAGES, Daemon, Docker};
pub use trial::try_out;

const SHARED_MEMORY_BYTES: u64 = 64 << 20;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
