//! The MCP clients that we know, and the files that they have. `clients.toml` lists the places.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use serde::Deserialize;
use serde_json::Value;

use super::{
    plugins::{Plugin, Store},
    wildcard,
};
use crate::scrubbing::expand::Syntax;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    folders: HashMap<String, Vec<String>>,
    client: Vec<Client>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Client {
    pub id: String,
    pub title: String,
    pub syntax: Syntax,
    /// The key with which it switches a server off: `disabled` or `enabled`.
    switches: Vec<String>,
    files: Vec<String>,
    project: Vec<String>,
    /// The files that switch plugins off, and let tools run unasked.
    settings: Vec<String>,
    project_settings: Vec<String>,
    pub plugins: Vec<Store>,
    /// Within a plugin: its manifest, of which the first that exists counts.
    pub manifests: Vec<String>,
    /// Within a plugin: the files that hold servers without being named in the manifest.
    pub plugin_files: Vec<String>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    mcp_assay_files::parse_toml(include_str!("clients.toml"), "clients.toml")
        .expect("the tests read the table")
});

static OTHER: LazyLock<Client> = LazyLock::new(|| Client {
    id: "other".into(),
    title: "another client".into(),
    switches: vec!["disabled".into(), "enabled".into()],
    ..Client::default()
});

pub fn all() -> &'static [Client] {
    &TABLE.client
}

/// The clients' names, for a message.
pub fn titles() -> String {
    all().iter().map(|client| client.title.as_str()).collect::<Vec<_>>().join(", ")
}

/// A file that may set up servers.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    pub client: &'static Client,
    pub path: PathBuf,
    /// The project that it belongs to; `None` if it holds for all of the user's.
    pub project: Option<PathBuf>,
    /// The plugin or extension that it came with.
    pub plugin: Option<Arc<Plugin>>,
}

impl ConfigFile {
    /// A file that the user named. Its path tells whose it is.
    pub fn named(path: &Path) -> std::io::Result<Self> {
        let path = std::path::absolute(path)?;
        if let Some(usual) = of_user().into_iter().find(|file| file.path == path) {
            return Ok(usual);
        }
        let places = |list: fn(&Client) -> &Vec<String>| {
            all().iter().flat_map(move |client| list(client).iter().map(move |it| (client, it)))
        };
        let in_project = places(|client| &client.project)
            .filter_map(|(client, place)| Some((client, above(&path, place)?)))
            .min_by_key(|(_, project)| project.as_os_str().len());
        // A copy of a user's file is known by the end of its path, or by a name of its own.
        let is_copy = |(_, place): &(&Client, &String)| {
            let name = place.rsplit('/').next().unwrap_or_default();
            let end = place.strip_prefix("~/").unwrap_or(place);
            above(&path, end).is_some()
                || (name.contains("desktop") || name.contains("cline")) && path.ends_with(name)
        };
        let (client, project) = match in_project {
            Some((client, project)) => (client, Some(project.into())),
            None => (places(|client| &client.files).find(is_copy).map_or(&*OTHER, |it| it.0), None),
        };
        Ok(Self { client, path, project, plugin: None })
    }
}

/// The folder in which `path` is at `place`.
fn above<'a>(path: &'a Path, place: &str) -> Option<&'a Path> {
    place.rsplit('/').try_fold(path, |path, part| {
        wildcard::matches(part, path.file_name()?.to_str()?).then(|| path.parent())?
    })
}

/// Whether `path` is one of a client's files in some project.
pub fn is_in_a_project(path: &Path) -> bool {
    let mut places = all().iter().flat_map(|it| it.project.iter().chain(&it.project_settings));
    places.any(|place| above(path, place).is_some())
}

impl Client {
    /// A key that the client does not know leaves the server running.
    pub fn is_switched_off(&self, settings: &Value) -> bool {
        self.switches.iter().any(|key| settings[key] == (key == "disabled"))
    }

    /// The settings that can be read, the user's first and then those of `project`.
    pub fn settings(&self, project: Option<&Path>) -> Vec<Value> {
        let own = project.into_iter().flat_map(|folder| {
            self.project_settings.iter().flat_map(move |place| below(folder, place))
        });
        let paths = self.settings.iter().flat_map(|place| find(place)).chain(own);
        paths.filter_map(|path| super::config::read(&path).ok()).collect()
    }
}

/// The files that exist for this user and this machine, without those of plugins.
pub fn of_user() -> Vec<ConfigFile> {
    let files = |client: &'static Client| {
        let paths = client.files.iter().flat_map(|place| find(place));
        paths.map(move |path| ConfigFile { client, path, project: None, plugin: None })
    };
    all().iter().flat_map(files).collect()
}

/// The files that exist in a project's folder.
pub fn of_project(folder: &Path) -> Vec<ConfigFile> {
    let files = |client: &'static Client| {
        let paths = client.project.iter().flat_map(|place| below(folder, place));
        paths.map(move |path| ConfigFile {
            client,
            path,
            project: Some(folder.into()),
            plugin: None,
        })
    };
    all().iter().flat_map(files).collect()
}

/// The paths that exist at a place of the table.
pub fn find(place: &str) -> Vec<PathBuf> {
    let (first, rest) = place.split_once('/').unwrap_or((place, ""));
    let starts: Vec<PathBuf> = if let Some(name) = first.strip_prefix('{') {
        TABLE.folders[name.trim_end_matches('}')].iter().flat_map(|place| find(place)).collect()
    } else if let Some(name) = first.strip_prefix('$') {
        Vec::from_iter(std::env::var_os(name).and_then(|path| std::path::absolute(path).ok()))
    } else if first == "~" {
        Vec::from_iter(dirs::home_dir())
    } else {
        vec!["/".into()]
    };
    let mut found = Vec::from_iter(starts.iter().flat_map(|start| below(start, rest)));
    found.dedup();
    found
}

/// The paths that exist at `place` within `folder`.
pub fn below(folder: &Path, place: &str) -> Vec<PathBuf> {
    let mut found = vec![folder.to_owned()];
    for part in place.split('/').filter(|part| !part.is_empty()) {
        let step = |folder: &PathBuf| match part.contains('*') {
            true => {
                let entries = folder.read_dir().into_iter().flatten().flatten();
                let fits = |name: &str| !name.starts_with('.') && wildcard::matches(part, name);
                let entries = entries.filter(|it| fits(&it.file_name().to_string_lossy()));
                entries.map(|entry| entry.path()).collect()
            }
            false => vec![folder.join(part)],
        };
        found = found.iter().flat_map(step).collect();
    }
    found.retain(|path| path.exists());
    found.sort();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_starts_at_a_known_folder() {
        let of_clients = all().iter().flat_map(|client| {
            client
                .files
                .iter()
                .chain(&client.settings)
                .chain(client.plugins.iter().map(|it| &it.at))
        });
        for place in of_clients.chain(TABLE.folders.values().flatten()) {
            let folder = place.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let is_known = folder.is_some_and(|(name, _)| TABLE.folders.contains_key(name));
            assert!(is_known || place.starts_with(['~', '$', '/']), "{place}");
        }
    }
}
