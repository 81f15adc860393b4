//! Assembles the report of an audit from its setup, its recording and the plugins' results.

mod cases;
mod incidents;

use std::{collections::HashSet, time::Duration};

use jiff::Timestamp;
use mcp_assay_types::{
    Capability, Check, Coverage, Exchange, Omission, PluginUse, Report, Request, SCHEMA_VERSION,
};

use self::incidents::Incidents;
use crate::{
    Setup,
    coverage::{self, Calls},
    exchanges::Exchanges,
    findings::{Record, was_sent},
    json,
    judging::Opinions,
    recording::Header,
    repeat, score,
    view::AuditContext,
};

const MAX_REASON: usize = 1_500;

/// The plugins that take part in an audit, and the checks that they declare.
pub struct PluginList {
    pub plugins: Vec<PluginUse>,
    pub checks: Vec<Check>,
}

/// What an audit did and found.
pub struct Results<'a> {
    pub context: &'a AuditContext,
    pub used: PluginList,
    pub opinions: Opinions,
    /// Those that the host itself found.
    pub gaps: Vec<Omission>,
    pub phases: Vec<(&'static str, Duration)>,
    /// Why the recording could not be saved. It makes the audit incomplete, and costs no points.
    pub save_error: Option<anyhow::Error>,
}

/// The report of a server that never ran; `setup` has the gap that says why.
pub fn not_audited(setup: Setup) -> Report {
    assemble(setup, Timestamp::now(), None)
}

/// The one place where the report of a server is made.
pub fn assemble(setup: Setup, started_at: Timestamp, mut results: Option<Results>) -> Report {
    let mut report = Report::default();
    report.schema_version = SCHEMA_VERSION;
    report.auditor_version = env!("CARGO_PKG_VERSION").into();
    report.started_at = format!("{started_at:.0}");
    report.dependencies = setup.dependencies;
    let Setup {
        target,
        sandbox,
        backend,
        notices,
        gaps,
        not_checked,
        code,
        footprint,
        snapshot,
        policy,
        ..
    } = setup;
    (report.footprint, report.snapshot) = (footprint, snapshot);
    (report.target, report.sandbox, report.backend) = (target, sandbox, backend);
    (report.notices, report.gaps, report.not_checked) = (notices, gaps, not_checked);

    let save_error = results.as_mut().and_then(|results| results.save_error.take());
    if let Some(results) = results {
        let ledger = &results.context.ledger;
        add_results(&mut report, results);
        if let Some(policy) = &policy {
            crate::policy::apply(policy, &mut report, &ledger.header.layout, &ledger.jobs());
        }
    }
    report.coverage.iter_mut().for_each(|coverage| coverage.code = code);
    score::apply(&mut report);
    if let Some(error) = save_error {
        let reason = format!("The recording was not saved: {error:#}");
        report.gaps.push(Omission::new("record-failed", reason).into());
    }
    report.complete = report.gaps.is_empty();
    report
}

