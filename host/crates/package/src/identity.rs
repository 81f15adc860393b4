//! What a package says about itself.

use serde::Serialize;
use serde_json::Value;

use crate::{
    Installed,
    dependencies::{NPM, PYPI},
    tree::{Tree, is_python_metadata},
};

/// The `identity` topic.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Identity {
    pub name: Option<String>,
    pub version: Option<String>,
    /// `npm` or `PyPI`.
    pub ecosystem: Option<String>,
    pub digest: Option<String>,
    /// The file that starts the server, or the one file that was scanned.
    pub entry: Option<String>,
    /// The file that these facts come from.
    pub manifest: Option<String>,
    pub description: Option<String>,
    /// Where it says that its source is.
    pub repository: Option<String>,
    pub homepage: Option<String>,
    /// Whether it says that it is not for publishing.
    pub private: bool,
    /// Hexadecimal digests of the archive that it came in.
    #[serde(skip)]
    pub(crate) archive_digests: Vec<String>,
}

impl Identity {
    pub(crate) fn read(tree: &Tree) -> Self {
        let from = |path: &str, parse: fn(&str) -> Option<Self>| {
            Some(Self { manifest: Some(path.to_owned()), ..parse(&tree.text(path)?)? })
        };
        let metadata = tree.own.keys().find(|path| is_python_metadata(path));
        let bundle = from("manifest.json", bundle_manifest);
        let mut identity = from("package.json", package_json)
            .or_else(|| from("PKG-INFO", python_metadata))
            .or_else(|| from("pyproject.toml", pyproject))
            .or_else(|| from(metadata?, python_metadata))
            .or_else(|| bundle.clone())
            .unwrap_or_default();
        if let Some(bundle) = bundle {
            identity.entry = bundle.entry.or(identity.entry);
            identity.repository = identity.repository.or(bundle.repository);
        }
        identity.entry = identity.entry.as_deref().and_then(as_listed);
        identity
    }

    /// The installer knows better than the manifest.
    pub(crate) fn overlay(&mut self, installed: &Installed) {
        for (field, known) in [
            (&mut self.name, &installed.name),
            (&mut self.version, &installed.version),
            (&mut self.ecosystem, &installed.ecosystem),
            (&mut self.digest, &installed.digest),
            (&mut self.entry, &installed.entry),
        ] {
            *field = known.clone().or(field.take());
        }
        self.archive_digests.extend(self.digest.as_deref().and_then(integrity_in_hex));
        let of_wheel = self.digest.as_deref().and_then(|digest| digest.strip_prefix("sha256:"));
        self.archive_digests.extend(of_wheel.map(String::from));
    }
}

/// A manifest's path as the listing of files spells it.
pub(crate) fn as_listed(path: &str) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop().is_none() {
            parts.push(part);
        }
    }
    (!parts.is_empty()).then(|| parts.join("/"))
}

/// The digest in npm's `sha512-BASE64`.
pub(crate) fn integrity_in_hex(integrity: &str) -> Option<String> {
    use base64::prelude::*;
    let encoded = integrity.split_whitespace().find_map(|part| part.strip_prefix("sha512-"))?;
    Some(hex::encode(BASE64_STANDARD.decode(encoded).ok()?))
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// npm's `repository` field: an address, or an object that has one.
pub(crate) fn repository_of(manifest: &Value) -> Option<String> {
    text(&manifest["repository"]).or_else(|| text(&manifest["repository"]["url"]))
}

fn common_fields(manifest: &Value) -> Identity {
    let homepage = text(&manifest["homepage"]);
    Identity {
        name: text(&manifest["name"]),
        version: text(&manifest["version"]),
        description: text(&manifest["description"]),
        repository: repository_of(manifest).or(homepage.clone().filter(|url| is_forge(url))),
        homepage,
        ..Identity::default()
    }
}

fn package_json(source: &str) -> Option<Identity> {
    let manifest: Value = serde_json::from_str(source).ok()?;
    let bin = &manifest["bin"];
    let entry = text(bin)
        .or_else(|| text(bin.as_object()?.values().next()?))
        .or_else(|| text(&manifest["main"]));
    Some(Identity {
        ecosystem: Some(NPM.to_owned()),
        entry,
        private: manifest["private"] == true,
        ..common_fields(&manifest)
    })
}

fn bundle_manifest(source: &str) -> Option<Identity> {
    let manifest: Value = serde_json::from_str(source).ok()?;
    let server = manifest.get("server")?;
    Some(Identity { entry: text(&server["entry_point"]), ..common_fields(&manifest) })
}

fn pyproject(source: &str) -> Option<Identity> {
    let file: Value = toml::from_str(source).ok()?;
    let project = file.get("project").or_else(|| file.pointer("/tool/poetry"))?;
    let mut identity = Identity { ecosystem: Some(PYPI.to_owned()), ..common_fields(project) };
    for (label, url) in project["urls"].as_object().into_iter().flatten() {
        identity.note_link(label, url.as_str().unwrap_or_default());
    }
    Some(identity)
}

pub(crate) fn python_metadata(source: &str) -> Option<Identity> {
    let mut identity = Identity { ecosystem: Some(PYPI.to_owned()), ..Identity::default() };
    let headers = source.lines().take_while(|line| !line.is_empty());
    for (key, value) in headers.filter_map(|line| line.split_once(':')) {
        let value = value.trim();
        match key.to_ascii_lowercase().as_str() {
            "name" => identity.name = Some(value.to_owned()),
            "version" => identity.version = Some(value.to_owned()),
            "summary" => identity.description = Some(value.to_owned()),
            "home-page" => identity.note_link("homepage", value),
            "project-url" => {
                let (label, url) = value.split_once(',').unwrap_or(("", value));
                identity.note_link(label, url.trim());
            }
            _ => {}
        }
    }
    identity.name.is_some().then_some(identity)
}

impl Identity {
    fn note_link(&mut self, label: &str, url: &str) {
        let label = label.to_lowercase();
        if !url.contains("://") {
            return;
        }
        if ["source", "repo", "code"].iter().any(|word| label.contains(word)) {
            self.repository = Some(url.to_owned());
        } else if is_forge(url) {
            self.repository.get_or_insert_with(|| url.to_owned());
        }
        if label.starts_with("home") {
            self.homepage = Some(url.to_owned());
        }
    }
}

fn is_forge(url: &str) -> bool {
    ["://github.", "://gitlab.", "://bitbucket.", "://codeberg.", "://git."]
        .iter()
        .any(|forge| url.contains(forge))
}
