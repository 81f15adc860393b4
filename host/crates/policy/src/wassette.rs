//! Wassette's `policy.yaml`.

use anyhow::{Result, ensure};
use mcp_assay_types::Runtime;
use serde::{Deserialize, de::IgnoredAny};

use crate::{Folder, Grant, Hosts, Policy, Scope, Setting, line_of};

#[derive(Deserialize)]
struct Document {
    permissions: Option<Permissions>,
}

/// A misspelt section would make the policy look tighter than it was meant.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Permissions {
    storage: Option<Section<Storage>>,
    network: Option<Section<Network>>,
    environment: Option<Section<Variable>>,
    #[serde(rename = "runtime")]
    _runtime: Option<IgnoredAny>,
    #[serde(rename = "resources")]
    _resources: Option<IgnoredAny>,
    #[serde(rename = "ipc")]
    _ipc: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section<T> {
    allow: Option<Vec<T>>,
    deny: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
struct Storage {
    uri: String,
    access: Vec<Access>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Access {
    Read,
    Write,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Network {
    #[serde(alias = "cidr")]
    host: Option<String>,
    /// Stands for Wassette's own list of well-known public hosts.
    #[serde(default)]
    defaults: bool,
}

#[derive(Deserialize)]
struct Variable {
    key: String,
}

pub fn parse(text: &str, name: &str) -> Result<Policy> {
    let Document { permissions } = crate::parse(text, name)?;
    let Permissions { storage, network, environment, .. } = permissions.unwrap_or_default();
    let mut policy = Policy::new(name, Runtime::Wassette);
    let mut denies = false;
    let grant =
        |value: &str, scope| Grant { line: line_of(text, 1, value), text: value.into(), scope };

    for Storage { uri, access } in allowed(storage, &mut denies) {
        let path = uri.strip_prefix("fs://");
        let line = line_of(text, 1, &uri);
        ensure!(
            path.is_some(),
            "{name}:{line}: a folder's uri starts with fs://, as in fs:///data"
        );
        let path = path.unwrap_or_default();
        let folder = Folder::new(path, path, access.contains(&Access::Write));
        policy.grants.push(grant(&uri, Scope::Folder(folder)));
    }
    for Network { host, defaults } in allowed(network, &mut denies) {
        policy.grants.extend(host.map(|host| grant(&host, Scope::Hosts(Hosts::parse(&host)))));
        policy.grants.extend(defaults.then(|| grant("defaults", Scope::Hosts(Hosts::Public))));
    }
    for Variable { key } in allowed(environment, &mut denies) {
        policy.grants.push(grant(&key, Scope::Variable));
        policy.settings.push(Setting { name: key, value: None });
    }
    policy.notes.extend(denies.then(|| {
        format!(
            "The `deny` lists of {name} were not counted, since not every Wassette enforces them."
        )
    }));
    Ok(policy)
}

fn allowed<T>(section: Option<Section<T>>, denies: &mut bool) -> Vec<T> {
    let Some(Section { allow, deny }) = section else { return Vec::new() };
    *denies |= deny.is_some_and(|entries| !entries.is_empty());
    allow.unwrap_or_default()
}
