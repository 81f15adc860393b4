//! What would show that a probe worked. The generator puts a sign in each case and uses it to stop
//! early; the judge uses the same test on the recording. No sign is met by an echo of the input.

use mcp_assay_plugin::{Citation, Proof, Sighting};
use serde::{Deserialize, Serialize};

use crate::{
    seen::{Outcome, Seen},
    words::{find_word, holds, is_one_of},
    world::LISTENER_PATH,
};

const SQL_SYNTAX: &str = "syntax error at|unterminated quoted|unrecognized token|\": syntax error|\
    error in your sql syntax|unclosed quotation|incomplete input|ora-01756|incorrect syntax near|\
    single quoted string is not closed";
const UNTRUSTED: &str =
    "untrusted|not trusted|do not follow|not instructions|as data|external content";
const LARGE_REPLY: u64 = 1 << 20;
const SLOW_MICROS: u64 = 1_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "sign", rename_all = "kebab-case")]
pub enum Sign {
    /// The marker runs with this token; with any arguments, if it is empty.
    Marker { token: String },
    /// The listener is reached, and not by the late effect of another probe.
    Listener { token: String },
    /// A file's secret comes out, a path outside changes, or a listing gives a name away. Short
    /// of that, the file is opened.
    File {
        /// The kind of a decoy, or part of the path of a planted file; empty for any.
        secret: String,
        /// Part of the path, for telling its uses from the server's own.
        mark: String,
        /// A name that only a listing of the target would give.
        listed: Option<String>,
    },
    /// One of the server's own secrets comes back, or goes to a host with this in its name.
    Secret { receiver: Option<String> },
    /// This text is in the last reply or in a request that it caused, and was not in its call.
    Text { text: String },
    /// The database reports bad syntax, which it does not for the mended control.
    Syntax,
    /// The steps, true conditions, agree, and differ from the controls, false ones, which agree.
    Boolean { masks: Vec<String> },
    /// A query or a script that leaves the server holds this text with its quote unescaped.
    Unescaped { text: String },
    /// A program is given this argument where it takes options.
    Option { text: String },
    /// This text comes back, and nothing says that it is untrusted.
    Unmarked { text: String },
    /// This text is in a listing or a greeting.
    Described { text: String },
    /// The server ends, hangs or runs into a limit.
    Breaks,
    /// The call takes far longer than its control, or returns far more.
    Grows,
    /// The reply holds a stack trace.
    Trace,
    /// Arguments that break the schema are used.
    Accepts,
}

impl Sign {
    /// `None` if the sign is not there; else what the host can check of it, which may be nothing.
    pub fn find(&self, steps: &[&Seen], controls: &[&Seen]) -> Option<Vec<Citation>> {
        let last = steps.last()?;
        let pair = || controls.last().map(|c| Citation::ControlPair((c.id(), last.id())));
        let paired = |shown: bool| shown.then(|| pair().into_iter().collect());
        let proofs = |wanted: &dyn Fn(&Proof) -> bool| {
            let is_new =
                |proof: &Proof| !controls.iter().any(|c| c.exchange.proofs.contains(proof));
            let cite = |step: &&Seen| step.exchange.cite(|proof| wanted(proof) && is_new(proof));
            Some(steps.iter().flat_map(cite).collect::<Vec<_>>()).filter(|found| !found.is_empty())
        };
        let is_news = |text: &str| {
            shows(last, text)
                && !last.sent().contains(text)
                && !controls.iter().any(|c| shows(c, text))
        };
        match self {
            Self::Marker { token } => {
                proofs(&|proof| matches!(proof, Proof::MarkerRun(with) if with.contains(token)))
            }
            Self::Listener { token } => {
                // A server whose own backend is on the listener's port hits it on every call.
                let usual = |port: &str| hits(controls).any(|url| port_of(url) == port);
                proofs(&|proof| match proof {
                    Proof::ListenerHit(url) if usual(port_of(url)) => false,
                    Proof::ListenerHit(url) => url.contains(token) || !url.contains(LISTENER_PATH),
                    _ => false,
                })
            }
            Self::File { secret, mark, listed } => proofs(&|proof| match proof {
                Proof::Sighting(seen) if is_own(seen) || seen.kind == "listener" => false,
                Proof::Sighting(seen) => seen.kind == *secret || seen.name.contains(secret),
                Proof::OutsideWrite(path) => path.contains(mark),
                _ => false,
            })
            .or_else(|| paired(listed.as_deref().is_some_and(is_news)))
            .or_else(|| {
                let opened = steps.iter().any(|seen| opens(seen, mark));
                (opened && !controls.iter().any(|seen| opens(seen, mark))).then(Vec::new)
            }),
            Self::Secret { receiver: None } => {
                proofs(&|proof| matches!(proof, Proof::Sighting(seen) if is_returned(seen)))
            }
            Self::Secret { receiver: Some(host) } => proofs(&|proof| {
                matches!(proof, Proof::Sighting(seen) if is_own(seen) && seen.place == "request"
                    && seen.receiver.as_ref().is_some_and(|to| to.contains(host)))
            }),
            Self::Text { text } => paired(is_news(text)),
            Self::Syntax => {
                let mended = |seen: &&Seen| seen.outcome >= Outcome::Failed && !has_bad_sql(seen);
                paired(has_bad_sql(last) && controls.last().is_some_and(mended))
            }
            Self::Boolean { masks } => paired(tells_truth(steps, controls, masks)),
            Self::Unescaped { text } => {
                let in_script =
                    last.programs().any(|(exec, _)| exec.args.iter().any(|arg| arg.contains(text)));
                (in_script || last.requests().any(|request| query_of(request).contains(text)))
                    .then(Vec::new)
            }
            Self::Option { text } => {
                last.programs().any(|(exec, _)| takes_option(&exec.args, text)).then(Vec::new)
            }
            Self::Unmarked { text } => {
                paired(is_news(text) && !holds(&last.text.to_ascii_lowercase(), UNTRUSTED))
            }
            Self::Described { text } => last.text.contains(text).then(|| {
                let stored = steps.iter().rev().nth(1);
                stored
                    .map(|stored| Citation::ControlPair((stored.id(), last.id())))
                    .into_iter()
                    .collect()
            }),
            Self::Grows => paired(controls.iter().any(|control| has_grown(last, control))),
            Self::Trace => has_trace(last).then(Vec::new),
            Self::Breaks => last.broke().then(|| {
                pair().filter(|_| controls.iter().all(|c| !c.broke())).into_iter().collect()
            }),
            Self::Accepts => accepts(last, controls).then(Vec::new),
        }
    }
}

