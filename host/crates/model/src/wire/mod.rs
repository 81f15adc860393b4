//! The three wire formats.

mod anthropic;
mod error;
mod google;
mod openai;
mod schema;

use serde_json::Value;

pub use self::error::{Setback, classify};
use crate::{Failure, Provider, settings::Choice};

/// Room for a batch of cases, and for any reasoning before it.
const OUTPUT_TOKENS: u32 = 16_384;

pub struct Question<'a> {
    pub choice: &'a Choice,
    pub system: &'a str,
    pub user: &'a str,
    pub schema: &'a Value,
}

impl Question<'_> {
    /// The schema is always spelled out too: no provider enforces all of one, and some enforce none.
    fn instructions(&self) -> String {
        format!(
            "{}\n\nAnswer with JSON alone, matching this JSON Schema:\n{}",
            self.system, self.schema
        )
    }
}

pub struct ProviderRequest {
    /// Appended to the base URL.
    pub path: Vec<String>,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

/// What a successful response holds.
pub struct Completion {
    pub text: Result<String, Failure>,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

pub fn request(provider: Provider, key: Option<&str>, question: &Question) -> ProviderRequest {
    match provider {
        Provider::Anthropic => anthropic::request(key.unwrap_or_default(), question),
        Provider::Google => google::request(key.unwrap_or_default(), question),
        _ => openai::request(provider, key, question),
    }
}

pub fn completion(provider: Provider, response: &Value) -> Completion {
    match provider {
        Provider::Anthropic => anthropic::completion(response),
        Provider::Google => google::completion(response),
        _ => openai::completion(response),
    }
}

fn cut_off() -> Failure {
    Failure::Invalid("the answer was cut off at the token limit".into())
}

fn tokens(usage: &Value, fields: &[&str]) -> u64 {
    // No request comes near this, and sums of such counts cannot overflow.
    fields
        .iter()
        .filter_map(|field| usage[field].as_u64())
        .map(|count| count.min(u32::MAX.into()))
        .sum()
}

/// The text of the parts that `wanted` picks.
fn joined_text(parts: &Value, wanted: impl Fn(&Value) -> bool) -> String {
    let parts = parts.as_array().into_iter().flatten().filter(|part| wanted(part));
    parts.filter_map(|part| part["text"].as_str()).collect()
}
