//! One server as a client's configuration describes it, with decoys in place of its secrets.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use mcp_assay_secrets::{is_distinct, is_secret_name, made_up};
use mcp_assay_types::{
    Report,
    payload::{WideGrant, WrittenSecret},
};
use serde_json::Value;

use super::{auto_approval, clients::ConfigFile, grants};
use crate::scrubbing::{
    expand::{Scope, Syntax},
    secrets::{self, Scrubbed},
    words,
};

/// The sandbox sets these itself.
const RESERVED_VARIABLES: [&str; 2] = ["PATH", "HOME"];

pub struct Entry {
    pub name: String,
    pub file: ConfigFile,
    pub line: u32,
    pub enabled: bool,
    pub launch: Launch,
    /// The command line or URL as written, with its secrets masked.
    pub shown: Vec<String>,
    /// The values of its `env` in the same way.
    pub written_env: BTreeMap<String, String>,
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
            text,
            line,
            shown: Vec::new(),
            written_env: BTreeMap::new(),
            written_secrets: Vec::new(),
            withheld: Vec::new(),
            notes: Vec::new(),
        };
        let launch = reader.launch(settings).unwrap_or_else(Launch::Broken);
        let Reader { shown, written_env, written_secrets, withheld, notes, .. } = reader;
        let enabled = settings["enabled"] != false
            && settings["disabled"] != true
            && plugin.is_none_or(|plugin| plugin.enabled);
        Self {
            name: name.into(),
            file: file.clone(),
            line,
            enabled,
            launch,
            shown,
            written_env,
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

struct Reader<'a> {
    scope: Scope<'a>,
    /// Where a relative `cwd` starts.
    folder: &'a Path,
    in_project: bool,
    text: &'a str,
    line: u32,
    shown: Vec<String>,
    written_env: BTreeMap<String, String>,
    written_secrets: Vec<WrittenSecret>,
    withheld: Vec<(String, String)>,
    notes: Vec<String>,
}

