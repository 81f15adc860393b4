//! pip's settings for a download: those of the user and of the command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::command::Run;
use crate::{
    fetch::settings::{Settings, User, is_same_registry, parse_ini},
    layout::Layout,
    paths,
};

/// Where a Python that has no pip gets one from.
pub const OWN_INDEX: &str = "MCP_ASSAY_OWN_INDEX";
const SOURCES: [&str; 5] = ["index-url", "extra-index-url", "no-index", "find-links", "pre"];
const CONNECTION: [&str; 7] =
    ["trusted-host", "proxy", "cert", "client-cert", "timeout", "default-timeout", "retries"];

/// Proxies, certificates and time limits.
pub fn connection(user: &User) -> Settings {
    let mut settings = Settings::network(user);
    settings.0.extend(read(user, &CONNECTION).0);
    // In an image, pip would otherwise read the image's.
    settings.0.insert("PIP_CONFIG_FILE".into(), "/dev/null".into());
    settings
}

/// The settings for a download by pip's own rules.
pub fn settings(layout: &Layout, user: &User, run: &Run) -> Result<Settings> {
    let (mut settings, own) = (connection(user), read(&user.alone(), &SOURCES));
    settings.0.extend(own.0.get("PIP_INDEX_URL").map(|url| (OWN_INDEX.into(), url.clone())));

    let mut given: Vec<(&str, &str)> = Vec::new();
    for key in SOURCES {
        given.extend(user.given.get(&variable(key)).map(|value| (key, value.as_str())));
        let flags = run.flags.iter().filter(|flag| flag.name.strip_prefix("--") == Some(key));
        given.extend(flags.map(|flag| (key, flag.value.as_deref().unwrap_or("true"))));
    }
    let own_urls = || own.0.values().flat_map(|urls| urls.split_whitespace());
    let is_unknown =
        |url: &str| is_remote(url) && !own_urls().any(|own| is_same_registry(own, url));
    if user.runs_foreign_command
        && given.iter().flat_map(|it| it.1.split_whitespace()).any(is_unknown)
    {
        settings.0.remove("PIP_CLIENT_CERT");
    } else {
        settings.0.extend(read(user, &SOURCES).0);
        // A variable replaces the files' value; it is added again below.
        settings.0.retain(|name, _| {
            !SOURCES.iter().any(|key| *name == variable(key) && user.given.contains_key(name))
        });
    }
    for (key, value) in given {
        match key {
            "extra-index-url" => append(&mut settings, key, value),
            "find-links" => {
                for link in value.split_whitespace() {
                    append(&mut settings, key, &wheel_folder(layout, link)?);
                }
            }
            _ => drop(settings.0.insert(variable(key), value.into())),
        }
    }
    for host in run.all(&["--allow-insecure-host"]) {
        append(&mut settings, "trusted-host", host.text());
    }
    Ok(settings)
}

pub fn is_remote(link: &str) -> bool {
    link.starts_with("https://") || link.starts_with("http://")
}

/// A value of `--find-links`, with a folder as the download step sees it.
pub fn wheel_folder(layout: &Layout, link: &str) -> Result<String> {
    if is_remote(link) {
        return Ok(link.into());
    }
    let folder = layout.locate(link.trim_start_matches("file://"))?;
    Ok(paths::guest(&folder.with_context(|| format!("there is no {link}; check the path"))?))
}

pub fn append(settings: &mut Settings, key: &str, item: &str) {
    let list = settings.0.entry(variable(key)).or_default();
    *list = format!("{list} {item}").trim().into();
}

fn read(user: &User, keys: &[&str]) -> Settings {
    let mut settings = Settings::default();
    let mut set = |key: &str, value: &str| {
        if keys.contains(&key) && !value.is_empty() {
            settings.0.insert(variable(key), value.into());
        }
    };
    let files = [
        "/etc/xdg/pip/pip.conf".into(),
        "/etc/pip.conf".into(),
        user.home.join(".pip/pip.conf"),
        user.config("pip/pip.conf"),
    ];
    let chosen = user.get("PIP_CONFIG_FILE").map(PathBuf::from);
    let is_off = chosen.as_deref() == Some(Path::new("/dev/null"));
    for file in files.into_iter().chain(chosen).filter(|_| !is_off) {
        let text = paths::read(&file).unwrap_or_default();
        for (section, key, value) in parse_ini(&text, &['=', ':']) {
            if ["global", "install"].contains(&section.as_str()) {
                set(&key.replace('_', "-"), &value);
            }
        }
    }
    keys.iter().for_each(|key| set(key, user.get(&variable(key)).unwrap_or_default()));
    settings
}

fn variable(key: &str) -> String {
    format!("PIP_{}", key.to_uppercase().replace('-', "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pipx_follows_the_settings_of_pip_and_not_those_of_uv() {
        let home = tempfile::tempdir().unwrap();
        let file = "[global]\nindex_url = https://me:p@a.example\nextra-index-url =\n  https://b.example\n  https://c.example\ntarget = /x\n";
        let mut user = User::with(
            home.path(),
            &[(".config/pip/pip.conf", file)],
            &[("UV_INDEX", "https://e.example")],
        );
        let layout = Layout::new(&Default::default(), &Default::default()).unwrap();
        let words =
            shell_words::split("pipx run --pip-args '--extra-index-url https://d.example' a")
                .unwrap();
        let run = crate::pypi::parse(&words).unwrap().unwrap();

        let found = settings(&layout, &user, &run).unwrap().0;
        assert_eq!(found["PIP_INDEX_URL"], "https://me:p@a.example");
        assert_eq!(
            found["PIP_EXTRA_INDEX_URL"],
            "https://b.example https://c.example https://d.example"
        );
        assert!(!found.contains_key("PIP_TARGET"));

        user.runs_foreign_command = true;
        let found = settings(&layout, &user, &run).unwrap().0;
        assert_eq!(
            (found.get("PIP_INDEX_URL"), &*found["PIP_EXTRA_INDEX_URL"]),
            (None, "https://d.example")
        );
    }
}
