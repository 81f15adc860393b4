//! `fleet run`: each server of a list gets its own sandbox, time limit and report.

use std::{
    collections::HashSet,
    num::NonZeroUsize,
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use mcp_assay::{AuditOptions, Auditor, Subject};
use mcp_assay_audit::{Caution, redact_credentials, score};
use mcp_assay_plugins::printable;
use mcp_assay_report::{Listing, Omission, Report, SCHEMA_VERSION, fingerprint};
use tokio_util::task::AbortOnDropHandle;

use super::{
    list::{self, Surroundings, Target},
    meter::{Fate, Meter},
    shard::Shard,
    store::{self, NOT_AUDITED, Store},
};
use crate::cli::{audit_args::AuditArgs, output::note, plugin::PluginArgs, progress::StatusLine};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const EXAMPLES: &str = "\
A file of targets has one to a line, each written as for `mcp-assay run`:
  npx -y SERVER@1.2.0 ./data
  --name notes --env API_TOKEN -- uvx SERVER
  server.wasm

Examples:
  mcp-assay fleet run targets.txt --out fleet --jobs 4
  mcp-assay fleet run https://registry.example --out fleet --shard 0/8";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file of targets, a client's configuration, a server.json or a folder of them, or the
    /// address of an MCP registry
    list: String,

    /// The folder for the reports
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// How many servers to audit at a time [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Take only part I of N, counted from 0; with N alone, I is JOB_COMPLETION_INDEX
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Audit again what is older than this, even if it is unchanged; 0 repeats everything
    #[arg(long, value_name = "DAYS")]
    max_age: Option<u16>,

    /// Remove the reports of servers that are not in the list
    #[arg(long)]
    prune: bool,

    /// Also connect to the hosted servers of a registry or a client's configuration
    #[arg(long)]
    remote: bool,

    #[command(flatten)]
    audit: AuditArgs,
    #[command(flatten)]
    plugins: PluginArgs,
}

struct Fleet {
    auditor: Auditor,
    store: Store,
    surroundings: Surroundings,
    max_age: Option<Duration>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    ensure!(
        !args.audit.unconfined,
        "a fleet never runs unconfined; `mcp-assay doctor` says how to get a sandbox"
    );
    let line = StatusLine::new(args.audit.quiet, false);
    let progress = line.progress();
    let auditor = Auditor::new(&args.plugins.options()?)?;
    let surroundings = Surroundings::new(&args.audit, args.remote)?;
    let mut targets = list::read(&args.list, &progress).await?;
    let store = Store::create(&args.out)?;
    let unlisted = unlisted(&store, &targets)?;
    targets.retain(|target| args.shard.is_none_or(|shard| shard.holds(&target.name)));
    let max_age = args.max_age.map(|days| DAY * days.into());
    let fleet = Arc::new(Fleet { auditor, store, surroundings, max_age });

    let jobs = args.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let (mut meter, mut last_failure) = (Meter::new(targets.len()), String::new());
    let mut visits = stream::iter(targets)
        .map(|target| fleet.clone().visit(Arc::new(target)))
        .buffer_unordered(jobs);
    while let Some(visit) = visits.next().await {
        let Visit { name, fate, took, failure } =
            visit.context("the run stopped; repeat the command to go on")?;
        if let Some(cause) = failure {
            progress(&format!("{name}: {}", cause.lines().next().unwrap_or_default()));
            last_failure = format!("{name}: {cause}");
        }
        meter.count(fate, took);
        progress(&meter.status());
    }
    drop(line);
    note(&meter.summary());
    ensure!(!meter.has_only_failures(), "no server could be audited. The last was {last_failure}");
    if args.prune {
        unlisted.iter().try_for_each(|id| fleet.store.remove(id))?;
    }
    if !unlisted.is_empty() {
        let fate = if args.prune { "removed" } else { "kept; --prune removes them" };
        note(&format!("Reports on servers that are not in the list: {} {fate}.", unlisted.len()));
    }
    note(&printable(
        &format!("To publish the reports: mcp-assay fleet index {}", args.out.display()),
        500,
    ));
    Ok(ExitCode::SUCCESS)
}

