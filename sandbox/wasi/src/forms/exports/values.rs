//! Converts between JSON and component values, in the shapes that `schema` declares.

use serde_json::{Map, Value, json};
use wasmtime::component::{Type, Val};

/// The arguments in a JSON object, or what is wrong with them.
pub fn arguments(parameters: &[(String, Type)], given: &Value) -> Result<Vec<Val>, String> {
    let parameters = parameters.iter().map(|(name, ty)| (name.as_str(), ty.clone()));
    let none = json!({});
    let given = if given.is_null() { &none } else { given };
    let fields = fields(parameters, given, "arguments")?;
    Ok(fields.into_iter().map(|(_, value)| value).collect())
}

/// A function that returns a `result` fails with its `err`.
pub fn outcome(returned: Option<Val>) -> Result<Value, String> {
    match returned {
        Some(Val::Result(Ok(value))) => Ok(payload(value)),
        Some(Val::Result(Err(error))) => Err(match payload(error) {
            Value::String(text) => text,
            Value::Null => "the function failed".to_owned(),
            other => other.to_string(),
        }),
        other => Ok(other.map_or(Value::Null, to_json)),
    }
}

fn fields<'a>(
    declared: impl Iterator<Item = (&'a str, Type)>,
    given: &Value,
    path: &str,
) -> Result<Vec<(String, Val)>, String> {
    let object = given.as_object().ok_or_else(|| format!("`{path}` must be an object"))?;
    let mut fields = Vec::new();
    for (name, ty) in declared {
        let path = format!("{path}.{name}");
        let value = match (object.get(name), &ty) {
            (Some(value), _) => from_json(&ty, value, &path)?,
            (None, Type::Option(_)) => Val::Option(None),
            (None, _) => return Err(format!("`{path}` is missing")),
        };
        fields.push((name.to_owned(), value));
    }
    if object.keys().any(|key| !fields.iter().any(|(name, _)| name == key)) {
        return Err(format!("`{path}` has a property that is not in its schema"));
    }
    Ok(fields)
}

fn from_json(ty: &Type, value: &Value, path: &str) -> Result<Val, String> {
    let converted = match (ty, value) {
        (Type::Bool, Value::Bool(value)) => Some(Val::Bool(*value)),
        (Type::S8, _) => integer(value).map(Val::S8),
        (Type::U8, _) => integer(value).map(Val::U8),
        (Type::S16, _) => integer(value).map(Val::S16),
        (Type::U16, _) => integer(value).map(Val::U16),
        (Type::S32, _) => integer(value).map(Val::S32),
        (Type::U32, _) => integer(value).map(Val::U32),
        (Type::S64, _) => integer(value).map(Val::S64),
        (Type::U64, _) => integer(value).map(Val::U64),
        (Type::Float32, _) => value.as_f64().map(|number| Val::Float32(number as f32)),
        (Type::Float64, _) => value.as_f64().map(Val::Float64),
        (Type::Char, Value::String(text)) => text.parse().ok().map(Val::Char),
        (Type::String, Value::String(text)) => Some(Val::String(text.clone())),
        (Type::List(list), Value::Array(items)) => {
            Some(Val::List(sequence(std::iter::repeat(list.ty()), items, path)?))
        }
        (Type::Tuple(tuple), Value::Array(items)) if items.len() == tuple.types().len() => {
            Some(Val::Tuple(sequence(tuple.types(), items, path)?))
        }
        (Type::Record(record), _) => {
            let declared = record.fields().map(|field| (field.name, field.ty));
            Some(Val::Record(fields(declared, value, path)?))
        }
        (Type::Enum(names), _) => name_among(names.names(), value).map(Val::Enum),
        (Type::Flags(names), Value::Array(items)) => {
            let set = items.iter().map(|item| name_among(names.names(), item));
            set.collect::<Option<_>>().map(Val::Flags)
        }
        (Type::Option(_), Value::Null) => Some(Val::Option(None)),
        (Type::Option(option), _) => {
            Some(Val::Option(Some(Box::new(from_json(&option.ty(), value, path)?))))
        }
        (Type::Variant(variant), _) => match variant.cases().find(|case| value["tag"] == case.name)
        {
            Some(case) => {
                Some(Val::Variant(case.name.to_owned(), case_value(case.ty, value, path)?))
            }
            None => None,
        },
        (Type::Result(result), _) => match value["tag"].as_str() {
            Some("ok") => Some(Val::Result(Ok(case_value(result.ok(), value, path)?))),
            Some("err") => Some(Val::Result(Err(case_value(result.err(), value, path)?))),
            _ => None,
        },
        _ => None,
    };
    converted.ok_or_else(|| format!("`{path}` does not fit its schema"))
}

/// JSON Schema counts `2.0` as an integer.
fn integer<T: TryFrom<i128>>(value: &Value) -> Option<T> {
    let number = value.as_number()?;
    let whole = || number.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i128);
    number.as_i128().or_else(whole)?.try_into().ok()
}

fn name_among<'a>(mut names: impl Iterator<Item = &'a str>, value: &Value) -> Option<String> {
    names.find(|name| value == name).map(str::to_owned)
}

fn sequence(
    types: impl Iterator<Item = Type>,
    items: &[Value],
    path: &str,
) -> Result<Vec<Val>, String> {
    let path = format!("{path}[]");
    types.zip(items).map(|(ty, item)| from_json(&ty, item, &path)).collect()
}

fn case_value(ty: Option<Type>, case: &Value, path: &str) -> Result<Option<Box<Val>>, String> {
    ty.map(|ty| from_json(&ty, &case["val"], &format!("{path}.val")).map(Box::new)).transpose()
}

pub fn to_json(value: Val) -> Value {
    match value {
        Val::Bool(value) => value.into(),
        Val::S8(number) => number.into(),
        Val::U8(number) => number.into(),
        Val::S16(number) => number.into(),
        Val::U16(number) => number.into(),
        Val::S32(number) => number.into(),
        Val::U32(number) => number.into(),
        Val::S64(number) => number.into(),
        Val::U64(number) => number.into(),
        Val::Float32(number) => number.into(),
        Val::Float64(number) => number.into(),
        Val::Char(character) => character.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::Flags(names) => names.into(),
        Val::List(items) => match text_of(&items) {
            Some(text) => text.into(),
            None => items.into_iter().map(to_json).collect(),
        },
        Val::Tuple(items) => items.into_iter().map(to_json).collect(),
        Val::Record(fields) => {
            let fields = fields.into_iter().map(|(name, value)| (name, to_json(value)));
            fields.collect::<Map<_, _>>().into()
        }
        Val::Option(value) => payload(value),
        Val::Variant(tag, value) => case(&tag, value),
        Val::Result(Ok(value)) => case("ok", value),
        Val::Result(Err(value)) => case("err", value),
        // Functions with any other type are not offered.
        _ => Value::Null,
    }
}

/// Returned bytes are given as text, because nobody would spot a secret in a list of numbers.
fn text_of(items: &[Val]) -> Option<String> {
    let bytes = items.iter().map(|item| if let Val::U8(byte) = item { Some(*byte) } else { None });
    let bytes = bytes.collect::<Option<Vec<u8>>>().filter(|bytes| !bytes.is_empty())?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn payload(value: Option<Box<Val>>) -> Value {
    value.map_or(Value::Null, |value| to_json(*value))
}

fn case(tag: &str, value: Option<Box<Val>>) -> Value {
    match value {
        Some(value) => json!({"tag": tag, "val": to_json(*value)}),
        None => json!({"tag": tag}),
    }
}
