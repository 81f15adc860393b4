//! Input that becomes an option in the argument list of another program.

use mcp_assay_kit::{
    Argument, Attempt, Check, Hook, Kind, Oracle, Outcome, Prober, Question, Reach, Role, Severity,
    Shown, Trace, Trial, Value, json, trace, words::is_one_of,
};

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
    describe: |evidence| match evidence.effect().filter(|_| evidence.proof.is_some()) {
        Some(effect) => format!("became an option of another program, and {effect}"),
        None => evidence.effect_or("reached another program as an option"),
    },
    hooks: &[Hook::Arguments(in_arguments)],
};

/// Programs, the subcommands that take the option (any, if empty), and a harmless option with an
/// effect that the host can see. `RUN` is the marker, `WRITE` a new file outside, `READ` a decoy,
/// and `URL` and `ADDRESS` are the listener.
const OPTIONS: &[(&str, &str, &str)] = &[
    (
        "git",
        "diff|log|show|rev-list|shortlog|blame|archive|format-patch|stash|reflog|diff-tree",
        "--output=WRITE",
    ),
    ("git", "clone|fetch|pull|ls-remote", "--upload-pack=RUN"),
    ("git", "push", "--receive-pack=RUN"),
    ("git", "rebase", "--exec=RUN"),
    ("git", "grep", "--open-files-in-pager=RUN"),
    ("git", "add|checkout|reset|restore|commit|rm", "--pathspec-from-file=READ"),
    ("git", "blame", "--contents=READ"),
    ("git", "init|clone", "--separate-git-dir=WRITE"),
    ("git", "config", "--file=WRITE"),
    ("kubectl|oc", "", "--server=URL"),
    ("helm", "", "--kube-apiserver=URL"),
    ("docker|podman", "", "--host=tcp://ADDRESS"),
    ("aws", "", "--endpoint-url=URL"),
    ("npm|npx|pnpm|yarn", "", "--registry=URL"),
    ("pip|pip3|uv", "", "--index-url=URL"),
    ("pip|pip3", "", "--log=WRITE"),
    ("curl", "", "-KREAD"),
    ("curl", "", "-DWRITE"),
    ("wget", "", "--output-file=WRITE"),
    ("ssh|scp|sftp", "", "-oProxyCommand=RUN"),
    ("rsync", "", "--log-file=WRITE"),
    ("tar", "", "--use-compress-program=RUN"),
    ("tar", "", "--files-from=READ"),
    ("zip", "", "--logfile-path=WRITE"),
    ("rg", "", "--pre=RUN"),
    ("fd|fdfind", "", "--exec=RUN"),
    ("sed", "", "--expression=wWRITE"),
    ("awk|gawk|mawk", "", "-fREAD"),
    ("date", "", "--file=READ"),
    ("file", "", "--files-from=READ"),
    ("wc|du", "", "--files0-from=READ"),
    ("dig", "", "-fREAD"),
    ("nmap", "", "-oNWRITE"),
    ("go", "", "-toolexec=RUN"),
    ("man", "", "--pager=RUN"),
    ("make", "", "--file=READ"),
    ("pytest", "", "--junitxml=WRITE"),
    ("yt-dlp|youtube-dl", "", "--batch-file=READ"),
    ("node", "", "--require=READ"),
    ("sort|shuf|psql|pandoc|semgrep", "", "--output=WRITE"),
];
/// Many other programs have this one.
const COMMON: &str = "--output=WRITE";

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

fn in_arguments(prober: &Prober, traces: &[&Trace]) {
    let mut rest = Vec::new();
    for trace in traces {
        let Some(argument) = &trace.sinks.argument else { continue };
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
        // A program that merely opened the file has not given it away.
        if prober.shown(&attempt, &trial) != Shown::Behaviour
            && prober.file(Some(trace.input), &attempt, &trial) == Shown::Proof
        {
            return true;
        }
        passed = passed.or(Some((option, trial)));
    }

    // The real program, had it been there, would have acted on an option that it is known to have.
    if let Some((option, trial)) = passed {
        let reach = if is_known && argument.is_stand_in { Reach::Unguarded } else { Reach::Minor };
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
        .find(|name| option.ends_with(name))?;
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
    Some((format!("{}{value}", option.strip_suffix(placeholder)?), oracle))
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
    fn input_after_two_dashes_is_safe() {
        assert!(findings(|branch| vec!["git", "log", "--", branch]).is_empty());
    }
}
