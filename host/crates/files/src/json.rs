//! JSON with comments and trailing commas.

use std::{collections::HashMap, fmt::Display, path::Path};

use anyhow::{Result, anyhow, bail};
use jsonc_parser::{
    ParseOptions, ParseStringErrorKind,
    ast::Value,
    errors::{ParseError, ParseErrorKind},
};
use serde::de::DeserializeOwned;

use crate::{
    parse::in_plain_words,
    text::{line_at, read_text, unfenced},
};

/// Room for a report that embeds the deepest message that a server may send.
const MAX_DEPTH: usize = 160;

/// Reads a JSON file. An empty one reads as `null`.
pub fn read_json<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    parse_json(&read_text(&path)?, path.as_ref().display())
}

/// Parses JSON. Errors start with `name`.
pub fn parse_json<T: DeserializeOwned>(text: &str, name: impl Display) -> Result<T> {
    let text = unfenced(text);
    // A missing comma or a lone backslash is more often a slip that changes the meaning.
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_extended_string_escapes: false,
        allow_non_finite_numbers: false,
        ..ParseOptions::default()
    };
    let explain = |error: ParseError| {
        let cause = in_plain_words(error.kind().to_string());
        anyhow!("{name}:{}: {cause}{}", error.line_display(), hint(&error, text))
    };
    let tree = jsonc_parser::parse_to_ast(text, &Default::default(), &options).map_err(explain)?;
    if let Some(Err((offset, cause))) = tree.value.map(|value| check(&value, text, 0)) {
        bail!("{name}:{}: {cause}", line_at(text, offset));
    }
    jsonc_parser::parse_to_serde_value(text, &options).map_err(explain)
}

fn hint(error: &ParseError, text: &str) -> &'static str {
    let line = text.lines().nth(error.line_display() - 1).unwrap_or_default();
    match error.kind() {
        ParseErrorKind::String(ParseStringErrorKind::InvalidEscape) => {
            "; write each backslash twice, or use forward slashes"
        }
        _ if line.contains(['\u{201C}', '\u{201D}']) => "; replace the curly quotes with \"",
        _ if line.trim_start().starts_with('#') => "; a comment in JSON starts with //",
        _ => "",
    }
}

/// Refuses repeated keys and extreme nesting. The error holds an offset and a cause.
fn check(value: &Value, text: &str, depth: usize) -> Result<(), (usize, String)> {
    let too_deep = |start| Err((start, format!("nested more than {MAX_DEPTH} levels deep")));
    match value {
        Value::Array(array) if depth == MAX_DEPTH => too_deep(array.range.start),
        Value::Object(object) if depth == MAX_DEPTH => too_deep(object.range.start),
        Value::Array(array) => {
            array.elements.iter().try_for_each(|element| check(element, text, depth + 1))
        }
        Value::Object(object) => {
            let mut seen = HashMap::new();
            object.properties.iter().try_for_each(|property| {
                let (key, start) = (property.name.as_str(), property.range.start);
                // By custom, a key named `//` is a comment.
                if let Some(first) = seen.insert(key, start).filter(|_| key != "//") {
                    let first = line_at(text, first);
                    return Err((
                        start,
                        format!("the key {key:?} is also on line {first}; keep one"),
                    ));
                }
                check(&property.value, text, depth + 1)
            })
        }
        _ => Ok(()),
    }
}
