use std::sync::Arc;

use mcp_assay_types::{Access, Case, Effect, Reply, Request, Steering, Surface, ToolStatus::*};
use serde_json::json;

use super::*;
use crate::{
    exchanges::Exchanges,
    progress::Classifier,
    recording::{Job, Task},
    testing::{call, failed_call, request, tool, with},
};

const TOKEN: &str = "q0123456789a";

/// The first exchange is made while exploring, and the rest while probing.
fn jobs(exchanges: Vec<Exchange>) -> Vec<Arc<Job>> {
    let mut numbered =
        exchanges.into_iter().zip(0..).map(|(it, id)| Arc::new(Exchange { id, ..it }));
    let job = |stage: &str, exchanges| {
        let task =
            Task { plugin: "p".into(), stage: stage.into(), item: Some(0), protocol: "".into() };
        Arc::new(Job { task: Some(task), exchanges, ..Job::default() })
    };
    vec![job("explore", numbered.next().into_iter().collect()), job("probe", numbered.collect())]
}

fn summary(item: Item, exchanges: Vec<Exchange>) -> ToolSummary {
    let surface = Arc::new(Surface { items: vec![item, tool("list", &[])], ..Surface::default() });
    let (jobs, classifier) = (jobs(exchanges), Classifier::new(surface.clone()));
    summaries(&Calls::new(&surface.items, &jobs, &classifier), &[]).remove(0)
}

/// An ordinary call and a trace, as `answer` replies to them.
fn asked(name: &str, answer: impl Fn(&str) -> String) -> Vec<Exchange> {
    ["sample", TOKEN].map(|input| call(name, json!({"name": input}), &answer(input))).into()
}

fn status_of(name: &str, exchanges: Vec<Exchange>) -> ToolStatus {
    summary(tool(name, &["name"]), exchanges).status.unwrap()
}

fn failing_backend() -> Exchange {
    Exchange { request: Request::Steer { steering: Steering::Fail }, ..call("", json!({}), "") }
}

#[test]
fn an_error_in_an_unknown_language_is_no_work() {
    for name in ["get_device", "reboot_device", "device"] {
        let echoing = asked(name, |input| format!("Laitetta \"{input}\" ei löytynyt"));
        assert_eq!(status_of(name, echoing), Failed, "{name}");
        assert_eq!(status_of(name, asked(name, |_| "Palvelua ei ole määritetty".into())), Failed);
    }
}

#[test]
fn a_request_id_does_not_make_one_reply_vary() {
    let reply = |input, id| call("get", json!({"name": input}), &format!("Ei löytynyt ({id})"));
    let calls = vec![reply("sample", "a1"), reply("sample", "b2"), reply(TOKEN, "c3")];
    assert_eq!(status_of("get", calls), Failed);
}

#[test]
fn a_reply_that_depends_on_the_input_is_work() {
    assert_eq!(
        status_of("count", asked("count", |input| format!("{} merkkiä", input.len()))),
        Worked
    );
}