fn unlisted(store: &Store, targets: &[Target]) -> Result<Vec<String>> {
    let listed: HashSet<_> = targets.iter().map(|target| store::id_of(&target.name)).collect();
    Ok(store.ids()?.into_iter().filter(|id| !listed.contains(id)).collect())
}

struct Visit {
    name: String,
    fate: Fate,
    took: Duration,
    failure: Option<String>,
}

impl Fleet {
    /// An error is the fleet's own, such as a full disk. A server's failure goes in its report.
    async fn visit(self: Arc<Self>, target: Arc<Target>) -> Result<Visit> {
        let began = Instant::now();
        let attempt = {
            let (fleet, target) = (self.clone(), target.clone());
            AbortOnDropHandle::new(tokio::spawn(async move { fleet.renew(&target).await }))
        };
        let (fate, failure) = match attempt.await {
            Ok(outcome) => outcome?,
            Err(panic) => {
                let old = self.store.read_to_replace(&store::id_of(&target.name))?;
                let error = anyhow!("the auditor broke down: {panic}");
                self.save(&target, String::new(), Err(error), old)?
            }
        };
        Ok(Visit { name: target.name.clone(), fate, took: began.elapsed(), failure })
    }

    async fn renew(&self, target: &Target) -> Result<(Fate, Option<String>)> {
        let old = self.store.read_to_replace(&store::id_of(&target.name))?;
        let options = match target.options(&self.surroundings) {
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
            let is_alike = old.listing.as_ref().is_some_and(|listing| listing.method == method);
            is_alike
                && store::failure(old).is_none()
                // What cut an audit short may have passed.
                && (old.complete || age(old) < DAY)
                && self.max_age.is_none_or(|limit| age(old) < limit)
        });
        let outcome = self.audit(target, &options, reusable).await;
        // A signal cancels parts of the audit too. The task then ends here, and saves no remnant.
        tokio::task::yield_now().await;
        match outcome.transpose() {
            Some(outcome) => self.save(target, method, outcome, old),
            None => Ok((Fate::Unchanged, None)),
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
        let holds = |old: &Report| {
            let is_hosted = matches!(options.subject, Subject::Url(_));
            store::digest_of(old) == audit.digest()
                && (audit.digest().is_some() || is_hosted && age(old) < DAY)
        };
        if reusable.is_some_and(holds) { Ok(None) } else { audit.run().await.map(Some) }
    }

    fn save(
        &self,
        target: &Target,
        method: String,
        outcome: Result<Report>,
        old: Option<Report>,
    ) -> Result<(Fate, Option<String>)> {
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
        Ok((if failure.is_some() { Fate::Failed } else { Fate::Audited }, failure))
    }
}

/// The report of a server that never ran. It has no score.
fn failed(target: &Target, cause: &str) -> Report {
    let mut report = Report::default();
    (report.schema_version, report.auditor_version) =
        (SCHEMA_VERSION, env!("CARGO_PKG_VERSION").into());
    report.started_at = format!("{:.0}", Timestamp::now());
    (report.target.kind, report.sandbox.kind) = (target.kind().into(), "none".into());
    (report.target.name, report.target.version) =
        (Some(target.name.clone()), target.version.clone());
    let cause: String = redact_credentials(cause, Caution::Usual).chars().take(4_000).collect();
    report.gaps.push(Omission::new(NOT_AUDITED, cause).into());
    score::apply(&mut report);
    report
}

fn age(report: &Report) -> Duration {
    let age =
        report.started_at.parse().map(|then| Timestamp::now().duration_since(then).unsigned_abs());
    age.unwrap_or(Duration::MAX)
}
