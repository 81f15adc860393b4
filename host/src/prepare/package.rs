//! The audited package, as scanners see it.

use std::path::Path;

use anyhow::Result;
use mcp_assay_audit::Setup;
use mcp_assay_package::{Installed, Package, Source};
use mcp_assay_plugins::PackageView;
use mcp_assay_types::Omission;
use serde_json::Value;

use crate::{AuditOptions, Subject};

pub struct OpenPackage(pub Package);

impl OpenPackage {
    /// The Python SDK does so from its second major version on.
    pub fn binds_to_one_era(&self) -> bool {
        let major = |version: &str| version.split('.').next()?.parse::<u32>().ok();
        self.0.versions_of("PyPI", "mcp").filter_map(major).any(|major| major >= 2)
    }
}

/// Also writes what the package says of itself into `setup`.
pub async fn open(
    source: Option<Source>,
    options: &AuditOptions,
    setup: &mut Setup,
) -> Result<Option<OpenPackage>> {
    let Some(source) = source else { return Ok(None) };
    setup.target.root = match &source {
        Source::Path(path) | Source::Installed(Installed { root: path, .. }) => {
            let folder = if path.is_dir() { Some(&**path) } else { path.parent() };
            folder.and_then(|folder| relative(folder, &options.cwd))
        }
        Source::Wasm { .. } => setup.target.root.take(),
    };
    if matches!(&source, Source::Installed(installed) if installed.root.is_file()) {
        let reason = "Only the script was scanned, and no module beside it. To scan those too, put the server in a folder of its own.";
        setup.not_checked.push(Omission::new("lone-script", reason));
    }
    let mut package = match tokio::task::spawn_blocking(move || Package::open(&source)).await? {
        Ok(package) => package,
        Err(error) if matches!(options.subject, Subject::Files(_)) => return Err(error),
        // The server can still be probed.
        Err(error) => {
            setup.gaps.push(
                Omission::new(
                    "package-unreadable",
                    format!("The server's files were not scanned: {error:#}"),
                )
                .into(),
            );
            return Ok(None);
        }
    };
    package.look_up(&options.lookups).await;
    setup.gaps.extend(package.gaps().iter().cloned().map(Into::into));
    setup.dependencies = package.dependency_urls();

    let (target, identity) = (&mut setup.target, package.identity().clone());
    (target.name, target.version) =
        (identity.name.or(target.name.take()), identity.version.or(target.version.take()));
    target.ecosystem = identity.ecosystem;
    (target.digest, target.entry) = (identity.digest.or(target.digest.take()), identity.entry);
    target.published_at = package.published_at();
    Ok(Some(OpenPackage(package)))
}

/// `path` as seen from `base`, if it lies inside.
pub fn relative(path: &Path, base: &Path) -> Option<String> {
    let (path, base) = (path.canonicalize().ok()?, base.canonicalize().ok()?);
    let rest = path.strip_prefix(base).ok()?.to_str()?.replace('\\', "/");
    Some(if rest.is_empty() { ".".into() } else { rest })
}

impl PackageView for OpenPackage {
    fn files(&self) -> Vec<(String, u64)> {
        self.0.files()
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.0.read(path)
    }

    fn describe(&self, topic: &str) -> Result<Value, String> {
        self.0.describe(topic)
    }
}
