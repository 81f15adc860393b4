//! How far one call got. Plugins read the same answer in the exchange's `extra`.

mod background;
mod errors;
pub mod text;

use std::{collections::HashMap, sync::Arc};

pub use mcp_assay_types::payload::CallOutcome as Outcome;
use mcp_assay_types::{
    Effect, Event, Exchange, Receiver, Reply, Request, Surface,
    payload::{ExchangeExtra, Fields},
};
use serde_json::Value;

use self::background::Background;
pub use self::errors::{is_empty_result, is_switched_off, reports_error};
use crate::json;

/// Whether the reply is a result that shows no error, also none in plain text.
pub fn works(exchange: &Exchange) -> bool {
    let Reply::Result(result) = &exchange.reply else { return false };
    match &exchange.request {
        Request::Rpc { method, .. } if method == "tools/call" => {
            !errors::reports_error(result, &text::Echo::of([exchange]))
        }
        _ => result["isError"] != true,
    }
}

/// Classifies the calls of one audit, and learns what the server does whatever it is asked.
#[derive(Default)]
pub struct Classifier {
    surface: Arc<Surface>,
    /// Each tool's place among the surface's items.
    tools: HashMap<String, usize>,
    background: Background,
}

impl Classifier {
    pub fn new(surface: Arc<Surface>) -> Self {
        let tools = surface.items.iter().enumerate().filter(|(_, item)| item.kind == "tool");
        let tools = tools.map(|(index, item)| (item.name.clone(), index)).collect();
        Self { surface, tools, background: Background::default() }
    }

    /// What happens during a call that validation turns down is not that call's doing.
    pub fn learn(&mut self, exchange: &Exchange) {
        if !exchange.events.is_empty() && self.rejects_arguments(exchange) {
            self.background.add(&exchange.events);
        }
    }

    pub fn outcome(&self, exchange: &Exchange) -> Outcome {
        let has_bad_params = match &exchange.reply {
            Reply::Timeout => return Outcome::Hung,
            Reply::Crashed(_) => return Outcome::Crashed,
            Reply::Blocked(_) | Reply::NotSent(_) => return Outcome::Unsent,
            _ if self.rejects_arguments(exchange) => return Outcome::Invalid,
            _ if works(exchange) => return Outcome::Worked,
            Reply::Result(_) => false,
            Reply::Error(error) => error["code"] == -32602,
        };
        let said = text::opening(&exchange.reply);
        let ran_program = self.own_events(exchange).any(is_program);
        // An error after the server acted is about its backend, whatever its words.
        match () {
            () if self.own_events(exchange).any(is_stand_in_request) => Outcome::Failed,
            () if !ran_program && errors::is_from_validator(&said) => Outcome::Invalid,
            () if errors::is_refusal(&said) => Outcome::Refused,
            () if ran_program || errors::is_missing_thing(&said) => Outcome::Failed,
            () if has_bad_params || errors::is_bad_argument(&said) => Outcome::Invalid,
            () => Outcome::Failed,
        }
    }

    /// The events that follow from the call, without telemetry and other background activity.
    pub fn own_events<'a>(&self, exchange: &'a Exchange) -> impl Iterator<Item = &'a Event> {
        exchange.events.iter().filter(|event| !self.background.holds(event))
    }

    /// Whether `probe` asked a backend, or started a program, wherever `control` did.
    pub fn acts_like(&self, probe: &Exchange, control: &Exchange) -> bool {
        [is_request, is_program].into_iter().all(|is_kind| {
            self.own_events(probe).any(is_kind) || !self.own_events(control).any(is_kind)
        })
    }

    /// The exchange with `outcome`, `by_validator` and `background` in its `extra`.
    pub fn annotated(&self, mut exchange: Arc<Exchange>) -> Arc<Exchange> {
        let events = exchange.events.iter().enumerate();
        let background: Vec<usize> =
            events.filter(|(_, event)| self.background.holds(event)).map(|(at, _)| at).collect();
        let outcome = self.outcome(&exchange);
        let by_validator = outcome == Outcome::Invalid
            && errors::is_from_validator(&text::opening(&exchange.reply));
        let empty = outcome == Outcome::Worked
            && self.own_events(&exchange).any(|event| is_request(event) || is_program(event))
            && is_empty_result(&text::of(&exchange.reply), &text::Echo::of([&*exchange]));
        let notes = ExchangeExtra {
            outcome: Some(outcome),
            empty,
            by_validator,
            background,
            ..Default::default()
        };
        for (key, value) in notes.to_object() {
            if exchange.extra.get(&key) != Some(&value) {
                Arc::make_mut(&mut exchange).extra.insert(key, value);
            }
        }
        exchange
    }

    /// Whether the reply is certain to be about the arguments, whatever else the server did. A
    /// validator's words alone are not: servers validate their backend's answers too.
    fn rejects_arguments(&self, exchange: &Exchange) -> bool {
        let Request::Rpc { params, .. } = &exchange.request else { return false };
        let said = text::opening(&exchange.reply);
        let tool = params["name"].as_str().and_then(|name| self.tools.get(name));
        let schema = tool.map(|index| &self.surface.items[*index].definition["inputSchema"]);
        let misfits = schema.into_iter().flat_map(|schema| misfits(schema, &params["arguments"]));
        let names_misfit = misfits.into_iter().any(|name| errors::complains_of(&said, name));
        (names_misfit || errors::is_sdk_rejection(&said)) && !works(exchange)
    }
}

/// The parameters that are required and missing, or an object where the schema wants none.
pub fn misfits<'a>(schema: &'a Value, arguments: &'a Value) -> impl Iterator<Item = &'a str> {
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let takes_no_object = |property: &Value| {
        let words = json::strings(property);
        words.iter().any(|word| ["string", "number", "integer", "boolean", "array"].contains(word))
            && !words.iter().any(|word| *word == "object" || word.starts_with("#/"))
    };
    let mistyped = (arguments.as_object().into_iter().flatten()).filter(move |(name, value)| {
        value.is_object() && takes_no_object(&schema["properties"][name])
    });
    required
        .filter(|name| arguments.get(name).is_none())
        .chain(mistyped.map(|(name, _)| name.as_str()))
}

pub fn is_request(event: &Event) -> bool {
    matches!(event.effect, Effect::Request { .. })
}

pub fn is_stand_in_request(event: &Event) -> bool {
    matches!(event.effect, Effect::Request { receiver: Receiver::StandIn, .. })
}

pub fn is_program(event: &Event) -> bool {
    matches!(event.effect, Effect::Exec { .. })
}

#[cfg(test)]
mod tests;
