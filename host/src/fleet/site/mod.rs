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
    changes::Changes,
    row::{DEPENDENCY_CHECK, Row},
};

const FORMAT: &str = "mcp-assay-index";
const SCHEMA_VERSION: u32 = 1;
pub const PAGE_SCRIPT: &str = "mcp-assay-page.js";
const ASSETS: [(&str, &str); 4] = [
    ("index.html", include_str!("assets/index.html")),
    ("mcp-assay.css", include_str!("assets/mcp-assay.css")),
    ("mcp-assay.js", include_str!("assets/mcp-assay.js")),
    (PAGE_SCRIPT, include_str!("assets/mcp-assay-page.js")),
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
        let has_site = ["index.html", "index.json", "servers", "badges"]
            .iter()
            .any(|name| root.join(name).exists());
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
    pub fn write_server(&self, row: &Row, page: &[u8]) -> Result<()> {
        let (id, badge) = (&row.id, badge::badge(row));
        let files = [
            (format!("servers/{id}.html"), page),
            (format!("servers/{id}.svg"), badge.as_bytes()),
            (row.badge.clone(), badge.as_bytes()),
        ];
        for (name, bytes) in files {
            let (path, draft) = (self.root.join(name), self.root.join(format!("servers/.{id}")));
            if !fs::read(&path).is_ok_and(|old| old == bytes) {
                let written = fs::create_dir_all(path.parent().unwrap_or(&self.root))
                    .and_then(|()| fs::write(&draft, bytes))
                    .and_then(|()| fs::rename(&draft, &path));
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

        let files_of = |row: &Row| {
            [
                format!("servers/{}.html", row.id),
                format!("servers/{}.svg", row.id),
                row.badge.clone(),
            ]
        };
        let current: HashSet<PathBuf> =
            rows.iter().flat_map(files_of).map(|name| self.root.join(name)).collect();
        let pages = walkdir::WalkDir::new(self.root.join("servers")).max_depth(1).into_iter();
        let badges = self.root.join("badges");
        for file in pages.chain(walkdir::WalkDir::new(&badges)).flatten() {
            let path = file.into_path();
            // The site's owner may keep other badges there.
            let is_ours = || match path.starts_with(&badges) {
                true => fs::read_to_string(&path)
                    .is_ok_and(|it| it.contains("aria-label=\"mcp-assay: ")),
                false => path.extension().is_some_and(|it| it == "html" || it == "svg"),
            };
            if !current.contains(&path) && path.is_file() && is_ours() {
                fs::remove_file(&path)
                    .with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        Ok(())
    }
}
