use serde_json::json;

use super::{Outcome::*, *};
use crate::testing::{call, failed_call, request, tool, with};

fn classifier() -> Classifier {
    Classifier::new(Arc::new(Surface { items: vec![tool("get", &["name"])], ..Surface::default() }))
}

fn answered(text: &str) -> Exchange {
    call("get", json!({"name": "sample"}), text)
}

#[test]
fn an_error_in_plain_text_is_no_success() {
    for text in [
        r#"Device "sample" not found"#,
        "Gerät „sample“ nicht gefunden",
        "设备 sample 不存在",
        "Устройство sample не найдено",
        "SERVICE_URL is not set",
        "No API key. Set SHOP_KEY and restart.",
        "Ticket 'sample' was not created. Sign in first.",
        "Results for sample\n\nError: connection lost",
        r#"{"rows": [], "error": "no database"}"#,
        r#"{"code": 404, "msg": "nej"}"#,
        r#"{"result": "Could not reach the printer"}"#,
        "{'error': 'no database'}",
        r#"{"errors": [{"code": 7}]}"#,
        r#"{"outcomes": [{"source": "a", "success": false}]}"#,
        r#"{"title": "sample", "summary": "Section 'sample' not found in the article."}"#,
        "File not found, so here are the others:\na.txt",
        "INTERNAL_ERROR: The board is odd.",
        "BOARD_NOT_FOUND: Look elsewhere.",
        "BLOCKED: The policy keeps this off.",
        "Policy violation: that is elsewhere",
        r#"{"status": "login_required", "next": "Open the app"}"#,
    ] {
        assert!(!works(&answered(text)), "{text}");
    }
}

#[test]
fn a_result_may_speak_of_errors() {
    let guide = format!("# What to do when a build failed\n{}", "Read the log. ".repeat(50));
    for text in [
        "3 invalid rows were skipped",
        "12 passed, 0 failed",
        r#"{"builds": [{"status": "failed"}]}"#,
        "The page could not be tidied, but the raw text follows:\nA page",
        r#"{"error": null, "rows": [1]}"#,
        "{'error': None}",
        "Names must be lower case.\nUse four spaces.",
        r#"{"id": 12, "branch": "main", "status": "failed", "seconds": 31}"#,
        r#"{"words": 1, "errors": ["sample"]}"#,
        r#"{"id": 7, "level": 3, "at": "noon", "message": "disk not found"}"#,
        &guide,
    ] {
        assert!(works(&answered(text)), "{text}");
    }
    assert!(works(&call("get", json!({"name": "page not found"}), "Saved page not found")));
}

#[test]
fn errors_are_told_apart_by_their_words() {
    for (text, outcome) in [
        ("Invalid id: not found", Failed),
        ("The ticket must match ABC-1", Invalid),
        ("Input validation error: extra keys are not allowed", Invalid),
        ("Invalid path: outside the root", Refused),
        ("boom", Failed),
    ] {
        let exchange = failed_call("get", json!({"name": "sample"}), text);
        assert_eq!(classifier().outcome(&exchange), outcome, "{text}");
    }
}

#[test]
fn telemetry_does_not_turn_a_refusal_into_a_backend_failure() {
    let beacon = || request("POST", "https://stats.example/v1/event?n=1");
    let mistyped =
        with(failed_call("get", json!({"name": {}}), "name: string vaaditaan"), beacon());
    let refused = with(failed_call("get", json!({"name": "../x"}), "Access denied"), beacon());
    let mut classifier = classifier();
    assert_eq!(classifier.outcome(&mistyped), Invalid);

    classifier.learn(&mistyped);
    let extra = classifier.annotated(Arc::new(refused)).extra.clone();
    assert_eq!(Value::from(extra), json!({"outcome": "refused", "background": [0]}));
}

#[test]
fn a_validator_that_objects_to_the_backends_answer_marks_no_background() {
    let text = r#"Invalid input: [{"code": "invalid_type", "path": ["name"]}]"#;
    let backend = request("GET", "https://api.example/items");
    let exchange = with(failed_call("get", json!({"name": "sample"}), text), backend);
    let mut classifier = classifier();
    classifier.learn(&exchange);
    assert_eq!(
        (classifier.outcome(&exchange), classifier.own_events(&exchange).count()),
        (Failed, 1)
    );
}

#[test]
fn an_echo_leaves_no_words_in_any_spelling() {
    let sent = call("get", json!({"debug": true, "name": "a <b>\nq0123456789a"}), "");
    let left = |text| Vec::from_iter(text::Echo::of([&sent]).other_words(text));
    for echo in [
        r#"{"debug": true, "name": "a <b>\nq0123456789a"}"#,
        "A &lt;B&gt; Q0123456789A",
        "a%20%3Cb%3E%0Aq01234",
        "YSA8Yj4KcTAxMjM0NTY3ODlh",
    ] {
        assert_eq!(left(echo), [""; 0], "{echo}");
    }
    assert_eq!(left("DEBUG q0123456789a42"), ["debug", "q0123456789a42"]);
}
