//! npm's settings for a download: those of the user, of the current project and of the command.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use crate::{
    fetch::settings::{Settings, User, is_same_registry, parse_ini},
    flags::Flag,
    paths,
};

/// Those that decide which packages are installed, beside the registries.
const CHOICES: [&str; 11] = [
    "allow-git",
    "allow-remote",
    "tag",
    "before",
    "min-release-age",
    "min-release-age-exclude",
    "omit",
    "include",
    "legacy-peer-deps",
    "strict-peer-deps",
    "force",
];
const CONNECTION: [&str; 9] = [
    "proxy",
    "https-proxy",
    "noproxy",
    "ca",
    "cafile",
    "strict-ssl",
    "fetch-retries",
    "fetch-timeout",
    "maxsockets",
];

type Config = BTreeMap<String, String>;

/// `prefix` is where Node is installed, and `folder` is where the command runs.
pub fn read(user: &User, flags: &[Flag], prefix: Option<&Path>, folder: &Path) -> Result<Settings> {
    let variables = of_variables(&user.own);
    let mut command = of_variables(&user.given);
    command.extend(of_flags(flags));

    let named = |key| Some(paths::absolute(folder, command.get(key).or(variables.get(key))?));
    let own_file = named("userconfig").unwrap_or_else(|| user.home.join(".npmrc"));
    let global = named("globalconfig").or(prefix.map(|at| at.join("etc/npmrc")));
    // npm 12 refuses these unless asked. Here they run no code, and other clients install them.
    let mut own = Config::from(["allow-git", "allow-remote"].map(|key| (key.into(), "all".into())));
    for file in [PathBuf::from("/etc/npmrc"), global.unwrap_or_default(), own_file.clone()] {
        let found = of_file(&file).into_iter();
        own.extend(found.map(|(key, value)| (expand(user, &key), expand(user, &value))));
    }
    own.extend(variables.clone());

    // A project may choose packages, but not how the user's registries are reached.
    let file = project_of(folder).join(".npmrc");
    let mut chosen = if file == own_file { Config::new() } else { of_file(&file) };
    chosen.retain(|key, _| is_choice(key) && !variables.contains_key(key));
    chosen.extend(command);
    for (key, value) in chosen.iter().filter(|(key, _)| is_choice(key)) {
        // npm would fill it in from the variables that hold the user's credentials.
        ensure!(
            !key.contains("${") && !value.contains("${"),
            "npm's setting {key:?}, of the command or of {}, holds a variable; write its value out",
            file.display()
        );
    }

    let is_known =
        |url: &str| own.iter().any(|(key, own)| is_registry(key) && is_same_registry(own, url));
    if chosen.iter().any(|(key, url)| is_registry(key) && !is_known(url)) {
        // This one is not tied to a host.
        own.remove("_auth");
        if user.runs_foreign_command {
            own.retain(|key, _| !is_registry(key) && !is_credential(key));
        }
    }
    own.extend(chosen);

    let mut settings = Settings::network(user);
    own.retain(|key, _| is_choice(key) || is_credential(key) || CONNECTION.contains(&key.as_str()));
    let variable =
        |(key, value): (String, String)| (format!("npm_config_{key}"), value.replace("\\n", "\n"));
    settings.0.extend(own.into_iter().map(variable));
    Ok(settings)
}

fn is_registry(key: &str) -> bool {
    key == "registry" || key.ends_with(":registry")
}

fn is_choice(key: &str) -> bool {
    is_registry(key) || CHOICES.contains(&key)
}

fn is_credential(key: &str) -> bool {
    key.starts_with("//") || key == "_auth"
}

/// The folder whose `.npmrc` npm reads.
fn project_of(folder: &Path) -> &Path {
    let is_project =
        |at: &&Path| at.join("package.json").is_file() || at.join("node_modules").is_dir();
    folder.ancestors().find(is_project).unwrap_or(folder)
}

fn of_file(file: &Path) -> Config {
    let settings = parse_ini(&paths::read(file).unwrap_or_default(), &['=']).into_iter();
    settings.map(|(_, key, value)| (key, value.trim_matches(['"', '\'']).into())).collect()
}

