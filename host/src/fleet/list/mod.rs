//! The servers of a fleet, from any kind of list.

mod api;
mod lines;
mod server_json;

use std::{collections::HashSet, path::Path, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tempfile::TempDir;

pub use self::lines::{Line, LineParser};
use self::server_json::{DATA_FOLDER, Latest, Start};
use crate::{
    AuditOptions, Progress, Sandbox, Subject,
    installed::{Entry, Inventory},
};

/// One server. It is kept small, since a list may have tens of thousands.
pub struct Target {
    /// The same from one version to the next.
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    origin: Origin,
}

enum Origin {
    /// A line of a file in `folder`.
    Line {
        text: String,
        folder: Arc<Path>,
        kind: &'static str,
        parse: LineParser,
    },
    Client(Box<Entry>),
    Registry(Start),
}

/// What holds for every server of a run.
pub struct Defaults {
    shared: AuditOptions,
    allows_remote: bool,
    /// Where a registry's servers start, so that no argument of theirs names a file of the user's.
    empty_folder: TempDir,
}

impl Defaults {
    pub fn new(shared: AuditOptions, allows_remote: bool) -> Result<Self> {
        let make = || {
            let folder = tempfile::Builder::new().prefix("mcp-assay-fleet-").tempdir()?;
            std::fs::create_dir(folder.path().join(DATA_FOLDER)).map(|()| folder)
        };
        Ok(Self {
            shared,
            allows_remote,
            empty_folder: make().context("cannot make a scratch folder; check TMPDIR")?,
        })
    }
}

impl Target {
    /// The error says why the server cannot be audited.
    pub fn options(&self, defaults: &Defaults) -> Result<AuditOptions> {
        let shared = &defaults.shared;
        let options = match &self.origin {
            Origin::Line { text, folder, parse, .. } => {
                return lines::options(text, folder, *parse, shared);
            }
            Origin::Client(entry) => entry.options(shared)?,
            Origin::Registry(Start::Unsupported(why)) => bail!("{why}"),
            Origin::Registry(Start::Url(url)) => for_subject(shared, Subject::Url(url.clone())),
            Origin::Registry(Start::Command { words, secrets, plain, .. }) => {
                let mut options = for_subject(shared, Subject::Command(words.clone()));
                options.cwd = defaults.empty_folder.path().into();
                options.confine_to = Some(options.cwd.clone());
                options.secret_env = secrets.iter().map(|name| (name.clone(), None)).collect();
                options.plain_env.clone_from(plain);
                options
            }
        };
        ensure!(
            defaults.allows_remote || !matches!(options.subject, Subject::Url(_)),
            "it is a hosted server, and the run did not connect to those; --remote does"
        );
        Ok(options)
    }

    /// How the list says to start it. When this changes, the server is audited again.
    pub fn identity(&self) -> String {
        match &self.origin {
            Origin::Line { text, .. } => text.clone(),
            Origin::Client(entry) => format!("{:?}", entry.shown),
            Origin::Registry(start) => format!("{start:?}"),
        }
    }

    /// Whether the entry names a release that cannot change, so that it need not be fetched.
    pub fn is_immutable(&self) -> bool {
        matches!(self.origin, Origin::Registry(Start::Command { is_exact: true, .. }))
    }

    /// As in a report's `target.kind`.
    pub fn kind(&self) -> &'static str {
        match &self.origin {
            Origin::Line { kind, .. } => kind,
            Origin::Registry(Start::Url(_)) => "url",
            _ => "command",
        }
    }
}

fn for_subject(shared: &AuditOptions, subject: Subject) -> AuditOptions {
    let mut options = shared.clone();
    // The choice of a sandbox is for the servers that need one.
    if matches!(subject, Subject::Url(_)) {
        (options.sandbox, options.image) = (Sandbox::Auto, None);
    }
    options.subject = subject;
    options
}

/// `list` is a registry's address, a folder or a file. `warn` is told of files that are left out.
pub async fn read(
    list: &str,
    parse: LineParser,
    progress: &Progress,
    warn: fn(&str),
) -> Result<Vec<Target>> {
    let targets = if list.starts_with("https://") || list.starts_with("http://") {
        api::read(list, progress).await?
    } else if Path::new(list).is_dir() {
        read_folder(Path::new(list), warn)?
    } else {
        read_file(Path::new(list), parse)?
    };
    ensure!(
        !targets.is_empty(),
        "the list has no servers; `mcp-assay fleet run --help` shows what it may hold"
    );
    Ok(targets)
}

fn read_file(path: &Path, parse: LineParser) -> Result<Vec<Target>> {
    let text = mcp_assay_files::read_text(path)?;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let has_extension = |names: &[&str]| names.iter().any(|name| extension == *name);
    if has_extension(&["toml", "yaml", "yml"]) {
        return read_client(path);
    }
    let starts_as_json =
        ["{", "[", "//", "/*"].iter().any(|start| text.trim_start().starts_with(start));
    if !starts_as_json && !has_extension(&["json", "jsonc"]) {
        return lines::read(&text, path, parse);
    }
    let mut latest = Latest::default();
    if latest.add_all(&mcp_assay_files::parse_json(&text, path.display())?) {
        Ok(latest.into_targets())
    } else {
        read_client(path)
    }
}

/// Other JSON files may lie among them, so only a broken `server.json` is an error.
fn read_folder(folder: &Path, warn: fn(&str)) -> Result<Vec<Target>> {
    let mut latest = Latest::default();
    let walk = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter();
    for file in
        walk.filter_entry(|file| file.file_name() != "node_modules" && file.file_name() != ".git")
    {
        let file = file?;
        if file.path().extension().is_some_and(|extension| extension == "json")
            && file.path().is_file()
        {
            match mcp_assay_files::read_json::<Value>(file.path()) {
                Ok(value) => _ = latest.add_all(&value),
                Err(error) if file.file_name() == "server.json" => return Err(error),
                Err(error) => warn(&format!("left out {error:#}")),
            }
        }
    }
    Ok(latest.into_targets())
}

fn read_client(path: &Path) -> Result<Vec<Target>> {
    let inventory = Inventory::read(&[path.into()])?;
    let mut taken = HashSet::new();
    let target = |entry: Entry| {
        // Two projects of one file may each have a server of this name.
        let names = (1..).map(|count| {
            if count == 1 { entry.name.clone() } else { format!("{} ({count})", entry.name) }
        });
        let name = names.into_iter().find(|name| taken.insert(name.clone())).unwrap_or_default();
        Target { name, version: None, description: None, origin: Origin::Client(Box::new(entry)) }
    };
    Ok(inventory.entries.into_iter().filter(|entry| entry.enabled).map(target).collect())
}

pub fn fuzz(text: &str, parse: LineParser) {
    let _ = lines::read(text, Path::new("input"), parse);
    if let Ok(value) = serde_json::from_str(text) {
        Latest::default().add_all(&value);
    }
}
