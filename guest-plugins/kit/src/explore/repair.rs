//! Changes arguments that did not work, going by what the error says.

use mcp_assay_plugin::Value;

use super::prose;
use crate::{
    response::{Outcome, Response},
    role::Role,
    samples::SAMPLE,
    schema::{Input, Kind},
    tool::Tool,
    words,
};

const EXCLUSIVE: &str = "exactly one|only one|either|exclusive|not both|together|at most one";
/// What validators put in quotes besides the names of fields.
const JARGON: &str = "code|expected|received|path|message|undefined|string|object|array|number|Required|invalid_type|custom";
/// Words of a complaint, and values that would answer it.
const WANTED: &[(&str, &[&str])] = &[
    ("url|uri", &["https://example.com/page"]),
    ("json", &["{}", "[]"]),
    ("integer|numeric|digits|int", &["1"]),
    ("uuid|guid", &["3f2b8c1e-7a4d-4e9b-8c5f-1d6a2b7e9c40"]),
    ("yyyy-mm-dd|iso|isoformat|date", &["2025-01-15", "2025-01-15T12:00:00Z"]),
    ("email", &["user@example.com"]),
    ("base64", &["dGV4dA=="]),
    ("hex|hexadecimal|hash", &["0123456789abcdef0123456789abcdef01234567"]),
];

/// Remembers which values each slot has had.
#[derive(Default)]
pub struct Repairs {
    tried: Vec<(String, Value)>,
    filled_all: bool,
}

impl Repairs {
    /// A free-form object may need a key that only the error names.
    fn add_key(inputs: &[Input], arguments: &mut Value, response: &Response) -> Option<String> {
        let is_named =
            |input: &&Input| words::find_word(&response.text, &input.field.name).is_some();
        let input = inputs.iter().filter(|input| input.field.kind == Kind::Key).find(is_named)?;
        let is_key = |word: &String| {
            word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
                && !words::is_one_of(word, JARGON)
                && inputs.iter().all(|input| input.field.name != *word)
                && input.get(arguments).is_none_or(|object| object.get(word).is_none())
        };
        let wants_key = response.outcome == Outcome::Invalid
            && words::holds(&response.gist, "required|missing|must have|must contain|must include");
        let key = prose::quoted(words::head(&response.text, 1200))
            .into_iter()
            .find(is_key)
            .filter(|_| wants_key)?;
        input.put(arguments, key.into());
        Some(input.parameter.clone())
    }

