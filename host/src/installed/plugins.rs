//! The plugins and extensions that bring servers with them.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    clients::{self, Client, ConfigFile},
    config::{read, short_path},
};
use crate::scrubbing::expand::{Syntax, references};

/// The clients' names for a plugin's own folder.
const ROOTS: [&str; 5] =
    ["CLAUDE_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath", "__dirname"];

/// Where a client keeps plugins, and how.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Store {
    layout: Layout,
    pub at: String,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Layout {
    /// Each folder is a plugin.
    Folders,
    /// Each folder is `MARKETPLACE/PLUGIN`, and holds a folder for each version.
    Versions,
    /// Claude Code's file that lists each plugin's folder.
    Index,
    /// Claude Desktop's unpacked bundles.
    Bundles,
    /// Gemini CLI's extensions.
    Extensions,
}

#[derive(Clone, Debug, Default)]
pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    pub enabled: bool,
    project: Option<PathBuf>,
    /// What the user gave for the options that its manifest declares.
    options: Map<String, Value>,
}

/// The files of all plugins, and each path that could not be read with the cause.
pub fn files() -> (Vec<ConfigFile>, Vec<(PathBuf, String)>) {
    let (mut files, mut problems) = (Vec::new(), Vec::new());
    for client in clients::all() {
        for store in &client.plugins {
            for path in clients::find(&store.at) {
                let plugins = store.layout.plugins(client, &path).unwrap_or_else(|error| {
                    problems.push((path.clone(), format!("{error:#}")));
                    Vec::new()
                });
                for plugin in plugins.into_iter().filter(|plugin| plugin.root.is_dir()) {
                    let root = plugin.root.clone();
                    if let Err(error) = plugin.add_files(client, &mut files) {
                        problems.push((root, format!("{error:#}")));
                    }
                }
            }
        }
    }
    (files, problems)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Layout {
    fn plugins(self, client: &Client, path: &Path) -> Result<Vec<Plugin>> {
        let (name, root) = (name_of(path), path.to_owned());
        let mut plugin = Plugin { name, root, enabled: true, ..Plugin::default() };
        let folder = path.parent().unwrap_or(path);
        match self {
            Self::Folders => {}
            Self::Index => return listed_in(client, path),
            Self::Versions => {
                let id = format!("{}@{}", plugin.name, name_of(folder));
                let is_off = |settings: &Value| settings["plugins"][&id]["enabled"] == false;
                plugin.enabled = !client.settings(None).iter().any(is_off);
                let Some(root) = active_version(path) else { return Ok(Vec::new()) };
                plugin.root = root;
            }
            Self::Bundles => {
                let file = format!("Claude Extensions Settings/{}.json", plugin.name);
                let settings = read(&folder.with_file_name(file)).unwrap_or_default();
                plugin.enabled = settings["isEnabled"] != false;
                plugin.options = settings["userConfig"].as_object().cloned().unwrap_or_default();
            }
            Self::Extensions => {
                let install =
                    read(&path.join(".gemini-extension-install.json")).unwrap_or_default();
                if let Some(source) =
                    install["source"].as_str().filter(|_| install["type"] == "link")
                {
                    plugin.root = source.into();
                }
                let rules = read(&folder.join("extension-enablement.json")).unwrap_or_default();
                plugin.enabled = !is_off_everywhere(&rules[&plugin.name]["overrides"]);
            }
        }
        Ok(vec![plugin])
    }
}

/// Version 1 of the file has one install for each plugin, and version 2 a list of them.
fn listed_in(client: &Client, index: &Path) -> Result<Vec<Plugin>> {
    let mut plugins = Vec::new();
    for (id, installs) in read(index)?["plugins"].as_object().into_iter().flatten() {
        for install in installs.as_array().map_or(std::slice::from_ref(installs), Vec::as_slice) {
            let root = install["installPath"].as_str();
            let root =
                root.with_context(|| format!("{}: {id} has no `installPath`", short_path(index)))?;
            let project = install["projectPath"].as_str().map(PathBuf::from);
            let settings = client.settings(project.as_deref());
            let last = |key: &str| settings.iter().map(|it| &it[key][id]).rfind(|it| !it.is_null());
            let options = last("pluginConfigs").and_then(|it| it["options"].as_object());
            plugins.push(Plugin {
                name: id.split('@').next().unwrap_or(id).into(),
                root: root.into(),
                enabled: last("enabledPlugins").is_none_or(|enabled| *enabled != false),
                options: options.cloned().unwrap_or_default(),
                project,
            });
        }
    }
    Ok(plugins)
}

/// `local` wins, then the highest version, then the latest download.
fn active_version(plugin: &Path) -> Option<PathBuf> {
    let versions = clients::below(plugin, "*").into_iter().filter(|path| path.is_dir());
    versions.max_by_key(|path| {
        let (name, date) = (name_of(path), path.metadata().and_then(|it| it.modified()).ok());
        (name == "local", semver::Version::parse(&name).ok(), date)
    })
}

/// Whether the last of Gemini's rules switches an extension off for the whole home folder.
fn is_off_everywhere(rules: &Value) -> bool {
    let last = rules.as_array().and_then(|rules| rules.last()?.as_str());
    let folder = last.and_then(|rule| rule.strip_prefix('!')?.strip_suffix('*'));
    folder.zip(dirs::home_dir()).is_some_and(|(folder, home)| home.starts_with(folder))
}

impl Plugin {
    /// An unpacked bundle, with the user's values for its options.
    pub fn of_bundle(root: PathBuf, manifest: &Value, options: Map<String, Value>) -> Self {
        let name = manifest["name"].as_str().unwrap_or("bundle").into();
        let mut plugin = Self { name, root, enabled: true, project: None, options };
        plugin.settle_options(manifest);
        plugin
    }

    fn add_files(mut self, client: &'static Client, files: &mut Vec<ConfigFile>) -> Result<()> {
        let root = self.root.clone();
        let existing = |names: &'static [String]| {
            names.iter().map(|name| root.join(name)).filter(|path| path.is_file())
        };
        let manifest_path = existing(&client.manifests).next();
        let manifest = manifest_path.as_deref().map(read).transpose();
        let content = manifest.as_ref().ok().and_then(Option::as_ref).unwrap_or(&Value::Null);
        self.name = content["name"].as_str().map_or(self.name, Into::into);
        self.settle_options(content);

        let declared = &content["mcpServers"];
        let declared = declared.as_array().map_or(std::slice::from_ref(declared), Vec::as_slice);
        let named = declared.iter().filter_map(Value::as_str);
        let named = named.map(|name| root.join(self.fill_text(name)).components().collect());
        let (bundles, named): (Vec<PathBuf>, _) = named
            .partition(|it: &PathBuf| it.extension().is_some_and(|it| it == "mcpb" || it == "dxt"));
        let has_inline = declared.iter().any(Value::is_object) || content["server"].is_object();
        let paths = manifest_path.filter(|_| has_inline).into_iter().chain(named);
        let (name, project, plugin) =
            (self.name.clone(), self.project.clone(), Some(Arc::new(self)));
        files.extend(paths.chain(existing(&client.plugin_files)).map(|path| ConfigFile {
            client,
            path,
            project: project.clone(),
            plugin: plugin.clone(),
        }));
        ensure!(
            bundles.is_empty(),
            "the plugin {name} has its server in a packed bundle; audit that with `mcp-assay run FILE.mcpb`"
        );
        manifest.map(drop)
    }

    /// Adds the defaults. A secret, and a required value that is missing, is made up later.
    fn settle_options(&mut self, manifest: &Value) {
        let declared = manifest.get("user_config").unwrap_or(&manifest["userConfig"]);
        for (key, option) in declared.as_object().into_iter().flatten() {
            let value = self.options.get(key).or(option.get("default")).cloned();
            let is_secret = option["sensitive"] == true;
            let value = match value {
                Some(value) if !is_secret => value,
                None if !is_secret && option["required"] != true => json!([]),
                _ => format!("${{input:{key}}}").into(),
            };
            self.options.insert(key.clone(), value);
        }
    }

    /// The one server of a bundle's manifest, with its name.
    pub fn bundled_server(&self, manifest: &Value) -> Option<(String, Value)> {
        let server = manifest.get("server")?;
        let mut settings = server.get("mcp_config").cloned().unwrap_or_else(|| {
            let runtime = match server["type"].as_str() {
                Some("uv") => json!(["uv", "run", server["entry_point"]]),
                Some("binary") => json!([server["entry_point"]]),
                _ => json!([server["type"], server["entry_point"]]),
            };
            json!({ "command": runtime })
        });
        let platform = match std::env::consts::OS {
            "macos" => "darwin",
            "windows" => "win32",
            other => other,
        };
        let overrides = settings["platform_overrides"][platform].as_object().cloned();
        settings.as_object_mut()?.extend(overrides.unwrap_or_default());
        Some((self.name.clone(), settings))
    }

    /// The settings with the plugin's folder and options filled in. Other references stay.
    pub fn fill(&self, value: &Value) -> Value {
        let spread = |item: &Value| {
            let key =
                item.as_str().and_then(|it| it.strip_prefix("${user_config.")?.strip_suffix('}'));
            let list = key.and_then(|key| self.options.get(key)?.as_array());
            list.map_or_else(|| vec![item.clone()], Clone::clone)
        };
        match value {
            Value::String(text) => self.fill_text(text).into(),
            Value::Array(items) => items.iter().flat_map(spread).map(|it| self.fill(&it)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (key.clone(), self.fill(field))).collect()
            }
            other => other.clone(),
        }
    }

    fn fill_text(&self, text: &str) -> String {
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let option = |name: &str| match self.options.get(name.strip_prefix("user_config.")?)? {
            Value::Array(items) => Some(Vec::from_iter(items.iter().map(word)).join(",")),
            other => Some(word(other)),
        };
        let folder = |name: &str| match name {
            _ if ROOTS.contains(&name) => Some(self.root.display().to_string()),
            "CLAUDE_PLUGIN_DATA" | "PLUGIN_DATA" => Some("/var/tmp".into()),
            "DESKTOP" => Some("${userHome}/Desktop".into()),
            "DOCUMENTS" => Some("${userHome}/Documents".into()),
            "DOWNLOADS" => Some("${userHome}/Downloads".into()),
            _ => None,
        };
        // An option's default may name a folder.
        replace(&replace(text, option), folder)
    }
}

fn replace(text: &str, value_of: impl Fn(&str) -> Option<String>) -> String {
    let mut replaced = text.to_owned();
    for reference in references(text, Syntax::Braces).into_iter().rev() {
        if let Some(value) = value_of(reference.name) {
            replaced.replace_range(reference.range, &value);
        }
    }
    replaced
}
