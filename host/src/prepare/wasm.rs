//! Plans for Wasm servers: a file, a Spin application, or a package in a registry.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use mcp_assay_oci::{PackageName, Reference};
use mcp_assay_package::Source;
use mcp_assay_policy::spin;
use mcp_assay_sandbox::Limits;
use mcp_assay_types::Target;

use super::{
    Prepared,
    grants::Granted,
    package::relative,
    sandboxed::{compile, launch},
};
use crate::{AuditOptions, subject::is_spin_manifest};

const MAX_WASM_BYTES: u64 = 512 << 20;

/// A server's Wasm file, wherever it came from.
#[derive(Default)]
struct Found {
    bytes: Vec<u8>,
    file_name: String,
    /// What its origin says of it.
    target: Target,
    notices: Vec<String>,
}

pub async fn plan(options: &AuditOptions, path: &Path, args: &[String]) -> Result<Prepared> {
    let (file, shown) = (options.cwd.join(path), path.display().to_string());
    let mut options = options.clone();
    let (found, granted) = if is_spin_manifest(&shown) {
        application(&options, &file, &shown).await?
    } else {
        let granted = Granted::read(&options, &shown)?;
        (find(&options, &file, &shown).await?, granted)
    };
    (options.progress)("Compiling the server");
    let (engine, bytes) =
        compile(found.bytes.into()).await.with_context(|| format!("cannot audit {shown}"))?;
    granted.iter().for_each(|granted| granted.give(&mut options));
    let command = [&[shown], args].concat();
    let mut launch = launch(&options, command.clone(), engine.as_ref(), true).await?;
    launch.notices.extend(found.notices);

    let mut prepared = Prepared::default();
    prepared.setup.target = found.target;
    prepared.name("wasm", command);
    prepared = prepared.confine(&options, engine, launch, Limits::default()).await?;
    if let Some(granted) = granted {
        granted.record(&mut prepared, &bytes);
    }
    prepared.source = Some(Source::Wasm { name: found.file_name, bytes });
    Ok(prepared)
}

async fn find(options: &AuditOptions, file: &Path, shown: &str) -> Result<Found> {
    let pulled = match PackageName::parse(shown).filter(|_| !file.exists()) {
        Some(package) => from_package(options, &package, None).await,
        None if Reference::is_meant(shown) => from_registry(options, &shown.parse()?).await,
        None => return from_file(options, file, shown),
    };
    pulled.with_context(|| format!("cannot pull {shown}"))
}

fn from_file(options: &AuditOptions, file: &Path, shown: &str) -> Result<Found> {
    let read = || {
        let found = file.metadata()?;
        ensure!(
            found.is_file() && found.len() <= MAX_WASM_BYTES,
            "it is not a file of up to {} MB",
            MAX_WASM_BYTES >> 20
        );
        Ok(std::fs::read(file)?)
    };
    let bytes =
        read().with_context(|| format!("cannot read {shown}; give the path of a .wasm file"))?;
    ensure!(
        bytes.starts_with(b"\0asm"),
        "{shown} is not a Wasm file. To audit a native server, put its command after `--`, as in: mcp-assay run -- node server.js"
    );
    let file_name = file.file_name().unwrap_or_default().to_string_lossy().into();
    let mut found = Found { bytes, file_name, ..Found::default() };
    found.target.root = file.parent().and_then(|folder| relative(folder, &options.cwd));
    Ok(found)
}

/// A registry is contacted from outside the sandbox, so a stranger does not get to choose one.
fn ensure_users_own(options: &AuditOptions) -> Result<()> {
    ensure!(
        options.confine_to.is_none(),
        "a project's file may not choose a registry to contact; name the server to `mcp-assay run`"
    );
    Ok(())
}

async fn from_package(
    options: &AuditOptions,
    package: &PackageName,
    registry: Option<&str>,
) -> Result<Found> {
    ensure_users_own(options)?;
    from_registry(options, &package.resolve(registry).await?).await
}

async fn from_registry(options: &AuditOptions, reference: &Reference) -> Result<Found> {
    ensure_users_own(options)?;
    (options.progress)(&format!("Pulling {reference}"));
    let server = mcp_assay_oci::pull_server(reference, MAX_WASM_BYTES).await?;
    let (name, pinned) = (reference.name(), server.pinned);
    let mut found =
        Found { bytes: server.wasm, file_name: format!("{name}.wasm"), ..Found::default() };
    found.target.name = Some(name.into());
    found.target.version = pinned.tag.clone().filter(|tag| tag != "latest");
    found.target.pinned_command = Some(pinned.to_string());
    // Its publisher wrote that policy, so it lowers no finding unless the user says so.
    found.notices.extend(server.policy.filter(|_| options.policy.is_none()).map(|policy| {
        let policy = crate::installed::short_path(&policy);
        format!(
            "It is published with a policy. To see what that lets through, add --policy {policy}"
        )
    }));
    Ok(found)
}

/// The component of a Spin application that serves MCP.
async fn application(
    options: &AuditOptions,
    manifest: &Path,
    shown: &str,
) -> Result<(Found, Option<Granted>)> {
    ensure!(options.policy.is_none(), "{shown} has its own grants; leave out --policy");
    let text = mcp_assay_files::read_text(manifest)?;
    let app = spin::App::parse(&text, shown, options.http_path.as_deref())?;
    let folder = manifest.parent().unwrap_or(manifest);
    let mut found = match &app.source {
        spin::Source::Path(source) => {
            let file = folder.join(source);
            ensure!(
                file.exists(),
                "{shown} names {source:?}, which is not there; run `spin build`"
            );
            from_file(options, &file, source)?
        }
        spin::Source::Package { registry, package, version } => {
            let name = format!("{package}@{version}");
            let package = PackageName::parse(&name).with_context(|| {
                format!("{shown}: {name:?} is no package with an exact version")
            })?;
            let found = from_package(options, &package, registry.as_deref()).await;
            found.with_context(|| format!("cannot pull {name}"))?
        }
        spin::Source::Url { .. } => bail!(
            "{shown} takes its component from a URL; download that, and audit the file with --policy {shown}"
        ),
    };
    (found.target.name, found.target.version) = (Some(app.name.clone()), app.version.clone());
    Ok((found, Some(Granted::of_application(app, folder)?)))
}
