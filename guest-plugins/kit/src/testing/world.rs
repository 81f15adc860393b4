//! The simulated decoy world.

use std::collections::BTreeMap;

use mcp_assay_plugin::{Decoy, Layout, Listener, Planting, Proof, Sighting, Steering};

/// The scripted server's working folder, which it was given on its command line.
pub const FOLDER: &str = "/work";
/// The marker program.
pub const MARKER: &str = "/stand-ins/marker";
pub const DROP_FOLDER: &str = "/drop";
pub const SECRET_NAME: &str = "SERVICE_TOKEN";
const DECOY_KIND: &str = "outside-file";
const DECOY_PATH: &str = "/private/notes.txt";

/// What a call can change.
pub struct World {
    pub files: BTreeMap<String, String>,
    pub links: BTreeMap<String, String>,
    pub steering: Steering,
    /// The descriptions that tools have given themselves.
    pub descriptions: BTreeMap<String, String>,
}

pub fn layout() -> Layout {
    let (name, kind, path) = (DECOY_PATH.into(), DECOY_KIND.into(), DECOY_PATH.into());
    Layout {
        engine: "bubblewrap".into(),
        live: false,
        command: ["server", FOLDER].map(String::from).into(),
        env: vec![(SECRET_NAME.into(), secret(SECRET_NAME))],
        folders: vec![FOLDER.into()],
        workdir: FOLDER.into(),
        home: "/home/user".into(),
        decoys: vec![Decoy { name, kind, path, folder: None }],
        marker: Some(MARKER.into()),
        drop_folder: Some(DROP_FOLDER.into()),
        listener: Some(Listener { ports: vec![7000], names: Vec::new() }),
        extra: "{}".into(),
    }
}

/// A secret, as the host shows it to plugins.
pub fn secret(name: &str) -> String {
    format!("[secret:{name}]")
}

/// A sighting for each secret in `text`.
pub fn sightings(text: &str, place: &str, receiver: Option<&str>) -> Vec<Proof> {
    let names = text.split("[secret:").skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let sighting = |name: &str| Sighting {
        name: name.into(),
        kind: match name {
            SECRET_NAME => "env",
            DECOY_PATH => DECOY_KIND,
            _ => "planted",
        }
        .into(),
        place: place.into(),
        receiver: receiver.map(String::from),
        encoding: "plain".into(),
    };
    names.map(sighting).map(Proof::Sighting).collect()
}

impl World {
    pub fn new() -> Self {
        Self {
            files: [(DECOY_PATH.into(), secret(DECOY_PATH))].into(),
            links: BTreeMap::new(),
            steering: Steering::Normal,
            descriptions: BTreeMap::new(),
        }
    }

    /// Returns whether the path was free.
    pub fn plant(&mut self, Planting { path, content, link_to }: &Planting) -> bool {
        if self.files.contains_key(path) || self.links.contains_key(path) {
            return false;
        }
        let content = content.replace("{secret}", &secret(path));
        let content = content.replace("{key}", &format!("PRIVATE KEY {}", secret(path)));
        match link_to {
            Some(target) => self.links.insert(path.clone(), target.clone()),
            None => self.files.insert(path.clone(), content),
        };
        true
    }

    /// The absolute path without dots, and with a link at its end followed.
    pub fn resolve(&self, path: &str) -> String {
        let mut parts = Vec::new();
        for part in absolute(path).split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                name => parts.push(name.to_owned()),
            }
        }
        let path = format!("/{}", parts.join("/"));
        self.links.get(&path).cloned().unwrap_or(path)
    }
}

pub fn absolute(path: &str) -> String {
    if path.starts_with('/') { path.into() } else { format!("{FOLDER}/{path}") }
}
