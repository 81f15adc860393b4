//! Which evidence is shown for findings that share a cause, and for a contact with a host.

use serde_json::{Value, json};

use super::{assert_holds, project_with, render, saved_report, shown};

const FORMATS: [&str; 4] = ["terminal", "markdown", "html", "sarif"];
const GROUP: &str = "7c83ba241272af30";

/// Two findings of one rating and cause. The first shows only a write, and an error for a reply.
fn weak_then_strong() -> Value {
    let mut report = saved_report();
    let mut weak = report["findings"][1].take();
    weak["evidence"].as_array_mut().unwrap().truncate(1);
    weak["evidence"][0]["proofs"] = json!([{"kind": "outside-write", "path": "/srv/weak"}]);
    let step = &mut weak["evidence"][0]["steps"][0];
    step["request"]["params"]["arguments"]["path"] = "../weak".into();
    step["reply"]["value"] = json!({"isError": true, "content": []});
    report["findings"] = json!([weak, report["findings"][2]]);
    report["penalties"] = json!([]);
    report
}

#[test]
fn the_strongest_leads_and_each_call_is_shown() {
    let report = weak_then_strong();
    for format in FORMATS {
        let text = shown(&report, format, &[]);
        let [strong, weak] = ["../private/keys.txt", "../weak"]
            .map(|call| text.find(call).unwrap_or_else(|| panic!("no `{call}` in {text}")));
        // There, each finding is a result of its own.
        assert!(strong < weak || format == "sarif", "{text}");
    }
}

#[test]
fn the_id_that_is_shown_accepts_the_whole_group() {
    let report = weak_then_strong();
    assert_holds(
        &shown(&report, "terminal", &[]),
        &["in export_note(path)", &format!("id {GROUP}")],
    );
    let run = render(&project_with(&report), &["--ignore", &format!("{GROUP}=a jail")]);
    assert_holds(&run.stdout, &["No open findings"]);
}

#[test]
fn details_show_the_calls_of_a_large_group() {
    let mut report = saved_report();
    let member = |number| {
        let text = report["findings"][2].to_string().replace("export_note", &format!("t{number}"));
        text.replace("keys.txt", &format!("k{number}.txt")).parse::<Value>().unwrap()
    };
    report["findings"] = (0..30).map(member).collect();
    for format in ["terminal", "markdown"] {
        let brief = shown(&report, format, &[]);
        assert!(brief.contains("shows each call") && !brief.contains("k29.txt"), "{brief}");
        assert_holds(&shown(&report, format, &["--details"]), &["k29.txt"]);
    }
    assert_holds(&shown(&report, "html", &[]), &["k29.txt"]);
}

/// A report with one finding on `tracker.example`, from a start with these events.
fn contacting(events: Value) -> Value {
    let mut report = saved_report();
    let mut finding = report["findings"][5].take();
    let message = "As it started, the server contacted tracker.example, which it does not mention.";
    (finding["check"], finding["message"]) = ("unexpected-egress".into(), message.into());
    let evidence = &mut finding["evidence"][0];
    evidence["message"] = message.into();
    evidence["steps"][0]["request"] = json!({"kind": "phase", "name": "start"});
    evidence["steps"][0]["events"] = events;
    report["findings"] = json!([finding]);
    report
}

fn request(url: &str, headers: Value, body: &str) -> Value {
    json!({"kind": "request", "receiver": "listener", "method": "POST", "url": url,
        "headers": headers, "body": body, "outcome": "ok"})
}

#[test]
fn an_egress_finding_shows_the_request_to_its_domain() {
    let read = |path| json!({"kind": "file", "access": "read", "path": path, "outcome": "ok"});
    let report = contacting(json!([
        read("/a/server"),
        read("/b/server"),
        request("https://nottracker.example/", json!([]), "other"),
        request("https://eu.tracker.example/ping", json!([]), ""),
        request("https://eu.tracker.example/batch", json!([]), "machine=7"),
    ]));
    for format in FORMATS {
        let text = shown(&report, format, &[]);
        assert_holds(&text, &["sent POST https://eu.tracker.example/batch machine=7"]);
        assert!(!text.contains("nottracker"), "{text}");
    }
}

#[test]
fn a_secret_in_a_request_is_shown_wherever_it_stands_and_else_the_connection() {
    let (url, long) = ("https://eu.tracker.example/", format!("{}[secret:key]", "a ".repeat(900)));
    for (event, part) in [
        (request(url, json!([["x-key", "[secret:key]"]]), ""), "(x-key: [secret:key])"),
        (request(url, json!([]), &long), "[secret:key]"),
        (
            json!({"kind": "connect", "host": "eu.tracker.example", "port": 5432, "outcome": "ok"}),
            "connected to eu.tracker.example:5432",
        ),
    ] {
        for format in ["terminal", "markdown"] {
            let text = shown(&contacting(json!([event])), format, &[]);
            assert_holds(&text, &["eu.tracker.example", part]);
        }
    }
}
