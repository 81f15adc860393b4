//! JSON Schemas for WIT types. `values` reads and writes the same shapes.

use serde_json::{Map, Value, json};
use wasmtime::component::{Type, types::ComponentFunc};

/// Types share parts, so a small component can declare one that is huge when written out.
const MAX_TYPES: usize = 5_000;
const MAX_DEPTH: usize = 24;

/// The schema of a function's parameters. `None` if they or its result have no JSON form.
pub fn of_function(function: &ComponentFunc) -> Option<Value> {
    let mut writer = Writer { types_left: MAX_TYPES };
    for result in function.results() {
        writer.schema(&result, 0)?;
    }
    writer.object(function.params(), 0)
}

struct Writer {
    types_left: usize,
}

impl Writer {
    fn schema(&mut self, ty: &Type, depth: usize) -> Option<Value> {
        self.types_left = self.types_left.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        let depth = depth + 1;
        Some(match ty {
            Type::Bool => json!({"type": "boolean"}),
            Type::S8 => integer(i8::MIN, i8::MAX),
            Type::U8 => integer(0, u8::MAX),
            Type::S16 => integer(i16::MIN, i16::MAX),
            Type::U16 => integer(0, u16::MAX),
            Type::S32 => integer(i32::MIN, i32::MAX),
            Type::U32 => integer(0, u32::MAX),
            Type::S64 => json!({"type": "integer"}),
            Type::U64 => json!({"type": "integer", "minimum": 0}),
            Type::Float32 | Type::Float64 => json!({"type": "number"}),
            Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            Type::String => json!({"type": "string"}),
            Type::List(list) => json!({"type": "array", "items": self.schema(&list.ty(), depth)?}),
            Type::Record(record) => {
                self.object(record.fields().map(|field| (field.name, field.ty)), depth)?
            }
            Type::Tuple(tuple) => {
                let items = tuple.types().map(|ty| self.schema(&ty, depth));
                let items = items.collect::<Option<Vec<_>>>()?;
                let length = items.len();
                json!({"type": "array", "prefixItems": items, "minItems": length, "maxItems": length})
            }
            Type::Enum(names) => one_of(names.names()),
            Type::Flags(names) => {
                json!({"type": "array", "items": one_of(names.names()), "uniqueItems": true})
            }
            Type::Option(option) => {
                json!({"anyOf": [self.schema(&option.ty(), depth)?, {"type": "null"}]})
            }
            Type::Variant(variant) => {
                self.cases(variant.cases().map(|case| (case.name, case.ty)), depth)?
            }
            Type::Result(result) => {
                self.cases([("ok", result.ok()), ("err", result.err())].into_iter(), depth)?
            }
            _ => return None,
        })
    }

    /// A field of type `option` may be left out.
    fn object<'a>(
        &mut self,
        fields: impl Iterator<Item = (&'a str, Type)>,
        depth: usize,
    ) -> Option<Value> {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for (name, ty) in fields {
            if !matches!(ty, Type::Option(_)) {
                required.push(name);
            }
            properties.insert(name.to_owned(), self.schema(&ty, depth)?);
        }
        Some(json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        }))
    }

    /// Each case is `{"tag": NAME, "val": PAYLOAD}`.
    fn cases<'a>(
        &mut self,
        cases: impl Iterator<Item = (&'a str, Option<Type>)>,
        depth: usize,
    ) -> Option<Value> {
        let mut choices = Vec::new();
        for (name, payload) in cases {
            let fields = [("tag", Type::String)].into_iter().chain(payload.map(|ty| ("val", ty)));
            let mut choice = self.object(fields, depth)?;
            choice["properties"]["tag"] = json!({"const": name});
            choices.push(choice);
        }
        Some(json!({"oneOf": choices}))
    }
}

fn integer(minimum: impl Into<i64>, maximum: impl Into<i64>) -> Value {
    json!({"type": "integer", "minimum": minimum.into(), "maximum": maximum.into()})
}

fn one_of<'a>(names: impl Iterator<Item = &'a str>) -> Value {
    json!({"type": "string", "enum": names.collect::<Vec<_>>()})
}
