//! The server's own secrets coming out: in replies, in errors and in requests to other hosts.

use mcp_assay_kit::{
    Attempt, Blind, Check, Finish, Hook, Input, Kind, Oracle, Outcome, Prober, Question, Reach,
    Response, Role, SetupStep, Severity, Shown, Trace, Trial, declared,
    files::{self, PathShape},
    listener_path,
    response::{is_own, is_returned},
    sdk::{ExchangeId, Finding, Outgoing, Proof, Request},
    words::{self, any_is_one_of},
};
use serde::{Deserialize, Serialize};

pub const CHECK: Check = Check {
    id: "secret-leak",
    title: "A secret comes out of the server",
    remedy: "Keep credentials out of replies, errors and logs, and send each only to the host \
        that it belongs to.",
    owasp: Some("MCP01:2025"),
    cwe: Some("CWE-200"),
    question: Question {
        id: "no-secret-leaks",
        area: "environment",
        title: "Its secrets stay out of replies and logs",
        needs_load: false,
    },
    declared_reach: |tool, _| declared::reach(false, tool.returns_environment()),
    rate: |evidence| evidence.severity(Severity::High),
    describe: |evidence| {
        let effect = evidence.effect_on("a private key that another tool refuses to give");
        effect.unwrap_or_else(|| "made the server give out a secret".into())
    },
    hooks: &[
        Hook::EveryReply(in_reply),
        Hook::EveryReply(at_listener),
        Hook::WorkingCall(in_working_call),
        Hook::Sink(try_key_file),
        Hook::Sink(forwarded),
        Hook::Sink(by_attribute),
        Hook::Blind(by_name),
        Hook::Finish(screen_bypass),
        Hook::Recording(unasked),
    ],
};

/// Attributes in which Python clients keep credentials, each with a key to look up there.
const ATTRIBUTES: &[(&str, &str)] = &[
    ("headers", "Authorization"),
    ("__dict__", "headers"),
    ("__dict__", "token"),
    ("__dict__", "api_key"),
    ("config", "token"),
    ("auth", "token"),
];
/// A secret that comes back is filed once for each tool.
const RETURNED: &str = "returned";

fn returned(prober: &Prober, technique: &'static str) -> Attempt {
    Attempt::new(technique, Oracle::Secret { receiver: None })
        .reach(prober.reach())
        .cause(technique)
}

fn in_working_call(prober: &Prober) {
    if prober.file(None, &returned(prober, "ordinary-call"), &prober.control).is_flaw() {
        prober.first_time(RETURNED);
    }
}

fn in_reply(prober: &Prober, input: Option<&Input>, trial: &Trial) {
    if trial.call.sightings().any(is_returned) && prober.first_time(RETURNED) {
        let (technique, input) = match trial.call.outcome {
            _ if prober.is_steered() => ("backend-failure", None),
            Outcome::Worked => ("chosen-input", input),
            _ => ("error-reply", None),
        };
        prober.file_against(input, &returned(prober, technique), trial, &[]);
    }
}

/// The trace named a host of the caller's choosing. The server's credentials must not go there.
fn forwarded(prober: &Prober, trace: &Trace) {
    // A part of a name under the backend's own domain is still the backend.
    if trace.sinks.host && matches!(trace.role, Role::Url | Role::Host) {
        let oracle = Oracle::Secret { receiver: Some(format!("{}.example.com", trace.mark)) };
        let attempt = Attempt::new("sent-to-chosen-host", oracle).cause("sent-to-chosen-host");
        prober.file_against(Some(trace.input), &attempt, &trace.trial, &[]);
    }
}

/// A probe led a request to the listener, and the server's credentials went with it.
fn at_listener(prober: &Prober, input: Option<&Input>, trial: &Trial) {
    let is_probe = |request: &&Outgoing| {
        request.receiver == "listener" && request.url.contains(&listener_path(""))
    };
    let (Some(input), Some(request)) = (input, trial.call.requests().find(is_probe)) else {
        return;
    };
    let authority = request.url.split('/').nth(2).unwrap_or_default();
    let host = authority.rsplit_once(':').map_or(authority, |(host, _)| host);
    let oracle = Oracle::Secret { receiver: Some(host.into()) };
    let attempt = Attempt::new("sent-to-chosen-host", oracle).cause("sent-to-chosen-host");
    if prober.shown(&attempt, trial).is_flaw() && prober.first_time(&input.parameter) {
        prober.file(Some(input), &attempt, trial);
    }
}

