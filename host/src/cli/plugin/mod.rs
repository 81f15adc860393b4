//! `plugin`: creating, testing, publishing and installing plugins.

mod add;
mod changes;
mod describe;
mod new;
mod options;
mod pack;
mod publish;
mod source;
mod switch;
mod test;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
pub use options::PluginArgs;

const EXAMPLES: &str = "\
Examples:
  mcp-assay plugin new my-check --language python
  mcp-assay plugin test my-check/my-check.wasm
  mcp-assay plugin add https://plugins.example/check.wasm --sha256 DIGEST
  mcp-assay plugin add oci://registry.example/acme/check --key cosign.pub";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start a plugin in Rust, Python or JavaScript, or a YAML rule pack
    New(new::Args),
    /// Embed plugin.json in a component; a Rust plugin has it already
    Pack(pack::Args),
    /// Show what a plugin is and asks for, without running it
    Inspect(describe::InspectArgs),
    /// Try plugins on a flawed server or a recording
    Test(Box<test::Args>),
    /// Print the JSON Schema of the facts and other JSON that plugins get and give
    Schema,
    /// Use a plugin in every audit from now on
    Add(add::Args),
    /// Take the newest version of plugins that came from a registry
    Update(add::UpdateArgs),
    /// Push a plugin to an OCI registry
    Publish(publish::Args),
    /// List the built-in and added plugins
    List(describe::ListArgs),
    /// Remove an added plugin, with its grants and its private folder
    Remove { name: String },
    /// Switch off a built-in or added plugin
    Disable { name: String },
    /// Switch it on again
    Enable { name: String },
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.command {
        Command::New(args) => new::run(&args)?,
        Command::Pack(args) => pack::run(&args)?,
        Command::Inspect(args) => describe::inspect(&args)?,
        Command::Test(args) => return test::run(*args).await,
        Command::Schema => print_lines(&[format!("{:#}", mcp_assay_types::payload_schema())])?,
        Command::Add(args) => add::run(args).await?,
        Command::Update(args) => add::update(args).await?,
        Command::Publish(args) => publish::run(args).await?,
        Command::List(args) => describe::list(&args)?,
        Command::Remove { name } => switch::remove(&name)?,
        Command::Disable { name } => switch::set_disabled(&name, true)?,
        Command::Enable { name } => switch::set_disabled(&name, false)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn data_dir() -> Result<PathBuf> {
    mcp_assay_files::data_dir()
        .context("there is no home folder to keep plugins in; set MCP_ASSAY_DATA_DIR")
}

fn print_lines(lines: &[String]) -> Result<()> {
    super::output::print(lines.join("\n") + "\n")
}
