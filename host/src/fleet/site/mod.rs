//! The files of the published site.

mod badge;
mod changes;
mod row;
pub mod withhold;

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use mcp_assay_files::write_atomic;
use serde::Serialize;

pub use self::{
    badge::badge,
    changes::Changes,
    row::{DEPENDENCY_CHECK, Row},
};

const FORMAT: &str = "mcp-assay-index";
const SCHEMA_VERSION: u32 = 1;
const ASSETS: [(&str, &str); 3] = [
    ("index.html", include_str!("assets/index.html")),
    ("mcp-assay.css", include_str!("assets/mcp-assay.css")),
    ("mcp-assay.js", include_str!("assets/mcp-assay.js")),
];

#[derive(Serialize)]
struct Index<'a> {
    format: &'static str,
    schema_version: u32,
    generated_at: String,
    servers: &'a [Row],
}

pub struct Site {
    root: PathBuf,
}

impl Site {
    pub fn create(root: &Path) -> Result<Self> {
        let has_site =
            ["index.html", "index.json", "servers"].iter().any(|name| root.join(name).exists());
        ensure!(
            !has_site || root.join(ASSETS[2].0).exists(),
            "{} holds another site; give --site a folder of its own",
            root.display()
        );
        ASSETS.iter().rev().try_for_each(|(name, text)| write_atomic(root.join(name), text))?;
        fs::create_dir_all(root.join("servers"))
            .with_context(|| format!("cannot write in {}", root.display()))?;
        Ok(Self { root: root.into() })
    }

    /// These can be made again, so they are not synced. One that is unchanged keeps its date.
    pub fn write_server(&self, id: &str, page: &[u8], badge: &str) -> Result<()> {
        for (extension, bytes) in [("html", page), ("svg", badge.as_bytes())] {
            let [path, draft] =
                ["", "."].map(|dot| self.root.join(format!("servers/{dot}{id}.{extension}")));
            if !fs::read(&path).is_ok_and(|old| old == bytes) {
                let written = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, &path));
                written.with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        Ok(())
    }

    /// Writes the index, and removes the pages of servers that are no longer in it.
    pub fn finish(&self, rows: &[Row]) -> Result<()> {
        let generated_at = format!("{:.0}", jiff::Timestamp::now());
        let index =
            Index { format: FORMAT, schema_version: SCHEMA_VERSION, generated_at, servers: rows };
        write_atomic(self.root.join("index.json"), serde_json::to_vec(&index)?)?;

        let ids: HashSet<&str> = rows.iter().map(|row| row.id.as_str()).collect();
        for file in fs::read_dir(self.root.join("servers"))? {
            let path = file?.path();
            let is_ours =
                path.extension().is_some_and(|extension| extension == "html" || extension == "svg");
            if is_ours
                && path
                    .file_stem()
                    .and_then(|stem| stem.to_str())
                    .is_some_and(|id| !ids.contains(id))
            {
                fs::remove_file(&path)
                    .with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        Ok(())
    }
}
