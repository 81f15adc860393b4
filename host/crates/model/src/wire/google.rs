//! Gemini's `generateContent`.

use serde_json::{Value, json};

use super::{
    Completion, OUTPUT_TOKENS, ProviderRequest, Question, cut_off, joined_text,
    schema::enforceable, tokens,
};
use crate::Failure;

const BLOCKED: [&str; 7] = [
    "SAFETY",
    "PROHIBITED_CONTENT",
    "BLOCKLIST",
    "SPII",
    "RECITATION",
    "MODEL_ARMOR",
    "ESCALATION",
];

pub fn request(key: &str, question: &Question) -> ProviderRequest {
    let mut config =
        json!({"responseMimeType": "application/json", "maxOutputTokens": OUTPUT_TOKENS});
    if let Some(schema) = enforceable(question.schema) {
        config["responseJsonSchema"] = schema;
    }
    match question.choice.reasoning.as_deref() {
        None => {}
        Some("none") => config["thinkingConfig"]["thinkingBudget"] = 0.into(),
        Some("xhigh" | "max") => config["thinkingConfig"]["thinkingLevel"] = "HIGH".into(),
        Some(level) => config["thinkingConfig"]["thinkingLevel"] = level.to_uppercase().into(),
    }
    let body = json!({
        "systemInstruction": {"parts": [{"text": question.instructions()}]},
        "contents": [{"role": "user", "parts": [{"text": question.user}]}],
        "generationConfig": config,
    });
    let model = question.choice.model.trim_start_matches("models/");
    let path = vec!["models".into(), format!("{model}:generateContent")];
    ProviderRequest { path, headers: vec![("x-goog-api-key", key.into())], body }
}

pub fn completion(response: &Value) -> Completion {
    let (feedback, candidate) = (&response["promptFeedback"], &response["candidates"][0]);
    let refused = |reason: &str, message: &Value| {
        let message = message.as_str().map(|message| format!(": {message}")).unwrap_or_default();
        Err(Failure::Refused(format!("blocked for {reason}{message}")))
    };
    let text = match (feedback["blockReason"].as_str(), candidate["finishReason"].as_str()) {
        (Some(reason), _) => refused(reason, &feedback["blockReasonMessage"]),
        (_, Some(reason)) if BLOCKED.contains(&reason) => {
            refused(reason, &candidate["finishMessage"])
        }
        (_, Some("MAX_TOKENS")) => Err(cut_off()),
        _ => Ok(joined_text(&candidate["content"]["parts"], |part| part["thought"] != true)),
    };
    let usage = &response["usageMetadata"];
    let output_tokens = tokens(usage, &["candidatesTokenCount", "thoughtsTokenCount"]);
    Completion { text, input_tokens: tokens(usage, &["promptTokenCount"]), output_tokens }
}
