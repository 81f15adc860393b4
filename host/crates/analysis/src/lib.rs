//! Reads a server's JavaScript, TypeScript and Python source, and the descriptions of its backends.
//!
//! What it finds are hints. They steer the probes, and prove nothing.

mod botocore;
#[doc(hidden)]
pub mod fuzz;
mod interpreter;
mod isolation;
mod openapi;
mod syntax;

use std::collections::BTreeMap;

use mcp_assay_types::payload::{Literals, ToolSource};
use serde::{Deserialize, Serialize};

pub use crate::{botocore::ServiceModels, isolation::analyse, openapi::OpenApi};

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_SOURCE_BYTES: u64 = 48 << 20;

pub struct File {
    pub path: String,
    pub text: String,
}

/// A server's own code.
#[derive(Default)]
pub struct Sources {
    pub files: Vec<File>,
    /// The file that starts the server.
    pub entry: Option<String>,
}

/// A tool as the server lists it.
#[derive(Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub parameters: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Hints {
    /// For each tool whose handler was found.
    pub tools: BTreeMap<String, ToolSource>,
    pub literals: BTreeMap<String, Literals>,
    pub variables: Vec<String>,
}

impl Sources {
    /// Picks the code among a package's files, which are given with their sizes.
    pub fn read(
        mut files: Vec<(String, u64)>,
        entry: Option<String>,
        read: impl Fn(&str) -> Option<Vec<u8>>,
    ) -> Self {
        let is_entry = |path: &str| entry.as_deref() == Some(path);
        files.retain(|(path, size)| *size <= MAX_FILE_BYTES && (is_entry(path) || is_code(path)));
        // What runs comes before what it was compiled from.
        files.sort_by_key(|(path, _)| (!is_entry(path), path.ends_with("ts")));
        let mut room = MAX_SOURCE_BYTES;
        files.retain(|(_, size)| room.checked_sub(*size).map(|left| room = left).is_some());
        let files = files.into_iter().filter_map(|(path, _)| {
            Some(File { text: String::from_utf8_lossy(&read(&path)?).into_owned(), path })
        });
        Self { files: files.collect(), entry }
    }
}

fn is_code(path: &str) -> bool {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_test = path.split('/').any(|part| matches!(part, "test" | "tests" | "__tests__"));
    matches!(ending, "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" | "py")
        && !is_test
        && ![".d.", ".test.", ".spec."].iter().any(|part| path.contains(part))
}
