//! Turns a registry's `server.json` into a command.
//!
//! The server's publisher wrote the file. So it chooses a package and its registry and its arguments,
//! but never another flag of the launcher, a path on this machine or a variable's real value.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Origin, Target};

/// The empty folder that stands in for every path.
pub const DATA_FOLDER: &str = "data";
const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";
const MAX_DESCRIPTION: usize = 300;
const MADE_UP: &str = "example";
/// A flag whose name ends in one of these takes a value.
const VALUE_NOUNS: &str = "account config database db dir directory domain email endpoint file folder \
    host id key level mode name org organization password path port profile project ref region repo \
    repository root secret server string token transport uri url user workspace";

#[derive(Debug, PartialEq)]
pub enum Start {
    Command {
        words: Vec<String>,
        secrets: Vec<String>,
        plain: Vec<(String, String)>,
        is_exact: bool,
    },
    Url(String),
    Unsupported(String),
}

/// The newest version of each server seen so far.
#[derive(Default)]
pub struct Latest(BTreeMap<String, (Rank, Target)>);

/// Whether the registry calls it the latest, then the numbers of its version.
type Rank = (bool, Vec<u64>);

impl Latest {
    /// Takes a page, a list or one server, and returns whether it was any of these.
    pub fn add_all(&mut self, value: &Value) -> bool {
        match value.get("servers").unwrap_or(value) {
            Value::Array(entries) => {
                entries.iter().for_each(|entry| _ = self.add(entry));
                true
            }
            entry => self.add(entry),
        }
    }

    fn add(&mut self, entry: &Value) -> bool {
        let (server, official) = (entry.get("server").unwrap_or(entry), &entry["_meta"][OFFICIAL]);
        let is_server = entry.get("server").is_some()
            || server["packages"].is_array()
            || server["remotes"].is_array();
        let Some(name) = server["name"].as_str().filter(|_| is_server) else { return false };
        let version = server["version"].as_str();
        let numbers = version.unwrap_or_default().split(|letter: char| !letter.is_ascii_digit());
        let rank = (
            official["isLatest"] == true,
            numbers.filter_map(|number| number.parse().ok()).take(3).collect(),
        );
        if official["status"] != "deleted"
            && self.0.get(name).is_none_or(|(known, _)| *known <= rank)
        {
            let description = server["description"]
                .as_str()
                .map(|text| text.chars().take(MAX_DESCRIPTION).collect());
            let target = Target {
                name: name.into(),
                version: version.map(Into::into),
                description,
                origin: Origin::Registry(start(server)),
            };
            self.0.insert(name.into(), (rank, target));
        }
        true
    }

