//! Turns system calls into events. The three sources share one table of calls and one recorder,
//! which is why the engines agree.

mod arrivals;
mod browser;
pub mod calls;
#[cfg(target_os = "linux")]
mod forecast;
mod noise;
#[cfg(target_os = "linux")]
pub mod notify;
mod recorder;
#[cfg(target_os = "linux")]
pub mod strace;
pub mod traced;

pub use recorder::Recorder;
