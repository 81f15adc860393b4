//! Each provider's wire format, against a local server.

mod mock;

use mcp_assay_model::{Answer, Failure};
use mock::{KEY, Mock, Step};
use serde_json::{Value, json};

const PROVIDERS: [&str; 8] = [
    "openai",
    "anthropic",
    "google",
    "fireworks",
    "alibaba",
    "llama.cpp",
    "ollama",
    "openai-compatible",
];
const GOOD: &str = r#"{"word":"yes"}"#;

fn schema() -> Value {
    json!({"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"], "additionalProperties": false})
}

/// A response that took 10 tokens in and 5 out.
fn saying(provider: &str, text: &str, cut_off: bool) -> Step {
    let stop = |whole, cut| if cut_off { cut } else { whole };
    Step::Send(
        200,
        match provider {
            "anthropic" => json!({
                "content": [{"type": "thinking", "thinking": "{}"}, {"type": "text", "text": text}],
                "stop_reason": stop("end_turn", "max_tokens"),
                "usage": {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 5},
            }),
            "google" => json!({
                "candidates": [{
                    "content": {"parts": [{"text": "{}", "thought": true}, {"text": text}]},
                    "finishReason": stop("STOP", "MAX_TOKENS"),
                }],
                "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 3, "thoughtsTokenCount": 2},
            }),
            _ => json!({
                "choices": [{"message": {"content": text, "refusal": null}, "finish_reason": stop("stop", "length")}],
                "usage": {"prompt_tokens": 10, "completion_tokens": 5},
            }),
        },
    )
}

async fn ask(mock: &Mock) -> Answer {
    mock.model.ask("Be brief.", "Well?", &schema(), false).await
}

#[tokio::test]
async fn a_good_answer_comes_back_with_its_cost() {
    for provider in PROVIDERS {
        let mock = Mock::start(provider, vec![saying(provider, GOOD, false)], &[]).await;
        assert_eq!(
            ask(&mock).await,
            Answer { value: Ok(json!({"word": "yes"})), tokens: 15 },
            "{provider}"
        );
        let usage = mock.model.usage();
        assert_eq!((usage.requests, usage.input_tokens, usage.output_tokens), (1, 10, 5));
    }
}

#[tokio::test]
async fn each_provider_gets_its_own_dialect() {
    let (chat, bearer) = ("/v1/chat/completions", "authorization");
    let format = "/response_format/json_schema/schema";
    let dialects = [
        (
            "openai",
            chat,
            bearer,
            json!({"/model": "gpt-6-luna", "/reasoning_effort": "none", format: schema(), "/max_tokens": null}),
        ),
        (
            "anthropic",
            "/v1/messages",
            "x-api-key",
            json!({"/model": "claude-haiku-4-5-20251001", "/max_tokens": 16384, "/output_config/format/schema": schema(), "/thinking": null}),
        ),
        (
            "google",
            "/v1beta/models/gemini-3.5-flash-lite:generateContent",
            "x-goog-api-key",
            json!({"/generationConfig/responseJsonSchema": schema(), "/generationConfig/thinkingConfig/thinkingLevel": "MINIMAL"}),
        ),
        (
            "fireworks",
            chat,
            bearer,
            json!({"/model": "accounts/fireworks/models/glm-5p3-flash", "/reasoning_effort": "medium", "/response_format": null}),
        ),
        (
            "alibaba",
            chat,
            bearer,
            json!({"/model": "qwen3.8-flash", "/enable_thinking": false, "/response_format/type": "json_object", "/reasoning_effort": null}),
        ),
        ("llama.cpp", chat, bearer, json!({format: schema(), "/reasoning_effort": null})),
        ("ollama", chat, bearer, json!({"/model": "local", format: schema()})),
        ("openai-compatible", chat, bearer, json!({"/model": "local", format: schema()})),
    ];
    for (provider, path, key_header, fields) in dialects {
        let mock = Mock::start(provider, vec![saying(provider, GOOD, false)], &[]).await;
        ask(&mock).await;
        let seen = &mock.seen()[0];
        assert_eq!(seen.path, path);
        assert!(seen.headers[key_header].to_str().unwrap().ends_with(KEY));
        for (pointer, expected) in fields.as_object().unwrap() {
            assert_eq!(
                seen.body.pointer(pointer).unwrap_or(&Value::Null),
                expected,
                "{provider} {pointer}"
            );
        }
        let text = seen.body.to_string();
        assert!(["Be brief.", "Well?", "JSON Schema"].iter().all(|part| text.contains(part)));
    }
}

#[tokio::test]
async fn a_schema_beyond_strict_mode_is_sent_as_guidance() {
    let mock = Mock::start("openai", vec![saying("openai", GOOD, false)], &[]).await;
    let open = json!({"type": "object"});
    mock.model.ask("", "", &open, false).await;
    let format = &mock.seen()[0].body["response_format"]["json_schema"];
    assert_eq!((&format["schema"], &format["strict"]), (&open, &json!(false)));
}

#[tokio::test]
async fn judging_uses_the_judge_model() {
    let mock = Mock::start(
        "openai",
        vec![saying("openai", GOOD, false)],
        &[("MCP_ASSAY_JUDGE_MODEL", "wise")],
    )
    .await;
    mock.model.ask("", "", &schema(), true).await;
    assert_eq!(mock.seen()[0].body["model"], "wise");
}

