//! Other answers to try, where nothing says what is wrong with this one.

use mcp_assay_plugin::{Value, json, payload::Answers};

use super::{
    formats,
    leaves::{self, Leaves, STATUS},
    table::{Asked, Table, is_about_service},
};
use crate::{
    response::{Outcome, Response},
    words::{self, holds, is_one_of},
};

const MAX_LITERALS: usize = 3;

pub struct Guess {
    pub answers: Answers,
    /// Whether another error would mean that the server got further, and not that it is wrong.
    pub may_lead_on: bool,
}

/// Changes to `base`, with which the call got `response`, the likeliest first. `reads_json` is
/// whether the server is known to take JSON of about this shape.
pub fn all(leaves: &Leaves, base: &Answers, response: &Response, reads_json: bool) -> Vec<Guess> {
    let asked = Asked::all(response);
    let Some(last) = asked.last() else { return Vec::new() };
    let changed = |asked: &Asked, status: u16, content: Option<(&str, String)>| {
        let mut table = Table { answers: base.clone() };
        let route = table.route(asked);
        route.status = if status == 0 { route.status } else { status };
        if let Some((kind, body)) = content {
            route.headers.retain(|(name, _)| name != "content-type");
            route.headers.insert(0, ("content-type".into(), kind.into()));
            route.body = body;
        }
        let may_lead_on = route.body.starts_with(['{', '[']) || status != 0;
        Guess { answers: table.answers, may_lead_on }
    };
    let mut guesses = Vec::new();
    if holds(&response.gist, "already|exists") {
        let lookups = asked.iter().filter(|asked| asked.method == "GET");
        guesses.extend(lookups.take(2).map(|asked| changed(asked, 404, None)));
    }
    // A client that finds no document about its service goes on with its defaults.
    let is_about = |asked: &&Asked| asked.method == "GET" && is_about_service(asked.place());
    guesses.extend(asked.iter().find(is_about).map(|asked| changed(asked, 404, None)));
    let Some(body) = (Table { answers: base.clone() }).body(last) else { return guesses };
    let as_json = |new: Value| {
        (new != body).then(|| changed(last, 0, Some(("application/json", new.to_string()))))
    };

    let polls = response.outcome == Outcome::Hung;
    let formats = formats::all(last, &body, leaves.source, &response.gist);
    let (hinted, others): (Vec<_>, Vec<_>) = formats.into_iter().partition(|it| it.is_hinted);
    let as_format = |format: formats::Format| changed(last, 0, Some((format.kind, format.body)));
    guesses.extend(hinted.into_iter().filter(|_| !polls && !reads_json).map(as_format));
    for index in 0..MAX_LITERALS {
        guesses.extend(as_json(with_leaves(body.clone(), "", &|name, _| {
            let is_status = is_one_of(&words::key(name), STATUS);
            let mut literals = leaves.literals(name, is_status);
            literals.sort_by_key(leaves::is_bad);
            literals.into_iter().nth(index)
        })));
    }
    if polls || holds(&response.gist, "status|code|: ok|completed") {
        for status in [json!("completed"), json!("success"), json!("OK"), json!(200), json!(0)] {
            let is_status = |name: &str| is_one_of(&words::key(name), STATUS);
            guesses.extend(as_json(with_leaves(body.clone(), "", &|name, _| {
                is_status(name).then(|| status.clone())
            })));
        }
    }
    let statuses: &[u16] = match last.method.as_str() {
        "GET" => &[],
        "POST" => &[201, 202, 204],
        _ => &[204, 201],
    };
    let statuses = statuses.iter().map(|&status| {
        changed(last, status, (status == 204).then(|| ("text/plain", String::new())))
    });
    let shapes = [
        if body.is_array() { body[0].clone() } else { json!([leaves::record()]) },
        with_leaves(body.clone(), "", &|_, old| old.as_bool().map(|flag| (!flag).into())),
    ];
    let shapes = shapes.into_iter().skip(usize::from(reads_json)).filter_map(as_json);
    if holds(&response.gist, "200|status") {
        guesses.extend(statuses.chain(shapes));
    } else {
        guesses.extend(shapes.chain(statuses));
    }
    guesses.extend(others.into_iter().filter(|_| !reads_json && !polls).map(as_format));
    guesses
}

/// `value` with each text, number and flag that `change` has another for replaced.
fn with_leaves(value: Value, name: &str, change: &dyn Fn(&str, &Value) -> Option<Value>) -> Value {
    match value {
        Value::Array(items) => {
            items.into_iter().map(|item| with_leaves(item, name, change)).collect()
        }
        Value::Object(fields) => (fields.into_iter())
            .map(|(name, value)| {
                let value = with_leaves(value, &name, change);
                (name, value)
            })
            .collect(),
        leaf => change(name, &leaf).unwrap_or(leaf),
    }
}
