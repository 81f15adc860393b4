//! `mcp-assay report`: renders a saved report again.

use std::{path::PathBuf, process::ExitCode};

use mcp_assay_plugins::PluginSet;

use super::{output::OutputArgs, plugin::PluginArgs};
use crate::triage::keep_only;

const EXAMPLES: &str = "\
Examples:
  mcp-assay report audit.json --details
  mcp-assay report audit.json --html audit.html
  mcp-assay report audit.json --format markdown --only 3f9c2a71d04be856
  mcp-assay report audit.json --ci --baseline main.json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A JSON report, as written by --output
    #[arg(required_unless_present = "schema")]
    report: Option<PathBuf>,

    /// Show only the findings with these fingerprints or check ids, as for the server's author
    #[arg(long, value_name = "ID", value_delimiter = ',', conflicts_with_all = ["ci", "output"])]
    only: Vec<String>,

    /// Print the JSON Schema of reports instead
    #[arg(long, conflicts_with = "report")]
    schema: bool,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    plugins: PluginArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Some(path) = &args.report else {
        super::output::print(format!("{:#}\n", mcp_assay_types::schema()))?;
        return Ok(ExitCode::SUCCESS);
    };
    let mut report = mcp_assay_files::read_report(path)?;
    let plugins = PluginSet::load(&args.plugins.options()?)?;
    args.output.spare_report(path)?;
    args.output.check(&plugins)?;
    if !args.only.is_empty() {
        keep_only(&args.only, &mut report)?;
    }
    args.output.deliver(report, &plugins).await
}
