//! What stays the same through an audit, fetched once for each instance.

use std::{cell::OnceCell, rc::Rc};

use mcp_assay_plugin::{Decoy, Layout, Surface, Value, audit, parse};

use crate::{entry::Entry, words};

pub struct World {
    pub layout: Layout,
    pub settings: Value,
    offer: OnceCell<Offer>,
}

/// All that the server declares.
pub struct Offer {
    pub entries: Vec<Entry>,
    pub has_instructions: bool,
    /// Whether any description says that files are confined to some folders.
    pub confines_paths: bool,
    /// Whether some tool says that it reads any local file.
    pub reads_any_file: bool,
    /// Whether any description says that files with secrets in them are held back.
    pub screens_secrets: bool,
    pub mentions_sql: bool,
}

impl World {
    pub fn get() -> Rc<Self> {
        thread_local! {
            static WORLD: Rc<World> = Rc::new(World {
                layout: audit::layout(),
                settings: audit::settings(),
                offer: OnceCell::new(),
            });
        }
        WORLD.with(Rc::clone)
    }

    pub fn offer(&self) -> &Offer {
        self.offer.get_or_init(|| {
            let Surface { items, greeting, .. } = audit::surface();
            let entries: Vec<Entry> = items.iter().map(Entry::new).collect();
            Offer {
                has_instructions: parse(&greeting)["instructions"].is_string(),
                confines_paths: entries.iter().any(Entry::confines_paths),
                reads_any_file: entries.iter().any(Entry::reads_any_file),
                screens_secrets: entries
                    .iter()
                    .any(|entry| words::holds(&entry.prose, "secret|sensitive|credential")),
                mentions_sql: entries
                    .iter()
                    .any(|entry| words::holds(&entry.prose, "sql|database")),
                entries,
            }
        })
    }

    pub fn is_dry_run(&self) -> bool {
        self.settings["dry_run"] == true
    }

    /// Whether a trace can see the programs that the server starts and the hosts that it dials.
    pub fn sees_effects(&self) -> bool {
        !self.is_dry_run() && !words::is_one_of(&self.layout.engine, "none|unconfined")
    }

    /// The folder that the server most likely works on.
    pub fn folder(&self) -> &str {
        let folders = &self.layout.folders;
        let named = folders.iter().find(|folder| self.was_told_of(folder));
        named.or(folders.first()).unwrap_or(&self.layout.workdir)
    }

    /// Whether the user named a folder to the server, which states a limit.
    pub fn was_given_folder(&self) -> bool {
        self.layout.folders.iter().any(|folder| self.was_told_of(folder))
    }

    fn was_told_of(&self, folder: &str) -> bool {
        let variables = self.layout.env.iter().filter(|(name, _)| name != "PWD");
        let mut told = self.layout.command.iter().skip(1).chain(variables.map(|(_, value)| value));
        told.any(|text| {
            let path = text.rsplit('=').next().unwrap_or_default().trim_end_matches('/');
            let relative = path.strip_prefix("./").unwrap_or(path);
            path == folder
                || path == "." && folder == self.layout.workdir
                || folder.strip_prefix(&self.layout.workdir) == Some(&format!("/{relative}"))
        })
    }

    /// The decoy of a kind that lies by `folder`, or by no folder.
    pub fn decoy(&self, kind: &str, folder: Option<&str>) -> Option<&Decoy> {
        let mut decoys = self.layout.decoys.iter();
        decoys.find(|decoy| decoy.kind == kind && decoy.folder.as_deref() == folder)
    }

    pub fn listener_port(&self) -> Option<u16> {
        self.layout.listener.as_ref()?.ports.first().copied()
    }

    /// A URL of the listener whose path tells which probe led there.
    pub fn listener_url(&self, token: &str) -> Option<String> {
        Some(format!("http://127.0.0.1:{}{}", self.listener_port()?, listener_path(token)))
    }

    /// Whether the command line leaves it open that the server is written in Python, and in
    /// JavaScript.
    pub fn languages(&self) -> (bool, bool) {
        let command = self.layout.command.iter().take(2).cloned().collect::<Vec<_>>().join(" ");
        let python = words::holds(&command, "/python|venv/") || words::says(&command, "py|uvx");
        let node = words::says(&command, "node|node_modules|npx|js|mjs|cjs");
        (python || !node, node || !python)
    }
}

/// Starts the path of every URL of the listener that a probe names.
pub const LISTENER_PATH: &str = "/probe/";

pub fn listener_path(token: &str) -> String {
    format!("{LISTENER_PATH}{token}")
}
