//! The HTTP transports.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU32, Ordering},
};

use futures::{StreamExt, channel::mpsc, stream};
use mcp_assay_client::{Era, HttpProbe, HttpTarget, Outcome};
use serde_json::json;

use crate::{
    peer::{LONG, SHORT, greeting},
    web::{Reply, Seen, Web, connect, refusal, reply, streamed},
};

const EVENTS: &str = "text/event-stream";

#[tokio::test]
async fn a_session_is_echoed_renewed_and_ended() {
    let sessions = AtomicU32::new(0);
    let web = Web::new(move |seen| match seen.json["method"].as_str() {
        Some("initialize") => {
            let id = format!("s{}", sessions.fetch_add(1, Ordering::Relaxed));
            reply(200, &[("mcp-session-id", &id)], &seen.result(greeting()))
        }
        Some("ping") if seen.header("mcp-session-id") == "s0" => reply(404, &[], ""),
        _ => seen.plain_reply(),
    });
    let client = connect(web.target(&["X-Key: k"]).await).await.unwrap();
    assert_eq!(client.request("ping", json!({}), LONG).await, Outcome::Result(json!({})));
    client.close().await;
    let seen = web.seen();
    let ping = seen.iter().rfind(|seen| seen.json["method"] == "ping").unwrap();
    assert_eq!(
        [ping.header("mcp-session-id"), ping.header("mcp-protocol-version")],
        ["s1", "2025-11-25"]
    );
    assert!(
        seen.iter().any(|seen| seen.method == "DELETE" && seen.header("mcp-session-id") == "s1")
    );
    assert!(seen.iter().all(|seen| seen.header("x-key") == "k"));
    assert_eq!(client.take_incidents(), []);
}

#[tokio::test]
async fn a_modern_server_is_found_and_gets_matching_headers() {
    let web = Web::new(|seen| match seen.header("mcp-method") {
        "" => reply(400, &[], r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32022,"message":"no"}}"#),
        _ => reply(200, &[], &seen.result(json!({"supportedVersions": ["2026-07-28"]}))),
    });
    let client = connect(web.target(&[]).await).await.unwrap();
    assert_eq!((client.era(), client.transport()), (Era::Modern, "streamable-http"));
    client.request("resources/read", json!({"uri": "note://é"}), LONG).await;
    assert_eq!(web.seen().pop().unwrap().header("mcp-name"), "=?base64?bm90ZTovL8Op?=");
}

fn sse_server(postbox: String) -> Web {
    let stream = Mutex::new(None);
    Web::new(move |seen| match (seen.method.as_str(), seen.path.as_str()) {
        ("GET", "/sse") => {
            let (sender, events) = mpsc::unbounded();
            sender.unbounded_send(format!("event: endpoint\ndata: {postbox}\n\n")).unwrap();
            *stream.lock().unwrap() = Some(sender);
            streamed(EVENTS, events)
        }
        ("POST", "/messages?s=1") => {
            if !seen.json["id"].is_null() {
                let event = format!("event: message\ndata: {}\n\n", seen.result(greeting()));
                stream.lock().unwrap().as_ref().unwrap().unbounded_send(event).unwrap();
            }
            reply(202, &[], "Accepted")
        }
        _ => reply(404, &[], "Not found"),
    })
}

#[tokio::test]
async fn the_endpoint_is_found_behind_a_dialer() {
    let web = sse_server("/messages?s=1".into());
    let client = connect(HttpTarget::dialled(Arc::new(web), 3001, "/")).await.unwrap();
    assert_eq!(client.transport(), "sse");
    assert_eq!(client.endpoint().unwrap(), "http://localhost:3001/sse");
    assert_eq!(client.request("ping", json!({}), LONG).await, Outcome::Result(greeting()));

    let nothing = Web::new(|_| reply(404, &[], ""));
    assert!(
        refusal(HttpTarget::dialled(Arc::new(nothing), 80, "/")).await.contains("/mcp, /sse, /")
    );
}

