//! The user's registry, proxy and certificate settings, as variables for the download step.
//!
//! Only the user's own and the system's files are read, never a project's.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use mcp_assay_sandbox::{Share, ShareMode, WorldSpec};

use crate::paths;

const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];
const TRUST: [&str; 6] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
];
const NPM: [&str; 14] = [
    "registry",
    "proxy",
    "https-proxy",
    "noproxy",
    "ca",
    "cafile",
    "strict-ssl",
    "_auth",
    "before",
    "min-release-age",
    "fetch-retries",
    "fetch-timeout",
    "maxsockets",
    "legacy-peer-deps",
];
const PIP: [&str; 11] = [
    "index-url",
    "extra-index-url",
    "no-index",
    "find-links",
    "trusted-host",
    "proxy",
    "cert",
    "client-cert",
    "timeout",
    "default-timeout",
    "retries",
];
/// The settings of uv, as variables and in its file, and what pip calls them.
const FROM_UV: [(&str, &str, &str); 6] = [
    ("UV_INDEX_URL", "index-url", "index-url"),
    ("UV_DEFAULT_INDEX", "default-index", "index-url"),
    ("UV_EXTRA_INDEX_URL", "extra-index-url", "extra-index-url"),
    ("UV_INDEX", "index", "extra-index-url"),
    ("UV_FIND_LINKS", "find-links", "find-links"),
    ("UV_INSECURE_HOST", "allow-insecure-host", "trusted-host"),
];
/// The endings of the variables whose values are paths.
const PATH_ENDINGS: [&str; 6] =
    ["cafile", ":certfile", ":keyfile", "PIP_CERT", "PIP_CLIENT_CERT", "PIP_FIND_LINKS"];

/// The user's environment and home folder.
pub struct User {
    pub variables: BTreeMap<String, String>,
    pub home: PathBuf,
}

#[derive(Clone, Debug, Default)]
pub struct Settings(BTreeMap<String, String>);

impl User {
    /// `given` are the variables in front of the command.
    pub fn current(given: &[(String, String)]) -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let variables = std::env::vars_os().filter_map(text).chain(given.iter().cloned()).collect();
        Self { variables, home: dirs::home_dir().unwrap_or_default() }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn config(&self, name: &str) -> PathBuf {
        self.get("XDG_CONFIG_HOME").map_or_else(|| self.home.join(".config"), Into::into).join(name)
    }

    /// Fills in each `${NAME}`, as npm does.
    fn expand(&self, text: &str) -> String {
        let mut parts = text.split("${");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |done, part| {
            let (name, rest) = part.split_once('}').unwrap_or(("", part));
            done + self.get(name.trim_end_matches('?')).unwrap_or_default() + rest
        })
    }
}

impl Settings {
    fn network(user: &User) -> Self {
        let names = PROXIES.iter().flat_map(|name| [name.to_string(), name.to_lowercase()]);
        let names = names.chain(TRUST.map(String::from));
        Self(names.filter_map(|name| Some((name.clone(), user.get(&name)?.into()))).collect())
    }

    /// `prefix` is where Node is installed.
    pub fn npm(user: &User, prefix: Option<&Path>) -> Self {
        let mut settings = Self::network(user);
        let variables = user.variables.iter().filter_map(|(name, value)| {
            let key = name.get(11..).filter(|_| name[..11].eq_ignore_ascii_case("npm_config_"))?;
            let is_exact = key.starts_with(['/', '_', '@']);
            Some((
                if is_exact { key.into() } else { key.to_lowercase().replace('_', "-") },
                value.clone(),
            ))
        });
        let variables: BTreeMap<String, String> = variables.collect();
        let global = variables
            .get("globalconfig")
            .map(PathBuf::from)
            .or(prefix.map(|at| at.join("etc/npmrc")));
        let own = variables.get("userconfig").map_or_else(|| user.home.join(".npmrc"), Into::into);
        for file in ["/etc/npmrc".into(), global.unwrap_or_default(), own] {
            for (_, key, value) in parse_ini(&paths::read(&file).unwrap_or_default(), &['=']) {
                settings.set_npm(&user.expand(&key), &user.expand(value.trim_matches(['"', '\''])));
            }
        }
        variables.iter().for_each(|(key, value)| settings.set_npm(key, value));
        settings
    }

    pub fn set_npm(&mut self, key: &str, value: &str) {
        if NPM.contains(&key) || key.starts_with("//") || key.ends_with(":registry") {
            self.0.insert(format!("npm_config_{key}"), value.replace("\\n", "\n"));
        }
    }

