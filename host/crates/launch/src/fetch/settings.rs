//! The user's registry, proxy and certificate settings, as variables for the download step.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use mcp_assay_sandbox::{Share, ShareMode, WorldSpec};

use crate::{flags::Flag, layout::Layout, paths};

const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
const TRUST: [&str; 6] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
];
/// The endings of the variables whose values are paths.
const PATH_ENDINGS: [&str; 6] =
    ["cafile", ":certfile", ":keyfile", "PIP_CERT", "PIP_CLIENT_CERT", "PIP_FIND_LINKS"];
/// Parts of the names of settings that only say how a registry is reached.
const CONNECTION: [&str; 10] = [
    "proxy",
    "cert",
    "ssl",
    "_ca",
    "trusted_host",
    "insecure_host",
    "timeout",
    "retries",
    "maxsockets",
    "_auth",
];
/// The endings of the variables that name a file of settings.
const CONFIG_FILES: [&str; 3] = ["_userconfig", "_globalconfig", "_config_file"];
/// The options with which a command could divert the user's credentials.
const DIVERTING: [&str; 10] = [
    "--userconfig",
    "--globalconfig",
    "--config-file",
    "--proxy",
    "--https-proxy",
    "--ca",
    "--cafile",
    "--strict-ssl",
    "--no-strict-ssl",
    "--allow-insecure-host",
];

/// The user's environment and home folder, and the variables that come with the command.
#[derive(Clone, Default)]
pub struct User {
    pub own: BTreeMap<String, String>,
    pub given: BTreeMap<String, String>,
    pub home: PathBuf,
    /// Whether a project's file or a registry's entry wrote the command.
    pub runs_foreign_command: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Settings(pub BTreeMap<String, String>);

fn is_about_connection(name: &str) -> bool {
    let name = name.to_lowercase().replace('-', "_");
    let is_about = |part: &&str| name.contains(part) && !name.ends_with(":registry");
    name.contains("//") || CONNECTION.iter().any(is_about)
}

/// Whether a variable may change which packages npm, pip or uv install.
pub fn chooses_packages(name: &str) -> bool {
    let name = name.to_lowercase();
    ["npm_config_", "pip_", "pipx_", "uv_"].iter().any(|start| name.starts_with(start))
        && !is_about_connection(&name)
}

impl User {
    /// A foreign command may choose packages, but not how the user's registries are reached.
    pub fn current(layout: &Layout, flags: &[Flag]) -> Result<Self> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let mut user = Self {
            own: std::env::vars_os().filter_map(text).collect(),
            home: dirs::home_dir().unwrap_or_default(),
            runs_foreign_command: layout.is_confined(),
            ..Self::default()
        };
        let in_front = layout.launch.world.env.iter().map(|(name, value)| (name, Some(value)));
        let passed = layout.env.iter().map(|(name, value)| (name, value.as_ref()));
        for (name, value) in passed.chain(in_front) {
            let names_registry = ["REGISTRY", "INDEX", "INDEX_URL", "LINKS"]
                .iter()
                .any(|ending| name.to_uppercase().ends_with(ending));
            match value {
                Some(value) if chooses_packages(name) || !user.runs_foreign_command => {
                    user.given.insert(name.clone(), value.clone());
                }
                None if chooses_packages(name)
                    && names_registry
                    && !user.own.contains_key(name) =>
                {
                    bail!(
                        "{name} chooses the registry, but its value is withheld as a secret; set it in \
                     your own environment"
                    )
                }
                _ => {}
            }
        }
        let is_file =
            |name: &&String| CONFIG_FILES.iter().any(|it| name.to_lowercase().ends_with(it));
        let options = flags.iter().filter(|flag| flag.is(&DIVERTING)).map(|flag| &flag.name);
        if let Some(name) = options.chain(user.given.keys().filter(is_file)).next() {
            ensure!(
                !user.runs_foreign_command,
                "a command from a project's file may not set {name}, which could divert your \
                 registry credentials; give the command itself after `--`"
            );
        }
        Ok(user)
    }

