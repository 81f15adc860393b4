//! Turns the validators of zod, and of libraries that look like it, into JSON Schema.
//!
//! A bundle renames the library, so its calls are known by their methods alone.

use serde_json::{Map, Value as Json, json};

use super::{ENVIRONMENT, Interpreter, data::Origin, functions::Site, is_among, value::Value};

/// Schemas may refer to each other so that their size doubles with each.
const MAX_SCHEMA_BYTES: usize = 32_000;
/// Marks a field that may be left out, until its object is built.
const OPTIONAL: &str = "x-optional";

impl<'a> Interpreter<'a> {
    pub fn new_schema(&mut self, schema: Json) -> usize {
        let size = schema.to_string().len();
        self.steps += size as u64 / 16;
        self.schemas.push(if size <= MAX_SCHEMA_BYTES {
            schema
        } else {
            json!({"type": "object"})
        });
        self.schemas.len() - 1
    }

    pub fn zod_call(&mut self, receiver: Value<'a>, site: &Site<'a>) -> Option<Value<'a>> {
        let (name, first) = (site.name, site.arguments.at(0));
        let is_parser = match receiver {
            Value::Schema(_) => true,
            // A schema that was not understood still passes its argument on.
            Value::External(path) => path.starts_with("zod"),
            _ => !first.data().is_empty() && !self.is_python(),
        };
        if is_parser && is_among(name, "parse parseAsync safeParse safeParseAsync") {
            let data = match receiver {
                Value::Schema(schema) => self.validate(schema, first),
                _ => first,
            };
            let outcome = vec![("data", data), ("success", Value::Unknown)];
            return Some(if name.starts_with("safe") { self.object_of(outcome) } else { data });
        }
        let schema = match receiver {
            Value::Schema(_) if name == "describe" => return Some(receiver),
            Value::Schema(schema) => self.refined(self.schemas[schema].clone(), site),
            Value::Object(_) | Value::External(_) | Value::Unknown if !self.is_python() => {
                self.constructed(site)?
            }
            _ => return None,
        };
        Some(Value::Schema(self.new_schema(schema)))
    }

    /// Notes that `value` must fit `schema`.
    pub fn validate(&mut self, schema: usize, value: Value<'a>) -> Value<'a> {
        // What an untraced client gave is an answer too.
        let is_lost = matches!(value, Value::Unknown | Value::External(_)) && self.run.is_some();
        let value = if is_lost { self.new_answer(Origin::Body) } else { value };
        for id in value.data() {
            let keys =
                self.schemas[schema]["properties"].as_object().into_iter().flat_map(Map::keys);
            if id == ENVIRONMENT || self.is_input(id) {
                for key in Vec::from_iter(keys.cloned()) {
                    let key = self.intern(&key);
                    self.data_field(id, key);
                }
            }
            self.data[id].schema = Some(schema);
            if self.data[id].path.is_empty() && self.data[id].origin == Origin::Response {
                self.data[id].origin = Origin::Body;
            }
            self.note_validation(id, schema);
        }
        value
    }

    fn constructed(&mut self, site: &Site<'a>) -> Option<Json> {
        let first = site.arguments.at(0);
        Some(match (site.name, first) {
            ("string" | "number" | "boolean" | "null", Value::Null | Value::Object(_)) => {
                json!({"type": site.name})
            }
            ("any" | "unknown", Value::Null) => json!({}),
            ("object" | "strictObject" | "looseObject", Value::Object(_)) => {
                self.extended(json!({"type": "object"}), first)
            }
            ("array", Value::Schema(_)) => json!({"type": "array", "items": self.to_schema(first)}),
            ("record", Value::Schema(_)) => json!({"type": "object"}),
            ("literal", _) => json!({"const": first.to_json()?}),
            ("enum" | "nativeEnum", Value::List(_) | Value::Object(_)) => {
                let values = self.view(first, "values");
                json!({"enum": Vec::from_iter(self.items(values).into_iter().filter_map(Value::to_json))})
            }
            ("union", Value::List(_)) => self.any_of(first),
            ("discriminatedUnion", Value::Text(_)) => self.any_of(site.arguments.at(1)),
            ("optional" | "nullable", Value::Schema(_)) => {
                self.refined(self.to_schema(first), site)
            }
            _ => return None,
        })
    }

    fn any_of(&mut self, options: Value<'a>) -> Json {
        let options = self.items(options).into_iter().take(20);
        json!({"anyOf": Vec::from_iter(options.map(|it| self.to_schema(it)))})
    }

    fn refined(&mut self, mut schema: Json, site: &Site<'a>) -> Json {
        let (first, kind) = (site.arguments.at(0), schema["type"].as_str().unwrap_or_default());
        let (key, value) = match (site.name, first) {
            ("optional" | "nullish" | "default" | "catch", _) => (OPTIONAL, true.into()),
            ("array", _) => return json!({"type": "array", "items": unmarked(schema)}),
            ("extend" | "merge" | "and", _) => return self.extended(schema, first),
            ("partial", _) => ("required", json!([])),
            ("int", _) => ("type", "integer".into()),
            ("url", _) => ("format", "uri".into()),
            ("datetime", _) => ("format", "date-time".into()),
            ("email" | "uuid" | "date", _) => ("format", site.name.into()),
            ("regex", Value::Regex(pattern)) => ("pattern", pattern.into()),
            ("min" | "length", Value::Number(_)) => {
                let key = match kind {
                    "string" => "minLength",
                    "array" => "minItems",
                    _ => "minimum",
                };
                (key, first.to_json().unwrap_or_default())
            }
            _ => return schema,
        };
        schema[key] = value;
        schema
    }

    /// Adds the fields of a validator, or of an object of validators.
    fn extended(&mut self, mut schema: Json, more: Value<'a>) -> Json {
        let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
        let mut required = schema["required"].as_array().cloned().unwrap_or_default();
        if let Value::Object(fields) = more {
            for (key, value) in self.entries(fields).into_iter().take(200) {
                let field = self.to_schema(value);
                required.retain(|it| it != key);
                required.extend(field.get(OPTIONAL).is_none().then(|| key.into()));
                properties.insert(key.into(), unmarked(field));
            }
        } else {
            let other = self.to_schema(more);
            properties.extend(other["properties"].as_object().cloned().unwrap_or_default());
            required.extend(other["required"].as_array().cloned().unwrap_or_default());
        }
        (schema["properties"], schema["required"]) = (properties.into(), required.into());
        schema
    }

    fn to_schema(&self, value: Value<'a>) -> Json {
        if let Value::Schema(id) = value { self.schemas[id].clone() } else { json!({}) }
    }

    /// A tool's input schema: a validator, an object of validators, or JSON Schema written out.
    pub fn input_schema(&mut self, value: Value<'a>) -> Option<Json> {
        match value {
            Value::Schema(_) => Some(unmarked(self.to_schema(value))),
            Value::Object(_) if self.field(value, "properties").is_some() => {
                Some(self.literal(value, 6))
            }
            Value::Object(object) if self.objects[object].parent.is_none() => {
                Some(self.extended(json!({"type": "object"}), value))
            }
            _ => None,
        }
    }

    fn literal(&mut self, value: Value<'a>, depth: usize) -> Json {
        let depth = if self.steps > self.limit { 0 } else { depth };
        match value {
            Value::Object(object) if depth > 0 => {
                let entries = self.entries(object).into_iter().take(50);
                entries.map(|(key, it)| (key, self.literal(it, depth - 1))).collect()
            }
            Value::List(_) if depth > 0 => self
                .items(value)
                .into_iter()
                .take(50)
                .map(|it| self.literal(it, depth - 1))
                .collect(),
            other => other.to_json().unwrap_or_default(),
        }
    }
}

fn unmarked(mut schema: Json) -> Json {
    schema.as_object_mut().map(|fields| fields.remove(OPTIONAL));
    schema
}
