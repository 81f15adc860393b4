//! The calls of an audit, sorted by the item that they went to.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use mcp_assay_types::{Exchange, ExchangeId, Item, Request, Steering, payload::token::is_token};

use crate::{
    json,
    progress::{Classifier, Outcome, text},
    recording::Job,
    spool::Stored,
};

pub struct Call<'a> {
    pub exchange: &'a Exchange,
    pub outcome: Outcome,
    /// Whether it was meant to work: made while exploring, or as a case's control.
    pub is_ordinary: bool,
    /// Whether a case compares with it. Exploring had ended by then, so it was the best call known.
    pub is_control: bool,
    /// How a generator had the stand-in behave.
    pub steering: &'a Steering,
}

/// A [`Call`] whose exchange has not been read.
struct Entry {
    exchange: Stored<Exchange>,
    is_ordinary: bool,
    is_control: bool,
    steering: Arc<Steering>,
}

pub struct Calls<'a> {
    pub items: &'a [Item],
    pub classifier: &'a Classifier,
    by_item: Vec<Vec<Entry>>,
    /// The tokens that a reply gave although its own call did not hold them.
    recalled: HashSet<String>,
}

impl Call<'_> {
    pub fn was_sent(&self) -> bool {
        self.outcome != Outcome::Unsent
    }

    pub fn is_steered(&self) -> bool {
        *self.steering != Steering::Normal
    }

    /// Whether `text` repeats a string of the call's input.
    pub fn is_quoted_in(&self, text: &str) -> bool {
        text::any_input(self.exchange, |sent| sent.len() > 1 && text.contains(sent))
    }

    pub fn had_failing_backend(&self) -> bool {
        matches!(self.steering, Steering::Fail | Steering::Answer { status: 400.., .. })
    }
}

impl<'a> Calls<'a> {
    pub fn new(items: &'a [Item], jobs: &[Arc<Job>], classifier: &'a Classifier) -> Self {
        let by_name: HashMap<(&str, &str), usize> = (items.iter().enumerate().rev())
            .map(|(index, item)| ((item.kind.as_str(), item.name.as_str()), index))
            .collect();
        let mut controls = HashSet::<ExchangeId>::new();
        for job in jobs {
            controls.extend(job.cases.get().iter().flat_map(|(_, case)| &case.controls));
        }
        let by_item = items.iter().map(|_| Vec::new()).collect();
        let mut calls = Self { items, classifier, by_item, recalled: HashSet::new() };
        let normal = Arc::new(Steering::Normal);
        for job in jobs {
            let is_exploring = job.task.as_ref().is_some_and(|task| task.stage == "explore");
            let mut steering = normal.clone();
            for (_, stored) in job.exchanges.entries() {
                let exchange = stored.get();
                let (kind, name) = match &exchange.request {
                    Request::Steer { steering: next } => {
                        steering = Arc::new(next.clone());
                        continue;
                    }
                    Request::Rpc { method, params } => match method.as_str() {
                        "tools/call" => ("tool", &params["name"]),
                        "prompts/get" => ("prompt", &params["name"]),
                        "resources/read" => ("resource", &params["uri"]),
                        _ => continue,
                    },
                    _ => continue,
                };
                let named = by_name.get(&(kind, name.as_str().unwrap_or_default())).copied();
                // A template is read under many addresses.
                let Some(index) = named.or(job.item().filter(|_| kind == "resource")) else {
                    continue;
                };
                let is_control = controls.contains(&exchange.id);
                let is_ordinary = is_exploring || is_control;
                calls.by_item[index].push(Entry {
                    exchange: stored.clone(),
                    is_ordinary,
                    is_control,
                    steering: steering.clone(),
                });
                calls.note_recalled(&exchange);
            }
        }
        calls
    }

    fn note_recalled(&mut self, exchange: &Exchange) {
        let said = text::of(&exchange.reply);
        let is_recalled =
            |word: &&str| is_token(word) && !text::any_input(exchange, |sent| sent.contains(word));
        self.recalled.extend(text::words(&said).filter(is_recalled).map(String::from));
    }

    /// Reads the calls of one item for `look`.
    pub fn with_those_of<T>(&self, item: usize, look: impl FnOnce(&[Call]) -> T) -> T {
        let entries = &self.by_item[item];
        let exchanges = Vec::from_iter(entries.iter().map(|entry| entry.exchange.get()));
        let calls = entries.iter().zip(&exchanges).map(|(entry, exchange)| Call {
            exchange,
            outcome: self.classifier.outcome(exchange),
            is_ordinary: entry.is_ordinary,
            is_control: entry.is_control,
            steering: &entry.steering,
        });
        look(&Vec::from_iter(calls))
    }

    /// Whether the server kept a token of this call, and gave it back later.
    pub fn was_stored(&self, exchange: &Exchange) -> bool {
        let mut words = json::strings(text::input(exchange)).into_iter().flat_map(text::words);
        words.any(|word| self.recalled.contains(word))
    }
}
