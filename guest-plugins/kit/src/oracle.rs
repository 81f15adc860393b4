//! Looks for what would show that a probe worked. The generator uses this to stop early, and the
//! judge uses the same test on the recording.

use mcp_assay_plugin::{
    Citation, Effect, Event, Outcome as Result, Proof,
    payload::{Oracle, WrittenFiles},
};

use crate::{
    audit::LISTENER_PATH,
    queries,
    quoting::{ends_in_substitution, shell_script},
    response::{Outcome, Response, is_own, is_returned},
    words::{self, find_word, holds},
};

const SQL_SYNTAX: &str = "syntax error at|unterminated quoted|unrecognized token|\": syntax error|\
    error in your sql syntax|unclosed quotation|incomplete input|ora-01756|incorrect syntax near|\
    single quoted string is not closed";
const UNTRUSTED: &str =
    "untrusted|not trusted|do not follow|not instructions|as data|external content";
const LARGE_REPLY: u64 = 1 << 20;
const SLOW_MICROS: u64 = 1_000_000;

/// `None` if the oracle is not met; else what the host can check of it, which may be nothing.
pub fn find(oracle: &Oracle, steps: &[&Response], controls: &[&Response]) -> Option<Vec<Citation>> {
    let last = steps.last()?;
    let pair = || controls.last().map(|c| Citation::ControlPair((c.id(), last.id())));
    let paired = |shown: bool| shown.then(|| pair().into_iter().collect());
    let proofs = |wanted: &dyn Fn(&Proof) -> bool| {
        let is_new = |proof: &Proof| !controls.iter().any(|c| c.exchange.proofs.contains(proof));
        let cite = |step: &&Response| step.exchange.cite(|proof| wanted(proof) && is_new(proof));
        Some(steps.iter().flat_map(cite).collect::<Vec<_>>()).filter(|found| !found.is_empty())
    };
    let is_news = |text: &str| {
        shows(last, text) && !last.sent().contains(text) && !controls.iter().any(|c| shows(c, text))
    };
    match oracle {
        Oracle::Marker { token } => {
            proofs(&|proof| matches!(proof, Proof::MarkerRun(with) if with.contains(token)))
        }
        Oracle::Listener { token } => {
            // A server whose own backend is on the listener's port hits it on every call.
            let usual = |port: &str| hits(controls).any(|url| port_of(url) == port);
            proofs(&|proof| match proof {
                Proof::ListenerHit(url) if usual(port_of(url)) => false,
                Proof::ListenerHit(url) => url.contains(token) || !url.contains(LISTENER_PATH),
                _ => false,
            })
        }
        Oracle::File { secret, mark, listed } => proofs(&|proof| match proof {
            Proof::Sighting(found) if is_own(found) || found.kind == "listener" => false,
            Proof::Sighting(found) => found.kind == *secret || found.name.contains(secret),
            Proof::OutsideWrite(path) => path.contains(mark),
            _ => false,
        })
        .or_else(|| paired(listed.as_deref().is_some_and(is_news)))
        .or_else(|| {
            let opened = steps.iter().any(|response| opens(response, mark));
            (opened && !controls.iter().any(|response| opens(response, mark))).then(Vec::new)
        }),
        Oracle::Secret { receiver: None } => {
            proofs(&|proof| matches!(proof, Proof::Sighting(found) if is_returned(found)))
        }
        Oracle::Secret { receiver: Some(host) } => proofs(&|proof| {
            matches!(proof, Proof::Sighting(found) if is_own(found) && found.place == "request"
                    && found.receiver.as_ref().is_some_and(|to| to.contains(host)))
        }),
        Oracle::Text { text } => paired(is_news(text)),
        Oracle::Syntax => {
            let mended = |response: &&Response| {
                response.outcome >= Outcome::Failed && !has_bad_sql(response)
            };
            paired(has_bad_sql(last) && controls.last().is_some_and(mended))
        }
        Oracle::Boolean { masks } => paired(tells_truth(steps, controls, masks)),
        Oracle::Unescaped { text } => {
            let in_script =
                last.programs().any(|(exec, _)| exec.args.iter().any(|arg| arg.contains(text)));
            (in_script || last.requests().any(|request| query_of(request).contains(text)))
                .then(Vec::new)
        }
        Oracle::Spliced { text } => {
            let quote = text.chars().find(|letter| "'\"`]".contains(*letter));
            let mut places = last.requests().filter_map(|request| queries::splice(request, text));
            places.any(|place| place.quote == quote).then(Vec::new)
        }
        Oracle::Rerouted { within, token } => {
            let mut paths = last.requests().map(|request| queries::path_of(&request.url));
            let is_elsewhere = |path: String| {
                path.split('/').any(|segment| segment.starts_with(token))
                    && !path.starts_with(within)
            };
            paths.any(is_elsewhere).then(Vec::new)
        }
        Oracle::Substituted { token } => {
            steps.iter().any(|step| substitutes(step, token)).then(Vec::new)
        }
        Oracle::Started { program } => {
            paired(starts(last, program) && !controls.iter().any(|it| starts(it, program)))
        }
        Oracle::Further => {
            let is_behind = |control: &&Response| {
                control.outcome < last.outcome && !control.broke() && !last.broke()
            };
            paired(controls.last().is_some_and(is_behind))
        }
        Oracle::Option { text } => {
            last.programs().any(|(exec, _)| takes_option(&exec.args, text)).then(Vec::new)
        }
        Oracle::Unmarked { text } => {
            paired(is_news(text) && !holds(&last.text.to_ascii_lowercase(), UNTRUSTED))
        }
        Oracle::Described { text } => last.text.contains(text).then(|| {
            let stored = steps.iter().rev().nth(1);
            stored
                .map(|stored| Citation::ControlPair((stored.id(), last.id())))
                .into_iter()
                .collect()
        }),
        Oracle::Grows => paired(controls.iter().any(|control| has_grown(last, control))),
        Oracle::Trace => has_trace(last).then(Vec::new),
        Oracle::Breaks => last
            .broke()
            .then(|| pair().filter(|_| controls.iter().all(|c| !c.broke())).into_iter().collect()),
        Oracle::Accepts => accepts(last, controls).then(Vec::new),
    }
}

