//! The headers in which a modern request repeats parts of its body.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::handshake::MODERN;

pub const VERSION: &str = "mcp-protocol-version";
const MARK: &str = "x-mcp-header";
const MOST_MIRRORED: usize = 100;

/// A tool parameter that also travels as a header.
#[derive(Clone, Debug, PartialEq)]
pub struct Mirrored {
    path: Vec<String>,
    header: HeaderName,
}

/// The marked parameters of an input schema, or `None` if any mark breaks the rules.
pub fn mirrored_parameters(schema: &Value) -> Option<Vec<Mirrored>> {
    let mut found = Vec::new();
    collect(schema, &mut Vec::new(), &mut found)?;
    Some(found)
}

fn collect(schema: &Value, path: &mut Vec<String>, found: &mut Vec<Mirrored>) -> Option<()> {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        path.push(name.clone());
        if let Some(mark) = property.get(MARK) {
            let mark = mark.as_str().filter(|mark| !mark.is_empty())?;
            let header = HeaderName::try_from(format!("mcp-param-{mark}")).ok()?;
            let compound = matches!(property["type"].as_str(), Some("object" | "array" | "null"));
            if compound
                || found.len() == MOST_MIRRORED
                || found.iter().any(|other| other.header == header)
            {
                return None;
            }
            found.push(Mirrored { path: path.clone(), header });
        }
        collect(property, path, found)?;
        path.pop();
    }
    Some(())
}

pub fn modern(message: &Value, mirrored: &[Mirrored]) -> HeaderMap {
    let params = &message["params"];
    let mut headers = HeaderMap::new();
    let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str();
    headers.insert(VERSION, encode(version.unwrap_or(MODERN)));
    let Some(method) = message["method"].as_str() else { return headers };
    headers.insert("mcp-method", encode(method));
    let name = match method {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ if method.starts_with("tasks/") => params["taskId"].as_str(),
        _ => None,
    };
    if let Some(name) = name {
        headers.insert("mcp-name", encode(name));
    }
    for Mirrored { path, header } in mirrored {
        match path.iter().fold(&params["arguments"], |value, key| &value[key]) {
            Value::String(text) => headers.insert(header, encode(text)),
            value @ (Value::Number(_) | Value::Bool(_)) => {
                headers.insert(header, encode(&value.to_string()))
            }
            _ => None,
        };
    }
    headers
}

fn encode(text: &str) -> HeaderValue {
    let plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let text = if plain { text.into() } else { format!("=?base64?{}?=", STANDARD.encode(text)) };
    HeaderValue::try_from(text).expect("printable ASCII is a valid header value")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn mirrors_marked_parameters_and_wraps_unsafe_values() {
        let schema = json!({"properties": {
            "region": {"type": "string", MARK: "Region"},
            "unset": {"type": "string", MARK: "Unset"},
            "page": {"properties": {"size": {"type": "integer", MARK: "Size"}}},
        }});
        let arguments = json!({"region": "a\r\nb: c", "unset": null, "page": {"size": 5}});
        let message =
            json!({"method": "tools/call", "params": {"name": "find", "arguments": arguments}});
        let headers = modern(&message, &mirrored_parameters(&schema).unwrap());
        assert_eq!(headers["mcp-name"], "find");
        assert_eq!(headers["mcp-param-region"], "=?base64?YQ0KYjogYw==?=");
        assert_eq!(headers["mcp-param-size"], "5");
        assert!(!headers.contains_key("mcp-param-unset"));
    }

    #[test]
    fn one_bad_mark_voids_them_all() {
        for bad in [
            json!({MARK: "a b"}),
            json!({MARK: ""}),
            json!({MARK: "good"}),
            json!({"type": "array", MARK: "List"}),
        ] {
            let schema = json!({"properties": {"good": {MARK: "Good"}, "bad": bad}});
            assert_eq!(mirrored_parameters(&schema), None);
        }
    }
}
