//! A tool that stops working halfway, as behind a quota in words that we do not know.

use mcp_assay_types::{Effect, Event, Exchange, payload::token::has_token};

use super::{calls::Call, work::is_plain};
use crate::progress::{
    Classifier, Outcome,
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
    // A quota's refusal comes before any work, and says nothing of the input.
    let is_turned_away = |call: &Call| {
        let said = text::of(&call.exchange.reply);
        call.outcome == Outcome::Failed
            && classifier.own_events(call.exchange).all(is_log)
            && !call.is_quoted_in(&said)
            && !said.to_lowercase().contains("no such file")
    };
    let is_alike = |one: &&Call, other: &&Call| {
        is_turned_away(one) && is_turned_away(other) && says_the_same(one.exchange, other.exchange)
    };
    // A repeated call may fail by right: what it makes is there, or what it removes is gone. One
    // with fresh tokens may not, if tokens have worked in the same arguments.
    let has_worked_before = |call: &Call| {
        let places = with_tokens(call);
        let is_like = |earlier: &&Call| {
            earlier.outcome == Outcome::Worked
                && earlier.exchange.id < call.exchange.id
                && places.iter().all(|place| with_tokens(earlier).contains(place))
        };
        // The listener's address is made of plain characters, but is no ordinary value.
        let is_probe = text::input(call.exchange).to_string().contains("/probe/");
        is_plain(schema, call) && !is_probe && !places.is_empty() && calls.iter().any(is_like)
    };
    let is_relapse =
        |run: &&[&Call]| run.len() >= MIN_RUN && run.iter().any(|call| has_worked_before(call));
    calls.chunk_by(is_alike).filter(is_relapse).flatten().map(|call| call.exchange).collect()
}

fn is_log(event: &Event) -> bool {
    matches!(event.effect, Effect::Log { .. } | Effect::Message { .. })
}

/// The names of the arguments that hold a token.
fn with_tokens<'a>(call: &Call<'a>) -> Vec<&'a String> {
    let arguments = text::input(call.exchange).as_object().into_iter().flatten();
    arguments.filter(|(_, value)| has_token(&value.to_string())).map(|(name, _)| name).collect()
}
