//! Builds the chain of calls that a call needs before it, from the values that it took from them.

use mcp_assay_plugin::{
    Value,
    payload::{Capture, FRESH_TOKEN, LearnedValue, Scenario, SetupStep, ToolCall, token},
};

use super::values::{self, Link};
use crate::{audit::Audit, samples::FRESH, schema::Input};

/// A longer chain is taken for one that runs in a circle.
const MAX_STEPS: usize = 16;

/// The link that gave an input its value in `arguments`.
pub fn source<'a>(links: &'a [Link], input: &Input, arguments: &Value) -> Option<&'a LearnedValue> {
    let value = input.get(arguments)?;
    let gave = |(name, learned): &&Link| {
        *name == input.field.name && values::typed(&learned.value, &input.field) == *value
    };
    links.iter().find(gave).map(|(_, learned)| learned)
}

/// Adds the calls that gave the scenario its ids and names, and puts placeholders in their place.
/// An id may be good only once, or be lost in a restart.
pub fn add_sources(audit: &Audit, scenario: &mut Scenario, inputs: &[Input], links: &[Link]) {
    for input in inputs {
        let Some(learned) = source(links, input, &scenario.arguments) else { continue };
        let Some(call) = &learned.call else { continue };
        let only_reads = audit.find(&learned.item).is_none_or(|tool| tool.reads);
        if learned.after.is_none() && only_reads || !add_call(scenario, &learned.item, call) {
            continue;
        }
        let value = values::typed(&learned.value, &input.field);
        let placeholder = match (&learned.after, token::tokens_in(&learned.value).next()) {
            (Some(after), _) => capture(scenario, &learned.item, after, value),
            (None, Some(name)) if call.arguments.to_string().contains(FRESH) => {
                learned.value.replace(name, FRESH_TOKEN)
            }
            (None, _) => continue,
        };
        if let Some(place) = scenario.arguments.pointer_mut(&input.pointer()) {
            *place = placeholder.into();
        }
    }
}

/// Adds a call of `tool` to the setup, after all that it needs itself. A capture names a tool, so
/// each is called once. Returns whether there was room.
pub fn add_call(scenario: &mut Scenario, tool: &str, call: &Scenario) -> bool {
    if scenario.setup.len() + call.setup.len() >= MAX_STEPS {
        return false;
    }
    // Its placeholders are numbered anew, by way of names that cannot clash with the new ones.
    let mut call = call.replace("${id", &"${old".into()).replace(FRESH, &FRESH_TOKEN.into());
    for old in call.captures.clone() {
        let new = capture(scenario, &old.tool, &old.after, old.default);
        call = call.replace(&old.placeholder.replace("${id", "${old"), &new.into());
    }
    let last = SetupStep::Call(ToolCall { tool: tool.into(), arguments: call.arguments });
    for step in call.setup.into_iter().chain([last]) {
        let is_same = |known: &SetupStep| match (known, &step) {
            (SetupStep::Call(known), SetupStep::Call(new)) => known.tool == new.tool,
            _ => *known == step,
        };
        if !scenario.setup.iter().any(is_same) {
            scenario.setup.push(step);
        }
    }
    true
}

/// Adds a capture unless there is one like it, and gives its placeholder.
pub fn capture(scenario: &mut Scenario, tool: &str, after: &str, default: Value) -> String {
    let is_alike = |it: &&Capture| {
        it.tool == tool && it.after == after && it.default.is_number() == default.is_number()
    };
    if let Some(known) = scenario.captures.iter().find(is_alike) {
        return known.placeholder.clone();
    }
    let placeholder = format!("${{id{}}}", scenario.captures.len() + 1);
    let (tool, after) = (tool.into(), after.into());
    scenario.captures.push(Capture { placeholder: placeholder.clone(), tool, after, default });
    placeholder
}
