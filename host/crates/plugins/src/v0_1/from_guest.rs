//! A plugin's data, as the host keeps it. Whatever outlives the call is counted against a limit.

use mcp_assay_types as host;
use serde::de::DeserializeOwned;

use super::bindings::mcp_assay::plugin::{audit, types as wit};
use crate::{limits::Stop, state::State};

/// The most text in one case, finding or gap.
const MAX_ENTRY_BYTES: usize = 1 << 20;

pub fn json<T: DeserializeOwned>(what: &str, text: &str) -> Result<T, Stop> {
    serde_json::from_str(text)
        .map_err(|error| Stop::Other(format!("it gave invalid JSON as {what}: {error}")))
}

fn extra(text: &str) -> Result<host::Object, Stop> {
    if text.is_empty() { Ok(host::Object::new()) } else { json("`extra`", text) }
}

fn keep(
    state: &State,
    texts: &[&String],
    maybe: &[&Option<String>],
    ids: usize,
) -> Result<(), Stop> {
    let all = texts.iter().copied().chain(maybe.iter().copied().flatten());
    let bytes = all.map(String::len).sum::<usize>() + ids * size_of::<host::Citation>();
    if bytes > MAX_ENTRY_BYTES { Err(Stop::Output) } else { state.keep(bytes) }
}

pub fn request(request: wit::Request) -> Result<host::Request, Stop> {
    use host::Request::*;
    Ok(match request {
        wit::Request::Rpc(wit::Rpc { method, params }) => {
            Rpc { method, params: json("a request's parameters", &params)? }
        }
        wit::Request::Raw(bytes) => Raw { bytes },
        wit::Request::Http(wit::HttpProbe { method, headers, body, authenticated }) => {
            Http { method, headers, body, authenticated }
        }
        wit::Request::Plant(wit::Planting { path, content, link_to }) => {
            Plant { path, content, link_to }
        }
        wit::Request::Steer(steering) => Steer {
            steering: match steering {
                wit::Steering::Normal => host::Steering::Normal,
                wit::Steering::Fail => host::Steering::Fail,
                wit::Steering::Answer(wit::Answer { status, headers, body }) => {
                    host::Steering::Answer { status, headers, body }
                }
            },
        },
        wit::Request::Restart(wit::Restart { client_name, reset_world }) => {
            Restart { client_name, reset_world }
        }
        wit::Request::Phase(name) => Phase { name },
        wit::Request::Other(value) => Other { value: json("a request", &value)? },
    })
}

pub fn case(state: &State, case: wit::Case) -> Result<host::Case, Stop> {
    let wit::Case { check, tool, parameter, technique, steps, controls, extra: more } = case;
    keep(state, &[&check, &technique, &more], &[&tool, &parameter], steps.len() + controls.len())?;
    Ok(host::Case { check, tool, parameter, technique, steps, controls, extra: extra(&more)? })
}

pub fn omission(state: &State, omission: audit::Omission) -> Result<host::Omission, Stop> {
    let audit::Omission { check, tool, kind, reason } = omission;
    keep(state, &[&kind, &reason], &[&check, &tool], 0)?;
    Ok(host::Omission { check, tool, kind, reason })
}

pub fn capability(state: &State, capability: audit::Capability) -> Result<host::Capability, Stop> {
    let audit::Capability { tool, kind, observed, detail } = capability;
    keep(state, &[&tool, &kind, &detail], &[], 0)?;
    Ok(host::Capability { tool, kind, observed, detail })
}

pub fn verdict(state: &State, verdict: wit::Verdict) -> Result<host::Verdict, Stop> {
    let kept = |reason: String| keep(state, &[&reason], &[], 0).map(|()| reason);
    let ruling = match verdict.ruling {
        wit::Ruling::Pass(reason) => host::Ruling::Pass(kept(reason)?),
        wit::Ruling::Inconclusive(reason) => host::Ruling::Inconclusive(kept(reason)?),
        wit::Ruling::Fail(finding) => host::Ruling::Fail(Box::new(claim(state, finding)?)),
    };
    Ok(host::Verdict { case: verdict.case, ruling })
}

pub fn claim(state: &State, it: wit::Finding) -> Result<host::Claim, Stop> {
    let file = it.location.as_ref().map(|location| location.file.clone());
    keep(
        state,
        &[&it.check, &it.technique, &it.message, &it.extra],
        &[&it.tool, &it.parameter, &it.subject, &it.remedy, &it.cause, &it.excerpt, &file],
        it.steps.len() + it.citations.len(),
    )?;
    let citation = |citation| match citation {
        wit::Citation::Proof((exchange, index)) => host::Citation::Proof { exchange, index },
        wit::Citation::ControlPair((control, probe)) => {
            host::Citation::ControlPair { control, probe }
        }
    };
    Ok(host::Claim {
        check: it.check,
        severity: match it.severity {
            wit::Severity::Info => host::Severity::Info,
            wit::Severity::Low => host::Severity::Low,
            wit::Severity::Medium => host::Severity::Medium,
            wit::Severity::High => host::Severity::High,
            wit::Severity::Critical => host::Severity::Critical,
        },
        confidence: match it.confidence {
            wit::Confidence::Heuristic => host::Confidence::Heuristic,
            wit::Confidence::Likely => host::Confidence::Likely,
            wit::Confidence::Proven => host::Confidence::Proven,
        },
        tool: it.tool,
        parameter: it.parameter,
        subject: it.subject,
        technique: it.technique,
        message: it.message,
        remedy: it.remedy,
        cause: it.cause,
        steps: it.steps,
        citations: it.citations.into_iter().map(citation).collect(),
        location: it.location.map(|wit::Location { file, line }| host::Location { file, line }),
        excerpt: it.excerpt,
        extra: extra(&it.extra)?,
    })
}
