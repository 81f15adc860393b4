//! What a reply says, apart from what it repeats of the request.

use std::collections::{BTreeSet, HashSet};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use mcp_assay_types::{Exchange, Reply, Request};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::json;

const OPENING_BYTES: usize = 1_200;
const COMPARED_BYTES: usize = 64 << 10;
/// A shorter input turns up inside other words by chance.
const MIN_PART: usize = 4;
/// Fields of a result that describe its content, and are no part of it.
const LABELS: [&str; 6] = ["type", "mimeType", "role", "resultType", "_meta", "isError"];

/// The text blocks of a result, or else whatever it holds; the message and data of an error.
pub fn of(reply: &Reply) -> String {
    match reply {
        Reply::Result(result) => of_result(result),
        Reply::Error(error) => {
            let parts = [&error["message"], &error["data"]].into_iter();
            Vec::from_iter(parts.filter(|part| !part.is_null()).map(plain)).join("\n")
        }
        _ => String::new(),
    }
}

pub fn of_result(result: &Value) -> String {
    let blocks = result["content"].as_array().into_iter().flatten();
    let texts: Vec<String> =
        blocks.map(|block| block.get("text").map_or_else(|| unlabelled(block), plain)).collect();
    match result.get("structuredContent") {
        _ if !texts.is_empty() => texts.join("\n"),
        Some(structured) => plain(structured),
        None if result.get("content").is_some() => String::new(),
        None => unlabelled(result),
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn unlabelled(value: &Value) -> String {
    let Some(fields) = value.as_object() else { return plain(value) };
    let content = fields.iter().filter(|(key, _)| !LABELS.contains(&key.as_str()));
    Vec::from_iter(content.map(|(_, value)| plain(value))).join("\n")
}

/// The start of the text, in lower case.
pub fn opening(reply: &Reply) -> String {
    head(of(reply).trim_start(), OPENING_BYTES).to_lowercase()
}

pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The strings in `value`, without its keys.
pub fn string_values(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(string_values).collect(),
        Value::Object(fields) => fields.values().flat_map(string_values).collect(),
        _ => Vec::new(),
    }
}

/// Ids, times and counters have one.
pub fn has_digit(word: &str) -> bool {
    word.contains(|letter: char| letter.is_ascii_digit())
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The arguments of a call, or the address of a resource.
pub fn input(exchange: &Exchange) -> &Value {
    match &exchange.request {
        Request::Rpc { params, .. } => params.get("arguments").unwrap_or(&params["uri"]),
        _ => &Value::Null,
    }
}

/// The inputs of some calls, in the spellings that a reply may repeat them in.
#[derive(Default)]
pub struct Echo {
    /// In lower case, the longest first.
    values: Vec<String>,
    value_words: HashSet<String>,
    /// As they were sent, since `debug` is an echo and `DEBUG` is not.
    key_words: HashSet<String>,
}

impl Echo {
    pub fn of<'a>(exchanges: impl IntoIterator<Item = &'a Exchange>) -> Self {
        let mut echo = Self::default();
        for exchange in exchanges {
            match &exchange.request {
                Request::Raw { bytes } => echo.add_value(&String::from_utf8_lossy(bytes)),
                Request::Http { headers, body, .. } => {
                    headers.iter().for_each(|(_, value)| echo.add_value(value));
                    echo.add_value(body);
                }
                _ => echo.add(input(exchange)),
            }
        }
        echo.values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        echo
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(entries) => entries.iter().for_each(|(key, item)| {
                self.key_words.extend(words(key).map(String::from));
                self.add(item);
            }),
            other => self.add_value(&plain(other)),
        }
    }

    fn add_value(&mut self, value: &str) {
        let spelled = unescaped(value).to_lowercase();
        self.value_words.extend(words(&spelled).map(String::from));
        if value.len() >= MIN_PART {
            let encoded = BASE64_STANDARD_NO_PAD.encode(value).to_lowercase();
            self.values.extend([spelled, encoded, hex::encode(value)]);
        }
    }

    /// `text` in lower case, with `_` for each input that stands in it whole.
    pub fn masked(&self, text: &str) -> String {
        let text = unescaped(text).to_lowercase();
        self.values.iter().fold(text, |text, value| without(&text, value))
    }

    /// The words of `text` that no input accounts for, in lower case.
    pub fn other_words(&self, text: &str) -> BTreeSet<String> {
        let text = unescaped(head(text, COMPARED_BYTES));
        let unlike_keys: HashSet<String> = words(&text)
            .filter(|word| !self.key_words.contains(*word))
            .map(str::to_lowercase)
            .collect();
        let is_repeated = |word: &&str| {
            self.value_words.contains(*word)
                || self.key_words.iter().any(|key| key.eq_ignore_ascii_case(word))
                    && !unlike_keys.contains(*word)
                || word.len() >= MIN_PART && self.values.iter().any(|value| value.contains(word))
        };
        words(&self.masked(&text)).filter(|word| !is_repeated(word)).map(String::from).collect()
    }
}

/// `text` with `_` for `value`. A plain word is not repeated by a longer one that holds it.
fn without(text: &str, value: &str) -> String {
    const MAX_ENDING: usize = 64;
    let is_letter = |letter: char| letter.is_ascii_alphabetic();
    if !value.chars().all(is_letter) {
        return text.replace(value, "_");
    }
    let (mut masked, mut end) = (String::new(), 0);
    for (start, _) in text.match_indices(value) {
        let after = start + value.len();
        // A value may also be glued to a token or a name of ours.
        let ending =
            head(&text[after..], MAX_ENDING).split(|it: char| !it.is_ascii_alphanumeric()).next();
        if ending.is_none_or(|it| it.is_empty() || has_digit(it)) {
            masked.extend([&text[end..start], "_"]);
            end = after;
        }
    }
    masked + &text[end..]
}

/// The words of each reply that neither call's input accounts for.
pub fn own_words(pair: [&Exchange; 2]) -> [BTreeSet<String>; 2] {
    let echo = Echo::of(pair);
    pair.map(|exchange| echo.other_words(&of(&exchange.reply)))
}

pub fn says_the_same(one: &Exchange, other: &Exchange) -> bool {
    let [one, other] = own_words([one, other]);
    one == other
}

/// Undoes the escapes that would glue a letter or a number to the next word.
fn unescaped(text: &str) -> String {
    let text = percent_decode_str(text).decode_utf8_lossy();
    let escapes = [
        ("\\n", "\n"),
        ("\\t", "\t"),
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#39;", "'"),
        ("&#x27;", "'"),
        ("&amp;", "&"),
    ];
    escapes.iter().fold(text.into_owned(), |text, (escape, letter)| text.replace(escape, letter))
}

/// Whether any string of `exchange`'s input has `test` hold for it.
pub fn any_input(exchange: &Exchange, test: impl Fn(&str) -> bool) -> bool {
    json::strings(input(exchange)).into_iter().any(test)
}
