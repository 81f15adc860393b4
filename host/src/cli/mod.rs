//! The command line.

mod doctor;
mod fleet;
mod installed;
pub mod output;
pub mod plugin;
mod report;
mod scan;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "mcp-assay", version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Try each sandbox, and say how to get the missing ones
    Doctor(doctor::Args),
    /// Run the static checks alone, executing nothing
    Scan(scan::Args),
    /// Audit the servers that your MCP clients are set up to run
    Installed(installed::Args),
    /// Render a saved JSON report again
    Report(report::Args),
    /// Create, test and install plugins
    Plugin(plugin::Args),
    /// Audit many servers, and publish the results
    Fleet(fleet::Args),
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Doctor(args) => doctor::run(args).await,
            Command::Scan(args) => scan::run(args).await,
            Command::Installed(args) => installed::run(args).await,
            Command::Report(args) => report::run(args).await,
            Command::Plugin(args) => plugin::run(args).await,
            Command::Fleet(args) => fleet::run(args).await,
        }
    }
}