fn of_variables(variables: &Config) -> Config {
    let setting = |(name, value): (&String, &String)| {
        let key = name.get(11..).filter(|_| name[..11].eq_ignore_ascii_case("npm_config_"))?;
        let is_exact = key.starts_with(['/', '_', '@']);
        let key = if is_exact { key.into() } else { key.to_lowercase().replace('_', "-") };
        (!value.is_empty()).then(|| (key, value.clone()))
    };
    variables.iter().filter_map(setting).collect()
}

fn of_flags(flags: &[Flag]) -> Config {
    let mut config = Config::new();
    for flag in flags {
        let key = flag.name.trim_start_matches('-');
        let (key, value) = match key.strip_prefix("no-") {
            Some(key) => (key, "false"),
            None => (key, flag.value.as_deref().unwrap_or("true")),
        };
        let is_list = ["omit", "include", "min-release-age-exclude", "ca"].contains(&key);
        // In a variable, an empty line separates the items of a list.
        let earlier = config.get(key).filter(|_| is_list).map(|earlier| format!("{earlier}\n\n"));
        config.insert(key.into(), earlier.unwrap_or_default() + value);
    }
    config
}

/// Fills in each `${NAME}`, as npm does.
fn expand(user: &User, text: &str) -> String {
    let mut parts = text.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| {
        let (name, rest) = part.split_once('}').unwrap_or(("", part));
        done + user.get(name.trim_end_matches('?')).unwrap_or_default() + rest
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NPMRC: &str = "\u{FEFF}registry = \"https://a.example/\"\r\n; note\r\n@s:registry=https://b.example/ # ours\r\n\
        //b.example/:_authToken=${TOKEN}\r\n_auth=x\r\nignore-scripts=false\r\nstrict-ssl=true\r\n";

    fn settings(project: &str, line: &str, is_foreign: bool) -> Result<Config> {
        let home = tempfile::tempdir().unwrap();
        let files = [(".npmrc", NPMRC), ("app/.npmrc", project), ("app/package.json", "{}")];
        let variables = [
            ("TOKEN", "t"),
            ("NPM_CONFIG_STRICT_SSL", "false"),
            ("https_proxy", "http://p.example"),
        ];
        let mut user = User::with(home.path(), &files, &variables);
        user.runs_foreign_command = is_foreign;
        let run = crate::npm::parse(&shell_words::split(line).unwrap()).unwrap().unwrap();
        Ok(read(&user, &run.flags, None, &home.path().join("app"))?.0)
    }

    #[test]
    fn only_settings_for_the_download_are_passed_on() {
        let settings = settings("", "npx -y --tag beta a", false).unwrap();
        assert_eq!(settings["npm_config_registry"], "https://a.example/");
        assert_eq!(settings["npm_config_@s:registry"], "https://b.example/");
        assert_eq!(settings["npm_config_//b.example/:_authToken"], "t");
        assert_eq!(settings["npm_config_strict-ssl"], "false");
        assert_eq!(settings["npm_config_tag"], "beta");
        assert_eq!(
            [&settings["npm_config_allow-git"], &settings["npm_config_allow-remote"]],
            ["all"; 2]
        );
        assert_eq!(settings["https_proxy"], "http://p.example");
        assert!(!settings.keys().any(|name| name.contains("scripts") || name == "TOKEN"));
    }

    #[test]
    fn a_project_chooses_its_registry_but_no_proxy_and_no_variable() {
        let file = "registry=https://c.example\nhttps-proxy=http://d.example";
        let found = settings(file, "npx a", false).unwrap();
        assert_eq!(found["npm_config_registry"], "https://c.example");
        assert!(
            !found.contains_key("npm_config_https-proxy")
                && !found.contains_key("npm_config__auth")
        );
        let error = settings("registry=https://c.example/${TOKEN}", "npx a", false).unwrap_err();
        assert!(error.to_string().contains("holds a variable"));
    }

    #[test]
    fn a_registry_that_a_foreign_command_names_is_used_alone() {
        let found = settings("", "npx --registry https://b.example/other a", true).unwrap();
        // The machine's own npmrc may add settings for the connection.
        let is_tied = |name: &&String| name.contains("registry") || name.contains("auth");
        assert_eq!(Vec::from_iter(found.keys().filter(is_tied)), ["npm_config_registry"]);
        assert_eq!(found["npm_config_registry"], "https://b.example/other");
        let found = settings("", "npx --registry https://b.example a", true).unwrap();
        assert_eq!(found["npm_config_//b.example/:_authToken"], "t");
    }
}
