//! Findings and gaps that the user has accepted. They stay in the report, with the reason.

use std::{fmt, path::Path, str::FromStr};

use anyhow::{Result, ensure};
use mcp_assay_types::{Finding, Gap, Report};
use serde::Deserialize;

const FILE_VERSION: u32 = 1;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Rule {
    selector: Selector,
    reason: String,
}

#[derive(Clone, Debug)]
enum Selector {
    Fingerprint(String),
    /// `name` is a check's id or a gap's kind.
    Named {
        name: String,
        tool: Option<String>,
    },
}

/// A rule as a file spells it.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    fingerprint: Option<String>,
    #[serde(alias = "gap")]
    check: Option<String>,
    tool: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "version")]
    _version: Option<u32>,
    ignore: Option<Vec<Rule>>,
}

#[derive(Deserialize)]
struct Header {
    version: Option<u32>,
}

/// Reads rules from a YAML or JSON file.
pub fn read(path: &Path) -> Result<Vec<Rule>> {
    parse(&mcp_assay_files::read_text(path)?, path.display())
}

pub fn parse(text: &str, name: impl fmt::Display) -> Result<Vec<Rule>> {
    let header = mcp_assay_files::parse_yaml::<Header>(text, &name).ok();
    let version = header.and_then(|header| header.version).unwrap_or(FILE_VERSION);
    ensure!(
        version <= FILE_VERSION,
        "{name} has version {version}, and this mcp-assay reads up to version {FILE_VERSION}; \
         upgrade mcp-assay"
    );
    let file: Option<File> = mcp_assay_files::parse_yaml(text, &name)?;
    Ok(file.and_then(|file| file.ignore).unwrap_or_default())
}

/// Marks what the rules match, and adds a notice for each rule that matches nothing.
pub fn apply(rules: &[Rule], report: &mut Report) {
    for rule in rules {
        let findings = report.findings.iter_mut().filter(|it| rule.selector.matches_finding(it));
        let gaps = report.gaps.iter_mut().filter(|gap| rule.selector.matches_gap(gap));
        let mut used = false;
        for mark in findings.map(|it| &mut it.ignored).chain(gaps.map(|gap| &mut gap.ignored)) {
            mark.get_or_insert_with(|| rule.reason.clone());
            used = true;
        }
        let notice = format!("The ignore rule for {} matches nothing.", rule.selector);
        if !used && !report.notices.contains(&notice) {
            report.notices.push(notice);
        }
    }
}

impl Selector {
    fn matches_finding(&self, finding: &Finding) -> bool {
        match self {
            // A group is shown under one fingerprint, so that one stands for all of it.
            Self::Fingerprint(print) => *print == finding.fingerprint || *print == finding.group,
            Self::Named { name, tool } => {
                *name == finding.check && (tool.is_none() || *tool == finding.tool)
            }
        }
    }

    fn matches_gap(&self, gap: &Gap) -> bool {
        let omission = &gap.omission;
        match self {
            Self::Fingerprint(print) => *print == gap.fingerprint,
            Self::Named { name, tool } => {
                (*name == omission.kind || omission.check.as_ref() == Some(name))
                    && (tool.is_none() || *tool == omission.tool)
            }
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fingerprint(name) | Self::Named { name, tool: None } => formatter.write_str(name),
            Self::Named { name, tool: Some(tool) } => write!(formatter, "{name}:{tool}"),
        }
    }
}

fn is_fingerprint(text: &str) -> bool {
    text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl TryFrom<Entry> for Rule {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Self, String> {
        let tidy = |text: Option<String>| text.map(|text| text.trim().to_owned());
        let selector = match (tidy(entry.fingerprint), tidy(entry.check), tidy(entry.tool)) {
            (Some(print), ..) if !is_fingerprint(&print) => {
                return Err(format!("{print:?} is not a fingerprint, which has 16 hex digits"));
            }
            (Some(print), None, None) => Selector::Fingerprint(print.to_lowercase()),
            (None, Some(name), tool) if !name.is_empty() => {
                Selector::Named { name: name.to_lowercase(), tool }
            }
            _ => {
                return Err(
                    "a rule needs either a fingerprint, or a check with an optional tool".into()
                );
            }
        };
        match tidy(entry.reason).filter(|reason| !reason.is_empty()) {
            Some(reason) => Ok(Self { selector, reason }),
            None => Err(format!("the rule for {selector} needs a reason")),
        }
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (selector, reason) = text
            .split_once('=')
            .ok_or("add a reason, as in --ignore 'ssrf:fetch=it only runs on the intranet'")?;
        let mut entry = Entry { reason: Some(reason.into()), ..Entry::default() };
        match selector.split_once(':') {
            Some((check, tool)) => {
                (entry.check, entry.tool) = (Some(check.into()), Some(tool.into()))
            }
            None if is_fingerprint(selector.trim()) => entry.fingerprint = Some(selector.into()),
            None => entry.check = Some(selector.into()),
        }
        entry.try_into()
    }
}
