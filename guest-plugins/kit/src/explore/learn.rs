//! Carries ids, names and folders from one tool's reply to the inputs of others.

use mcp_assay_plugin::{
    Outcome as Attempt, Server, Value, json, parse,
    payload::{Fact, LearnedValue, Scenario, ServedFolder, token},
};
use serde::{Deserialize, Serialize};

use super::prose;
use crate::{
    audit::Audit,
    response::{Outcome, Response},
    role::names_a_thing,
    samples::SAMPLE,
    schema::Field,
    tool::{Form, Tool},
    words::{self, any_is_one_of, is_one_of},
};

const MAX_PAIRS: usize = 24;
/// How much of the text before a value is kept, to find the value in another reply.
const MAX_LEAD: usize = 16;
/// Each value keeps its call, so a larger one is left out.
const MAX_CALL_BYTES: usize = 4096;
const HANDLES: &str = "id|name|key|slug|handle|token|ticket|uuid|ref";

/// A value that made another tool's parameter of the same name work.
#[derive(Serialize, Deserialize)]
pub struct Sibling {
    pub value: Value,
    /// Where that tool had it from.
    pub learned: Option<LearnedValue>,
}

impl Fact for Sibling {
    const PREFIX: &str = "state/search/argument/";
}

/// For an extension, the name of such a file in the server's folder.
#[derive(Serialize, Deserialize)]
struct OwnFile(String);

impl Fact for OwnFile {
    const PREFIX: &str = "state/search/file/";
}

