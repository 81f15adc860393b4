//! The other values of a tool's choices and switches.

use mcp_assay_plugin::Value;

use crate::{
    schema::{Input, Kind},
    words::{self, any_is_one_of},
};

const MAX_CHOICES: usize = 16;
/// Following a log or watching for changes never ends, and removal takes what others need.
const AVOIDED: &str = "follow|watch|wait|force|clear|reset|purge";

/// The values that `arguments` do not have, those that select an action first. Of any other input,
/// at most `per_input` are taken.
pub fn others<'a>(
    inputs: &'a [Input],
    arguments: &Value,
    per_input: usize,
) -> Vec<(&'a Input, &'a Value)> {
    let is_switch = |input: &&Input| {
        matches!(input.field.kind, Kind::Choice | Kind::Boolean) && input.depth() <= 2
    };
    let mut choices: Vec<(&Input, &Value)> = Vec::new();
    for input in inputs.iter().filter(is_switch) {
        let current = input.get(arguments).unwrap_or(&input.candidates[0]);
        let others = input.candidates.iter().filter(|value| *value != current && !value.is_null());
        let most = if selects_action(input) { MAX_CHOICES } else { per_input };
        choices.extend(others.take(most).map(|value| (input, value)));
    }
    choices.sort_by_key(|(input, _)| (!selects_action(input), !input.required));
    choices.truncate(MAX_CHOICES);
    choices.retain(|(input, value)| {
        let said = format!("{} {}", input.field.name, value.as_str().unwrap_or_default());
        !is_avoided(&words::split(&said))
    });
    choices
}

/// Whether the words name something that no probe should select.
pub fn is_avoided(words: &[String]) -> bool {
    any_is_one_of(words, AVOIDED)
}

/// Whether a choice makes the tool do something else altogether.
pub fn selects_action(input: &Input) -> bool {
    let actions = "action|operation|op|command|mode|subcommand";
    input.field.kind == Kind::Choice && any_is_one_of(&words::split(&input.field.name), actions)
}