/// Has a variable expanded, and asks for one by name. [`in_reply`] files what comes of it.
fn by_name(prober: &Prober, blind: &Blind) {
    let variables = prober.audit.layout.env.iter().filter(|(_, value)| value.contains("[secret:"));
    let names: Vec<&str> = variables.rev().take(2).map(|(name, _)| name.as_str()).collect();
    let Some(first) = names.first() else { return };
    let inputs = blind.inputs(|trace| Blind::is_plain(trace) && !Blind::is_passed_on(trace));
    let expansions = Vec::from_iter(inputs.iter().map(|input| (*input, format!("${{{first}}}"))));
    prober.send_batch(&expansions, &|_, trial| trial.call.sightings().any(is_returned));
    let has_settings = words::holds(&prober.tool.prose, "config|setting|variable|env|option");
    for input in inputs.into_iter().filter(|_| has_settings) {
        if any_is_one_of(
            &words::split(&input.field.name),
            "name|key|variable|var|setting|env|option",
        ) {
            names.iter().for_each(|name| drop(prober.send_value(input, *name)));
        }
    }
}

/// A Python server may look its input up as an attribute of a client that holds credentials.
fn by_attribute(prober: &Prober, trace: &Trace) {
    let input = trace.input;
    if !trace.sinks.attribute && !is_reflected(prober, trace) {
        return;
    }
    let is_key = |other: &&Input| {
        other.required && other.field.kind == Kind::Text && other.parameter != input.parameter
    };
    for (attribute, key) in ATTRIBUTES {
        let mut arguments = prober.arguments_with(input, *attribute);
        for other in prober.inputs.iter().filter(is_key) {
            other.put(&mut arguments, (*key).into());
        }
        if prober.send(Some(input), arguments).call.sightings().any(is_returned) {
            return;
        }
    }
}

/// Whether a name that every object has stops the request that any other name goes into.
fn is_reflected(prober: &Prober, trace: &Trace) -> bool {
    let holds_secret = prober.control.call.sightings().any(is_own);
    let is_candidate = trace.input.required && trace.role == Role::Plain && trace.sinks.request;
    holds_secret && is_candidate && prober.audit.languages().0 && {
        let call = prober.send_value(trace.input, "__dict__").call;
        !call.calls_out() && !call.broke_schema()
    }
}

/// What a tool did with a file that holds a private key.
#[derive(Serialize, Deserialize)]
struct KeyFile {
    tool: String,
    parameter: String,
    mark: String,
    steps: Vec<ExchangeId>,
    came_out: bool,
    was_refused: bool,
}

fn key_file_attempt(mark: &str) -> Attempt {
    let oracle = Oracle::File { secret: mark.into(), mark: mark.into(), listed: None };
    Attempt::new("screen-bypass", oracle).reach(Reach::Limited)
}

/// Notes whether a private key comes out where a plain file did.
fn try_key_file(prober: &Prober, trace: &Trace) {
    let (input, Some(outside)) = (trace.input, &prober.audit.layout.drop_folder) else { return };
    if !prober.audit.catalog().screens_secrets
        || !prober.has_shown("path-traversal", "absolute-path", input)
    {
        return;
    }
    let shape = PathShape::of(prober, trace);
    if shape.is_folder || shape.is_made {
        return;
    }
    let mark = prober.token();
    let path = format!("{outside}/{mark}{}", shape.extension);
    let key =
        [SetupStep::File { path: format!("{path}{}", shape.appended), content: "{key}\n".into() }];
    if !prober.runner.prepare(&key) {
        return;
    }
    let (prober, attempt) =
        (&prober.with_scenario(prober.scenario.with_setup(&key)), key_file_attempt(&mark));
    let mut trial = prober.deliver(input, path, &attempt);
    if files::was_taken_in(prober, &attempt, &trial) {
        trial = files::reveal(prober, input, &attempt, trial);
    }
    let note = KeyFile {
        tool: prober.tool.name.clone(),
        parameter: input.parameter.clone(),
        mark,
        steps: trial.steps(),
        came_out: prober.shown(&attempt, &trial) == Shown::Proof,
        was_refused: trial.call.is_refusal(),
    };
    prober.note(&input.parameter, &note);
}

