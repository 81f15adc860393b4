//! The setup calls of a working call, made once for all of its probes. They are made again only
//! when a call has used up what they made, or has ended the server.

use mcp_assay_plugin::{
    ExchangeId, Value,
    payload::{Scenario, SetupStep},
};

/// For one item, so that a long chain cannot use up the host's budget of calls.
const MAX_RENEWED_CALLS: usize = 200;

/// What a run of some setup calls gave.
#[derive(Clone, Default)]
pub struct Run {
    /// Each placeholder, and its value.
    pub values: Vec<(String, Value)>,
    pub steps: Vec<ExchangeId>,
}

struct Entry {
    calls: Vec<SetupStep>,
    run: Option<Run>,
    /// The values that scenarios hold in place of a placeholder, each with its JSON pointer.
    given: Vec<(String, String, Value)>,
    is_used_up_by_work: bool,
}

#[derive(Default)]
pub struct Kept {
    entries: Vec<Entry>,
    renewed_calls: usize,
}

/// The calls among a scenario's setup.
pub fn calls(scenario: &Scenario) -> Vec<SetupStep> {
    scenario.setup.iter().filter(|step| matches!(step, SetupStep::Call(_))).cloned().collect()
}

impl Kept {
    fn entry(&mut self, scenario: &Scenario) -> Option<&mut Entry> {
        let calls = calls(scenario);
        self.entries.iter_mut().find(|entry| entry.calls == calls)
    }

    pub fn has(&mut self, scenario: &Scenario) -> bool {
        self.entry(scenario).is_some()
    }

    /// The run of the scenario's setup calls, unless they must be made again.
    pub fn run(&mut self, scenario: &Scenario) -> Option<Run> {
        self.entry(scenario)?.run.clone()
    }

    pub fn keep(&mut self, scenario: &Scenario, run: Run) {
        let calls = calls(scenario);
        self.renewed_calls += calls.len();
        match self.entry(scenario) {
            Some(entry) => entry.run = Some(run),
            None => {
                let (run, given) = (Some(run), Vec::new());
                self.entries.push(Entry { calls, run, given, is_used_up_by_work: false });
            }
        }
    }

    /// The scenario's arguments with the kept values in place of its placeholders.
    pub fn bind(&mut self, scenario: &Scenario) -> Value {
        let mut bound = Scenario::new(scenario.arguments.clone());
        if let Some(Entry { run: Some(run), given, .. }) = self.entry(scenario) {
            for (placeholder, value) in &run.values {
                let mut pointers = Vec::new();
                add_pointers(&bound.arguments, placeholder, "", &mut pointers);
                given.extend(
                    pointers.into_iter().map(|it| (it, placeholder.clone(), value.clone())),
                );
                bound = bound.replace(placeholder, value);
            }
        }
        bound.arguments
    }

    /// The scenario's arguments with the present values in place of those that [`Self::bind`] gave.
    pub fn rebind(&mut self, scenario: &Scenario) -> Value {
        let mut arguments = scenario.arguments.clone();
        let Some(Entry { run: Some(run), given, .. }) = self.entry(scenario) else {
            return arguments;
        };
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        for (pointer, placeholder, old) in given.iter() {
            let new = run.values.iter().find(|(it, _)| it == placeholder).map(|(_, new)| new);
            match (arguments.pointer_mut(pointer), new) {
                (Some(place), Some(new)) if place == old => *place = new.clone(),
                // A short id turns up by chance in a payload, unless it is what the payload follows.
                (Some(Value::String(sent)), Some(new))
                    if text(old).len() >= 8
                        || sent.starts_with(&text(old)) && !sent.starts_with(&text(new)) =>
                {
                    *sent = sent.replacen(&text(old), &text(new), 1);
                }
                _ => {}
            }
        }
        arguments
    }

    /// Notes that the scenario's call uses up what its setup has made.
    pub fn renew_after_use(&mut self, scenario: &Scenario) {
        if let Some(entry) = self.entry(scenario) {
            (entry.is_used_up_by_work, entry.run) = (true, None);
        }
    }

    /// Notes that the scenario's call has worked.
    pub fn used(&mut self, scenario: &Scenario) {
        let may_renew = self.renewed_calls < MAX_RENEWED_CALLS;
        if let Some(entry) = self.entry(scenario).filter(|it| it.is_used_up_by_work && may_renew) {
            entry.run = None;
        }
    }

    /// Notes that the server has been restarted.
    pub fn lost(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.run = None);
    }
}

fn add_pointers(value: &Value, placeholder: &str, at: &str, pointers: &mut Vec<String>) {
    let mut add = |key: &str, inner| {
        let at = format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
        add_pointers(inner, placeholder, &at, pointers);
    };
    match value {
        Value::Array(items) => items.iter().enumerate().for_each(|(n, it)| add(&n.to_string(), it)),
        Value::Object(fields) => fields.iter().for_each(|(key, it)| add(key, it)),
        Value::String(text) if text.contains(placeholder) => pointers.push(at.into()),
        _ => {}
    }
}
