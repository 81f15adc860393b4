//! Starts a server and lists what it offers. No tool is called.

use jiff::Timestamp;
use mcp_assay_plugins::PluginSet;
use mcp_assay_types::Report;

use crate::{
    Plan,
    judging::{self, Opinions},
    pipeline::{Opened, open},
    report::{Results, assemble},
    source::Analysis,
};

/// The report has no score and no coverage. It has findings only if the scanners are to run.
pub async fn survey(mut plan: Plan, plugins: &PluginSet, scans: bool) -> anyhow::Result<Report> {
    let (began, deadline, started_at) = (plan.began, plan.deadline, Timestamp::now());
    // Then a tool that is not called is no gap.
    plan.settings.dry_run = true;
    let analysis = if scans { Analysis::start(&mut plan) } else { None };
    let Opened { context, probing, setup, used, gaps, passwords } = open(plan, plugins).await?;
    analysis.into_iter().for_each(|analysis| analysis.give_tools(&context.ledger));
    if let Some((scheduler, worker)) = probing {
        scheduler.stop(&worker.server).await;
        tokio::task::spawn_blocking(move || drop(worker)).await?;
    }
    let opinions =
        if scans { judging::scan(&context, deadline).await } else { Opinions::default() };
    let phases = vec![("total", began.elapsed())];
    let results = Results { context: &context, used, opinions, gaps, phases, save_error: None };
    let mut report = assemble(setup, started_at, Some(results));
    passwords.redact_in(&mut report)?;

    (report.dry_run, report.coverage, report.score) = (false, None, None);
    report.risk = "unknown".into();
    report.penalties.clear();
    report.checklist.clear();
    report.not_checked.retain(|omission| omission.tool.is_none());
    report.tools.iter_mut().for_each(|tool| (tool.status, tool.blocked_by) = (None, None));
    Ok(report)
}
