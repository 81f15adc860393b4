//! From entries to distinct servers, and to the sets of them that one agent sees.

use std::path::PathBuf;

use super::{
    config::short_path,
    entry::{Entry, Launch},
};

/// The entries that start the same thing in the same way. It is audited once.
pub struct Server<'a> {
    /// Unique among the servers.
    pub name: String,
    pub entries: Vec<&'a Entry>,
}

/// One client, in one project or outside any.
pub struct Agent<'a> {
    pub name: String,
    pub servers: Vec<&'a str>,
}

impl Server<'_> {
    pub fn first(&self) -> &Entry {
        self.entries[0]
    }

    pub fn is_enabled(&self) -> bool {
        self.entries.iter().any(|entry| entry.enabled)
    }

    pub fn clients(&self) -> String {
        let mut titles: Vec<_> =
            self.entries.iter().map(|entry| &*entry.file.client.title).collect();
        titles.sort_unstable();
        titles.dedup();
        titles.join(", ")
    }
}

pub fn distinct(entries: &[Entry]) -> Vec<Server<'_>> {
    let mut servers: Vec<Server> = Vec::new();
    for entry in entries {
        let is_same = |server: &&mut Server| {
            let known = server.first();
            matches!(entry.launch, Launch::Command { .. } | Launch::Url(_))
                && (&known.name, &known.launch, &known.policy)
                    == (&entry.name, &entry.launch, &entry.policy)
        };
        if let Some(server) = servers.iter_mut().find(is_same) {
            server.entries.push(entry);
            continue;
        }
        let with_client = format!("{}@{}", entry.name, entry.file.client.id);
        let numbered = (2..).map(|number| format!("{with_client}-{number}"));
        let name = [entry.name.clone(), with_client.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| servers.iter().all(|server| server.name != *name));
        servers.push(Server { name: name.unwrap_or_default(), entries: vec![entry] });
    }
    servers
}

/// In a project, a client has the user's servers and the project's, whose names take precedence.
pub fn agents<'a>(servers: &'a [Server]) -> Vec<Agent<'a>> {
    let all: Vec<(&str, &Entry)> = servers
        .iter()
        .flat_map(|server| server.entries.iter().map(|entry| (server.name.as_str(), *entry)))
        .collect();
    let mut places: Vec<(&str, &Option<PathBuf>)> =
        all.iter().map(|(_, entry)| (&*entry.file.client.title, &entry.file.project)).collect();
    places.sort();
    places.dedup();

    let agent = |(client, project): (&str, &Option<PathBuf>)| {
        let own = || all.iter().filter(|(_, entry)| entry.file.client.title == client);
        let is_local = |entry: &Entry| entry.file.project == *project;
        let is_inherited = |entry: &Entry| {
            entry.file.project.is_none()
                && !own().any(|(_, other)| is_local(other) && other.name == entry.name)
        };
        let members = own().filter(|(_, it)| it.enabled && (is_local(it) || is_inherited(it)));
        let name = match project.as_deref().map(short_path).as_deref() {
            None => client.into(),
            Some("") => format!("{client}, in this project"),
            Some(folder) => format!("{client}, in {folder}"),
        };
        Agent { name, servers: members.map(|(name, _)| *name).collect() }
    };
    places.into_iter().map(agent).collect()
}
