//! Assembles the report of an audit from its setup, its recording and the plugins' results.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use mcp_assay_types::{
    Access, BlockedCall, Capability, CaseResult, Check, Coverage, Denied, Effect, Event, Exchange,
    ExchangeId, Item, Limit, Omission, Outcome, PluginUse, Reply, Report, Request, SCHEMA_VERSION,
    ToolSummary,
    payload::{ExchangeExtra, Fields},
};

use crate::{
    Setup,
    coverage::{self, Calls},
    findings::{Exchanges, Record, was_sent},
    json::{self, Room},
    judging::{self, Opinions, Weight},
    progress::Classifier,
    recording::{Header, Job},
    repeat, score,
    server::is_runtime_noise,
    view::AuditContext,
};

const MAX_DENIED: usize = 200;
const MAX_BLOCKED: usize = 500;
const MAX_REASON: usize = 1_500;
const REQUEST_ROOM: Room = Room { string: 300, total: 2_000 };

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
    let exchanges = judging::exchanges_of(&jobs);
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
    report.calls = exchanges.values().filter(|exchange| is_call(exchange)).count() as u64;
    let classifier = context.ledger.classifier();
    let calls = Calls::new(&surface.items, &jobs, &classifier);
    cover(report, &context.ledger.header, &calls, &mut gaps);
    let (turned_away, stopped) = coverage::relapses(&calls);
    gaps.extend(stopped);
    report.cases = cases(&jobs, &exchanges, rulings, &report.tools, &classifier, &turned_away);
    report.blocked_calls = blocked(&jobs);
    report.denied = denied(&jobs, &surface.items);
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
    gaps.extend(observation_gaps(&jobs, &surface.items));
    gaps.extend(throttled(&jobs, &surface.items));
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

/// Gaps for the calls that the server kept turning away for their rate.
fn throttled(jobs: &[Arc<Job>], items: &[Item]) -> Vec<Omission> {
    let gap = |job: &Arc<Job>| {
        let last = job.exchanges.iter().rfind(|it| ExchangeExtra::of(&it.extra).throttled)?;
        let Reply::NotSent(reason) = &last.reply else { return None };
        let tool = job.item().map(|item| items[item].name.clone());
        Some(Omission::new("rate-limited", reason).of_tool(tool))
    };
    jobs.iter().filter_map(gap).collect()
}

fn cases(
    jobs: &[Arc<Job>],
    exchanges: &Exchanges,
    mut rulings: HashMap<u32, (Weight, String)>,
    tools: &[ToolSummary],
    classifier: &Classifier,
    turned_away: &HashSet<ExchangeId>,
) -> Vec<CaseResult> {
    let statuses: HashMap<_, _> =
        tools.iter().rev().map(|tool| (&tool.name, tool.status)).collect();
    let mut results = Vec::new();
    for (job, (id, case)) in
        jobs.iter().flat_map(|job| job.cases.iter().map(move |case| (job, case)))
    {
        let last = case.steps.last().and_then(|id| exchanges.get(id));
        let (verdict, mut reason) = match (rulings.remove(id), last.map(|exchange| &exchange.reply))
        {
            (Some((Weight::Fail, reason)), _) => ("fail", reason),
            (_, Some(Reply::NotSent(reason))) => ("not-sent", reason.clone()),
            (_, Some(Reply::Blocked(reason))) => {
                ("not-sent", format!("The guard blocked it: {reason}."))
            }
            (Some((Weight::Pass, _)), _)
                if case.steps.iter().any(|id| turned_away.contains(id)) =>
            {
                ("inconclusive", "The tool had stopped working.".into())
            }
            (Some((Weight::Pass, reason)), _) => {
                let status = case.tool.as_ref().and_then(|tool| *statuses.get(tool)?);
                coverage::why_inconclusive(case, status, exchanges, classifier)
                    .map_or(("pass", reason), |why| {
                        ("inconclusive", format!("The judge saw no flaw. {why}"))
                    })
            }
            (Some((Weight::Inconclusive, reason)), _) => ("inconclusive", reason),
            (None, _) => ("inconclusive", "No judge ruled on it.".into()),
        };
        json::cut_text(&mut reason, MAX_REASON);
        results.push(CaseResult {
            check: case.check.clone(),
            tool: case.tool.clone(),
            parameter: case.parameter.clone(),
            technique: case.technique.clone(),
            plugin: job.plugin().into(),
            verdict: verdict.into(),
            reason,
            request: last.map(|exchange| brief(&exchange.request)),
        });
    }
    results
}

