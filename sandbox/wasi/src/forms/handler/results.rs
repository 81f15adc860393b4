//! From the WIT value that a function returns to the result of its method.

use base64::{Engine, prelude::BASE64_STANDARD};
use mcp_assay_sandbox::RpcError;
use serde_json::{Map, Value, json};
use wasmtime::component::Val;

use super::Answer;
use crate::forms::exports::values::to_json;

/// WIT has no type for JSON, so these fields hold it as text.
const JSON_FIELDS: [&str; 4] = ["input-schema", "output-schema", "structured-content", "meta"];

/// The field that holds the items, if `method` lists some.
pub fn list_key(method: &str) -> Option<&str> {
    match method {
        "resources/templates/list" => Some("resourceTemplates"),
        "tools/list" | "resources/list" | "prompts/list" => method.strip_suffix("/list"),
        _ => None,
    }
}

pub fn of(method: &str, returned: Option<Val>) -> Answer {
    match returned {
        Some(Val::Result(Ok(value))) => of(method, value.map(|value| *value)),
        Some(Val::Option(Some(value))) => of(method, Some(*value)),
        Some(Val::Option(None)) => Err(RpcError::invalid_params("Unknown name")),
        Some(Val::Result(Err(error))) => {
            failure(method, error.map_or(Value::Null, |it| convert(*it)))
        }
        Some(Val::String(text)) => {
            let is_result = |it: &Value| method != "tools/call" || it.get("content").is_some();
            Ok(shaped(
                method,
                serde_json::from_str(&text).ok().filter(is_result).unwrap_or(text.into()),
            ))
        }
        value => Ok(shaped(method, value.map_or(Value::Null, convert))),
    }
}

fn failure(method: &str, error: Value) -> Answer {
    match (error["code"].as_i64(), error["message"].as_str()) {
        (Some(code), Some(message)) => Err(RpcError { code, message: message.into() }),
        _ if method == "tools/call" => Ok(json!({"content": [block(error)], "isError": true})),
        _ => Err(RpcError::internal(text_of(error))),
    }
}

/// A function may return just the items, or just the content.
fn shaped(method: &str, mut value: Value) -> Value {
    match list_key(method) {
        Some(key) if value.is_array() => json!({key: value}),
        None if method == "tools/call" => {
            if value.get("content").is_none() {
                value = json!({"content": value});
            }
            value["content"] = match value["content"].take() {
                Value::Array(blocks) => blocks.into_iter().map(block).collect(),
                only => json!([block(only)]),
            };
            value
        }
        _ => value,
    }
}

fn block(value: Value) -> Value {
    match value.get("type") {
        Some(_) => value,
        None => json!({"type": "text", "text": text_of(value)}),
    }
}

fn text_of(value: Value) -> String {
    if let Value::String(text) = value { text } else { value.to_string() }
}

fn convert(value: Val) -> Value {
    match value {
        Val::Record(fields) => record(fields).into(),
        Val::Option(inner) => inner.map_or(Value::Null, |inner| convert(*inner)),
        Val::List(items) if matches!(items.first(), Some(Val::U8(_))) => {
            let bytes =
                items.iter().filter_map(|it| if let Val::U8(it) = it { Some(*it) } else { None });
            BASE64_STANDARD.encode(Vec::from_iter(bytes)).into()
        }
        Val::List(items) => items.into_iter().map(convert).collect(),
        // The case names the type of a block of content, or only says how its data comes.
        Val::Variant(case, Some(payload)) => match convert(*payload) {
            Value::Object(mut fields) => {
                let kind = case.trim_start_matches("embedded-").replace('-', "_");
                fields.insert("type".into(), kind.into());
                fields.into()
            }
            data => data,
        },
        other => to_json(other),
    }
}

/// The names become camel case, and the fields of `options` join their parent's.
fn record(fields: Vec<(String, Val)>) -> Map<String, Value> {
    let mut object = Map::new();
    for (name, value) in fields {
        match convert(value) {
            Value::Null => {}
            Value::Object(options) if name == "options" => object.extend(options),
            Value::String(text) if JSON_FIELDS.contains(&&*name) => {
                object.insert(key(&name), serde_json::from_str(&text).unwrap_or(text.into()));
            }
            value => _ = object.insert(key(&name), value),
        }
    }
    object
}

fn key(name: &str) -> String {
    if name == "meta" {
        return "_meta".into();
    }
    let mut words = name.split('-');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |key, word| {
        let (initial, rest) = word.split_at_checked(1).unwrap_or_default();
        key + &initial.to_uppercase() + rest
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(text: &str) -> Val {
        Val::String(text.into())
    }

    fn fields<const N: usize>(fields: [(&str, Val); N]) -> Val {
        Val::Record(fields.map(|(name, value)| (name.into(), value)).into())
    }

    fn case(name: &str, value: Val) -> Val {
        Val::Variant(name.into(), Some(Box::new(value)))
    }

    #[test]
    fn a_tool_is_spelt_as_on_the_wire() {
        let options = fields([("description", text("Adds")), ("title", Val::Option(None))]);
        let tool = fields([
            ("name", text("add")),
            ("input-schema", text(r#"{"type":"object"}"#)),
            ("options", Val::Option(Some(Box::new(options)))),
        ]);
        let listed =
            json!({"name": "add", "inputSchema": {"type": "object"}, "description": "Adds"});
        assert_eq!(of("tools/list", Some(Val::List(vec![tool]))), Ok(json!({"tools": [listed]})));
    }

    #[test]
    fn content_comes_as_blocks_however_it_is_returned() {
        let nested = case("text", fields([("text", case("text", text("4")))]));
        for returned in [
            text("4"),
            text(r#"{"content":[{"type":"text","text":"4"}]}"#),
            Val::List(vec![case("text", text("4"))]),
            fields([("content", Val::List(vec![nested]))]),
        ] {
            let expected = json!({"content": [{"type": "text", "text": "4"}]});
            assert_eq!(of("tools/call", Some(returned)), Ok(expected));
        }
    }

    #[test]
    fn an_error_with_a_code_is_the_protocols_and_any_other_is_the_tools() {
        let fail = |error| of("tools/call", Some(Val::Result(Err(Some(Box::new(error))))));
        let coded = fields([("code", Val::S64(-32602)), ("message", text("no"))]);
        assert_eq!(fail(case("invalid-params", coded)), Err(RpcError::invalid_params("no")));
        assert_eq!(fail(text("no")).unwrap()["isError"], true);
    }
}
