//! `run`: the audit of one server.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};

use anyhow::{Result, bail};
use mcp_assay::{AuditOptions, Auditor, Sandbox, Subject};
use tokio_util::task::AbortOnDropHandle;

use super::{
    audit_args::{AuditArgs, ServerArgs},
    config::Config,
    model_args::{self, ModelArgs},
    output::{OutputArgs, note},
    plugin::PluginArgs,
    progress::StatusLine,
};
use crate::{approvals::Approvals, scrubbing::words::masked};

const SCOPE: &str = "Limits and scope";
const EXAMPLES: &str = "\
Examples:
  mcp-assay run -- npx -y SERVER ./data
  mcp-assay run --env API_TOKEN --ci --sarif out.sarif -- python server.py
  mcp-assay run --mount ./notes::/notes:rw server.wasm -- --root /notes
  mcp-assay run --policy policy.yaml oci://registry.example/acme/notes:1.2.0
  mcp-assay run --url https://server.example/mcp --header \"Authorization: Bearer $TOKEN\"";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "mcp-assay run [OPTIONS] (FILE.wasm | --url URL | -- COMMAND...)")]
pub struct Args {
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    scope: ScopeArgs,

    /// Write the calls and answers that made each tool work to FILE, for --examples
    #[arg(long, value_name = "FILE", conflicts_with = "dry_run", help_heading = SCOPE)]
    save_examples: Option<PathBuf>,

    /// Report the server as `unapproved` unless it is as FILE has it; if it is, do not probe it again
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dry_run", "record", "save_examples"])]
    #[arg(help_heading = "Gating and triage")]
    approvals: Option<PathBuf>,

    /// Go on where an interrupted audit of this server stopped
    #[arg(long, help_heading = SCOPE)]
    resume: bool,

    /// Take defaults from this file in place of .mcp-assay.yml, and trust it like your own flags
    #[arg(long, value_name = "FILE", conflicts_with = "no_config", help_heading = SCOPE)]
    config: Option<PathBuf>,

    /// Read neither .mcp-assay.yml nor .env in the working folder
    #[arg(long, help_heading = SCOPE)]
    no_config: bool,

    #[command(flatten)]
    audit: AuditArgs,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    plugins: PluginArgs,
    #[command(flatten)]
    output: OutputArgs,
}

/// Names the server.
#[derive(clap::Args)]
pub struct SubjectArgs {
    /// A Wasm file, spin.toml, oci:// reference, wkg package or .mcpb bundle; its arguments may follow
    #[arg(value_name = "FILE.wasm")]
    file: Vec<String>,

    /// The address of a running server. It is live, so only its read-only tools are called
    #[arg(long, conflicts_with_all = ["file", "command"])]
    url: Option<String>,

    /// The command that starts the server
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Probe only these tools
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = SCOPE)]
    pub tools: Vec<String>,

    /// List the tools, the checks and the cases, and call no tool
    #[arg(long, help_heading = SCOPE)]
    pub dry_run: bool,

    /// Save every exchange to FILE, for `plugin test`
    #[arg(long, value_name = "FILE", help_heading = SCOPE)]
    record: Option<PathBuf>,
}

impl SubjectArgs {
    pub fn subject(self) -> Result<Subject> {
        let is_named = !matches!(Subject::of_words(self.file.clone()), Subject::Command(_));
        let has_file = is_named || self.file.first().is_some_and(|it| Path::new(it).is_file());
        if !self.file.is_empty() && !has_file {
            let words = masked(&[&self.file[..], &self.command].concat());
            let (first, words) = (&words[0], shell_words::join(&words));
            bail!(
                "`{first}` is not a Wasm file. To audit a command, put it after `--`: mcp-assay run -- {words}"
            );
        }
        let mut words = [self.file, self.command].concat();
        match self.url {
            Some(url) => Ok(Subject::Url(url)),
            None if words.is_empty() => bail!(
                "name the server to audit: `-- COMMAND...`, a FILE.wasm or `--url URL`; or try `mcp-assay demo`"
            ),
            None if has_file && !is_named => {
                Ok(Subject::Wasm { path: words.remove(0).into(), args: words })
            }
            None => Ok(Subject::of_words(words)),
        }
    }
}

