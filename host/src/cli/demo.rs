//! `demo`: a real audit of the server that is built in.

use std::process::ExitCode;

use mcp_assay::{AuditOptions, Subject};

use super::{
    model_args::{self, ModelArgs},
    output::OutputArgs,
    plugin::PluginArgs,
    run::{ScopeArgs, audit_and_deliver},
};

#[derive(clap::Args)]
pub struct Args {
    /// Fixes the probes and the sandbox's made-up names, never the secrets [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Print no progress
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    scope: ScopeArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    plugins: PluginArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut options = AuditOptions::new(Subject::Demo);
    options.seed = args.seed.unwrap_or(options.seed);
    args.scope.apply(&mut options);
    args.model.apply(&mut options, true)?;
    if options.model.is_some() {
        options.max_time = model_args::MAX_TIME;
    }
    audit_and_deliver(options, None, &args.plugins, &args.output, args.quiet).await
}
