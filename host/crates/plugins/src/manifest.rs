//! What a plugin says about itself: its `plugin.json`.

use std::{collections::BTreeSet, fmt::Display};

use anyhow::{Result, bail, ensure};
use mcp_assay_types::{Check, Question};
use serde::Deserialize;

use crate::{Grant, builtin, printable};

const MANIFEST_VERSION: u32 = 1;
/// A misspelt key would silently keep the plugin out of every audit.
const SURFACE_KEYS: [&str; 2] = ["endpoint", "installed"];
const MAX_BYTES: usize = 1 << 20;

/// A plugin's description of itself, validated.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    pub manifest_version: u32,
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub description: String,
    pub author: Option<String>,
    /// Such as `MIT`.
    #[serde(alias = "licence")]
    pub license: Option<String>,
    /// The addresses of its source, its documentation, or advisories that it rests on.
    #[serde(default)]
    pub references: Vec<String>,
    #[serde(default, deserialize_with = "strict_checks")]
    pub checks: Vec<Check>,
    /// The report formats that it renders.
    #[serde(default)]
    pub formats: Vec<String>,
    #[serde(default)]
    pub capabilities: Vec<Grant>,
    /// A key of the surface's `extra`. An audit without it neither compiles nor calls the plugin.
    #[serde(default)]
    pub only_with: Option<String>,
    /// The formats whose render options are to hold `locations`.
    #[serde(default)]
    pub needs_locations: Vec<String>,
}

/// A report's reader lets unknown fields pass; in a manifest they are typing slips.
fn strict_checks<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Vec<Check>, D::Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Strict {
        id: String,
        title: String,
        remedy: String,
        owasp: Option<String>,
        cwe: Option<String>,
        question: Option<StrictQuestion>,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct StrictQuestion {
        id: String,
        area: String,
        title: String,
        #[serde(default)]
        needs_load: bool,
    }
    let ask =
        |StrictQuestion { id, area, title, needs_load }| Question { id, area, title, needs_load };
    let declare = |Strict { id, title, remedy, owasp, cwe, question }| Check {
        id,
        title,
        remedy,
        owasp,
        cwe,
        question: question.map(ask),
    };
    Ok(Vec::<Strict>::deserialize(input)?.into_iter().map(declare).collect())
}

/// Whether `name` may name a plugin, a publisher, a check or a format.
pub fn is_valid_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.split('-').all(|word| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        })
}

impl Manifest {
    /// `origin` names the text in errors.
    pub fn parse(bytes: &[u8], origin: impl Display) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with `manifest_version`, `name` and `version`")]
        struct Versioned {
            manifest_version: u32,
        }
        ensure!(bytes.len() <= MAX_BYTES, "{origin}: larger than {MAX_BYTES} bytes");
        let text = mcp_assay_files::decode(bytes, &origin)?;
        let Versioned { manifest_version } = mcp_assay_files::parse_json(&text, &origin)?;
        ensure!(
            manifest_version == MANIFEST_VERSION,
            "{origin}: manifest_version is {manifest_version}, and this mcp-assay reads \
             {MANIFEST_VERSION}; upgrade mcp-assay"
        );
        let manifest: Self = mcp_assay_files::parse_json(&text, &origin)?;
        manifest.validate().map_err(|error| anyhow::anyhow!("{origin}: {error}"))?;
        Ok(manifest)
    }

    /// A manifest with nothing else in it.
    pub(crate) fn named(name: String, version: String) -> Self {
        Self { manifest_version: MANIFEST_VERSION, name, version, ..Self::default() }
    }

    /// `None` for a version of another form, which can be added but not published.
    pub fn semantic_version(&self) -> Option<semver::Version> {
        self.version.parse().ok()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        check_name("name", &self.name)?;
        let in_version = |c: char| c.is_ascii_alphanumeric() || ".-+".contains(c);
        ensure!(
            (1..=64).contains(&self.version.len()) && self.version.chars().all(in_version),
            "the version `{}` is not like 1.2.0",
            printable(&self.version, 80)
        );
        self.formats.iter().try_for_each(|format| check_name("format", format))?;
        ensure!(
            self.only_with.as_deref().is_none_or(|key| SURFACE_KEYS.contains(&key)),
            "only_with must be one of: {}",
            SURFACE_KEYS.join(", ")
        );
        let mut ids = BTreeSet::new();
        for check in &self.checks {
            check.id.splitn(2, '/').try_for_each(|part| check_name("check id", part))?;
            ensure!(ids.insert(&check.id), "the check {} is declared twice", check.id);
            validate_check(check)?;
        }
        Ok(())
    }

    /// Keeps a stranger's plugin from passing for a built-in one.
    pub(crate) fn check_third_party(&self) -> Result<()> {
        let name = &self.name;
        ensure!(
            !builtin::is_reserved(name),
            "`{name}` is a built-in plugin's name; choose another"
        );
        if let Some(Check { id, .. }) = self.checks.iter().find(|check| !check.id.contains('/')) {
            bail!("the check id `{id}` needs a publisher, as in `{name}/{id}`");
        }
        Ok(())
    }

    /// A warning, if the plugin could send what it sees elsewhere. Every role sees audit data.
    pub fn leak_warning(&self) -> Option<String> {
        self.capabilities.iter().any(|request| matches!(request, Grant::Http(_))).then(|| {
            format!(
                "The plugin {} sees audit data and asks for the network, so it could leak that data.",
                self.name
            )
        })
    }
}

