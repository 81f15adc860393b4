//! Reads one server's settings, and swaps its secrets for decoys.

use std::{collections::BTreeMap, path::Path};

use mcp_assay_launch::is_on_network;
use mcp_assay_secrets::{is_distinct, is_secret_name, made_up};
use mcp_assay_types::payload::WrittenSecret;
use serde_json::Value;

use super::entry::{Launch, Variable};
use crate::{
    prepare::snapshot::shown,
    scrubbing::{
        expand::Scope,
        secrets::{self, Scrubbed},
        words,
    },
};

/// The sandbox sets these itself.
const RESERVED_VARIABLES: [&str; 2] = ["PATH", "HOME"];
const NETWORK_PATH: &str = "It names a network path, and Windows would log in there as you. Audit it \
    with `run`, from a folder of that share.";

pub struct Reader<'a> {
    pub scope: Scope<'a>,
    /// Where a relative `cwd` starts.
    pub folder: &'a Path,
    pub in_project: bool,
    /// Whether its client takes variables from the key `environment`.
    pub reads_environment: bool,
    pub text: &'a str,
    pub line: u32,
    pub shown: Vec<String>,
    pub settings_shown: BTreeMap<String, String>,
    pub written_secrets: Vec<WrittenSecret>,
    pub withheld: Vec<(String, String)>,
    pub notes: Vec<String>,
}

impl Reader<'_> {
    pub fn launch(&mut self, settings: &Value) -> Result<Launch, String> {
        if !settings.is_object() {
            return Err("its settings must be an object with a `command` or a `url`".into());
        }
        // Cline may nest how it is reached. Another client would start what stands beside that.
        let is_nested = has_target(&settings["transport"]);
        if is_nested && has_target(settings) {
            return Err("it names a server both in `transport` and beside it; keep one".into());
        }
        let settings = if is_nested { &settings["transport"] } else { settings };
        if names_network_path(settings) {
            return Ok(Launch::Unsupported(NETWORK_PATH));
        }
        for key in ["headers", "http_headers", "settings"] {
            for (name, value) in settings[key].as_object().into_iter().flatten() {
                self.scrub(name, value.as_str().unwrap_or_default());
            }
        }
        for key in ["headers", "http_headers", "env_http_headers"] {
            for (name, value) in settings[key].as_object().into_iter().flatten() {
                let value = shown(name, value.as_str().unwrap_or_default());
                self.settings_shown.insert(format!("{key}.{name}"), value);
            }
        }
        for key in ["cwd", "headersHelper", "bearer_token_env_var"] {
            if let Some(value) = settings[key].as_str() {
                self.settings_shown.insert(key.into(), shown("", value));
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
        let is_projects = self.in_project && Path::new(&words[0]).starts_with(self.scope.workspace);
        let proxy = mcp_assay_launch::proxy_of(words).filter(|_| !is_projects)?;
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
                // On Windows a backslash is part of a path, and escapes nothing.
                let line = if cfg!(windows) { &line.replace('\\', r"\\") } else { line };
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
                        self.settings_shown.insert(name.clone(), shown(&name, &real));
                        values.push((name.clone(), secrets::stand_in(&name, &real)));
                    }
                }
                Err(error) => self.notes.push(format!("Its `envFile` was left out: {error:#}.")),
            }
        }
        let passed_on = settings["env_vars"].as_array().into_iter().flatten();
        for name in passed_on.filter_map(|it| it.as_str().or(it["name"].as_str())) {
            self.settings_shown.insert(name.into(), shown(name, &format!("${{{name}}}")));
            let value = match std::env::var(name) {
                Ok(real) => secrets::stand_in(name, &real),
                Err(_) if is_secret_name(name) => (made_up(name).text, true),
                Err(_) => continue,
            };
            values.push((name.into(), value));
        }
        let has_environment = self.reads_environment && settings["environment"].is_object();
        if has_environment && !settings["env"].is_null() {
            return Err("it has both `env` and `environment`; keep one".into());
        }
        let given = &settings[if has_environment { "environment" } else { "env" }];
        if !given.is_object() && !given.is_null() {
            return Err("`env` must map names to values".into());
        }
        for (name, value) in given.as_object().into_iter().flatten().filter(|it| !it.1.is_null()) {
            let value = scalar(value).ok_or(format!("`env.{name}` must be text or a number"))?;
            let scrubbed = self.scrub(name, &value);
            self.settings_shown.insert(name.trim().into(), shown(name.trim(), &value));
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

fn names_network_path(settings: &Value) -> bool {
    match settings {
        Value::String(text) => text.split([' ', '=', ',', ';', '"', '\'']).any(is_on_network),
        Value::Array(items) => items.iter().any(names_network_path),
        Value::Object(fields) => fields.values().any(names_network_path),
        _ => false,
    }
}

fn has_target(settings: &Value) -> bool {
    ["command", "url", "serverUrl", "httpUrl"].iter().any(|key| !settings[key].is_null())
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
