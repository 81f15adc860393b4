//! YAML and TOML.

use std::{fmt::Display, path::Path};

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;

use crate::text::{line_at, read_text, unfenced};

/// Reads a file with [`parse_yaml`].
pub fn read_yaml<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    parse_yaml(&read_text(&path)?, path.as_ref().display())
}

/// Parses YAML, which includes plain JSON. If `name` ends in `.json` or `.jsonc`, it parses JSON with
/// comments instead. Errors start with `name`.
pub fn parse_yaml<T: DeserializeOwned>(text: &str, name: impl Display) -> Result<T> {
    let lower = name.to_string().to_lowercase();
    if lower.ends_with(".json") || lower.ends_with(".jsonc") {
        return crate::parse_json(text, name);
    }

    let mut options = serde_saphyr::Options::default();
    options.with_snippet = false;
    // Otherwise `no` and `on` would be booleans.
    options.strict_booleans = true;
    serde_saphyr::from_str_with_options(&plain_spacing(text), options).map_err(|error| {
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let message = in_plain_words(message);
        match error.location() {
            Some(at) => {
                let place = format!(" at line {}, column {}", at.line(), at.column());
                anyhow!("{name}:{}: {}{}", at.line(), message.replace(&place, ""), hint(text))
            }
            None => anyhow!("{name}: {message}"),
        }
    })
}

/// Block-style YAML. `quoted` puts each string in quotes, on one line.
pub fn to_yaml(value: &impl serde::Serialize, quoted: bool) -> Result<String> {
    let mut options = serde_saphyr::SerializerOptions::default();
    options.quote_all = quoted;
    Ok(serde_saphyr::to_string_with_options(value, options)?)
}

fn hint(text: &str) -> &'static str {
    let has_line = |start| text.lines().any(|line| line.trim_start_matches(' ').starts_with(start));
    if has_line("//") || has_line("/*") {
        "; a comment in YAML starts with #, and JSON with comments needs a name that ends in .json"
    } else if has_line("\t") {
        "; indent with spaces"
    } else {
        ""
    }
}

/// A parser's message without the names of Rust's types.
pub(crate) fn in_plain_words(message: String) -> String {
    const WHOLE: &str = "expected a whole number, without quotes or a point";
    let message = ["u16", "u32", "u64"].iter().fold(message, |message, integer| {
        message
            .replace(&format!("invalid {integer}"), WHOLE)
            .replace(&format!("expected {integer}"), WHOLE)
    });
    message
        .replace("expected f64", "expected a number")
        .replace("unit value", "null")
        .replace("null is not allowed here", "a value is missing")
}

/// Reads a TOML file.
pub fn read_toml<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    parse_toml(&read_text(&path)?, path.as_ref().display())
}

/// Parses TOML. Errors start with `name`.
pub fn parse_toml<T: DeserializeOwned>(text: &str, name: impl Display) -> Result<T> {
    let text = plain_spacing(text);
    toml::from_str(&text).map_err(|error| {
        let line = line_at(&text, error.span().map_or(0, |span| span.start));
        anyhow!("{name}:{line}: {}", error.message().trim_end())
    })
}

/// Text pasted from a web page is often laid out with no-break spaces. Quoted text keeps its own.
fn plain_spacing(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for line in unfenced(text).split_inclusive('\n') {
        let (bare, rest) = line.split_at(line.find(['"', '\'']).unwrap_or(line.len()));
        plain.extend([&bare.replace('\u{A0}', " "), rest]);
    }
    plain
}
