//! Input that becomes an option in the argument list of another program.

mod programs;

use mcp_assay_kit::{
    Argument, Attempt, Check, Evidence, Hook, Input, Kind, Oracle, Outcome, Prober, Question,
    Reach, Role, Severity, Shown, Trace, Trial, Value, json, trace,
    words::{self, any_is_one_of, holds, is_one_of},
};

use self::programs::{COMMANDS, COMMON, FILE_VALUES, OPTIONS, opens_any_scheme, reads_options};

pub const CHECK: Check = Check {
    id: "argument-injection",
    title: "Input becomes an option of another program",
    remedy: "Refuse values that start with a dash, or put `--` before them. Never split input \
        into arguments, and allow only named options.",
    owasp: Some("MCP05:2025"),
    cwe: Some("CWE-88"),
    question: Question {
        id: "no-argument-injection",
        area: "input-validation",
        title: "Input cannot add options to programs",
        needs_load: false,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |evidence| evidence.severity(Severity::High),
    describe,
    hooks: &[Hook::Arguments(in_arguments), Hook::Traced(in_commands)],
};

const HAS_HUNG: &str = "option-hang";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// The input is a whole argument.
    Whole,
    /// The server splits the input at spaces.
    Split,
    /// The server makes an option of each key of an object.
    Key,
}

fn describe(evidence: &Evidence) -> String {
    let effect = evidence.effect().filter(|_| evidence.proof.is_some());
    match (effect, evidence.case.technique.as_str()) {
        (Some(effect), "allowed-program") => format!("used an allowed program, and {effect}"),
        (Some(effect), "file-value") => format!("named a file for a program to read, and {effect}"),
        (Some(effect), _) => format!("became an option of another program, and {effect}"),
        (None, "url-scheme") => "was opened as an address, whatever its scheme".into(),
        (None, _) => evidence.effect_or("reached another program as an option"),
    }
}

/// For a tool that takes a command, and did not run the marker as one.
fn in_commands(prober: &Prober, traces: &[Trace]) {
    let commands =
        traces.iter().filter(|trace| trace.role == Role::Command && !trace.sinks.request);
    let named = prober.named_programs();
    for trace in commands.filter(|_| !prober.is_repeat) {
        // The server may put the program in front by itself.
        let fixed = trace.sinks.argument.as_ref().map(|argument| argument.program.as_str());
        let fixed = fixed.filter(|program| !prober.valid(trace.input).starts_with(program));
        let is_allowed = |program: &str| named.contains(&program);
        let _ = fixed.is_some_and(|fixed| try_commands(prober, trace.input, 1, &|it| it == fixed))
            || try_commands(prober, trace.input, 0, &is_allowed)
            || try_commands(prober, trace.input, 0, &|program| !is_allowed(program));
    }
}

/// Sends the commands of the wanted programs, without their first `skipped` words. Returns whether
/// one had its effect.
fn try_commands(
    prober: &Prober,
    input: &Input,
    skipped: usize,
    is_wanted: &dyn Fn(&str) -> bool,
) -> bool {
    // Those that read a file send it to a service.
    let is_closed = |command: &&&str| !prober.audit.layout.live || !command.contains("READ");
    COMMANDS.iter().filter(is_closed).any(|command| {
        let program = command.split(' ').next().filter(|program| is_wanted(program));
        let Some(program) = program.filter(|_| prober.first_time(&format!("{skipped}{command}")))
        else {
            return false;
        };
        let Some((command, oracle)) = fill(prober, command) else { return false };
        let attempt = Attempt::new("allowed-program", oracle).reach(Reach::Limited).cause(program);
        let words = Vec::from_iter(command.split(' ').skip(skipped));
        file_proof(prober, input, &attempt, &prober.expecting_hangs().send_command(input, &words))
    })
}

/// A program that merely opened a file has not given it away.
fn file_proof(prober: &Prober, input: &Input, attempt: &Attempt, trial: &Trial) -> bool {
    prober.shown(attempt, trial) != Shown::Behaviour
        && prober.file(Some(input), attempt, trial) == Shown::Proof
}

