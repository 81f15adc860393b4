//! Addresses and answers that lead nowhere. Each test would hang if its run were not bounded.

use std::{net::TcpListener, time::Duration};

use super::{
    audit, audit_with,
    mock::{Mock, Request, Response},
};
use crate::support::Project;

const STREAM: &str = "text/event-stream";
const PAUSE: Duration = Duration::from_millis(20);

#[test]
fn a_wrong_url_is_explained() {
    audit("server.example/mcp", &[]).assert_refused(&["not valid", "https://server.example/mcp"]);
    audit("ftp://server.example/", &[]).assert_refused(&["must start with http://"]);
    let lost = Mock::start(|_: &Request| Response::status(404));
    audit(&lost.url(), &[]).assert_refused(&["not an MCP endpoint", "404", "check the path"]);

    // The near end of a connection holds a port on which nothing listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let closed = format!("http://{}/mcp", held.local_addr().unwrap());
    audit(&closed, &[]).assert_refused(&["refused", "that the server is running"]);
}

#[test]
fn a_bad_certificate_is_refused_until_the_user_trusts_it() {
    let (server, certificate) = Mock::start_tls(Request::answer);
    audit(&server.url(), &[]).assert_refused(&["certificate", "SSL_CERT_FILE"]);
    assert_eq!(server.seen().len(), 0);

    let project = Project::new();
    let file = project.write("authority.pem", certificate);
    let trusted = audit_with(&server.url(), &[], |run| _ = run.env("SSL_CERT_FILE", &file));
    assert_eq!(trusted.report()["target"]["name"], "notes");
}

#[test]
fn a_web_page_is_named_as_such() {
    let site = Mock::start(|_: &Request| Response::page("text/html", "<h1>Welcome</h1>"));
    audit(&site.url(), &[]).assert_refused(&["not an MCP endpoint", "an HTML page"]);
}

#[test]
fn a_handshake_that_never_ends_is_an_error() {
    let silent = Mock::start(|_: &Request| Response::silence());
    let chatty = Mock::start(|_: &Request| Response::endless(STREAM, ": still here\n\n", PAUSE));
    for server in [silent, chatty] {
        audit(&server.url(), &["--timeout", "1"]).assert_refused(&["in time", "--timeout"]);
    }
    let flood = Mock::start(|_: &Request| {
        Response::endless("application/json", &" ".repeat(1 << 20), Duration::ZERO)
    });
    audit(&flood.url(), &["--timeout", "60"]).assert_refused(&["16 MiB"]);
}

#[test]
fn a_call_that_never_ends_is_a_gap() {
    let endless = || Response::endless(STREAM, ": still here\n\n", PAUSE);
    for stall in [Response::silence, endless] {
        let server = Mock::start(move |request: &Request| match request.called_tool() {
            Some(_) => stall(),
            None => request.answer(),
        });
        let run =
            audit(&server.url(), &["--ci", "--timeout", "2", "--severity-threshold", "critical"]);
        assert_eq!(run.code, Some(3), "{run:#?}");
        assert!(run.report()["gaps"].to_string().contains("--timeout"), "{run:#?}");
    }
}

#[test]
fn no_request_follows_the_server_to_another_origin() {
    let other = Mock::start(Request::answer);
    let (moved, postbox) = (other.url(), format!("event: endpoint\ndata: {}\n\n", other.url()));
    let redirecting =
        Mock::start(move |_: &Request| Response::status(307).with("location", &moved));
    let pointing = Mock::start(move |request: &Request| match request.method.as_str() {
        "GET" => Response::endless(STREAM, &postbox, PAUSE),
        _ => Response::status(405),
    });
    for server in [redirecting, pointing] {
        let run = audit(&server.url(), &["--header", "Authorization: Bearer for-this-origin"]);
        run.assert_refused(&["another origin"]);
    }
    assert_eq!(other.seen().len(), 0);
}
