//! The proven flaws that were disclosed to their authors. Each flaw is disclosed by itself, so one
//! that is found later stays withheld.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use anyhow::{Result, bail};
use mcp_assay_files::write_private;
use mcp_assay_plugins::printable;
use mcp_assay_types::{Confidence, Report};

use super::{site::DEPENDENCY_CHECK, version_line};

const VERSION: u32 = 1;
/// Where, in a fleet's folder, the flaws that are still withheld are listed.
pub const WITHHELD_FILE: &str = "withheld.txt";

/// The fingerprints, by the id of their server.
#[derive(Default)]
pub struct Disclosed(BTreeMap<String, BTreeSet<String>>);

impl Disclosed {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&mcp_assay_files::read_text(path)?, path)
    }

    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        version_line::check(text, path, VERSION)?;
        let mut disclosed = Self::default();
        for (number, line) in (1..).zip(text.lines()) {
            let words = line.split('#').next().unwrap_or_default().split_whitespace();
            match Vec::from_iter(words)[..] {
                [] => {}
                [id, fingerprint] if fingerprint.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                    disclosed.0.entry(id.into()).or_default().insert(fingerprint.to_lowercase());
                }
                _ => bail!(
                    "{}:{number}: a line holds a server's id and a flaw's fingerprint; copy it \
                     from {WITHHELD_FILE} in the fleet's folder",
                    path.display()
                ),
            }
        }
        Ok(disclosed)
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// The lines that are missing before the report can be published. Advisories are public.
    pub fn missing_lines(&self, id: &str, report: &Report) -> Vec<String> {
        let is_disclosed =
            |fingerprint| self.0.get(id).is_some_and(|told| told.contains(fingerprint));
        let undisclosed = report.findings.iter().filter(|finding| {
            finding.confidence == Confidence::Proven
                && finding.check != DEPENDENCY_CHECK
                && !is_disclosed(&finding.fingerprint)
        });
        let lines = undisclosed.map(|finding| {
            let about =
                format!("{} {}", finding.check, finding.tool.as_deref().unwrap_or_default());
            let about = Vec::from_iter(about.split_whitespace()).join(" ");
            format!("{id} {}  # {}", finding.fingerprint, printable(&about, 200))
        });
        lines.collect()
    }
}

pub fn write_withheld(path: &Path, lines: &[String]) -> Result<()> {
    let advice = "# Once a flaw's author has been told, copy its line to the file for --disclosed.";
    write_private(path, format!("#version {VERSION}\n{advice}\n{}\n", lines.join("\n")))
}
