//! `plugin test`: a real audit, of which only the part of the plugins under test is shown.
//!
//! The other plugins take part as usual: a judge needs their cases, and a generator their facts.

use std::{collections::BTreeSet, path::PathBuf, process::ExitCode};

use anyhow::{Result, ensure};
use mcp_assay::{Auditor, Subject};
use mcp_assay_plugins::{Manifest, PluginFile, Role, printable};
use mcp_assay_types::{Finding, Report, payload::RenderOptions};
use serde::Serialize;
use serde_json::json;

use super::{PluginArgs, describe::table, print_lines};
use crate::cli::{
    audit_args::{AuditArgs, ServerArgs},
    progress::StatusLine,
};

const MAX_CASES: usize = 50;
const MAX_RENDERED_LINES: usize = 40;
const EXAMPLES: &str = "\
With no server or recording, the plugins meet the flawed server of `mcp-assay demo`.
Exit codes: 1 if a plugin failed or --expect does not hold, 2 if the test could not run.

Examples:
  mcp-assay plugin test check.wasm --expect example/debug-switch:read_note
  mcp-assay plugin test rules.yaml -- python honeypot.py
  mcp-assay plugin test judge.wasm --recording audit.jsonl";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The components and rule packs to test
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Fail unless the findings are exactly these; `none` expects none
    #[arg(long, value_name = "CHECK[:TOOL]")]
    expect: Vec<String>,

    /// Judge a file from `run --record`, and start no server
    #[arg(long, value_name = "FILE", conflicts_with_all = ["wasm", "command", "tools"])]
    recording: Option<PathBuf>,

    /// Audit this WASI server
    #[arg(long = "server", value_name = "FILE.wasm")]
    wasm: Option<PathBuf>,

    /// Probe only these tools
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tools: Vec<String>,

    /// Audit the server that this command starts; with --server, its arguments
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,

    #[command(flatten)]
    plugins: PluginArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    audit: AuditArgs,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut tested = Vec::new();
    for path in &args.files {
        let file = PluginFile::read(path)?;
        ensure!(
            args.recording.is_none() || file.roles() != [Role::Generator],
            "{} is a generator, which needs a server; leave out --recording",
            path.display()
        );
        tested.push(file.manifest().clone());
    }
    let mut plugins = args.plugins.options()?;
    plugins.files.extend(args.files);
    let auditor = Auditor::new(&plugins)?;
    let report = if let Some(recording) = &args.recording {
        auditor.judge_recording(recording).await?
    } else {
        let mut options = args.audit.options(match args.wasm {
            Some(path) => Subject::Wasm { path, args: args.command },
            None if args.command.is_empty() => Subject::Demo,
            None => Subject::Command(args.command),
        })?;
        args.server.apply(&mut options)?;
        let status = StatusLine::new(args.audit.quiet, false);
        (options.tools, options.progress) = (args.tools, status.progress());
        auditor.audit(&options).await?
    };

    let is_tested = |name: &str| tested.iter().any(|manifest| manifest.name == name);
    let findings = report.findings.iter();
    let findings = findings.filter(|it| it.evidence.iter().any(|it| is_tested(&it.plugin)));
    let findings: Vec<&Finding> = findings.collect();
    let mut faults = unmet(&args.expect, &findings);
    let mut lines = case_lines(&report, &tested);
    lines.extend(section("Findings", finding_lines(&findings)));

    let mut others = Vec::new();
    for gap in report.gaps.iter().map(|gap| &gap.omission) {
        let is_theirs = gap.kind.split_once('/').is_some_and(|(_, plugin)| is_tested(plugin));
        (if is_theirs { &mut faults } else { &mut others }).push(printable(&gap.reason, 1500));
    }
    lines.extend(section("Other gaps", others));
    for format in tested.iter().flat_map(|manifest| &manifest.formats) {
        let options = json!(RenderOptions { width: Some(100), ..Default::default() });
        match auditor.plugins().render(format, &report, options).await {
            Ok(bytes) => lines.extend(section(&format!("Format {format}"), rendered_lines(&bytes))),
            Err(error) => faults.push(format!("{error:#}")),
        }
    }
    let passed = faults.is_empty();
    lines.extend(section("Faults", faults));
    let outcome = if passed { "Passed" } else { "Failed" };
    lines.push(format!("{outcome}. Findings by the tested plugins: {}.", findings.len()));
    print_lines(&lines)?;
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// A false alarm fails the test as a miss does.
fn unmet(expected: &[String], findings: &[&Finding]) -> Vec<String> {
    let name = |finding: &Finding| match &finding.tool {
        Some(tool) => format!("{}:{tool}", finding.check),
        None => finding.check.clone(),
    };
    let fits = |wanted: &str, finding: &Finding| wanted == finding.check || wanted == name(finding);
    let wanted = expected.iter().filter(|wanted| *wanted != "none");
    let missed = wanted.filter(|wanted| !findings.iter().any(|finding| fits(wanted, finding)));
    let surplus = findings.iter().filter(|finding| {
        !expected.is_empty() && !expected.iter().any(|wanted| fits(wanted, finding))
    });
    let surplus: BTreeSet<_> = surplus.map(|finding| printable(&name(finding), 200)).collect();
    let missed = missed.map(|wanted| format!("Expected, but not found: {wanted}"));
    missed.chain(surplus.iter().map(|name| format!("Found, but not expected: {name}"))).collect()
}

/// The cases that the plugins filed, or that test a check of theirs.
fn case_lines(report: &Report, tested: &[Manifest]) -> Vec<String> {
    let cases = report.cases.iter().filter(|case| {
        tested.iter().any(|manifest| {
            manifest.name == case.plugin || manifest.checks.iter().any(|it| it.id == case.check)
        })
    });
    let rows = cases.map(|case| {
        let place = place(&case.tool, &case.parameter);
        [&case.verdict, &case.check, &place, &case.reason].map(|cell| printable(cell, 120))
    });
    section("Cases", first(table(&rows.collect::<Vec<_>>()), MAX_CASES))
}

fn finding_lines(findings: &[&Finding]) -> Vec<String> {
    let rows = findings.iter().map(|it| {
        let place = place(&it.tool, &it.parameter);
        [&word(it.severity), &word(it.confidence), &it.check, &place, &it.message]
            .map(|cell| printable(cell, 200))
    });
    table(&rows.collect::<Vec<_>>())
}

fn rendered_lines(bytes: &[u8]) -> Vec<String> {
    let lines = String::from_utf8_lossy(bytes).lines().map(|line| printable(line, 200)).collect();
    first(lines, MAX_RENDERED_LINES)
}

fn place(tool: &Option<String>, parameter: &Option<String>) -> String {
    let tool = tool.as_deref().unwrap_or("-");
    parameter.as_ref().map_or(tool.into(), |parameter| format!("{tool}({parameter})"))
}

fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().into()
}

fn first(mut lines: Vec<String>, count: usize) -> Vec<String> {
    if let Some(more) = lines.len().checked_sub(count).filter(|more| *more > 0) {
        lines.truncate(count);
        lines.push(format!("and {more} more"));
    }
    lines
}

fn section(title: &str, lines: Vec<String>) -> Vec<String> {
    let heading = (!lines.is_empty()).then(|| title.to_owned());
    heading.into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}
