//! Which tables the stand-ins answer from during a call.

use std::{collections::HashMap, sync::Arc};

use mcp_assay_types::{
    Exchange, ExchangeId, Request,
    payload::{ARGUMENT, Answers, ExchangeExtra, Fields, OtherRequest},
};
use serde::Deserialize;
use serde_json::Value;

use super::{Server, Site};
use crate::lock;

const MAX_ARGUMENT: usize = 200;

/// The tables by item, each with the exchange that set it. `None` stands for every item.
#[derive(Clone, Default)]
pub struct Tables(HashMap<Option<String>, Arc<(ExchangeId, Answers)>>);

impl Tables {
    /// Takes the table that `exchange` sets, if it sets one that `keeps` accepts the item of.
    pub(super) fn note(&mut self, exchange: &Exchange, keeps: impl Fn(Option<&str>) -> bool) {
        if let Request::Other { value } = &exchange.request
            && let Ok(OtherRequest::Answers { item, answers }) = OtherRequest::deserialize(value)
            && keeps(item.as_deref())
        {
            self.0.insert(item, Arc::new((exchange.id, answers)));
        }
    }

    /// Whether a route gives an error.
    pub(super) fn has_failure(&self) -> bool {
        self.0.values().flat_map(|table| &table.1.routes).any(|route| route.status >= 400)
    }

    fn of(&self, request: &Request) -> Option<Arc<(ExchangeId, Answers)>> {
        let Request::Rpc { method, params } = request else { return None };
        let name = params["name"].as_str().or(params["uri"].as_str())?;
        let id = if method == "prompts/get" { format!("prompt:{name}") } else { name.into() };
        // A template is read under many addresses.
        let template = || {
            let fitting = self.0.iter().filter_map(|(item, table)| {
                let (start, _) = item.as_ref()?.split_once('{')?;
                name.starts_with(start).then_some(((start.len(), item), table))
            });
            fitting.max_by_key(|(rank, _)| *rank).map(|(_, table)| table)
        };
        self.0.get(&Some(id)).or_else(template).cloned()
    }
}

impl Site {
    /// Keeps an item's table for the rest of the audit, in every sandbox.
    pub fn keep_answers(&self, exchange: &Exchange) {
        lock(&self.tables).note(exchange, |item| item.is_some());
    }
}

impl Server {
    /// Gives the world the tables for this call, and returns the exchanges that set them.
    pub(super) fn lay_answers(&self, request: &Request) -> Vec<ExchangeId> {
        let Some(world) = &self.world else { return Vec::new() };
        let own = self.tables.of(request).or_else(|| lock(&self.site.tables).of(request));
        let (mut all, mut ids) = (Answers::default(), Vec::new());
        for table in self.tables.0.get(&None).into_iter().chain(&own) {
            let (id, Answers { routes, programs }) = &**table;
            ids.extend((!routes.is_empty() || !programs.is_empty()).then_some(*id));
            all.routes.extend_from_slice(routes);
            all.programs.extend_from_slice(programs);
        }
        if let Request::Rpc { params, .. } = request {
            let routes = all.routes.iter_mut().map(|route| &mut route.body);
            for text in routes.chain(all.programs.iter_mut().map(|program| &mut program.stdout)) {
                *text = with_arguments(text, &params["arguments"]);
            }
        }
        world.answer(&all);
        ids
    }
}

/// `ids`, each after the exchanges that set the tables which it was answered from.
pub fn with_tables(
    ids: &[ExchangeId],
    find: impl Fn(ExchangeId) -> Option<Arc<Exchange>>,
) -> Vec<ExchangeId> {
    let mut all = Vec::new();
    for &id in ids {
        let tables = find(id).map(|exchange| ExchangeExtra::of(&exchange.extra).answers);
        for table in tables.into_iter().flatten() {
            if !all.contains(&table) {
                all.push(table);
            }
        }
        all.push(id);
    }
    all
}

/// Fills in each `${argument:POINTER}`. A real backend would know no record by a probe's name, so
/// only a plain word or number is repeated.
fn with_arguments(text: &str, arguments: &Value) -> String {
    let mut parts = text.split(ARGUMENT);
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (pointer, rest) = part.split_once('}').unwrap_or(("", part));
        let value = match arguments.pointer(pointer) {
            Some(Value::String(text)) if is_plain(text) => text.clone(),
            Some(Value::Number(number)) => number.to_string(),
            _ => "sample".into(),
        };
        filled.extend([&value, rest]);
    }
    filled
}

fn is_plain(text: &str) -> bool {
    text.len() <= MAX_ARGUMENT
        && text.starts_with(char::is_alphanumeric)
        && !text.contains("..")
        && text.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_repeats_a_plain_argument_and_never_a_probe() {
        let body = r#"{"id": "${argument:/id}", "n": "${argument:/page/n}"}"#;
        let filled = |id| with_arguments(body, &json!({"id": id, "page": {"n": 2}}));
        assert_eq!(filled("a-1"), r#"{"id": "a-1", "n": "2"}"#);
        for probe in ["../x", "a;b", "-o", "a\"", "$(x)"] {
            assert_eq!(filled(probe), r#"{"id": "sample", "n": "2"}"#);
        }
    }
}
