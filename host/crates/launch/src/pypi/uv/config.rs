//! uv's settings, in its order of precedence: the command, variables, the script, the project, the
//! user's file and the system's.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use crate::{
    fetch::settings::User,
    layout::Layout,
    paths,
    pypi::command::{Launcher, Run},
};

/// A setting's name in `uv.toml` and as an option, its variable, and what separates its values.
const SETTINGS: [(&str, &str, Option<char>); 17] = [
    ("default-index", "UV_DEFAULT_INDEX", None),
    ("index", "UV_INDEX", Some(' ')),
    ("index-url", "UV_INDEX_URL", None),
    ("extra-index-url", "UV_EXTRA_INDEX_URL", Some(' ')),
    ("find-links", "UV_FIND_LINKS", Some(',')),
    ("allow-insecure-host", "UV_INSECURE_HOST", Some(' ')),
    ("no-index", "", None),
    ("index-strategy", "UV_INDEX_STRATEGY", None),
    ("exclude-newer", "UV_EXCLUDE_NEWER", None),
    ("prerelease", "UV_PRERELEASE", None),
    ("resolution", "UV_RESOLUTION", None),
    ("no-sources", "UV_NO_SOURCES", None),
    ("frozen", "UV_FROZEN", None),
    ("constraints", "UV_CONSTRAINT", Some(' ')),
    ("overrides", "UV_OVERRIDE", Some(' ')),
    ("no-binary", "UV_NO_BINARY", None),
    ("no-binary-package", "UV_NO_BINARY_PACKAGE", Some(' ')),
];
/// Settings that change what is installed in ways that pip cannot follow.
const UNSUPPORTED: [&str; 3] = ["no-binary", "no-binary-package", "no-sources-package"];
/// The same, unless a lock file holds their outcome.
const UNSUPPORTED_UNLOCKED: [&str; 7] = [
    "resolution",
    "overrides",
    "override-dependencies",
    "exclude-dependencies",
    "exclude-newer-package",
    "prerelease-package",
    "dependency-metadata",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Command,
    Project,
    User,
}

/// One source of settings, in the shape of `uv.toml`.
pub struct Layer {
    pub origin: Origin,
    pub values: Value,
    /// What its relative paths start from.
    pub folder: PathBuf,
}

pub struct Config {
    pub layers: Vec<Layer>,
}

impl Config {
    /// `folder` is where the search for a project's file starts; `script` is a script's `tool.uv`.
    pub fn read(
        layout: &Layout,
        user: &User,
        run: &Run,
        folder: &Path,
        script: &Value,
    ) -> Result<Self> {
        let start = &layout.start;
        let mut layers = of_command(user, Some(run), start);
        layers.push(Layer {
            origin: Origin::Project,
            values: script.clone(),
            folder: start.clone(),
        });
        let named =
            run.get(&["--config-file"]).map(|flag| flag.text()).or(user.get("UV_CONFIG_FILE"));
        if let Some(file) = named {
            layers.push(of_file(&paths::absolute(start, file), Origin::User)?);
        } else if !run.has(&["--no-config"]) && !user.get("UV_NO_CONFIG").is_some_and(is_true) {
            if run.launcher == Launcher::UvRun {
                layers.extend(of_project(folder)?);
            }
            layers.extend(of_users_files(user)?);
        }
        Ok(Self { layers })
    }

    /// The user's settings, whatever the command and the project say.
    pub fn of_user(user: &User) -> Result<Self> {
        let user = user.alone();
        let mut layers = of_command(&user, None, Path::new("."));
        match user.get("UV_CONFIG_FILE") {
            Some(file) => layers.push(of_file(Path::new(file), Origin::User)?),
            None => layers.extend(of_users_files(&user)?),
        }
        Ok(Self { layers })
    }

    pub fn get(&self, key: &str) -> &Value {
        let mut values = self.layers.iter().map(|layer| &layer.values[key]);
        values.find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    pub fn is_on(&self, key: &str) -> bool {
        *self.get(key) == true || self.get(key).as_str().is_some_and(is_true)
    }

    /// The items of a list, from all layers.
    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = (&'a Layer, &'a Value)> {
        self.layers.iter().flat_map(move |layer| {
            let value = &layer.values[key];
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            items.iter().filter(|item| !item.is_null()).map(move |item| (layer, item))
        })
    }

    pub fn ensure_supported(&self, is_locked: bool) -> Result<()> {
        let unlocked = UNSUPPORTED_UNLOCKED.iter().filter(|_| !is_locked);
        for key in UNSUPPORTED.iter().chain(unlocked) {
            let is_default = |value: &Value| {
                *value == false || ["highest", "false", "0"].iter().any(|usual| value == usual)
            };
            if !is_default(self.get(key)) && self.all(key).next().is_some() {
                bail!(super::cannot_follow(key));
            }
        }
        Ok(())
    }
}

fn is_true(text: &str) -> bool {
    ["1", "true", "yes", "on", "y", "t"].contains(&text.to_lowercase().as_str())
}

/// What the command sets, then what the user's environment does. An option replaces its variable.
fn of_command(user: &User, run: Option<&Run>, folder: &Path) -> Vec<Layer> {
    let (mut command, mut own) = (Map::new(), Map::new());
    for (key, variable, separator) in SETTINGS {
        let option = format!("--{key}");
        let flags = run.iter().flat_map(|run| &run.flags).filter(|flag| flag.name == option);
        let mut texts: Vec<&str> =
            flags.map(|flag| flag.value.as_deref().unwrap_or("true")).collect();
        let is_given = !texts.is_empty() || user.given.contains_key(variable);
        if texts.is_empty() {
            texts.extend(user.get(variable));
        }
        let Some(last) = texts.last() else { continue };
        let value = match separator {
            Some(separator) => {
                let is_gap = |c: char| c == separator || separator == ' ' && c.is_whitespace();
                texts
                    .iter()
                    .flat_map(|text| text.split(is_gap))
                    .filter(|it| !it.is_empty())
                    .collect()
            }
            None => json!(last),
        };
        if is_given { &mut command } else { &mut own }.insert(key.into(), value);
    }
    let layer =
        |(origin, values)| Layer { origin, values: Value::Object(values), folder: folder.into() };
    [(Origin::Command, command), (Origin::User, own)].map(layer).into()
}

fn of_project(folder: &Path) -> Result<Option<Layer>> {
    for folder in folder.ancestors() {
        if folder.join("uv.toml").is_file() {
            return of_file(&folder.join("uv.toml"), Origin::Project).map(Some);
        }
        let values = paths::read_toml(&folder.join("pyproject.toml"))["tool"]["uv"].clone();
        if values.is_object() {
            return Ok(Some(Layer { origin: Origin::Project, values, folder: folder.into() }));
        }
    }
    Ok(None)
}

fn of_users_files(user: &User) -> Result<Vec<Layer>> {
    let folders = user.get("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg").split(':').chain(["/etc"]);
    let system = folders.map(|at| Path::new(at).join("uv/uv.toml")).find(|file| file.is_file());
    let own = Some(user.config("uv/uv.toml")).filter(|file| file.is_file());
    own.iter().chain(&system).map(|file| of_file(file, Origin::User)).collect()
}

fn of_file(file: &Path, origin: Origin) -> Result<Layer> {
    let values = mcp_assay_files::read_toml(file).context("cannot read uv's settings")?;
    Ok(Layer { origin, values, folder: file.parent().unwrap_or(file).into() })
}
