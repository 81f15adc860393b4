//! `fleet index`.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use mcp_assay::PluginSet;
use mcp_assay_plugins::printable;

use super::warn;
use crate::{
    cli::{output::note, plugin::PluginArgs, progress::StatusLine},
    fleet::{self, IndexOptions, Published},
};

#[derive(clap::Args)]
pub struct Args {
    /// The --out folder of `fleet run`
    dir: PathBuf,

    /// Where to write the site [default: DIR/site]
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,

    /// For a server with a proven flaw, publish the kind and severity of each finding and no more
    #[arg(long)]
    withhold_evidence: bool,

    /// The flaws whose authors have been told, as lines copied from DIR/withheld.txt
    #[arg(long, value_name = "FILE", requires = "withhold_evidence")]
    disclosed: Option<PathBuf>,

    /// Print no progress
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    plugins: PluginArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Args { dir, site, withhold_evidence, disclosed, quiet, plugins } = args;
    let site = site.unwrap_or(dir.join("site"));
    let options = IndexOptions { dir, site, withhold_evidence, disclosed };
    let plugins = PluginSet::load(&plugins.options()?)?;
    let Published { total, unscored, withheld, withheld_file } = {
        let line = StatusLine::new(quiet, false);
        fleet::publish(&options, plugins, &line.progress(), warn).await?
    };
    let summary = format!(
        "{total} servers are in {}, {unscored} without a score; the evidence on {withheld} is withheld.",
        options.site.display()
    );
    note(&printable(&summary, 500));
    if let Some(file) = withheld_file {
        note(&printable(&format!("The withheld flaws are listed in {}.", file.display()), 500));
    }
    Ok(ExitCode::SUCCESS)
}
