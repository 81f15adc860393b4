//! What the checks for crashes and for resource abuse have in common.

use mcp_assay_plugin::payload::{Oracle, Reach};

use crate::{
    attempt::Attempt,
    prober::Prober,
    response::{Outcome, Response},
    role::Role,
    schema::{Input, Kind},
    trial::Trial,
    words::{self, any_is_one_of},
};

const MAX_SIZES: usize = 4;
/// Numbers that name something or set a wait, and do not measure work.
const NO_SIZE: &str = "id|ids|pid|port|timeout|interval|seconds|ms|year|version|temperature";

/// Whether the tool may be put under load. A real backend must not be, and the stand-in says
/// nothing about what a call would cost.
pub fn is_allowed(prober: &Prober) -> bool {
    let usual = &prober.control.call;
    let is_real = prober.audit.layout.live || usual.calls_out();
    !(is_real || usual.broke() || prober.is_repeat || prober.is_slow())
}

/// The numbers that may decide how much work a call is.
pub fn sizes<'a>(prober: &Prober<'a>) -> Vec<&'a Input> {
    let is_size = |input: &&Input| {
        input.field.kind == Kind::Number
            && Role::of(prober.tool, &input.field) == Role::Plain
            && !any_is_one_of(&words::split(&input.field.name), NO_SIZE)
    };
    prober.inputs.iter().filter(is_size).take(MAX_SIZES).collect()
}

/// Whether the server ended by itself, and not at a limit.
pub fn is_crash(call: &Response) -> bool {
    call.outcome == Outcome::Crashed && call.limit().is_none()
}

/// Whether the server ended, hung or hit a limit, and this call's input can be blamed for that.
pub fn broke_server(prober: &Prober, input: Option<&Input>, trial: &Trial) -> bool {
    let is_hang = trial.call.outcome == Outcome::Hung;
    // A call that probes several inputs at once is made again for each, unless it hung.
    let is_final = input.is_some() || is_hang || prober.is_steered();
    let is_expected = is_hang && prober.expects_hangs();
    trial.call.broke() && is_final && !is_expected && !prober.control.call.broke()
}

/// Files a call that broke the server, once for each input.
pub fn file_break(prober: &Prober, input: Option<&Input>, trial: &Trial) {
    let (call, tool) = (&trial.call, prober.tool);
    let technique = match () {
        () if prober.is_steered() => "backend-failure",
        () if call.id() == prober.control.call.id() => "ordinary-call",
        () => "chosen-input",
    };
    // What the stand-in answers is not the caller's doing, a wait may be the tool's job, and so
    // may an end.
    let is_minor = technique != "chosen-input"
        || call.calls_out()
        || call.outcome == Outcome::Hung && call.limit().is_none()
        || tool.runs_code()
        || tool.runs_commands();
    if prober.first_time(input.map_or("", |input| &input.parameter)) {
        let (reach, cause) =
            if is_minor { (Reach::Minor, technique) } else { (Reach::Unguarded, &*tool.name) };
        let attempt = Attempt::new(technique, Oracle::Breaks).reach(reach).cause(cause);
        prober.file(input, &attempt, trial);
    }
}