fn check_name(what: &str, name: &str) -> Result<()> {
    ensure!(
        is_valid_name(name),
        "the {what} `{}` must be up to 64 lower-case letters, digits and hyphens, as in `my-check`",
        printable(name, 80)
    );
    Ok(())
}

fn validate_check(Check { id, title, remedy, owasp, cwe, question }: &Check) -> Result<()> {
    ensure!(!title.trim().is_empty(), "the check {id} has an empty title");
    ensure!(!remedy.trim().is_empty(), "the check {id} has an empty remedy");
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    let is_owasp = |text: &str| {
        let parts = text.strip_prefix("MCP").and_then(|rest| rest.split_once(':'));
        parts.is_some_and(|(rank, year)| rank.len() == 2 && is_number(rank) && is_number(year))
    };
    let is_cwe = |text: &str| text.strip_prefix("CWE-").is_some_and(is_number);
    ensure!(owasp.as_deref().is_none_or(is_owasp), "the check {id}: write owasp like MCP05:2025");
    ensure!(cwe.as_deref().is_none_or(is_cwe), "the check {id}: write cwe like CWE-22");
    if let Some(question) = question {
        question.id.splitn(2, '/').try_for_each(|part| check_name("question id", part))?;
        check_name("area", &question.area)?;
        ensure!(!question.title.trim().is_empty(), "the check {id} has a question with no title");
        // So that no plugin answers a question of the built-in checks.
        let publisher = |id: &str| id.split_once('/').map(|(publisher, _)| publisher.to_owned());
        ensure!(
            publisher(&question.id) == publisher(id),
            "the check {id}: its question's id needs the same publisher"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse(changes: Value) -> Result<Manifest> {
        let mut manifest = json!({ "manifest_version": 1, "name": "a-b", "version": "1.0.0" });
        manifest.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        Manifest::parse(manifest.to_string().as_bytes(), "plugin.json")
    }

    #[test]
    fn each_fault_is_named() {
        let ask = |question: Value| {
            let check = json!({ "id": "a/b", "title": "t", "remedy": "r", "question": question });
            json!({ "checks": [check] })
        };
        let check = |key: &str, value: &str| {
            let mut check = json!({ "id": "a/b", "title": "t", "remedy": "r" });
            check[key] = value.into();
            json!({ "checks": [check] })
        };
        for (changes, expected) in [
            (json!({ "manifest_version": 2, "later": true }), "upgrade mcp-assay"),
            (json!({ "name": "../x" }), "the name `../x`"),
            (json!({ "version": "1\n" }), r"the version `1\n`"),
            (json!({ "capabilites": [] }), "capabilites"),
            (json!({ "capabilities": ["root"] }), "no capability `root`"),
            (json!({ "only_with": "http" }), "endpoint"),
            (json!({ "formats": ["A"] }), "the format `A`"),
            (check("id", "a/b/c"), "the check id `b/c`"),
            (check("remedy", " "), "empty remedy"),
            (check("owasp", "5"), "MCP05:2025"),
            (check("cwe", "22"), "CWE-22"),
            (check("cve", "1"), "cve"),
            (ask(json!({ "id": "q", "area": "files", "title": "t" })), "the same publisher"),
            (ask(json!({ "id": "a/q", "area": "Files", "title": "t" })), "the area `Files`"),
            (ask(json!({ "id": "a/q", "area": "files", "title": "t", "load": 1 })), "load"),
        ] {
            let error = format!("{:#}", parse(changes).unwrap_err());
            assert!(error.contains("plugin.json") && error.contains(expected), "{error}");
        }
    }

    #[test]
    fn a_third_party_check_names_its_publisher() {
        let with_id = |id| parse(json!({ "checks": [{ "id": id, "title": "t", "remedy": "r" }] }));
        with_id("acme/ssrf").unwrap().check_third_party().unwrap();
        let error = with_id("ssrf").unwrap().check_third_party().unwrap_err();
        assert!(error.to_string().contains("`a-b/ssrf`"), "{error}");
    }
}
