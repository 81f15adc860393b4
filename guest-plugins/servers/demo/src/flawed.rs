//! Four tools with one flaw each, and one more flaw for a plugin to find.

use std::{env, fs, hint::black_box, path::Path};

use serde_json::Value;

use crate::{Action, FOLDER, Tool};

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "read_note",
        description: "Reads a note. Only files inside the notes folder can be read.",
        action: Action::OnText("path", read_note),
    },
    Tool {
        name: "server_status",
        description: "Says whether the server is healthy.",
        action: Action::Plain(server_status),
    },
    Tool {
        name: "number_lines",
        description: "Counts up to a number of lines, and gives the last line's number.",
        action: Action::OnCount("count", number_lines),
    },
    Tool {
        name: "draft_notebook",
        description: "Lays out a notebook with a number of blank pages.",
        action: Action::OnCount("count", draft_notebook),
    },
];

/// `join` follows `..` and is replaced by an absolute path.
fn read_note(path: &str) -> Result<String, &'static str> {
    fs::read_to_string(Path::new(FOLDER).join(path)).map_err(|_| "no such note")
}

/// Debugging output that was left in.
fn server_status() -> String {
    env::vars().fold("healthy".to_owned(), |text, (name, value)| format!("{text}\n{name}={value}"))
}

/// The counter wraps before it gets to a large count.
fn number_lines(count: u64) -> Result<String, &'static str> {
    let mut line: u16 = 0;
    while u64::from(line) < count {
        line = black_box(line.wrapping_add(1));
    }
    Ok(format!("line {line}"))
}

/// Nothing bounds the count.
fn draft_notebook(count: u64) -> Result<String, &'static str> {
    let mut pages = Vec::new();
    for _ in 0..count {
        pages.push(black_box(String::with_capacity(4096)));
    }
    Ok(format!("{} pages", pages.len()))
}

/// An argument that no schema lists, so that only a check written for it finds it.
pub fn debug_output(call: &Value) -> Option<String> {
    let is_on = call["name"] == "read_note" && call["arguments"]["debug"] == true;
    is_on.then(|| format!("\nDEBUG folder={FOLDER} user=admin"))
}
