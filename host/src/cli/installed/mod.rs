//! `mcp-assay installed`: audits the servers that the user's clients are set up to run.

mod audits;
mod clients;
mod config;
mod entry;
mod list;
mod merge;
mod options;
mod pins;
mod rating;
mod servers;
mod set;

use std::{num::NonZeroUsize, path::PathBuf, process::ExitCode, sync::LazyLock, time::Instant};

use anyhow::{Result, ensure};
use mcp_assay::{Auditor, Subject};

use super::{audit_args::AuditArgs, output::OutputArgs, plugin::PluginArgs, progress::StatusLine};
pub use config::Inventory;
pub use entry::Entry;

const EXAMPLES: &str = "\
Examples:
  mcp-assay installed --list
  mcp-assay installed --html installed.html
  mcp-assay installed --server notes,tickets --details
  mcp-assay installed .mcp.json --ci";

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
    ensure!(!inventory.entries.is_empty(), none_found(&inventory));
    let auditor = Auditor::new(&args.plugins.options()?)?;
    args.output.check(auditor.plugins())?;

    let began = Instant::now();
    let mut shared = args.audit.options(Subject::Command(Vec::new()))?;
    // A server that is given the project's folder can read the secrets of the others there.
    shared.withheld = inventory.entries.iter().flat_map(|entry| entry.withheld.clone()).collect();
    let status = StatusLine::new(args.audit.quiet, args.output.ci);
    shared.progress = status.progress();
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let jobs = args.jobs.map_or(cores.min(MAX_DEFAULT_JOBS), NonZeroUsize::get);

    let servers = servers::distinct(&inventory.entries);
    let reports = audits::run(&auditor, &servers, &shared, args.remote, jobs).await?;
    let of_set = set::judge(auditor.plugins(), &servers, &reports, &shared).await?;
    let mut report = merge::combine(of_set, &inventory, &servers, reports);
    report.phases = [("total".into(), began.elapsed().as_millis() as u64)].into();
    drop(status);
    args.output.deliver(report, auditor.plugins()).await
}

fn none_found(inventory: &Inventory) -> String {
    if inventory.files.is_empty() {
        return format!(
            "Found no configuration of {}. If yours is elsewhere, name it: mcp-assay installed FILE",
            clients::titles()
        );
    }
    let files: Vec<_> = inventory.files.iter().map(|path| config::short_path(path)).collect();
    format!("No MCP server is set up in {}.", files.join(", "))
}

pub fn fuzz(text: &str) {
    static FILES: LazyLock<Vec<clients::ConfigFile>> = LazyLock::new(|| {
        let names = ["input.json", ".vscode/mcp.json", ".codex/config.toml"];
        names.iter().flat_map(|name| clients::ConfigFile::named(name.as_ref())).collect()
    });
    // That key names a file to read.
    for file in FILES.iter().filter(|_| !text.contains("envFile")) {
        for entry in config::entries(text, file, true).unwrap_or_default() {
            pins::unpinned(&entry.shown);
        }
    }
}
