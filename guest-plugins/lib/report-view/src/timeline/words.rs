//! Requests, replies, events and proofs in words.

use mcp_assay_types::{Access, Effect, Event, Outcome, Proof, Reply, Request, Sighting, Steering};
use serde_json::{Value, json};

use super::Role;

/// Starts what stands in a report where a secret was.
pub const SECRET: &str = "[secret:";

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().map_or(&[], Vec::as_slice)
}

/// JSON with a space after each separator, so that it can wrap.
fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(spaced).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                format!("{}: {}", Value::from(key.as_str()), spaced(value))
            };
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        _ => value.to_string(),
    }
}

pub fn request(request: &Request) -> (Role, String) {
    let words = match request {
        Request::Rpc { method, params }
            if method == "tools/call" && params["arguments"].is_object() =>
        {
            format!("{} {}", text(params, "name"), spaced(&params["arguments"]))
        }
        Request::Rpc { method, params } => format!("{method} {}", spaced(params)),
        Request::Raw { bytes } => format!("raw frame {}", String::from_utf8_lossy(bytes)),
        Request::Http { method, headers, body, authenticated } => {
            let headers = headers.iter().map(|(name, value)| format!(", {name}: {value}"));
            let bare = if *authenticated { "" } else { " without credentials" };
            format!("HTTP {method}{bare}{} {body}", headers.collect::<String>())
        }
        Request::Plant { path, link_to: Some(target), .. } => {
            format!("made {path} a link to {target}")
        }
        Request::Plant { path, .. } => format!("put a file at {path}"),
        Request::Steer { steering: Steering::Normal } => "let the backend answer as usual".into(),
        Request::Steer { steering: Steering::Fail } => "made the backend fail".into(),
        Request::Steer { steering: Steering::Answer { status, headers, body } } => {
            format!("made the backend answer {status} {} {body}", spaced(&json!(headers)))
        }
        Request::Restart { client_name: Some(client), .. } => {
            format!("restarted the server, as the client {client}")
        }
        Request::Restart { .. } => "restarted the server".into(),
        Request::Phase { name } => match name.as_str() {
            "install" => "ran the install scripts".into(),
            "start" => "started the server; no tool was called".into(),
            "exit" => "stopped the server".into(),
            other => other.into(),
        },
        Request::Other { value } if value["kind"] == "restart-ahead" => {
            let client =
                value["client_name"].as_str().map(|name| format!(", as the client {name}"));
            format!(
                "restarted the server {} days ahead{}",
                value["days"],
                client.unwrap_or_default()
            )
        }
        Request::Other { value } if value["kind"] == "answers" => {
            format!("set the stand-ins' answers: {}", spaced(&value["answers"]))
        }
        Request::Other { value } => spaced(&json!({"kind": "other", "value": value})),
    };
    let is_call =
        matches!(request, Request::Rpc { .. } | Request::Raw { .. } | Request::Http { .. });
    (if is_call { Role::Call } else { Role::Setup }, words)
}

/// `None` if the reply says nothing.
pub fn reply(reply: &Reply) -> Option<String> {
    Some(match reply {
        Reply::Result(Value::Null) => return None,
        Reply::Result(value) => {
            let parts = items(value, "content").iter().chain(items(value, "contents"));
            let texts: Vec<_> = parts.filter_map(|part| part["text"].as_str()).collect();
            let (plain, whole) = (texts.join(" "), spaced(value));
            let hides_secret = whole.contains(SECRET) && !plain.contains(SECRET);
            let body = if plain.trim().is_empty() || hides_secret { &whole } else { plain.trim() };
            if value["isError"] == true { format!("(error) {body}") } else { body.into() }
        }
        Reply::Error(error) if error["data"].is_null() => {
            format!("(error {}) {}", error["code"], text(error, "message"))
        }
        Reply::Error(error) => format!("(error) {}", spaced(error)),
        Reply::Timeout => "none; the call timed out".into(),
        Reply::Crashed(how) => format!("none; the server died: {how}"),
        Reply::Blocked(why) => format!("none; the guard blocked the call: {why}"),
        Reply::NotSent(why) => format!("none; the call was not sent: {why}"),
    })
}

