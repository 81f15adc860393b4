//! Gives a Wasm server the like of what its policy grants.
//!
//! A policy may be a stranger's, so it shows the server nothing of this machine: a granted folder
//! is a sample, and only a Spin application's own files are copied.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use glob::Pattern;
use mcp_assay_audit::policy::Applied;
use mcp_assay_policy::{
    Folder, Policy, Scope, Setting,
    spin::{App, Files},
};
use mcp_assay_sandbox::guest_path::{fits_host, is_system, normalise, of_host, within};
use mcp_assay_secrets::is_secret_name;
use mcp_assay_types::Runtime;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::Prepared;
use crate::{AuditOptions, Mount, scrubbing::secrets::scrub};

const MAX_COPIED_BYTES: u64 = 256 << 20;
const SAMPLE: (&str, &str) = ("notes.txt", "The review is on Friday.\n");
/// The decoy world has these already.
const PROVIDED: [&str; 2] = ["/tmp", "/var/tmp"];

pub struct Granted {
    policy: Policy,
    route: Option<String>,
    /// Holds each folder at the path that the server sees it at.
    scratch: TempDir,
    mounts: Vec<Mount>,
}

impl Granted {
    /// What `--policy` grants `server`, if it is given.
    pub fn read(options: &AuditOptions, server: &str) -> Result<Option<Self>> {
        let Some(path) = &options.policy else { return Ok(None) };
        let (file, shown) = (options.cwd.join(path), path.display().to_string());
        let text = mcp_assay_files::read_text(&file).context("cannot read the policy")?;
        let route = options.http_path.as_deref();
        let policy = Policy::parse(&text, &shown, server, route)?;
        Ok(Some(match policy.runtime {
            Runtime::Spin => Self::of_application(
                App::parse(&text, &shown, route)?,
                file.parent().unwrap_or(&file),
            )?,
            _ => Self::with_samples(policy)?,
        }))
    }

    fn with_samples(policy: Policy) -> Result<Self> {
        let scratch = tempfile::tempdir().context("cannot make a scratch folder; check TMPDIR")?;
        let mut granted = Self { policy, route: None, scratch, mounts: Vec::new() };
        // Each is staged at its path, which must not lead out of the scratch folder.
        if let Some(Folder { guest, .. }) =
            folders(&granted.policy).find(|it| !fits_host(&it.guest))
        {
            bail!("{}: Windows has no folder named {guest}; rename it", granted.policy.file);
        }
        let folders = Vec::from_iter(folders(&granted.policy).filter(|it| !it.is_own).cloned());
        // In place of a wide folder, the server has the decoy world.
        for folder in folders.iter().filter(|it| !it.is_wide()) {
            mcp_assay_files::write_atomic(granted.staged(&folder.guest).join(SAMPLE.0), SAMPLE.1)?;
            granted.mount(&folder.guest)?;
        }
        Ok(granted)
    }

    /// `folder` holds the application's manifest.
    pub fn of_application(app: App, folder: &Path) -> Result<Self> {
        let App { policy, route, files, exclude_files, .. } = app;
        let mut granted = Self { route, ..Self::with_samples(policy)? };
        let name = granted.policy.file.clone();
        let pattern = |text: &String| {
            Pattern::new(text.trim_start_matches("./"))
                .with_context(|| format!("{name}: {text:?} is no pattern for files"))
        };
        let excluded = exclude_files.iter().map(pattern).collect::<Result<Vec<_>>>()?;
        let places = Vec::from_iter(folders(&granted.policy).cloned());
        let mut room = MAX_COPIED_BYTES;
        for (files, place) in files.iter().zip(places).filter(|(_, place)| place.is_own) {
            let wanted = match files {
                Files::Pattern(text) if text.contains('*') => Some(pattern(text)?),
                _ => None,
            };
            let source = folder.join(&place.host);
            let is_inside = source.canonicalize().is_ok_and(|real| {
                folder.canonicalize().is_ok_and(|folder| real.starts_with(folder))
            });
            ensure!(
                is_inside,
                "{name}: {:?} is missing, or leads out of the application",
                place.host
            );
            for entry in WalkDir::new(&source).into_iter().flatten() {
                let own = entry.path().strip_prefix(folder)?;
                let is_wanted = wanted.as_ref().is_none_or(|it| matches(it, own));
                if entry.file_type().is_file()
                    && is_wanted
                    && !excluded.iter().any(|it| matches(it, own))
                {
                    room = room.checked_sub(entry.metadata()?.len()).with_context(|| {
                        format!("{name}: its `files` are over {} MiB", MAX_COPIED_BYTES >> 20)
                    })?;
                    let below = of_host(entry.path().strip_prefix(&source)?);
                    let copy = granted.staged(&normalise(&format!("{}{below}", place.guest)));
                    mcp_assay_files::write_atomic(copy, fs::read(entry.path())?)?;
                }
            }
            granted.mount(&place.guest)?;
        }
        Ok(granted)
    }