    /// As if the command set no variable.
    pub fn alone(&self) -> Self {
        Self { given: BTreeMap::new(), ..self.clone() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.given.get(name).or(self.own.get(name));
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn config(&self, name: &str) -> PathBuf {
        self.get("XDG_CONFIG_HOME").map_or_else(|| self.home.join(".config"), Into::into).join(name)
    }

    #[cfg(test)]
    pub fn with(home: &Path, files: &[(&str, &str)], variables: &[(&str, &str)]) -> Self {
        for (name, text) in files {
            mcp_assay_files::write_atomic(home.join(name), text).unwrap();
        }
        let own = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        Self { own: own.collect(), home: home.into(), ..Self::default() }
    }
}

/// Whether two addresses name one registry, whatever credentials they hold.
pub fn is_same_registry(one: &str, other: &str) -> bool {
    let plain = |text: &str| {
        let url = url::Url::parse(text).ok().filter(url::Url::has_host)?;
        Some((url.origin(), url.path().trim_end_matches('/').to_owned()))
    };
    plain(one).is_some_and(|one| Some(one) == plain(other))
}

impl Settings {
    pub fn network(user: &User) -> Self {
        let names = PROXIES.iter().flat_map(|name| [name.to_string(), name.to_lowercase()]);
        let names = names.chain(TRUST.map(String::from));
        Self(names.filter_map(|name| Some((name.clone(), user.get(&name)?.into()))).collect())
    }

    /// The settings that decide which packages are found, and the state of local wheel folders.
    pub fn sources(&self) -> String {
        let sources: Vec<_> =
            self.0.iter().filter(|(name, _)| !is_about_connection(name)).collect();
        let links = self.0.get("PIP_FIND_LINKS").into_iter().flat_map(|all| all.split_whitespace());
        let stamps: Vec<_> =
            links.map(|path| crate::digest::of_metadata(Path::new(path))).collect();
        format!("{sources:?} {stamps:?}")
    }

    /// `tools` with these settings, and with the certificates and wheel folders that they name.
    pub fn applied_to(&self, tools: &WorldSpec) -> WorldSpec {
        let mut spec = tools.clone();
        for (name, value) in &self.0 {
            let is_path = TRUST.contains(&name.as_str())
                || PATH_ENDINGS.iter().any(|ending| name.ends_with(ending));
            let mut show = |text: &str| {
                let path = paths::absolute(&std::env::current_dir().unwrap_or_default(), text);
                if !is_path || !path.exists() || paths::is_wide(&path) {
                    return text.to_owned();
                }
                let guest = paths::guest(&path);
                spec.shares.push(Share {
                    host: paths::real(&path),
                    guest: guest.clone(),
                    mode: ShareMode::ReadOnly,
                    granted: false,
                });
                guest
            };
            let value = match name.ends_with("LINKS") {
                true => value.split_whitespace().map(&mut show).collect::<Vec<_>>().join(" "),
                false => show(value),
            };
            spec.env.push((name.clone(), value));
        }
        spec
    }
}

/// The section, key and value of each setting. An indented URL or path continues the value.
pub fn parse_ini(text: &str, separators: &[char]) -> Vec<(String, String, String)> {
    let (mut section, mut found) = (String::new(), Vec::<(String, String, String)>::new());
    for line in text.lines() {
        let text = line.trim();
        let continues = line.starts_with([' ', '\t'])
            && text.split_once('=').is_none_or(|(key, _)| key.contains("://"));
        if text.is_empty() || text.starts_with(['#', ';']) {
            continue;
        } else if let Some(name) = text.strip_prefix('[') {
            section = name.trim_end_matches(']').trim().into();
        } else if let Some((_, _, value)) = found.last_mut().filter(|_| continues) {
            *value = format!("{value} {text}").trim().into();
        } else if let Some((key, value)) = text.split_once(separators) {
            let value = value.split(" #").next().and_then(|value| value.split(" ;").next());
            found.push((
                section.clone(),
                key.trim().into(),
                value.unwrap_or_default().trim().into(),
            ));
        }
    }
    found
}
