//! The analysis of small servers, through the crate's own interface.

mod answers;
mod apis;
mod behaviours;
mod handlers;
mod hostile;
mod literals;
mod pairs;

use std::sync::Mutex;

use mcp_assay_analysis::{Client, Hints, Listing, Tool, analyse};
use mcp_assay_types::payload::{SourceScan, ToolSource};
use serde_json::{Value, json};

struct Package<'a> {
    files: &'a [(&'a str, &'a str)],
    /// Each is its name and its parameters, with spaces between.
    tools: &'a [&'a str],
    hints: Mutex<Hints>,
}

impl Client for Package<'_> {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.files.iter().find(|file| file.0 == path).map(|file| file.1.into())
    }

    fn tools(&self) -> Option<Vec<Tool>> {
        let tools = self.tools.iter().map(|tool| {
            let mut words = tool.split(' ').map(String::from);
            Tool { name: words.next().unwrap(), parameters: words.collect() }
        });
        Some(tools.collect())
    }

    fn hints(&self, hints: Hints) {
        *self.hints.lock().unwrap() = hints;
    }
}

/// The first file is the entry. The server is started if it has tools.
fn try_analyse(files: &[(&str, &str)], tools: &[&str]) -> anyhow::Result<(Hints, SourceScan)> {
    let listing = Listing {
        files: files.iter().map(|(path, text)| ((*path).into(), text.len() as u64)).collect(),
        entry: Some(files[0].0)
            .filter(|it| {
                !it.starts_with('.') && [".js", ".ts", ".py"].iter().any(|end| it.ends_with(end))
            })
            .map(Into::into),
        is_started: !tools.is_empty(),
        ..Listing::default()
    };
    let package = Package { files, tools, hints: Mutex::default() };
    let scan = analyse(&listing, &package)?;
    Ok((package.hints.into_inner().unwrap(), scan))
}

fn hints(files: &[(&str, &str)], tools: &[&str]) -> Hints {
    try_analyse(files, if tools.is_empty() { &["none"] } else { tools }).unwrap().0
}

fn scan(files: &[(&str, &str)]) -> SourceScan {
    try_analyse(files, &[]).unwrap().1
}

/// The samples of a file such as `pairs.txt`: each one's name, what is expected, and its text.
fn samples(all: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    all.split("\n=== ").skip(1).map(|sample| {
        let (heading, text) = sample.split_once('\n').unwrap();
        let (name, expected) = heading.split_once(' ').unwrap_or((heading, ""));
        (name, expected, text)
    })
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