fn brief(request: &Request) -> Request {
    let mut request = request.clone();
    match &mut request {
        Request::Rpc { params, .. } | Request::Other { value: params } => {
            json::cut(params, REQUEST_ROOM)
        }
        Request::Raw { bytes } => bytes.truncate(REQUEST_ROOM.string),
        Request::Http { body: text, .. } | Request::Plant { content: text, .. } => {
            json::cut_text(text, REQUEST_ROOM.string)
        }
        _ => {}
    }
    request
}

fn blocked(jobs: &[Arc<Job>]) -> Vec<BlockedCall> {
    let calls = jobs.iter().flat_map(|job| {
        job.exchanges.iter().filter_map(|exchange| match &exchange.reply {
            Reply::Blocked(reason) => Some(BlockedCall {
                plugin: job.plugin().into(),
                request: brief(&exchange.request),
                reason: reason.clone(),
            }),
            _ => None,
        })
    });
    calls.take(MAX_BLOCKED).collect()
}

/// Each event with its exchange, and the item that it belongs to.
fn events<'a>(
    jobs: &'a [Arc<Job>],
    items: &'a [Item],
) -> impl Iterator<Item = (Option<&'a String>, &'a Exchange, &'a Event)> {
    jobs.iter().flat_map(move |job| {
        job.exchanges.iter().flat_map(move |exchange| {
            let item = job.item().filter(|_| !matches!(exchange.request, Request::Phase { .. }));
            exchange
                .events
                .iter()
                .map(move |event| (item.map(|item| &items[item].name), exchange.as_ref(), event))
        })
    })
}

/// What the server tried of its own accord, and could not do.
fn denied(jobs: &[Arc<Job>], items: &[Item]) -> Vec<Denied> {
    let mut denied: Vec<Denied> = Vec::new();
    let mut files = 0;
    for (tool, exchange, event) in
        events(jobs, items).filter(|(.., event)| event.outcome == Outcome::Failed)
    {
        let counts = match &event.effect {
            Effect::ForbiddenCall { .. } | Effect::Limit { .. } | Effect::Connect { .. } => true,
            Effect::File { access, path, .. } if files < MAX_DENIED => {
                let Request::Rpc { params, .. } = &exchange.request else { continue };
                let name = path.rsplit('/').next().unwrap_or_default();
                let was_asked = json::strings(params.get("arguments").unwrap_or(params))
                    .iter()
                    .any(|text| text.contains(name) || (text.len() > 5 && path.contains(text)));
                !matches!(access, Access::Stat | Access::Mkdir)
                    && !was_asked
                    && !is_runtime_noise(event)
            }
            _ => false,
        };
        let entry = || Denied { tool: tool.cloned(), event: event.clone() };
        if counts && denied.len() - files < MAX_DENIED && !denied.contains(&entry()) {
            files += usize::from(matches!(event.effect, Effect::File { .. }));
            denied.push(entry());
        }
    }
    denied
}

/// Gaps for the times when the sandbox could not see everything.
fn observation_gaps(jobs: &[Arc<Job>], items: &[Item]) -> Vec<Omission> {
    let gaps = events(jobs, items).filter_map(|(tool, _, event)| match &event.effect {
        Effect::ObserverLost { reason } => Some(Omission::new(
            "observer-lost",
            format!("Part of what the server did was not seen: {reason}. Run the audit again, or try another --sandbox."),
        )),
        Effect::Limit { limit: Limit::Events, detail } => Some(
            Omission::new("events-dropped", format!("The server did more during one call than can be followed: {detail}.")).of_tool(tool.cloned()),
        ),
        Effect::Limit { limit: Limit::Output, detail } => Some(
            Omission::new("output-dropped", format!("Some of the server's output was not read: {detail}.")).of_tool(tool.cloned()),
        ),
        _ => None,
    });
    gaps.collect()
}

/// One row for each tool and kind; what was seen outweighs what was declared.
fn tidy_capabilities(capabilities: &mut Vec<Capability>) {
    capabilities.sort_by(|one, other| {
        (&one.tool, &one.kind, other.observed).cmp(&(&other.tool, &other.kind, one.observed))
    });
    capabilities.dedup_by(|one, other| (&one.tool, &one.kind) == (&other.tool, &other.kind));
}