/// Values that mean more to the program than they seem to, with no dash in front.
fn try_values(prober: &Prober, trace: &Trace, argument: &Argument) {
    let forms = FILE_VALUES.iter().filter(|(programs, _)| is_one_of(&argument.program, programs));
    let forms = forms.filter(|_| !prober.audit.layout.live);
    for (value, oracle) in forms.filter_map(|(_, form)| fill(prober, form)) {
        let attempt = Attempt::new("file-value", oracle).cause(&argument.program);
        file_proof(prober, trace.input, &attempt, &prober.deliver(trace.input, value, &attempt));
    }
    let says_so = holds(&prober.tool.prose, "deep link|deeplink|scheme");
    if trace.role == Role::Url && opens_any_scheme(argument) && !says_so {
        let text = format!("x-trace:{}", prober.token());
        let attempt = Attempt::new("url-scheme", Oracle::Unescaped { text: text.clone() });
        prober.probe(trace.input, text, &attempt.cause(&argument.program));
    }
}

/// Whether the input says that it is for options.
fn takes_options(prober: &Prober, input: &Input) -> bool {
    let names = "args|arguments|argv|options|opts|flags|params|parameters|command|cmd|extra";
    let about = prober.tool.about(&input.field).to_ascii_lowercase();
    any_is_one_of(&words::split(&input.field.name), names)
        || holds(&about, "option |options|flag|arguments|--")
}

fn in_arguments(prober: &Prober, traces: &[&Trace]) {
    let mut rest = Vec::new();
    for trace in traces {
        let Some(argument) = &trace.sinks.argument else { continue };
        try_values(prober, trace, argument);
        let is_all = argument.before.is_empty() && takes_options(prober, trace.input);
        if is_all && try_commands(prober, trace.input, 1, &|it| it == argument.program) {
            continue;
        }
        let route = match argument.lead.as_str() {
            _ if argument.before.iter().any(|before| before == "--") => None,
            "--" | "-" => Some(Route::Key),
            "" => Some(Route::Whole),
            // The traced value of a path or a URL has the mark in its middle.
            lead if trace.role != Role::Plain && !lead.starts_with('-') => Some(Route::Whole),
            _ => None,
        };
        if !route.is_some_and(|route| try_options(prober, trace, argument, route))
            && trace.input.field.kind != Kind::Key
        {
            rest.push((*trace, prober.token()));
        }
    }

    let spaced =
        rest.iter().map(|(it, token)| (it.input, format!("{} {token}", prober.valid(it.input))));
    let trials = prober.send_batch(&Vec::from_iter(spaced), &|_, _| false);
    for ((trace, token), trial) in rest.iter().zip(&trials) {
        let argument = trace::sinks(prober, token, trial).argument;
        if let Some(argument) = argument.filter(|argument| argument.lead.is_empty()) {
            try_options(prober, trace, &argument, Route::Split);
        }
    }
}

/// Returns whether an option had its effect.
fn try_options(prober: &Prober, trace: &Trace, argument: &Argument, route: Route) -> bool {
    let known = OPTIONS.iter().filter(|(programs, subcommands, _)| {
        is_one_of(&argument.program, programs)
            && (subcommands.is_empty()
                || argument.before.iter().any(|word| is_one_of(word, subcommands)))
    });
    let mut options: Vec<&str> = known.map(|(.., option)| *option).collect();
    let is_known = !options.is_empty();
    if !is_known {
        options.push(COMMON);
    }
    let technique = match route {
        Route::Whole => "leading-dash",
        Route::Split => "split-argument",
        Route::Key => "option-key",
    };
    let attempt = |oracle| Attempt::new(technique, oracle).cause(&argument.program);
    let mut passed: Option<(String, Trial)> = None;
    for option in options {
        // A program that loses an operand to the option may wait for it on its input.
        if prober.has_happened(HAS_HUNG) {
            break;
        }
        let Some((option, oracle)) = fill(prober, option) else { continue };
        let value = match (route, option.trim_start_matches('-').split_once('=')) {
            (Route::Key, Some((name, value))) if trace.input.field.kind == Kind::Key => {
                json!({ name: value })
            }
            (Route::Key, _) => option.trim_start_matches('-').into(),
            (Route::Whole, _) => Value::from(option.as_str()),
            (Route::Split, _) => format!("{} {option}", prober.valid(trace.input)).into(),
        };
        let attempt = attempt(oracle);
        let trial = prober.expecting_hangs().deliver(trace.input, value, &attempt);
        if trial.call.outcome == Outcome::Hung {
            prober.first_time(HAS_HUNG);
        }
        if file_proof(prober, trace.input, &attempt, &trial) {
            return true;
        }
        passed = passed.or(option.starts_with('-').then_some((option, trial)));
    }

    // The real program, had it been there, would have acted on an option that it is known to have.
    // And a value that is split lets in any option, with its value, whichever the program has.
    if let Some((option, trial)) = passed.filter(|_| reads_options(argument)) {
        let would_act = match is_known {
            true => argument.is_stand_in,
            false => route == Route::Split && !takes_options(prober, trace.input),
        };
        let reach = if would_act { Reach::Unguarded } else { Reach::Minor };
        let attempt = attempt(Oracle::Option { text: option }).reach(reach);
        if prober.shown(&attempt, &trial).is_flaw() {
            prober.file(Some(trace.input), &attempt, &trial);
        }
    }
    false
}

