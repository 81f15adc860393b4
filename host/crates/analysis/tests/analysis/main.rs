//! The analysis of small servers, through the crate's own interface.

mod answers;
mod apis;
mod handlers;
mod hostile;
mod literals;

use mcp_assay_analysis::{File, Hints, Sources, Tool, analyse};
use mcp_assay_types::payload::ToolSource;
use serde_json::{Value, json};

/// The first file is the entry. Each tool is its name and its parameters, with spaces between.
fn try_hints(files: &[(&str, &str)], tools: &[&str]) -> anyhow::Result<Hints> {
    let entry = Some(files[0].0.into());
    let files =
        files.iter().map(|(path, text)| File { path: (*path).into(), text: (*text).into() });
    let tools = tools.iter().map(|tool| {
        let mut words = tool.split(' ').map(String::from);
        Tool { name: words.next().unwrap(), parameters: words.collect() }
    });
    analyse(Sources { files: files.collect(), entry }, || Some(tools.collect()))
}

fn hints(files: &[(&str, &str)], tools: &[&str]) -> Hints {
    try_hints(files, tools).unwrap()
}

/// What the code of the tool `t(x)` shows, given its body.
fn script(body: &str) -> ToolSource {
    let text = format!("server.tool('t', async (args) => {{ {body} }});");
    hints(&[("a.ts", &text)], &["t x"]).tools.remove("t").unwrap()
}

fn python(before: &str, body: &str) -> ToolSource {
    let text = format!("{before}\n@mcp.tool()\ndef t(x):\n    {}", body.replace('\n', "\n    "));
    hints(&[("a.py", &text)], &["t x"]).tools.remove("t").unwrap()
}

/// Each as `kind parameter`.
fn sinks(source: &ToolSource) -> Vec<String> {
    let text = |value: Value| value.as_str().unwrap_or_default().to_owned();
    let sinks = source.sinks.iter();
    sinks.map(|it| format!("{} {}", text(json!(it.kind)), text(json!(it.parameter)))).collect()
}
