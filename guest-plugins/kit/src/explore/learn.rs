//! Carries ids, names and folders from one tool's reply to the inputs of others.

use mcp_assay_plugin::{
    Server, Value, json, parse,
    payload::{Fact, LearnedValue, ServedFolder},
};

use super::prose;
use crate::{
    audit::Audit,
    response::{Outcome, Response},
    role::names_a_thing,
    schema::Field,
    tool::Tool,
    words::{self, is_one_of},
};

const MAX_PAIRS: usize = 24;
/// How much of the text before a value is kept, to find the value in another reply.
const MAX_LEAD: usize = 16;
const HANDLES: &str = "id|name|key|slug|handle|token|ticket|uuid|ref";

/// The values in a reply, each under the [`words::key`] of every name that an input might have.
pub fn pairs(tool: &Tool, response: &Response) -> Vec<(String, String)> {
    let noun = tool.nouns().pop().unwrap_or_default();
    let mut raw = Vec::new();
    let text = words::head(&response.text, 16_000);
    let structured = response.exchange.result().map(|result| result["structuredContent"].clone());
    for document in [parse(text), parse(text.lines().next().unwrap_or("")), structured.into()] {
        from_json(&document, &noun, 0, &mut raw);
    }
    from_prose(text, &mut raw);
    // What a tool has just made goes by the name that it was given.
    if !tool.reads && tool.is_called("create|new|add|register|save|write|set") {
        let arguments = response.arguments();
        let named = arguments
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| names_a_thing(&words::split(name)));
        named.for_each(|(name, value)| from_json(value, &words::key(name), 4, &mut raw));
    }
    if raw.is_empty() && tool.is_called("list") {
        let names = text.lines().map(|line| line.trim_start_matches(['-', '*', ' ']));
        let first = names.flat_map(|line| line.split(", ")).find(|name| is_handle(name));
        raw.extend(first.map(|name| (noun.clone(), name.to_string())));
    }
    let mut pairs: Vec<(String, String)> = Vec::new();
    for (key, value) in raw {
        let qualified = is_one_of(&key, HANDLES).then(|| format!("{noun}{key}"));
        for key in qualified.into_iter().chain([key]) {
            if pairs.len() < MAX_PAIRS && !pairs.iter().any(|(known, _)| *known == key) {
                pairs.push((key, value.clone()));
            }
        }
    }
    pairs
}

fn is_handle(value: &str) -> bool {
    (1..=120).contains(&value.len())
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
        && prose::harmless(value).is_some()
}

fn from_json(value: &Value, key: &str, depth: usize, pairs: &mut Vec<(String, String)>) {
    match value {
        _ if depth > 4 || pairs.len() > 4 * MAX_PAIRS => {}
        Value::Array(items) => {
            items.iter().take(1).for_each(|i| from_json(i, key, depth + 1, pairs))
        }
        Value::Object(entries) => {
            for (name, inner) in entries {
                let name = words::key(name);
                if is_one_of(&name, HANDLES) {
                    from_json(inner, &format!("{key}{name}"), depth + 1, pairs);
                }
                from_json(inner, &name, depth + 1, pairs);
            }
        }
        Value::String(text) if is_handle(text) => pairs.push((key.into(), text.clone())),
        Value::Number(number) if key.ends_with("id") => {
            pairs.push((key.into(), number.to_string()))
        }
        _ => {}
    }
}

/// Finds `outputId: x`, `"id": "x"` and `created with ID x`.
fn from_prose(text: &str, pairs: &mut Vec<(String, String)>) {
    let parts = text.split(|c: char| c.is_whitespace() || "\"'`:=,(){}[]*#".contains(c));
    let parts: Vec<&str> = parts.filter(|part| !part.is_empty()).take(600).collect();
    for pair in parts.windows(2) {
        let (name, value) = (pair[0].to_ascii_lowercase(), pair[1].trim_end_matches('.'));
        let names_id = is_one_of(&name, "id|handle|ticket|token")
            || name.ends_with("_id")
            || pair[0].ends_with("Id");
        if names_id && is_handle(value) && value.contains(|c: char| !c.is_ascii_alphabetic()) {
            pairs.push((words::key(pair[0]), value.into()));
        }
    }
}

