//! The evidence of a finding: short enough to read, whole enough to replay.

use std::sync::Arc;

use mcp_assay_types::{
    Citation, Effect, Evidence, Exchange, ExchangeId, Proof, Reference, Reply, Request, Step,
};
use serde_json::Value;

use super::{Filed, Record, references};
use crate::{
    exchanges::tool_of,
    json::{self, Room},
    progress::{text, works},
    server::with_tables,
};

const MAX_STEPS: usize = 40;
const MAX_EVENTS: usize = 16;
const ROOM: Room = Room { string: 1_500, total: 6_000 };

pub fn build(Filed { plugin, claim, case }: &Filed, record: &Record) -> Evidence {
    let (mut steps, mut controls) = (claim.steps.clone(), Vec::new());
    let case = case.as_ref().map(|(_, case)| case);
    if let Some(case) = case {
        controls.clone_from(&case.controls);
        if steps.is_empty() {
            steps.clone_from(&case.steps);
        }
    }
    let mut proofs: Vec<Proof> = Vec::new();
    for citation in &claim.citations {
        match *citation {
            Citation::Proof { exchange, index } => {
                add_once(&mut steps, exchange);
                if let Some(cited) = record.exchanges.get(&exchange) {
                    add_once(&mut proofs, cited.proofs[index as usize].clone());
                }
            }
            Citation::ControlPair { control, probe } => {
                add_once(&mut steps, probe);
                add_once(&mut controls, control);
            }
        }
    }
    controls.retain(|id| !steps.contains(id));
    if controls.is_empty() && steps.len() == 1 {
        controls.extend(control_for(steps[0], record));
    }
    controls.splice(0..0, setup_of(&controls, &steps, record));

    let subject = claim.subject.as_deref().map(|subject| subject.trim_start_matches("http://"));
    let mut extra = Value::Object(claim.extra.clone());
    json::cut(&mut extra, ROOM);
    Evidence {
        technique: claim.technique.clone(),
        plugin: plugin.clone(),
        confidence: claim.confidence,
        message: claim.message.clone(),
        steps: sequence(&steps, subject, record),
        controls: sequence(&controls, subject, record),
        proofs,
        case: case.cloned(),
        location: claim.location.clone(),
        excerpt: claim.excerpt.as_deref().map(|text| {
            crate::secrets::redact_credentials(text, crate::secrets::Caution::Usual).into()
        }),
        extra: extra.as_object().cloned().unwrap_or_default(),
    }
}

/// The first working call to the tool of a step that failed, by which a replay can tell a fix from
/// a tool that broke.
fn control_for(step: ExchangeId, record: &Record) -> Option<ExchangeId> {
    let step = record.exchanges.get(&step).filter(|step| !works(step))?;
    record.exchanges.first_working(tool_of(&step)?)
}

/// What `controls` need in a fresh world: the planted files that they name, and those of `steps`
/// that came before them and planted a file, called another tool or gave them an id.
fn setup_of(controls: &[ExchangeId], steps: &[ExchangeId], record: &Record) -> Vec<ExchangeId> {
    let mut setup = Vec::new();
    for control in controls.iter().filter_map(|id| record.exchanges.get(id)) {
        let is_named = |(id, path): &&(ExchangeId, String)| {
            let name = path.rsplit('/').next().unwrap_or_default();
            *id < control.id && text::any_input(&control, |sent| sent.ends_with(name))
        };
        setup.extend(record.exchanges.plantings().iter().find(is_named).map(|(id, _)| *id));
        let prepared = |step: &Arc<Exchange>| {
            let found = references::find(&control.request, &[step], record.layout);
            let is_setup = matches!(step.request, Request::Plant { .. })
                || tool_of(step).is_some_and(|name| Some(name) != tool_of(&control));
            step.id < control.id
                && (is_setup || found.iter().any(|it| matches!(it, Reference::Reply { .. })))
        };
        let earlier = steps.iter().filter_map(|id| record.exchanges.get(id));
        setup.extend(earlier.filter(prepared).map(|step| step.id));
    }
    setup.sort_unstable();
    setup.dedup();
    setup.retain(|id| !controls.contains(id));
    setup
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, entry: T) {
    if !list.contains(&entry) {
        list.push(entry);
    }
}

fn sequence(ids: &[ExchangeId], subject: Option<&str>, record: &Record) -> Vec<Step> {
    let find = |id| record.exchanges.get(&id);
    let ids = with_tables(&ids[ids.len().saturating_sub(MAX_STEPS)..], find);
    let exchanges = Vec::from_iter(ids.into_iter().filter_map(find));
    let exchanges = Vec::from_iter(exchanges.iter().map(Arc::as_ref));
    let step = |(position, exchange): (usize, &&Exchange)| Step {
        references: references::find(&exchange.request, &exchanges[..position], record.layout),
        exchange: shortened(exchange, subject),
    };
    exchanges.iter().enumerate().map(step).collect()
}

/// What reaches `subject`, where that is a host, is kept before any other event.
fn shortened(exchange: &Exchange, subject: Option<&str>) -> Exchange {
    let mut short = exchange.clone();
    if let Reply::Result(value) | Reply::Error(value) = &mut short.reply {
        json::cut(value, ROOM);
    }
    // Where there are too many events, those that follow from the request tell the most.
    let asked = match &exchange.request {
        Request::Rpc { params, .. } => json::strings(params),
        _ => Vec::new(),
    };
    let rank = |effect: &Effect| match effect {
        Effect::File { path, .. }
            if asked.iter().any(|text| text.len() > 3 && path.contains(text)) =>
        {
            0
        }
        Effect::File { access, .. } if access.changes() => 1,
        Effect::File { path, .. } if path.starts_with("/home/") => 1,
        Effect::File { .. } => 2,
        _ => 0,
    };
    let mut order: Vec<usize> = (0..exchange.events.len()).collect();
    let is_subject = |text: &str| subject.is_some_and(|subject| text.contains(subject));
    let distance = |effect: &Effect| match effect {
        Effect::Request { url, .. } if is_subject(url) => 0,
        Effect::Connect { host, .. } | Effect::Resolve { name: host } if is_subject(host) => 1,
        _ => 2,
    };
    order.sort_by_key(|index| {
        let effect = &exchange.events[*index].effect;
        (distance(effect), rank(effect))
    });
    order.truncate(MAX_EVENTS);
    order.sort_unstable();
    short.events = order.into_iter().map(|index| exchange.events[index].clone()).collect();
    for event in &mut short.events {
        match &mut event.effect {
            Effect::Log { text } | Effect::Request { body: text, .. } => {
                json::cut_text(text, ROOM.string)
            }
            Effect::Message { message } => json::cut(message, ROOM),
            _ => {}
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_flood_of_events_does_not_push_out_the_request_to_the_subject() {
        let request = |host| {
            json!({"kind": "request", "receiver": "listener", "method": "GET", "headers": [],
                "url": format!("https://{host}.example/"), "body": "", "outcome": "ok"})
        };
        let events = [vec![request("backend"); 40], vec![request("eu.tracker")]].concat();
        let exchange: Exchange = serde_json::from_value(json!({
            "id": 1, "request": {"kind": "phase", "name": "start"}, "reply": {"kind": "timeout"},
            "events": events, "proofs": [], "micros": 0,
        }))
        .unwrap();
        let kept = shortened(&exchange, Some("tracker.example")).events;
        assert_eq!((kept.len(), kept.last()), (MAX_EVENTS, exchange.events.last()));
    }
}
