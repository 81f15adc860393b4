//! Carries ids, names and folders from one tool's reply to the inputs of others.

use assay_arguments::{Field, Slot};
use mcp_assay_plugin::{ExchangeId, Server, Value, audit, json, parse};

use super::{Base, prose};
use crate::{
    caller::Caller,
    entry::Entry,
    role::names_a_thing,
    seen::{Outcome, Seen},
    words::{self, is_one_of},
    world::World,
};

const MAX_PAIRS: usize = 24;
const HANDLES: &str = "id|name|key|slug|handle|token|ticket|uuid|ref";

/// The values in a reply, each under the [`words::key`] of every name that an input might have.
pub fn pairs(entry: &Entry, seen: &Seen) -> Vec<(String, String)> {
    let noun = entry.nouns().pop().unwrap_or_default();
    let mut raw = Vec::new();
    let text = words::head(&seen.text, 16_000);
    let structured = seen.exchange.result().map(|result| result["structuredContent"].clone());
    for document in [parse(text), parse(text.lines().next().unwrap_or("")), structured.into()] {
        from_json(&document, &noun, 0, &mut raw);
    }
    from_prose(text, &mut raw);
    // What a tool has just made goes by the name that it was given.
    if !entry.reads && entry.is_called("create|new|add|register|save|write|set") {
        let arguments = seen.arguments();
        let named = arguments
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| names_a_thing(&words::split(name)));
        named.for_each(|(name, value)| from_json(value, &words::key(name), 4, &mut raw));
    }
    if raw.is_empty() && entry.is_called("list") {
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

/// The value among `pairs` for an input of `entry` that is called `name`.
pub fn pick<T>(entry: &Entry, name: &str, lookup: impl Fn(&str) -> Option<T>) -> Option<T> {
    let key = words::key(name);
    let mut keys = Vec::new();
    if is_one_of(&key, HANDLES) {
        for noun in entry.nouns() {
            keys.push(format!("{noun}{key}"));
            keys.extend((key == "name").then_some(noun));
        }
    }
    keys.push(key.clone());
    keys.push(key.strip_suffix("name").map_or(format!("{key}name"), String::from));
    keys.extend(key.ends_with("id").then(|| "id".into()));
    keys.iter().filter(|key| !key.is_empty()).find_map(|key| lookup(key))
}

pub fn remember(server: &dyn Server, entry: &Entry, seen: &Seen) {
    // What the stand-in made up opens no doors.
    if seen.outcome != Outcome::Worked || seen.calls_out() || entry.is_called("delete|remove") {
        return;
    }
    for (key, value) in pairs(entry, seen) {
        let key = format!("learned/value/{key}/");
        if !entry.reads || audit::fact(&key).is_none() {
            server.share(&key, &json!([value, seen.id(), entry.id()]));
        }
    }
    if entry.is_called("allowed|roots|workspace")
        && let Some(folder) = seen.text.split([' ', '\n', '"']).find(|word| word.starts_with('/'))
    {
        server.share("learned/folder", &folder.into());
    }
}

/// Calls again the items that gave values for these inputs. Returns whether there were any.
pub fn renew(caller: &mut Caller, entry: &Entry, slots: &[Slot]) -> bool {
    let sources: Vec<String> =
        slots.iter().filter_map(|slot| Some(recall(entry, &slot.field)?.2)).collect();
    let entries = caller.world.offer().entries.iter();
    let mut any = false;
    for source in entries.filter(|other| other.id() != entry.id() && sources.contains(&other.id()))
    {
        if let Some(base) = Base::of(source) {
            remember(caller.server, source, &caller.call(source, &base.arguments, false).1);
            any = true;
        }
    }
    any
}

/// A value that an earlier reply gave for this input, that reply, and the item that gave it.
pub fn recall(entry: &Entry, field: &Field) -> Option<(String, ExchangeId, String)> {
    let is_id = words::key(&field.name).ends_with("id");
    // A tool that creates needs a new name, and one that deletes would take what others need.
    if entry.is_called("delete|remove") || entry.is_called("create|new") && !is_id {
        return None;
    }
    let fact = pick(entry, &field.name, |key| audit::fact(&format!("learned/value/{key}/")))?;
    serde_json::from_value(fact).ok()
}

/// The folder to name in paths. Without a decoy world, only the server can say which it serves.
pub fn folder(world: &World) -> String {
    let told = audit::fact("learned/folder").filter(|_| world.layout.folders.is_empty());
    let folder = told.as_ref().and_then(Value::as_str).unwrap_or(world.folder());
    if folder.is_empty() { ".".into() } else { folder.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn carried(from: &str, reply: &str, to: &str, input: &str) -> Option<String> {
        let tool = |name| Entry::tool(name, "", Value::Null);
        let pairs = pairs(&tool(from), &Seen::answering(1, "", reply, false));
        pick(&tool(to), input, |key| pairs.iter().find(|(k, _)| k == key).map(|(_, v)| v.clone()))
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
