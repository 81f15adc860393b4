//! A call that a rate limit turns away is sent again, and counts only once it is let in.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::mock::{Mock, Request, Response};
use crate::support::Project;

/// The recorded calls of `list_notes`.
fn calls(server: &Mock) -> Vec<Value> {
    let (project, url) = (Project::new(), server.url());
    let run = project.run(["run", "--url", &url, "--tools", "list_notes", "--record", "calls"]);
    let recording = std::fs::read_to_string(project.path("calls")).expect(&run.stderr);
    let entries = recording.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let exchanges = entries.filter_map(|entry| entry["job"]["exchanges"].as_array().cloned());
    let calls: Vec<_> =
        exchanges.flatten().filter(|it| it["request"]["params"]["name"] == "list_notes").collect();
    assert!(!calls.is_empty());
    calls
}

fn sent(server: &Mock) -> usize {
    server.seen().iter().filter(|request| request.called_tool() == Some("list_notes")).count()
}

fn too_many(retry_after: &str) -> Response {
    Response::status(429).with("retry-after", retry_after)
}

#[test]
fn a_limit_that_lets_up_costs_no_call() {
    let counts: [AtomicUsize; 3] = Default::default();
    let server = Mock::start(move |request: &Request| {
        let methods = ["initialize", "tools/list", "tools/call"];
        let position = methods.iter().position(|method| request.json["method"] == *method);
        match position.map(|position| (position, counts[position].fetch_add(1, SeqCst))) {
            Some((_, 0)) => too_many("0"),
            Some((2, 1)) => request.text_result("Rate limit exceeded. Try again in 10 ms."),
            _ => request.answer(),
        }
    });
    let calls = calls(&server);
    assert_eq!(calls[0]["reply"]["value"]["content"][0]["text"], "No notes.");
    assert!(calls.iter().all(|call| call["extra"]["throttled"].is_null()), "{calls:#?}");
}

#[test]
fn a_limit_that_never_lets_up_is_waited_for_once_and_tests_nothing() {
    let server = Mock::start(|request: &Request| match request.called_tool() {
        Some(_) => {
            let said = json!([{"type": "text", "text": "Too many requests, retry after 0 s"}]);
            request.result(json!({"content": said, "isError": true}))
        }
        None => request.answer(),
    });
    let calls = calls(&server);
    assert_eq!(sent(&server), calls.len() + 6);
    for call in calls {
        assert_eq!(
            (&call["extra"]["throttled"], &call["reply"]["kind"]),
            (&json!(true), &json!("not-sent"))
        );
        assert!(call["reply"]["value"].as_str().unwrap().contains("Too many requests"), "{call}");
    }
}

#[test]
fn a_server_that_asks_for_an_hour_is_left_alone() {
    let server = Mock::start(|request: &Request| match request.called_tool() {
        Some(_) => too_many("3600"),
        None => request.answer(),
    });
    assert!(calls(&server).iter().all(|call| call["extra"]["throttled"] == true));
    assert_eq!(sent(&server), 1);
}