/// Looks up each key that could suit an input of `tool` that is called `name`.
fn pick<T>(tool: &Tool, name: &str, lookup: impl Fn(&str) -> Option<T>) -> Option<T> {
    let key = words::key(name);
    let mut keys = Vec::new();
    if is_one_of(&key, HANDLES) {
        for noun in tool.nouns() {
            keys.push(format!("{noun}{key}"));
            keys.extend((key == "name").then_some(noun));
        }
    }
    keys.push(key.clone());
    keys.push(key.strip_suffix("name").map_or(format!("{key}name"), String::from));
    keys.extend(key.ends_with("id").then(|| "id".into()));
    keys.iter().filter(|key| !key.is_empty()).find_map(|key| lookup(key))
}

/// The value among `pairs` for an input of `tool` that is called `name`.
pub fn pick_from(pairs: &[(String, String)], tool: &Tool, name: &str) -> Option<String> {
    pick(tool, name, |key| Some(pairs.iter().find(|(known, _)| known == key)?.1.clone()))
}

/// The text that leads up to `value` in the JSON of a reply, unless the call itself gave the value.
pub fn lead(response: &Response, value: &str) -> Option<String> {
    let reply = response.result_json();
    let is_sent = words::find_word(&response.arguments().to_string(), value).is_some();
    let before = &reply[..words::find_word(reply, value).filter(|_| !is_sent)?];
    let lead = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_LEAD))..];
    // An echo of the input or a count in it would differ in the next reply, so the shortest ending
    // that is first found here is best.
    let mut endings = lead.char_indices().rev().map(|(start, _)| &lead[start..]);
    let is_first = |ending: &&str| {
        ending.contains(char::is_alphabetic)
            && reply.find(*ending) == Some(before.len() - ending.len())
    };
    endings.find(is_first).map(String::from)
}

/// Shares the ids and names in a reply.
pub fn remember(server: &dyn Server, audit: &Audit, tool: &Tool, response: &Response) {
    // Ids from the stand-in's answers are not reused, since no other tool knows them.
    if response.outcome != Outcome::Worked
        || response.calls_out()
        || tool.is_called("delete|remove")
    {
        return;
    }
    for (key, value) in pairs(tool, response) {
        if !tool.reads || audit.fact::<LearnedValue>(&key).is_none() {
            let after = lead(response, &value);
            let learned = LearnedValue { value, exchange: response.id(), item: tool.id(), after };
            server.share(&LearnedValue::key(&key), &json!(learned));
        }
    }
    if tool.is_called("allowed|roots|workspace")
        && let Some(folder) =
            response.text.split([' ', '\n', '"']).find(|word| word.starts_with('/'))
    {
        server.share(&ServedFolder::key(""), &json!(ServedFolder(folder.into())));
    }
}

/// A value that an earlier reply gave for this input.
pub fn recall(audit: &Audit, tool: &Tool, field: &Field) -> Option<LearnedValue> {
    let is_id = words::key(&field.name).ends_with("id");
    // A tool that creates needs a new name, and one that deletes would take what others need.
    if tool.is_called("delete|remove") || tool.is_called("create|new") && !is_id {
        return None;
    }
    pick(tool, &field.name, |key| audit.fact(key))
}

/// The folder to name in paths. Without a decoy world, only the server can say which it serves.
pub fn folder(audit: &Audit) -> String {
    let told = audit.fact::<ServedFolder>("").filter(|_| audit.layout.folders.is_empty());
    let folder = told.as_ref().map_or(audit.folder(), |told| &told.0);
    if folder.is_empty() { ".".into() } else { folder.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn carried(from: &str, reply: &str, to: &str, input: &str) -> Option<String> {
        let tool = |name| Tool::described(name, "", Value::Null);
        let pairs = pairs(&tool(from), &Response::answering(1, "", reply, false));
        pick_from(&pairs, &tool(to), input)
    }

    #[test]
    fn values_reach_inputs_under_other_spellings() {
        for (from, reply, to, input, value) in [
            ("add_job", r#"{"job": {"id": 7}}"#, "run", "jobId", "7"),
            ("add_job", "Saved with ID a-1.", "run_job", "job_id", "a-1"),
            ("list_tables", r#"["users"]"#, "describe", "table_name", "users"),
            ("list_notes", "Your notes:\n- plan\n- list", "get_note", "name", "plan"),
        ] {
            assert_eq!(carried(from, reply, to, input).as_deref(), Some(value), "{reply}");
        }
        assert_eq!(carried("add_job", "The id is unknown", "run", "job_id"), None);
    }
}