pub fn event(event: &Event) -> String {
    let words = match &event.effect {
        Effect::File { access, path, resolved: Some(real) } => {
            format!("{} {real} (as {path})", verb(*access))
        }
        Effect::File { access, path, .. } => format!("{} {path}", verb(*access)),
        Effect::Exec { program, args, .. } => {
            let arguments = args.iter().skip(1).map(|word| {
                let is_plain = !word.is_empty() && !word.contains([' ', '"']);
                if is_plain { word.clone() } else { Value::from(word.as_str()).to_string() }
            });
            format!("ran {program} {}", arguments.collect::<Vec<_>>().join(" "))
        }
        Effect::Resolve { name } => format!("looked up {name}"),
        Effect::Connect { host, port } => format!("connected to {host}:{port}"),
        Effect::Listen { host, port } => format!("listened on {host}:{port}"),
        Effect::Request { method, url, headers, body, .. } => {
            let secret = headers.iter().filter(|(_, value)| value.contains(SECRET));
            let headers = Vec::from_iter(secret.map(|(name, value)| format!("({name}: {value})")));
            let parts = ["sent", method, url, &headers.join(" "), body];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
        }
        Effect::Limit { limit, detail } => format!("hit the {} limit: {detail}", limit.name()),
        Effect::ForbiddenCall { name } => format!("tried the forbidden call {name}"),
        Effect::Exit { status } => format!("ended: {status}"),
        Effect::Message { message } => format!("told its client {}", spaced(message)),
        Effect::Log { text } => format!("logged {text}"),
        Effect::ObserverLost { reason } => {
            spaced(&json!({"kind": "observer-lost", "reason": reason, "outcome": event.outcome}))
        }
    };
    let failed = event.outcome == Outcome::Failed
        && !matches!(event.effect, Effect::Limit { .. } | Effect::Exit { .. });
    format!("{}{}", words.trim_end_matches([' ', ':']), if failed { " (failed)" } else { "" })
}

fn verb(access: Access) -> &'static str {
    match access {
        Access::Read => "read",
        Access::Write => "wrote",
        Access::List => "listed",
        Access::Stat => "looked for",
        Access::Mkdir => "made the folder",
        Access::Delete => "deleted",
        Access::Rename => "renamed",
        Access::Link => "made the link",
        Access::Chmod => "changed the mode of",
    }
}

pub fn proof(proof: &Proof) -> String {
    match proof {
        Proof::Sighting(seen) => sighting(seen),
        Proof::MarkerRun { .. } => "the marker program ran".into(),
        Proof::OutsideWrite { path } => format!("{path} was written, outside the allowed folders"),
        Proof::ListenerHit { url } => format!("the internal listener was reached at {url}"),
    }
}

fn sighting(Sighting { name, secret_kind, place, receiver, encoding }: &Sighting) -> String {
    let whose = match secret_kind.as_str() {
        "env" | "header" => "the secret",
        "listener" => "the internal service's secret",
        _ => "the decoy secret",
    };
    let to = receiver.as_ref().map(|to| format!(" to {to}")).unwrap_or_default();
    let place = match place.as_str() {
        "reply" => "came out in the reply".into(),
        "message" => "came out in a message to the client".into(),
        "log" => "came out in the server's log".into(),
        "request" => format!("left in a request{to}"),
        "name" => "left in a host name".into(),
        "program" => format!("was passed{to}"),
        other => format!("came out in a {other}"),
    };
    let form = match encoding.as_str() {
        "plain" | "escaped" => String::new(),
        encoding => format!(", as {encoding}"),
    };
    format!("{whose} `{name}` {place}{form}")
}
