//! `spin.toml`: an application, of whose components one serves MCP.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use mcp_assay_types::Runtime;
use serde::Deserialize;
use serde_json::Value;

use crate::{Folder, Grant, Hosts, Policy, Scope, Setting, line_of};

/// The component that serves MCP, with what it is granted.
pub struct App {
    pub name: String,
    pub version: Option<String>,
    pub source: Source,
    /// The path of its endpoint, unless it takes every path.
    pub route: Option<String>,
    pub files: Vec<Files>,
    pub exclude_files: Vec<String>,
    pub policy: Policy,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "a path, or a table with a `url` or a `package`")]
pub enum Source {
    Path(String),
    Package { registry: Option<String>, package: String, version: String },
    Url { url: String },
}

/// Files of the application that are copied in for the component.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "a pattern, or a table with `source` and `destination`")]
pub enum Files {
    Pattern(String),
    Placed { source: String, destination: String },
}

#[derive(Deserialize)]
struct Manifest {
    application: Details,
    #[serde(default)]
    variables: BTreeMap<String, Variable>,
    #[serde(default)]
    trigger: Triggers,
    #[serde(default)]
    component: BTreeMap<String, Component>,
}

#[derive(Deserialize)]
struct Details {
    name: String,
    version: Option<String>,
}

#[derive(Deserialize)]
struct Variable {
    default: Option<String>,
    #[serde(default)]
    secret: bool,
}

#[derive(Default, Deserialize)]
struct Triggers {
    #[serde(default)]
    http: Vec<Trigger>,
}

#[derive(Deserialize)]
struct Trigger {
    /// A table for a route that only other components can call.
    route: Value,
    component: Option<Target>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a component's name, or a table with its `source`")]
enum Target {
    Named(String),
    Inline(Box<Component>),
}

#[derive(Deserialize)]
struct Component {
    source: Source,
    #[serde(default)]
    variables: BTreeMap<String, String>,
    #[serde(default)]
    environment: BTreeMap<String, String>,
    #[serde(default)]
    files: Vec<Files>,
    #[serde(default)]
    exclude_files: Vec<String>,
    #[serde(default)]
    allowed_outbound_hosts: Vec<String>,
    /// The older key, which Spin still honours.
    #[serde(default)]
    allowed_http_hosts: Vec<String>,
}

impl App {
    /// `path` chooses the component, if several have routes.
    pub fn parse(text: &str, name: &str, path: Option<&str>) -> Result<Self> {
        let outline: Value = mcp_assay_files::parse_toml(text, name)?;
        ensure!(
            outline["spin_manifest_version"] == 2,
            "{name}: spin_manifest_version must be 2; `spin doctor` upgrades an older manifest"
        );
        let manifest: Manifest = mcp_assay_files::parse_toml(text, name)?;
        let (route, target) = manifest.endpoint(path).with_context(|| name.to_owned())?;
        let (component, start) = match target {
            Target::Inline(component) => (&**component, line_of(text, 1, route)),
            Target::Named(id) => (
                manifest
                    .component
                    .get(id)
                    .with_context(|| format!("{name}: there is no component {id:?}"))?,
                line_of(text, 1, &format!("component.{id}")),
            ),
        };
        let route = route.strip_suffix("/...").map_or(route.into(), |prefix| match prefix {
            prefix if prefix.is_empty() || prefix.ends_with("/mcp") => prefix.to_owned(),
            prefix => format!("{prefix}/mcp"),
        });
        Ok(Self {
            source: component.source.clone(),
            route: Some(route).filter(|route| !route.is_empty()),
            files: component.files.clone(),
            exclude_files: component.exclude_files.clone(),
            policy: manifest.policy(component, name, |value| line_of(text, start, value)),
            name: manifest.application.name,
            version: manifest.application.version,
        })
    }
}

impl Manifest {
    fn endpoint(&self, path: Option<&str>) -> Result<(&str, &Target)> {
        let triggers = self.trigger.http.iter();
        let routes = triggers.filter_map(|it| Some((it.route.as_str()?, it.component.as_ref()?)));
        let routes = Vec::from_iter(routes);
        if let ([only], None) = (&routes[..], path) {
            return Ok(*only);
        }
        ensure!(!routes.is_empty(), "no component has an HTTP route, so none is an MCP server");
        // As in Spin, the most exact route wins.
        let serving = |path: &str| {
            let takes = |route: &str| match route.strip_suffix("/...") {
                Some(prefix) => format!("{path}/").starts_with(&format!("{prefix}/")),
                None => route == path,
            };
            let exactness =
                |route: &str| (route.trim_end_matches("/...").len(), !route.ends_with("..."));
            routes.iter().filter(|it| takes(it.0)).max_by_key(|it| exactness(it.0)).copied()
        };
        let named = Vec::from_iter(routes.iter().filter(|it| it.0.contains("mcp")));
        let usual = named.iter().any(|it| it.0.trim_end_matches("/...") == "/mcp");
        let chosen = match (path, &named[..]) {
            (Some(path), _) => serving(path),
            (None, [only]) => Some(**only),
            (None, _) => serving("/mcp").filter(|_| usual || named.is_empty()),
        };
        match chosen {
            Some(endpoint) => Ok(endpoint),
            None => bail!(
                "its routes are {:?}; give the path of the MCP endpoint with --http-path",
                Vec::from_iter(routes.iter().map(|it| it.0))
            ),
        }
    }

    fn policy(&self, component: &Component, file: &str, line: impl Fn(&str) -> u32) -> Policy {
        let mut policy = Policy::new(file, Runtime::Spin);
        let grant = |value: &str, scope| Grant { line: line(value), text: value.into(), scope };
        for host in component.allowed_outbound_hosts.iter().chain(&component.allowed_http_hosts) {
            let hosts = match self.fill(host) {
                _ if host == "insecure:allow-all" => Hosts::parse("*"),
                Some(host) => Hosts::parse(&host),
                None => Hosts::parse(host),
            };
            policy.grants.push(grant(host, Scope::Hosts(hosts)));
        }
        for files in &component.files {
            let (source, destination) = match files {
                Files::Pattern(pattern) => (pattern, pattern),
                Files::Placed { source, destination } => (source, destination),
            };
            let mut folder = Folder::new(source, destination, false);
            folder.is_own = !source.starts_with(['/', '~']) && !source.contains("..");
            policy.grants.push(grant(source, Scope::Folder(folder)));
        }
        let variables =
            component.variables.iter().map(|(name, it)| (name, name.to_uppercase(), self.fill(it)));
        let environment =
            component.environment.iter().map(|(name, it)| (name, name.clone(), Some(it.clone())));
        for (written, name, value) in variables.chain(environment) {
            policy.grants.push(grant(written, Scope::Variable));
            policy.settings.push(Setting { name, value });
        }
        policy
    }

    /// A template with the defaults of its variables; `None` if one is secret or has no default.
    fn fill(&self, template: &str) -> Option<String> {
        let mut pieces = template.split("{{");
        let start = pieces.next()?.to_owned();
        pieces.try_fold(start, |filled, piece| {
            let (name, rest) = piece.split_once("}}")?;
            let variable = self.variables.get(name.trim()).filter(|it| !it.secret)?;
            Some(filled + variable.default.as_ref()? + rest)
        })
    }
}
