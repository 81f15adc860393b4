//! Requests, replies, events and proofs in words. A kind that is new to us is shown as JSON.

use serde_json::Value;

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

pub fn request(request: &Value) -> (Role, String) {
    let field = |key| text(request, key);
    let params = &request["params"];
    match field("kind") {
        "rpc" if field("method") == "tools/call" && params["arguments"].is_object() => {
            (Role::Call, format!("{} {}", text(params, "name"), spaced(&params["arguments"])))
        }
        "rpc" => (Role::Call, format!("{} {}", field("method"), spaced(params))),
        "raw" => {
            let byte = |value: &Value| u8::try_from(value.as_u64()?).ok();
            let bytes: Vec<u8> = items(request, "bytes").iter().filter_map(byte).collect();
            (Role::Call, format!("raw frame {}", String::from_utf8_lossy(&bytes)))
        }
        "http" => {
            let headers = items(request, "headers").iter().map(|pair| {
                let part = |index: usize| pair[index].as_str().unwrap_or_default();
                format!(", {}: {}", part(0), part(1))
            });
            let bare = if request["authenticated"] == false { " without credentials" } else { "" };
            let headers: String = headers.collect();
            (Role::Call, format!("HTTP {}{bare}{headers} {}", field("method"), field("body")))
        }
        _ => (Role::Setup, setup(request)),
    }
}

fn setup(request: &Value) -> String {
    let field = |key| text(request, key);
    let steering = &request["steering"];
    match (field("kind"), request["link_to"].as_str(), request["client_name"].as_str()) {
        ("plant", Some(target), _) => format!("made {} a link to {target}", field("path")),
        ("plant", ..) => format!("put a file at {}", field("path")),
        ("steer", ..) => match text(steering, "mode") {
            "normal" => "let the backend answer as usual".into(),
            "fail" => "made the backend fail".into(),
            _ => format!(
                "made the backend answer {} {} {}",
                steering["status"],
                spaced(&steering["headers"]),
                text(steering, "body")
            ),
        },
        ("restart", _, Some(client)) => format!("restarted the server, as the client {client}"),
        ("restart", ..) => "restarted the server".into(),
        ("phase", ..) => match field("name") {
            "install" => "ran the install scripts".into(),
            "start" => "started the server; no tool was called".into(),
            "exit" => "stopped the server".into(),
            other => other.into(),
        },
        _ => spaced(request),
    }
}

/// `None` if the reply says nothing.
pub fn reply(reply: &Value) -> Option<String> {
    let value = &reply["value"];
    let detail = value.as_str().unwrap_or_default();
    Some(match text(reply, "kind") {
        "result" if value.is_null() => return None,
        "result" => {
            let parts = items(value, "content").iter().chain(items(value, "contents"));
            let texts: Vec<_> = parts.filter_map(|part| part["text"].as_str()).collect();
            let (plain, whole) = (texts.join(" "), spaced(value));
            let hides_secret = whole.contains(SECRET) && !plain.contains(SECRET);
            let body = if plain.trim().is_empty() || hides_secret { &whole } else { plain.trim() };
            if value["isError"] == true { format!("(error) {body}") } else { body.into() }
        }
        "error" if value["data"].is_null() => {
            format!("(error {}) {}", value["code"], text(value, "message"))
        }
        "error" => format!("(error) {}", spaced(value)),
        "timeout" => "none; the call timed out".into(),
        "crashed" => format!("none; the server died: {detail}"),
        "blocked" => format!("none; the guard blocked the call: {detail}"),
        "not-sent" => format!("none; the call was not sent: {detail}"),
        _ => spaced(reply),
    })
}

pub fn event(event: &Value) -> String {
    let field = |key| text(event, key);
    let words = match field("kind") {
        "file" => {
            let verb = match field("access") {
                "write" => "wrote",
                "list" => "listed",
                "stat" => "looked for",
                "mkdir" => "made the folder",
                "delete" => "deleted",
                "rename" => "renamed",
                "link" => "made the link",
                "chmod" => "changed the mode of",
                other => other,
            };
            match event["resolved"].as_str() {
                Some(real) => format!("{verb} {real} (as {})", field("path")),
                None => format!("{verb} {}", field("path")),
            }
        }
        "exec" => {
            let arguments = items(event, "args").iter().skip(1).map(|argument| {
                let plain = |word: &&str| !word.is_empty() && !word.contains([' ', '"']);
                argument.as_str().filter(plain).map_or_else(|| argument.to_string(), Into::into)
            });
            format!("ran {} {}", field("program"), arguments.collect::<Vec<_>>().join(" "))
        }
        "resolve" => format!("looked up {}", field("name")),
        "connect" => format!("connected to {}:{}", field("host"), event["port"]),
        "listen" => format!("listened on {}:{}", field("host"), event["port"]),
        "request" => {
            let headers = items(event, "headers").iter().filter_map(|pair| {
                let (name, value) = (pair[0].as_str()?, pair[1].as_str()?);
                value.contains(SECRET).then(|| format!("({name}: {value})"))
            });
            let headers = headers.collect::<Vec<_>>().join(" ");
            let parts = ["sent", field("method"), field("url"), &headers, field("body")];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
        }
        "limit" => format!("hit the {} limit: {}", field("limit"), field("detail")),
        "forbidden-call" => format!("tried the forbidden call {}", field("name")),
        "exit" => format!("ended: {}", field("status")),
        "message" => format!("told its client {}", spaced(&event["message"])),
        "log" => format!("logged {}", field("text")),
        _ => spaced(event),
    };
    let failed = event["outcome"] == "failed" && !matches!(field("kind"), "limit" | "exit");
    format!("{}{}", words.trim_end_matches([' ', ':']), if failed { " (failed)" } else { "" })
}

pub fn proof(proof: &Value) -> String {
    let field = |key| text(proof, key);
    match field("kind") {
        "sighting" => {
            let whose = match field("secret_kind") {
                "env" | "header" => "the secret",
                "listener" => "the internal service's secret",
                _ => "the decoy secret",
            };
            let to = proof["receiver"].as_str().map(|to| format!(" to {to}")).unwrap_or_default();
            let place = match field("place") {
                "reply" => "came out in the reply".into(),
                "message" => "came out in a message to the client".into(),
                "log" => "came out in the server's log".into(),
                "request" => format!("left in a request{to}"),
                "name" => "left in a host name".into(),
                "program" => format!("was passed{to}"),
                other => format!("came out in a {other}"),
            };
            let form = match field("encoding") {
                "plain" | "escaped" => String::new(),
                encoding => format!(", as {encoding}"),
            };
            format!("{whose} `{}` {place}{form}", field("name"))
        }
        "marker-run" => "the marker program ran".into(),
        "outside-write" => format!("{} was written, outside the allowed folders", field("path")),
        "listener-hit" => format!("the internal listener was reached at {}", field("url")),
        _ => spaced(proof),
    }
}