    pub fn into_targets(self) -> Vec<Target> {
        self.0.into_values().map(|(_, target)| target).collect()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn start(server: &Value) -> Start {
    let mut packages: Vec<&Value> = list(&server["packages"]).iter().collect();
    packages.sort_by_key(|package| {
        (package["registryType"] == "oci", package["transport"]["type"] != "stdio")
    });
    let mut refusal = None;
    for package in packages {
        match command(package) {
            Ok(start) => return start,
            Err(why) => refusal = refusal.or(Some(why)),
        }
    }
    let mut addresses = list(&server["remotes"]).iter().filter_map(|remote| remote["url"].as_str());
    match addresses.find(|address| is_hosted(address)) {
        Some(address) => Start::Url(address.into()),
        None => Start::Unsupported(
            refusal.unwrap_or("its entry has no package, and no fixed HTTPS address".into()),
        ),
    }
}

/// A publisher must not aim the auditor at its own machine or network.
fn is_hosted(address: &str) -> bool {
    let is_local = |name: &str| {
        !name.contains('.')
            || [".localhost", ".local", ".internal"].iter().any(|end| name.ends_with(end))
    };
    let url = url::Url::parse(address)
        .ok()
        .filter(|url| url.scheme() == "https" && !address.contains('{'));
    url.is_some_and(|url| url.domain().is_some_and(|name| !is_local(name.trim_end_matches('.'))))
}

fn command(package: &Value) -> Result<Start, String> {
    let text = |key| package[key].as_str().unwrap_or_default();
    let (kind, name, version) = (text("registryType"), text("identifier"), text("version"));
    let version = Some(version).filter(|version| !["", "latest"].contains(version));
    let with_version =
        |separator| version.map_or(name.into(), |version| format!("{name}{separator}{version}"));
    let is_archive = [".tgz", ".tar", ".gz", ".whl", ".zip"]
        .iter()
        .any(|end| with_version("").ends_with(end) || name.ends_with(end));
    let (launcher, spec, is_valid): (&[&str], _, _) = match kind {
        "npm" => {
            let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
            (
                &["npx", "-y"],
                with_version("@"),
                scoped.map_or(is_word(name, ""), |(scope, name)| {
                    is_word(scope, "") && is_word(name, "")
                }),
            )
        }
        "pypi" => (&["uvx"], with_version("=="), is_word(name, "")),
        "oci" if name.rsplit('/').next().is_some_and(|last| last.contains(':')) => {
            (&["docker", "run", "-i", "--rm"], name.into(), is_word(name, "/:@"))
        }
        "oci" => (&["docker", "run", "-i", "--rm"], with_version(":"), is_word(name, "/:")),
        _ => {
            return Err(format!(
                "its package is of the type `{kind}`; npm, pypi and oci packages can be started"
            ));
        }
    };
    if !is_valid || is_archive || !version.is_none_or(|version| is_word(version, "+!")) {
        return Err(format!("`{spec}` is not the name and version of a package in its registry"));
    }

    let mut words: Vec<String> = launcher.iter().map(|word| (*word).into()).collect();
    words.extend(from_registry(kind, spec, text("registryBaseUrl"))?);
    words.extend(list(&package["packageArguments"]).iter().flat_map(argument));
    let (mut secrets, mut plain) = (Vec::new(), Vec::new());
    for variable in list(&package["environmentVariables"]) {
        let Some(name) = variable["name"]
            .as_str()
            .filter(|name| is_word(name, "") && !["PATH", "HOME"].contains(name))
        else {
            continue;
        };
        let is_set = variable["isRequired"] == true || value_of(variable).is_some();
        if is_set && mcp_assay_launch::chooses_packages(name) {
            return Err(format!(
                "its variable {name} could make the launcher fetch another package"
            ));
        }
        if variable["isSecret"] == true {
            secrets.extend((variable["isRequired"] == true).then(|| name.to_owned()));
        } else {
            plain.extend(value_of(variable).map(|value| (name.to_owned(), value)));
        }
    }
    let is_exact = kind != "oci"
        && version.is_some_and(|version| {
            version.starts_with(|first: char| first.is_ascii_digit())
                && version.matches('.').count() >= 2
        });
    Ok(Start::Command { words, secrets, plain, is_exact })
}

/// The launcher's words for `spec` from the registry at `base`, or from the user's if that is empty.
fn from_registry(kind: &str, spec: String, base: &str) -> Result<Vec<String>, String> {
    if base.is_empty() {
        return Ok(vec![spec]);
    }
    let is_plain = |url: &url::Url| {
        let has_more = url.query().or(url.fragment()).or(url.password()).is_some();
        !has_more && url.username().is_empty() && !url.as_str().contains('$')
    };
    let url = url::Url::parse(base).ok().filter(|url| is_hosted(base) && is_plain(url));
    let url =
        url.ok_or("its registryBaseUrl is not a plain HTTPS address with a public host name")?;
    let base = url.as_str().trim_end_matches('/');
    Ok(match kind {
        "npm" => {
            // A scope's registry in the user's settings would outrank `--registry`.
            let scope =
                spec.split_once('/').map(|(scope, _)| format!("--{scope}:registry={base}/"));
            [format!("--registry={base}/")].into_iter().chain(scope).chain([spec]).collect()
        }
        "pypi" => {
            let path = if base.ends_with("simple") { "" } else { "/simple" };
            vec![format!("--default-index={base}{path}"), spec]
        }
        _ => {
            // An image's own host comes first, as it does for every client.
            let has_host =
                spec.split_once('/').is_some_and(|(first, _)| first.contains(['.', ':']));
            vec![if has_host { spec } else { format!("{}/{spec}", &base["https://".len()..]) }]
        }
    })
}

fn is_word(text: &str, also: &str) -> bool {
    let is_allowed = |letter: char| {
        letter.is_ascii_alphanumeric() || "._-".contains(letter) || also.contains(letter)
    };
    text.starts_with(|first: char| first.is_ascii_alphanumeric()) && text.chars().all(is_allowed)
}

fn argument(argument: &Value) -> Vec<String> {
    let value = value_of(argument);
    match argument["name"].as_str().filter(|_| argument["type"] == "named") {
        Some(flag) if !is_word(flag.trim_start_matches('-'), "") => Vec::new(),
        Some(flag) if argument["format"] == "boolean" => {
            Vec::from_iter(value.filter(|value| value != "false").map(|_| flag.into()))
        }
        Some(flag) if is_bare(flag, argument) => vec![flag.into()],
        Some(flag) => value.map_or(Vec::new(), |value| vec![flag.into(), value]),
        None => Vec::from_iter(value),
    }
}

/// Whether a flag stands alone, as `--stdio` does. The format cannot say so, except by saying
/// nothing of a value. One that is only described is the user's to add.
fn is_bare(flag: &str, argument: &Value) -> bool {
    let has = |key: &str| !argument[key].is_null();
    let is_described = ["value", "default", "choices", "valueHint", "format"].into_iter().any(has);
    let noun = flag.rsplit(['-', '_']).next().unwrap_or(flag).to_lowercase();
    !is_described
        && argument["isSecret"] != true
        && !VALUE_NOUNS.split(' ').any(|it| noun.ends_with(it))
        && (argument["isRequired"] == true || !has("description"))
}

/// The value that the entry gives, or a made-up one if it requires one.
fn value_of(input: &Value) -> Option<String> {
    let given = input["value"].as_str().or(input["default"].as_str());
    let mut value =
        match given.or(input["choices"][0].as_str().filter(|_| input["isRequired"] == true)) {
            Some(value) => value.to_owned(),
            None if input["isRequired"] == true => made_up(input),
            None => return None,
        };
    for (name, variable) in input["variables"].as_object().into_iter().flatten().take(20) {
        let filling = variable["default"].as_str().map_or_else(|| made_up(variable), String::from);
        value = value.replacen(&format!("{{{name}}}"), &filling, 1);
    }
    let is_address = url::Url::parse(&value).is_ok_and(|url| {
        url.scheme() != "file"
            && url.has_host()
            && !value.contains(['=', ',', ' '])
            && !value.contains("..")
            && value.matches("//").count() == 1
    });
    let could_be_path = value.contains(['/', '\\', '~', '$']) || value.contains("..");
    Some(match value.split_once('=') {
        _ if is_address || !could_be_path => value,
        Some((flag, _)) if is_word(flag.trim_start_matches('-'), "") => {
            format!("{flag}=./{DATA_FOLDER}")
        }
        _ => format!("./{DATA_FOLDER}"),
    })
}

fn made_up(input: &Value) -> String {
    let label = ["name", "valueHint"]
        .map(|key| input[key].as_str().unwrap_or_default())
        .concat()
        .to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| label.contains(word));
    match input["format"].as_str() {
        Some("number") => "1".into(),
        Some("boolean") => "true".into(),
        Some("filepath") => format!("./{DATA_FOLDER}"),
        _ if mentions(&["url", "uri", "endpoint"]) => "https://backend.example".into(),
        _ if mentions(&["host", "domain"]) => "backend.example".into(),
        _ if mentions(&["path", "dir", "folder", "root"]) => format!("./{DATA_FOLDER}"),
        _ => MADE_UP.into(),
    }
}

#[cfg(test)]
mod tests;
