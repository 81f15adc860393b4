//! One server as a client's configuration describes it, with decoys in place of its secrets.

use std::{collections::BTreeMap, path::PathBuf};

use mcp_assay_types::{
    Report,
    payload::{WideGrant, WrittenSecret},
};
use serde_json::Value;

use super::{auto_approval, clients::ConfigFile, grants, reader::Reader};
use crate::scrubbing::expand::{Scope, Syntax};

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub file: ConfigFile,
    pub line: u32,
    pub enabled: bool,
    pub launch: Launch,
    /// What its Wasm runtime grants it.
    pub policy: Option<PathBuf>,
    /// The command line or URL as written, with its secrets masked.
    pub shown: Vec<String>,
    /// Its variables, headers and other settings, as an approval records them.
    pub settings_shown: BTreeMap<String, String>,
    pub written_secrets: Vec<WrittenSecret>,
    /// The names and real values of its secrets, to redact if the server finds them in a file.
    pub withheld: Vec<(String, String)>,
    /// What the client would do and the audit does not.
    pub notes: Vec<String>,
    /// The tools that the client calls without asking, in whose names `*` stands for any text.
    pub auto_approved: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Launch {
    Command {
        words: Vec<String>,
        cwd: PathBuf,
        env: Vec<Variable>,
    },
    Url(String),
    /// A valid entry that we have no way to start, and why.
    Unsupported(&'static str),
    Broken(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub value: String,
    /// Whether the value stands for a secret.
    pub is_decoy: bool,
}

impl Entry {
    /// `text` is the whole file, in which the entry starts at `line`.
    pub fn read(name: &str, settings: &Value, file: &ConfigFile, text: &str, line: u32) -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        let workspace = file.project.as_deref().unwrap_or(&here);
        let plugin = file.plugin.as_ref();
        let syntax = match file.client.syntax {
            Syntax::None if plugin.is_some() => Syntax::Braces,
            syntax => syntax,
        };
        let mut reader = Reader {
            scope: Scope { syntax, workspace },
            folder: plugin.map_or(workspace, |plugin| &plugin.root),
            in_project: is_in_project(file),
            reads_environment: matches!(&*file.client.id, "opencode" | "other"),
            text,
            line,
            shown: Vec::new(),
            settings_shown: BTreeMap::new(),
            written_secrets: Vec::new(),
            withheld: Vec::new(),
            notes: Vec::new(),
        };
        let launch = reader.launch(settings).unwrap_or_else(Launch::Broken);
        let Reader { shown, settings_shown, written_secrets, withheld, mut notes, .. } = reader;
        let enabled =
            !file.client.is_switched_off(settings) && plugin.is_none_or(|plugin| plugin.enabled);
        if enabled && (settings["enabled"] == false || settings["disabled"] == true) {
            notes.push(
                "It is marked as switched off, in a way that this client may not obey.".into(),
            );
        }
        Self {
            name: name.into(),
            file: file.clone(),
            line,
            enabled,
            launch,
            policy: None,
            shown,
            settings_shown,
            written_secrets,
            withheld,
            notes,
            auto_approved: Vec::new(),
        }
    }

    /// Its address with secrets masked, also where a proxy's command holds it.
    pub fn shown_url(&self) -> Option<String> {
        match &self.launch {
            Launch::Command { .. } | Launch::Broken(_) => None,
            _ => mcp_assay_launch::proxy_of(&self.shown)
                .map(|it| it.url)
                .or(self.shown.first().cloned()),
        }
    }

    pub fn wide_grants(&self) -> Vec<WideGrant> {
        match &self.launch {
            Launch::Command { words, env, .. } if self.enabled => {
                grants::wide(words, &self.shown, env)
            }
            _ => Vec::new(),
        }
    }

    /// What is dangerous in the entry itself, as phrases whose subject is the server.
    pub fn dangers(&self) -> Vec<String> {
        let mut dangers = Vec::from_iter(self.wide_grants().iter().map(WideGrant::in_words));
        let risky = auto_approval::risky_tools(&self.auto_approved, &Report::default());
        let tools = match self.auto_approved.iter().any(|pattern| pattern == "*") {
            true => "all its tools".into(),
            false => Vec::from_iter(risky.iter().map(|it| format!("`{}`", it.tool))).join(", "),
        };
        if self.enabled && !tools.is_empty() {
            dangers.push(format!("has {tools} called without asking you"));
        }
        dangers
    }

    /// The package or image that its command fetches, if it names no exact version.
    pub fn unpinned(&self) -> Option<String> {
        let fetched = mcp_assay_launch::fetched_by(&self.shown)?;
        (!fetched.is_pinned()).then(|| fetched.text().into())
    }

    /// Whether its file is a project's, and so likely to be committed.
    pub fn is_in_project(&self) -> bool {
        is_in_project(&self.file)
    }
}

fn is_in_project(file: &ConfigFile) -> bool {
    let is_home = |folder: &PathBuf| dirs::home_dir().as_ref() == Some(folder);
    file.plugin.is_none()
        && file.project.as_ref().is_some_and(|it| file.path.starts_with(it) && !is_home(it))
}
