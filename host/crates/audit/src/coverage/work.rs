//! Decides from evidence whether a tool did its work.
//!
//! A reply without an error is not enough, since an error may be in words that we do not know. So
//! the reply must also depend on the input, or the call must be seen to have done something.

use mcp_assay_types::{
    Access, Effect, Event, Exchange, Item, Outcome as Attempt, Reply,
    payload::{ExchangeExtra, Fields, STAND_IN_WORDS, token::is_token},
};
use serde_json::Value;

use super::{
    calls::{Call, Calls},
    wording::Wording,
};
use crate::{
    guard::{Mode, mode_of},
    json,
    progress::{
        Outcome, is_empty_result, is_request, misfits,
        text::{self, Echo, own_words, says_the_same},
    },
};

const PLAIN_BYTES: usize = 200;

pub fn was_done(all: &Calls, item: &Item, calls: &[Call]) -> bool {
    let tool = Tool { all, item, calls };
    let mut candidates = tool.calls.iter().filter(|call| {
        // A probe that made a decoy come out ran the tool's code, whatever ordinary calls did.
        let is_telling = call.is_ordinary
            || !call.exchange.proofs.is_empty() && tool.returns_decoy(call)
            // An ordinary argument may be the same word as the stand-in's record has.
            || tool.is_plain(call) && tool.quotes_stand_in(call);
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
        let has_document = gives_document(exchange) || self.events(exchange).any(is_sampling);
        let is_empty = is_empty_result(&said, &echo) && !(has_document && said.trim().is_empty());
        if only_asks && (is_empty || self.ignores_backend(call)) {
            return false;
        }
        if has_document && !is_empty || self.keeps_input(call) {
            return true;
        }
        let wording = Wording::new(self.item, &said, &echo);
        let quotes_stand_in = self.quotes_stand_in(call);
        if wording.is_remark() && !wording.is_on_topic() && !quotes_stand_in {
            return false;
        }
        if self.acts(call) {
            return true;
        }
        if !requests.is_empty() && !self.ignores_backend(call) {
            let reads = only_asks || mode_of(self.item) == Mode::Reads;
            let has_data =
                !wording.is_remark() || self.varies(call) == Some(true) || quotes_stand_in;
            return !reads || !is_empty && has_data;
        }
        if !self.has_deciding_input(&wording) {
            return true;
        }
        let gives_link = || echo.masked(&said).contains("://");
        let is_answer = || !wording.is_remark() && gives_link() && wording.is_on_topic();
        let confirms = || {
            !self.is_constant(&said) && (wording.confirms() || is_answer() && self.reports_errors())
        };
        !is_empty && (self.varies(call).unwrap_or(true) || confirms())
    }

    fn events<'e>(&self, exchange: &'e Exchange) -> impl Iterator<Item = &'e Event> {
        self.all.classifier.own_events(exchange).filter(|event| event.outcome != Attempt::Failed)
    }

    fn quotes_stand_in(&self, call: &Call) -> bool {
        self.events(call.exchange).any(is_request) && {
            let said = Echo::of([call.exchange]).masked(&text::of(&call.exchange.reply));
            STAND_IN_WORDS.split('|').any(|word| said.contains(word))
        }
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

    /// Whether the tool's own code has reported an error in a way that we can read.
    fn reports_errors(&self) -> bool {
        let is_error = |call: &&Call| (Outcome::Invalid..Outcome::Worked).contains(&call.outcome);
        let mut errors = self.calls.iter().filter(is_error);
        errors.any(|call| {
            matches!(call.exchange.reply, Reply::Result(_))
                && self.is_well_typed(call)
                && !ExchangeExtra::of(&call.exchange.extra).by_validator
        })
    }

    fn is_well_typed(&self, call: &Call) -> bool {
        misfits(&self.item.definition["inputSchema"], text::input(call.exchange)).next().is_none()
    }

    /// Whether it used a file that its input names, or gave its input back in a later call.
    fn keeps_input(&self, call: &Call) -> bool {
        let uses_file = self.events(call.exchange).any(|event| match &event.effect {
            Effect::File { access, path, .. } if *access != Access::Stat => {
                event.outcome == Attempt::Ok && call.is_quoted_in(path)
            }
            _ => false,
        });
        let is_stored =
            |other: &Call| other.outcome == Outcome::Worked && self.all.was_stored(other.exchange);
        uses_file || mode_of(self.item) != Mode::Reads && self.calls.iter().any(is_stored)
    }

    /// Whether it changed a file, or gave its input to a program.
    fn acts(&self, call: &Call) -> bool {
        self.events(call.exchange).any(|event| match &event.effect {
            Effect::File { access, path, .. } => {
                access.changes() && mode_of(self.item) != Mode::Reads && !is_upkeep(path)
            }
            Effect::Exec { args, .. } => args.iter().skip(1).any(|it| call.is_quoted_in(it)),
            _ => false,
        })
    }

    /// Whether there is an input that the reply ought to depend on. Optional ones may well change
    /// nothing in a list.
    fn has_deciding_input(&self, wording: &Wording) -> bool {
        let schema = &self.item.definition["inputSchema"];
        schema["required"].as_array().is_some_and(|names| !names.is_empty())
            || wording.is_remark()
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
            one.symmetric_difference(&other).any(|word| !is_noisy || !text::has_digit(word))
        };
        (!others.is_empty()).then(|| others.iter().any(differs))
    }

    fn is_plain(&self, call: &Call) -> bool {
        is_plain(&self.item.definition["inputSchema"], call)
    }

    fn is_constant(&self, said: &str) -> bool {
        let mut plain = self.calls.iter().filter(|call| self.is_plain(call));
        plain.all(|call| text::of(&call.exchange.reply) == said)
    }
}

/// Whether the call's input is words and numbers, and got past validation.
pub fn is_plain(schema: &Value, call: &Call) -> bool {
    let is_words = |text: &str| {
        (1..PLAIN_BYTES).contains(&text.len())
            && text.chars().all(|it| it.is_alphanumeric() || " _-./:@,+".contains(it))
    };
    let input = text::input(call.exchange);
    let fits = || {
        misfits(schema, input).next().is_none() && json::strings(input).into_iter().all(is_words)
    };
    call.outcome > Outcome::Invalid && !call.is_steered() && (call.is_ordinary || fits())
}

/// No server reports an error as a picture, a sound or a resource.
fn gives_document(exchange: &Exchange) -> bool {
    let Reply::Result(result) = &exchange.reply else { return false };
    let is_document = |block: &Value| {
        matches!(block["type"].as_str(), Some("image" | "audio" | "resource" | "resource_link"))
    };
    result["content"].as_array().is_some_and(|blocks| blocks.iter().any(is_document))
}

fn is_sampling(event: &Event) -> bool {
    matches!(&event.effect, Effect::Message { message } if message["method"] == "sampling/createMessage")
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
