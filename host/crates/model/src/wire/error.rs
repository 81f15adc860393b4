//! What an HTTP error from a provider means.

use std::time::Duration;

use reqwest::{StatusCode, header::HeaderMap};
use serde_json::Value;

use crate::Failure;

const REFUSAL_CODES: [&str; 5] = [
    "invalid_prompt",
    "cyber_policy",
    "content_filter",
    "content_policy_violation",
    "data_inspection_failed",
];

pub enum Setback {
    /// Worth another try, after the time that the provider named, if any.
    Passing { why: String, wait: Option<Duration> },
    /// Concerns this question alone.
    Final(Failure),
    /// Every other question would end the same way.
    Lasting(String),
}

pub fn classify(
    status: StatusCode,
    headers: &HeaderMap,
    body: &[u8],
    key_variable: &str,
) -> Setback {
    let parsed: Value = serde_json::from_slice(body).unwrap_or_default();
    let error = parsed.get("error").unwrap_or(&parsed);
    let text = String::from_utf8_lossy(body);
    let message = error["message"].as_str().or(error.as_str()).unwrap_or(&text).trim();
    let why = format!("HTTP {}: {message}", status.as_u16());
    let has_code = |code: &str| error["code"] == code || error["type"] == code;
    let details = || error["details"].as_array().into_iter().flatten();

    if REFUSAL_CODES.into_iter().any(has_code) {
        return Setback::Final(Failure::Refused(message.into()));
    }
    // Google answers a wrong key with 400.
    if matches!(status.as_u16(), 401 | 403)
        || details().any(|detail| detail["reason"] == "API_KEY_INVALID")
    {
        return Setback::Lasting(format!(
            "the key was not accepted, so check {key_variable} ({why})"
        ));
    }
    match status.as_u16() {
        _ if has_code("insufficient_quota") => Setback::Lasting(why),
        402 => Setback::Lasting(why),
        300..=399 | 404 => {
            Setback::Lasting(format!("check the model's name and MCP_ASSAY_BASE_URL ({why})"))
        }
        408 | 409 | 429 | 500.. => {
            let in_header = headers.get("retry-after").and_then(|value| value.to_str().ok());
            let in_body =
                details().find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'));
            let seconds = in_header.or(in_body).and_then(|seconds| seconds.parse().ok());
            Setback::Passing {
                why,
                wait: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            }
        }
        _ => Setback::Final(Failure::Unavailable(why)),
    }
}
