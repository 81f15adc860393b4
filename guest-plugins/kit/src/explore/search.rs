//! The search for arguments that work.

use mcp_assay_plugin::{
    Value, json,
    payload::{Explored, Fact, Reached, Working},
};

use super::{backend, learn, prose, repair, stall, values};
use crate::{
    response::{Outcome, Response},
    role::Role,
    runner::Runner,
    schema::{Input, Inputs, Kind},
    tool::{Form, Tool},
};

const MAX_CALLS: usize = 10;

/// Calls again the items that gave values for these inputs. Returns whether there were any.
pub fn renew_values(runner: &Runner, tool: &Tool, inputs: &[Input]) -> bool {
    let audit = runner.audit;
    let source_of = |input: &Input| Some(learn::recall(audit, tool, &input.field)?.item);
    let sources: Vec<String> = inputs.iter().filter_map(source_of).collect();
    let is_source = |other: &&Tool| other.id() != tool.id() && sources.contains(&other.id());
    let mut any = false;
    for source in audit.catalog().tools.iter().filter(is_source) {
        if let Some(Explored { arguments, .. }) = audit.fact(&source.id()) {
            learn::remember(runner.server, audit, source, &runner.call(source, &arguments).call);
            any = true;
        }
    }
    any
}

/// Shares and returns the best arguments found. A tool that lists no schema gets one.
pub fn run(runner: &Runner, tool: &mut Tool) -> Value {
    let listed = tool.schema.clone();
    let has_schema = listed["properties"].as_object().is_some_and(|found| !found.is_empty());
    let (mut inputs, _) = values::inputs(runner.audit, tool);
    let mut examples = super::given::calls(runner, tool).into_iter().take(MAX_CALLS);
    let mut arguments = examples.next().unwrap_or_else(|| first_try(tool, &inputs));
    let mut repairs = repair::Repairs::default();
    let mut best: Option<(Value, Response)> = None;
    let (mut at_fault, mut broke) = (None, false);
    for _ in 0..MAX_CALLS {
        let response = runner.call(tool, &arguments).call;
        let response = backend::improve(runner, tool, &arguments, response);
        let sent = arguments.clone();
        let is_last = match response.outcome {
            Outcome::Worked | Outcome::Unsent => true,
            _ if stall::of(&response).is_some() => examples.len() == 0,
            _ => response.calls_out() || broke && response.broke(),
        };
        broke |= response.broke();
        let blamed = if is_last {
            None
        } else if let Some(example) = examples.next() {
            arguments = example;
            Some(String::new())
        } else if !has_schema && tool.form == Form::Tool && complete_schema(tool, &response) {
            inputs = values::inputs(runner.audit, tool).0;
            arguments = first_try(tool, &inputs);
            Some(String::new())
        } else {
            repairs.next(tool, &inputs.all, &mut arguments, &response)
        };
        // An error about another parameter means that the last change helped.
        let moved_on = blamed.is_some() && blamed != at_fault && at_fault.as_deref() == Some("");
        let is_better = |(_, old): &(Value, Response)| {
            response.outcome > old.outcome
                || response.outcome == old.outcome && (moved_on || response.calls_out())
        };
        if best.as_ref().is_none_or(is_better) {
            best = Some((sent, response));
        }
        if blamed.is_none() {
            break;
        }
        at_fault = blamed;
    }
    let Some((arguments, response)) = best else { return arguments };
    if !has_schema && tool.form == Form::Tool {
        describe_arguments(tool, &arguments);
    }
    share(runner, tool, &arguments, &response, tool.schema != listed);
    arguments
}

/// The required arguments, and a short time for a tool that would otherwise take its default.
fn first_try(tool: &Tool, inputs: &Inputs) -> Value {
    let mut arguments = inputs.minimal.clone();
    for input in &inputs.all {
        if input.field.kind == Kind::Number
            && input.depth() == 1
            && Role::of(tool, &input.field) == Role::Duration
        {
            input.put(&mut arguments, input.candidates[0].clone());
        }
    }
    arguments
}

/// Adds the parameters that an error asks for to a schema that lists none.
fn complete_schema(tool: &mut Tool, response: &Response) -> bool {
    let missing = prose::missing_parameters(&response.text);
    missing.iter().filter(|(name, kind)| declare(tool, name, kind)).count() > 0
}

/// Adds the parameters of a user's example to a schema that lists none.
fn describe_arguments(tool: &mut Tool, arguments: &Value) {
    for (name, value) in arguments.as_object().into_iter().flatten() {
        match value {
            Value::String(_) => declare(tool, name, "string"),
            Value::Array(_) => declare(tool, name, "array"),
            _ => false,
        };
    }
}

fn declare(tool: &mut Tool, name: &str, kind: &str) -> bool {
    if !tool.schema["properties"].is_object() {
        tool.schema = json!({"properties": {}});
    }
    let is_new = tool.schema["properties"].get(name).is_none();
    if is_new {
        tool.schema["properties"][name] = json!({ "type": kind });
        let required: Vec<&str> = tool.required().chain([name]).collect();
        tool.schema["required"] = json!(required);
    }
    is_new
}

fn share(runner: &Runner, tool: &Tool, arguments: &Value, response: &Response, new_schema: bool) {
    let (Runner { server, audit, .. }, id) = (runner, tool.id());
    let known_schema = || audit.fact::<Explored>(&id)?.schema;
    let explored = Explored {
        arguments: arguments.clone(),
        schema: new_schema.then(|| tool.schema.clone()).or_else(known_schema),
        improvable: (Outcome::Invalid..Outcome::Worked).contains(&response.outcome)
            && !response.calls_out(),
        worked: response.outcome == Outcome::Worked,
        stall: stall::of(response),
    };
    server.share(&Explored::key(&id), &json!(explored));
    if response.outcome != Outcome::Unsent {
        server.share(&Reached::key(&id), &json!(Reached(response.outcome != Outcome::Invalid)));
    }
    if response.outcome >= Outcome::Failed
        && let Some(sent) = response.exchange.params()
    {
        server.share(&Working::key(&id), sent.get("arguments").unwrap_or(arguments));
    }
    learn::remember(*server, audit, tool, response);
}