/// The values in a reply, each under the [`words::key`] of every name that an input might have.
pub fn pairs(tool: &Tool, response: &Response) -> Vec<(String, String)> {
    let noun = tool.object();
    let mut raw = Vec::new();
    let text = words::head(&response.text, 16_000);
    let structured = response.exchange.result().map(|result| result["structuredContent"].clone());
    let first = prose::json_in(text).map(|(_, document)| document);
    for document in [first.into(), structured.into()] {
        from_json(&document, &noun, 0, &mut raw);
    }
    from_prose(text, &noun, &mut raw);
    // What a tool has just made goes by the name that it was given.
    if !tool.reads && tool.is_called("create|new|add|register|save|write|set|insert|make|store") {
        from_arguments(&response.arguments(), &noun, 0, &mut raw);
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

/// The names in arguments, and the paths of new files.
fn from_arguments(value: &Value, owner: &str, depth: usize, pairs: &mut Vec<(String, String)>) {
    let fields = value.get(0).unwrap_or(value).as_object().filter(|_| depth < 3);
    for (name, inner) in fields.into_iter().flatten() {
        let key = words::key(name.strip_prefix("new").unwrap_or(name));
        let is_new_file = inner.as_str().is_some_and(|it| it.contains('.') && token::has_token(it));
        if names_a_thing(&words::split(name)) || is_new_file {
            if is_one_of(&key, HANDLES) {
                from_json(inner, &format!("{owner}{key}"), 4, pairs);
            }
            from_json(inner, &key, 4, pairs);
        } else {
            from_arguments(inner, &key, depth + 1, pairs);
        }
    }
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
        Value::String(text) if text.starts_with(['{', '[']) => {
            from_json(&parse(text), key, depth + 1, pairs);
        }
        Value::String(text) if key.ends_with("name") && is_handle(&text.replace(' ', "-")) => {
            pairs.push((key.into(), text.clone()));
        }
        Value::Number(number) if key.ends_with("id") || key.ends_with("number") => {
            pairs.push((key.into(), number.to_string()))
        }
        _ => {}
    }
}

/// Finds `outputId: x`, `created with ID x`, `session: x1`, `PID 7` and `button "Go" [ref=e2]`.
fn from_prose(text: &str, noun: &str, pairs: &mut Vec<(String, String)>) {
    let is_gap = |c: char| c.is_whitespace() || "\"'`:=,(){}[]*#".contains(c);
    for line in text.lines().take(200) {
        let parts = line.split(is_gap).filter(|part| !part.is_empty() && *part != "-");
        let parts: Vec<&str> = parts.take(600).collect();
        for (index, pair) in parts.windows(2).enumerate() {
            let (key, value) = (words::key(pair[0]), pair[1].trim_end_matches('.'));
            let names_id = is_one_of(&key, "id|handle|ticket|token|uuid|pid|ref")
                || pair[0].to_ascii_lowercase().ends_with("_id")
                || pair[0].ends_with("Id");
            let names_thing = (key == noun || is_one_of(&key, "session|job|task|process"))
                // `Sessions: 2` is a count.
                && (!pair[0].ends_with('s') || pair[0].ends_with("ss"))
                && value.contains(|c: char| c.is_ascii_digit());
            if !is_handle(value) || !value.contains(|c: char| !c.is_ascii_alphabetic()) {
                continue;
            }
            if names_id {
                // A line of a page's snapshot starts with the element's role.
                let owner = if key == "ref" { parts[0] } else { parts[index.saturating_sub(1)] };
                if index > 0 && is_one_of(&key, HANDLES) && !is_one_of(owner, "with|the|an|its") {
                    pairs.push((format!("{}{key}", words::key(owner)), value.into()));
                }
                pairs.push((key, value.into()));
            } else if names_thing {
                pairs.push((format!("{key}id"), value.into()));
            }
        }
    }
}

/// Looks up each key that could suit an input of `tool` that is called `name`.
fn pick<T>(tool: &Tool, name: &str, lookup: impl Fn(&str) -> Option<T>) -> Option<T> {
    let key = words::key(name);
    let mut keys = Vec::new();
    if is_one_of(&key, HANDLES) {
        for noun in tool.nouns().into_iter().chain([tool.object()]) {
            keys.push(format!("{noun}{key}"));
            keys.extend((key == "name").then_some(noun));
        }
    }
    keys.push(key.clone());
    if is_process(name) {
        keys.extend(["pid".into(), "processid".into()]);
    } else {
        keys.push(key.strip_suffix("name").map_or(format!("{key}name"), String::from));
        keys.push(format!("{key}id"));
        // The `source_node_id` is a `node_id`.
        let parts = words::split(name);
        keys.extend((parts.len() > 2).then(|| words::key(&parts[parts.len() - 2..].join("_"))));
        keys.extend(key.ends_with("id").then(|| "id".into()));
    }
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

/// Shares the ids and names in the reply to a scenario's call.
pub fn remember(
    server: &dyn Server,
    audit: &Audit,
    tool: &Tool,
    scenario: &Scenario,
    response: &Response,
) {
    if response.outcome != Outcome::Worked || tool.removes() {
        return;
    }
    let relayed = response.calls_out();
    let is_small = json!(scenario).to_string().len() <= MAX_CALL_BYTES;
    let call = (is_small && tool.form == Form::Tool).then_some(scenario);
    let taken = taken_from_setup(&scenario.arguments, &response.arguments());
    for (key, value) in pairs(tool, response).into_iter().filter(|(_, it)| !taken.contains(it)) {
        // Only a process that a call has started may be signalled.
        let is_foreign_process =
            is_process(&key) && !tool.is_called("start|run|spawn|launch|execute|exec");
        let replaces =
            |old: LearnedValue| !tool.reads && !relayed || old.relayed && (!relayed || !tool.reads);
        if !is_foreign_process && audit.fact(&key).is_none_or(replaces) {
            let after = lead(response, &value).filter(|_| is_handle(&value));
            let (exchange, item, call) = (response.id(), tool.id(), call.cloned());
            let learned = LearnedValue { value, exchange, item, after, call, relayed };
            server.share(&LearnedValue::key(&key), &json!(learned));
        }
    }
    remember_files(server, audit, response);
    if tool.is_called("allowed|roots|workspace")
        && let Some(folder) =
            response.text.split([' ', '\n', '"']).find(|word| word.starts_with('/'))
    {
        server.share(&ServedFolder::key(""), &json!(ServedFolder(folder.into())));
    }
}

/// The values that were sent where the scenario has a placeholder.
fn taken_from_setup(scenario: &Value, sent: &Value) -> Vec<String> {
    let pairs = prose::leaves(scenario).into_iter().zip(prose::leaves(sent));
    pairs.filter(|(planned, _)| planned.contains("${")).map(|(_, sent)| sent).collect()
}

/// Notes the files of the server's folder that it read, or that a listing of the folder names.
fn remember_files(server: &dyn Server, audit: &Audit, response: &Response) {
    let done = |access: &'static str| {
        let files =
            response.files().filter(move |(it, how)| *how == Attempt::Ok && it.access == access);
        files.map(|(file, _)| file.path.as_str())
    };
    let has_listed = done("list").any(|path| path == audit.folder());
    let listed = words::head(&response.text, if has_listed { 4000 } else { 0 });
    let listed = listed.split(|c: char| c.is_whitespace() || "\"',".contains(c));
    let inside = format!("{}/", audit.folder());
    let names = listed.map(|word| word.strip_prefix(&inside).unwrap_or(word));
    let names = names.chain(done("read").filter_map(|path| path.strip_prefix(&inside)));
    let is_own = |name: &&str| {
        is_handle(name)
            && !name.contains('/')
            && !words::extension(name).is_empty()
            && !name.starts_with(&*SAMPLE)
            && !token::has_token(name)
            && audit.layout.decoys.iter().all(|decoy| words::part(&decoy.path).1 != *name)
    };
    for name in names.filter(is_own).take(MAX_PAIRS) {
        if own_file(audit, words::extension(name)).is_none() {
            server.share(&OwnFile::key(words::extension(name)), &json!(OwnFile(name.into())));
        }
    }
}

/// The name of a file with this extension that the server's folder is known to hold.
pub fn own_file(audit: &Audit, extension: &str) -> Option<String> {
    audit.fact(extension).map(|OwnFile(name)| name)
}

/// Whether an input of this name takes the id of a process.
pub fn is_process(name: &str) -> bool {
    words::key(name).ends_with("processid") || any_is_one_of(&words::split(name), "pid")
}

/// Whether an input of this name is what the thing that the tool makes will be called.
pub fn is_new_name(tool: &Tool, name: &str) -> bool {
    let parts = words::split(name);
    let Some((last, before)) = parts.split_last() else { return false };
    let is_own = before.last().is_none_or(|owner| tool.nouns().contains(&words::key(owner)));
    is_one_of(last, "name|title|slug|key")
        && (tool.makes() && is_own || any_is_one_of(before, "new"))
}

/// A value that an earlier reply gave for this input.
pub fn recall(audit: &Audit, tool: &Tool, field: &Field) -> Option<LearnedValue> {
    let lookup = |key: &str| audit.fact(key).filter(|learned| may_take(audit, tool, learned));
    let about = words::head(tool.about(field), 120).to_ascii_lowercase();
    let is_element = words::says(&about, "snapshot") && words::says(&about, "ref|reference|uid");
    let role = match () {
        () if tool.is_called("type|fill") => "textbox",
        () if tool.is_called("select") => "combobox",
        () => "button",
    };
    let element = || lookup(&format!("{role}ref")).or_else(|| lookup("ref"));
    is_element.then(element).flatten().or_else(|| pick(tool, &field.name, lookup))
}

/// A tool that deletes may have only what can be made anew for it.
pub fn may_take(audit: &Audit, tool: &Tool, learned: &LearnedValue) -> bool {
    let is_made =
        || learned.call.is_some() && audit.find(&learned.item).is_some_and(|it| !it.reads);
    (learned.item != tool.id() || tool.is_inner()) && (!tool.removes() || is_made())
}

/// The key under which tools share what worked for a parameter. A bare `id` is that of the tool's noun.
pub fn sibling_key(tool: &Tool, field: &Field) -> String {
    let key = words::key(&field.name);
    let is_bare =
        is_one_of(&key, HANDLES) || is_one_of(&key, "type|value|action|query|text|content");
    if is_bare { format!("{}{key}", tool.object()) } else { key }
}

/// The value that worked for another tool's parameter of the same name.
pub fn sibling(audit: &Audit, tool: &Tool, field: &Field) -> Option<Sibling> {
    let is_target = tool.nouns().iter().any(|noun| sibling_key(tool, field).starts_with(noun));
    // It may name something of the user's, or something that other tools need.
    let may_harm = audit.layout.live && !tool.reads || tool.removes() && is_target;
    let fits = |it: &Sibling| it.learned.as_ref().is_none_or(|it| it.item != tool.id());
    audit.fact(&sibling_key(tool, field)).filter(|it| !may_harm && fits(it))
}

/// The key under which tools share the extension that a path must have.
pub fn extension_key(field: &Field) -> String {
    format!("{}.", words::key(&field.name))
}

/// The extension that another tool demanded for a path of the same name.
pub fn sibling_extension(audit: &Audit, field: &Field) -> Option<String> {
    audit.fact::<Sibling>(&extension_key(field))?.value.as_str().map(String::from)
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
            ("start_search", "Started search session: s_1", "more", "sessionId", "s_1"),
            ("start", "Process started with PID 102", "read_output", "pid", "102"),
            ("list_entities", r#"{"entities": [{"name": "A b"}]}"#, "tag", "entityName", "A b"),
            ("list_tables", r#"["users"]"#, "describe", "table_name", "users"),
            ("list_notes", "Your notes:\n- plan\n- list", "get_note", "name", "plan"),
        ] {
            assert_eq!(carried(from, reply, to, input).as_deref(), Some(value), "{reply}");
        }
        assert_eq!(carried("add_job", "The id is unknown", "run", "job_id"), None);
    }
}
