//! `fleet`: audits of many servers, and the site that publishes them.

mod audit;
mod line;
mod meter;
mod publish;

use std::process::ExitCode;

use mcp_assay_plugins::printable;

pub use self::line::parse_line;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Audit each server of a list, skipping those that have not changed
    Run(Box<audit::Args>),
    /// Build a static site and a JSON index from the reports of a run
    Index(Box<publish::Args>),
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.command {
        Command::Run(args) => audit::run(*args).await,
        Command::Index(args) => publish::run(*args).await,
    }
}

fn warn(text: &str) {
    super::note(&printable(&format!("warning: {text}"), 500));
}
