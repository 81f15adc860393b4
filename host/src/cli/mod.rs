//! The command line.

mod approve;
mod audit_args;
mod config;
mod demo;
mod doctor;
mod fleet;
pub mod fuzz;
mod installed;
mod levels;
mod model_args;
mod output;
mod plugin;
mod progress;
mod replay;
mod report;
mod run;
mod scan;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

#[cfg(test)]
pub(crate) use self::fleet::parse_line;
pub use self::output::note;

const EXAMPLES: &str = "\
Examples:
  mcp-assay demo                             See it find real flaws
  mcp-assay run -- npx -y SERVER ./data      Audit a server before you install it
  mcp-assay run --ci -- python server.py     Gate your own server
  mcp-assay installed                        Audit all that your clients run

Exit codes: 2 if the audit could not run, else 0. Under --ci, 1 for a finding at or above the
threshold, else 3 if the audit is incomplete.";

#[derive(Parser)]
#[command(name = "mcp-assay", version, about, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Audit one server
    Run(Box<run::Args>),
    /// Audit a built-in, deliberately flawed server
    Demo(Box<demo::Args>),
    /// Try each sandbox, and say how to get the missing ones
    Doctor(Box<doctor::Args>),
    /// Run the static checks alone, executing nothing
    Scan(Box<scan::Args>),
    /// Audit the servers that your MCP clients are set up to run
    Installed(Box<installed::Args>),
    /// Record the servers of a report as approved, for --approvals
    Approve(Box<approve::Args>),
    /// Run the evidence of a report again, and say what is fixed
    Replay(Box<replay::Args>),
    /// Render a saved JSON report again
    Report(Box<report::Args>),
    /// Create, test and install plugins
    Plugin(Box<plugin::Args>),
    /// Audit many servers, and publish the results
    Fleet(Box<fleet::Args>),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Run(args) => run::run(*args).await,
            Command::Demo(args) => demo::run(*args).await,
            Command::Doctor(args) => doctor::run(*args).await,
            Command::Scan(args) => scan::run(*args).await,
            Command::Installed(args) => installed::run(*args).await,
            Command::Approve(args) => approve::run(*args),
            Command::Replay(args) => replay::run(*args).await,
            Command::Report(args) => report::run(*args).await,
            Command::Plugin(args) => plugin::run(*args).await,
            Command::Fleet(args) => fleet::run(*args).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "mcp-assay", &mut script);
                output::print(&script)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_flags_clash() {
        Cli::command().debug_assert();
    }
}
