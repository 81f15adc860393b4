//! The built-in generator and judge for the probed checks.
//!
//! [`explore`] finds a call that works. [`probe`] traces where each input lands and sends what fits
//! there, filing each attempt with the [`sign::Sign`] that would show a flaw. [`judge`] looks for
//! those signs in the recording and rates them. `docs/probing.md` has the rules in words.

mod attempt;
mod caller;
mod check;
mod declared;
mod entry;
mod explore;
mod judge;
mod probe;
mod role;
mod seen;
mod sign;
mod stall;
mod uri;
mod words;
mod world;

use mcp_assay_plugin::{Batch, Generator, Item, Judge, Server, Stage, Verdict, export};

use crate::{entry::Entry, world::World};

struct Probes;

impl Generator for Probes {
    fn generate(server: &dyn Server, stage: Stage, focus: Option<Item>) -> Result<(), String> {
        let world = World::get();
        match (stage, focus.as_ref().map(Entry::new)) {
            (Stage::Explore, Some(entry)) => explore::run(server, &world, entry),
            (Stage::Probe, Some(entry)) => probe::run(server, &world, entry),
            (_, _) => probe::finish(server, &world),
        }
        Ok(())
    }
}

impl Judge for Probes {
    fn judge(batch: Batch) -> Result<Vec<Verdict>, String> {
        Ok(judge::run(batch))
    }
}

export!(Probes: Generator, Judge);
