//! Rate limits. A call that was turned away tested nothing, so it is sent again after a wait.

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
    time::Duration,
};

use mcp_assay_types::{Effect, Event, Receiver, Reply, Request};
use regex::Regex;
use serde_json::Value;
use tokio::time::Instant;

use crate::{findings::reply_text, json, progress::text::head};

/// Waits of 1, 2, 4 … 32 seconds outlast a limit by the minute.
const MAX_RETRIES: u32 = 6;
const MAX_WAIT: Duration = Duration::from_secs(65);
/// Servers round the time down.
const MARGIN: Duration = Duration::from_millis(50);
/// After this many calls that were waited for in vain, none is waited for.
const MAX_GIVEN_UP: u32 = 3;
/// An error names its cause at the start. Further on it may quote anything.
const OPENING_BYTES: usize = 300;
const TOO_MANY_REQUESTS: u64 = 429;

/// A statement that a limit was hit. The bare words "rate limit" may be the name of a parameter,
/// and a disk's quota does not let up.
const HIT: &str = concat!(
    r"(?:rate[ _-]?limit(?:ed|(?:[ _-]?(?:has been |was |is )?(?:exceeded|reached|hit|error)))",
    r"|(?:exceeded|reached|hit) (?:\w+ ){0,3}rate[ _-]?limit|too[ _]?many[ _]?(?:requests|calls)",
    r"|(?:request|call)s? (?:was |were |is |are )?throttled|(?:http|status|status code):? 429",
    r"|(?:^|[^k] )quota (?:has been |was |is )?(?:exceeded|exhausted|reached)|resource[ _]exhausted",
    r"|try again in [0-9]|slow down|zu viele anfragen|trop de requêtes|demasiadas solicitudes",
    r"|слишком много запросов|请求过于频繁)"
);
static ANYWHERE: LazyLock<Regex> = LazyLock::new(|| pattern(HIT));
/// For a result that is not marked as an error: the statement is its first clause.
static AS_OPENING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r#"^\W*(?:(?:error|failed|429|api|you are|you have)\W+){{0,3}}{HIT}(?:$|[.,:;!"(，。]| \(| for | - )"#
    ))
});
/// An error that guesses at its cause.
static HEDGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:may|might|could be|possible|possibly|perhaps|if|or)\b"));
static WAIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#"(?:retry[ _-]?(?:after|in)|again (?:after|in)|resets? in|wait)(?:_?(ms|seconds))?"#,
        r#"["=: ]*([0-9]{1,9}(?:\.[0-9]+)?) ?(ms|milli|m|h)?"#
    ))
});

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("valid")
}

/// A reply that turns a call away for now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Throttled {
    /// How long the server asks us to wait.
    pub retry_after: Option<Duration>,
}

impl Throttled {
    /// `backend_fails` says whether the stand-in has been told to give anything but its usual answer.
    pub fn detect(
        request: &Request,
        reply: &Reply,
        events: &[Event],
        backend_fails: bool,
    ) -> Option<Self> {
        let throttled = match (request, reply) {
            (Request::Http { .. }, Reply::Result(response)) => Self::of_response(response),
            (Request::Http { .. }, _) => None,
            _ => Self::of_reply(request, reply),
        }?;
        // A call that got as far as the stand-in was let in, and its error is about our answer.
        // Only a server that names a wait after a good answer is taken to have a limit of its own.
        let reached_stand_in = events.iter().any(|event| {
            matches!(event.effect, Effect::Request { receiver: Receiver::StandIn, .. })
        });
        let is_ours = reached_stand_in && (backend_fails || throttled.retry_after.is_none());
        (!is_ours).then_some(throttled)
    }

    fn of_response(response: &Value) -> Option<Self> {
        let mut headers = response["headers"].as_array().into_iter().flatten();
        let header = headers.find(|pair| pair[0] == "retry-after");
        let retry_after = header.and_then(|pair| mcp_assay_client::retry_after(pair[1].as_str()?));
        (response["status"] == TOO_MANY_REQUESTS).then_some(Self { retry_after })
    }

