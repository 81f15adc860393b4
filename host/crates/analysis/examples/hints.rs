//! Prints the hints for a package: `hints FOLDER ENTRY < TOOLS`.
//!
//! `TOOLS` is JSON such as `[{"name": "search", "parameters": ["query"]}]`.

use std::path::Path;

use anyhow::Context;
use mcp_assay_analysis::{Sources, analyse};

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments.next().context("name the package's folder, and then its entry file")?;
    let walk = walkdir::WalkDir::new(&folder).min_depth(1).sort_by_file_name().into_iter();
    let files =
        walk.filter_entry(|it| it.file_name() != "node_modules").flatten().filter_map(|it| {
            Some((
                it.path().strip_prefix(&folder).ok()?.to_str()?.into(),
                it.metadata().ok()?.len(),
            ))
        });
    let read = |path: &str| std::fs::read(Path::new(&folder).join(path)).ok();
    let sources = Sources::read(files.collect(), arguments.next(), read);
    let tools = serde_json::from_reader(std::io::stdin())?;
    println!("{:#}", serde_json::json!(analyse(sources, || Some(tools))?));
    Ok(())
}
