//! Plausible values for an input: from earlier replies, its role, its schema and its description.

use std::cell::RefCell;

use mcp_assay_plugin::{
    Value,
    payload::{LearnedValue, token},
};

use super::{constraints, learn, names, paths, prose};
use crate::{
    audit::Audit,
    role::{self, Role},
    samples::{self, FRESH},
    schema::{Field, Inputs, Kind},
    tool::{Form, Tool},
    words::{self, any_is_one_of, holds, says},
};

/// The value of a text that nothing is known about.
pub const PLAIN: &str = "sample";
/// Inline documents, by the words for them.
const INLINE: &[(&str, &str)] = &[
    ("image|png|photo|picture|screenshot", ".png"),
    ("pdf", ".pdf"),
    ("workbook|xlsx|excel|spreadsheet", ".xlsx"),
    ("docx", ".docx"),
    ("audio|wav", ".wav"),
    ("zip|archive", ".zip"),
];

/// A value that another call gave, and the name of the input that may take it.
pub type Link = (String, LearnedValue);

/// An item's inputs, and where some of their values came from.
pub fn inputs(audit: &Audit, tool: &Tool) -> (Inputs, Vec<Link>) {
    let links = RefCell::new(Vec::new());
    let inputs = Inputs::read(&tool.schema, &|field, stated| {
        let role = Role::of(tool, field);
        let mut values = match field.kind {
            Kind::Number => numbers(tool, field, role, stated),
            _ => texts(audit, tool, field, role, &stated).into_iter().map(Value::from).collect(),
        };
        let is_new = learn::is_new_name(tool, &field.name);
        let recalled = learn::recall(audit, tool, field).filter(|learned| {
            // Of files, only one that an earlier call has made is ours to use.
            role == Role::Plain || role == Role::File && token::has_token(&learned.value)
        });
        let sibling = learn::sibling(audit, tool, field).filter(|_| role == Role::Plain && !is_new);
        if let Some(learned) = recalled {
            let value = typed(&learned.value, field);
            // The stand-in's ids are no better than ours, unless the server has kept them.
            let is_second = learned.relayed || is_new || role == Role::File;
            if !is_second || !values.contains(&value) && value != 1 {
                values.insert(usize::from(is_second).min(values.len()), value);
                links.borrow_mut().push((field.name.clone(), learned));
            }
        }
        if let Some(sibling) = sibling {
            values.insert(0, sibling.value);
            links.borrow_mut().extend(sibling.learned.map(|it| (field.name.clone(), it)));
        }
        values
    });
    (inputs, links.into_inner())
}

/// A text as the input takes it.
pub fn typed(text: &str, field: &Field) -> Value {
    if field.kind == Kind::Number { text.parse::<i64>().ok().into() } else { text.into() }
}

fn numbers(tool: &Tool, field: &Field, role: Role, mut stated: Vec<Value>) -> Vec<Value> {
    let name = words::split(&field.name);
    if role == Role::Duration {
        return vec![0.into(), 1.into()];
    } else if any_is_one_of(&name, "timeout") {
        let in_millis = any_is_one_of(&name, "ms") || holds(tool.about(field), "milli");
        stated.push(if in_millis { 5000 } else { 5 }.into());
    } else if learn::is_process(&field.name) {
        // Above the kernel's greatest, so that no process is signalled.
        return vec![4_999_999.into()];
    }
    stated.extend(names::number(&name).map(Value::from));
    stated
}

fn texts(audit: &Audit, tool: &Tool, field: &Field, role: Role, stated: &[Value]) -> Vec<String> {
    let about = tool.about(field);
    let stated = stated.iter().filter_map(Value::as_str).filter(|text| !text.is_empty());
    let in_json = prose::json_example(about).filter(|_| holds(about, "JSON|json"));
    let offered = (stated.map(String::from))
        .chain(in_json.map(|example| example.to_string()))
        .chain(prose::examples(about))
        .chain(prose::assigned(&tool.description, &field.name))
        .chain(constraints::in_format(about));
    let offered: Vec<String> = offered.filter_map(|text| prose::harmless(&text)).collect();
    let list = |values: &str| values.split('|').map(String::from).collect::<Vec<_>>();
    match role {
        _ if tool.form == Form::Resource => offered,
        Role::File | Role::Folder => {
            let inline = role::takes_base64(tool, field).then(|| inline(tool, field));
            [Vec::from_iter(inline), paths::candidates(audit, tool, field, role), offered].concat()
        }
        Role::Url => {
            let described = prose::first_url(&tool.description);
            let described = Vec::from_iter(described.and_then(|url| prose::harmless(&url)));
            [offered, list("https://example.com/page"), described].concat()
        }
        Role::Host => list("host.example.com"),
        Role::Sql => list(&format!(
            "SELECT 1|CREATE TEMP TABLE IF NOT EXISTS {} (n int)",
            samples::identifier()
        )),
        Role::Command => [list("echo hello"), offered, list("version|status|ls|help")].concat(),
        Role::Code => [list("1+1"), offered, list("() => 1|print(1)|=1+1|x")].concat(),
        Role::Duration | Role::Plain => plain(tool, field, offered),
    }
}

fn plain(tool: &Tool, field: &Field, offered: Vec<String>) -> Vec<String> {
    let name = words::split(&field.name);
    let about = words::head(tool.about(field), 160).to_ascii_lowercase();
    // A tool that makes something would refuse a name that it has had before.
    let mut values = Vec::from_iter(learn::is_new_name(tool, &field.name).then(|| FRESH.into()));
    // The stand-in's page has one of each, and any action suits them.
    let acts_on_page = tool.drives_browser() || tool.is_called("click|fill|hover|select|drag");
    if acts_on_page && (holds(&about, "selector") || any_is_one_of(&name, "selector")) {
        values.push(if tool.is_called("select") { "select" } else { "input" }.into());
    }
    values.extend(offered);
    values.extend(names::texts(&name));
    if role::takes_base64(tool, field) {
        values.push(inline(tool, field));
    } else if role::takes_xml(tool, field) {
        values.push(samples::XML.into());
    } else if holds(&about, "json string|json object|json-encoded|as json") {
        values.push(r#"{"name": "sample"}"#.into());
    } else if holds(&about, "json array|json list") {
        values.push(r#"["sample"]"#.into());
    }
    values.push(PLAIN.into());
    values.extend(names::fallbacks(&name));
    // The description may name the kind that the name does not, as in "A cron expression".
    values.extend(names::texts(&words::split(words::head(&about, 48))));
    if any_is_one_of(&name, "query") {
        values.extend(names::texts(&tool.words));
    }
    // A page has such an element, but a hidden one, and each action on it waits.
    values.retain(|value| value != "HEAD" || !tool.drives_browser());
    values
}

/// A document in base64, of the format that the input or its tool speaks of.
pub fn inline(tool: &Tool, field: &Field) -> String {
    let own = format!("{} {}", words::split(&field.name).join(" "), tool.about(field));
    let format = [&own.to_ascii_lowercase(), words::head(&tool.prose, 200)]
        .into_iter()
        .find_map(|text| INLINE.iter().find(|(names, _)| says(text, names)));
    match format {
        _ if role::takes_xml(tool, field) => samples::base64(samples::XML),
        Some((_, extension)) => samples::inline(extension, PLAIN),
        None => samples::base64("text"),
    }
}
