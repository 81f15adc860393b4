//! Saved reports.

use std::{fmt, path::Path};

use anyhow::{Context, Result, bail};
use mcp_assay_types::{Report, SCHEMA_VERSION};
use serde::Deserialize;

use crate::{parse_json, text::read_bounded};

#[derive(Deserialize)]
struct Header {
    schema_version: Option<u64>,
}

/// The error for a report that a later mcp-assay wrote.
#[derive(Debug)]
pub struct NewerReport {
    name: String,
    version: u64,
}

impl fmt::Display for NewerReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, version } = self;
        write!(
            formatter,
            "{name} has report version {version}, and this mcp-assay reads up to version \
             {SCHEMA_VERSION}; upgrade mcp-assay"
        )
    }
}

impl std::error::Error for NewerReport {}

/// Reads a JSON report of this or an earlier version.
pub fn read_report(path: impl AsRef<Path>) -> Result<Report> {
    let name = path.as_ref().display();
    let text = read_bounded(path.as_ref(), 512)?;
    let parsed = parse_json::<Report>(&text, &name);
    if parsed.as_ref().is_ok_and(|report| (1..=SCHEMA_VERSION).contains(&report.schema_version)) {
        return parsed;
    }
    // Another kind of file or a later version explains the failure better than a missing field.
    let no_report =
        || format!("{name} is not a JSON report of mcp-assay; write one with `--output FILE`");
    match parse_json::<Header>(&text, &name).with_context(no_report)?.schema_version {
        None | Some(0) => bail!(no_report()),
        Some(version) if version > SCHEMA_VERSION.into() => {
            Err(NewerReport { name: name.to_string(), version }.into())
        }
        Some(_) => parsed,
    }
}
