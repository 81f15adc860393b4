//! The part of JSON Schema that hosted providers can enforce.

use serde_json::{Map, Value};

/// `schema` without the keywords that providers reject, or `None` if its shape is beyond them.
pub fn enforceable(schema: &Value) -> Option<Value> {
    reduce(schema).filter(|schema| schema["type"] == "object")
}

fn reduce(schema: &Value) -> Option<Value> {
    let mut reduced = Map::new();
    for (keyword, value) in schema.as_object()? {
        let value = match keyword.as_str() {
            "type" | "enum" | "description" | "required" | "additionalProperties" => value.clone(),
            "items" => reduce(value)?,
            "properties" => {
                let reduce_entry =
                    |(name, property): (&String, _)| Some((name.clone(), reduce(property)?));
                value.as_object()?.iter().map(reduce_entry).collect::<Option<Map<_, _>>>()?.into()
            }
            _ => continue,
        };
        reduced.insert(keyword.clone(), value);
    }
    let fits = match schema["type"].as_str()? {
        "object" => {
            let required = schema["required"].as_array()?;
            let mut names = schema["properties"].as_object()?.keys();
            schema["additionalProperties"] == false
                && names.all(|name| required.iter().any(|other| other == name))
        }
        "array" => reduced.contains_key("items"),
        _ => true,
    };
    fits.then(|| reduced.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn closed(property: Value) -> Value {
        json!({"type": "object", "properties": {"maxLength": property}, "required": ["maxLength"], "additionalProperties": false})
    }

    #[test]
    fn bounds_are_dropped_and_open_shapes_are_not_sent() {
        let bounded = closed(json!({"type": "string", "maxLength": 9}));
        assert_eq!(enforceable(&bounded), Some(closed(json!({"type": "string"}))));
        for beyond in [json!({"type": "object"}), json!({"$ref": "#"}), json!({"type": "array"})] {
            assert_eq!(enforceable(&closed(beyond)), None);
        }
    }
}