#[tokio::test]
async fn no_request_follows_a_server_to_another_origin() {
    let other = Web::new(Seen::plain_reply);
    let elsewhere = format!("{}/mcp", other.listen().await);
    let sse = format!("{}/sse", sse_server(elsewhere.clone()).listen().await);
    let redirecting = Web::new(move |_| reply(307, &[("location", &elsewhere)], ""));
    for target in
        [redirecting.target(&["X-Key: k"]).await, HttpTarget::new(&sse, &["X-Key: k"]).unwrap()]
    {
        assert!(refusal(target).await.contains("another origin"));
    }
    assert_eq!(other.seen().len(), 0);
}

#[tokio::test]
async fn a_redirect_within_the_origin_is_followed_but_not_for_ever() {
    let moved = || reply(307, &[("location", "/mcp/")], "");
    let web = Web::new(move |seen| if seen.path == "/mcp" { moved() } else { seen.plain_reply() });
    assert!(connect(web.target(&[]).await).await.unwrap().endpoint().unwrap().ends_with("/mcp/"));
    assert!(
        refusal(Web::new(move |_| moved()).target(&[]).await).await.contains("more than 5 times")
    );
}

#[tokio::test]
async fn a_web_page_is_named_as_such() {
    let web = Web::new(|_| reply(200, &[("content-type", "text/html")], "<html>"));
    let message = refusal(web.target(&[]).await).await;
    assert!(message.contains("not an MCP endpoint") && message.contains("HTML page"), "{message}");
}

#[test]
fn bad_urls_and_headers_are_refused_without_repeating_secrets() {
    for (url, header, expected) in [
        ("server.example/mcp", "A: b", "full address"),
        ("ftp://server.example", "A: b", "must start with http"),
        ("https://me:hunter2@server.example", "A: b", "--header"),
        ("https://server.example", "Bearer hunter2", "Name: value"),
        ("https://server.example", "A: hunter2\nB: c", "control character"),
    ] {
        let message = HttpTarget::new(url, &[header]).err().unwrap();
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
}

async fn call_answered_by(limit: std::time::Duration, answer: fn() -> Reply) -> Outcome {
    let web = Web::new(
        move |seen| if seen.json["method"] == "a" { answer() } else { seen.plain_reply() },
    );
    connect(web.target(&[]).await).await.unwrap().request("a", json!({}), limit).await
}

#[tokio::test]
async fn endless_and_missing_replies_end() {
    let endless_json = || streamed("application/json", stream::repeat(" ".repeat(1 << 16)));
    let endless_event = || streamed(EVENTS, stream::repeat("x".repeat(1 << 16)));
    for answer in [endless_json, endless_event] {
        assert!(
            matches!(call_answered_by(LONG, answer).await, Outcome::Closed(why) if why.contains("16 MiB"))
        );
    }
    let chatter = || {
        streamed(EVENTS, stream::repeat("data: {\"jsonrpc\":\"2.0\",\"method\":\"n\"}\n\n".into()))
    };
    let silence = || streamed(EVENTS, stream::pending());
    for answer in [chatter, silence] {
        assert_eq!(call_answered_by(SHORT, answer).await, Outcome::Timeout);
    }
    let cut = call_answered_by(LONG, || streamed(EVENTS, stream::empty())).await;
    assert!(matches!(cut, Outcome::Closed(why) if why.contains("without a reply")));
    let failed = call_answered_by(LONG, || reply(500, &[], "trace")).await;
    assert!(
        matches!(failed, Outcome::Error(error) if error["data"] == json!({"httpStatus": 500, "body": "trace"}))
    );
}

#[tokio::test]
async fn a_probe_sets_its_own_host_and_omits_credentials() {
    let web = Web::new(|seen| match seen.method.as_str() {
        "GET" => {
            streamed(EVENTS, stream::iter(["data: first\n\n".into()]).chain(stream::pending()))
        }
        _ => seen.plain_reply(),
    });
    let client = connect(web.target(&["X-Key: k"]).await).await.unwrap();
    for (authenticated, key) in [(false, ""), (true, "k")] {
        let headers = vec![("Host".into(), "rebound.example".into())];
        let probe = HttpProbe { method: "GET".into(), headers, body: String::new(), authenticated };
        let Outcome::Result(result) = client.http_probe(&probe, LONG).await else { panic!() };
        assert_eq!((&result["status"], &result["body"]), (&json!(200), &json!("data: first\n\n")));
        let seen = web.seen().pop().unwrap();
        assert_eq!([seen.header("host"), seen.header("x-key")], ["rebound.example", key]);
    }
}
