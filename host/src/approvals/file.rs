//! The file of approvals. It is YAML, or JSON if its name says so.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use mcp_assay_types::Severity;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::today;

const FORMAT: &str = "mcp-assay-approvals";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default)]
pub struct Approvals {
    pub path: PathBuf,
    pub(super) servers: BTreeMap<String, Approval>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    format: Option<String>,
    version: Option<u32>,
    servers: Option<BTreeMap<String, Approval>>,
}

#[derive(Deserialize)]
struct Header {
    version: Option<u32>,
}

/// One server as it was approved. What a reviewer needs most comes first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Approval {
    #[serde(skip_serializing_if = "is_default")]
    pub approved: Option<Day>,
    /// The last day on which it holds, in UTC.
    #[serde(skip_serializing_if = "is_default")]
    pub expires: Option<Day>,
    pub command: String,
    #[serde(skip_serializing_if = "is_default")]
    pub settings: BTreeMap<String, String>,
    /// It was switched off, so only what was accepted of its entry counts.
    #[serde(skip_serializing_if = "is_default")]
    pub switched_off: bool,
    /// It did not start or was not contacted, so only its command and settings are known.
    #[serde(skip_serializing_if = "is_default")]
    pub unaudited: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub package: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub digest: Option<String>,
    /// Such as `3 of 4`.
    #[serde(skip_serializing_if = "is_default")]
    pub tools_that_worked: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub accepted: Vec<Accepted>,
    /// The findings below the threshold.
    #[serde(skip_serializing_if = "is_default")]
    pub noted: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub hosts: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub follows_urls: bool,
    /// What it writes in the home folder.
    #[serde(skip_serializing_if = "is_default")]
    pub writes: BTreeSet<String>,
    /// The tools that were seen to have each capability.
    #[serde(skip_serializing_if = "is_default")]
    pub capabilities: BTreeMap<String, BTreeSet<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub declared_capabilities: BTreeMap<String, BTreeSet<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub destructive_tools: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub instructions: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub tools: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub prompts: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub resource_templates: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub dependencies: BTreeSet<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, String>,
}

/// A finding or a gap. It is named in words, since a fingerprint depends on the server's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Accepted {
    /// The kind of a gap.
    #[serde(skip_serializing_if = "is_default")]
    pub gap: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub check: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub severity: Option<Severity>,
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub parameter: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub subject: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub advisories: BTreeSet<String>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Day(pub Date);

impl TryFrom<String> for Day {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let date = text.trim().parse().map(Self);
        date.map_err(|_| {
            format!("{text:?} is not a date; write it as YEAR-MONTH-DAY, such as 2030-06-30")
        })
    }
}

impl From<Day> for String {
    fn from(day: Day) -> Self {
        day.0.to_string()
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Approval {
    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|last| last.0 < today())
    }
}

impl Accepted {
    /// Whether accepting this accepts `other` too. A graver finding, or a new advisory, is open.
    pub fn covers(&self, other: &Self) -> bool {
        (&self.gap, &self.check, &self.tool) == (&other.gap, &other.check, &other.tool)
            && (&self.parameter, &self.subject) == (&other.parameter, &other.subject)
            && self.severity >= other.severity
            && self.advisories.is_superset(&other.advisories)
    }
}

impl Approvals {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        ensure!(
            path.exists(),
            "there is no file {name}; make it with `mcp-assay approve REPORT --approvals {name}`"
        );
        Self::parse(&mcp_assay_files::read_text(path)?, path)
    }

    /// A file that does not exist yet has no approvals.
    pub fn read_or_new(path: &Path) -> Result<Self> {
        if path.exists() {
            Self::read(path)
        } else {
            Ok(Self { path: path.into(), ..Self::default() })
        }
    }

    pub(super) fn parse(text: &str, path: &Path) -> Result<Self> {
        let name = path.display();
        let header = mcp_assay_files::parse_yaml::<Header>(text, &name).ok();
        let version = header.and_then(|header| header.version).unwrap_or(VERSION);
        ensure!(
            version <= VERSION,
            "{name} has version {version}, and this mcp-assay reads up to version {VERSION}; upgrade mcp-assay"
        );
        let file: Option<File> =
            mcp_assay_files::parse_yaml(text, &name).context("cannot use the approvals")?;
        let File { format, servers, .. } = file.unwrap_or_default();
        ensure!(format.is_none_or(|it| it == FORMAT), "{name} is not a file of approvals");
        let servers = servers.unwrap_or_default();
        for (server, approval) in &servers {
            ensure!(
                !approval.command.trim().is_empty(),
                "{name}: the approval of {server:?} has no `command`"
            );
            ensure!(
                approval.accepted.iter().all(|it| !it.reason.trim().is_empty()),
                "{name}: all that is accepted of {server:?} needs a `reason`"
            );
        }
        Ok(Self { path: path.into(), servers })
    }

    pub fn write(&self) -> Result<()> {
        let servers = Some(self.servers.clone());
        let file = File { format: Some(FORMAT.into()), version: Some(VERSION), servers };
        let is_json = self
            .path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("json") || it.eq_ignore_ascii_case("jsonc"));
        // A server chooses much of the text, so only a form that reads back unchanged is written.
        let reads_back = |text: &String| {
            Self::parse(text, &self.path).is_ok_and(|it| it.servers == self.servers)
        };
        let yaml = [false, true].into_iter().filter(|_| !is_json);
        let text = (yaml.filter_map(|quoted| mcp_assay_files::to_yaml(&file, quoted).ok()))
            .chain(serde_json::to_string_pretty(&file).map(|text| text + "\n"))
            .find(reads_back)
            .with_context(|| format!("{} would be too large or too deeply nested to read again; approve fewer servers in one file", self.path.display()))?;
        mcp_assay_files::write_atomic(&self.path, text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::approvals::text::Normaliser;

    const PIECES: [&str; 20] = [
        "\n",
        "\r\n",
        " ",
        "\t",
        "- ",
        ": ",
        "#",
        "'",
        "\"",
        "```",
        "null",
        "1.0",
        "~",
        "|",
        "---",
        "\u{a0}",
        "\u{202e}",
        "\u{e0041}",
        "é",
        "a word",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_definition_reads_back_and_hides_nothing(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..30)) {
            let folder = tempfile::tempdir().unwrap();
            let mut approvals = Approvals::read_or_new(&folder.path().join("approvals.yml")).unwrap();
            let text = pieces.concat();
            let definition = Normaliser(&[]).value(&serde_json::json!({"description": text, &text: [2.0, 0.5]}));
            let approval = Approval { command: "serve".into(), tools: [("t".into(), definition)].into(), ..Approval::default() };
            approvals.servers.insert("a".into(), approval);
            approvals.write().unwrap();
            prop_assert_eq!(Approvals::read(&approvals.path).unwrap().servers, approvals.servers);
            let written = std::fs::read_to_string(&approvals.path).unwrap();
            let is_hidden = written.contains(['\u{202e}', '\u{e0041}', '\r']);
            prop_assert!(!is_hidden);
        }
    }
}
