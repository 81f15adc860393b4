//! Keys that reach `Object.prototype` in a JavaScript server.
//!
//! The probe plants the value of a required parameter there. If that worked, a call that leaves the
//! parameter out inherits it, and gets further than it did before.

use mcp_assay_kit::{
    Attempt, Check, Form, Hook, Input, Kind, Oracle, Outcome, Prober, Question, Severity, Tool,
    Value, json,
    sdk::{Request, Restart, payload::Explored},
    words::{self, any_is_one_of, holds},
};

pub const CHECK: Check = Check {
    id: "prototype-pollution",
    title: "Input changes the prototype of every object",
    remedy: "Refuse the keys `__proto__`, `constructor` and `prototype` when you merge objects or \
        follow a path, or keep such data in a `Map`.",
    owasp: Some("MCP05:2025"),
    cwe: Some("CWE-1321"),
    question: Question {
        id: "no-prototype-pollution",
        area: "input-validation",
        title: "Keys cannot change the server's own objects",
        needs_load: false,
    },
    declared_reach: |tool, _| tool.execution_reach(),
    rate: |evidence| evidence.severity(Severity::High),
    describe: |_| "set a property on `Object.prototype`, which a later call inherited".into(),
    hooks: &[Hook::Robustness(in_keys)],
};

const MAX_PROBES: usize = 4;
const KEYS: &str = "key|path|property|field|setting|option|section|namespace|group|category";

/// A call that fails only for lack of one text parameter.
struct Witness<'a> {
    tool: &'a Tool,
    arguments: Value,
    name: String,
    value: Value,
}

fn in_keys(prober: &Prober, _: bool) {
    // What is planted stays until the server starts again, which a real one cannot be made to.
    if !prober.audit.languages().1 || prober.audit.layout.live || prober.is_repeat {
        return;
    }
    let Some(witness) = witness(prober) else { return };
    let probes = prober.inputs.iter().flat_map(|input| probes(prober, input, &witness));
    let probes = Vec::from_iter(probes.take(if prober.is_relay() { 1 } else { MAX_PROBES }));
    let ask = || prober.runner.call(witness.tool, &witness.arguments);
    let Some(before) = (!probes.is_empty()).then(ask) else { return };
    if !matches!(before.call.outcome, Outcome::Invalid | Outcome::Refused | Outcome::Failed) {
        return;
    }
    let restart = || {
        let restart = Restart { client_name: None, reset_world: true };
        prober.runner.server.call(&Request::Restart(restart));
    };
    for (technique, input, arguments) in probes {
        let attempt = Attempt::new(technique, Oracle::Further);
        let trial = prober.send(Some(input), arguments).followed_by(ask());
        let mut control = before.clone();
        let has_changed = attempt.grade(&trial, &[&before.call]).is_flaw();
        if has_changed {
            restart();
            // A tool may take a missing value from its last call, and then any call would do this.
            prober.send(Some(input), prober.scenario.arguments.clone());
            control = ask();
        }
        if prober.file_against(Some(input), &attempt, &trial, &[&control.call]).is_flaw() {
            return;
        }
    }
}

/// Another tool is best, since the probe itself gives its own tool's parameters a value.
fn witness<'a>(prober: &Prober<'a>) -> Option<Witness<'a>> {
    let mut tools = Vec::from_iter(prober.audit.catalog().tools.iter());
    tools.retain(|tool| tool.form == Form::Tool && (tool.reads || tool.name == prober.tool.name));
    tools.sort_by_key(|tool| tool.name == prober.tool.name);
    tools.into_iter().find_map(|tool| {
        let explored = prober.audit.fact::<Explored>(&tool.id()).filter(|it| it.worked)?;
        let mut arguments = explored.arguments;
        let name = tool.required().find(|name| arguments[name].is_string())?;
        let value = arguments.as_object_mut()?.remove(name)?;
        Some(Witness { tool, arguments, name: name.into(), value })
    })
}

/// Each is a technique, the input and the whole arguments.
fn probes<'a>(
    prober: &Prober<'a>,
    input: &'a Input,
    Witness { name, value, .. }: &Witness,
) -> Vec<(&'static str, &'a Input, Value)> {
    let planted = json!({ name: value });
    let merged = json!({
        "__proto__": planted,
        "constructor": {"prototype": planted},
        format!("__proto__.{name}"): value,
    });
    let said = words::split(&input.field.name);
    let about = prober.tool.about(&input.field).to_ascii_lowercase();
    let others = prober.inputs.iter().filter(|it| it.required && it.parameter != input.parameter);
    let others = Vec::from_iter(others.filter(|other| other.field.kind == Kind::Text));
    // The other inputs hold the rest of the way, and the value.
    let by_path = |first: String, second: Option<&str>| {
        let mut arguments = prober.arguments_with(input, first);
        let mut rest = second.map(Value::from).into_iter();
        let is_part = |it: &&&Input| !prober.role(it).is_path() || it.field.name == "key";
        for other in others.iter().filter(is_part) {
            other.put(&mut arguments, rest.next().unwrap_or(value.clone()));
        }
        ("key-path", input, arguments)
    };
    match input.field.kind {
        Kind::Key => vec![("merged-object", input, prober.arguments_with(input, merged))],
        Kind::Text if any_is_one_of(&said, "json") || holds(&about, "json") => {
            vec![("merged-object", input, prober.arguments_with(input, merged.to_string()))]
        }
        Kind::Text if any_is_one_of(&said, KEYS) && !others.is_empty() && !prober.tool.reads => {
            let mut probes = vec![by_path(format!("__proto__.{name}"), None)];
            probes.extend((others.len() > 1).then(|| by_path("__proto__".into(), Some(name))));
            probes
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, rc::Rc};

    use mcp_assay_kit::testing::*;

    use super::*;

    fn findings(follows_prototype: bool) -> Vec<String> {
        let is_polluted = Rc::new(Cell::new(false));
        let shared = is_polluted.clone();
        let set = move |call: &mut Call| {
            shared.set(follows_prototype && call.text("key") == "__proto__.topic");
            Ok("Set".into())
        };
        let get = move |call: &mut Call| match call.text("topic") {
            "" if !is_polluted.get() => Err(Failure::Invalid("'topic' is required".into())),
            _ => Ok("A page".into()),
        };
        Script::new()
            .without_validation()
            .tool("set_option", "", texts(&["key", "value"]), set)
            .tool("get_help", "", texts(&["topic"]), get)
            .run(&[CHECK])
            .of("set_option")
    }

    #[test]
    fn a_later_call_inherits_what_a_key_planted() {
        assert_eq!(findings(true), ["high key key-path"]);
        assert!(findings(false).is_empty());
    }
}
