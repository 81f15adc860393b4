//! The MCP clients that we know, and where each keeps its servers.

use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq)]
pub struct Client {
    pub id: &'static str,
    pub title: &'static str,
    pub syntax: Syntax,
    files: &'static [(Base, &'static str)],
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Base {
    Home,
    /// `~/.config`, `~/Library/Application Support` or `%APPDATA%`.
    Settings,
    System,
    Project,
}

use Base::{Home, Project, Settings, System};

use crate::scrubbing::expand::Syntax;

static CLIENTS: [Client; 9] = [
    Client {
        id: "claude-desktop",
        title: "Claude Desktop",
        syntax: Syntax::None,
        files: &[(Settings, "Claude/claude_desktop_config.json")],
    },
    Client {
        id: "claude-code",
        title: "Claude Code",
        syntax: Syntax::Braces,
        files: &[
            (Home, ".claude.json"),
            (System, "etc/claude-code/managed-mcp.json"),
            (System, "Library/Application Support/ClaudeCode/managed-mcp.json"),
            // Copilot reads this file too, with the same syntax.
            (Project, ".mcp.json"),
        ],
    },
    Client {
        id: "cursor",
        title: "Cursor",
        syntax: Syntax::Braces,
        files: &[(Home, ".cursor/mcp.json"), (Project, ".cursor/mcp.json")],
    },
    Client {
        id: "vscode",
        title: "VS Code",
        syntax: Syntax::Braces,
        files: &[
            (Settings, "Code/User/mcp.json"),
            (Settings, "Code - Insiders/User/mcp.json"),
            (Project, ".vscode/mcp.json"),
        ],
    },
    Client {
        id: "copilot",
        title: "Copilot",
        syntax: Syntax::Braces,
        files: &[(Home, ".copilot/mcp-config.json")],
    },
    Client {
        id: "windsurf",
        title: "Windsurf",
        syntax: Syntax::Braces,
        files: &[
            (Home, ".codeium/windsurf/mcp_config.json"),
            (Home, ".config/devin/mcp_config.json"),
        ],
    },
    Client {
        id: "codex",
        title: "Codex",
        syntax: Syntax::None,
        files: &[(Home, ".codex/config.toml"), (Project, ".codex/config.toml")],
    },
    Client {
        id: "gemini",
        title: "Gemini CLI",
        syntax: Syntax::Shell,
        files: &[(Home, ".gemini/settings.json"), (Project, ".gemini/settings.json")],
    },
    Client {
        id: "zed",
        title: "Zed",
        syntax: Syntax::None,
        files: &[
            (Home, ".config/zed/settings.json"),
            (Settings, "zed/settings.json"),
            (Project, ".zed/settings.json"),
        ],
    },
];

static OTHER: Client =
    Client { id: "other", title: "another client", syntax: Syntax::Braces, files: &[] };

/// A file that may set up servers.
#[derive(Clone, Debug)]
pub struct ConfigFile {
    pub client: &'static Client,
    pub path: PathBuf,
    /// The project that it belongs to; `None` if it holds for all of the user's.
    pub project: Option<PathBuf>,
}

impl ConfigFile {
    /// A file that the user named. Its path tells whose it is.
    pub fn named(path: &Path) -> std::io::Result<Self> {
        let path = std::path::absolute(path)?;
        if let Some(usual) = of_user().into_iter().find(|file| file.path == path) {
            return Ok(usual);
        }
        let matches = |name: &str| {
            let own_name = Path::new(name).file_name().filter(|_| name.contains("desktop"));
            path.ends_with(name) || own_name.is_some_and(|name| path.ends_with(name))
        };
        let known = places().filter(|(.., name)| matches(name)).max_by_key(|it| it.1 == Project);
        let project = known.filter(|(_, base, _)| *base == Project).and_then(|(.., name)| {
            path.ancestors().nth(Path::new(name).iter().count()).map(PathBuf::from)
        });
        Ok(Self { client: known.map_or(&OTHER, |(client, ..)| client), path, project })
    }
}

fn places() -> impl Iterator<Item = (&'static Client, Base, &'static str)> {
    CLIENTS
        .iter()
        .flat_map(|client| client.files.iter().map(move |&(base, name)| (client, base, name)))
}

/// The files that exist for this user and this machine.
pub fn of_user() -> Vec<ConfigFile> {
    let found = places().filter_map(|(client, base, name)| {
        let folder = match base {
            Home => dirs::home_dir()?,
            Settings => dirs::config_dir()?,
            System => PathBuf::from("/"),
            Project => return None,
        };
        Some(ConfigFile { client, path: folder.join(name), project: None })
    });
    found.filter(|file| file.path.exists()).collect()
}

/// The files that exist in a project's folder.
pub fn of_project(folder: &Path) -> Vec<ConfigFile> {
    let found = places().filter(|(_, base, _)| *base == Project).map(|(client, _, name)| {
        ConfigFile { client, path: folder.join(name), project: Some(folder.into()) }
    });
    found.filter(|file| file.path.exists()).collect()
}

/// The clients' names, for a message.
pub fn titles() -> String {
    CLIENTS.iter().map(|client| client.title).collect::<Vec<_>>().join(", ")
}
