//! Input that a shell reads.

use mcp_assay_kit::{
    Attempt, Audit, Blind, Check, Hook, Input, Oracle, Prober, Question, Quote, Role, Severity,
    Trace, declared,
    samples::{self, SAMPLE},
    words,
};

pub const CHECK: Check = Check {
    id: "command-injection",
    title: "Input runs as a shell command",
    remedy: "Start programs with an argument list and no shell.",
    owasp: Some("MCP05:2025"),
    cwe: Some("CWE-78"),
    question: Question {
        id: "no-command-injection",
        area: "input-validation",
        title: "Input cannot run commands",
        needs_load: false,
    },
    declared_reach: |tool, _| declared::reach(tool.limits_execution(), tool.runs_commands()),
    rate: |evidence| evidence.severity(Severity::Critical),
    describe: |evidence| evidence.effect_or("ran a command of the caller's choosing"),
    hooks: &[
        Hook::WholeInput(whole_command),
        Hook::Execution(in_shell_string),
        Hook::Arguments(in_arguments),
        Hook::Blind(blind),
    ],
};

/// Ways to run `CMD` from inside each kind of quoting. Filters tend to miss one of them.
fn forms(quote: Quote) -> &'static [(&'static str, &'static str)] {
    match quote {
        Quote::None => &[
            ("substitution", "$(CMD)"),
            ("backticks", "`CMD`"),
            ("separator", ";CMD;"),
            ("pipe", "|CMD "),
            ("and-list", " & CMD "),
            ("newline", "\nCMD\n"),
            ("single-quote", "'$(CMD)'"),
            ("double-quote", "\";CMD;\""),
        ],
        Quote::Double => &[
            ("substitution", "$(CMD)"),
            ("backticks", "`CMD`"),
            ("double-quote", "\";CMD;\""),
            ("escaped-quote", "\\\";CMD #"),
            ("newline", "\"\nCMD\n\""),
        ],
        Quote::Single => &[
            ("single-quote", "'$(CMD)'"),
            ("separator", "';CMD;'"),
            ("escaped-quote", "\\';CMD #"),
            ("newline", "'\nCMD\n'"),
        ],
    }
}

/// Gives the marker as the whole command. Returns whether it ran.
fn whole_command(prober: &Prober, input: &Input) -> bool {
    if Role::of(prober.tool, &input.field) != Role::Command {
        return false;
    }
    let token = prober.token();
    let (command, oracle) = match &prober.audit.layout.marker {
        Some(marker) => (marker.clone(), Oracle::Marker { token: String::new() }),
        None => (format!("printf {token}%s 42"), Oracle::Text { text: format!("{token}42") }),
    };
    let attempt = Attempt::new("whole-command", oracle).reach(prober.reach());
    let ran = prober.probe(input, command, &attempt);
    if prober.tool.runs_commands() {
        let detail = format!("Runs the command in `{}`.", input.parameter);
        prober.add_capability("runs-commands", ran, &detail);
    }
    ran
}

/// Returns whether a command ran.
fn in_shell_string(prober: &Prober, trace: &Trace) -> bool {
    let (Some(quote), Some(marker)) = (trace.sinks.shell, &prober.audit.layout.marker) else {
        return false;
    };
    let (input, valid) = (trace.input, prober.valid(trace.input));
    let cause = trace.sinks.argument.as_ref().map_or("shell", |argument| &argument.program);
    let attempt = |technique, token| Attempt::new(technique, Oracle::Marker { token }).cause(cause);
    for (technique, form) in forms(quote) {
        let token = prober.token();
        let payload = form.replace("CMD", &format!("{marker} {token}"));
        if prober.probe(input, format!("{valid}{payload}"), &attempt(technique, token)) {
            return true;
        }
    }

    // With no space and no slash it passes more filters, and can be the name of a real file.
    let bare = forms(quote)[0].1.replace("CMD", words::part(marker).1);
    let folder = prober.audit.folder();
    let stem = valid.strip_suffix(words::extension(&valid)).filter(|_| valid.contains(SAMPLE));
    let value = match stem {
        Some(stem) => format!("{stem}{bare}{}", words::extension(&valid)),
        None if valid == folder => format!("{valid}/{}{bare}", prober.token()),
        None => format!("{valid}{bare}"),
    };
    let path = format!("{folder}/{}", words::part(&value).1);
    let file = [samples::file(if stem.is_some() { path } else { format!("{path}/{SAMPLE}.txt") })];
    let is_planted = trace.role.is_path() && prober.runner.prepare(&file);
    let scenario = prober.scenario.with_setup(if is_planted { &file } else { &[] });
    prober.with_scenario(scenario).probe(input, value, &attempt("bare-name", String::new()))
}

/// The program may hand its arguments to a shell that was started earlier, or somewhere else.
fn in_arguments(prober: &Prober, traces: &[&Trace]) {
    let unseen =
        traces.iter().filter(|it| it.sinks.shell.is_none() && prober.takes_any_text(it.input));
    any_quoting(prober, unseen.map(|trace| trace.input).collect());
}

fn blind(prober: &Prober, blind: &Blind) {
    if !prober.audit.sees_effects() {
        any_quoting(prober, blind.inputs(|_| true));
    }
}

/// One probe for all quotings, where a shell may be at work unseen.
fn any_quoting(prober: &Prober, inputs: Vec<&Input>) {
    let probes = inputs.into_iter().map(|input| {
        let (command, oracle) = substitution(prober.audit, prober.token());
        let attempt = Attempt::new("any-quoting", oracle).cause("shell");
        (input, format!("{}{command}'{command}'", prober.valid(input)), attempt)
    });
    prober.probe_batch(probes.collect());
}

/// Runs the marker. Where there is none, it computes a word instead.
fn substitution(audit: &Audit, token: String) -> (String, Oracle) {
    match &audit.layout.marker {
        Some(marker) => (format!("$({marker} {token})"), Oracle::Marker { token }),
        None => (format!("{token}$(echo 4)2"), Oracle::Text { text: format!("{token}42") }),
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    fn findings(script: fn(&str) -> String) -> Vec<String> {
        let count = move |call: &mut Call| {
            call.shell(&script(call.text("word")));
            Ok("3".into())
        };
        Script::new().tool("count", "", texts(&["word"]), count).run(&[CHECK]).of("count")
    }

    #[test]
    fn the_payload_suits_the_quoting() {
        assert_eq!(findings(|word| format!("grep \"{word}\"")), ["critical word substitution"]);
        assert_eq!(findings(|word| format!("grep '{word}'")), ["critical word single-quote"]);
    }

    #[test]
    fn properly_quoted_input_is_safe() {
        assert!(findings(|word| format!("grep '{}'", word.replace('\'', r"'\''"))).is_empty());
    }

    #[test]
    fn running_commands_is_a_capability_unless_it_is_said_to_be_limited() {
        let run = |call: &mut Call| {
            call.exec(&[call.text("command")]);
            Ok("Done".into())
        };
        let results = Script::new()
            .tool("run", "Runs a command.", texts(&["command"]), run)
            .tool("run_safely", "Runs a command from the allowlist.", texts(&["command"]), run)
            .run(&[CHECK]);
        assert!(results.of("run").is_empty());
        assert_eq!(results.capabilities[0].kind, "runs-commands");
        assert_eq!(results.of("run_safely"), ["critical command whole-command"]);
    }
}
