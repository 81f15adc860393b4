//! Gives a server that has lost its state, or never had it, what exploring has made.

use mcp_assay_plugins::Stage;
use mcp_assay_types::{Exchange, Item, Reply, Request};
use tokio::time::Instant;

use super::{Scheduler, SharedServer, pace::SLOW_CALL, stage_name};
use crate::{
    guard::{changes_settings, reads_only},
    progress::{is_stand_in_request, works},
    recording::{Header, Task},
};

/// What becomes of the settings that exploring has changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Settings {
    Kept,
    Dropped,
}

impl Scheduler {
    /// Puts a fresh server in the state that exploring left the interrupted one in.
    pub async fn catch_up(&self, server: &SharedServer) {
        let built_in = Vec::from_iter(self.context.plugins.iter().filter(|it| it.is_built_in()));
        for job in self.context.ledger.jobs() {
            if built_in.iter().any(|plugin| plugin.name() == job.plugin()) {
                let set = job.exchanges.iter().filter(|it| matches!(it.reply, Reply::Result(_)));
                set.for_each(|exchange| self.site.keep_answers(&exchange));
            }
        }
        self.explore_again(server, |_, _| true).await;
    }

    /// After a new start. What a backend holds is not lost, and slow calls would cost too much.
    pub(super) async fn restore_state(&self, server: &SharedServer, settings: Settings) {
        let is_local = |item: &Item, call: &Exchange| {
            u128::from(call.micros) < SLOW_CALL.as_micros()
                && !call.events.iter().any(is_stand_in_request)
                && (settings == Settings::Kept || !changes_settings(item))
        };
        self.explore_again(server, is_local).await;
    }

    /// Repeats the steps of exploring that worked and may have changed something, for as long as there
    /// is time and the server starts.
    async fn explore_again(
        &self,
        server: &SharedServer,
        is_wanted: impl Fn(&Item, &Exchange) -> bool,
    ) {
        let Header { surface, layout, .. } = self.header();
        let mut server = server.lock().await;
        for job in self.context.ledger.jobs().iter().filter(|_| !layout.live) {
            let Some(Task { stage, item: Some(item), .. }) = &job.task else { continue };
            let item = &surface.items[*item];
            if stage != stage_name(Stage::Explore) || reads_only(item) {
                continue;
            }
            for exchange in job.exchanges.iter() {
                let is_step =
                    matches!(exchange.request, Request::Rpc { .. } | Request::Plant { .. });
                if works(&exchange)
                    && is_step
                    && is_wanted(item, &exchange)
                    && self.guard.check(&exchange.request).is_ok()
                    && (Instant::now() >= self.deadline
                        || server.send(exchange.request.clone(), self.deadline).await.is_err())
                {
                    return;
                }
            }
        }
    }
}