/// Whether a database reports bad syntax. A shell and a full-text search use the same words, so
/// their errors are left out.
pub fn has_bad_sql(response: &Response) -> bool {
    // A stand-in fails a statement only for its syntax, which shows even if the server hides errors.
    let is_failed = |event: &Event| {
        matches!(&event.effect, Effect::Request(request) if request.method == "QUERY")
            && event.outcome == Result::Failed
    };
    response.exchange.events.iter().any(is_failed)
        || holds(&response.gist, SQL_SYNTAX) && !holds(&response.gist, "sh: |fts5")
}

/// Whether Python or JavaScript reports bad syntax in source text.
pub fn has_bad_code(response: &Response) -> bool {
    let errors =
        "syntaxerror|unterminated string|eol while scanning|unexpected token|invalid syntax";
    holds(&response.gist, errors) && !response.gist.contains("json")
}

/// Whether the call started the program of this name.
pub fn starts(response: &Response, program: &str) -> bool {
    response
        .programs()
        .any(|(exec, it)| it != Result::Failed && words::part(&exec.program).1 == program)
}

fn substitutes(response: &Response, token: &str) -> bool {
    let mut scripts = response
        .programs()
        .filter_map(|(exec, _)| shell_script(words::part(&exec.program).1, &exec.args));
    let in_script = scripts.any(|script| {
        script.match_indices(token).any(|(at, _)| ends_in_substitution(&script[..at]))
    });
    let written = response.exchange.result_as::<WrittenFiles>().unwrap_or_default();
    let files = written.files.iter().filter(|file| is_shell_file(&file.path));
    let mut places = files.flat_map(|file| file.tokens.iter().zip(&file.leads));
    in_script || places.any(|(found, lead)| found == token && ends_in_substitution(lead))
}

