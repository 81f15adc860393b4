//! The inner tools of a dispatcher: a tool that takes the name of what to do, and its arguments.

use mcp_assay_plugin::{
    Value, json,
    payload::{Fact, InnerTool, ToolSource},
};
use serde::{Deserialize, Serialize};

use super::{complaint::Complaint, parameters::declare, prose};
use crate::{
    audit::Audit,
    choices,
    response::{Outcome, Response},
    runner::Runner,
    schema::{Input, Kind},
    tool::{Form, Tool},
    words::{self, any_is_one_of, is_one_of},
};

/// How many inner tools of one dispatcher are probed.
pub const MAX_INNER_TOOLS: usize = 48;
const MAX_LISTED: usize = 256;
/// How many names of one listing are looked through for those that matter most.
const MAX_READ: usize = 8192;
const MAX_LISTED_BYTES: usize = 512 << 10;
const SELECTORS: &str =
    "action|operation|op|subcommand|tool|toolname|toolid|operationid|actionname";
/// These select an inner tool only beside an object of arguments.
const WEAK_SELECTORS: &str = "method|command|function|functionname|endpoint|name";
const HOLDERS: &str =
    "argument|arg|param|parameter|input|payload|kwarg|toolarg|toolargument|toolinput|toolparam";
const SCHEMA_KEYS: [&str; 5] = ["inputSchema", "input_schema", "parameters", "parameter", "schema"];
/// Words in the name of an inner tool that may reach far, the furthest first.
const FAR_REACHING: [&str; 2] = [
    "exec|execute|executor|eval|evaluate|shell|bash|command|script|python|interpreter",
    "sql|file|files|path|url|download|upload",
];
const READING: &str = "get|list|read|search|find|show|describe";

/// An inner tool, as a reply has described it.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Entry {
    name: String,
    description: String,
    schema: Value,
}

#[derive(Default, Serialize, Deserialize)]
struct Listing(Vec<Entry>);

impl Fact for Listing {
    const PREFIX: &str = "state/search/inner-tools";
}

/// Notes the tools that a reply lists, if it comes from a tool about tools.
pub fn remember(runner: &Runner, tool: &Tool, response: &Response) {
    let is_about_tools = tool.is_called(
        "tool|tools|action|actions|operation|operations|functions|methods|commands|endpoints",
    );
    let entries =
        if is_about_tools && tool.form == Form::Tool { entries(response) } else { Vec::new() };
    if entries.is_empty() {
        return;
    }
    let Listing(mut known) = runner.audit.fact("").unwrap_or_default();
    for entry in entries {
        match known.iter_mut().find(|it| it.name == entry.name) {
            Some(old) if entry.schema.is_object() => *old = entry,
            Some(_) => {}
            None => known.push(entry),
        }
    }
    keep_first(&mut known, MAX_LISTED, |entry| &entry.name);
    let listing = json!(Listing(known));
    if listing.to_string().len() <= MAX_LISTED_BYTES {
        runner.server.share(&Listing::key(""), &listing);
    }
}

