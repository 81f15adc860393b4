//! Reads what Wassette, Spin and hyper-mcp grant a Wasm server, and says what that lets through.
//!
//! Nothing is enforced here. Where a runtime's rule is in doubt, a grant is taken to allow more.

mod folder;
mod hosts;
pub mod hyper_mcp;
pub mod spin;
mod wassette;

use anyhow::{Result, bail};
use mcp_assay_types::Runtime;
use serde_json::Value;

pub use self::{folder::Folder, hosts::Hosts};

#[derive(Clone, Debug)]
pub struct Policy {
    /// As the user named it.
    pub file: String,
    pub runtime: Runtime,
    pub grants: Vec<Grant>,
    /// The values that the runtime hands the server.
    pub settings: Vec<Setting>,
    /// What the user should know of how the file was read.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Grant {
    pub line: u32,
    /// As it is written.
    pub text: String,
    pub scope: Scope,
}

#[derive(Clone, Debug)]
pub enum Scope {
    Folder(Folder),
    Hosts(Hosts),
    Variable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub name: String,
    /// `None` if it comes from the user's environment or a store of secrets.
    pub value: Option<String>,
}

/// Something that a server got to in the audit.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// Whatever file the caller names. `seen` is one that it got to, and `base` the folder that
    /// the tool means to keep to, if it has one.
    AnyFile {
        seen: Option<String>,
        base: Option<String>,
        writes: bool,
    },
    /// One file, which starts with `~` if it is in the home folder.
    File {
        path: String,
        writes: bool,
    },
    /// Whatever service the caller names, on this machine or its network.
    InternalHost,
    /// A host, or any below it.
    Domain(String),
    Variable(String),
}

impl Policy {
    /// Reads the file of any of the runtimes. `server` is the file or reference that is audited,
    /// and `route` its HTTP path; they choose among the servers of a file that has several.
    pub fn parse(text: &str, name: &str, server: &str, route: Option<&str>) -> Result<Self> {
        let outline: Value = parse(text, name)?;
        if outline.get("permissions").is_some() {
            wassette::parse(text, name)
        } else if outline.get("plugins").is_some() {
            hyper_mcp::parse(text, name, server)
        } else if outline.get("spin_manifest_version").is_some() {
            Ok(spin::App::parse(text, name, route)?.policy)
        } else {
            bail!(
                "{name}: this is no policy; give Wassette's, which has `permissions`, a spin.toml, \
                 or hyper-mcp's configuration, which has `plugins`"
            )
        }
    }

    fn new(file: &str, runtime: Runtime) -> Self {
        let (grants, settings, notes) = Default::default();
        Self { file: file.into(), runtime, grants, settings, notes }
    }

    /// The grants that let `reach` through.
    pub fn allowing(&self, reach: &Reach) -> Vec<&Grant> {
        // What leaks one variable may well leak those that the user's environment fills.
        let is_users = |grant: &Grant| {
            let mut settings = self.settings.iter().filter(|it| it.value.is_none());
            matches!((reach, &grant.scope), (Reach::Variable(_), Scope::Variable))
                && settings.any(|it| it.name.eq_ignore_ascii_case(&grant.text))
        };
        self.grants.iter().filter(|grant| grant.allows(reach) || is_users(grant)).collect()
    }
}

impl Grant {
    /// What it grants, without its place in the file.
    pub fn outline(&self) -> String {
        match &self.scope {
            Scope::Folder(folder) => {
                format!("{} {} {}", folder.host, folder.guest, folder.writable)
            }
            Scope::Hosts(_) | Scope::Variable => self.text.clone(),
        }
    }

    fn allows(&self, reach: &Reach) -> bool {
        match (&self.scope, reach) {
            (Scope::Folder(folder), Reach::AnyFile { writes, .. } | Reach::File { writes, .. })
                if *writes && !folder.writable =>
            {
                false
            }
            (Scope::Folder(folder), Reach::AnyFile { seen, base, .. }) => {
                folder.is_wide()
                    || seen.as_ref().is_some_and(|path| folder.holds(path))
                    || base.as_ref().is_some_and(|base| folder.exceeds(base))
            }
            (Scope::Folder(folder), Reach::File { path, .. }) => {
                folder.is_wide() || folder.holds(path)
            }
            (Scope::Hosts(hosts), Reach::InternalHost) => hosts.has_internal(),
            (Scope::Hosts(hosts), Reach::Domain(domain)) => hosts.overlap(domain),
            (Scope::Variable, Reach::Variable(name)) => self.text.eq_ignore_ascii_case(name),
            _ => false,
        }
    }
}

/// In the format that `name` says; YAML includes JSON.
fn parse<T: serde::de::DeserializeOwned>(text: &str, name: &str) -> Result<T> {
    match name.to_lowercase().ends_with(".toml") {
        true => mcp_assay_files::parse_toml(text, name),
        false => mcp_assay_files::parse_yaml(text, name),
    }
}

/// The first line from `start` on that has `value` as a word of its own, or else `start`.
fn line_of(text: &str, start: u32, value: &str) -> u32 {
    let is_edge =
        |it: Option<char>| it.is_none_or(|it| it.is_whitespace() || "\"',[]{}=".contains(it));
    let has_it = |line: &str| {
        line.match_indices(value).any(|(at, _)| {
            let (before, after) = (&line[..at], line[at + value.len()..].trim_start_matches(':'));
            !before.contains('#')
                && (is_edge(before.chars().next_back()) || before.ends_with('.'))
                && (is_edge(after.chars().next()) || after.starts_with('.'))
        })
    };
    (1..).zip(text.lines()).find(|(at, line)| *at >= start && has_it(line)).map_or(start, |it| it.0)
}

/// This crate's parsers, for `evals/fuzz`.
#[doc(hidden)]
pub fn fuzz(text: &str) {
    for name in ["policy.yaml", "spin.toml", "config.json"] {
        if let Ok(policy) = Policy::parse(text, name, "server.wasm", None) {
            policy.allowing(&Reach::InternalHost);
            policy.allowing(&Reach::AnyFile { seen: Some(text.into()), base: None, writes: false });
        }
    }
    Hosts::parse(text).overlap(text);
    Folder::new(text, text, false).is_wide();
}

#[cfg(test)]
mod tests;