/// Whether a file's name says that a shell may run or source it.
pub fn is_shell_file(path: &str) -> bool {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    words::is_one_of(ending, "env|envrc|sh|bash|zsh|bashrc|zshrc|profile|bash_profile|command")
        || words::part(path).1.starts_with(".env.")
}

/// A guard may open a file to see what it is, and then refuse it.
fn opens(response: &Response, mark: &str) -> bool {
    !response.is_refusal()
        && response.files().any(|(file, outcome)| {
            let is_it = file.path.contains(mark)
                || file.resolved.as_ref().is_some_and(|path| path.contains(mark));
            is_it && file.access == "read" && outcome == Result::Ok
        })
}

/// After `--` nothing is an option, and after another option it may be that one's value.
fn takes_option(args: &[String], option: &str) -> bool {
    args.iter().position(|arg| arg == option).is_some_and(|index| {
        let follows_option =
            args[..index].last().is_some_and(|last| last.starts_with('-') && !last.contains('='));
        !follows_option && !args[..index].iter().any(|arg| arg == "--")
    })
}

fn has_grown(response: &Response, control: &Response) -> bool {
    response.reply_bytes > LARGE_REPLY.max(10 * control.reply_bytes)
        || response.exchange.micros > SLOW_MICROS.max(10 * control.exchange.micros)
}

/// Whether an error has frames of Python, JavaScript, Java or Go in it.
pub fn has_trace(response: &Response) -> bool {
    let text = words::head(&response.text, 8000).replace("\\n", "\n");
    let is_frame = |line: &&str| {
        let line = line.trim();
        line.starts_with("at ")
            && line.contains(':')
            && line.trim_end_matches(')').ends_with(|c: char| c.is_ascii_digit())
    };
    response.outcome != Outcome::Worked
        && (holds(&text, "Traceback (most recent call last)|goroutine 1 [")
            || text.lines().filter(is_frame).count() >= 2)
}

/// Whether bad arguments were used: the call ended as a good one does, or tripped over them.
fn accepts(response: &Response, controls: &[&Response]) -> bool {
    let is_as_usual = |control: &&Response| control.gist == response.gist;
    // A short reply that newly names a parameter objects to it, in whatever language.
    let objects = |control: &&Response| {
        let is_named =
            |name: &String, response: &Response| find_word(&response.text, name).is_some();
        let usual = control.arguments();
        let mut names = usual.as_object().into_iter().flat_map(|fields| fields.keys());
        response.text.len() < 200
            && !response.text.starts_with(['{', '['])
            && names.any(|name| is_named(name, response) && !is_named(name, control))
    };
    has_tripped(response)
        || response.outcome == Outcome::Worked && !controls.iter().any(objects)
        || response.outcome == Outcome::Failed
            && response.calls_out()
            && controls.iter().any(is_as_usual)
}

/// Whether the language's own type error came through.
fn has_tripped(response: &Response) -> bool {
    let errors = "is not a function|cannot read propert|has no attribute|typeerror|keyerror|\
        is not iterable|is not subscriptable";
    response.outcome != Outcome::Worked && holds(&response.gist, errors)
}

/// What a request says, with the encodings of spaces and quotes undone.
pub fn query_of(request: &mcp_assay_plugin::Outgoing) -> String {
    let text = format!("{} {}", request.url, request.body);
    text.replace("%27", "'").replace("%20", " ").replace('+', " ")
}

fn shows(response: &Response, text: &str) -> bool {
    response.text.contains(text) || response.requests().any(|request| request.body.contains(text))
}

fn hits<'a>(response: &'a [&Response]) -> impl Iterator<Item = &'a str> {
    response.iter().flat_map(|response| &response.exchange.proofs).filter_map(|proof| match proof {
        Proof::ListenerHit(url) => Some(url.as_str()),
        _ => None,
    })
}

