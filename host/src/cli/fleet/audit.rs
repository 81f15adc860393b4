//! `fleet run`.

use std::{num::NonZeroUsize, path::PathBuf, pin::pin, process::ExitCode, sync::Arc};

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use mcp_assay::{Auditor, Subject};
use mcp_assay_plugins::printable;

use super::{meter::Meter, parse_line, warn};
use crate::{
    cli::{audit_args::AuditArgs, output::note, plugin::PluginArgs, progress::StatusLine},
    fleet::{Defaults, Fleet, Outcome, Shard, Store, list},
};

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

pub async fn run(args: Args) -> Result<ExitCode> {
    ensure!(
        !args.audit.unconfined,
        "a fleet never runs unconfined; `mcp-assay doctor` says how to get a sandbox"
    );
    let line = StatusLine::new(args.audit.quiet, false);
    let progress = line.progress();
    let auditor = Auditor::new(&args.plugins.options()?)?;
    let defaults = Defaults::new(args.audit.options(Subject::Command(Vec::new()))?, args.remote)?;
    let mut targets = list::read(&args.list, parse_line, &progress, warn).await?;
    let store = Store::create(&args.out)?;
    let fleet = Arc::new(Fleet { auditor, store, defaults, max_age: args.max_age });
    let unlisted = fleet.unlisted(&targets)?;
    targets.retain(|target| args.shard.is_none_or(|shard| shard.holds(&target.name)));

    let jobs = args.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let (mut meter, mut last_failure) = (Meter::new(targets.len()), String::new());
    let mut outcomes = pin!(fleet.clone().run(targets, jobs));
    while let Some(outcome) = outcomes.next().await {
        let Outcome { name, status, took, failure } =
            outcome.context("the run stopped; repeat the command to go on")?;
        if let Some(cause) = failure {
            progress(&format!("{name}: {}", cause.lines().next().unwrap_or_default()));
            last_failure = format!("{name}: {cause}");
        }
        meter.count(status, took);
        progress(&meter.status());
    }
    drop(line);
    note(&meter.summary());
    ensure!(!meter.has_only_failures(), "no server could be audited. The last was {last_failure}");
    if args.prune {
        unlisted.iter().try_for_each(|id| fleet.store.remove(id))?;
    }
    if !unlisted.is_empty() {
        let action = if args.prune { "removed" } else { "kept; --prune removes them" };
        note(&format!("Reports on servers that are not in the list: {} {action}.", unlisted.len()));
    }
    note(&printable(
        &format!("To publish the reports: mcp-assay fleet index {}", args.out.display()),
        500,
    ));
    Ok(ExitCode::SUCCESS)
}
