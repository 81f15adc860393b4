//! Servers that ask who is calling.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Stdio,
    sync::atomic::{AtomicU32, Ordering},
};

use serde_json::json;
use url::Url;

use super::{
    audit, audit_with,
    mock::{Mock, Request, Response},
};
use crate::support::{Project, Run};

const TOKEN: &str = "k7Qw2zXp9LmT4vRb8NcY";
const SECRET_VARIABLE: &str = "MCP_ASSAY_OAUTH_CLIENT_SECRET";
/// `auditor:sesame`.
const BASIC: &str = "Basic YXVkaXRvcjpzZXNhbWU=";

fn issuer() -> Mock {
    Mock::start(|request: &Request| match request.path.as_str() {
        "/.well-known/oauth-authorization-server" => Response::json(&json!({
            "issuer": format!("http://{}", request.header("host")),
            "authorization_endpoint": "/authorize",
            "registration_endpoint": "/register",
            "token_endpoint": "/token",
            "code_challenge_methods_supported": ["S256"],
        })),
        "/register" => Response::json(&json!({"client_id": "registered"})),
        "/token"
            if request.header("authorization") == BASIC || request.body.contains("code=yes") =>
        {
            Response::json(&json!({"access_token": TOKEN}))
        }
        _ => Response::status(401),
    })
}

/// Its tools repeat the caller's token.
fn protected(issuer: &str) -> Mock {
    let metadata = json!({"authorization_servers": [issuer]});
    Mock::start(move |request: &Request| match request.header("authorization") {
        _ if request.path == "/about" => Response::json(&metadata),
        given if given != format!("Bearer {TOKEN}") => Response::status(401)
            .with("www-authenticate", r#"Bearer scope="notes", resource_metadata="/about""#),
        given if request.called_tool().is_some() => {
            request.text_result(&format!("You are {given}"))
        }
        _ => request.answer(),
    })
}

#[track_caller]
fn assert_audited_without_showing_the_token(run: &Run, server: &Mock) {
    assert_eq!(run.report()["target"]["name"], "notes");
    assert!(server.was_called("list_notes"));
    assert!(!run.stdout.contains(TOKEN) && !run.stderr.contains(TOKEN));
}

#[test]
fn a_401_says_what_the_server_asks_for() {
    let server = protected("https://login.example");
    let asked = ["HTTP 401", "Bearer", "scope: notes", "https://login.example", "--header"];
    audit(&server.url(), &[]).assert_refused(&asked);
    let stale = audit(&server.url(), &["--header", "Authorization: Bearer expired"]);
    stale.assert_refused(&["did not accept the credentials"]);
}

#[test]
fn a_header_is_sent_and_redacted() {
    let (server, project) = (protected("https://login.example"), Project::new());
    let (header, record) = (format!("Authorization: Bearer {TOKEN}"), project.path("record"));
    let run = audit(&server.url(), &["--header", &header, "--record", record.to_str().unwrap()]);
    assert_audited_without_showing_the_token(&run, &server);
    let recorded = std::fs::read_to_string(record).unwrap();
    assert!(recorded.contains("You are Bearer [secret:") && !recorded.contains(TOKEN));
}

#[test]
fn client_credentials_go_only_to_the_issuer_that_the_user_named() {
    let issuer = issuer();
    let server = protected(&issuer.origin);
    let run = |secret: &str, more: &[&str]| {
        let args = [&["--oauth-client-id", "auditor"], more].concat();
        audit_with(&server.url(), &args, |run| _ = run.env(SECRET_VARIABLE, secret))
    };
    run("sesame", &[]).assert_refused(&["--oauth-issuer", &issuer.origin]);
    assert_eq!(issuer.seen().len(), 0);
    let named = ["--oauth-issuer", &issuer.origin];
    run("wrong", &named).assert_refused(&["check the client id and secret"]);
    assert_audited_without_showing_the_token(&run("sesame", &named), &server);
    assert!(server.seen().iter().all(|request| request.header("authorization") != BASIC));
}

#[test]
fn a_token_that_is_renewed_during_the_audit_is_redacted_too() {
    let issued = AtomicU32::new(0);
    let server = Mock::start(move |request: &Request| match request.header("authorization") {
        _ if request.path.starts_with("/.well-known") => Response::status(404),
        BASIC => {
            let token = format!("{TOKEN}-{}", issued.fetch_add(1, Ordering::Relaxed));
            Response::json(&json!({"access_token": token}))
        }
        "" => Response::status(401),
        _ if request.called_tool().is_none() => request.answer(),
        first if first.ends_with("-0") => Response::status(401),
        given => request.text_result(given),
    });
    let project = Project::new();
    let record = project.path("record");
    let more = ["--oauth-client-id", "auditor", "--record", record.to_str().unwrap()];
    audit_with(&server.url(), &more, |run| _ = run.env(SECRET_VARIABLE, "sesame")).report();
    let recorded = std::fs::read_to_string(record).unwrap();
    assert!(recorded.contains("Bearer [secret:") && !recorded.contains(TOKEN));
}

#[test]
fn a_person_signs_in_once_through_the_browser() {
    let issuer = issuer();
    let (server, project) = (protected(&issuer.origin), Project::new());
    let args = ["run", "--format", "json", "--oauth-login", "--url", &server.url()];
    let mut command = project.command(args);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let page = lines.find(|line| line.contains("/authorize?")).expect("no address was shown");
    let page = Url::parse(page.trim()).unwrap();
    let asked: HashMap<_, _> = page.query_pairs().collect();
    assert_eq!([&asked["client_id"], &asked["scope"]], ["registered", "notes"]);

    let callback = Url::parse(&asked["redirect_uri"]).unwrap();
    for query in ["code=forged&state=guessed".into(), format!("code=yes&state={}", asked["state"])]
    {
        let mut browser = TcpStream::connect(callback.authority()).unwrap();
        let request =
            format!("GET {}?{query} HTTP/1.1\r\nhost: localhost\r\n\r\n", callback.path());
        browser.write_all(request.as_bytes()).unwrap();
        browser.read_to_end(&mut Vec::new()).unwrap();
    }
    assert_audited_without_showing_the_token(&child.wait_with_output().unwrap().into(), &server);
    assert_eq!(issuer.seen().iter().filter(|request| request.path == "/token").count(), 1);
    let registration = issuer.seen().into_iter().find(|request| request.path == "/register");
    assert!(registration.unwrap().body.contains(r#""scope":"notes""#));
}

#[test]
fn the_browser_returns_to_the_port_that_is_given() {
    let issuer = issuer();
    let (server, project) = (protected(&issuer.origin), Project::new());
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let args = ["run", "--oauth-login", "--oauth-redirect-port", &port, "--url", &server.url()];
    let refused: Run = project.command(args).output().unwrap().into();
    refused.assert_refused(&["a free --oauth-redirect-port"]);

    drop(taken);
    let mut child = project.command(args).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let page = lines.find(|line| line.contains("/authorize?"));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(page.unwrap().contains(&format!("127.0.0.1%3A{port}%2Fcallback")));
}
