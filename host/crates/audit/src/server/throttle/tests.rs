use serde_json::json;

use super::*;

const HOUR: Duration = Duration::from_secs(3600);
const UNTIMED: Throttled = Throttled { retry_after: None };

fn call(argument: &str) -> Request {
    let params = json!({"name": "search", "arguments": {"query": argument}});
    Request::Rpc { method: "tools/call".into(), params }
}

fn result(text: &str, is_error: bool) -> Reply {
    Reply::Result(json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
}

/// The wait in milliseconds, if the reply is throttled.
fn detect(reply: &Reply) -> Option<Option<u128>> {
    let throttled = Throttled::detect(&call("sample"), reply, &[], false)?;
    Some(throttled.retry_after.map(|wait| wait.as_millis()))
}

#[test]
fn a_limit_is_recognised_with_the_wait_that_it_names() {
    let http = json!({"code": -32000, "message": "HTTP 429", "data": {"httpStatus": 429, "retryAfter": 7}});
    let typed = json!({"code": -32029, "message": "RATE_LIMITED", "data": {"retryAfterMs": 250}});
    for (reply, wait) in [
        (Reply::Error(http), Some(7000)),
        (Reply::Error(typed), Some(250)),
        (Reply::Error(json!({"code": 429, "message": "Langsamer, bitte"})), None),
        (result("You have exceeded your rate limit. Try again in 2 minutes.", true), Some(120_000)),
        (result("Quota exceeded.", true), None),
        (result("Busy. Try again in 1 second.", true), Some(1000)),
        (result("Search failed: Too Many Requests", true), None),
        (result("Error: Rate limit exceeded, please wait 1.5s", false), Some(1500)),
        (result(r#"{"error": "rate limit reached", "retry_after": 3}"#, false), Some(3000)),
    ] {
        assert_eq!(detect(&reply), Some(wait), "{reply:?}");
    }
    let probe = Request::Http {
        method: "POST".into(),
        headers: Vec::new(),
        body: String::new(),
        authenticated: false,
    };
    let response = Reply::Result(json!({"status": 429, "headers": [["retry-after", "3600"]]}));
    let throttled = Throttled::detect(&probe, &response, &[], false);
    assert_eq!(throttled, Some(Throttled { retry_after: Some(HOUR) }));
}

#[test]
fn a_mention_a_guess_or_an_echo_is_no_limit() {
    for reply in [
        result("The API answers 429 Too Many Requests when you are rate limited.", false),
        result("Rate limit exceeded errors are explained in chapter 4.", false),
        result(&format!("Too many requests: {}", "a guide. ".repeat(50)), false),
        result(r#"{"rate_limited": false, "remaining": 429}"#, false),
        result("rate_limit must be a number", true),
        result("No such issue: 429", true),
        result("The search failed. The key may be wrong, or rate limited.", true),
    ] {
        assert_eq!(detect(&reply), None, "{reply:?}");
    }
    let echo = result("No page is called 'too many requests'", true);
    assert_eq!(Throttled::detect(&call("Too Many Requests"), &echo, &[], false), None);
}

#[test]
fn an_error_about_the_stand_ins_answer_is_no_limit() {
    let (method, url, headers, body) = Default::default();
    let events = [Effect::Request { receiver: Receiver::StandIn, method, url, headers, body }.ok()];
    for (text, backend_fails, expected) in [
        ("Rate limit exceeded. Retry after 5", true, false),
        ("Rate limit exceeded", false, false),
        ("Rate limit exceeded. Retry after 5", false, true),
    ] {
        let throttled = Throttled::detect(&call("a"), &result(text, true), &events, backend_fails);
        assert_eq!(throttled.is_some(), expected, "{text} {backend_fails}");
    }
}

/// The seconds that one call waits for a limit that never lets up.
fn wasted(backoff: &mut Backoff, tool: &str) -> u64 {
    let waits = (0..).map_while(|retries| backoff.next_wait(tool, UNTIMED, retries, HOUR));
    waits.sum::<Duration>().as_secs()
}

#[test]
fn a_wait_in_vain_is_paid_again_only_for_a_tool_that_has_worked_since() {
    let mut backoff = Backoff::default();
    assert_eq!(["a", "a", "b"].map(|tool| wasted(&mut backoff, tool)), [63, 0, 0]);
    for expected in [63, 63, 0] {
        backoff.note_success("b");
        assert_eq!(["a", "b", "b"].map(|tool| wasted(&mut backoff, tool)), [0, expected, 0]);
    }
}

#[test]
fn a_wait_too_long_to_sit_out_holds_the_tool_back_instead() {
    let mut backoff = Backoff::default();
    let asking = |seconds| Throttled { retry_after: Some(Duration::from_secs(seconds)) };
    assert_eq!(backoff.next_wait("a", asking(30), 0, HOUR).map(|wait| wait.as_secs()), Some(30));
    assert_eq!(backoff.next_wait("a", asking(30), 0, Duration::from_secs(20)), None);
    assert_eq!(backoff.next_wait("a", asking(600), 0, HOUR), None);
    assert_eq!(backoff.next_wait("a", asking(60), 2, HOUR), None);
    backoff.hold("a", asking(600), "why");
    assert_eq!((backoff.held("a"), backoff.held("b")), (Some("why".into()), None));
}
