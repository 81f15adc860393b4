//! Reads an audited package: its files, dependencies, advisories and provenance.
//!
//! Nothing here runs the package's code, and nothing leaves the machine unless [`Lookups`] asks.

mod archive;
mod bundle;
mod dependencies;
mod folder;
#[doc(hidden)]
pub mod fuzz;
pub mod http;
mod identity;
mod open;
mod osv;
mod provenance;
mod records;
mod surface;
mod tree;
mod wasm;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use mcp_assay_types::{Omission, Surface, package_url};
use serde_json::{Value, json};
use url::Url;

pub use crate::{bundle::unpack_bundle, identity::Identity, osv::OSV_API};
use crate::{dependencies::Dependency, osv::Advisory, provenance::Provenance, tree::Tree};

/// Where a package is.
#[derive(Clone, Debug)]
pub enum Source {
    /// A folder, an archive, an `.mcpb` bundle, a `.wasm` or source file, or a saved listing.
    Path(PathBuf),
    Installed(Installed),
    Wasm {
        name: String,
        bytes: Vec<u8>,
    },
}

/// A package that is about to be run. What is `None` is read from its manifest.
#[derive(Clone, Debug, Default)]
pub struct Installed {
    /// The package's folder, or the `site-packages` that holds it.
    pub root: PathBuf,
    /// The file that starts the server, relative to `root`.
    pub entry: Option<String>,
    pub name: Option<String>,
    pub version: Option<String>,
    pub ecosystem: Option<String>,
    pub digest: Option<String>,
    /// `node_modules` and `site-packages` folders.
    pub dependency_dirs: Vec<PathBuf>,
}

/// What to look up outside the package. The default is nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Lookups {
    /// An OSV API to ask, such as [`OSV_API`].
    pub osv: Option<Url>,
    /// Offline copies of the OSV database: zip files, records, or folders of either.
    pub osv_databases: Vec<PathBuf>,
    /// Whether to ask the package's registry.
    pub provenance: bool,
    /// Replaces the registry that npm or pip is set up to use.
    pub registry: Option<Url>,
}

/// An opened package.
#[derive(Default)]
pub struct Package {
    tree: Tree,
    identity: Identity,
    dependencies: Vec<Dependency>,
    surface: Option<Surface>,
    wasm: Option<wasm::Imports>,
    advisories: Option<Vec<Advisory>>,
    provenance: Option<Provenance>,
    gaps: Vec<Omission>,
}

impl Package {
    /// Lists the files and reads the manifests. It blocks.
    pub fn open(source: &Source) -> anyhow::Result<Self> {
        match source {
            Source::Path(path) => open::path(path),
            Source::Installed(installed) => open::installed(installed),
            Source::Wasm { name, bytes } => open::wasm(name, bytes.clone()),
        }
    }

    /// Makes the look-ups. One that fails becomes a gap.
    pub async fn look_up(&mut self, lookups: &Lookups) {
        // One from elsewhere only shares its name with what a registry has.
        let published = self.dependencies.iter().filter(|it| !it.outside_registry).cloned();
        let asked: Arc<[Dependency]> =
            Dependency::own(&self.identity).into_iter().chain(published).collect();
        let (advisories, provenance) = tokio::join!(
            osv::look_up(asked, lookups),
            provenance::look_up(&self.identity, lookups)
        );
        if let Some(found) = advisories {
            self.advisories = Some(found.advisories);
            self.gaps.extend(found.failures.into_iter().map(|reason| {
                Omission::new("advisories-unavailable", reason).of_check("vulnerable-dependency")
            }));
            self.gaps.extend(dependencies::unreadable(&self.tree));
        }
        match provenance {
            Ok(provenance) => self.provenance = provenance,
            Err(error) => self.gaps.push(
                Omission::new(
                    "provenance-unavailable",
                    format!("The registry look-up failed: {error:#}. Try again, or name another with --registry."),
                )
                .of_check("provenance"),
            ),
        }
    }

    /// The package's own files with their sizes, sorted by path.
    pub fn files(&self) -> Vec<(String, u64)> {
        self.tree.own_files()
    }

    /// One of [`Self::files`].
    pub fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.tree.read_own(path)
    }

    /// What is known on one of the topics that the plugin contract names.
    pub fn describe(&self, topic: &str) -> Result<Value, String> {
        Ok(match topic {
            "identity" => json!(self.identity),
            "dependencies" => json!(self.dependencies),
            "advisories" => json!(self.advisories),
            "provenance" => json!(self.provenance),
            "wasm" => json!(self.wasm),
            "skipped" => json!({"paths": self.tree.aside, "links": self.tree.links}),
            _ => {
                return Err(format!(
                    "no topic `{topic}`: use identity, dependencies, advisories, provenance, wasm, source or skipped"
                ));
            }
        })
    }

    /// The versions in which it depends on `name`.
    pub fn versions_of(&self, ecosystem: &str, name: &str) -> impl Iterator<Item = &str> {
        let named =
            self.dependencies.iter().filter(move |it| it.ecosystem == ecosystem && it.name == name);
        named.filter_map(|dependency| dependency.version.as_deref())
    }

    /// What it needs to run, each as `NAME@VERSION`, or as `NAME` if no version is known.
    pub fn runtime_dependencies(&self) -> Vec<String> {
        let needed = self.dependencies.iter().filter(|it| !it.dev && !it.own);
        let named = |Dependency { name, version, .. }: &Dependency| match version {
            Some(version) => format!("{name}@{version}"),
            None => name.clone(),
        };
        needed.map(named).collect()
    }

    /// The package URLs of the dependencies that it runs with.
    pub fn dependency_urls(&self) -> Vec<String> {
        let url = |it: &Dependency| {
            let ecosystem = if it.outside_registry { "" } else { &it.ecosystem };
            package_url(ecosystem, &it.name, it.version.as_deref())
        };
        Vec::from_iter(BTreeSet::from_iter(self.dependencies.iter().filter(|it| !it.dev).map(url)))
    }

    /// What could not be read or looked up.
    pub fn gaps(&self) -> &[Omission] {
        &self.gaps
    }

    /// The tools of a saved listing, or those that a bundle's manifest declares.
    pub fn saved_surface(&self) -> Option<Surface> {
        self.surface.clone()
    }

    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// When this version was published, if its registry was asked and said so.
    pub fn published_at(&self) -> Option<String> {
        self.provenance.as_ref()?.published_at.clone()
    }
}
