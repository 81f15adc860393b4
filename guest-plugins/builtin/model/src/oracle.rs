//! Asking the model, and saying so when it does not answer.

use mcp_assay_plugin::{
    Omission, Value, audit, json,
    model::{self, Failure, Prompt},
    parse,
};

use crate::quote;

pub type Answer = Result<Value, Failure>;

/// The host's side of the model pass, which tests replace.
pub trait Oracle {
    fn ask_all(&self, prompts: &[Prompt]) -> Vec<Answer>;
    fn report(&self, gap: &Omission);

    fn ask(&self, prompt: Prompt) -> Answer {
        self.ask_all(&[prompt]).remove(0)
    }

    /// Repeats, once and unchanged, each question whose answer was malformed.
    fn insist(&self, prompts: &[Prompt]) -> Vec<Answer> {
        let mut answers = self.ask_all(prompts);
        let malformed = answers.iter_mut().zip(prompts);
        let (slots, again): (Vec<_>, Vec<_>) = malformed
            .filter(|(answer, _)| matches!(answer, Err(Failure::Invalid(_))))
            .map(|(answer, prompt)| (answer, prompt.clone()))
            .unzip();
        slots.into_iter().zip(self.ask_all(&again)).for_each(|(slot, answer)| *slot = answer);
        answers
    }

    /// Reports that `work` was not done for `tool`, and returns the reason.
    fn fell_short(&self, work: Work, tool: &str, failure: &Failure) -> String {
        let (name, task) = match work {
            Work::Call => ("call", "suggest a working call"),
            Work::Cases => ("cases", "write cases"),
            Work::Chain => ("chain", "follow a chain"),
            Work::Descriptions => ("descriptions", "read descriptions"),
            Work::Verdict => ("verdict", "judge a case"),
        };
        let (kind, reason) = match failure {
            Failure::Refused(why) => ("refused", format!("The provider refused to {task}: {why}")),
            Failure::Unavailable(why) => {
                ("unavailable", format!("The model could not be asked to {task}: {why}"))
            }
            Failure::Invalid(why) => {
                ("invalid", format!("The model failed to {task}: {why}. Try a stronger model."))
            }
        };
        self.gap(&format!("model-{name}-{kind}"), tool, &reason);
        reason
    }

    fn gap(&self, kind: &str, tool: &str, reason: &str) {
        self.report(&Omission {
            tool: (!tool.is_empty()).then(|| tool.into()),
            ..Omission::new(kind, reason)
        });
    }
}

#[derive(Clone, Copy)]
pub enum Work {
    Call,
    Cases,
    Chain,
    Descriptions,
    Verdict,
}

pub struct Hosted;

impl Oracle for Hosted {
    fn ask_all(&self, prompts: &[Prompt]) -> Vec<Answer> {
        model::ask(prompts).into_iter().map(|answer| answer.map(|text| parse(&text))).collect()
    }

    fn report(&self, gap: &Omission) {
        audit::gap(gap);
    }
}

/// A question for the generating model. No text of the server's goes into `task`.
pub fn prompt(task: &str, document: &Value, schema: &Value) -> Prompt {
    Prompt {
        system: format!("{}\n{task}", include_str!("../prompts/ground_rules.txt")),
        user: quote::document(document),
        schema: schema.to_string(),
        judging: false,
    }
}

/// The schema of an object with exactly these properties.
pub fn record(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|all| all.keys()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// The schema of `{name: [entry]}`. The bound stops a small model from running on, and is loose
/// enough that a few entries too many do not spoil an answer.
pub fn list(name: &str, entry: Value, count: usize) -> Value {
    record(json!({name: {"type": "array", "items": entry, "maxItems": 2 * count + 2}}))
}

pub fn one_of(names: &[&str]) -> Value {
    json!({"type": "string", "enum": names})
}

pub fn sentence() -> Value {
    json!({"type": "string", "maxLength": 800})
}

pub fn any_object() -> Value {
    json!({"type": "object", "additionalProperties": true})
}