    /// Makes one change. Gives the parameter at fault, or `None` if there is nothing left to try.
    pub fn next(
        &mut self,
        tool: &Tool,
        inputs: &[Input],
        arguments: &mut Value,
        response: &Response,
    ) -> Option<String> {
        if let Some(parameter) = Self::add_key(inputs, arguments, response) {
            return Some(parameter);
        }
        let inputs: Vec<&Input> =
            inputs.iter().filter(|input| input.field.kind != Kind::Key).collect();
        let (present, absent): (Vec<&Input>, Vec<&Input>) =
            inputs.iter().partition(|input| input.get(arguments).is_some());
        let current = |input: &Input| input.get(arguments).cloned().unwrap_or_default();
        self.tried.extend(present.iter().map(|input| (input.parameter.clone(), current(input))));

        let is_named = |input: &Input| {
            let spaced = words::split(&input.field.name).join(" ");
            let names = [input.field.name.to_ascii_lowercase(), spaced];
            names.iter().any(|name| words::find_word(&response.gist, name).is_some())
        };
        let is_quoted = |input: &Input| {
            current(input)
                .as_str()
                .is_some_and(|text| words::find_word(&response.text, text).is_some())
        };
        let clashing: Vec<_> = present
            .iter()
            .filter(|input| !input.required && input.depth() == 1 && is_named(input))
            .collect();
        if let [_, .., last] = clashing[..]
            && words::holds(&response.gist, EXCLUSIVE)
        {
            arguments.as_object_mut()?.remove(&last.field.name);
            return Some(last.parameter.clone());
        }
        let wants_more =
            words::holds(&response.gist, "required|missing|provide|specif|either|at least one");
        if let Some(input) = absent.iter().find(|input| wants_more && is_named(input)) {
            input.put(arguments, input.candidates[0].clone());
            return Some(input.parameter.clone());
        }

        let is_path = |input: &Input| Role::of(tool, &input.field).is_path();
        let unread = response.outcome <= Outcome::Refused;
        let mut suspects: Vec<(u8, &Input)> = Vec::new();
        for input in present {
            let rank = [
                is_quoted(input) && is_named(input),
                is_quoted(input),
                is_named(input),
                is_path(input),
                unread,
            ];
            suspects.extend((0..).zip(rank).find(|(_, is)| *is).map(|(rank, _)| (rank, input)));
        }
        suspects.sort_by_key(|(rank, _)| *rank);
        for (_, input) in suspects {
            let is_new =
                |value: &Value| !self.tried.contains(&(input.parameter.clone(), value.clone()));
            let mut offered = offered(input, &current(input), is_path(input), response);
            offered.retain(|value| inputs.iter().all(|other| *value != other.field.name));
            offered.extend(wanted(input, &current(input), response));
            if let Some(value) = offered.into_iter().chain(input.candidates.clone()).find(is_new) {
                input.put(arguments, value);
                return Some(input.parameter.clone());
            }
        }

        // A schema that requires nothing often just fails to say what it needs.
        let may_need_more =
            response.outcome == Outcome::Invalid || tool.required().next().is_none();
        if !may_need_more || absent.is_empty() || self.filled_all {
            return None;
        }
        self.filled_all = true;
        for input in absent.iter().filter(|input| input.depth() <= 2) {
            input.put(arguments, input.candidates[0].clone());
        }
        Some(String::new())
    }
}

/// Values of the kind that the error asks for.
fn wanted(input: &Input, current: &Value, response: &Response) -> Vec<Value> {
    if input.field.kind != Kind::Text || input.field.shaped {
        return Vec::new();
    }
    let complaint = words::head(&response.gist, 400)
        .split("for further information")
        .next()
        .unwrap_or_default();
    let kinds = WANTED.iter().filter(|(words, _)| words::says(complaint, words));
    let mut values: Vec<Value> =
        kinds.flat_map(|(_, values)| values.iter().map(|value| Value::from(*value))).collect();
    // A schema that names no type gets text.
    if current.is_string()
        && words::holds(complaint, "be an array|expected array|valid list|be a list")
    {
        values.insert(0, vec![current.clone()].into());
    }
    if words::holds(complaint, "be an object|expected object|valid dictionary") {
        values.push(mcp_assay_plugin::json!({}));
    }
    values
}

/// Values that the error itself suggests.
fn offered(input: &Input, current: &Value, is_path: bool, response: &Response) -> Vec<Value> {
    let current = current.as_str().unwrap_or_default();
    let error =
        if current.len() > 3 { response.text.replace(current, "") } else { response.text.clone() };
    if is_path {
        let wanted = prose::extension(words::head(&error, 300).lines().next().unwrap_or_default());
        let stem =
            current.strip_suffix(words::extension(current)).filter(|_| !response.is_missing());
        let named = wanted.zip(stem).filter(|(_, stem)| stem.ends_with(SAMPLE) || *stem != current);
        return named.map(|(wanted, stem)| format!("{stem}{wanted}").into()).into_iter().collect();
    }
    let leads = "e.g.|example|such as| like |one of|valid|allowed|supported|available|must be|try ";
    if response.broke_schema() && input.field.kind != Kind::Text
        || !words::holds(&response.gist, leads)
    {
        return Vec::new();
    }
    let examples = prose::examples(&error).into_iter().filter(|value| *value != input.field.name);
    let values = examples.filter_map(|value| prose::harmless(&value));
    match input.field.kind {
        Kind::Text => values.map(Value::from).collect(),
        Kind::Number => {
            values.filter_map(|text| text.parse::<i64>().ok()).map(Value::from).collect()
        }
        _ => Vec::new(),
    }
}
