//! The ports that the program has dialled, and whether a connection has come in on each.
//!
//! gVisor finishes the listener's side of a handshake on another thread, so a program may connect,
//! send and answer its call before the agent has anything to accept. Ports are tracked and not
//! connections, because resolvers also dial a port over UDP, just to rank its addresses.

use std::{collections::HashMap, time::Duration};

use tokio::sync::watch;

#[derive(Default)]
pub struct Arrivals(watch::Sender<HashMap<u16, bool>>);

impl Arrivals {
    /// May come after `arrived`, as the log of calls is read in batches.
    pub fn dialled(&self, port: u16) {
        self.0.send_modify(|ports| _ = ports.entry(port).or_insert(false));
    }

    pub fn arrived(&self, port: u16) {
        self.0.send_modify(|ports| _ = ports.insert(port, true));
    }

    /// Ends a period, once each port has had a connection or `patience` has run out.
    pub async fn settle(&self, patience: Duration) {
        if !patience.is_zero() {
            let mut ports = self.0.subscribe();
            let complete = ports.wait_for(|ports| ports.values().all(|arrived| *arrived));
            let _ = tokio::time::timeout(patience, complete).await;
        }
        self.0.send_modify(HashMap::clear);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const LONG: Duration = Duration::from_secs(3600);

    #[tokio::test]
    async fn settling_waits_for_every_port_in_either_order() {
        let arrivals = Arrivals::default();
        arrivals.arrived(80);
        arrivals.dialled(80);
        arrivals.dialled(443);
        let mut settling = Box::pin(arrivals.settle(LONG));
        assert!((&mut settling).now_or_never().is_none());
        arrivals.arrived(443);
        assert!(settling.now_or_never().is_some());
    }

    #[tokio::test]
    async fn one_period_neither_holds_up_nor_satisfies_the_next() {
        let arrivals = Arrivals::default();
        arrivals.arrived(80);
        arrivals.dialled(443);
        arrivals.settle(Duration::from_millis(1)).await;
        arrivals.dialled(80);
        let mut settling = Box::pin(arrivals.settle(LONG));
        assert!((&mut settling).now_or_never().is_none());
        arrivals.arrived(80);
        assert!(settling.now_or_never().is_some());
    }
}
