//! Writes what an audit learned as an examples file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use mcp_assay_audit::{Learned, redact_variable};
use mcp_assay_types::{
    CannedAnswer, Report, ToolStatus,
    payload::{Answers, ProgramAnswer, Route},
    samples::PLAIN_NAME,
};
use serde_json::{Map, Value, json};

use super::VERSION;

const HEADER: &str = "\
# The calls and answers with which each tool worked. Give this file to --examples.
# A tool that did not work is commented out: correct its entry, and remove each `# ` in front.
# `assay-sample` names a sample file that is planted first, and `assay-new` a fresh name.
";
const WIDTH: usize = 100;

/// Fails now if the file could not be written, or read again, later.
pub fn check(path: &Path) -> Result<()> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    ensure!(
        extension != "json" && extension != "jsonc",
        "--save-examples writes YAML, so {} would not open; end the name in .yml",
        path.display()
    );
    mcp_assay_files::check_writable(path)
}

/// Returns where the file that was at `path` is kept, if there was another. `sample` is what the
/// audit called its sample files.
pub fn save(
    path: &Path,
    report: &Report,
    learned: &[Learned],
    backend: &[CannedAnswer],
    sample: &str,
) -> Result<Option<PathBuf>> {
    let text = render(report, learned, backend).replace(sample, PLAIN_NAME);
    let differs = path.is_file() && std::fs::read(path).ok().as_deref() != Some(text.as_bytes());
    let kept = differs.then(|| keep(path)).transpose()?;
    mcp_assay_files::write_private(path, text)?;
    Ok(kept)
}

/// Copies the file to the first free name of `FILE.1`, `FILE.2` and so on.
fn keep(path: &Path) -> Result<PathBuf> {
    let mut names = (1_u32..).map(|number| path.with_added_extension(number.to_string()));
    let free = names.find(|name| name.symlink_metadata().is_err()).context("no name is free")?;
    std::fs::copy(path, &free)
        .with_context(|| format!("cannot keep {} as {}", path.display(), free.display()))?;
    Ok(free)
}

fn render(report: &Report, learned: &[Learned], backend: &[CannedAnswer]) -> String {
    let (mut calls, mut answers, mut seen) = (String::new(), String::new(), Vec::new());
    for tool in report.tools.iter().filter(|tool| tool.kind == "tool") {
        if seen.contains(&&tool.name) {
            continue;
        }
        seen.push(&tool.name);
        let known = learned.iter().find(|it| it.tool == tool.name);
        let has_worked = tool.status == Some(ToolStatus::Worked) && known.is_some();
        if let Some(blocker) = tool.blocked_by.as_ref().filter(|_| !has_worked) {
            calls +=
                &format!("  ## {}\n", visible(&format!("{} {}", blocker.cause, blocker.remedy)));
        }
        let arguments =
            known.map_or_else(|| blank(&tool.definition), |it| without_secrets(&it.arguments));
        calls += &entry(&tool.name, &arguments, has_worked);
        if let Some(known) = known.filter(|it| it.answers != Answers::default()) {
            answers += &entry(&tool.name, &tables(&known.answers), has_worked);
        }
    }
    let canned = backend.iter().map(|CannedAnswer { method, url, status, headers, body }| {
        let reply = reply(method, url, *status, headers, body);
        format!("  - {}\n", flow(&reply, 4))
    });
    let canned: String = canned.collect();
    format!("{HEADER}version: {VERSION}\ntools:\n{calls}answers:\n{answers}backend:\n{canned}")
}

/// One tool's lines. They are a comment unless they are `active` and can be read again.
fn entry(tool: &str, value: &Value, active: bool) -> String {
    let text = format!("{}: {}", flow(&tool.into(), 0), flow(value, 0));
    let reads_back =
        || mcp_assay_files::parse_yaml::<Value>(&text, "").is_ok_and(|it| it[tool] == *value);
    let margin = if active && reads_back() { "  " } else { "  # " };
    text.lines().map(|line| format!("{margin}{line}\n")).collect()
}

/// JSON, which is YAML too. A long value takes several lines.
fn flow(value: &Value, margin: usize) -> String {
    let (short, indent) = (visible(&value.to_string()), " ".repeat(margin + 2));
    let below = |value| flow(value, margin + 2);
    let (parts, [open, close]): (Vec<String>, _) = match value {
        _ if margin + short.len() <= WIDTH => return short,
        Value::Array(items) => (items.iter().map(below).collect(), ['[', ']']),
        Value::Object(fields) => {
            let field =
                |(key, value): (&String, _)| format!("{}: {}", flow(&json!(key), 0), below(value));
            (fields.iter().map(field).collect(), ['{', '}'])
        }
        _ => return short,
    };
    format!("{open}\n{indent}{}{close}", parts.join(&format!(",\n{indent}")))
}

/// Escapes what would end a line or a comment, or hide from a reader.
fn visible(text: &str) -> String {
    let is_hidden = |letter: char| {
        letter.is_control()
            || matches!(letter, '\u{a0}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}')
            || matches!(letter, '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let spell = |letter| {
        if is_hidden(letter) { format!("\\u{:04x}", letter as u32) } else { letter.into() }
    };
    text.chars().map(spell).collect()
}

/// The required parameters, without values.
fn blank(definition: &Value) -> Value {
    let required = definition["inputSchema"]["required"].as_array().into_iter().flatten();
    Value::from_iter(required.filter_map(Value::as_str).map(|name| (name, "")))
}

/// A password that the user gave has no look of its own, but its parameter has a name.
fn without_secrets(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_secrets).collect(),
        Value::Object(fields) => Value::from_iter(fields.iter().map(|(name, value)| match value {
            Value::String(text) if text != "sample" => (name, redact_variable(name, text).into()),
            _ => (name, without_secrets(value)),
        })),
        other => other.clone(),
    }
}

fn tables(Answers { routes, programs }: &Answers) -> Value {
    let routes = routes.iter().map(|Route { method, url, request_has, status, headers, body }| {
        let mut route = reply(method, url, if *status == 0 { 200 } else { *status }, headers, body);
        if let Some(text) = request_has {
            route["request_has"] = json!(text);
        }
        route
    });
    let programs = programs.iter().map(|ProgramAnswer { program, args, stdout, status }| {
        json!({"program": program, "args": args, "stdout": stdout, "status": status})
    });
    let tables = [("routes", Vec::from_iter(routes)), ("programs", programs.collect())];
    Value::from_iter(tables.into_iter().filter(|(_, table)| !table.is_empty()))
}

fn reply(
    method: &Option<String>,
    url: &str,
    status: u16,
    headers: &[(String, String)],
    body: &str,
) -> Value {
    let parsed =
        serde_json::from_str::<Value>(body).ok().filter(|it| it.is_object() || it.is_array());
    let headers = Map::from_iter(headers.iter().map(|(name, value)| (name.clone(), json!(value))));
    let body = parsed.unwrap_or_else(|| body.into());
    json!({"url": url, "method": method, "status": status, "headers": headers, "body": body})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_text_stays_inside_its_value_or_comment() {
        let text = "a\"\n\r\u{85}\u{2028}\u{7f}\u{a0}\u{feff}```: #é😀 {x}";
        let value = json!({text: [text.repeat(9), {"n": 1.5, "<<": null}], "b": {}});
        for (active, expected) in [(true, json!({text: value})), (false, Value::Null)] {
            let file = format!("tools:\n{}", entry(text, &value, active));
            let read: Value = mcp_assay_files::parse_yaml(&file, "a.yml").unwrap();
            assert_eq!(read, json!({"tools": expected}), "{file}");
        }
    }
}
