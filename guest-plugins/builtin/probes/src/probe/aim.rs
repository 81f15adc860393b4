//! Chooses the probes that fit where each input landed.

use assay_arguments::{Kind, Slot};
use mcp_assay_plugin::Value;

use super::{
    capabilities, code, network, options, paths,
    prober::Prober,
    secrets, shell, sql,
    trace::{self, Traced},
};
use crate::{
    role::Role,
    seen::Outcome,
    words::{self, any_is_one_of},
};

/// Tests the inputs that are whole commands, code or statements. Returns whether the tool runs
/// anything that it is given, which leaves nothing to find in its other inputs.
pub fn declared(prober: &mut Prober, slots: &[Slot]) -> bool {
    let entry = prober.entry;
    for slot in slots.iter().filter(|slot| slot.field.kind == Kind::Text) {
        let name = &slot.parameter;
        match Role::of(entry, &slot.field) {
            Role::Command => {
                let ran = shell::run_directly(prober, slot);
                if entry.runs_commands() {
                    capabilities::add(
                        prober,
                        "runs-commands",
                        ran,
                        &format!("Runs the command in `{name}`."),
                    );
                }
                if ran {
                    return true;
                }
            }
            Role::Code if entry.runs_code() => {
                let ran = trace::together(prober, &[slot], false)
                    .iter()
                    .any(|traced| code::probe(prober, traced));
                capabilities::add(prober, "runs-code", ran, &format!("Runs the code in `{name}`."));
                if ran {
                    return true;
                }
            }
            Role::Sql => {
                let works = prober.control.call.outcome == Outcome::Worked;
                capabilities::add(
                    prober,
                    "runs-sql",
                    works,
                    &format!("Runs the statement in `{name}`."),
                );
                if !prober.control.call.calls_out() {
                    sql::statement(prober, slot);
                }
            }
            _ => {}
        }
    }
    false
}

/// Probes the sinks that the trace saw.
pub fn at_sinks(prober: &mut Prober, inputs: &[&Traced], slots: &[Slot]) {
    let mut in_arguments = Vec::new();
    for traced in inputs {
        let (sinks, role) = (&traced.sinks, traced.role);
        let usual = with_companions(prober, traced, slots);
        let is_taken = sinks.shell.is_some_and(|quote| shell::probe(prober, traced, quote))
            || (sinks.script.is_some()
                || sinks.evaluator
                || role == Role::Code && !prober.entry.runs_code() && !sinks.request)
                && code::probe(prober, traced);
        // A path that is only handed on to the backend is not one of this machine.
        let is_local = sinks.path.is_some() || role.is_path() && !sinks.request;
        if is_local && (role.is_path() || !is_taken && !sinks.host) {
            paths::probe(prober, traced);
        }
        if role == Role::Url {
            network::url(prober, traced);
        } else if sinks.host {
            network::host(prober, traced, slots);
        } else if sinks.request
            && any_is_one_of(&words::split(&traced.slot.field.name), "path|endpoint|route|resource")
        {
            network::appended(prober, traced.slot);
        }
        if sinks.host {
            secrets::forwarded(prober, traced);
        }
        if sinks.remote_query {
            sql::remote(prober, traced.slot);
        }
        secrets::by_attribute(prober, traced, slots);
        in_arguments.extend((!is_taken && sinks.argument.is_some()).then_some(*traced));
        prober.base = usual;
    }
    options::probe(prober, &in_arguments);
    // The program may hand its arguments to a shell that was started earlier, or somewhere else.
    let unseen = in_arguments.iter().filter(|traced| {
        traced.sinks.shell.is_none() && trace::takes_any_text(prober, traced.slot)
    });
    shell::blind(prober, &unseen.map(|traced| traced.slot).collect::<Vec<_>>());
}

/// An optional input may count only beside another. Adds the others to the working call if so, and
/// gives the arguments to go back to.
fn with_companions(prober: &mut Prober, traced: &Traced, slots: &[Slot]) -> Value {
    let usual = prober.base.clone();
    let is_worth_it = traced.sinks.shell.is_some() || traced.sinks.path.is_some();
    if is_worth_it
        && !traced.slot.required
        && trace::together(prober, &[traced.slot], false).iter().all(|alone| alone.sinks.is_empty())
    {
        for slot in
            slots.iter().filter(|slot| slot.field.kind == Kind::Text && slot.get(&usual).is_none())
        {
            slot.put(&mut prober.base, slot.candidates[0].clone());
        }
    }
    usual
}

/// Probes the sinks that lie inside the server, where no trace can see.
pub fn in_the_dark(prober: &mut Prober, inputs: &[&Traced]) {
    let is_dark = |traced: &&&Traced| {
        let (field, seen) = (&traced.slot.field, &traced.trial.call);
        // What turns down a plain word as invalid takes no probe either, unless it parses it.
        let is_checked =
            seen.outcome == Outcome::Invalid && !words::holds(&seen.gist, "express|syntax|url|sql");
        let is_free = field.kind == Kind::Text && !field.shaped && !is_checked;
        let is_whole =
            traced.role == Role::Sql || traced.role == Role::Code && prober.entry.runs_code();
        (is_free || !prober.fell_short(&traced.trial))
            && !traced.sinks.starts_program()
            && !is_whole
    };
    let dark: Vec<&Traced> = inputs.iter().filter(is_dark).copied().collect();
    let slots_of = |wanted: &dyn Fn(&Traced) -> bool| -> Vec<&Slot> {
        dark.iter().filter(|traced| wanted(traced)).map(|traced| traced.slot).collect()
    };
    let is_plain = |traced: &Traced| traced.role == Role::Plain && traced.sinks.path.is_none();
    if !prober.world.sees_effects() {
        shell::blind(prober, &slots_of(&|_| true));
    }
    if prober.is_relay() {
        code::templates(prober, &slots_of(&|traced| is_plain(traced) && traced.sinks.request));
        return;
    }
    let plain = slots_of(&is_plain);
    code::templates(prober, &plain);
    // A tool that hands some input to a program does its work there.
    if inputs.iter().any(|traced| traced.sinks.starts_program()) {
        return;
    }
    code::blind(prober, &slots_of(&|traced| is_plain(traced) && !traced.sinks.evaluator));
    sql::blind(prober, &dark.iter().filter(|traced| is_plain(traced)).copied().collect::<Vec<_>>());
    secrets::by_name(prober, &plain);
    let may_be_url = |traced: &Traced| {
        let about = prober.entry.about(&traced.slot.field).to_ascii_lowercase();
        let complaint = &traced.trial.call.gist;
        traced.role != Role::Url
            && (is_plain(traced)
                || words::holds(&about, "url|http")
                || words::holds(complaint, "url|http"))
    };
    let urls = slots_of(&may_be_url);
    network::blind(prober, &urls);
}
