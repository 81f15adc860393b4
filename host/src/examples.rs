//! The `--examples` file: working arguments, and canned replies of the server's backend.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail, ensure};
use mcp_assay_audit::{Caution, redact_credentials, redact_variable};
use mcp_assay_sandbox::{Answer, Canned};
use mcp_assay_types::{CannedAnswer, Object};
use serde::Deserialize;
use serde_json::Value;

const VERSION: u32 = 1;

#[derive(Default)]
pub struct Examples {
    /// For each tool, a list of argument objects.
    pub tools: Object,
    pub backend: Vec<Canned>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    tools: Object,
    #[serde(default)]
    backend: Vec<Reply>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply {
    #[serde(default)]
    url: String,
    method: Option<String>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, Value>,
    #[serde(default)]
    body: Value,
}

impl Examples {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let text = mcp_assay_files::read_text(path)?;
        let loose: Value = mcp_assay_files::parse_yaml(&text, path.display())?;
        if let Some(version) = loose["version"].as_u64().filter(|version| *version > VERSION.into())
        {
            bail!("{} has version {version}; upgrade mcp-assay to read it", path.display());
        }
        let file = mcp_assay_files::parse_yaml(&text, path.display())?;
        Self::from_file(file).with_context(|| path.display().to_string())
    }

    fn from_file(File { mut tools, backend, .. }: File) -> anyhow::Result<Self> {
        for (name, calls) in &mut tools {
            if calls.is_object() {
                *calls = Value::Array(vec![calls.take()]);
            }
            let fits = calls.as_array().is_some_and(|calls| calls.iter().all(Value::is_object));
            ensure!(
                fits,
                "the example for `{name}` must be an object of arguments, or a list of such objects"
            );
        }
        Ok(Self {
            tools,
            backend: backend.into_iter().map(Reply::canned).collect::<Result<_, _>>()?,
        })
    }
}

/// A canned answer as a report keeps it. One copied from a real backend may hold real tokens.
pub fn for_report(Canned { method, url_part, answer }: &Canned) -> CannedAnswer {
    let redact = |text: &str| redact_credentials(text, Caution::UserFiles).into_owned();
    let headers = answer.headers.iter();
    CannedAnswer {
        method: method.clone(),
        url: redact(url_part),
        status: answer.status,
        headers: headers
            .map(|(name, value)| (name.clone(), redact_variable(name, value)))
            .collect(),
        body: redact(&answer.body),
    }
}

pub fn from_report(kept: &CannedAnswer) -> Canned {
    let CannedAnswer { method, url, status, headers, body } = kept.clone();
    Canned { method, url_part: url, answer: Answer { status, headers, body } }
}

impl Reply {
    fn canned(self) -> anyhow::Result<Canned> {
        let status = self.status.unwrap_or(200);
        ensure!(
            (200..600).contains(&status),
            "a backend reply has the status {status}; use one from 200 to 599"
        );
        let text = |value: &Value| match value {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        };
        let mut headers: Vec<_> =
            self.headers.iter().map(|(name, value)| (name.clone(), text(value))).collect();
        let is_json = self.body.is_object() || self.body.is_array();
        if is_json && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            headers.push(("Content-Type".into(), "application/json".into()));
        }
        let answer = Answer { status, headers, body: text(&self.body) };
        Ok(Canned {
            method: self.method.map(|method| method.to_uppercase()),
            url_part: self.url,
            answer,
        })
    }
}