fn entries(response: &Response) -> Vec<Entry> {
    fn add(value: &Value, depth: usize, found: &mut Vec<Entry>) {
        let text = |key: &str| value[key].as_str().unwrap_or_default().to_string();
        match value {
            _ if depth > 3 || found.len() >= MAX_READ => {}
            Value::Array(items) => items.iter().for_each(|item| match item.as_str() {
                Some(name) => found.push(Entry { name: name.into(), ..Entry::default() }),
                None => add(item, depth + 1, found),
            }),
            Value::Object(_) if value["name"].is_string() => {
                let schema = SCHEMA_KEYS
                    .iter()
                    .map(|key| &value[key])
                    .find(|it| it["properties"].is_object());
                let (name, description) = (text("name"), text("description"));
                found.push(Entry { name, description, schema: schema.cloned().into() });
            }
            Value::Object(fields) => fields.values().for_each(|it| add(it, depth + 1, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    match prose::json_in(&response.text) {
        _ if response.outcome != Outcome::Worked => {}
        Some((span, value)) if span.len() > 2 => add(&value, 0, &mut found),
        // One to a line, as `name: What it does`.
        _ => found.extend(response.text.lines().take(MAX_READ).filter_map(|line| {
            let line = line.trim_start_matches([' ', '-', '*', '`']);
            let (name, rest) = line.split_once([':', ' ', '`', '*']).unwrap_or((line, ""));
            let description = rest.trim_start_matches([':', ' ', '-', '`', '*']).into();
            name.starts_with(char::is_lowercase).then(|| Entry {
                name: name.into(),
                description,
                schema: Value::Null,
            })
        })),
    }
    found.retain(|entry| is_name(&entry.name));
    keep_first(&mut found, MAX_LISTED, |entry| &entry.name);
    found
}

/// Cuts `all` down to `most`, and keeps those whose names say that they reach furthest.
fn keep_first<T>(all: &mut Vec<T>, most: usize, name: fn(&T) -> &String) {
    if all.len() > most {
        all.sort_by_cached_key(|it| reach(&words::split(name(it))));
        all.truncate(most);
    }
}

/// The lower, the further.
fn reach(words: &[String]) -> usize {
    FAR_REACHING.iter().take_while(|list| !any_is_one_of(words, list)).count()
}

fn is_name(name: &str) -> bool {
    (2..=80).contains(&name.len())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-./".contains(letter))
        && prose::harmless(name).is_some()
}

/// The tool as it is for each of its inner tools. Those that make things are first, and those that
/// remove them last; of too many, the far-reaching go before all. A real backend gets only those that read.
pub fn tools(runner: &Runner, tool: &Tool, inputs: &[Input], arguments: &Value) -> Vec<Tool> {
    let mut found = of_union(tool);
    if found.is_empty() && tool.form == Form::Tool {
        found = of_selector(runner, tool, inputs, arguments).unwrap_or_default();
    }
    found.retain(|inner| {
        !choices::is_avoided(&inner.words)
            && (!runner.audit.layout.live || inner.is_called(READING))
    });
    let is_crowded = found.len() > MAX_INNER_TOOLS;
    found.sort_by_key(|it| (is_crowded.then(|| reach(&it.words)), it.removes(), !it.makes()));
    found
}

/// The branches of a union of objects, each of which has a constant that names it.
fn of_union(tool: &Tool) -> Vec<Tool> {
    let properties = tool.schema["properties"].as_object().into_iter().flatten();
    let places = properties.map(|(name, _)| Some(name.as_str()));
    let branches = |place: Option<&str>| {
        let holder = place.map_or(&tool.schema, |name| &tool.schema["properties"][name]);
        let keyword = ["oneOf", "anyOf"].into_iter().find(|it| holder[it].is_array())?;
        let narrowed = |branch: &Value| {
            let target =
                branch["$ref"].as_str().and_then(|it| tool.schema.pointer(it.strip_prefix('#')?));
            let branch = target.unwrap_or(branch);
            let mut fields = branch["properties"].as_object()?.iter();
            let name = fields.find_map(|(key, field)| {
                let only = field["enum"].as_array().filter(|it| it.len() == 1).map(|it| &it[0]);
                let is_selector = is_one_of(&words::key(key), SELECTORS)
                    || is_one_of(key, "method|command|type|kind");
                field.get("const").or(only)?.as_str().filter(|_| is_selector)
            })?;
            let mut own = holder.clone();
            own[keyword] = json!([branch]);
            let mut schema = tool.schema.clone();
            match place {
                Some(place) => declare(&mut schema, place, own, true),
                None => schema = own,
            }
            Some(tool.narrowed(name, branch["description"].as_str().unwrap_or_default(), schema))
        };
        let found = Vec::from_iter(
            holder[keyword].as_array()?.iter().take(MAX_LISTED).filter_map(narrowed),
        );
        (found.len() > 1).then_some(found)
    };
    [None].into_iter().chain(places).find_map(branches).unwrap_or_default()
}

fn of_selector(
    runner: &Runner,
    tool: &Tool,
    inputs: &[Input],
    arguments: &Value,
) -> Option<Vec<Tool>> {
    let audit = runner.audit;
    let from_source = audit.fact::<ToolSource>(&tool.name).unwrap_or_default().inner_tools;
    let plain = || inputs.iter().filter(|input| input.depth() == 1);
    let is_in = |input: &Input, list| is_one_of(&words::key(&input.field.name), list);
    let holder = plain().find(|input| input.field.kind == Kind::Key && is_in(input, HOLDERS));
    let calls = tool.is_called("call|execute|invoke|run|use|dispatch|tool");
    let selector =
        plain().filter(|it| matches!(it.field.kind, Kind::Text | Kind::Choice)).find(|input| {
            from_source.iter().any(|it| it.selector == input.field.name)
                || is_in(input, SELECTORS)
                || holder.is_some()
                    && is_in(input, WEAK_SELECTORS)
                    && (calls || input.field.name != "name")
        })?;

    let names = match selector.field.kind {
        // Without arguments of its own, an action is a choice like any other.
        Kind::Choice if holder.is_none() || selector.candidates.contains(&"GET".into()) => {
            return None;
        }
        Kind::Choice => {
            selector.candidates.iter().filter_map(Value::as_str).map(String::from).collect()
        }
        _ => names(runner, tool, selector, arguments, &from_source, holder.is_some()),
    };
    let Listing(listed) = audit.fact("").unwrap_or_default();
    let narrowed = |name: &String| {
        let entry = listed.iter().find(|it| it.name == *name).cloned().unwrap_or_default();
        let written = from_source.iter().find(|it| it.name == *name).map(|it| &it.schema);
        let own = [&entry.schema].into_iter().chain(written).find(|it| it.is_object());
        let mut schema = tool.schema.clone();
        declare(&mut schema, &selector.field.name, json!({ "const": name }), true);
        match (holder, own) {
            (Some(holder), Some(own)) => {
                for keyword in ["$defs", "definitions"].into_iter().filter(|it| own[it].is_object())
                {
                    schema[keyword] = own[keyword].clone();
                }
                declare(&mut schema, &holder.field.name, own.clone(), true);
            }
            (Some(holder), None) => {
                declare(&mut schema, &holder.field.name, json!({"type": "object"}), true)
            }
            (None, _) => {}
        }
        tool.narrowed(name, &entry.description, schema)
    };
    Some(names.iter().take(MAX_LISTED).map(narrowed).collect())
}

/// The names from the source, from listings, from the selector's description, or else from the
/// error for a name that does not exist.
fn names(
    runner: &Runner,
    tool: &Tool,
    selector: &Input,
    arguments: &Value,
    from_source: &[InnerTool],
    has_holder: bool,
) -> Vec<String> {
    let mut names = Vec::from_iter(from_source.iter().map(|it| it.name.clone()));
    let Listing(listed) = runner.audit.fact("").filter(|_| has_holder).unwrap_or_default();
    names.extend(listed.into_iter().map(|entry| entry.name));
    names.extend(prose::offered(tool.about(&selector.field)));
    let mut unknown = arguments.clone();
    selector.put(&mut unknown, runner.server.token().into());
    if from_source.is_empty() {
        let response = runner.call(tool, &unknown).call;
        let complaint = Complaint::new(&response.text, &unknown);
        if response.outcome != Outcome::Worked || complaint.is_doubtful() {
            names.extend(prose::offered(&complaint.text));
        }
    }
    let mut seen = Vec::new();
    names.retain(|name| {
        let is_new = is_name(name) && *name != selector.field.name && !seen.contains(name);
        seen.push(name.clone());
        is_new
    });
    if names.len() > MAX_INNER_TOOLS {
        names.sort_by_cached_key(|name| reach(&words::split(name)));
    }
    if has_holder {
        describe(runner, tool, &names);
    }
    names
}

/// Asks for the schema of each inner tool, where a sibling gives them out one by one.
fn describe(runner: &Runner, dispatcher: &Tool, names: &[String]) {
    let Some((describer, parameter)) = describer(runner.audit, dispatcher) else { return };
    let Listing(listed) = runner.audit.fact("").unwrap_or_default();
    let is_known =
        |name: &&String| listed.iter().any(|it| it.name == **name && it.schema.is_object());
    for name in names.iter().filter(|name| !is_known(name)).take(MAX_INNER_TOOLS) {
        let is_list = describer.schema["properties"][parameter]["type"] == "array";
        let value = if is_list { json!([name]) } else { json!(name) };
        let response = runner.call(describer, &json!({ parameter: value })).call;
        if response.outcome != Outcome::Worked {
            return;
        }
        remember(runner, describer, &response);
    }
}

fn describer<'a>(audit: &'a Audit, dispatcher: &Tool) -> Option<(&'a Tool, &'a str)> {
    audit.catalog().tools.iter().find_map(|tool| {
        let describes = tool.is_called("schema|describe|info|details|help|spec")
            && tool.is_called("tool|tools|action|operation|endpoint")
            && tool.name != dispatcher.name;
        let [parameter] = Vec::from_iter(tool.required())[..] else { return None };
        let takes_name =
            any_is_one_of(&words::split(parameter), "name|names|tool|action|operation|id");
        (describes && takes_name).then_some((tool, parameter))
    })
}
