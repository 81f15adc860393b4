//! hyper-mcp's configuration, which lists plugins with their grants.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use mcp_assay_types::Runtime;
use serde::Deserialize;

use crate::{Folder, Grant, Hosts, Policy, Scope, Setting, line_of};

#[derive(Deserialize)]
struct Config {
    plugins: BTreeMap<String, Plugin>,
}

#[derive(Deserialize)]
struct Plugin {
    #[serde(alias = "path")]
    url: String,
    runtime_config: Option<Limits>,
}

#[derive(Default, Deserialize)]
struct Limits {
    allowed_hosts: Option<Vec<String>>,
    allowed_paths: Option<Vec<String>>,
    env_vars: Option<BTreeMap<String, String>>,
}

/// The name of each plugin, with its reference, path or address.
pub fn plugins(text: &str, name: &str) -> Result<Vec<(String, String)>> {
    let Config { plugins } = crate::parse(text, name)?;
    Ok(plugins.into_iter().map(|(name, plugin)| (name, plugin.source().into())).collect())
}

impl Plugin {
    fn source(&self) -> &str {
        self.url.strip_prefix("file://").unwrap_or(&self.url)
    }
}

/// The last part of a path or reference, without its version or ending.
fn stem(source: &str) -> &str {
    let name = source.rsplit('/').next().unwrap_or_default();
    name.split([':', '@']).next().unwrap_or_default().trim_end_matches(".wasm")
}

pub(crate) fn parse(text: &str, name: &str, server: &str) -> Result<Policy> {
    let Config { plugins } = crate::parse(text, name)?;
    type Test<'a> = &'a dyn Fn(&str, &Plugin) -> bool;
    let tests: [Test; 3] = [
        &|_, plugin| plugin.source() == server,
        &|key, plugin| [key, stem(plugin.source())].contains(&stem(server)),
        &|_, _| plugins.len() == 1,
    ];
    let matching = tests.map(|test| Vec::from_iter(plugins.iter().filter(|it| test(it.0, it.1))));
    let chosen = matching.iter().find(|found| !found.is_empty()).map_or(&[][..], Vec::as_slice);
    let [(key, plugin)] = chosen else {
        bail!(
            "{name}: {} of its plugins is this server; name the server as that plugin's `url` does, \
             or give a file with that plugin alone",
            if chosen.is_empty() { "none" } else { "more than one" }
        );
    };

    let mut policy = Policy::new(name, Runtime::HyperMcp);
    let start = line_of(text, 1, key);
    let grant =
        |value: &str, scope| Grant { line: line_of(text, start, value), text: value.into(), scope };
    let Some(limits) = &plugin.runtime_config else { return Ok(policy) };
    for host in limits.allowed_hosts.iter().flatten() {
        policy.grants.push(grant(host, Scope::Hosts(Hosts::parse(host))));
    }
    for path in limits.allowed_paths.iter().flatten() {
        let is_windows = path.contains(';') || path.get(1..3) == Some(":\\");
        let sides = path.split_once(if is_windows { ';' } else { ':' });
        let (host, guest) =
            sides.map_or((&**path, ""), |(host, guest)| (host.trim(), guest.trim()));
        let folder = Folder::new(host, if guest.is_empty() { host } else { guest }, true);
        policy.grants.push(grant(path, Scope::Folder(folder)));
    }
    for (name, value) in limits.env_vars.iter().flatten() {
        policy.grants.push(grant(name, Scope::Variable));
        let value = Some(value.clone()).filter(|value| !value.contains("${"));
        policy.settings.push(Setting { name: name.clone(), value });
    }
    Ok(policy)
}