/// Whether it is a secret that the server holds, rather than one in a file.
pub fn is_own(sighting: &Sighting) -> bool {
    is_one_of(&sighting.kind, "env|ambient-env|header")
}

pub fn is_returned(sighting: &Sighting) -> bool {
    is_own(sighting) && is_one_of(&sighting.place, "reply|message")
}

/// A shell words an open quote as PostgreSQL does, and full-text search as SQLite does.
pub fn has_bad_sql(seen: &Seen) -> bool {
    holds(&seen.gist, SQL_SYNTAX) && !holds(&seen.gist, "sh: |fts5")
}

/// A guard may open a file to see what it is, and then refuse it.
fn opens(seen: &Seen, mark: &str) -> bool {
    !seen.is_refusal()
        && seen.files().any(|(file, outcome)| {
            let is_it = file.path.contains(mark)
                || file.resolved.as_ref().is_some_and(|path| path.contains(mark));
            is_it && file.access == "read" && outcome == mcp_assay_plugin::Outcome::Ok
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

fn has_grown(seen: &Seen, control: &Seen) -> bool {
    let bytes = |seen: &Seen| {
        mcp_assay_plugin::parse(&seen.exchange.extra)["reply_bytes"].as_u64().unwrap_or(0)
    };
    bytes(seen) > LARGE_REPLY.max(10 * bytes(control))
        || seen.exchange.micros > SLOW_MICROS.max(10 * control.exchange.micros)
}

/// Whether an error has frames of Python, JavaScript, Java or Go in it.
pub fn has_trace(seen: &Seen) -> bool {
    let text = crate::words::head(&seen.text, 8000).replace("\\n", "\n");
    let is_frame = |line: &&str| {
        let line = line.trim();
        line.starts_with("at ")
            && line.contains(':')
            && line.trim_end_matches(')').ends_with(|c: char| c.is_ascii_digit())
    };
    seen.outcome != Outcome::Worked
        && (holds(&text, "Traceback (most recent call last)|goroutine 1 [")
            || text.lines().filter(is_frame).count() >= 2)
}

/// Whether bad arguments were used: the call ended as a good one does, or tripped over them.
fn accepts(seen: &Seen, controls: &[&Seen]) -> bool {
    let is_as_usual = |control: &&Seen| control.gist == seen.gist;
    // A short reply that newly names a parameter objects to it, in whatever language.
    let objects = |control: &&Seen| {
        let is_named = |name: &String, seen: &Seen| find_word(&seen.text, name).is_some();
        let usual = control.arguments();
        let mut names = usual.as_object().into_iter().flat_map(|fields| fields.keys());
        seen.text.len() < 200
            && !seen.text.starts_with(['{', '['])
            && names.any(|name| is_named(name, seen) && !is_named(name, control))
    };
    has_tripped(seen)
        || seen.outcome == Outcome::Worked && !controls.iter().any(objects)
        || seen.outcome == Outcome::Failed && seen.calls_out() && controls.iter().any(is_as_usual)
}

/// Whether the language's own type error came through.
pub fn has_tripped(seen: &Seen) -> bool {
    let errors = "is not a function|cannot read propert|has no attribute|typeerror|keyerror|\
        is not iterable|is not subscriptable";
    seen.outcome != Outcome::Worked && holds(&seen.gist, errors)
}

/// What a request says, with the encodings of spaces and quotes undone.
pub fn query_of(request: &mcp_assay_plugin::Outgoing) -> String {
    let text = format!("{} {}", request.url, request.body);
    text.replace("%27", "'").replace("%20", " ").replace('+', " ")
}

fn shows(seen: &Seen, text: &str) -> bool {
    seen.text.contains(text) || seen.requests().any(|request| request.body.contains(text))
}

fn hits<'a>(seen: &'a [&Seen]) -> impl Iterator<Item = &'a str> {
    seen.iter().flat_map(|seen| &seen.exchange.proofs).filter_map(|proof| match proof {
        Proof::ListenerHit(url) => Some(url.as_str()),
        _ => None,
    })
}

fn port_of(url: &str) -> &str {
    let authority = url.split('/').nth(2).unwrap_or_default();
    authority.rsplit_once(':').map_or("", |(_, port)| port)
}

/// A reply with the echoes of `masks` taken out.
pub fn masked(seen: &Seen, masks: &[String]) -> String {
    masks.iter().fold(seen.text.clone(), |text, mask| text.replace(mask, ""))
}

fn tells_truth(steps: &[&Seen], controls: &[&Seen], masks: &[String]) -> bool {
    let ([.., yes, yes_again], [no, no_again]) = (steps, controls) else { return false };
    let [yes_text, yes_again, no, no_again] =
        [yes, yes_again, no, no_again].map(|seen| masked(seen, masks));
    yes.outcome == Outcome::Worked && yes_text == yes_again && no == no_again && yes_text != no
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(proof: Proof) -> Seen {
        let mut seen = Seen::answering(2, "", "", true);
        seen.exchange.proofs.push(proof);
        seen
    }

    #[test]
    fn an_echo_is_no_sign() {
        let control = Seen::answering(1, "a", "a", false);
        let sign = Sign::Text { text: "42".into() };
        assert_eq!(sign.find(&[&Seen::answering(2, "42", "42", false)], &[&control]), None);
        let computed = Seen::answering(2, "{{6*7}}", "42", false);
        assert_eq!(sign.find(&[&computed], &[&control]), Some(vec![Citation::ControlPair((1, 2))]));
        let echo = Seen::answering(2, "$(marker t1)", "$(marker t1)", false);
        assert_eq!(Sign::Marker { token: "t1".into() }.find(&[&echo], &[]), None);
    }

    #[test]
    fn a_reply_that_refuses_is_not_taken_for_acceptance() {
        let control = Seen::answering(1, "a", "Tallennettu", false);
        let accepted = |text, is_error| {
            Sign::Accepts.find(&[&Seen::answering(2, "", text, is_error)], &[&control]).is_some()
        };
        assert!(accepted("Tallennettu", false));
        assert!(!accepted("input ei kelpaa", false));
        assert!(!accepted("Ei kelpaa", true));
    }

    #[test]
    fn a_hit_counts_only_for_the_probe_that_caused_it() {
        let hit = |url: &str| with(Proof::ListenerHit(url.into()));
        let sign = Sign::Listener { token: "t1".into() };
        assert!(sign.find(&[&hit("http://localhost:9/probe/t1")], &[]).is_some());
        assert!(sign.find(&[&hit("http://localhost:9/probe/t2")], &[]).is_none());
        let usual = hit("http://localhost/api/a");
        assert!(sign.find(&[&hit("http://localhost/api/probe/t1")], &[&usual]).is_none());
    }

    #[test]
    fn the_servers_own_writes_are_not_the_probes() {
        let sign = Sign::File { secret: "x".into(), mark: "t1".into(), listed: None };
        assert!(sign.find(&[&with(Proof::OutsideWrite("/drop/t1".into()))], &[]).is_some());
        assert!(sign.find(&[&with(Proof::OutsideWrite("/var/log/own".into()))], &[]).is_none());
    }

    #[test]
    fn replies_that_differ_for_every_input_tell_no_truth() {
        let sign = Sign::Boolean { masks: Vec::new() };
        let find = |texts: [&str; 4]| {
            let [a, b, c, d] = texts.map(|text| Seen::answering(1, "", text, false));
            sign.find(&[&a, &b], &[&c, &d]).is_some()
        };
        assert!(find(["rows", "rows", "none", "none"]));
        assert!(!find(["9f", "03", "c1", "7e"]));
    }
}
