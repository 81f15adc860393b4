//! How each case ended.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use mcp_assay_types::{CaseResult, ExchangeId, Reply, Request, ToolSummary};

use super::MAX_REASON;
use crate::{
    coverage,
    exchanges::Exchanges,
    json::{self, Room},
    judging::Weight,
    progress::Classifier,
    recording::Job,
};

/// After this many cases, only those that failed or were not sent quote their request.
const MAX_QUOTED: usize = 10_000;
const REQUEST_ROOM: Room = Room { string: 300, total: 2_000 };

pub fn results(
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
    for (job, (id, case)) in jobs
        .iter()
        .flat_map(|job| job.cases.get().to_vec().into_iter().map(move |case| (job, case)))
    {
        let last = case.steps.last().and_then(|id| exchanges.get(id));
        let (verdict, mut reason) =
            match (rulings.remove(&id), last.as_ref().map(|exchange| &exchange.reply)) {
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
                    coverage::why_inconclusive(&case, status, exchanges, classifier)
                        .map_or(("pass", reason), |why| {
                            ("inconclusive", format!("The judge saw no flaw. {why}"))
                        })
                }
                (Some((Weight::Inconclusive, reason)), _) => ("inconclusive", reason),
                (None, _) => ("inconclusive", "No judge ruled on it.".into()),
            };
        json::cut_text(&mut reason, MAX_REASON);
        let is_quoted = results.len() < MAX_QUOTED || matches!(verdict, "fail" | "not-sent");
        results.push(CaseResult {
            check: case.check,
            tool: case.tool,
            parameter: case.parameter,
            technique: case.technique,
            plugin: job.plugin().into(),
            verdict: verdict.into(),
            reason,
            request: last.filter(|_| is_quoted).map(|exchange| brief(&exchange.request)),
        });
    }
    results.shrink_to_fit();
    results
}

pub fn brief(request: &Request) -> Request {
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
