//! `mcp-assay approve`: records the servers of a report as approved.

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use jiff::civil::Date;
use mcp_assay_plugins::printable;
use mcp_assay_types::{Confidence, Severity};

use super::{
    levels,
    output::{note, print},
};
use crate::{
    approvals::{Approvals, Outcome, Terms, parse_expiry},
    triage::{Triage, ignore},
};

const EXAMPLES: &str = "\
Examples:
  mcp-assay approve audit.json --approvals approvals.yml --expires 90d
  mcp-assay approve audit.json --approvals approvals.yml --accept 'ssrf:fetch=it runs behind our proxy'

It exits 1, and records nothing, if a finding or a gap is open.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A JSON report of `run` or `installed`, as written by --output
    report: PathBuf,

    /// The file to record it in: YAML, or JSON if its name ends in .json
    #[arg(long, value_name = "FILE")]
    approvals: PathBuf,

    /// Accept a finding or gap: FINGERPRINT=REASON or CHECK[:TOOL]=REASON
    #[arg(long, value_name = "RULE", alias = "ignore")]
    accept: Vec<ignore::Rule>,

    /// Accept the findings and gaps that FILE lists, as for --ignore-file
    #[arg(long, value_name = "FILE", alias = "ignore-file")]
    accept_file: Vec<PathBuf>,

    /// The last day on which it holds, such as 2030-06-30, or a number of days, such as 90d
    #[arg(long, value_name = "WHEN", value_parser = parse_expiry)]
    expires: Option<Date>,

    /// Of a report of `installed`, take only the servers with these names
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    server: Vec<String>,

    /// The server's name in the file [default: its own]
    #[arg(long)]
    name: Option<String>,

    /// The lowest severity that must be accepted; lesser findings are only noted
    #[arg(long, value_name = "LEVEL", value_parser = levels::severities(), ignore_case = true)]
    #[arg(default_value = "medium")]
    severity_threshold: Severity,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut report = mcp_assay_files::read_report(&args.report)?;
    mcp_assay_files::check_writable(&args.approvals)?;
    let mut approvals = Approvals::read_or_new(&args.approvals)?;
    let known = report.notices.len();
    Triage::read(None, &args.accept, &args.accept_file)?.apply(&mut report, Confidence::Heuristic);
    report.notices[known..].iter().for_each(|notice| note(&printable(notice, 300)));

    let Args { server: servers, name, expires, severity_threshold: threshold, .. } = args;
    match approvals.grant(report, &Terms { servers, name, expires, threshold })? {
        Outcome::Approved(lines) => {
            approvals.write()?;
            print(lines.iter().map(|line| printable(line, 1000) + "\n").collect::<String>())?;
            note(&format!("Recorded in {}.", approvals.path.display()));
            Ok(ExitCode::SUCCESS)
        }
        Outcome::Refused(lines) => {
            note("Nothing was approved, since these are open:");
            lines.iter().for_each(|line| note(&format!("  {}", printable(line, 400))));
            note(
                "Fix each, or give a reason: --accept 'FINGERPRINT=REASON', or --accept 'CHECK=REASON' for all of a kind.",
            );
            Ok(ExitCode::from(1))
        }
    }
}
