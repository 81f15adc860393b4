//! The entry point of the library.

use std::{
    fmt::Debug,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use mcp_assay_audit::{Access, Checkpoint, Plan, Recording, Route, Setup};
use mcp_assay_plugins::Role;
use mcp_assay_sandbox::Persona;
use mcp_assay_types::{Report, fingerprint};
use tempfile::TempDir;

use crate::{
    AuditOptions, PluginOptions, PluginSet, Replayed, Subject, examples, prepare::prepare,
};

/// A set of plugins, compiled once and used for any number of audits, also side by side.
pub struct Auditor {
    plugins: PluginSet,
    /// Stands for the plugins, with what they are granted and told.
    plugins_digest: String,
}

/// An audit whose server has been fetched, and not started yet.
pub struct Audit<'a> {
    auditor: &'a Auditor,
    options: &'a AuditOptions,
    plan: Plan,
    _scratch: Option<TempDir>,
}

impl Auditor {
    /// Fails if a plugin asks for more than it was granted.
    pub fn new(options: &PluginOptions) -> Result<Self> {
        let plugins = PluginSet::load(options)?;
        let digests: Vec<_> =
            plugins.plugins().iter().map(|plugin| plugin.summary().digest).collect();
        let plugins_digest = digest((digests, &options.grants, &options.config));
        Ok(Self { plugins, plugins_digest })
    }

    pub fn plugins(&self) -> &PluginSet {
        &self.plugins
    }

    /// An error means that the audit could not run. Work that fails later is a gap in the report.
    pub async fn audit(&self, options: &AuditOptions) -> Result<Report> {
        self.prepare(options).await?.run().await
    }

    /// The first half of [`Self::audit`], for callers that skip a package that they know.
    pub async fn prepare<'a>(&'a self, options: &'a AuditOptions) -> Result<Audit<'a>> {
        options.record.as_deref().map(mcp_assay_files::check_writable).transpose()?;
        options.save_examples.as_deref().map(examples::save::check).transpose()?;
        self.warm(options);
        let mut seeded = options.clone();
        // Earlier work holds the paths of its world.
        if let Some(folder) = checkpoints(options).filter(|_| options.resume) {
            let earlier = Checkpoint::seed(&folder, &digest(&options.subject));
            seeded.seed = options.given_seed().or(earlier).unwrap_or(options.seed);
        }
        let (plan, _scratch) = prepare(&seeded).await?;
        Ok(Audit { auditor: self, options, plan, _scratch })
    }

    /// Differs whenever the auditor, its plugins or the options would audit a server differently.
    /// It leaves out the subject, `max_time`, and a seed that was drawn.
    pub fn method_digest(&self, options: &AuditOptions) -> String {
        digest((env!("CARGO_PKG_VERSION"), &self.plugins_digest, options.outline()))
    }

    /// Runs the evidence of each finding in `earlier` again, under its names and with fresh secrets.
    pub async fn replay(&self, earlier: &Report, options: &AuditOptions) -> Result<Vec<Replayed>> {
        self.warm(options);
        let mut options = options.clone();
        (options.seed, options.has_plain_names) = (earlier.seed, earlier.sandbox.user.is_none());
        let (mut plan, _scratch) = prepare(&options).await?;
        if let mcp_assay_audit::Subject::Server(access) = &mut plan.subject
            && let Some(Access { route: Route::Sandboxed(sandboxed), .. }) = Arc::get_mut(access)
        {
            sandboxed.world.canned.extend(earlier.backend.iter().map(examples::from_report));
        }
        mcp_assay_audit::replay(plan, &self.plugins, earlier).await
    }

    /// Has the judges and scanners rule on a file from [`AuditOptions::record`]. No server runs.
    pub async fn judge_recording(&self, path: &Path) -> Result<Report> {
        let read = || Recording::read(mcp_assay_files::open_text(path)?);
        let recording = read().with_context(|| {
            format!(
                "cannot read {}, which should come from `mcp-assay run --record`",
                path.display()
            )
        })?;
        Ok(mcp_assay_audit::judge_again(recording, &self.plugins).await)
    }

    /// Compiles the plugins while the server is fetched and started.
    fn warm(&self, options: &AuditOptions) {
        let roles = match options.subject {
            Subject::Files(_) => &[Role::Scanner][..],
            _ => &[Role::Generator, Role::Judge, Role::Scanner],
        };
        for plugin in self.plugins.plugins() {
            if roles.iter().any(|role| plugin.has(*role))
                && plugin.manifest().only_with.is_none()
                && (options.model.is_some() || !plugin.needs_model())
            {
                let plugin = plugin.clone();
                tokio::spawn(async move { plugin.warm().await });
            }
        }
    }
}

impl Audit<'_> {
    /// The digest of the package, file or image; a running server has none.
    pub fn digest(&self) -> Option<&str> {
        let Setup { target, sandbox, .. } = &self.plan.setup;
        target.digest.as_deref().or(sandbox.image_digest.as_deref())
    }

    pub async fn run(mut self) -> Result<Report> {
        self.plan.checkpoint = self.checkpoint()?;
        let backend = self.plan.setup.backend.clone();
        let sample = Persona::Seeded(self.plan.settings.seed).sample();
        let (mut report, learned) =
            mcp_assay_audit::audit(self.plan, &self.auditor.plugins).await?;
        if let Some(path) = &self.options.save_examples {
            // The audit's result is worth more than this file.
            let notice = match examples::save::save(path, &report, &learned, &backend, &sample) {
                Ok(kept) => kept.map(|kept| {
                    format!("The earlier {} is kept as {}.", path.display(), kept.display())
                }),
                Err(error) => Some(format!("The examples were not saved: {error:#}")),
            };
            report.notices.extend(notice);
        }
        Ok(report)
    }

    /// Only starts the server, and lists what it offers. With `scans`, the scanners run too.
    pub(crate) async fn survey(self, scans: bool) -> Result<Report> {
        mcp_assay_audit::survey(self.plan, &self.auditor.plugins, scans).await
    }

    fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        let options = self.options;
        let Some(folder) = checkpoints(options) else { return Ok(None) };
        let checkpoint = Checkpoint::open(
            &folder,
            &digest(&options.subject),
            self.auditor.method_digest(options),
            options.resume,
        )?;
        if options.resume {
            let resumes = checkpoint.as_ref().is_some_and(Checkpoint::resumes);
            (options.progress)(if resumes {
                "Resuming from the checkpoint"
            } else {
                "There is no checkpoint; starting from the beginning"
            });
        }
        Ok(checkpoint)
    }
}

/// The checkpoints of the working folder, if any are kept.
fn checkpoints(options: &AuditOptions) -> Option<PathBuf> {
    let cache = mcp_assay_files::cache_dir().filter(|_| options.checkpoint || options.resume)?;
    Some(cache.join("checkpoints").join(digest(&options.cwd)))
}

fn digest(value: impl Debug) -> String {
    fingerprint(&[Some(&format!("{value:?}"))])
}
