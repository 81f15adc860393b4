//! The flags on a line of a fleet's file of targets.

use anyhow::{Result, anyhow};
use clap::Parser;

use crate::{cli::audit_args::ServerArgs, fleet::list::Line};

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct LineArgs {
    #[arg(long)]
    name: Option<String>,
    #[arg(long, conflicts_with = "words")]
    url: Option<String>,
    #[arg(long, value_delimiter = ',')]
    tools: Vec<String>,
    #[command(flatten)]
    server: ServerArgs,
    #[arg(trailing_var_arg = true)]
    words: Vec<String>,
}

pub fn parse_line(text: &str) -> Result<Line> {
    let words = shell_words::split(&text.replace('\u{a0}', " "))
        .map_err(|error| anyhow!("it has a {error}"))?;
    let LineArgs { name, url, tools, server, words } =
        LineArgs::try_parse_from(words).map_err(|error| {
            let message = error.to_string();
            let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
            anyhow!("{cause}; a line takes --name, --tools and the flags of `run` that concern one server")
        })?;
    let configure = Box::new(move |options: &mut mcp_assay::AuditOptions| {
        options.tools = tools;
        server.apply(options)
    });
    Ok(Line { name, url, words, configure })
}
