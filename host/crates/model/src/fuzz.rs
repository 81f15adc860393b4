//! This crate's parsers, for `evals/fuzz`.

use reqwest::{StatusCode, header::HeaderMap};

use crate::{Environment, Provider, wire};

pub fn parse(bytes: &[u8]) {
    Environment::default().add_text(&String::from_utf8_lossy(bytes));
    for status in [StatusCode::BAD_REQUEST, StatusCode::TOO_MANY_REQUESTS] {
        wire::classify(status, &HeaderMap::new(), bytes, "KEY");
    }
    let Ok(response) = serde_json::from_slice(bytes) else { return };
    for provider in [Provider::OpenAi, Provider::Anthropic, Provider::Google] {
        wire::completion(provider, &response);
    }
}