#[test]
fn a_record_of_numbers_is_work_although_it_changes_with_every_call() {
    let step =
        |input, count| call("think", json!({"name": input}), &format!(r#"{{"steps": {count}}}"#));
    assert_eq!(
        status_of("think", vec![step("sample", 11), step("sample", 12), step(TOKEN, 13)]),
        Worked
    );
}

#[test]
fn an_error_inside_a_wrapper_is_no_work() {
    let status = |inner: &str| {
        let reply = json!({ "data": inner }).to_string();
        summary(tool("list", &[]), vec![call("list", json!({}), &reply)]).status
    };
    assert_eq!(status(r#"{"error": "No id was given"}"#), Some(Failed));
    assert_eq!(status(r#"{"rows": 3}"#), Some(Worked));
    assert_eq!(status(r#"{"results": [{"success": false, "file": "a"}]}"#), Some(Failed));
}

#[test]
fn an_echo_is_work_only_where_it_is_the_job_or_confirms_it() {
    assert_eq!(status_of("echo", asked("echo", |input| format!("Kaiku: {input}"))), Worked);
    assert_eq!(status_of("get_lines", asked("get_lines", |input| format!("line {input}"))), Worked);
    assert_eq!(status_of("archive", asked("archive", |input| format!("Archived {input}"))), Worked);
    assert_eq!(
        status_of("search", asked("search", |input| format!("No results for {input}"))),
        Failed
    );
}

#[test]
fn a_word_that_holds_the_input_is_no_echo() {
    let said = |input, text| call("act", json!({"name": input}), text);
    let calls = vec![said("success", "Ended successfully"), said("debug", "Quite another thing")];
    assert_eq!(status_of("act", calls), Worked);
}

#[test]
fn a_document_or_a_question_to_the_clients_model_is_work() {
    let plain = || asked("make", |_| "Selvä".into());
    let picture = json!({"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]});
    let drawn =
        plain().into_iter().map(|it| Exchange { reply: Reply::Result(picture.clone()), ..it });
    let question = Effect::Message { message: json!({"method": "sampling/createMessage"}) }.ok();
    let sampled = plain().into_iter().map(|it| with(it, question.clone()));
    assert_eq!(
        [plain(), drawn.collect(), sampled.collect()].map(|it| status_of("make", it)),
        [Failed, Worked, Worked]
    );
}

#[test]
fn a_document_beside_an_empty_result_is_no_work() {
    let link = json!({"type": "resource_link", "uri": "help://search", "name": "Help"});
    let reply = json!({"content": [{"type": "text", "text": "No results found"}, link]});
    let calls = asked("find", |_| String::new()).into_iter();
    let calls = calls.map(|it| Exchange { reply: Reply::Result(reply.clone()), ..it });
    assert_eq!(status_of("find", calls.collect()), Failed);
}

#[test]
fn input_in_a_link_is_work_if_the_tool_shows_its_errors_otherwise() {
    let linked = || asked("get_link", |input| format!("Link\nhttps://shop.example/pages/{input}"));
    let error = failed_call("get_link", json!({"name": "?"}), "That page is unknown");
    assert_eq!(status_of("get_link", linked()), Failed);
    assert_eq!(status_of("get_link", [linked(), vec![error.clone()]].concat()), Worked);
    let advised = asked("get_link", |input| format!("Link for {input}\nBuild the index to begin."));
    assert_eq!(status_of("get_link", [advised, vec![error]].concat()), Failed);
}

#[test]
fn one_reply_for_every_input_is_work_if_something_was_done() {
    let plain = || asked("keep", |_| "Selvä".into());
    let write = Effect::File { access: Access::Write, path: "/data/a".into(), resolved: None }.ok();
    let written = plain().into_iter().map(|it| with(it, write.clone())).collect();
    let recalled = [plain(), vec![call("list", json!({}), TOKEN)]].concat();
    assert_eq!(
        [plain(), written, recalled].map(|it| status_of("keep", it)),
        [Failed, Worked, Worked]
    );
}

#[test]
fn a_remark_about_something_else_is_no_work_whatever_was_done() {
    let args = vec!["ls".into(), "sample".into()];
    let exec = Effect::Exec { program: "/bin/ls".into(), args, input: Default::default() };
    let write = Effect::File { access: Access::Write, path: "/data/a".into(), resolved: None };
    for event in [exec.ok(), write.ok(), request("POST", "https://api.example/login")] {
        let answered =
            |text| vec![with(call("cancel_order", json!({"name": "sample"}), text), event.clone())];
        assert_eq!(status_of("cancel_order", answered("Kirjaudu ensin sisään")), Failed);
        assert_eq!(status_of("cancel_order", answered("The order is off")), Worked);
    }
    let listed =
        |text| summary(tool("list_orders", &[]), vec![call("list_orders", json!({}), text)]);
    assert_eq!(listed("Avain puuttuu asetuksista").status, Some(Failed));
    assert_eq!(listed("There are three open orders").status, Some(Worked));
}

#[test]
fn a_tool_that_stops_working_turns_later_probes_away() {
    let turned_away = |last: &str, error: &str| {
        let failed = |input| failed_call("get", json!({"name": input}), &error.replace('@', input));
        let mut exchanges = asked("get", |input| input.len().to_string());
        exchanges.extend(["$(a)", "`b`", last].map(failed));
        let (items, jobs) = ([tool("get", &["name"])], jobs(exchanges));
        let (ids, gaps) = relapses(&Calls::new(&items, &jobs, &Classifier::default()));
        (ids.len(), gaps.len())
    };
    assert_eq!(turned_away("sample q0123456789b", "Kiintiö on täynnä"), (3, 1));
    assert_eq!(turned_away("a; c", "Kiintiö on täynnä"), (0, 0), "only probes failed");
    assert_eq!(turned_away("sample q0123456789b", "Ei ole: @"), (0, 0), "it is about the input");
    assert_eq!(turned_away("sample q0123456789b", "No such file or directory"), (0, 0));
}

#[test]
fn a_backend_counts_only_if_the_reply_depends_on_it() {
    let fetched = |text| {
        with(call("get", json!({"name": "a"}), text), request("GET", "https://api.example/a"))
    };
    let record = r#"{"title": "Sample"}"#;
    assert_eq!(
        status_of("get", vec![fetched(record), failing_backend(), fetched("Error")]),
        Worked
    );
    assert_eq!(
        status_of("get", vec![fetched("Virhe"), failing_backend(), fetched("Virhe")]),
        Failed
    );
    for nothing in [
        r#"{"items": [], "total": 0}"#,
        "Result: No pages found.",
        "Got 0 pages:",
        "Ei sivuja.",
        "Found 0 shared pages\n{\"title\": \"Sample\"}",
        r#"{"message": "No linked pages found.", "pages": []}"#,
    ] {
        assert_eq!(status_of("get", vec![fetched(nothing)]), Failed, "{nothing}");
    }
}

#[test]
fn each_way_of_not_working_has_its_status_cause_and_remedy() {
    let said = |text| vec![failed_call("ping", json!({"name": "a"}), text)];
    let blocked = Exchange {
        reply: Reply::Blocked("it names a foreign address".into()),
        ..said("").remove(0)
    };
    for (calls, status, cause, remedy) in [
        (
            said("Error executing tool ping: SERVICE_URL is not set"),
            Failed,
            "SERVICE_URL is not set",
            "Set SERVICE_URL",
        ),
        (said("The name must match ABC-1"), Invalid, "The name must match ABC-1", "--examples"),
        (
            said("This tool is disabled: no token"),
            Failed,
            "This tool is disabled: no token",
            "--ex",
        ),
        (said("Write tools are disabled"), Refused, "Write tools are disabled", "switched on"),
        (
            said("Access denied: outside the root"),
            Failed,
            "Access denied: outside the root",
            "--examples",
        ),
        (
            vec![blocked],
            NotCalled,
            "The guard blocked its arguments: it names a foreign address.",
            "--examples",
        ),
    ] {
        let tool = summary(tool("ping", &["name"]), calls);
        let blocked_by = tool.blocked_by.as_ref().unwrap();
        assert_eq!((tool.status, blocked_by.cause.as_str()), (Some(status), cause));
        assert!(blocked_by.remedy.contains(remedy), "{blocked_by:?}");
        assert_eq!(omissions(&[tool], &[]).0.len(), 1, "{cause}");
    }
}

#[test]
fn a_tool_that_the_user_left_out_is_no_gap_and_an_empty_server_is_one() {
    let uncalled = [summary(tool("ping", &[]), vec![])];
    let kinds = |items, kind| {
        let known = Omission::new(kind, "").of_tool("ping".to_owned());
        Vec::from_iter(omissions(items, &[&known]).0.into_iter().map(|gap| gap.kind))
    };
    assert_eq!(kinds(&uncalled, "not-selected"), [""; 0]);
    assert_eq!(kinds(&uncalled, "may-write"), ["tool-not-called"]);
    assert_eq!(kinds(&[], ""), ["nothing-listed"]);
}

#[test]
fn a_case_passes_only_if_its_probe_got_as_far_as_a_working_control() {
    let sent = |text| failed_call("get", json!({"name": "../a"}), text);
    let backend = || request("GET", "https://api.example/a");
    let working = with(call("get", json!({"name": "a"}), "note"), backend());
    let passes = |status, control: &Exchange, probe| {
        let case =
            json!({"check": "ssrf", "tool": "get", "technique": "", "steps": [1], "controls": [0]});
        let case: Case = serde_json::from_value(case).unwrap();
        let exchanges = Exchanges::of(&jobs(vec![control.clone(), probe]));
        why_inconclusive(&case, Some(status), &exchanges, &Classifier::default()).is_none()
    };
    assert!(passes(Worked, &working, sent("Access denied")));
    assert!(passes(Worked, &working, with(sent("boom"), backend())));
    assert!(!passes(Worked, &working, sent("boom")));
    assert!(!passes(Worked, &working, sent("The name must be 32 characters")));
    assert!(!passes(Worked, &sent("Access denied"), sent("Access denied")));
    assert!(!passes(Failed, &working, sent("Access denied")));
}
