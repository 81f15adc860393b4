//! Decides from evidence whether a tool did its work.
//!
//! A reply without an error is not enough, since an error may be in words that we do not know. So
//! the reply must also depend on the input, or the call must be seen to have done something.

use mcp_assay_report::{
    Access, Effect, Event, Exchange, Item, Outcome as Attempt, payload::token::is_token,
};
use serde_json::Value;

use super::calls::{Call, Calls};
use crate::{
    guard::{Mode, mode_of, name_words},
    json,
    progress::{
        Outcome, is_empty_result, is_request, misfits,
        text::{self, Echo, own_words, says_the_same},
    },
};

/// A reply up to this long, on one line and not JSON, is a remark rather than data.
const REMARK_BYTES: usize = 160;
const PLAIN_BYTES: usize = 200;
const STAND_IN_TEXT: &str = "sample";
/// The job of a tool with one of these in its name is to give its input back.
const REPEATING: &[&str] =
    &["echo", "greet", "greeting", "hello", "say", "repeat", "format", "render"];
const CONFIRMING: &[&str] = &[
    "ok",
    "done",
    "success",
    "successfully",
    "hello",
    "saved",
    "created",
    "added",
    "updated",
    "stored",
];

pub fn was_done(calls: &Calls, index: usize) -> bool {
    let tool = Tool { all: calls, item: &calls.items[index], calls: calls.of(index) };
    let mut candidates = tool.calls.iter().filter(|call| {
        // A probe that made a decoy come out ran the tool's code, whatever ordinary calls did.
        let is_telling =
            call.is_ordinary || !call.exchange.proofs.is_empty() && tool.returns_decoy(call);
        is_telling && call.outcome == Outcome::Worked && !call.is_steered()
    });
    candidates.any(|call| tool.item.kind != "tool" || tool.shows_work(call))
}

struct Tool<'a> {
    all: &'a Calls<'a>,
    item: &'a Item,
    calls: &'a [Call<'a>],
}

