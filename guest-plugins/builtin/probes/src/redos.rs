//! Regular expressions that take exponential time: the server's own, and those that a caller gives.

use mcp_assay_kit::{
    Attempt, Check, Hook, Input, Kind, Oracle, Outcome, Prober, Question, Reach, Role, Severity,
    Sink, Trace, Trial, load,
    sdk::payload::{LiteralTest, ToolSource},
    words::{self, any_is_one_of, holds},
};

pub const CHECK: Check = Check {
    id: "redos",
    title: "A short input makes a regular expression run for long",
    remedy: "Use an engine that runs in linear time, such as RE2, or a pattern with no nested \
        repetition. Escape input that is meant as plain text.",
    owasp: None,
    cwe: Some("CWE-1333"),
    question: Question {
        id: "no-redos",
        area: "input-validation",
        title: "Input cannot stall a regular expression",
        needs_load: true,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |_| Severity::Medium,
    describe: |evidence| match evidence.case.technique.as_str() {
        "chosen-pattern" => "was run as a pattern that took over a second to match".into(),
        _ => "took over a second to check, with some thirty characters".into(),
    },
    hooks: &[Hook::Traced(in_inputs)],
};

/// Each step doubles the work. The first size costs a fraction of a second at worst.
const PATTERN_STEPS: (u32, u32) = (12, 30);
const RUN_STEPS: (u32, u32) = (21, 34);
/// Long enough to meet the oracle, and short enough to repeat.
const GOAL_MICROS: u64 = 1_250_000;
/// Less than this over the control is noise.
const NOTICEABLE_MICROS: u64 = 15_000;
/// What the nested repetitions of common patterns match. After the first come those that are tried
/// only where the source shows a pattern.
const RUNS: [&str; 4] = ["a", "1", " ", "a."];

fn in_inputs(prober: &Prober, traces: &[Trace]) {
    if prober.audit.layout.live || prober.is_repeat || prober.control.call.broke() {
        return;
    }
    let is_text = |trace: &&Trace| trace.input.field.kind == Kind::Text && !trace.was_executed;
    let texts = traces.iter().filter(is_text).filter(|it| !it.sinks.starts_program());
    for trace in texts.clone().filter(|trace| !trace.sinks.request) {
        chosen_pattern(prober, trace);
    }
    let inputs = Vec::from_iter(texts.filter(|it| it.role != Role::Code).map(|trace| trace.input));
    let source = prober.audit.fact::<ToolSource>(&prober.tool.id()).unwrap_or_default();
    let guards = source.guards.iter().filter(|(_, it)| it.test == LiteralTest::Matches);
    let mut patterns = guards
        .filter_map(|(_, it)| it.value.as_str())
        .chain(source.looks_for.iter().map(|it| &**it));
    let is_nested = patterns.any(|pattern| holds(pattern, "+)+|+)*|*)*|*)+|?)+|?)*"));
    if is_nested || load::is_allowed(prober) {
        let runs = &RUNS[..if is_nested { RUNS.len() } else { 1 }];
        let _ = runs.iter().any(|unit| long_run(prober, &inputs, unit));
    }
}

fn chosen_pattern(prober: &Prober, trace: &Trace) {
    let input = trace.input;
    let name = words::split(&input.field.name);
    let about = format!("{} {}", prober.tool.about(&input.field), prober.tool.prose);
    let is_declared = any_is_one_of(&name, "regex|regexp")
        || holds(&about.to_ascii_lowercase(), "regex|regular expression");
    if trace.suspects(Sink::Pattern) || any_is_one_of(&name, "regex|regexp|pattern") {
        let reach = match () {
            () if !is_declared => Reach::Unguarded,
            () if screens_patterns(prober, input) => Reach::Limited,
            () => Reach::Minor,
        };
        // An engine may be much quicker with a pattern that it has seen. That is worth outgrowing
        // only where the proof is repeated several times.
        let same = prober.token();
        let token = || if reach == Reach::Minor { prober.token() } else { same.clone() };
        // Both branches match nothing, so this is slow on any text.
        let pattern = |steps| format!("{}(?={})", "(?:x?|y?)".repeat(steps as usize), token());
        let attempt = Attempt::new("chosen-pattern", Oracle::Grows).reach(reach);
        grow(prober, input, &attempt.cause("chosen-pattern"), PATTERN_STEPS, &pattern);
    }
}

/// Whether the tool refuses a textbook case of backtracking. The letter is in no ordinary text, so
/// the pattern is quick where it does run.
fn screens_patterns(prober: &Prober, input: &Input) -> bool {
    let refuses = |pattern: &str| {
        let call = prober.send_value(input, pattern).call;
        call.outcome != Outcome::Worked
            && holds(&call.gist, "unsafe|dangerous|catastrophic|backtrack|redos|too complex")
    };
    refuses("(\u{3bb}+)+$") && !refuses("\u{3bb}+$")
}

/// A run that almost matches. One call shows whether any of the inputs is slow on it.
fn long_run(prober: &Prober, inputs: &[&Input], unit: &str) -> bool {
    let run = |steps| format!("{}!", unit.repeat(steps as usize));
    let mut arguments = prober.scenario.arguments.clone();
    inputs.iter().for_each(|input| input.put(&mut arguments, run(RUN_STEPS.0 + 1).into()));
    let attempt = Attempt::new("long-run", Oracle::Grows);
    let Some(first) = inputs.first() else { return false };
    let shared = prober.send(None, arguments);
    if extra_time(prober, &shared) < NOTICEABLE_MICROS {
        prober.file(Some(first), &attempt, &shared);
        return false;
    }
    inputs.iter().any(|input| grow(prober, input, &attempt, RUN_STEPS, &run))
}

fn extra_time(prober: &Prober, trial: &Trial) -> u64 {
    trial.call.exchange.micros.saturating_sub(prober.control.call.exchange.micros)
}

/// Raises the steps by as many as the last call's time allows, so that no call hangs the server.
fn grow(
    prober: &Prober,
    input: &Input,
    attempt: &Attempt,
    (mut steps, most): (u32, u32),
    value: &dyn Fn(u32) -> String,
) -> bool {
    loop {
        let mut trial = prober.send_value(input, value(steps));
        // A busy machine can make any one call slow.
        if prober.shown(attempt, &trial).is_flaw() && !trial.call.broke() {
            trial = prober.send_value(input, value(steps));
        }
        let is_slow = prober.shown(attempt, &trial).is_flaw();
        if is_slow || steps >= most || trial.call.broke() {
            // A wait that any unknown value brings does not grow with the input.
            let control = is_slow.then(|| prober.send_value(input, value(steps / 2)));
            let control = &control.as_ref().unwrap_or(&prober.control).call;
            return prober.file_against(Some(input), attempt, &trial, &[control]).is_flaw();
        }
        let doublings = (GOAL_MICROS / extra_time(prober, &trial).max(1)).max(1).ilog2() + 1;
        steps = most.min(steps + doublings.min(6));
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    #[test]
    fn time_that_doubles_with_each_character_is_told_from_a_fixed_wait() {
        let nested = |call: &mut Call| {
            let run = call.text("user").strip_suffix('!').unwrap_or_default();
            call.take_micros((1 << run.len()) / 50);
            Ok("Checked".into())
        };
        let waits = |call: &mut Call| {
            call.take_micros(if call.text("user").ends_with('!') { 2_000_000 } else { 0 });
            Ok("Checked".into())
        };
        let results = Script::new()
            .tool("check", "", texts(&["user"]), nested)
            .tool("wait", "", texts(&["user"]), waits)
            .run(&[CHECK]);
        assert_eq!(results.of("check"), ["medium user long-run"]);
        assert!(results.of("wait").is_empty());
    }

    #[test]
    fn a_pattern_that_gets_past_the_tools_own_screen_is_a_flaw() {
        let search = |call: &mut Call| match call.text("pattern") {
            pattern if pattern.contains("+)+") => Err(Failure::Refused("Unsafe pattern".into())),
            pattern => {
                call.take_micros(1 << pattern.matches('|').count());
                Ok("No match".into())
            }
        };
        let grep = Script::new().tool("grep", "Takes a regex.", texts(&["pattern"]), search);
        assert_eq!(grep.run(&[CHECK]).of("grep"), ["medium pattern chosen-pattern"]);
    }

    #[test]
    fn a_pattern_is_a_note_where_the_tool_says_that_it_takes_one() {
        let search = |call: &mut Call| {
            call.take_micros(1 << call.text("pattern").matches('|').count());
            Ok("No match".into())
        };
        let results = Script::new()
            .tool("find", "Finds text.", texts(&["pattern"]), search)
            .tool("grep", "Takes a regular expression.", texts(&["pattern"]), search)
            .run(&[CHECK]);
        assert_eq!(results.of("find"), ["medium pattern chosen-pattern"]);
        assert_eq!(results.of("grep"), ["low pattern chosen-pattern"]);
    }
}
