//! `fleet`: audits of many servers, and the site that publishes them.

mod disclosure;
mod index;
mod list;
mod meter;
mod run;
mod shard;
mod site;
mod store;
mod version_line;

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Audit each server of a list, skipping those that have not changed
    Run(Box<run::Args>),
    /// Build a static site and a JSON index from the reports of a run
    Index(Box<index::Args>),
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.command {
        Command::Run(args) => run::run(*args).await,
        Command::Index(args) => index::run(*args).await,
    }
}

pub fn fuzz(text: &str) {
    let _ = disclosure::Disclosed::parse(text, "input".as_ref());
    list::fuzz(text);
}