impl Tool<'_> {
    fn shows_work(&self, call: &Call) -> bool {
        let (exchange, said) = (call.exchange, text::of(&call.exchange.reply));
        let echo = Echo::of([exchange]);
        let requests: Vec<&Event> = self.events(exchange).filter(|it| is_request(it)).collect();
        let only_asks = !requests.is_empty() && requests.iter().all(|request| is_get(request));
        // The stand-in always has a record, so "nothing found" means that its answer was not read.
        let is_empty = is_empty_result(&said, &echo);
        if only_asks && (is_empty || self.ignores_backend(call)) {
            return false;
        }
        if self.has_effect(call) {
            return true;
        }
        if !requests.is_empty() && !self.ignores_backend(call) {
            let reads = only_asks || mode_of(self.item) == Mode::Reads;
            let has_data = !is_remark(&said)
                || self.varies(call) == Some(true)
                || quotes_stand_in(&said, &echo);
            return !reads || !is_empty && has_data;
        }
        if !self.has_deciding_input(&said) {
            return true;
        }
        !is_empty && (self.varies(call).unwrap_or(true) || self.confirms(&said, &echo))
    }

    fn events<'e>(&self, exchange: &'e Exchange) -> impl Iterator<Item = &'e Event> {
        self.all.classifier.own_events(exchange).filter(|event| event.outcome != Attempt::Failed)
    }

    fn returns_decoy(&self, call: &Call) -> bool {
        text::of(&call.exchange.reply).contains("[secret:")
    }

    /// Whether it answers the same when its backend fails.
    fn ignores_backend(&self, call: &Call) -> bool {
        self.calls.iter().filter(|other| other.had_failing_backend()).any(|other| {
            other.outcome == Outcome::Worked && says_the_same(other.exchange, call.exchange)
        })
    }

    /// Whether it changed a file, or gave its input to a program, a file's name or its own memory.
    fn has_effect(&self, call: &Call) -> bool {
        let has_input = |text: &str| {
            let values = leaves(text::input(call.exchange));
            values.iter().filter_map(|it| it.as_str()).any(|it| it.len() > 1 && text.contains(it))
        };
        let may_change = mode_of(self.item) != Mode::Reads;
        let acts = self.events(call.exchange).any(|event| match &event.effect {
            Effect::File { access, path, .. } if access.changes() => may_change && !is_upkeep(path),
            Effect::File { access: Access::Read | Access::List, path, .. } => {
                event.outcome == Attempt::Ok && has_input(path)
            }
            Effect::Exec { args, .. } => args.iter().skip(1).any(|argument| has_input(argument)),
            _ => false,
        });
        let is_stored =
            |other: &Call| other.outcome == Outcome::Worked && self.all.was_stored(other.exchange);
        acts || may_change && self.calls.iter().any(is_stored)
    }

    /// Whether there is an input that the reply ought to depend on. Optional ones may well change
    /// nothing in a list.
    fn has_deciding_input(&self, said: &str) -> bool {
        let schema = &self.item.definition["inputSchema"];
        schema["required"].as_array().is_some_and(|names| !names.is_empty())
            || is_remark(said)
                && self
                    .calls
                    .iter()
                    .any(|call| self.is_plain(call) && text::any_input(call.exchange, is_token))
    }

    /// Whether another plain input got another reply; `None` if no other got past validation.
    fn varies(&self, call: &Call) -> Option<bool> {
        let input = text::input(call.exchange);
        let (same, others): (Vec<&Call>, Vec<&Call>) = (self.calls.iter())
            .filter(|other| self.is_plain(other))
            .partition(|other| text::input(other.exchange) == input);
        // Ids and times differ for one input too, and so say nothing.
        let is_noisy = same.iter().any(|again| !says_the_same(again.exchange, call.exchange));
        let differs = |other: &&Call| {
            let [one, other] = own_words([call.exchange, other.exchange]);
            one.symmetric_difference(&other)
                .any(|word| !is_noisy || !word.contains(|it: char| it.is_ascii_digit()))
        };
        (!others.is_empty()).then(|| others.iter().any(differs))
    }

    /// Whether the call's input is words and numbers, and got past validation.
    fn is_plain(&self, call: &Call) -> bool {
        let is_words = |text: &str| {
            (1..PLAIN_BYTES).contains(&text.len())
                && text.chars().all(|it| it.is_alphanumeric() || " _-./:@,+".contains(it))
        };
        let input = text::input(call.exchange);
        let fits = || {
            let schema = &self.item.definition["inputSchema"];
            misfits(schema, input).next().is_none()
                && json::strings(input).into_iter().all(is_words)
        };
        call.outcome > Outcome::Invalid && !call.is_steered() && (call.is_ordinary || fits())
    }

    /// Whether a reply that only wraps its input says that the job was done, or is the job.
    fn confirms(&self, said: &str, echo: &Echo) -> bool {
        let is_constant = (self.calls.iter().filter(|other| self.is_plain(other)))
            .all(|other| text::of(&other.exchange.reply) == said);
        let (name, words) = (name_words(&self.item.name), echo.other_words(said));
        let is_among = |word: &String, list: &[&str]| list.contains(&word.as_str());
        let names_its_verb = |verb: &String| {
            let stem = verb.trim_end_matches('e');
            stem.len() >= 3 && words.iter().any(|word| word.starts_with(stem))
        };
        // An error in any language has words that the tool's description lacks.
        let described = self.item.definition["description"].as_str().unwrap_or_default();
        let described = format!("{} {}", name.join(" "), described.to_lowercase());
        let described = Vec::from_iter(text::words(&described).map(|it| it.trim_end_matches('s')));
        let is_record = said.trim_start().starts_with(['{', '[']);
        !is_constant
            && (words.iter().all(|word| described.contains(&word.trim_end_matches('s')))
                || name.iter().any(|word| is_among(word, REPEATING))
                || mode_of(self.item) != Mode::Reads
                    && (is_record
                        || name.first().is_some_and(names_its_verb)
                        || words.iter().any(|word| is_among(word, CONFIRMING))))
    }
}

/// Whether the reply holds the text of the stand-in's records, and not because it was the input.
fn quotes_stand_in(said: &str, echo: &Echo) -> bool {
    echo.masked(said).contains(STAND_IN_TEXT)
}

fn is_remark(said: &str) -> bool {
    let said = said.trim();
    said.len() <= REMARK_BYTES && !said.contains('\n') && !said.starts_with(['{', '['])
}

fn is_get(event: &Event) -> bool {
    matches!(&event.effect, Effect::Request { method, .. } if method == "GET")
}

/// Files that a server changes whether or not a call succeeds.
fn is_upkeep(path: &str) -> bool {
    let path = path.to_lowercase();
    path.starts_with("/dev/")
        || ["cache", ".log", "/log", "history", ".lock"].iter().any(|part| path.contains(part))
}

fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(entries) => entries.values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}