impl ScopeArgs {
    pub fn apply(self, options: &mut AuditOptions) {
        options.tools = self
            .tools
            .iter()
            .map(|name| name.trim().to_owned())
            .filter(|name| !name.is_empty())
            .collect();
        (options.dry_run, options.record) = (self.dry_run, self.record);
    }
}

pub async fn run(mut args: Args) -> Result<ExitCode> {
    let mut options = args.audit.options(args.subject.subject()?)?;
    args.server.apply(&mut options)?;
    args.scope.apply(&mut options);
    look_through_proxy(&mut options);
    (options.resume, options.save_examples) = (args.resume, args.save_examples);
    args.model.apply(&mut options, !args.no_config)?;
    if !args.no_config {
        let config = args.config.as_deref().map_or_else(Config::find, Config::named)?;
        config.apply(&mut options, &mut args.output, &args.model)?;
    }
    if options.model.is_some() {
        options.max_time = args.audit.max_time.unwrap_or(model_args::MAX_TIME);
        // The generated cases are what such a dry run has paid for, so none is left out.
        args.output.details |= options.dry_run;
    }
    // A dry run must not replace the checkpoint of a real one.
    options.checkpoint = !options.dry_run;
    options.resume &= options.checkpoint;
    let approvals = args.approvals.as_deref().map(Approvals::read).transpose()?;
    audit_and_deliver(options, approvals, &args.plugins, &args.output, args.audit.quiet).await
}

/// A command that is only a proxy stands for its URL.
fn look_through_proxy(options: &mut AuditOptions) {
    let Subject::Command(words) = &options.subject else { return };
    let Some(proxy) = mcp_assay_launch::proxy_of(words) else { return };
    let notice = format!("`{}` is a proxy, so its URL is audited, as with --url.", proxy.name);
    note(&notice);
    options.notices.push(notice);
    // The proxy would fill in a reference from the environment.
    options.headers.extend(proxy.headers.into_iter().filter(|header| !header.contains("${")));
    (options.sandbox, options.image) = (Sandbox::Auto, None);
    options.subject = Subject::Url(proxy.url);
}

/// Finds out first whether the report can be delivered.
pub async fn audit_and_deliver(
    mut options: AuditOptions,
    approvals: Option<Approvals>,
    plugins: &PluginArgs,
    output: &OutputArgs,
    quiet: bool,
) -> Result<ExitCode> {
    let auditor = Arc::new(Auditor::new(&plugins.options()?)?);
    output.check(auditor.plugins())?;
    let subject = match &options.subject {
        Subject::Wasm { path, .. } | Subject::Bundle { path, .. } | Subject::Files(path) => {
            Some(path)
        }
        _ => None,
    };
    options
        .examples
        .iter()
        .chain(&options.openapi)
        .chain(&options.policy)
        .chain(&options.record)
        .chain(&options.save_examples)
        .chain(subject)
        .chain(approvals.as_ref().map(|approvals| &approvals.path))
        .try_for_each(|path| output.spare(path))?;
    if let Some(reporter) = auditor.plugins().renderer(&output.stdout_format()).cloned() {
        tokio::spawn(async move { reporter.warm().await });
    }
    let report = {
        let status = StatusLine::new(quiet, output.ci);
        options.progress = status.progress();
        // As a task, it shares a thread with the pipes that it waits for, which quickens each call.
        let auditor = auditor.clone();
        let audit = async move {
            let Some(approvals) = approvals else { return auditor.audit(&options).await };
            let mut report = approvals.audit(&auditor, &options, |_| ()).await?;
            approvals.apply(&mut report, |_| None);
            Ok(report)
        };
        AbortOnDropHandle::new(tokio::spawn(audit)).await??
    };
    output.deliver(report, auditor.plugins()).await
}