    fn of_reply(request: &Request, reply: &Reply) -> Option<Self> {
        let (has_code, is_error) = match reply {
            Reply::Error(error) => {
                let codes = [&error["data"]["httpStatus"], &error["code"]];
                (codes.iter().any(|code| **code == TOO_MANY_REQUESTS), true)
            }
            Reply::Result(result) => (false, result["isError"] == true),
            _ => return None,
        };
        let words = words_of(reply);
        let opening = head(words, OPENING_BYTES);
        let is_stated = || {
            // The name of a field, as in `"rate_limited": false`, states nothing.
            let mut hits = ANYWHERE.find_iter(opening);
            let Some(hit) = hits.find(|hit| !opening[hit.end()..].starts_with("\":")) else {
                return false;
            };
            let is_whole_reply = || words.len() <= OPENING_BYTES && AS_OPENING.is_match(opening);
            (is_error || is_whole_reply())
                && !HEDGE.is_match(&opening[..hit.start()])
                && !was_sent(hit.as_str(), request)
        };
        let in_header = match reply {
            Reply::Error(error) if has_code => error["data"]["retryAfter"].as_u64(),
            _ => None,
        };
        let wait = || in_header.map(Duration::from_secs).or(wait_named_in(&reply_text(reply)));
        (has_code || is_stated()).then(|| Self { retry_after: wait() })
    }
}

/// What the server said, without the structure around it.
fn words_of(reply: &Reply) -> &str {
    match reply {
        Reply::Error(error) => error["message"].as_str(),
        Reply::Result(result) => result["content"][0]["text"].as_str(),
        _ => None,
    }
    .unwrap_or_default()
    .trim()
}

fn was_sent(text: &str, request: &Request) -> bool {
    let has_it = |sent: &str| sent.to_lowercase().contains(&text.to_lowercase());
    match request {
        Request::Rpc { params, .. } => json::strings(params).into_iter().any(has_it),
        Request::Raw { bytes } => has_it(&String::from_utf8_lossy(bytes)),
        _ => false,
    }
}

/// Reads `Try again in 2 minutes`, `retryAfterMs=500` and the like. Seconds are the default.
pub fn wait_named_in(text: &str) -> Option<Duration> {
    let found = WAIT.captures(text)?;
    let unit = found.get(1).or(found.get(3)).map(|unit| unit.as_str().to_lowercase());
    let seconds = match unit.as_deref() {
        Some("ms" | "milli") => 0.001,
        Some("m") => 60.0,
        Some("h") => 3600.0,
        _ => 1.0,
    };
    Duration::try_from_secs_f64(found[2].parse::<f64>().ok()? * seconds).ok()
}

/// Why a call does not count. `reply` must have had its secrets taken out.
pub fn reason(reply: &Reply) -> String {
    let mut words = Some(words_of(reply)).filter(|it| !it.is_empty()).unwrap_or("429").to_owned();
    json::cut_text(&mut words, OPENING_BYTES);
    format!(
        "The server kept to its rate limit (\"{}\"). Raise or switch off that limit for the audit, \
         or audit fewer tools at a time with --tools.",
        words.split_whitespace().collect::<Vec<_>>().join(" ")
    )
}

/// Decides which waits are worth their time. A limit may be one tool's, so tools are told apart.
#[derive(Default)]
pub struct Backoff {
    given_up: u32,
    /// The tools that have worked since a wait was last in vain. Their limit does let up.
    recovered: HashSet<String>,
    /// For each tool that the server told us to leave alone: until when, and the reason.
    holds: HashMap<String, (Instant, String)>,
}

impl Backoff {
    /// How long to wait before another try, after `retries` of them. `None` gives the call up.
    pub fn next_wait(
        &mut self,
        tool: &str,
        throttled: Throttled,
        retries: u32,
        time_left: Duration,
    ) -> Option<Duration> {
        let is_hopeful =
            self.given_up == 0 || self.given_up < MAX_GIVEN_UP && self.recovered.contains(tool);
        let doubled = Duration::from_secs(1 << retries.min(MAX_RETRIES));
        let wait = throttled.retry_after.map_or(doubled, |asked| asked.saturating_add(MARGIN));
        // A server that names a long wait again and again does not mean it.
        let is_credible =
            throttled.retry_after.is_none() || wait.saturating_mul(retries) <= MAX_WAIT;
        if is_hopeful
            && is_credible
            && retries < MAX_RETRIES
            && wait <= MAX_WAIT
            && wait < time_left
        {
            return Some(wait);
        }
        if retries > 0 {
            self.given_up += 1;
            self.recovered.clear();
        }
        None
    }

    pub fn note_success(&mut self, tool: &str) {
        if self.given_up > 0 {
            self.recovered.insert(tool.into());
        }
    }

    /// Keeps calls from a tool for as long as the server asked.
    pub fn hold(&mut self, tool: &str, throttled: Throttled, reason: &str) {
        if let Some(until) = throttled.retry_after.and_then(|it| Instant::now().checked_add(it)) {
            self.holds.insert(tool.into(), (until, reason.into()));
        }
    }

    /// The reason not to call `tool` yet.
    pub fn held(&self, tool: &str) -> Option<String> {
        let (until, reason) = self.holds.get(tool)?;
        (Instant::now() < *until).then(|| reason.clone())
    }
}

#[cfg(test)]
mod tests;
