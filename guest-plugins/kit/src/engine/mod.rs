//! Takes a registry's checks through the stages of an audit.

mod answers;
mod capabilities;
mod combinations;
mod dispatch;
mod inner;
mod judge;
mod probe;
mod variants;

use mcp_assay_plugin::{Item, Server, Stage, payload::Explored};

pub use self::judge::judge;
use crate::{
    audit::Audit,
    check::{Finish, Hook, Registry},
    explore::working,
    runner::Runner,
};

/// Does one stage for one item, as a generator. [`export_checks!`](crate::export_checks) calls it.
pub fn generate(
    registry: Registry,
    server: &dyn Server,
    audit: &Audit,
    stage: Stage,
    focus: Option<&Item>,
) {
    let runner = Runner::new(server, audit);
    match (stage, focus.map(|item| audit.tool(item))) {
        (Stage::Explore, Some(tool)) => {
            // A stall would recur under another revision of the protocol, and cost another timeout.
            // Any other plugin builds on what the built-in one has found.
            let is_done = |known: Explored| known.stall.is_some() || registry.publisher.is_some();
            if !audit.fact(&tool.id()).is_some_and(is_done) {
                working::explore(&runner, &tool);
            }
        }
        (Stage::Probe, Some(tool)) => probe::run(registry, &runner, tool),
        (_, _) => {
            for (check, hook) in registry.hooks() {
                if let Hook::Finish(finish) = hook {
                    finish(&Finish { check: &registry.id(check), runner: &runner });
                }
            }
        }
    }
}
