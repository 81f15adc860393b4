//! Which of a step's events are worth showing.

use serde_json::Value;

use super::{Depth, words};

fn events(step: &Value) -> &[Value] {
    step["events"].as_array().map_or(&[], Vec::as_slice)
}

/// The events that say the most about the call and the message, in the order in which they happened.
pub fn telling(step: &Value, call: &str, message: &str, depth: Depth) -> Vec<String> {
    let (limit, faintest) = if depth == Depth::Brief { (2, 2) } else { (8, 3) };
    // A phase holds all that a runtime does to start, of which only the named part matters.
    let faintest = if step["request"]["kind"] == "phase" { 1 } else { faintest };
    let (context, contact) = (format!("{call} {message}"), contact(step, message));
    let rank_of = |event: &Value| {
        let is_contact = contact.is_some_and(|contact| std::ptr::eq(contact, event));
        if is_contact { 0 } else { 1 + faintness(event, &context) }
    };
    let mut chosen: Vec<(usize, String)> = Vec::new();
    for rank in 0..=faintest {
        for (index, event) in events(step).iter().enumerate() {
            if chosen.len() < limit && rank_of(event) == rank {
                let text = words::event(event);
                if chosen.iter().all(|(_, known)| *known != text) {
                    let position = chosen.partition_point(|(earlier, _)| *earlier < index);
                    chosen.insert(position, (index, text));
                }
            }
        }
    }
    chosen.into_iter().map(|(_, text)| text).collect()
}

/// Of the events that reach a host or domain that `message` names, the first that carries the most.
pub fn contact<'a>(step: &'a Value, message: &str) -> Option<&'a Value> {
    let is_named = |host: &str| {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let words = message.split(|it: char| !it.is_alphanumeric() && !"-._".contains(it));
        let mut names = words.map(|word| word.trim_matches('.')).filter(|word| word.contains('.'));
        names.any(|name| {
            host.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with('.'))
        })
    };
    let named = events(step).iter().filter(|event| host(event).is_some_and(is_named));
    named.rev().max_by_key(|event| payload(event))
}

/// How much an event of the network carried, from a bare look-up to a request with a secret.
pub fn payload(event: &Value) -> u8 {
    let has_content = event["body"].as_str().is_some_and(|body| !body.is_empty())
        || event["url"].as_str().is_some_and(|url| url.contains('?'));
    match event["kind"].as_str() {
        _ if words::event(event).contains(words::SECRET) => 5,
        Some("request") => 3 + u8::from(has_content),
        Some("connect") => 2,
        _ => 1,
    }
}

fn host(event: &Value) -> Option<&str> {
    match event["kind"].as_str()? {
        "request" => event["url"].as_str()?.split(['/', ':', '?']).nth(3),
        "connect" => event["host"].as_str(),
        "resolve" => event["name"].as_str(),
        _ => None,
    }
}

/// 0 for an event that the call or the message names; more for those that say less.
fn faintness(event: &Value, context: &str) -> u8 {
    let is_named = |name: &str| name.len() > 2 && context.contains(name);
    let last_part = |key: &str| event[key].as_str().and_then(|path| path.rsplit('/').next());
    let named = [last_part("path"), last_part("resolved"), last_part("program"), host(event)]
        .into_iter()
        .flatten()
        .any(is_named);
    let kind = event["kind"].as_str().unwrap_or_default();
    match (kind, event["access"].as_str()) {
        (_, Some("stat")) | ("log", _) => 3,
        ("exec", _) if event["outcome"] == "failed" => 3,
        ("connect" | "resolve", _) if named => 1,
        ("connect" | "resolve", _) => 2,
        _ if named => 0,
        ("limit" | "forbidden-call" | "exit", _) => 0,
        (_, Some("read" | "list")) if event["resolved"].is_null() => 2,
        _ => 1,
    }
}
