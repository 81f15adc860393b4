//! What a grant allows: one module for each capability. None knows a version of the contract.

pub mod http;
pub mod log;
pub mod model;
pub mod package;
pub mod storage;

use crate::limits::Stop;

/// Runs blocking work off the thread that keeps the deadline.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Stop> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| Stop::Other(format!("the host failed it: {error}")))
}