fn refusals(provider: &str) -> Vec<(Step, &'static str)> {
    let ok = |body| Step::Send(200, body);
    let coded = |code| Step::Send(400, json!({"error": {"code": code, "message": "Not allowed."}}));
    match provider {
        "anthropic" => {
            let details = json!({"category": "cyber", "explanation": "Not allowed."});
            vec![(
                ok(json!({"stop_reason": "refusal", "stop_details": details})),
                "Not allowed. (category cyber)",
            )]
        }
        "google" => vec![
            (ok(json!({"promptFeedback": {"blockReason": "OTHER"}})), "blocked for OTHER"),
            (
                ok(json!({"candidates": [{"finishReason": "SAFETY", "finishMessage": "No."}]})),
                "blocked for SAFETY: No.",
            ),
        ],
        "alibaba" => vec![(coded("data_inspection_failed"), "Not allowed.")],
        _ => vec![
            (ok(json!({"choices": [{"message": {"refusal": "Not allowed."}}]})), "Not allowed."),
            (
                ok(json!({"choices": [{"finish_reason": "content_filter"}]})),
                "the content filter stopped the answer",
            ),
            (coded("cyber_policy"), "Not allowed."),
        ],
    }
}

#[tokio::test]
async fn a_refusal_keeps_its_message_and_is_not_retried() {
    for provider in PROVIDERS {
        for (step, message) in refusals(provider) {
            let mock = Mock::start(provider, vec![step], &[]).await;
            assert_eq!(ask(&mock).await.value, Err(Failure::Refused(message.into())));
            assert_eq!(mock.seen().len(), 1);
        }
    }
}

#[tokio::test]
async fn rate_limits_and_overload_are_retried_but_not_for_ever() {
    let retry_info =
        json!({"error": {"message": "slow down", "details": [{"retryDelay": "0.001s"}]}});
    for provider in PROVIDERS {
        let steps = vec![
            Step::Busy(429, "0"),
            Step::Busy(529, "0"),
            Step::Send(429, retry_info.clone()),
            saying(provider, GOOD, false),
        ];
        let mock = Mock::start(provider, steps, &[]).await;
        assert!(ask(&mock).await.value.is_ok());
        assert_eq!(mock.model.usage().requests, 4);

        for (wait, requests) in [("0", 5), ("3600", 1)] {
            let mock = Mock::start(provider, vec![Step::Busy(503, wait)], &[]).await;
            assert_eq!(ask(&mock).await.value, Err(Failure::Unavailable("HTTP 503: busy".into())));
            assert_eq!(mock.seen().len(), requests);
        }
    }
}

#[tokio::test]
async fn cut_off_and_invalid_output_is_named_and_still_counted() {
    for provider in PROVIDERS {
        for (text, cut_off, expected) in [
            (GOOD, true, "cut off"),
            ("Sure!", false, "not JSON"),
            ("", false, "not JSON"),
            (r#"{"word":7}"#, false, "at `/word`"),
        ] {
            let mock = Mock::start(provider, vec![saying(provider, text, cut_off)], &[]).await;
            let answer = ask(&mock).await;
            assert!(
                matches!(&answer.value, Err(Failure::Invalid(why)) if why.contains(expected)),
                "{answer:?}"
            );
            assert_eq!(answer.tokens, 15);
        }
    }
}

#[tokio::test]
async fn json_is_found_behind_thoughts_and_inside_a_fence() {
    let text = format!("<think>{{maybe}}</think>Here [1]:\n```json\n{GOOD}\n```");
    let mock = Mock::start("fireworks", vec![saying("fireworks", &text, false)], &[]).await;
    assert_eq!(ask(&mock).await.value, Ok(json!({"word": "yes"})));
}

#[tokio::test]
async fn a_wrong_key_or_an_empty_account_is_tried_once_and_the_key_is_not_repeated() {
    let message = format!("Incorrect key {KEY}");
    for provider in PROVIDERS {
        let wrong_key = match provider {
            "google" => Step::Send(
                400,
                json!({"error": {"message": message, "details": [{"reason": "API_KEY_INVALID"}]}}),
            ),
            _ => Step::Send(401, json!({"error": {"message": message}})),
        };
        let no_quota =
            Step::Send(429, json!({"error": {"code": "insufficient_quota", "message": "Top up."}}));
        for (step, expected) in [(wrong_key, "_API_KEY"), (no_quota, "Top up.")] {
            let mock = Mock::start(provider, vec![step], &[]).await;
            for _ in 0..2 {
                let Err(Failure::Unavailable(why)) = ask(&mock).await.value else {
                    panic!("{provider}")
                };
                assert!(why.contains(expected) && !why.contains(KEY), "{why}");
            }
            assert_eq!(mock.seen().len(), 1);
        }
    }
}

#[tokio::test]
async fn a_hanging_provider_times_out_and_is_given_up() {
    let variables = [("MCP_ASSAY_MODEL_TIMEOUT", "1"), ("MCP_ASSAY_MODEL_CONCURRENCY", "1")];
    futures::future::join_all(PROVIDERS.map(async |provider| {
        let mock = Mock::start(provider, vec![Step::Hang], &variables).await;
        for answer in futures::future::join_all((0..10).map(|_| ask(&mock))).await {
            assert!(matches!(answer.value, Err(Failure::Unavailable(why)) if why.contains("no answer in 1 s")));
        }
        // Without the limit on concurrency, all ten would have been sent.
        assert_eq!(mock.model.usage().requests, 3);
    }))
    .await;
}
