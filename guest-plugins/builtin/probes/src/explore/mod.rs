//! Finds a call that works, and shares it.

pub mod learn;
mod prose;
mod repair;
pub mod values;

use assay_arguments::{Inputs, Kind};
use mcp_assay_plugin::{Server, Value, audit, json};
use serde::{Deserialize, Serialize};

use crate::{
    caller::Caller,
    entry::{Entry, Form},
    role::Role,
    seen::{Outcome, Seen},
    stall::Stall,
    world::World,
};

const MAX_CALLS: usize = 10;

/// What exploring left for probing, as a fact.
#[derive(Serialize, Deserialize)]
pub struct Base {
    pub arguments: Value,
    /// The schema as error messages revealed it, where the listed one was empty.
    pub schema: Option<Value>,
    /// Whether another search, with more learned, could do better.
    pub improvable: bool,
    pub worked: bool,
    pub stall: Option<Stall>,
}

impl Base {
    pub fn of(entry: &Entry) -> Option<Self> {
        serde_json::from_value(audit::fact(&Self::key(entry))?).ok()
    }

    fn key(entry: &Entry) -> String {
        format!("learned/base/{}/", entry.id())
    }
}

pub fn run(server: &dyn Server, world: &World, mut entry: Entry) {
    // It would stall under another revision of the protocol too, at the price of another timeout.
    if Base::of(&entry).is_some_and(|base| base.stall.is_some()) {
        return;
    }
    search(&mut Caller::new(server, world), &mut entry);
}

/// Gives the best arguments found.
pub fn search(caller: &mut Caller, entry: &mut Entry) -> Value {
    let listed = entry.schema.clone();
    let has_schema = listed["properties"].as_object().is_some_and(|found| !found.is_empty());
    let (mut inputs, _) = values::inputs(caller.world, entry);
    let examples = caller.world.settings["examples"][&entry.name].as_array();
    let mut examples = examples.map_or(&[][..], Vec::as_slice).iter().take(MAX_CALLS).cloned();
    let mut arguments = examples.next().unwrap_or_else(|| first_try(entry, &inputs));
    let mut repairs = repair::Repairs::default();
    let mut best: Option<(Value, Seen)> = None;
    let (mut at_fault, mut broke) = (None, false);
    for _ in 0..MAX_CALLS {
        let (_, seen) = caller.call(entry, &arguments, false);
        let sent = arguments.clone();
        let is_last = match seen.outcome {
            Outcome::Worked | Outcome::Unsent => true,
            _ if Stall::of(&seen).is_some() => examples.len() == 0,
            _ => seen.calls_out() || broke && seen.broke(),
        };
        broke |= seen.broke();
        let blamed = if is_last {
            None
        } else if let Some(example) = examples.next() {
            arguments = example;
            Some(String::new())
        } else if !has_schema && entry.form == Form::Tool && complete_schema(entry, &seen) {
            inputs = values::inputs(caller.world, entry).0;
            arguments = first_try(entry, &inputs);
            Some(String::new())
        } else {
            repairs.next(entry, &inputs.slots, &mut arguments, &seen)
        };
        // An error about another parameter means that the last change helped.
        let moved_on = blamed.is_some() && blamed != at_fault && at_fault.as_deref() == Some("");
        let is_better = |(_, old): &(Value, Seen)| {
            seen.outcome > old.outcome
                || seen.outcome == old.outcome && (moved_on || seen.calls_out())
        };
        if best.as_ref().is_none_or(is_better) {
            best = Some((sent, seen));
        }
        if blamed.is_none() {
            break;
        }
        at_fault = blamed;
    }
    let Some((arguments, seen)) = best else { return arguments };
    if !has_schema && entry.form == Form::Tool {
        describe_arguments(entry, &arguments);
    }
    share(caller.server, entry, &arguments, &seen, entry.schema != listed);
    arguments
}

/// The required arguments, and a short time for a tool that would otherwise take its default.
fn first_try(entry: &Entry, inputs: &Inputs) -> Value {
    let mut arguments = inputs.minimal.clone();
    for slot in &inputs.slots {
        if slot.field.kind == Kind::Number
            && slot.depth() == 1
            && Role::of(entry, &slot.field) == Role::Duration
        {
            slot.put(&mut arguments, slot.candidates[0].clone());
        }
    }
    arguments
}

/// Adds the parameters that an error asks for to a schema that lists none.
fn complete_schema(entry: &mut Entry, seen: &Seen) -> bool {
    let missing = prose::missing_parameters(&seen.text);
    missing.iter().filter(|(name, kind)| declare(entry, name, kind)).count() > 0
}

/// Adds the parameters of a user's example to a schema that lists none.
fn describe_arguments(entry: &mut Entry, arguments: &Value) {
    for (name, value) in arguments.as_object().into_iter().flatten() {
        match value {
            Value::String(_) => declare(entry, name, "string"),
            Value::Array(_) => declare(entry, name, "array"),
            _ => false,
        };
    }
}

fn declare(entry: &mut Entry, name: &str, kind: &str) -> bool {
    if !entry.schema["properties"].is_object() {
        entry.schema = json!({"properties": {}});
    }
    let is_new = entry.schema["properties"].get(name).is_none();
    if is_new {
        entry.schema["properties"][name] = json!({ "type": kind });
        let required: Vec<&str> = entry.required().chain([name]).collect();
        entry.schema["required"] = json!(required);
    }
    is_new
}

fn share(server: &dyn Server, entry: &Entry, arguments: &Value, seen: &Seen, new_schema: bool) {
    let base = Base {
        arguments: arguments.clone(),
        schema: new_schema.then(|| entry.schema.clone()).or_else(|| Base::of(entry)?.schema),
        improvable: (Outcome::Invalid..Outcome::Worked).contains(&seen.outcome)
            && !seen.calls_out(),
        worked: seen.outcome == Outcome::Worked,
        stall: Stall::of(seen),
    };
    server.share(&Base::key(entry), &json!(base));
    if seen.outcome != Outcome::Unsent {
        server
            .share(&format!("reached/{}", entry.id()), &(seen.outcome != Outcome::Invalid).into());
    }
    if seen.outcome >= Outcome::Failed
        && let Some(sent) = seen.exchange.params()
    {
        server
            .share(&format!("working/{}", entry.id()), sent.get("arguments").unwrap_or(arguments));
    }
    learn::remember(server, entry, seen);
}
