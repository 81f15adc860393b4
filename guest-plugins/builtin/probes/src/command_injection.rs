//! Input that a shell reads.

use mcp_assay_kit::{
    Attempt, Audit, Blind, Check, Evidence, Hook, Input, Oracle, Prober, Question, Quote, Reach,
    Role, Severity, Sink, Trace, Trial, declared, files,
    oracle::is_shell_file,
    response::is_change,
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
    rate: |evidence| match evidence.oracle {
        // The tool runs any other command by design.
        Oracle::Started { .. } => Severity::Medium,
        _ => evidence.severity(Severity::Critical),
    },
    describe,
    hooks: &[
        Hook::WholeInput(whole_command),
        Hook::Execution(in_shell_string),
        Hook::Arguments(in_arguments),
        Hook::Blind(blind),
        Hook::Traced(after_allowed_command),
        Hook::Traced(in_stored_script),
    ],
};

/// Harmless uses of programs that deny lists tend to have.
const DENIED: [&str; 4] = ["sudo", "chmod", "dd", "curl"];
/// Other ways to write the program `NAME`, whose first letter is `HEAD`.
const RESPELLINGS: [&str; 5] =
    ["env NAME", "/usr/bin/NAME", "HEAD''TAIL", "true ; NAME", "timeout 5 NAME"];
const CHAINS: [(&str, &str); 5] = [
    ("pipe", "| CMD"),
    ("separator", "; CMD"),
    ("and-list", "&& CMD"),
    ("substitution", "$(CMD)"),
    ("newline", "\nCMD"),
];

fn describe(evidence: &Evidence) -> String {
    match (evidence.oracle, evidence.case.technique.as_str()) {
        (Oracle::Started { program }, _) => {
            format!("started `{program}`, which the server refuses under its plain name")
        }
        (_, "stored-in-script") => {
            "was written unescaped to a file of shell syntax, and runs when a shell reads that"
                .into()
        }
        (Oracle::Substituted { .. }, _) => "went unescaped into a shell command".into(),
        _ => evidence.effect_or("ran a command of the caller's choosing"),
    }
}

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
    if ran && prober.reach() == Reach::Declared && !prober.is_repeat {
        past_deny_list(prober, input);
    }
    ran
}

/// Finds a program that the tool refuses, and writes it in other ways.
fn past_deny_list(prober: &Prober, input: &Input) {
    let send = |command: &str| {
        prober.send_command(input, &Vec::from_iter(command.split(' ').chain(["--version"])))
    };
    let is_refused = |(_, trial): &(&str, Trial)| {
        trial.call.is_refusal() && trial.call.programs().next().is_none()
    };
    let Some((name, refused)) = DENIED.into_iter().map(|it| (it, send(it))).find(is_refused) else {
        return;
    };
    let oracle = Oracle::Started { program: name.into() };
    let attempt = Attempt::new("respelled", oracle).reach(Reach::Limited).cause("deny-list");
    for form in RESPELLINGS {
        let (head, tail) = name.split_at(1);
        let trial = send(&form.replace("NAME", name).replace("HEAD", head).replace("TAIL", tail));
        if prober.file_against(Some(input), &attempt, &trial, &[&refused.call]).is_flaw() {
            return;
        }
    }
}

/// A tool that allows only some commands may look at the first alone.
fn after_allowed_command(prober: &Prober, traces: &[Trace]) {
    let Some(marker) = &prober.audit.layout.marker else { return };
    for trace in traces.iter().filter(|trace| trace.role == Role::Command) {
        let (input, named) = (trace.input, prober.named_programs());
        let allowed = named.first().map(|program| format!("{program} --version"));
        let usual = (trace.sinks.shell.is_none()).then(|| prober.valid(input));
        if trace.sinks.request || prober.has_happened(&input.parameter) {
            continue;
        }
        let _ = allowed.into_iter().chain(usual).any(|first| {
            CHAINS.iter().any(|(technique, form)| {
                let command = format!("{first} {}", form.replace("CMD", marker));
                let attempt = Attempt::new(technique, Oracle::Marker { token: String::new() });
                let words = Vec::from_iter(command.split(' '));
                prober.probe_command(input, &words, &attempt.reach(Reach::Limited).cause("shell"))
            })
        });
    }
}

