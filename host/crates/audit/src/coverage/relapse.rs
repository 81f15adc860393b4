//! A tool that stops working halfway, as behind a quota in words that we do not know.

use mcp_assay_report::{Exchange, payload::token::has_token};

use super::{calls::Call, work::is_plain};
use crate::progress::{
    Classifier, Outcome, is_program, is_request,
    text::{self, says_the_same},
};

/// Fewer equal failures in a row may be chance.
const MIN_RUN: usize = 3;

/// The calls that failed in a row and alike, if a harmless one like one that had worked is among
/// them. Their failure was not about their input.
pub fn failures<'a>(
    schema: &serde_json::Value,
    calls: &'a [Call<'a>],
    classifier: &Classifier,
) -> Vec<&'a Exchange> {
    let counts = |call: &&Call| call.outcome > Outcome::Invalid && !call.is_steered();
    let mut calls: Vec<&Call> = calls.iter().filter(counts).collect();
    calls.sort_by_key(|call| call.exchange.id);
    let did_nothing = |call: &Call| {
        let mut events = classifier.own_events(call.exchange);
        call.outcome == Outcome::Failed && !events.any(|it| is_request(it) || is_program(it))
    };
    let is_alike = |one: &&Call, other: &&Call| {
        did_nothing(one) && did_nothing(other) && says_the_same(one.exchange, other.exchange)
    };
    let is_free_text =
        |call: &Call| is_plain(schema, call) && text::any_input(call.exchange, has_token);
    // A repeated call may fail by right: what it makes is there, or what it removes is gone.
    let first_free = calls.iter().find(|it| it.outcome == Outcome::Worked && is_free_text(it));
    let Some(first_free) = first_free else { return Vec::new() };
    let is_relapse = |run: &&[&Call]| {
        run.len() >= MIN_RUN
            && run.iter().any(|it| it.exchange.id > first_free.exchange.id && is_free_text(it))
    };
    calls.chunk_by(is_alike).filter(is_relapse).flatten().map(|call| call.exchange).collect()
}
