//! `mcp-assay installed`: audits the servers that the user's clients are set up to run.

mod list;

use std::{num::NonZeroUsize, path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use mcp_assay::{Auditor, Subject};

use super::{audit_args::AuditArgs, output::OutputArgs, plugin::PluginArgs, progress::StatusLine};
use crate::{
    approvals::Approvals,
    installed::{self, Inventory},
};

const EXAMPLES: &str = "\
Examples:
  mcp-assay installed --list
  mcp-assay installed --html installed.html
  mcp-assay installed --server notes,tickets --details
  mcp-assay installed .mcp.json --ci --approvals approvals.yml";

/// Each audit runs sandboxes of its own, so more than this gains little.
const MAX_DEFAULT_JOBS: usize = 4;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Client configurations, or project folders [default: yours, and those in this folder]
    #[arg(value_name = "CONFIG")]
    configs: Vec<PathBuf>,

    /// List the servers, and run nothing
    #[arg(long, conflicts_with_all = ["ci", "remote"])]
    list: bool,

    /// Take only the servers with these names
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    server: Vec<String>,

    /// Also call the read-only tools of servers that have a URL. They are live, and get none of
    /// your credentials
    #[arg(long)]
    remote: bool,

    /// Report each server as `unapproved` unless it is as FILE has it; those that are, are not
    /// probed again
    #[arg(long, value_name = "FILE", conflicts_with = "list", help_heading = "Gating and triage")]
    approvals: Option<PathBuf>,

    /// How many servers to audit at once [default: one for each core, up to 4]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    audit: AuditArgs,
    #[command(flatten)]
    plugins: PluginArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut inventory = Inventory::read(&args.configs)?;
    inventory.files.iter().try_for_each(|path| args.output.spare(path))?;
    inventory.select(&args.server)?;
    if args.list {
        return list::write(&inventory, &args.output).map(|()| ExitCode::SUCCESS);
    }
    ensure!(!inventory.entries.is_empty(), inventory.why_empty());
    args.approvals.iter().try_for_each(|path| args.output.spare(path))?;
    let approvals = args.approvals.as_deref().map(Approvals::read).transpose()?;
    let auditor = Auditor::new(&args.plugins.options()?)?;
    args.output.check(auditor.plugins())?;

    let mut shared = args.audit.options(Subject::Command(Vec::new()))?;
    let status = StatusLine::new(args.audit.quiet, args.output.ci);
    shared.progress = status.progress();
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = args.jobs.map_or(cores.min(MAX_DEFAULT_JOBS), NonZeroUsize::get);

    let report =
        installed::audit(&auditor, &inventory, shared, approvals.as_ref(), args.remote, jobs)
            .await?;
    drop(status);
    args.output.deliver(report, auditor.plugins()).await
}