fn add_results(report: &mut Report, results: Results) {
    let Results { context, used, mut opinions, mut gaps, phases, .. } = results;
    (report.plugins, report.checks) = (used.plugins, used.checks);
    report
        .phases
        .extend(phases.iter().map(|(name, time)| ((*name).into(), time.as_millis() as u64)));
    let Header { surface, layout, settings, .. } = &context.ledger.header;
    let jobs = context.ledger.jobs();
    let exchanges = Exchanges::of(&jobs);
    repeat::apply(&mut opinions, &jobs, &exchanges, &report.plugins);
    let Opinions { claims, rulings, notes } = opinions;

    report.sandbox.supplied_env = crate::recording::supplied_variables(&jobs);
    if !report.sandbox.supplied_env.is_empty() {
        report.notices.push(format!(
            "The server asked for {}, and got made-up values. Give your own with --env or --env-plain.",
            report.sandbox.supplied_env.join(", ")
        ));
    }
    if let Some(snapshot) = &mut report.snapshot {
        snapshot.instructions = surface.greeting["instructions"].as_str().map(Into::into);
        let home = Some(layout.home.clone()).filter(|home| home.len() > 1);
        snapshot.abbreviations.extend(home.map(|home| (home, "~".into())));
    }
    (report.seed, report.dry_run) = (settings.seed, settings.dry_run);
    report.findings =
        Record { exchanges: &exchanges, layout, checks: &report.checks, plugins: &report.plugins }
            .merge(claims, &mut gaps);
    if report.findings.is_empty() {
        // There is nothing to replay.
        report.backend.clear();
    }
    report.calls = exchanges.iter().filter(|exchange| is_call(exchange)).count() as u64;
    let classifier = context.ledger.classifier();
    let calls = Calls::new(&surface.items, &jobs, &classifier);
    cover(report, &context.ledger.header, &calls, &mut gaps);
    let (turned_away, stopped) = coverage::relapses(&calls);
    gaps.extend(stopped);
    drop(calls);
    report.cases =
        cases::results(&jobs, &exchanges, rulings, &report.tools, &classifier, &turned_away);
    let incidents = Incidents::of(&jobs, &surface.items);
    (report.blocked_calls, report.denied) = (incidents.blocked, incidents.denied);
    report.model = context.model.as_ref().map(|model| model.usage());
    if !report.blocked_calls.is_empty() {
        let reason = format!(
            "The guard blocked {} calls; `blocked_calls` in the JSON report lists them.",
            report.blocked_calls.len()
        );
        report.not_checked.push(Omission::new("blocked-calls", reason));
    }

    for notes in jobs.iter().map(|job| &job.notes).chain([&notes]) {
        gaps.extend(notes.gaps.iter().cloned());
        report.not_checked.extend(notes.not_checked.iter().cloned());
        report.capabilities.extend(notes.capabilities.iter().cloned());
    }
    gaps.extend(incidents.unseen.into_iter().chain(incidents.throttled));
    report.gaps.extend(gaps.into_iter().map(shortened).map(Into::into));
    let mut seen = HashSet::new();
    report.gaps.retain(|gap| seen.insert(gap.fingerprint.clone()));
    let mut seen = HashSet::new();
    report.not_checked =
        std::mem::take(&mut report.not_checked).into_iter().map(shortened).collect();
    report.not_checked.retain(|entry| {
        seen.insert((entry.check.clone(), entry.tool.clone(), entry.reason.clone()))
    });
    tidy_capabilities(&mut report.capabilities);
    crate::footprint::add(report, &context.ledger.header, &jobs);
}

fn is_call(exchange: &Exchange) -> bool {
    was_sent(exchange)
        && matches!(
            exchange.request,
            Request::Rpc { .. } | Request::Raw { .. } | Request::Http { .. }
        )
}

fn shortened(mut omission: Omission) -> Omission {
    json::cut_text(&mut omission.reason, MAX_REASON);
    omission
}

/// Says how far the audit got with each item, and notes those that it could not test.
fn cover(report: &mut Report, header: &Header, calls: &Calls, gaps: &mut Vec<Omission>) {
    let Header { surface, settings, .. } = header;
    let dry_run = settings.dry_run.then(|| Omission::new("dry-run", ""));
    let known: Vec<&Omission> = gaps.iter().chain(&report.not_checked).chain(&dry_run).collect();
    report.tools = coverage::summaries(calls, &known);
    if surface.transport.is_empty() {
        // A scan starts no server, so none of its tools was meant to be called.
        report.tools.iter_mut().for_each(|tool| (tool.status, tool.blocked_by) = (None, None));
        return;
    }
    report.coverage = Some(Coverage::of(&report.tools));
    let (untested, not_checked) = coverage::omissions(&report.tools, &known);
    gaps.extend(untested);
    report.not_checked.extend(not_checked);
}

/// One row for each tool and kind; what was seen outweighs what was declared.
fn tidy_capabilities(capabilities: &mut Vec<Capability>) {
    capabilities.sort_by(|one, other| {
        (&one.tool, &one.kind, other.observed).cmp(&(&other.tool, &other.kind, one.observed))
    });
    capabilities.dedup_by(|one, other| (&one.tool, &one.kind) == (&other.tool, &other.kind));
}
