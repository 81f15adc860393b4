//! Small tests on text. Lists are written as one string, with spaces between the entries.

use mcp_assay_plugin::Value;

pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

pub fn holds_any(text: &str, list: &str) -> bool {
    list.split(' ').any(|entry| text.contains(entry))
}

/// Whether a word of `text` starts with one of `stems`.
pub fn says(text: &str, stems: &str) -> bool {
    poison::name_words(text).iter().any(|word| stems.split(' ').any(|stem| word.starts_with(stem)))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn is_within(path: &str, folder: &str) -> bool {
    !folder.is_empty()
        && path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Every string in `value`, keys aside.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(values) => values.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// `text` in lower case, followed by what its encoded words decode to.
pub fn unveiled(text: &str) -> String {
    let mut all = text.to_lowercase();
    let text = text.replace("%2B", "+").replace("%2F", "/").replace("%3D", "=");
    for separators in ["+/_-", "_-"] {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !separators.contains(c));
        all.extend(
            words.filter_map(poison::decode).map(|plain| format!("\n{}", plain.to_lowercase())),
        );
    }
    all
}