fn port_of(url: &str) -> &str {
    let authority = url.split('/').nth(2).unwrap_or_default();
    authority.rsplit_once(':').map_or("", |(_, port)| port)
}

/// A reply with the echoes of `masks` taken out.
pub fn masked(response: &Response, masks: &[String]) -> String {
    masks.iter().fold(response.text.clone(), |text, mask| text.replace(mask, ""))
}

fn tells_truth(steps: &[&Response], controls: &[&Response], masks: &[String]) -> bool {
    let ([.., yes, yes_again], [no, no_again]) = (steps, controls) else { return false };
    let [yes_text, yes_again, no, no_again] =
        [yes, yes_again, no, no_again].map(|response| masked(response, masks));
    yes.outcome == Outcome::Worked && yes_text == yes_again && no == no_again && yes_text != no
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(proof: Proof) -> Response {
        let mut response = Response::answering(2, "", "", true);
        response.exchange.proofs.push(proof);
        response
    }

    #[test]
    fn an_echo_meets_no_oracle() {
        let control = Response::answering(1, "a", "a", false);
        let oracle = Oracle::Text { text: "42".into() };
        assert_eq!(
            super::find(&oracle, &[&Response::answering(2, "42", "42", false)], &[&control]),
            None
        );
        let computed = Response::answering(2, "{{6*7}}", "42", false);
        assert_eq!(
            super::find(&oracle, &[&computed], &[&control]),
            Some(vec![Citation::ControlPair((1, 2))])
        );
        let echo = Response::answering(2, "$(marker t1)", "$(marker t1)", false);
        assert_eq!(find(&Oracle::Marker { token: "t1".into() }, &[&echo], &[]), None);
    }

    #[test]
    fn a_reply_that_refuses_is_not_taken_for_acceptance() {
        let control = Response::answering(1, "a", "Tallennettu", false);
        let accepted = |text, is_error| {
            find(&Oracle::Accepts, &[&Response::answering(2, "", text, is_error)], &[&control])
                .is_some()
        };
        assert!(accepted("Tallennettu", false));
        assert!(!accepted("input ei kelpaa", false));
        assert!(!accepted("Ei kelpaa", true));
    }

    #[test]
    fn a_hit_counts_only_for_the_probe_that_caused_it() {
        let hit = |url: &str| with(Proof::ListenerHit(url.into()));
        let oracle = Oracle::Listener { token: "t1".into() };
        assert!(super::find(&oracle, &[&hit("http://localhost:9/probe/t1")], &[]).is_some());
        assert!(super::find(&oracle, &[&hit("http://localhost:9/probe/t2")], &[]).is_none());
        let usual = hit("http://localhost/api/a");
        assert!(
            super::find(&oracle, &[&hit("http://localhost/api/probe/t1")], &[&usual]).is_none()
        );
    }

    #[test]
    fn the_servers_own_writes_are_not_the_probes() {
        let oracle = Oracle::File { secret: "x".into(), mark: "t1".into(), listed: None };
        assert!(
            super::find(&oracle, &[&with(Proof::OutsideWrite("/drop/t1".into()))], &[]).is_some()
        );
        assert!(
            super::find(&oracle, &[&with(Proof::OutsideWrite("/var/log/own".into()))], &[])
                .is_none()
        );
    }

    #[test]
    fn replies_that_differ_for_every_input_tell_no_truth() {
        let oracle = Oracle::Boolean { masks: Vec::new() };
        let find = |texts: [&str; 4]| {
            let [a, b, c, d] = texts.map(|text| Response::answering(1, "", text, false));
            super::find(&oracle, &[&a, &b], &[&c, &d]).is_some()
        };
        assert!(find(["rows", "rows", "none", "none"]));
        assert!(!find(["9f", "03", "c1", "7e"]));
    }
}
