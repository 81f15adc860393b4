//! The entry point of the library.

use std::{fs::File, io::BufReader, path::Path, time::Duration};

use anyhow::{Context, Result};
use mcp_assay_audit::{Checkpoint, Plan, Recording};
use mcp_assay_plugins::Role;
use mcp_assay_report::{Report, fingerprint};
use tokio::time::Instant;

use crate::{AuditOptions, PluginOptions, PluginSet, Replayed, Subject, prepare::prepare};

/// A set of plugins, compiled once and used for any number of audits, also side by side.
pub struct Auditor {
    plugins: PluginSet,
}

impl Auditor {
    /// Fails if a plugin asks for more than it was granted.
    pub fn new(options: &PluginOptions) -> Result<Self> {
        Ok(Self { plugins: PluginSet::load(options)? })
    }

    pub fn plugins(&self) -> &PluginSet {
        &self.plugins
    }

    /// An error means that the audit could not run. Work that fails later is a gap in the report.
    pub async fn audit(&self, options: &AuditOptions) -> Result<Report> {
        let began = Instant::now();
        options.record.as_deref().map(mcp_assay_files::check_writable).transpose()?;
        self.warm(options);
        let (mut plan, _scratch) = prepare(options).await?;
        plan.checkpoint = self.checkpoint(options, &plan)?;
        let launch = began.elapsed();

        let (mut report, recording) = mcp_assay_audit::audit(plan, &self.plugins).await?;
        if let Some(path) = &options.record && let Err(error) = mcp_assay_files::write_atomic(path, &recording.to_bytes()) {
            let gap = mcp_assay_report::Omission::new("record-failed", format!("The recording was not saved: {error:#}"));
            report.gaps.push(gap.into());
            report.complete = false;
        }
        let millis = |time: Duration| time.as_millis() as u64;
        report.phases.extend([("launch".into(), millis(launch)), ("total".into(), millis(began.elapsed()))]);
        Ok(report)
    }

    /// Runs the evidence of each finding in `earlier` again, with fresh decoys.
    pub async fn replay(&self, earlier: &Report, options: &AuditOptions) -> Result<Vec<Replayed>> {
        self.warm(options);
        let (plan, _scratch) = prepare(options).await?;
        mcp_assay_audit::replay(plan, &self.plugins, earlier).await
    }

    /// Has the judges and scanners rule on a file from [`AuditOptions::record`]. No server runs.
    pub async fn judge_recording(&self, path: &Path) -> Result<Report> {
        let read = || Recording::read(BufReader::new(File::open(path)?));
        let recording = read().with_context(|| format!("cannot read {}, which should come from `mcp-assay run --record`", path.display()))?;
        Ok(mcp_assay_audit::judge_again(recording, &self.plugins).await)
    }

    /// Compiles the plugins while the server is fetched and started.
    fn warm(&self, options: &AuditOptions) {
        let roles = match options.subject {
            Subject::Files(_) => &[Role::Scanner][..],
            _ => &[Role::Generator, Role::Judge, Role::Scanner],
        };
        for plugin in self.plugins.plugins().iter().cloned() {
            if roles.iter().any(|role| plugin.has(*role)) && (options.model.is_some() || !plugin.needs_model()) {
                tokio::spawn(async move { plugin.warm().await });
            }
        }
    }

    fn checkpoint(&self, options: &AuditOptions, plan: &Plan) -> Result<Option<Checkpoint>> {
        let Some(cache) = mcp_assay_files::cache_dir().filter(|_| options.checkpoint || options.resume) else {
            return Ok(None);
        };
        let digest = |text: String| fingerprint(&[Some(&text)]);
        let plugins: Vec<_> = self.plugins.plugins().iter().map(|plugin| plugin.summary().digest).collect();
        let checkpoint = Checkpoint::open(
            &cache.join("checkpoints").join(digest(options.cwd.display().to_string())),
            &digest(format!("{:?}", options.subject)),
            digest(format!("{} {:?} {plugins:?}", options.outline(), plan.settings)),
            options.resume,
        )?;
        if options.resume {
            let resumes = checkpoint.as_ref().is_some_and(Checkpoint::resumes);
            (options.progress)(if resumes { "Resuming from the checkpoint" } else { "There is no checkpoint; starting from the beginning" });
        }
        Ok(checkpoint)
    }
}