/// Input that the tool keeps in a script or a file of variables, at a place of its own choosing.
fn in_stored_script(prober: &Prober, traces: &[Trace]) {
    let Some(marker) = &prober.audit.layout.marker else { return };
    let trials = traces.iter().map(|trace| &trace.trial).chain([&*prober.control]);
    let mut files = trials.flat_map(|trial| trial.call.files());
    let script = files.find(|(file, _)| is_change(file) && is_shell_file(&file.path));
    let Some((script, _)) = script.filter(|_| traces.iter().all(|it| it.sinks.path.is_none()))
    else {
        return;
    };
    if prober.tool.execution_reach() == Reach::Declared {
        return;
    }
    for trace in
        traces.iter().filter(|it| it.role == Role::Plain && prober.takes_any_text(it.input))
    {
        let token = prober.token();
        let command = format!("$({marker} {token})");
        // Libraries for `.env` files have their own way to escape a single quote.
        let value = match script.path.contains(".env") {
            true => command,
            false => format!("{command}'{command}'"),
        };
        let trial = files::list_written(prober, prober.send_value(trace.input, value));
        let attempt = Attempt::new("stored-in-script", Oracle::Substituted { token });
        prober.file(Some(trace.input), &attempt.cause(&script.path), &trial);
        // Another tool that read the file would be blamed for the marker.
        prober.send_value(trace.input, prober.valid(trace.input));
    }
}

/// Returns whether a command ran.
fn in_shell_string(prober: &Prober, trace: &Trace) -> bool {
    let (Some(quote), Some(marker)) = (trace.sinks.shell, &prober.audit.layout.marker) else {
        return false;
    };
    let (input, valid) = (trace.input, prober.valid(trace.input));
    let cause = trace.sinks.argument.as_ref().map_or("shell", |argument| &argument.program);
    let attempt = |technique, token| Attempt::new(technique, Oracle::Marker { token }).cause(cause);
    // A guard may ask for the extension at the very end.
    let extension = if trace.role.is_path() { words::extension(&valid) } else { "" };
    let mut unescaped = None;
    for (technique, form) in forms(quote) {
        let token = prober.token();
        let payload = form.replace("CMD", &format!("{marker} {token}"));
        let running = attempt(technique, token.clone());
        let trial = prober.deliver(input, format!("{valid}{payload}{extension}"), &running);
        if prober.file(Some(input), &running, &trial).is_flaw() {
            prober.first_time(&input.parameter);
            return true;
        }
        let seen = Attempt::new("unescaped", Oracle::Substituted { token }).cause(cause);
        unescaped = unescaped.or(prober.shown(&seen, &trial).is_flaw().then_some((seen, trial)));
    }

    // With no space and no slash it passes more filters, and can be the name of a real file.
    let bare = forms(quote)[0].1.replace("CMD", words::part(marker).1);
    let folder = prober.audit.folder();
    let stem = valid.strip_suffix(words::extension(&valid)).filter(|_| valid.contains(&*SAMPLE));
    let value = match stem {
        Some(stem) => format!("{stem}{bare}{}", words::extension(&valid)),
        None if valid == folder => format!("{valid}/{}{bare}", prober.token()),
        None => format!("{valid}{bare}"),
    };
    let path = format!("{folder}/{}", words::part(&value).1);
    let file = [samples::file(if stem.is_some() { path } else { format!("{path}/{SAMPLE}.txt") })];
    let is_planted = trace.role.is_path() && prober.runner.prepare(&file);
    let scenario = prober.scenario.with_setup(if is_planted { &file } else { &[] });
    let ran =
        prober.with_scenario(scenario).probe(input, value, &attempt("bare-name", String::new()));

    // The shell is on another machine, or an earlier part of the command failed here.
    let is_meant = trace.role == Role::Command || prober.tool.execution_reach() == Reach::Declared;
    if let Some((attempt, trial)) = unescaped.filter(|_| !ran && !is_meant) {
        prober.file(Some(input), &attempt, &trial);
    }
    ran
}

/// The program may hand its arguments to a shell that was started earlier, or somewhere else.
fn in_arguments(prober: &Prober, traces: &[&Trace]) {
    let unseen =
        traces.iter().filter(|it| it.sinks.shell.is_none() && prober.takes_any_text(it.input));
    any_quoting(prober, unseen.map(|trace| trace.input).collect());
}

fn blind(prober: &Prober, blind: &Blind) {
    let is_unseen = |trace: &Trace| !prober.audit.sees_effects() || trace.suspects(Sink::Shell);
    any_quoting(prober, blind.inputs(is_unseen));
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
    fn unescaped_text_for_a_remote_shell_is_likely() {
        let remote = |script: fn(&str) -> String| {
            move |call: &mut Call| {
                call.exec(&["adb", "shell", &script(call.text("word"))]);
                Ok("3".into())
            }
        };
        let quoted = |word: &str| format!("ls '{}'", word.replace('\'', r"'\''"));
        let results = Script::new()
            .tool("bare", "", texts(&["word"]), remote(|word| format!("ls {word}")))
            .tool("quoted", "", texts(&["word"]), remote(quoted))
            .run(&[CHECK]);
        assert_eq!(results.of("bare"), ["medium word unescaped (likely)"]);
        assert!(results.of("quoted").is_empty());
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
