//! Reads a server's JavaScript, TypeScript and Python source, and the descriptions of its backends.
//!
//! One parse gives two things: hints, which steer the probes, and the scan, which the scanner rules on.

mod botocore;
mod files;
#[doc(hidden)]
pub mod fuzz;
mod interpreter;
#[cfg(unix)]
mod isolation;
mod modules;
mod openapi;
mod scan;
mod syntax;
mod taint;
mod words;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use mcp_assay_types::payload::{Literals, SourceScan, ToolSource};
use serde::{Deserialize, Serialize};

pub use crate::{botocore::ServiceModels, openapi::OpenApi};
use crate::{
    files::{Files, MAX_FILE_BYTES},
    syntax::Language,
};

const MAX_HINT_SOURCE: u64 = 48 << 20;
/// The parsers recurse without a limit.
const STACK_BYTES: usize = 64 << 20;

/// What a package holds.
#[derive(Default)]
pub struct Listing {
    /// Its own files, with their sizes.
    pub files: Vec<(String, u64)>,
    /// The file that starts the server.
    pub entry: Option<String>,
    /// The package's topic `skipped`.
    pub set_aside: serde_json::Value,
    /// Whether the server runs. Then hints are wanted, and its descriptions are not.
    pub is_started: bool,
}

/// Whoever has asked for an analysis.
pub trait Client: Sync {
    fn read(&self, path: &str) -> Option<Vec<u8>>;

    /// May wait for a started server to list its tools. If it gives nothing, the work is given up.
    fn tools(&self) -> Option<Vec<Tool>> {
        None
    }

    /// Takes the hints, which are ready before the scan is.
    fn hints(&self, _: Hints) {}

    /// Names a file before it is parsed, and none after.
    fn parsing(&self, _: Option<&str>) {}
}

/// A tool as the server lists it.
#[derive(Clone, Serialize, Deserialize)]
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

/// Blocks. On Unix the work is done in a child process, which hostile source cannot outlive.
pub fn analyse(listing: &Listing, client: &dyn Client) -> Result<SourceScan> {
    let run = || {
        #[cfg(unix)]
        if !listing.files.iter().all(|(path, _)| path.ends_with(".wasm")) {
            return isolation::analyse(listing, client);
        }
        work(listing, client, &[]).context("the server listed no tools")
    };
    // A child goes on in a copy of the forking thread, with its stack.
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run)?;
        thread.join().map_err(|_| anyhow!("the analysis broke down"))?
    })
}

/// `unparsable` names the files that no parser may see.
fn work(listing: &Listing, client: &dyn Client, unparsable: &[String]) -> Option<SourceScan> {
    let files = Files::new(listing, client, unparsable);
    if listing.is_started {
        let code = hinting_files(listing).filter_map(|path| files.get(path, Language::JavaScript));
        let entry = listing.entry.as_deref();
        client.hints(interpreter::analyse(&Vec::from_iter(code), entry, || client.tools())?);
    }
    Some(scan::scan(&files, listing))
}

fn hinting_files(listing: &Listing) -> impl Iterator<Item = &str> {
    let is_entry = |path: &str| listing.entry.as_deref() == Some(path);
    let mut files = Vec::from_iter(&listing.files);
    files.retain(|(path, size)| *size <= MAX_FILE_BYTES && (is_entry(path) || is_code(path)));
    // What runs comes before what it was compiled from.
    files.sort_by_key(|(path, _)| (!is_entry(path), path.ends_with("ts")));
    let mut room = MAX_HINT_SOURCE;
    files.retain(|(_, size)| room.checked_sub(*size).map(|left| room = left).is_some());
    files.into_iter().map(|(path, _)| path.as_str())
}

fn is_code(path: &str) -> bool {
    let ending = path.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_test = path.split('/').any(|part| matches!(part, "test" | "tests" | "__tests__"));
    matches!(ending, "js" | "mjs" | "cjs" | "ts" | "mts" | "cts" | "py")
        && !is_test
        && ![".d.", ".test.", ".spec."].iter().any(|part| path.contains(part))
}
