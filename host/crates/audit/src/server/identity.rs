//! Who a server is told that its client is, and what day it is told that it is.

use std::time::Duration;

use mcp_assay_sandbox::Persona;
use mcp_assay_types::Reply;
use tokio::time::Instant;

use super::{Server, is_live};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

impl Server {
    /// Whoever runs a remote server gets our real name.
    pub(super) fn persona(&self) -> Persona {
        self.world.as_ref().map_or(Persona::Plain, |world| world.persona())
    }

    /// The usual one is no real client's, since some honest servers list other tools for those.
    pub(super) fn client_name(&self) -> String {
        self.client_name.clone().unwrap_or_else(|| self.persona().word("mcp-assay"))
    }

    pub(super) fn client_version(&self) -> String {
        match self.persona() {
            Persona::Plain => env!("CARGO_PKG_VERSION").into(),
            it => format!("1.{}.{}", it.number("minor", 0, 100), it.number("patch", 0, 20)),
        }
    }

    /// Returns whether the clock was ahead.
    pub(super) fn reset_clock(&self) -> bool {
        let ahead = self.world.as_ref().filter(|world| !world.clock_ahead().is_zero());
        ahead.inspect(|world| world.set_clock_ahead(Duration::ZERO)).is_some()
    }

    /// An honest server may refuse a later date, as when its licence ends. That is no gap.
    pub(super) async fn restart_ahead(&mut self, days: u16, client_name: Option<String>) -> Reply {
        let Some(world) = self.world.clone().filter(|_| !is_live(&self.site.access)) else {
            return Reply::NotSent(
                "A server that can reach something real keeps its clock.".into(),
            );
        };
        self.stop().await;
        world.set_clock_ahead(DAY * days.into());
        self.client_name = client_name;
        let began = Instant::now();
        match self.connect_with_either_clock().await {
            Ok(events) => {
                self.record_phase("start", self.greeting(), events, began).await;
                Reply::Result(self.greeting())
            }
            Err(error) => {
                self.reset_clock();
                Reply::NotSent(format!("{error:#}"))
            }
        }
    }
}
