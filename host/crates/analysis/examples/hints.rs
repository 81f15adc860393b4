//! Prints the hints and the scan of a package: `hints FOLDER ENTRY < TOOLS`.
//!
//! `TOOLS` is JSON such as `[{"name": "search", "parameters": ["query"]}]`.

use std::path::PathBuf;

use anyhow::Context;
use mcp_assay_analysis::{Client, Hints, Listing, Tool, analyse};
use serde_json::json;

struct Folder(PathBuf);

impl Client for Folder {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        std::fs::read(self.0.join(path)).ok()
    }

    fn tools(&self) -> Option<Vec<Tool>> {
        serde_json::from_reader(std::io::stdin()).ok()
    }

    fn hints(&self, hints: Hints) {
        println!("{:#}", json!(hints));
    }
}

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().context("name the package's folder, and then its entry file")?;
    let walk = walkdir::WalkDir::new(&folder).min_depth(1).sort_by_file_name().into_iter();
    let files = walk.filter_entry(|it| it.file_name() != "node_modules").flatten();
    let files = files.filter(|it| it.file_type().is_file()).filter_map(|it| {
        Some((it.path().strip_prefix(&folder).ok()?.to_str()?.into(), it.metadata().ok()?.len()))
    });
    let (files, entry) = (files.collect(), arguments.next());
    let listing = Listing { files, entry, is_started: true, ..Listing::default() };
    println!("{:#}", json!(analyse(&listing, &Folder(folder.into()))?));
    Ok(())
}