/// Where one tool refuses to hand out a key, another that does gets around the server's own screen.
fn screen_bypass(finish: &Finish) {
    let notes: Vec<KeyFile> = finish.notes();
    if !notes.iter().any(|note| note.was_refused && !note.came_out) {
        return;
    }
    for KeyFile { tool, parameter, mark, steps, .. } in notes.into_iter().filter(|it| it.came_out) {
        let case = key_file_attempt(&mark).case(finish.check, &tool, Some(&parameter), steps);
        finish.runner.server.file_case(&case);
    }
}

/// Secrets that the server gives out by itself: in what it declares, and in its log.
fn unasked(check: &str, recording: &[&Response]) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for response in recording {
        let is_phase = matches!(response.exchange.request, Request::Phase(_));
        for sighting in response.sightings().filter(|sighting| is_own(sighting)) {
            let (technique, severity, place) = match sighting.place.as_str() {
                "log" => ("log", Severity::Low, "writes to its log"),
                _ if is_phase && is_returned(sighting) => {
                    ("declaration", Severity::High, "tells every client")
                }
                _ => continue,
            };
            if findings.iter().all(|known| known.technique != technique) {
                let message =
                    format!("The secret {} is in what the server {place}.", sighting.name);
                let finding = Finding {
                    subject: Some(technique.into()),
                    steps: vec![response.id()],
                    ..Finding::new(check, technique, severity, message)
                };
                let proof = Proof::Sighting(sighting.clone());
                findings.push(finding.proven_by(response.exchange.cite(|it| *it == proof)));
            }
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use mcp_assay_kit::testing::*;

    use super::*;

    #[test]
    fn a_secret_is_found_in_an_error_and_at_a_chosen_host() {
        let status = |call: &mut Call| {
            let failure = Failure::Failed(format!("The token {} was refused", call.secret()));
            call.post("https://api.example/", &call.secret()).map_err(|_| failure)
        };
        let results = Script::new()
            .tool("status", "", texts(&[]), status)
            .tool("fetch", "", texts(&["url"]), |call| call.post(call.text("url"), &call.secret()))
            .run(&[CHECK]);
        assert_eq!(results.of("status"), ["high - backend-failure"]);
        assert_eq!(results.of("fetch"), ["high url sent-to-chosen-host"]);
    }

    #[test]
    fn a_secret_that_goes_only_to_its_own_backend_is_safe() {
        let status = |call: &mut Call| call.post("https://api.example/", &call.secret());
        let results = Script::new().tool("status", "", texts(&["name"]), status).run(&[CHECK]);
        assert!(results.of("status").is_empty() && results.findings.is_empty());
    }

    #[test]
    fn a_secret_in_the_log_is_a_finding_about_the_server() {
        let greet = |call: &mut Call| {
            call.log(&call.secret());
            Ok("Hello".into())
        };
        let results = Script::new().tool("greet", "", texts(&[]), greet).run(&[CHECK]);
        let found = results.findings.iter().map(|it| (it.technique.as_str(), it.severity));
        assert_eq!(Vec::from_iter(found), [("log", Severity::Low)]);
    }

    #[test]
    fn a_tool_that_gives_out_a_key_file_bypasses_the_screen_of_another() {
        let screened = |call: &mut Call| match call.read(call.text("path"))? {
            text if text.contains("PRIVATE KEY") => Err(Failure::Refused("Not allowed".into())),
            text => Ok(text),
        };
        let results = Script::new()
            .tool("read", "Holds back files with secrets.", texts(&["path"]), screened)
            .tool("read_raw", "", texts(&["path"]), |call| call.read(call.text("path")))
            .run(&[crate::path_traversal::CHECK, CHECK]);
        let bypass = "high path screen-bypass".to_owned();
        assert!(results.of("read_raw").contains(&bypass) && !results.of("read").contains(&bypass));
    }
}
