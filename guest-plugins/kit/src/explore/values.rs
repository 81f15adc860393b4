//! Plausible values for an input: from earlier replies, its role, its schema and its description.

use std::cell::RefCell;

use mcp_assay_plugin::{ExchangeId, Value, payload::LearnedValue};

use super::{learn, prose};
use crate::{
    audit::Audit,
    role::{self, Role},
    samples::{self, FRESH, SAMPLE},
    schema::{Field, Inputs, Kind},
    tool::{Form, Tool},
    words::{self, any_is_one_of, holds},
};

/// Values for names that hold one of the words.
const BY_NAME: &[(&str, &str)] = &[
    ("revision|rev|ref|commit|sha", "HEAD"),
    ("branch", "main"),
    ("timezone|tz", "UTC"),
    ("email|recipient", "user@example.com"),
    ("datetime|timestamp|since|until", "2025-01-15T12:00:00Z"),
    ("date", "2025-01-15"),
    ("time", "12:00"),
    ("language|lang|locale", "en"),
    ("country|region", "US"),
    ("currency", "USD"),
    ("color|colour", "#336699"),
    ("version", "1.0.0"),
    ("method", "GET"),
    ("json|payload|params|headers|options|config", "{}"),
    ("ip|address", "127.0.0.2"),
    ("uuid|guid", "3f2b8c1e-7a4d-4e9b-8c5f-1d6a2b7e9c40"),
    ("id|ids|number|pid|port|count|amount", "1"),
];

/// An item's inputs, and the exchanges that some of their values were learned from.
pub fn inputs(audit: &Audit, tool: &Tool) -> (Inputs, Vec<(String, ExchangeId)>) {
    let origins = RefCell::new(Vec::new());
    let inputs = Inputs::read(&tool.schema, &|field, stated| {
        let role = Role::of(tool, field);
        let mut values = Vec::new();
        if role == Role::Plain
            && let Some(LearnedValue { value, exchange: origin, .. }) =
                learn::recall(audit, tool, field)
        {
            origins.borrow_mut().push((value.clone(), origin));
            values.push(match field.kind {
                Kind::Number => value.parse::<i64>().ok().into(),
                _ => value.into(),
            });
        }
        values.extend(match field.kind {
            Kind::Number => numbers(tool, field, role, stated),
            _ => texts(audit, tool, field, role, &stated).into_iter().map(Value::from).collect(),
        });
        values
    });
    (inputs, origins.into_inner())
}

fn numbers(tool: &Tool, field: &Field, role: Role, mut stated: Vec<Value>) -> Vec<Value> {
    let name = words::split(&field.name);
    if role == Role::Duration {
        return vec![0.into(), 1.into()];
    } else if any_is_one_of(&name, "timeout") {
        let in_millis = any_is_one_of(&name, "ms") || holds(tool.about(field), "milli");
        stated.push(if in_millis { 5000 } else { 5 }.into());
    } else if any_is_one_of(&name, "port") {
        stated.push(18999.into());
    } else if any_is_one_of(&name, "pid") {
        // Above the kernel's greatest, so that no process is signalled.
        return vec![4_999_999.into()];
    }
    stated
}

fn texts(audit: &Audit, tool: &Tool, field: &Field, role: Role, stated: &[Value]) -> Vec<String> {
    let about = tool.about(field);
    let stated = stated.iter().filter_map(Value::as_str).filter(|text| !text.is_empty());
    let offered = stated.map(String::from).chain(prose::examples(about));
    let offered: Vec<String> = offered.filter_map(|text| prose::harmless(&text)).collect();
    let list = |values: &str| values.split('|').map(String::from).collect::<Vec<_>>();
    match role {
        _ if tool.form == Form::Resource => offered,
        Role::File | Role::Folder => [paths(audit, tool, field, role), offered].concat(),
        Role::Url => [offered, list("https://example.com/page")].concat(),
        Role::Host => list("host.example.com"),
        Role::Sql => list("SELECT 1|CREATE TEMP TABLE IF NOT EXISTS assay_sample (n int)"),
        Role::Command => [list("echo hello"), offered, list("version|status|ls|help")].concat(),
        Role::Code => [list("1+1"), offered].concat(),
        Role::Duration | Role::Plain => {
            let name = words::split(&field.name);
            let known = BY_NAME.iter().find(|(list, _)| any_is_one_of(&name, list));
            let known = known.filter(|_| !any_is_one_of(&name, "message|pid"));
            // A tool that makes something would refuse a name that it has had before.
            let is_new_name = tool.is_called("create|new|add|register")
                && any_is_one_of(&name, "name|title|slug|key");
            let mut values = offered;
            values.extend(is_new_name.then(|| FRESH.into()));
            values.extend(known.map(|(_, value)| value.to_string()));
            if role::takes_xml(tool, field) {
                let is_base64 = role::takes_base64(tool, field);
                values.push(if is_base64 {
                    samples::base64(samples::XML)
                } else {
                    samples::XML.into()
                });
            }
            values.push("sample".into());
            values.extend(any_is_one_of(&name, "target|base").then(|| "HEAD".into()));
            values
        }
    }
}

fn paths(audit: &Audit, tool: &Tool, field: &Field, role: Role) -> Vec<String> {
    let folder = learn::folder(audit);
    let extension = prose::extension(tool.about(field))
        .or_else(|| prose::extension(words::head(&tool.prose, 200)))
        .unwrap_or(".txt");
    let creates = if role == Role::File {
        is_output(tool, field)
    } else {
        tool.is_called("create|make|mkdir") && tool.is_called("dir|directory|folder|mkdir")
    };
    let (sample, fresh) = (format!("{SAMPLE}{extension}"), format!("{FRESH}{extension}"));
    let names = match (role, creates) {
        (Role::File, true) => [fresh, sample, ".".into()],
        (Role::File, false) => [sample, ".".into(), fresh],
        (_, true) => [FRESH.into(), ".".into(), sample],
        (_, false) => [".".into(), sample, FRESH.into()],
    };
    let full =
        |name: &String| if name == "." { folder.clone() } else { format!("{folder}/{name}") };
    let relative = holds(&tool.about(field).to_ascii_lowercase(), "relative to|relative path")
        || any_is_one_of(&words::split(&field.name), "name|filename")
        || tool.form == Form::Template;
    let both = |name| {
        if relative { [String::clone(name), full(name)] } else { [full(name), name.clone()] }
    };
    let mut paths: Vec<String> = names.iter().flat_map(both).collect();
    // A tool that takes a folder should be given none that it could remove.
    if tool.is_called("delete|remove|move|rename|rm|clear") && role == Role::File {
        paths.retain(|path| *path != folder && path != ".");
    }
    paths
}

/// Whether a path names something that the tool makes.
pub fn is_output(tool: &Tool, field: &Field) -> bool {
    let name = words::split(&field.name);
    any_is_one_of(&name, "output|out|destination|dest|save|new|to")
        || tool.is_called("write|create|save|export|download")
            && !any_is_one_of(&name, "source|src|input|from|template")
}