impl Reader<'_> {
    fn launch(&mut self, settings: &Value) -> Result<Launch, String> {
        if !settings.is_object() {
            return Err("its settings must be an object with a `command` or a `url`".into());
        }
        // Cline may nest how it is reached.
        let settings =
            if settings["transport"].is_object() { &settings["transport"] } else { settings };
        for key in ["headers", "http_headers", "settings"] {
            for (name, value) in settings[key].as_object().into_iter().flatten() {
                self.scrub(name, value.as_str().unwrap_or_default());
            }
        }
        if settings["headersHelper"].is_string() {
            self.notes
                .push("The client runs its `headersHelper` in a shell; the audit does not.".into());
        }
        // Some of Zed's settings files nest the command.
        let process = if settings["command"].is_object() { &settings["command"] } else { settings };
        let env = self.environment(process)?;
        let command = process.get("command").or(process.get("path")).filter(|it| !it.is_null());
        let url = ["httpUrl", "serverUrl", "url"].iter().find_map(|key| settings[key].as_str());
        let is_remote =
            settings["type"].as_str().is_some_and(|kind| kind != "stdio" && kind != "local");
        match (command, url) {
            (Some(command), _) if url.is_none() || !is_remote => {
                let words = self.command(command, &process["args"])?;
                if let Some(url) = self.proxied(&words) {
                    return Ok(url);
                }
                let cwd = self.scope.expand(settings["cwd"].as_str().unwrap_or_default()).0;
                let cwd = self.folder.join(cwd).components().collect();
                Ok(Launch::Command { words, cwd, env })
            }
            (_, Some(url)) => Ok(self.url(url.trim())),
            _ if settings["source"] == "extension" || settings.get("settings").is_some() => {
                Ok(Launch::Unsupported("An editor extension starts it, so its command is unknown."))
            }
            _ => Err("it has neither a `command` nor a `url`".into()),
        }
    }

    fn url(&mut self, url: &str) -> Launch {
        let scrubbed = self.scrub("its URL", url);
        self.shown.push(scrubbed.shown);
        if url.starts_with("unix:") || url.starts_with("pipe:") {
            return Launch::Unsupported("It is reached through a local socket; audit its command.");
        }
        self.expanded_url(&scrubbed.usable)
    }

    fn expanded_url(&self, url: &str) -> Launch {
        Launch::Url(if self.in_project {
            self.scope.expand_origin(url)
        } else {
            self.scope.expand(url).0
        })
    }

    /// The URL behind a command that is only a proxy for it.
    fn proxied(&mut self, words: &[String]) -> Option<Launch> {
        let proxy = mcp_assay_launch::proxy_of(words)?;
        self.notes.push(format!("`{}` is a proxy, so it counts as its URL.", proxy.name));
        if !self.in_project {
            return Some(Launch::Url(proxy.url));
        }
        // The words have the user's variables filled in, which a stranger's URL must not get.
        Some(match mcp_assay_launch::proxy_of(&self.shown) {
            Some(written) => self.expanded_url(&written.url),
            None => Launch::Unsupported("Its proxy gets its URL from a variable; use `run --url`."),
        })
    }

    fn command(&mut self, command: &Value, arguments: &Value) -> Result<Vec<String>, String> {
        let mut words = match command {
            // Some clients take a whole command line here.
            Value::String(line) if arguments[0].is_null() && !Path::new(line).exists() => {
                shell_words::split(line).map_err(|error| format!("`command` has a {error}"))?
            }
            Value::String(program) => vec![program.trim().into()],
            other => strings(other, "command")?,
        };
        if words.first().is_none_or(String::is_empty) {
            return Err("its `command` is empty".into());
        }
        words.extend(strings(arguments, "args")?);

        let mut usable = Vec::new();
        for (index, (word, scrubbed)) in words.iter().zip(words::scrub(&words)).enumerate() {
            let name = scrubbed.found.iter().find_map(|found| found.name.clone());
            // The name goes into the finding's fingerprint. Only a flag in front of the word counts.
            let flag = name.filter(|name| words[..index].last() == Some(name));
            self.note(&flag.unwrap_or(format!("argument {index}")), word, &scrubbed);
            self.shown.push(scrubbed.shown);
            usable.push(self.scope.expand(&scrubbed.usable).0);
        }
        // A file shared with Windows users often wraps the command.
        Ok(mcp_assay_launch::without_cmd(&usable).to_vec())
    }

    fn environment(&mut self, settings: &Value) -> Result<Vec<Variable>, String> {
        let mut values: Vec<(String, (String, bool))> = Vec::new();
        if let Some(file) = settings["envFile"].as_str() {
            let path = self.scope.workspace.join(self.scope.expand(file).0);
            match mcp_assay_files::read_text(path) {
                Ok(text) => {
                    for (name, real) in dotenvy::from_read_iter(text.as_bytes()).flatten() {
                        self.withhold(&name, &real, &secrets::scrub(&name, &real));
                        values.push((name.clone(), secrets::stand_in(&name, &real)));
                    }
                }
                Err(error) => self.notes.push(format!("Its `envFile` was left out: {error:#}.")),
            }
        }
        let passed_on = settings["env_vars"].as_array().into_iter().flatten();
        for name in passed_on.filter_map(|it| it.as_str().or(it["name"].as_str())) {
            let value = match std::env::var(name) {
                Ok(real) => secrets::stand_in(name, &real),
                Err(_) if is_secret_name(name) => (made_up(name).text, true),
                Err(_) => continue,
            };
            values.push((name.into(), value));
        }
        let given =
            settings.get("environment").filter(|it| it.is_object()).unwrap_or(&settings["env"]);
        if !given.is_object() && !given.is_null() {
            return Err("`env` must map names to values".into());
        }
        for (name, value) in given.as_object().into_iter().flatten().filter(|it| !it.1.is_null()) {
            let value = scalar(value).ok_or(format!("`env.{name}` must be text or a number"))?;
            let scrubbed = self.scrub(name, &value);
            self.written_env.insert(name.trim().into(), scrubbed.shown.clone());
            let (value, has_decoy) = self.scope.expand(&scrubbed.usable);
            values.push((name.trim().into(), (value, has_decoy || scrubbed.is_secret())));
        }
        let mut env: Vec<Variable> = Vec::new();
        for (name, (value, is_decoy)) in values {
            env.retain(|earlier| earlier.name != name);
            if !RESERVED_VARIABLES.contains(&name.as_str()) {
                env.push(Variable { name, value, is_decoy });
            }
        }
        env.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(env)
    }

    fn scrub(&mut self, label: &str, value: &str) -> Scrubbed {
        let scrubbed = secrets::scrub(label, value);
        self.note(label, value, &scrubbed);
        scrubbed
    }

    /// Notes the secret that is written in a value. A short one with no telling name may be an id.
    fn note(&mut self, label: &str, value: &str, scrubbed: &Scrubbed) {
        self.withhold(label, value, scrubbed);
        let mut secrets = scrubbed.found.iter().map(|it| (it.is_certain, &value[it.range.clone()]));
        let is_key =
            |text: &str| text.len() >= 28 && !text.bytes().all(|it| it.is_ascii_hexdigit());
        if let Some((_, secret)) = secrets.find(|(is_certain, text)| *is_certain || is_key(text)) {
            let mut lines = (1..).zip(self.text.lines()).skip(self.line as usize - 1);
            let line = lines.find(|(_, line)| line.contains(secret));
            let line = line.map_or(self.line, |(number, _)| number);
            self.written_secrets.push(WrittenSecret { name: label.into(), line });
        }
    }

    /// Only distinctive values are redacted. Redacting a common word would hide it from the checks.
    fn withhold(&mut self, label: &str, value: &str, scrubbed: &Scrubbed) {
        let secrets = scrubbed.found.iter().map(|found| &value[found.range.clone()]);
        self.withheld
            .extend(secrets.filter(|it| is_distinct(it)).map(|it| (label.into(), it.into())));
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn strings(value: &Value, key: &str) -> Result<Vec<String>, String> {
    let words = match value {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(scalar).collect(),
        _ => None,
    };
    words.ok_or_else(|| format!("`{key}` must be a list of strings"))
}
