//! Audits each server by itself. One that cannot be audited gets a report that says why.

use std::sync::Arc;

use anyhow::Result;
use futures::{StreamExt, stream};
use mcp_assay_types::{Omission, Report};

use super::{entry::Launch, servers::Server};
use crate::{AuditOptions, Auditor, approvals::Approvals};

const FAILED: &str = "server-failed";

/// The reports, in the order of `servers`. `shared` holds the options that all audits have.
pub async fn run(
    auditor: &Auditor,
    servers: &[Server<'_>],
    shared: &AuditOptions,
    approvals: Option<&Approvals>,
    remote: bool,
    jobs: usize,
) -> Result<Vec<Report>> {
    let audits = servers.iter().enumerate().map(|(index, server)| async move {
        let mut report = audit(auditor, server, shared, approvals, remote).await;
        if !was_audited(&report) {
            server.first().restate(&mut report);
        }
        (index, report)
    });
    let mut reports: Vec<_> = stream::iter(audits).buffer_unordered(jobs).collect().await;
    reports.sort_by_key(|(index, _)| *index);
    let reports: Vec<Report> = reports.into_iter().map(|(_, report)| report).collect();

    let failed = |report: &Report| report.gaps.iter().any(|gap| gap.omission.kind == FAILED);
    if reports.iter().any(failed) && reports.iter().all(|report| report.sandbox.kind.is_empty()) {
        // With no sandbox at all, one message helps more than a gap for each server.
        mcp_assay_native::select(shared.sandbox, shared.image.as_deref()).await?;
    }
    Ok(reports)
}

async fn audit(
    auditor: &Auditor,
    server: &Server<'_>,
    shared: &AuditOptions,
    approvals: Option<&Approvals>,
    remote: bool,
) -> Report {
    let entry = server.first();
    match &entry.launch {
        _ if !server.is_enabled() => return switched_off(),
        Launch::Unsupported(why) => return failed("cannot-start", why.to_string()),
        Launch::Url(_) if !remote => {
            let reason = "It runs elsewhere and was not contacted. Add --remote, or for one that \
                          needs credentials, use `mcp-assay run --url URL --header HEADER`.";
            return failed("remote", reason.into());
        }
        _ => {}
    }
    let mut options = match entry.options(shared) {
        Ok(options) => options,
        Err(error) => return failed("broken-entry", format!("{error:#}")),
    };
    let (name, progress) = (server.name.clone(), shared.progress.clone());
    options.progress = Arc::new(move |line| progress(&format!("{name}: {line}")));
    let none = Approvals::default();
    let report =
        approvals.unwrap_or(&none).audit(auditor, &options, |report| entry.restate(report));
    report.await.unwrap_or_else(|error| failed(FAILED, format!("{error:#}")))
}

/// Whether the report is that of an audit, and does not just say why there was none.
pub fn was_audited(report: &Report) -> bool {
    !report.target.kind.is_empty()
}

fn switched_off() -> Report {
    let mut report = Report::default();
    report.not_checked.push(Omission::new("switched-off", "It is switched off."));
    report
}

fn failed(kind: &str, reason: String) -> Report {
    let mut report = Report::default();
    report.gaps.push(Omission::new(kind, reason).into());
    report
}