    fn staged(&self, guest: &str) -> PathBuf {
        self.scratch.path().join(guest.trim_start_matches('/'))
    }

    /// The root stays the decoy world, so what is granted there is mounted entry by entry.
    /// All is writable, so that probes can plant files; the policy's limits count in the rating.
    fn mount(&mut self, guest: &str) -> Result<()> {
        if guest == "/" {
            for entry in fs::read_dir(self.scratch.path())? {
                self.mount(&format!("/{}", entry?.file_name().to_string_lossy()))?;
            }
        } else if !is_system(guest)
            && !PROVIDED.contains(&guest)
            && self.staged(guest).exists()
            && self.mounts.iter().all(|it| it.guest.as_deref() != Some(guest))
        {
            self.mounts.push(Mount {
                host: self.staged(guest),
                guest: Some(guest.into()),
                writable: true,
            });
        }
        Ok(())
    }

    /// Adds the folders and variables to `options`, where the user has not given them.
    pub fn give(&self, options: &mut AuditOptions) {
        let taken = Vec::from_iter(options.mounts.iter().map(|mount| {
            mount.guest.clone().unwrap_or_else(|| of_host(&options.cwd.join(&mount.host)))
        }));
        let is_free = |it: &&Mount| !taken.iter().any(|at| Some(normalise(at)) == it.guest);
        options.mounts.extend(self.mounts.iter().filter(is_free).cloned());
        options.http_path = options.http_path.take().or(self.route.clone());

        for Setting { name, value } in self.policy.settings.iter().cloned() {
            let mut given = options
                .plain_env
                .iter()
                .map(|it| &it.0)
                .chain(options.secret_env.iter().map(|it| &it.0));
            match value {
                _ if given.any(|it| it.eq_ignore_ascii_case(&name)) => {}
                Some(value) if !scrub(&name, &value).is_secret() => {
                    options.plain_env.push((name, value))
                }
                Some(value) => options.secret_env.push((name, Some(value))),
                None if is_secret_name(&name) => options.secret_env.push((name, None)),
                // It gets a made-up value if it asks for one.
                None => {}
            }
        }
    }

    /// Hands the policy to the audit, and names each sample as the policy does.
    pub fn record(self, prepared: &mut Prepared, wasm: &[u8]) {
        let scratch = dunce::canonicalize(self.scratch.path()).unwrap_or_default();
        let paths = prepared.setup.footprint.iter_mut().flat_map(|footprint| &mut footprint.paths);
        for path in paths.filter(|it| Path::new(&it.path).starts_with(&scratch)) {
            let guest = path.seen_at.take().unwrap_or_default();
            let holders = folders(&self.policy).filter(|it| within(&guest, &it.guest));
            if let Some(folder) = holders.max_by_key(|it| it.guest.len()) {
                let rest = guest[folder.guest.len()..].trim_start_matches('/');
                path.path =
                    Path::new(&folder.host).join(rest).components().as_path().display().to_string();
                path.seen_at = Some(guest).filter(|guest| *guest != path.path);
            }
        }
        // A guest reads all its variables at once, so only its code tells which ones it wants.
        let is_named = |name: &str| {
            let spellings = [name.to_owned(), name.to_lowercase(), name.to_uppercase()];
            spellings.iter().any(|it| memchr::memmem::find(wasm, it.as_bytes()).is_some())
        };
        let variables = self.policy.grants.iter().filter(|it| matches!(it.scope, Scope::Variable));
        let unnamed_variables =
            variables.map(|it| it.text.clone()).filter(|it| !is_named(it)).collect();
        let passes_hosts = mcp_assay_wasi::asks_for_tokens(wasm);
        let mut policy = self.policy;
        policy.notes.extend(passes_hosts.then(|| {
            "It can ask hyper-mcp for an OAuth token from any address, which `allowed_hosts` does not limit.".into()
        }));
        prepared.setup.policy = Some(Applied { policy, unnamed_variables, passes_hosts });
        prepared.scratch = Some(self.scratch);
    }
}

fn folders(policy: &Policy) -> impl Iterator<Item = &Folder> {
    policy.grants.iter().filter_map(|grant| match &grant.scope {
        Scope::Folder(folder) => Some(folder),
        _ => None,
    })
}

fn matches(pattern: &Pattern, path: &Path) -> bool {
    pattern.matches_path_with(
        path,
        glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() },
    )
}
