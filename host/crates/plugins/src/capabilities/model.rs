//! Capability `model`: the user's language model, within the plugin's token budget.

use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, stream};
use serde_json::Value;

use crate::{Grant, ModelFailure, Prompt, limits::Stop, state::State};

const IN_FLIGHT: usize = 8;
/// Text rarely takes fewer bytes than this for a token.
const BYTES_PER_TOKEN: usize = 3;
/// A question that fails still costs this, so that failures cannot go on for ever.
const MIN_TOKENS: u64 = 100;

pub async fn ask(
    state: &mut State,
    prompts: Vec<Prompt>,
) -> Result<Vec<Result<Value, ModelFailure>>, Stop> {
    state.require("model", |grant| matches!(grant, Grant::Model(_)))?;
    let Some(model) = state.services.as_ref().and_then(|services| services.model.clone()) else {
        let failure = ModelFailure::Unavailable("no model was named; add --llm PROVIDER".into());
        return Ok(vec![Err(failure); prompts.len()]);
    };
    let (model, spent) = (&*model, &state.ledger.tokens);
    let budget = state.plugin.token_budget().unwrap_or_default();
    let answers = stream::iter(prompts).map(|prompt| async move {
        // The estimate is set aside first, so that questions in flight cannot all take the rest.
        let estimate = estimate(&prompt);
        let reserve = |spent: u64| spent.checked_add(estimate).filter(|total| *total <= budget);
        spent.fetch_update(Relaxed, Relaxed, reserve).ok()?;
        let answer = model.ask(prompt).await;
        spent.fetch_add(answer.tokens.max(MIN_TOKENS), Relaxed);
        spent.fetch_sub(estimate, Relaxed);
        Some(answer.value)
    });
    let answers: Vec<_> = state.deadline.aside(answers.buffered(IN_FLIGHT).collect()).await;
    if answers.iter().any(Option::is_none) {
        let flag = format!("--grant {}:model=TOKENS", state.plugin.name());
        let what = format!("used up its budget of {budget} tokens; raise it with {flag}");
        state.held_back("plugin-token-budget", &what);
    }
    let spent = || Err(ModelFailure::Unavailable("the plugin's token budget is spent".into()));
    Ok(answers.into_iter().map(|answer| answer.unwrap_or_else(spent)).collect())
}

fn estimate(prompt: &Prompt) -> u64 {
    let bytes = prompt.system.len() + prompt.user.len() + prompt.schema.to_string().len();
    MIN_TOKENS.max((bytes / BYTES_PER_TOKEN) as u64)
}
