//! Audits the servers of a list. Each gets its own sandbox, time limit and report.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use futures::{Stream, StreamExt, stream};
use jiff::Timestamp;
use mcp_assay_audit::{Caution, Setup, not_audited, redact_credentials};
use mcp_assay_types::{Listing, Omission, Report, fingerprint};
use tokio_util::task::AbortOnDropHandle;

use super::{
    list::{Defaults, Target},
    store::{self, NOT_AUDITED, Store},
};
use crate::{AuditOptions, Auditor, Subject};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Fleet {
    pub auditor: Auditor,
    pub store: Store,
    pub defaults: Defaults,
    /// A report older than this many days is not reused.
    pub max_age: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Audited,
    Unchanged,
    Failed,
}

/// What became of one server.
pub struct Outcome {
    pub name: String,
    pub status: Status,
    pub took: Duration,
    /// Why it could not be audited.
    pub failure: Option<String>,
}

impl Fleet {
    /// The ids of the stored reports whose servers are not among `targets`.
    pub fn unlisted(&self, targets: &[Target]) -> Result<Vec<String>> {
        let listed: HashSet<_> = targets.iter().map(|target| store::id_of(&target.name)).collect();
        Ok(self.store.ids()?.into_iter().filter(|id| !listed.contains(id)).collect())
    }

    /// Audits `jobs` servers at a time, and yields each as it ends.
    pub fn run(
        self: Arc<Self>,
        targets: Vec<Target>,
        jobs: usize,
    ) -> impl Stream<Item = Result<Outcome>> {
        let audits =
            stream::iter(targets).map(move |target| self.clone().audit_isolated(Arc::new(target)));
        audits.buffer_unordered(jobs)
    }

    /// Runs as a task, so that a panic costs one server. An error, such as a full disk, stops the
    /// run; a server's failure goes in its report.
    async fn audit_isolated(self: Arc<Self>, target: Arc<Target>) -> Result<Outcome> {
        let began = Instant::now();
        let attempt = {
            let (fleet, target) = (self.clone(), target.clone());
            AbortOnDropHandle::new(tokio::spawn(async move { fleet.audit_and_save(&target).await }))
        };
        let (status, failure) = match attempt.await {
            Ok(outcome) => outcome?,
            Err(panic) => {
                let old = self.store.read_to_replace(&store::id_of(&target.name))?;
                let error = anyhow!("the auditor broke down: {panic}");
                self.save(&target, String::new(), Err(error), old)?
            }
        };
        Ok(Outcome { name: target.name.clone(), status, took: began.elapsed(), failure })
    }

    async fn audit_and_save(&self, target: &Target) -> Result<(Status, Option<String>)> {
        let old = self.store.read_to_replace(&store::id_of(&target.name))?;
        let options = match target.options(&self.defaults) {
            Ok(options) => options,
            Err(error) => return self.save(target, String::new(), Err(error), old),
        };
        let method = format!(
            "{} {:?} {}",
            self.auditor.method_digest(&options),
            options.max_time,
            target.identity()
        );
        let method = fingerprint(&[Some(&method)]);
        let reusable = old.as_ref().filter(|old| {
            let has_same_method =
                old.listing.as_ref().is_some_and(|listing| listing.method == method);
            has_same_method
                && store::failure(old).is_none()
                // An incomplete audit is tried again after a day, since its cause may be gone.
                && (old.complete || age(old) < DAY)
                && self.max_age.is_none_or(|days| age(old) < DAY * days.into())
        });
        let outcome = self.audit(target, &options, reusable).await;
        // A signal cancels parts of the audit too. The task then ends here, and saves nothing.
        tokio::task::yield_now().await;
        match outcome.transpose() {
            Some(outcome) => self.save(target, method, outcome, old),
            None => Ok((Status::Unchanged, None)),
        }
    }

    /// Gives no report if `reusable` is on the same package.
    async fn audit(
        &self,
        target: &Target,
        options: &AuditOptions,
        reusable: Option<&Report>,
    ) -> Result<Option<Report>> {
        if reusable.is_some() && target.is_immutable() {
            return Ok(None);
        }
        let audit = self.auditor.prepare(options).await?;
        // A hosted server may change unseen, so its report lasts only long enough to resume a run.
        let is_current = |old: &Report| {
            let is_hosted = matches!(options.subject, Subject::Url(_));
            store::digest_of(old) == audit.digest()
                && (audit.digest().is_some() || is_hosted && age(old) < DAY)
        };
        if reusable.is_some_and(is_current) { Ok(None) } else { audit.run().await.map(Some) }
    }

    fn save(
        &self,
        target: &Target,
        method: String,
        outcome: Result<Report>,
        old: Option<Report>,
    ) -> Result<(Status, Option<String>)> {
        let mut report = outcome.unwrap_or_else(|error| failed(target, &format!("{error:#}")));
        let mut listing = Listing::default();
        (listing.name, listing.description, listing.method) =
            (target.name.clone(), target.description.clone(), method);
        report.listing = Some(listing);

        let failure = store::failure(&report).map(String::from);
        let is_repeat = |old: &Report| {
            failure.is_some() && (&old.gaps, &old.listing) == (&report.gaps, &report.listing)
        };
        if !old.as_ref().is_some_and(is_repeat) {
            tokio::task::block_in_place(|| {
                self.store.write(&store::id_of(&target.name), &report, old.as_ref())
            })?;
        }
        Ok((if failure.is_some() { Status::Failed } else { Status::Audited }, failure))
    }
}

/// The report of a server that never ran. It has no score.
fn failed(target: &Target, cause: &str) -> Report {
    let mut setup = Setup::default();
    (setup.target.kind, setup.sandbox.kind) = (target.kind().into(), "none".into());
    (setup.target.name, setup.target.version) = (Some(target.name.clone()), target.version.clone());
    let cause: String = redact_credentials(cause, Caution::Usual).chars().take(4_000).collect();
    setup.gaps.push(Omission::new(NOT_AUDITED, cause).into());
    not_audited(setup)
}

fn age(report: &Report) -> Duration {
    let age =
        report.started_at.parse().map(|then| Timestamp::now().duration_since(then).unsigned_abs());
    age.unwrap_or(Duration::MAX)
}