    pub fn pip(user: &User) -> Self {
        let mut settings = Self::network(user);
        let files = [
            "/etc/xdg/pip/pip.conf".into(),
            "/etc/pip.conf".into(),
            user.home.join(".pip/pip.conf"),
            user.config("pip/pip.conf"),
        ];
        let chosen = user.get("PIP_CONFIG_FILE").map(PathBuf::from);
        let is_off = chosen.as_deref() == Some(Path::new("/dev/null"));
        for file in files.into_iter().chain(chosen).filter(|_| !is_off) {
            for (section, key, value) in
                parse_ini(&paths::read(&file).unwrap_or_default(), &['=', ':'])
            {
                if ["global", "install"].contains(&section.as_str()) {
                    settings.set_pip(&key.replace('_', "-"), &value);
                }
            }
        }
        let chosen = user.get("UV_CONFIG_FILE").map(PathBuf::from);
        for file in ["/etc/uv/uv.toml".into(), chosen.unwrap_or_else(|| user.config("uv/uv.toml"))]
        {
            settings.read_uv_file(&file);
        }
        for key in PIP {
            settings.set_pip(key, user.get(&pip_variable(key)).unwrap_or_default());
        }
        for (variable, key, _) in FROM_UV {
            user.get(variable)
                .unwrap_or_default()
                .split_whitespace()
                .for_each(|value| settings.add_uv(key, value));
        }
        settings
    }

    fn read_uv_file(&mut self, file: &Path) {
        for (key, value) in paths::read_toml(file).as_object().into_iter().flatten() {
            for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                let key = if item["default"] == true { "default-index" } else { key };
                self.add_uv(key, item.as_str().or(item["url"].as_str()).unwrap_or_default());
            }
        }
    }

    fn set_pip(&mut self, key: &str, value: &str) {
        if PIP.contains(&key) && !value.is_empty() {
            self.0.insert(pip_variable(key), value.into());
        }
    }

    /// Takes one value of a setting or option of uv.
    pub fn add_uv(&mut self, key: &str, value: &str) {
        let Some((_, _, key)) = FROM_UV.iter().find(|(_, name, _)| *name == key) else { return };
        // An index may be written `NAME=URL`.
        let value = value
            .split_once('=')
            .filter(|(name, _)| !name.contains('/'))
            .map_or(value, |(_, url)| url);
        let earlier = self.0.get(&pip_variable(key)).filter(|_| *key != "index-url");
        let value = earlier.map_or(value.into(), |earlier| format!("{earlier} {value}"));
        self.set_pip(key, &value);
    }

    /// The settings that decide which packages are found.
    pub fn sources(&self) -> String {
        let decides = |name: &str| {
            ["registry", "INDEX", "LINKS", "before"].iter().any(|part| name.contains(part))
        };
        let sources = self.0.iter().filter(|(name, _)| decides(name) && !name.contains("//"));
        format!("{:?}", sources.collect::<Vec<_>>())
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

fn pip_variable(key: &str) -> String {
    format!("PIP_{}", key.to_uppercase().replace('-', "_"))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn user(home: &Path, files: &[(&str, &str)], variables: &[(&str, &str)]) -> User {
        for (name, text) in files {
            mcp_assay_files::write_atomic(home.join(name), text).unwrap();
        }
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        User { variables: variables.collect(), home: home.into() }
    }

    #[test]
    fn only_network_settings_of_npm_are_passed_on() {
        let home = tempfile::tempdir().unwrap();
        let file = "\u{FEFF}registry = \"https://a.example/\"\r\n; note\r\n@s:registry=https://b.example/ # ours\r\n\
                    //b.example/:_authToken=${TOKEN}\r\nignore-scripts=false\r\nstrict-ssl=true\r\n";
        let variables = [
            ("TOKEN", "t"),
            ("NPM_CONFIG_STRICT_SSL", "false"),
            ("https_proxy", "http://p.example"),
            ("OTHER", "x"),
        ];
        let settings = Settings::npm(&user(home.path(), &[(".npmrc", file)], &variables), None).0;
        assert_eq!(settings["npm_config_registry"], "https://a.example/");
        assert_eq!(settings["npm_config_@s:registry"], "https://b.example/");
        assert_eq!(settings["npm_config_//b.example/:_authToken"], "t");
        assert_eq!(settings["npm_config_strict-ssl"], "false");
        assert_eq!(settings["https_proxy"], "http://p.example");
        assert!(
            !settings
                .keys()
                .any(|name| name.contains("scripts") || name == "TOKEN" || name == "OTHER")
        );
    }

    #[test]
    fn the_settings_of_uv_are_added_to_those_of_pip() {
        let home = tempfile::tempdir().unwrap();
        let pip = "[global]\nindex_url = https://a.example\nextra-index-url =\n  https://b.example\n  https://c.example\ntarget = /x\n";
        let uv = "[[index]]\nurl = 'https://d.example'\ndefault = true\n";
        let files = [(".config/pip/pip.conf", pip), (".config/uv/uv.toml", uv)];
        let settings =
            Settings::pip(&user(home.path(), &files, &[("UV_INDEX", "e=https://e.example")])).0;
        assert_eq!(settings["PIP_INDEX_URL"], "https://d.example");
        assert_eq!(
            settings["PIP_EXTRA_INDEX_URL"],
            "https://b.example https://c.example https://e.example"
        );
        assert!(!settings.contains_key("PIP_TARGET"));
    }
}
