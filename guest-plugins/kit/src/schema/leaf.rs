//! Valid values for text, numbers, switches and choices.

use serde_json::Value;

use super::{
    input::{Field, Guess, Kind},
    node::Node,
    pattern::Pattern,
};

const MAX_CANDIDATES: usize = 24;
const MAX_TEXT: usize = 4096;

/// The field, and at least one value for it.
pub fn read(
    node: &Node,
    name: &str,
    description: &str,
    guess: Guess,
    texts: Texts,
) -> (Field, Vec<Value>) {
    let choices = node.get("const").map(std::slice::from_ref);
    let choices = choices.or(node.get("enum").and_then(Value::as_array).map(Vec::as_slice));
    let kind = match node.type_name() {
        _ if choices.is_some() => Kind::Choice,
        "integer" | "number" => Kind::Number,
        "boolean" => Kind::Boolean,
        _ => Kind::Text,
    };
    let format = node.text("format").unwrap_or_default();
    let bounds: &[&str] =
        if kind == Kind::Number { &["maximum", "exclusiveMaximum"] } else { &["maxLength"] };
    let field = Field {
        name: name.into(),
        description: description.chars().take(MAX_TEXT).collect(),
        kind,
        format: format.into(),
        is_base64: matches!(format, "byte" | "base64")
            || node.text("contentEncoding") == Some("base64"),
        shaped: node.text("pattern").is_some() || of_format(format).is_some(),
        maximum: bounds.iter().find_map(|keyword| node.number(keyword)),
    };
    let examples = node.get("examples").and_then(Value::as_array).into_iter().flatten();
    let stated = node.get("default").into_iter().chain(examples).chain(node.get("example"));
    let mut stated: Vec<Value> = stated.filter(|value| is_small(value)).take(4).cloned().collect();
    let values = match kind {
        Kind::Choice => {
            let choices = choices.unwrap_or_default();
            stated.retain(|value| choices.contains(value));
            stated.extend(choices.iter().filter(|value| is_small(value)).take(64).cloned());
            stated.push(choices.first().filter(|value| is_small(value)).cloned().into());
            stated
        }
        Kind::Boolean => {
            let first = stated.first() == Some(&true.into());
            vec![first.into(), (!first).into()]
        }
        Kind::Number => numbers(node, &guess(&field, stated)),
        Kind::Text | Kind::Key => {
            stated.extend(of_format(format).map(Value::from));
            texts(node, guess(&field, stated))
        }
    };
    let mut candidates = Vec::new();
    for value in values {
        if candidates.len() < MAX_CANDIDATES && !candidates.contains(&value) {
            candidates.push(value);
        }
    }
    (field, candidates)
}

fn is_small(value: &Value) -> bool {
    !value.is_null() && value.to_string().len() <= MAX_TEXT
}

fn numbers(node: &Node, guesses: &[Value]) -> Vec<Value> {
    let whole = node.type_name() == "integer";
    let step = node.number("multipleOf").filter(|step| *step > 0.0);
    let (above, below) = (node.number("exclusiveMinimum"), node.number("exclusiveMaximum"));
    let (least, most) = (node.number("minimum"), node.number("maximum"));
    let fits = |number: &f64| {
        least.is_none_or(|least| *number >= least)
            && most.is_none_or(|most| *number <= most)
            && above.is_none_or(|above| *number > above)
            && below.is_none_or(|below| *number < below)
            && step.is_none_or(|step| (number / step).fract() == 0.0)
            && (!whole || number.fract() == 0.0)
    };
    let unit = step.unwrap_or(1.0);
    let (low, high) = (least.or(above), most.or(below));
    let edges = [low, high].into_iter().flatten().map(|edge| (edge / unit).floor() * unit);
    let mut tries: Vec<f64> = guesses.iter().filter_map(Value::as_f64).collect();
    tries.push(unit);
    tries.extend(edges.flat_map(|edge| [edge, edge + unit, edge - unit]));
    tries.extend(low.zip(high).map(|(low, high)| low.midpoint(high)));
    tries.retain(fits);
    tries.truncate(3);
    if tries.is_empty() {
        tries.push(1.0);
    }
    let exact = |number: f64| number.fract() == 0.0 && number.abs() < 9e15;
    tries.into_iter().map(|n| if exact(n) { Value::from(n as i64) } else { n.into() }).collect()
}

/// Makes the candidates of a text input from the guesses.
pub type Texts = fn(&Node, Vec<Value>) -> Vec<Value>;

pub fn texts(node: &Node, guesses: Vec<Value>) -> Vec<Value> {
    let least = (node.number("minLength").unwrap_or(0.0) as usize).min(MAX_TEXT);
    let most = node.number("maxLength").map_or(MAX_TEXT, |most| most as usize).max(least);
    let pattern = node.text("pattern").and_then(Pattern::new);
    let mut tries: Vec<String> =
        guesses.iter().filter_map(Value::as_str).map(String::from).collect();
    let plain = tries.first().map_or("text", String::as_str);
    let plain: String =
        plain.chars().chain(std::iter::repeat('a')).take(least.max(4).min(most)).collect();
    let made = pattern.iter().flat_map(|pattern| pattern.samples(least));
    let fits = |text: &String| {
        (least..=most).contains(&text.chars().count())
            && pattern.as_ref().is_none_or(|pattern| pattern.allows(text))
    };
    tries.retain(fits);
    tries.extend(made.filter(fits).take(1));
    if tries.is_empty() {
        tries.push(plain);
    }
    tries.into_iter().map(Value::from).collect()
}

pub fn of_format(format: &str) -> Option<&'static str> {
    Some(match format {
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" => "https://example.com/page",
        "email" | "idn-email" => "user@example.com",
        "hostname" | "idn-hostname" => "example.com",
        "ipv4" => "127.0.0.2",
        "ipv6" => "::1",
        "uuid" | "uuid4" | "guid" => "3f2b8c1e-7a4d-4e9b-8c5f-1d6a2b7e9c40",
        "date-time" => "2025-01-15T12:00:00Z",
        "date" => "2025-01-15",
        "time" => "12:00:00Z",
        "duration" => "PT1S",
        "byte" | "base64" => "dGV4dA==",
        "json" => "{}",
        "json-pointer" => "/key",
        _ => return None,
    })
}
