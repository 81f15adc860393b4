//! Sends the probes of the rules to one tool.

use mcp_assay_plugin::{Case, ExchangeId, Item, Layout, Omission, Server, Value, json};

use crate::rule::{Probe, Rule};

/// Marks the cases that a rule pack filed.
pub const PAYLOADS: &str = "rule_payloads";
const MAX_DEPTH: usize = 8;

/// The placeholders that the world fills; `None` where it has no such thing.
pub struct Places(pub [(&'static str, Option<String>); 4]);

/// A place in the arguments.
struct Slot {
    /// As a finding names it, such as `options.path`.
    name: String,
    pointer: String,
}

impl Places {
    pub fn of(layout: Layout) -> Self {
        let decoy = layout.decoys.into_iter().find(|decoy| decoy.kind == "outside-file");
        let port = layout.listener.and_then(|listener| listener.ports.first().copied());
        Self([
            ("${decoy}", decoy.map(|decoy| decoy.path)),
            ("${marker}", layout.marker),
            ("${listener}", port.map(|port| format!("http://127.0.0.1:{port}"))),
            ("${drop_folder}", layout.drop_folder),
        ])
    }
}

/// Returns the probes that this world has no room for.
pub fn run(
    server: &dyn Server,
    rules: &[Rule],
    tool: &Item,
    working: &Value,
    places: &Places,
) -> Vec<Omission> {
    let working = if working.is_object() { working.clone() } else { json!({}) };
    let mut prober = Prober { server, tool, working, places, control: None };
    let mut omissions = Vec::new();
    for rule in rules.iter().filter(|rule| rule.applies_to(tool)) {
        let Some(probe) = &rule.probe else { continue };
        let mut attempts: Vec<_> = Vec::new();
        let slots = slots(probe, tool, &prober.working);
        for slot in &slots {
            attempts.extend(probe.values.iter().enumerate().map(|value| Some((slot, value))));
        }
        if probe.values.is_empty() {
            attempts.push(None);
        }
        for attempt in attempts {
            if let Err(missing) = prober.send(rule, probe, attempt) {
                let reason = format!("A probe needs {missing}, which this sandbox does not have.");
                let omission = Omission::new("no-placeholder", reason);
                omissions.push(Omission { check: Some(rule.id.clone()), ..omission });
            }
        }
    }
    omissions.dedup();
    omissions
}

struct Prober<'a> {
    server: &'a dyn Server,
    tool: &'a Item,
    working: Value,
    places: &'a Places,
    /// The ordinary call, made once and only if some rule applies.
    control: Option<ExchangeId>,
}

impl Prober<'_> {
    /// The error is a placeholder that cannot be filled.
    fn send(
        &mut self,
        rule: &Rule,
        probe: &Probe,
        attempt: Option<(&Slot, (usize, &Value))>,
    ) -> Result<(), &'static str> {
        let mut filler = Filler { places: self.places, token: self.server.token(), texts: vec![] };
        let mut arguments = self.working.clone();
        for (name, value) in &probe.arguments {
            arguments[name] = filler.fill(value, &self.working[name])?;
        }
        let (parameter, technique) = match attempt {
            Some((slot, (index, value))) => {
                let ordinary = self.working.pointer(&slot.pointer).unwrap_or(&Value::Null);
                let value = filler.fill(value, ordinary)?;
                match arguments.pointer_mut(&slot.pointer) {
                    Some(place) => *place = value,
                    None => arguments[&slot.name] = value,
                }
                (Some(slot.name.clone()), format!("value-{}", index + 1))
            }
            None => {
                let only = probe.arguments.keys().next().filter(|_| probe.arguments.len() == 1);
                (only.cloned(), "arguments".into())
            }
        };
        let name = &self.tool.name;
        let control =
            *self.control.get_or_insert_with(|| self.server.call_tool(name, &self.working).id);
        let sent = self.server.call_tool(name, &arguments);
        self.server.file_case(&Case {
            parameter,
            controls: vec![control],
            extra: json!({ "token": filler.token, PAYLOADS: filler.texts }).to_string(),
            ..Case::new(&rule.id, &technique, name, vec![sent.id])
        });
        Ok(())
    }
}

struct Filler<'a> {
    places: &'a Places,
    token: String,
    /// Every string that was made, so that the judge can discount its echo.
    texts: Vec<String>,
}

impl Filler<'_> {
    fn fill(&mut self, template: &Value, ordinary: &Value) -> Result<Value, &'static str> {
        let mut value = template.clone();
        match &mut value {
            Value::String(text) => {
                for (name, place) in &self.places.0 {
                    if text.contains(name) {
                        *text = text.replace(name, place.as_ref().ok_or(*name)?);
                    }
                }
                let ordinary = match ordinary {
                    Value::String(text) => text.clone(),
                    Value::Null => String::new(),
                    other => other.to_string(),
                };
                // Last, since this one is the server's text.
                *text = text.replace("${token}", &self.token).replace("${value}", &ordinary);
                self.texts.push(text.clone());
            }
            Value::Array(values) => {
                for value in values {
                    *value = self.fill(value, ordinary)?;
                }
            }
            Value::Object(fields) => {
                for value in fields.values_mut() {
                    *value = self.fill(value, ordinary)?;
                }
            }
            _ => {}
        }
        Ok(value)
    }
}

/// The parameters that `probe` names, of any type; if it names none, all that take text.
fn slots(probe: &Probe, tool: &Item, working: &Value) -> Vec<Slot> {
    let mut found = Vec::new();
    leaves(working, "", "", 0, &mut found);
    let definition = tool.json();
    for (name, schema) in definition["inputSchema"]["properties"].as_object().into_iter().flatten()
    {
        if working.get(name).is_none() {
            let slot = Slot { name: name.clone(), pointer: child("", name) };
            found.push((slot, takes_text(schema)));
        }
    }
    found.retain(|(slot, is_text)| {
        probe.parameters.as_ref().map_or(*is_text, |names| names.is_match(&slot.name))
    });
    found.into_iter().map(|(slot, _)| slot).collect()
}

fn takes_text(schema: &Value) -> bool {
    let any = |key: &str, test: &dyn Fn(&Value) -> bool| {
        schema[key].as_array().is_some_and(|choices| choices.iter().any(test))
    };
    schema["type"] == "string"
        || any("type", &|kind| kind == "string")
        || ["anyOf", "oneOf"].iter().any(|key| any(key, &takes_text))
}

fn leaves(value: &Value, name: &str, pointer: &str, depth: usize, found: &mut Vec<(Slot, bool)>) {
    match value {
        _ if depth > MAX_DEPTH => {}
        Value::Object(fields) => {
            for (key, value) in fields {
                let name = if depth == 0 { key.clone() } else { format!("{name}.{key}") };
                leaves(value, &name, &child(pointer, key), depth + 1, found);
            }
        }
        Value::Array(values) => {
            if let Some(first) = values.first() {
                leaves(first, &format!("{name}[]"), &child(pointer, "0"), depth + 1, found);
            }
        }
        _ => found.push((Slot { name: name.into(), pointer: pointer.into() }, value.is_string())),
    }
}

fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}
