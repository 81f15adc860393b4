//! What stays the same through an audit, and the facts that are shared in it.

use std::{cell::OnceCell, rc::Rc};

use mcp_assay_plugin::{
    Decoy, Item, Layout, Surface, parse,
    payload::{Fact, Haste, Settings},
};
use serde::de::DeserializeOwned;

use crate::{
    host::{Host, Imports},
    tool::Tool,
    words,
};

/// The audit under way.
pub struct Audit {
    /// The world that the server runs in.
    pub layout: Layout,
    /// The user's choices.
    pub settings: Settings,
    /// Takes gaps, omissions and capabilities.
    pub host: Rc<dyn Host>,
    catalog: OnceCell<Catalog>,
}

/// All that the server declares.
pub struct Catalog {
    /// Its items.
    pub tools: Vec<Tool>,
    /// Whether its greeting has instructions for the model.
    pub has_instructions: bool,
    /// Whether any description says that files are confined to folders of the server's own.
    pub confines_paths: bool,
    /// Whether some tool says that it reads any local file.
    pub reads_any_file: bool,
    /// Whether any description says that files with secrets in them are held back.
    pub screens_secrets: bool,
    /// Whether any description speaks of a database.
    pub mentions_sql: bool,
    /// Whether the server or its settings say that callers may not have all that its backend holds.
    pub withholds_backend_data: bool,
    /// The file extension that descriptions speak of most, once it has been needed.
    pub(crate) usual_extension: OnceCell<Option<&'static str>>,
}

impl Audit {
    /// The audit that `host` describes.
    pub fn new(host: Rc<dyn Host>) -> Self {
        Self { layout: host.layout(), settings: host.settings(), catalog: OnceCell::new(), host }
    }

    /// The audit that this component runs in, fetched once for each instance.
    pub fn current() -> Rc<Self> {
        thread_local! {
            static AUDIT: Rc<Audit> = Rc::new(Audit::new(Rc::new(Imports)));
        }
        AUDIT.with(Rc::clone)
    }

    /// The fact of this type about `name`.
    pub fn fact<T: Fact>(&self, name: &str) -> Option<T> {
        self.fact_at(&T::key(name))
    }

    pub(crate) fn fact_at<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let (_, value) = self.host.facts(key).into_iter().find(|(found, _)| found == key)?;
        serde_json::from_value(value).ok()
    }

    /// An item as a tool.
    pub fn tool(&self, item: &Item) -> Tool {
        Tool::new(item, self.fact(&item.name))
    }

    /// The listed item with this [`Tool::id`].
    pub fn find(&self, id: &str) -> Option<&Tool> {
        self.catalog().tools.iter().find(|tool| tool.id() == id)
    }

    /// All that the server declares.
    pub fn catalog(&self) -> &Catalog {
        self.catalog.get_or_init(|| {
            let Surface { items, greeting, .. } = self.host.surface();
            let tools: Vec<Tool> = items.iter().map(|item| self.tool(item)).collect();
            Catalog {
                has_instructions: parse(&greeting)["instructions"].is_string(),
                confines_paths: tools
                    .iter()
                    .any(|tool| tool.confines_paths() && !tool.leaves_folders_to_user()),
                reads_any_file: tools.iter().any(Tool::reads_any_file),
                screens_secrets: tools
                    .iter()
                    .any(|tool| words::holds(&tool.prose, "secret|sensitive|credential")),
                mentions_sql: tools.iter().any(|tool| words::holds(&tool.prose, "sql|database")),
                withholds_backend_data: tools.iter().any(Tool::withholds_backend_data)
                    || self.layout.env.iter().any(|(name, _)| name.contains("ALLOWED_")),
                usual_extension: OnceCell::new(),
                tools,
            }
        })
    }

    /// Whether no call reaches the server.
    pub fn is_dry_run(&self) -> bool {
        self.settings.dry_run
    }

    /// Whether time is short, so that an item gets only its likeliest calls for now.
    pub fn is_in_haste(&self) -> bool {
        self.fact("") == Some(Haste(true))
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

    /// The listener's own port, if there is a listener.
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

/// The path of the listener's URL for the probe with this token.
pub fn listener_path(token: &str) -> String {
    format!("{LISTENER_PATH}{token}")
}