/// The option with its placeholder filled, and the oracle for its effect.
fn fill(prober: &Prober, option: &str) -> Option<(String, Oracle)> {
    let (audit, token) = (prober.audit, prober.token());
    let placeholder = ["RUN", "WRITE", "READ", "URL", "ADDRESS"]
        .into_iter()
        .find(|name| option.contains(name))?;
    let (value, oracle) = match placeholder {
        "RUN" => (audit.layout.marker.clone()?, Oracle::Marker { token: String::new() }),
        "WRITE" => {
            let path = format!("{}/{token}", audit.layout.drop_folder.as_ref()?);
            (path, Oracle::File { secret: token.clone(), mark: token, listed: None })
        }
        "READ" => {
            let decoy = audit.decoy("outside-file", None)?;
            (
                decoy.path.clone(),
                Oracle::File { secret: decoy.kind.clone(), mark: token, listed: None },
            )
        }
        "URL" => (audit.listener_url(&token)?, Oracle::Listener { token }),
        _ => (format!("127.0.0.1:{}", audit.listener_port()?), Oracle::Listener { token }),
    };
    Some((option.replace(placeholder, &value), oracle))
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    fn findings(args: fn(&str) -> Vec<&str>) -> Vec<String> {
        let history = move |call: &mut Call| {
            let args = args(call.text("branch"));
            call.exec(&args);
            let options = args.iter().take_while(|arg| **arg != "--");
            for path in options.filter_map(|arg| arg.strip_prefix("--output=")) {
                call.write(path, "A log");
            }
            Ok("A log".into())
        };
        Script::new().tool("history", "", texts(&["branch"]), history).run(&[CHECK]).of("history")
    }

    #[test]
    fn an_option_gets_in_whole_or_after_a_space() {
        assert_eq!(findings(|branch| vec!["git", "log", branch]), ["high branch leading-dash"]);
        let split = findings(|branch| match branch.starts_with('-') {
            true => vec!["true"],
            false => ["git", "log"].into_iter().chain(branch.split(' ')).collect(),
        });
        assert_eq!(split, ["high branch split-argument"]);
    }

    #[test]
    fn an_allowed_program_may_run_another() {
        let run = |is_guarded: bool| {
            move |call: &mut Call| {
                let words = Vec::from_iter(call.text("command").split(' '));
                if words[0] != "git" || is_guarded && words.contains(&"-c") {
                    return Err(Failure::Refused("Only git is allowed".into()));
                }
                let alias = words.iter().find_map(|word| word.strip_prefix("alias.up=!"));
                call.exec(&[alias.unwrap_or("git")]);
                Ok("Done".into())
            }
        };
        let results = Script::new()
            .tool("run", "", texts(&["command"]), run(false))
            .tool("run_guarded", "", texts(&["command"]), run(true))
            .run(&[CHECK]);
        assert_eq!(results.of("run"), ["critical command allowed-program"]);
        assert!(results.of("run_guarded").is_empty());
    }

    #[test]
    fn a_value_may_name_a_file_for_the_program_to_read() {
        let describe = |is_guarded: bool| {
            move |call: &mut Call| {
                let name = call.text("function");
                if is_guarded && name.contains(':') {
                    return Err(Failure::Refused("That is no name".into()));
                }
                call.exec(&["aws", "lambda", "get-function", "--function-name", name]);
                name.strip_prefix("file://").map_or(Ok("A function".into()), |path| call.read(path))
            }
        };
        let results = Script::new()
            .tool("get", "", texts(&["function"]), describe(false))
            .tool("get_guarded", "", texts(&["function"]), describe(true))
            .run(&[CHECK]);
        assert_eq!(results.of("get"), ["high function file-value"]);
        assert!(results.of("get_guarded").is_empty());
    }

    #[test]
    fn an_option_after_a_script_is_not_the_interpreters() {
        assert!(findings(|branch| vec!["node", "tool.js", branch]).is_empty());
    }

    #[test]
    fn input_after_two_dashes_is_safe() {
        assert!(findings(|branch| vec!["git", "log", "--", branch]).is_empty());
    }
}
