//! OpenAI's chat completions, and the dialects of those who copy it.

use serde_json::{Value, json};

use super::{
    Completion, OUTPUT_TOKENS, ProviderRequest, Question, cut_off, schema::enforceable, tokens,
};
use crate::{Failure, Provider};

/// A local model's context is often small, and a poor one may never stop by itself.
const LOCAL_OUTPUT_TOKENS: u32 = 4_096;

pub fn request(provider: Provider, key: Option<&str>, question: &Question) -> ProviderRequest {
    let mut body = json!({
        "model": question.choice.model,
        "messages": [
            {"role": "system", "content": question.instructions()},
            {"role": "user", "content": question.user},
        ],
    });
    let reasoning = question.choice.reasoning.as_deref();
    match (provider, reasoning) {
        (_, None) => {}
        (Provider::Alibaba, Some(level)) => body["enable_thinking"] = (level != "none").into(),
        (_, Some(level)) => body["reasoning_effort"] = level.into(),
    }
    match provider {
        Provider::OpenAi => body["max_completion_tokens"] = OUTPUT_TOKENS.into(),
        Provider::Fireworks => body["max_tokens"] = OUTPUT_TOKENS.into(),
        Provider::Alibaba => {}
        _ => body["max_tokens"] = LOCAL_OUTPUT_TOKENS.into(),
    }
    let with_schema = |schema: &Value, strict: bool| {
        let format = json!({"name": "answer", "schema": schema, "strict": strict});
        Some(json!({"type": "json_schema", "json_schema": format}))
    };
    let format = match provider {
        Provider::LlamaCpp | Provider::Ollama => with_schema(question.schema, true),
        // There, a schema turns reasoning off.
        Provider::Fireworks if reasoning != Some("none") => None,
        // Few of its models take a schema, and JSON mode needs thinking off.
        Provider::Alibaba => (reasoning == Some("none")).then(|| json!({"type": "json_object"})),
        _ => match enforceable(question.schema) {
            Some(reduced) => with_schema(&reduced, true),
            None => with_schema(question.schema, false),
        },
    };
    if let Some(format) = format {
        body["response_format"] = format;
    }
    let headers = key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect();
    ProviderRequest { path: vec!["chat".into(), "completions".into()], headers, body }
}

pub fn completion(response: &Value) -> Completion {
    let choice = &response["choices"][0];
    let refusal = choice["message"]["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    let text = match (refusal, choice["finish_reason"].as_str()) {
        (Some(refusal), _) => Err(Failure::Refused(refusal.into())),
        (_, Some("content_filter")) => {
            Err(Failure::Refused("the content filter stopped the answer".into()))
        }
        (_, Some("length")) => Err(cut_off()),
        _ => Ok(choice["message"]["content"].as_str().unwrap_or_default().into()),
    };
    let usage = &response["usage"];
    Completion {
        text,
        input_tokens: tokens(usage, &["prompt_tokens"]),
        output_tokens: tokens(usage, &["completion_tokens"]),
    }
}
