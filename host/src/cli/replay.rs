//! `replay`: is what a report found still there?

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use mcp_assay::{Auditor, ReplayStatus, Replayed, Subject, report::Severity};
use mcp_assay_plugins::printable;
use serde_json::json;

use super::{
    audit_args::{AuditArgs, ServerArgs},
    levels::severities,
    output::print,
    plugin::PluginArgs,
    progress::StatusLine,
    run::SubjectArgs,
};
use crate::triage::Gate;

const EXAMPLES: &str = "\
Give the server the same options as in the audit. The command always comes from you, never from the
report; a report of the demo needs none.

Example:
  mcp-assay run -o report.json -- python server.py
  mcp-assay replay report.json -- python server.py";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "mcp-assay replay [OPTIONS] REPORT (FILE.wasm | --url URL | -- COMMAND...)")]
pub struct Args {
    /// A JSON report
    report: PathBuf,

    #[command(flatten)]
    subject: SubjectArgs,

    /// What to print
    #[arg(long, value_name = "NAME", value_parser = ["terminal", "json"], default_value = "terminal")]
    format: String,

    /// Exit 1 if a finding is still there, else 3 if one could not be replayed
    #[arg(long)]
    ci: bool,

    /// The lowest severity that fails --ci
    #[arg(long, value_name = "LEVEL", value_parser = severities(), ignore_case = true)]
    #[arg(default_value = "medium")]
    severity_threshold: Severity,

    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    audit: AuditArgs,
    #[command(flatten)]
    plugins: PluginArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let report = mcp_assay_files::read_report(&args.report)?;
    anyhow::ensure!(
        report.servers.is_empty(),
        "this report covers several servers; audit one with `mcp-assay run -o FILE`, and replay that"
    );
    let subject = match args.subject.subject() {
        Err(_) if report.target.kind == "wasm" && report.target.given == ["demo"] => Subject::Demo,
        subject => subject?,
    };
    let mut options = args.audit.options(subject)?;
    args.server.apply(&mut options)?;
    let auditor = Auditor::new(&args.plugins.options()?)?;
    let results = {
        let status = StatusLine::new(args.audit.quiet, args.ci);
        options.progress = status.progress();
        auditor.replay(&report, &options).await?
    };
    let text = match args.format.as_str() {
        "json" => format!("{:#}\n", json!({"schema_version": 1, "findings": results})),
        _ => table(&results),
    };
    print(text.as_bytes())?;

    let code = Gate::replay_code(args.severity_threshold, &results);
    Ok(ExitCode::from(if args.ci { code } else { 0 }))
}

fn table(results: &[Replayed]) -> String {
    let label = |status| match status {
        ReplayStatus::Fixed => "fixed",
        ReplayStatus::StillThere => "still there",
        _ => "unknown",
    };
    let mut text = String::new();
    for result in results {
        let place = [&result.tool, &result.parameter]
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(" ");
        let line =
            format!("{:<12} {} {} {place}", label(result.status), result.fingerprint, result.check);
        text += &format!("{}\n", printable(line.trim_end(), 160));
        if result.status == ReplayStatus::Unknown {
            text += &format!("{:<12} {}\n", "", printable(&result.reason, 300));
        }
    }
    let counts =
        [ReplayStatus::Fixed, ReplayStatus::StillThere, ReplayStatus::Unknown].map(|status| {
            (results.iter().filter(|result| result.status == status).count(), label(status))
        });
    let totals: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, label)| format!("{count} {label}"))
        .collect();
    if totals.is_empty() {
        "The report has no findings to replay.\n".into()
    } else {
        format!("{text}\n{}.\n", totals.join(", "))
    }
}
