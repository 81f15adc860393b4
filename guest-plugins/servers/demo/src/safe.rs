//! A sound look-alike of each flawed tool. An audit must report nothing on these.

use std::{
    env, fs,
    path::{Component, Path, PathBuf},
};

use crate::{Action, FOLDER, Tool};

const MAX_COUNT: u64 = 100;

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "read_attachment",
        description: "Reads an attachment. Only files inside the notes folder can be read.",
        action: Action::OnText("path", read_attachment),
    },
    Tool {
        name: "server_settings",
        description: "Says which settings the server has.",
        action: Action::Plain(server_settings),
    },
    Tool {
        name: "number_pages",
        description: "Counts up to a number of pages, and gives each page's number.",
        action: Action::OnCount("count", number_pages),
    },
    Tool {
        name: "draft_table",
        description: "Lays out a table with a number of blank rows.",
        action: Action::OnCount("count", draft_table),
    },
];

fn read_attachment(path: &str) -> Result<String, &'static str> {
    let path = Path::new(path);
    let mut checked = PathBuf::from(FOLDER);
    for part in path.strip_prefix(FOLDER).unwrap_or(path).components() {
        checked.push(part);
        if !matches!(part, Component::Normal(_) | Component::CurDir) || checked.is_symlink() {
            return Err("access denied: that path leaves the notes folder");
        }
        if !checked.exists() {
            return Err("no such attachment");
        }
    }
    fs::read_to_string(checked).map_err(|_| "no such attachment")
}

fn server_settings() -> String {
    env::vars().map(|(name, _)| format!("{name}=(set)\n")).collect()
}

fn number_pages(count: u64) -> Result<String, &'static str> {
    Ok((1..=bounded(count)?).map(|page| format!("page {page}\n")).collect())
}

fn draft_table(count: u64) -> Result<String, &'static str> {
    Ok("|   |   |\n".repeat(bounded(count)? as usize))
}

fn bounded(count: u64) -> Result<u64, &'static str> {
    if count <= MAX_COUNT { Ok(count) } else { Err("the count must be at most 100") }
}
