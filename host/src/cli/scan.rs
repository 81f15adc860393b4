//! `scan`: the static checks alone.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Context;
use mcp_assay::{AuditOptions, Subject};
use mcp_assay_package::{Lookups, OSV_API};
use url::Url;

use super::{output::OutputArgs, plugin::PluginArgs, run::audit_and_deliver};

const EXAMPLES: &str = "\
Examples:
  mcp-assay scan .
  mcp-assay scan --osv --provenance server-1.2.0.tgz
  mcp-assay scan --ci tools.json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A folder, a package archive, an .mcpb bundle, a .wasm or source file, or a saved tools/list
    /// reply
    path: PathBuf,
    /// Print no progress
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    lookups: LookupArgs,
    #[command(flatten)]
    plugins: PluginArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// What may be looked up about the package. Without these, nothing leaves the machine.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Look-ups")]
pub struct LookupArgs {
    /// Ask OSV about known malware and advisories; this sends package names and versions to it
    #[arg(long)]
    osv: bool,
    /// Ask this OSV API instead of the public one; implies --osv
    #[arg(long, value_name = "URL", value_parser = http_url)]
    osv_url: Option<Url>,
    /// Use an offline copy of OSV: an all.zip, or a folder of such files or of records; repeatable
    #[arg(long, value_name = "PATH")]
    osv_db: Vec<PathBuf>,
    /// Ask the package's registry for its attestations and release dates
    #[arg(long)]
    provenance: bool,
    /// Ask this registry instead of the one that npm or pip is set up to use; implies --provenance
    #[arg(long, value_name = "URL", value_parser = http_url)]
    registry: Option<Url>,
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("give an address that starts with https:// or http://")
}

impl LookupArgs {
    pub fn lookups(&self) -> anyhow::Result<Lookups> {
        for path in &self.osv_db {
            path.metadata().with_context(|| {
                format!(
                    "--osv-db needs an all.zip from OSV, or a folder, but cannot read {}",
                    path.display()
                )
            })?;
        }
        let mut lookups = Lookups::default();
        lookups.osv = self.osv_url.clone().or(self.osv.then(|| OSV_API.parse()).transpose()?);
        lookups.osv_databases.clone_from(&self.osv_db);
        lookups.provenance = self.provenance || self.registry.is_some();
        lookups.registry.clone_from(&self.registry);
        Ok(lookups)
    }
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut options = AuditOptions::new(Subject::Files(args.path));
    options.lookups = args.lookups.lookups()?;
    audit_and_deliver(options, None, &args.plugins, &args.output, args.quiet).await
}
