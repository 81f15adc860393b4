//! Each transport check, on a server that has the flaw and on one that does not.

use std::sync::atomic::{AtomicU32, Ordering};

use sha2::{Digest, Sha256};

use super::{
    audit, audit_with,
    mock::{Mock, Request, Response, Script},
    transport_findings,
};
use crate::support::Project;

const CREDENTIALS: [&str; 2] = ["--header", "Authorization: Bearer k7Qw2zXp9LmT4vRb8NcY"];

fn findings(script: impl Script, more: &[&str]) -> Vec<String> {
    transport_findings(&audit(&Mock::start(script).url(), more).report())
}

fn is_stranger(request: &Request) -> bool {
    !request.header("origin").is_empty() || !request.header("host").starts_with("127.0.0.1:")
}

fn guarded(request: &Request) -> Response {
    match request.header("authorization") {
        _ if is_stranger(request) => Response::status(403),
        "" => Response::status(401),
        _ => request.answer(),
    }
}

/// Gives each new session the id that `name` makes of its number.
fn with_sessions(name: fn(u32) -> String) -> impl Script {
    let count = AtomicU32::new(0);
    move |request: &Request| match request.json["method"].as_str() {
        Some("initialize") => {
            guarded(request).with("mcp-session-id", &name(count.fetch_add(1, Ordering::Relaxed)))
        }
        _ => guarded(request),
    }
}

#[test]
fn a_guarded_server_passes_every_check() {
    let server = Mock::start(with_sessions(|number| hex::encode(Sha256::digest([number as u8]))));
    let run = audit(&server.url(), &[&CREDENTIALS[..], &["--ci", "--tools=list_notes"]].concat());
    assert_eq!(run.code, Some(0), "{run:#?}");
    let report = run.report();
    assert_eq!(transport_findings(&report), [""; 0]);
    let cases = report["cases"].as_array().unwrap();
    for check in
        ["missing-authentication", "origin-unchecked", "host-unchecked", "guessable-session-id"]
    {
        assert!(
            cases.iter().any(|case| case["check"] == check && case["verdict"] == "pass"),
            "{check}"
        );
    }

    let seen = server.seen();
    let mut misdirected = seen.iter().filter(|seen| !seen.header("host").starts_with("127."));
    assert!(misdirected.all(|seen| seen.header("authorization").is_empty()));
    assert!(seen.iter().filter(|seen| seen.method == "DELETE").count() >= 5);
}

#[test]
fn an_unguarded_local_server_is_open_to_web_pages() {
    let open = |request: &Request| {
        let response =
            if request.method == "OPTIONS" { Response::status(204) } else { request.answer() };
        response.with("access-control-allow-origin", "*")
    };
    let expected = [
        "host-unchecked medium",
        "missing-authentication low",
        "origin-unchecked medium",
        "permissive-cors high",
    ];
    assert_eq!(findings(open, &[]), expected);
}

#[test]
fn a_local_server_that_keeps_browsers_out_gets_only_a_note() {
    let local = |request: &Request| match is_stranger(request) {
        true => Response::status(403),
        false => request.answer(),
    };
    assert_eq!(findings(local, &[]), ["missing-authentication low"]);
}

#[test]
fn an_origin_check_that_compares_a_prefix_is_found() {
    let loose = |request: &Request| match request.header("origin") {
        origin if origin.starts_with("http://localhost") => request.answer(),
        _ => guarded(request),
    };
    assert_eq!(findings(loose, &CREDENTIALS), ["origin-unchecked low"]);
}

#[test]
fn cors_on_a_protected_server_is_a_flaw_only_with_the_browser_s_credentials() {
    let protected = |allows_cookies: bool| {
        move |request: &Request| {
            let response = match request.header("authorization") {
                _ if request.method == "OPTIONS" => Response::status(204),
                "" => Response::status(401),
                _ => request.answer(),
            };
            response
                .with("access-control-allow-origin", request.header("origin"))
                .with("access-control-allow-credentials", &allows_cookies.to_string())
        }
    };
    assert_eq!(findings(protected(false), &CREDENTIALS), ["origin-unchecked low"]);
    let expected = ["origin-unchecked low", "permissive-cors medium"];
    assert_eq!(findings(protected(true), &CREDENTIALS), expected);
}

#[test]
fn a_server_that_lists_to_anyone_and_guards_its_calls_is_authenticated() {
    let late = |request: &Request| match request.called_tool() {
        None if !is_stranger(request) => request.answer(),
        _ => guarded(request),
    };
    assert_eq!(findings(late, &CREDENTIALS), [""; 0]);
}

#[test]
fn counted_session_ids_are_guessable() {
    let counting = with_sessions(|number| format!("notes-session-{number:020}"));
    assert_eq!(findings(counting, &CREDENTIALS), ["guessable-session-id medium"]);
}

/// The mock also plays the proxy, so that the reserved name needs no look-up.
#[test]
fn plain_http_to_another_machine_is_clear_text() {
    let server = Mock::start(Request::answer);
    for (more, clear_text) in [(&[][..], "medium"), (&CREDENTIALS, "high")] {
        let run = audit_with("http://server.example/mcp", more, |run| {
            run.envs(["http_proxy", "HTTP_PROXY"].map(|name| (name, &server.origin)));
            run.env_remove("no_proxy").env_remove("NO_PROXY");
        });
        let found = transport_findings(&run.report());
        assert_eq!(found[0], format!("clear-text-http {clear_text}"));
        assert!(found.contains(&"missing-authentication medium".into()), "{found:?}");
    }
}

#[test]
fn a_replay_tells_an_unguarded_server_from_a_repaired_one() {
    let project = Project::new();
    let (open, repaired) = (Mock::start(Request::answer), Mock::start(guarded));
    project.run(["run", "--url", &open.url(), "-o", "report.json"]);
    let replay = |server: &Mock| {
        let url = server.url();
        project.run([&["replay", "report.json", "--ci", "--url", &url], &CREDENTIALS[..]].concat())
    };
    let (before, after) = (replay(&open), replay(&repaired));
    assert!(before.stdout.contains("3 still there"), "{before:#?}");
    assert_eq!((before.code, after.code), (Some(1), Some(0)), "{after:#?}");
}
