//! Anthropic's messages.

use serde_json::{Value, json};

use super::{
    Completion, OUTPUT_TOKENS, ProviderRequest, Question, cut_off, joined_text,
    schema::enforceable, tokens,
};
use crate::Failure;

pub fn request(key: &str, question: &Question) -> ProviderRequest {
    let mut body = json!({
        "model": question.choice.model,
        "max_tokens": OUTPUT_TOKENS,
        "system": question.instructions(),
        "messages": [{"role": "user", "content": question.user}],
    });
    if let Some(schema) = enforceable(question.schema) {
        body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
    }
    match question.choice.reasoning.as_deref() {
        None => {}
        Some("none") => body["thinking"] = json!({"type": "disabled"}),
        Some(level) => {
            body["thinking"] = json!({"type": "adaptive"});
            body["output_config"]["effort"] = if level == "minimal" { "low" } else { level }.into();
        }
    }
    let headers = vec![("x-api-key", key.into()), ("anthropic-version", "2023-06-01".into())];
    ProviderRequest { path: vec!["messages".into()], headers, body }
}

pub fn completion(response: &Value) -> Completion {
    let text = match response["stop_reason"].as_str() {
        Some("refusal") => {
            let details = &response["stop_details"];
            let explanation = details["explanation"].as_str().unwrap_or("no reason given");
            Err(Failure::Refused(match details["category"].as_str() {
                Some(category) => format!("{explanation} (category {category})"),
                None => explanation.into(),
            }))
        }
        Some("max_tokens" | "model_context_window_exceeded") => Err(cut_off()),
        _ => Ok(joined_text(&response["content"], |block| block["type"] == "text")),
    };
    let usage = &response["usage"];
    let inputs = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    Completion {
        text,
        input_tokens: tokens(usage, &inputs),
        output_tokens: tokens(usage, &["output_tokens"]),
    }
}
