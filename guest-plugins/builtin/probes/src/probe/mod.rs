//! Traces where each input of an item lands, and sends the probes that fit there.

mod aim;
mod capabilities;
mod chain;
mod code;
mod network;
mod options;
mod paths;
mod prober;
mod prompts;
mod quoting;
mod robustness;
mod secrets;
mod shell;
mod sinks;
mod sql;
mod trace;
mod variants;

use assay_arguments::{Kind, MAX_SLOTS, Slot};
use mcp_assay_plugin::{Omission, Server, Value, audit};

use self::{
    prober::{Prober, Trial},
    trace::Traced,
};
use crate::{
    caller::Caller,
    check,
    entry::Entry,
    explore::{self, Base, learn, values},
    role::Role,
    seen::Outcome,
    stall::Stall,
    world::World,
};

pub fn run(server: &dyn Server, world: &World, mut entry: Entry) {
    let Some(base) = Base::of(&entry) else { return };
    let probed = format!("learned/probed/{}/", entry.id());
    let is_repeat = audit::fact(&probed).is_some();
    server.share(&probed, &true.into());
    match base.stall {
        Some(_) if is_repeat => return,
        Some(stall) if !stall.may_pass() => return stall.report(&entry),
        _ => {}
    }
    let mut caller = Caller::new(server, world);
    if let Some(schema) = base.schema {
        entry.schema = schema;
    }
    // Other tools have since given out ids and names.
    let arguments =
        if base.improvable { explore::search(&mut caller, &mut entry) } else { base.arguments };
    let (inputs, origins) = values::inputs(world, &entry);
    origins.iter().for_each(|(text, origin)| caller.depends(text, *origin));

    let mut control = Trial::new(caller.call(&entry, &arguments, false));
    if control.call.outcome == Outcome::Unsent && !world.is_dry_run() {
        return;
    }
    // A restart, or another tool, may have taken what the arguments name.
    let mut arguments = arguments;
    if base.worked
        && control.call.outcome != Outcome::Worked
        && !control.call.broke()
        && learn::renew(&mut caller, &entry, &inputs.slots)
    {
        arguments = explore::search(&mut caller, &mut entry);
        values::inputs(world, &entry)
            .1
            .iter()
            .for_each(|(text, origin)| caller.depends(text, *origin));
        control = Trial::new(caller.call(&entry, &arguments, false));
    }
    let mut prober = Prober::new(caller, &entry, arguments, control);
    prober.is_repeat = is_repeat;
    secrets::ordinary(&mut prober);
    robustness::ordinary(&mut prober);
    capabilities::of_item(&prober);
    let stall = Stall::of(&prober.control.call);
    if stall.as_ref().is_none_or(|stall| stall.started_program)
        && !aim::declared(&mut prober, &inputs.slots)
    {
        probe_inputs(&mut prober, &inputs.slots);
    }
    if inputs.truncated {
        let reason =
            format!("The schema is very large, so only its first {MAX_SLOTS} inputs were probed.");
        audit::not_checked(&entry.omission("large-schema", reason));
    }
    match stall {
        Some(stall) => stall.report(&entry),
        None => report_reach(&prober, &inputs.slots),
    }
}

fn probe_inputs(prober: &mut Prober, slots: &[Slot]) {
    // Every call to such a tool costs a timeout, so the few that there are go to the trace.
    let validates =
        prober.control.call.outcome == Outcome::Hung || robustness::validates(prober, slots);
    let is_traced = |slot: &&Slot| match slot.field.kind {
        Kind::Text | Kind::Key => Role::of(prober.entry, &slot.field) != Role::Sql,
        // Unchecked, these take text as well as any other.
        Kind::Choice | Kind::Number => !validates && !prober.is_relay(),
        Kind::Boolean => false,
    };
    let texts: Vec<&Slot> = slots.iter().filter(is_traced).collect();
    let mut traced = trace::run(prober, &texts);
    let all: Vec<&Traced> = traced.iter().collect();
    aim::at_sinks(prober, &all, slots);
    aim::in_the_dark(prober, &all);
    prompts::note_stored(prober, &traced);
    variants::probe(prober, &mut traced, slots);
    robustness::probe(prober, slots, validates);

    capabilities::of_inputs(prober, &traced);
    let landed = traced.iter().filter(|traced| !traced.sinks.is_empty());
    let sinks: Value =
        landed.map(|traced| (traced.slot.parameter.clone(), traced.sinks.names())).collect();
    prober.caller.server.share(&format!("sinks/{}", prober.entry.id()), &sinks);
}

fn report_reach(prober: &Prober, slots: &[Slot]) {
    let (entry, usual) = (prober.entry, &prober.control.call);
    if prober.world.is_dry_run() {
        return;
    }
    // Without inputs there is nothing that validation could have stopped.
    let reached = prober.reached || slots.is_empty() && !usual.broke_schema();
    prober.caller.server.share(&format!("reached/{}", entry.id()), &reached.into());
    if prober.cut_short {
        let reason = "Probing stopped early, because calls kept hanging or ending the server, or there were too many. \
            Raise --timeout, or give quicker arguments with --examples.";
        audit::gap(&entry.omission("cut-short", reason.into()));
    }
}

/// What concerns the server as a whole.
pub fn finish(server: &dyn Server, world: &World) {
    secrets::finish(server);
    prompts::finish(server, world);
    if world.layout.listener.is_none() {
        let reason = "There is no decoy network, so there is no listener to reach.";
        audit::not_checked(&Omission {
            check: Some(check::SSRF.into()),
            ..Omission::new("no-listener", reason)
        });
    }
}
