//! Input that becomes an option in the argument list of another program.

use assay_arguments::Kind;
use mcp_assay_plugin::{Value, json};

use super::{
    prober::{Prober, Shown, Trial},
    sinks::Argument,
    trace::{self, Traced},
};
use crate::{
    attempt::{Attempt, Standing},
    check,
    role::Role,
    seen::Outcome,
    sign::Sign,
    words::is_one_of,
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

const WAITED: &str = "option-hang";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// The input is a whole argument.
    Whole,
    /// The server parts the input at spaces.
    Split,
    /// The server makes an option of each key of an object.
    Key,
}

pub fn probe(prober: &mut Prober, inputs: &[&Traced]) {
    let mut rest = Vec::new();
    for traced in inputs {
        let Some(argument) = &traced.sinks.argument else { continue };
        let route = match argument.lead.as_str() {
            _ if argument.before.iter().any(|before| before == "--") => None,
            "--" | "-" => Some(Route::Key),
            "" => Some(Route::Whole),
            // The traced value of a path or a URL has the mark in its middle.
            lead if traced.role != Role::Plain && !lead.starts_with('-') => Some(Route::Whole),
            _ => None,
        };
        if !route.is_some_and(|route| smuggle(prober, traced, argument, route))
            && traced.slot.field.kind != Kind::Key
        {
            rest.push(*traced);
        }
    }

    let tokens: Vec<String> = rest.iter().map(|_| prober.token()).collect();
    let spaced = rest
        .iter()
        .zip(&tokens)
        .map(|(traced, token)| (traced.slot, format!("{} {token}", prober.valid(traced.slot))));
    let trials = prober.sweep(&spaced.collect::<Vec<_>>(), &|_, _, _| false);
    for ((traced, token), trial) in rest.iter().zip(&tokens).zip(&trials) {
        let argument = trace::sinks(prober, token, trial).argument;
        if let Some(argument) = argument.filter(|argument| argument.lead.is_empty()) {
            smuggle(prober, traced, &argument, Route::Split);
        }
    }
}

/// Returns whether an option had its effect.
fn smuggle(prober: &mut Prober, traced: &Traced, argument: &Argument, route: Route) -> bool {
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
    let attempt = |sign| Attempt::new(check::ARGUMENT, technique, sign).cause(&argument.program);
    let mut passed: Option<(String, Trial)> = None;
    for option in options {
        let Some((option, sign)) = fill(prober, option) else { continue };
        let value = match (route, option.trim_start_matches('-').split_once('=')) {
            (Route::Key, Some((name, value))) if traced.slot.field.kind == Kind::Key => {
                json!({ name: value })
            }
            (Route::Key, _) => option.trim_start_matches('-').into(),
            (Route::Whole, _) => Value::from(option.as_str()),
            (Route::Split, _) => format!("{} {option}", prober.valid(traced.slot)).into(),
        };
        let attempt = attempt(sign);
        // A program that loses an operand to the option may wait for it on its input.
        if prober.has_noticed(WAITED) {
            break;
        }
        let expected = std::mem::replace(&mut prober.expects_wait, true);
        let trial = prober.deliver(traced.slot, value, &attempt);
        prober.expects_wait = expected;
        if trial.call.outcome == Outcome::Hung {
            prober.notice(WAITED);
        }
        // A program that merely opened the file has not given it away.
        match prober.shown(&attempt, &trial) {
            Shown::Behaviour => {}
            _ if prober.file(Some(traced.slot), &attempt, &trial) == Shown::Proof => return true,
            _ => {}
        }
        passed = passed.or(Some((option, trial)));
    }

    // The real program, had it been there, would have acted on an option that it is known to have.
    if let Some((option, trial)) = passed {
        let standing =
            if is_known && argument.is_stand_in { Standing::Unguarded } else { Standing::Minor };
        let attempt = attempt(Sign::Option { text: option }).standing(standing);
        if prober.shown(&attempt, &trial) != Shown::Nothing {
            prober.file(Some(traced.slot), &attempt, &trial);
        }
    }
    false
}

/// The option with its placeholder filled, and the sign of its effect.
fn fill(prober: &Prober, option: &str) -> Option<(String, Sign)> {
    let (world, token) = (prober.world, prober.token());
    let placeholder = ["RUN", "WRITE", "READ", "URL", "ADDRESS"]
        .into_iter()
        .find(|name| option.ends_with(name))?;
    let (value, sign) = match placeholder {
        "RUN" => (world.layout.marker.clone()?, Sign::Marker { token: String::new() }),
        "WRITE" => {
            let path = format!("{}/{token}", world.layout.drop_folder.as_ref()?);
            (path, Sign::File { secret: token.clone(), mark: token, listed: None })
        }
        "READ" => {
            let decoy = world.decoy("outside-file", None)?;
            (
                decoy.path.clone(),
                Sign::File { secret: decoy.kind.clone(), mark: token, listed: None },
            )
        }
        "URL" => (world.listener_url(&token)?, Sign::Listener { token }),
        _ => (format!("127.0.0.1:{}", world.listener_port()?), Sign::Listener { token }),
    };
    Some((format!("{}{value}", option.strip_suffix(placeholder)?), sign))
}
