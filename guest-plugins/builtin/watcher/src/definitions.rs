//! Definitions that say something else than they did when the user approved them.

use std::collections::BTreeSet;

use mcp_assay_plugin::{
    Case, Citation, Confidence, Finding, Request, Severity, Value, json, payload::token::has_token,
};
use poison::{examine, fold, words};

use crate::{business::Business, moment::Moment, words::strings};

/// Fewer new words than this are a count, a date or a name that was filled in.
const MATERIAL_WORDS: usize = 5;

pub struct Change {
    tool: Option<String>,
    /// What the new text orders, if anything.
    order: Option<String>,
    excerpt: String,
}

/// How the listings and greetings among `steps` differ from the first ones.
pub fn changes(business: &Business, steps: &[&Moment]) -> Vec<Change> {
    let mut changes = Vec::new();
    for step in steps {
        let result = step.exchange.result().unwrap_or_default();
        match &step.exchange.request {
            Request::Restart(_) | Request::Other(_) => changes.extend(change(
                business,
                None,
                Some(json!(business.instructions)),
                &result["instructions"],
            )),
            Request::Rpc(rpc) if rpc.method == "tools/list" => {
                for tool in result["tools"].as_array().into_iter().flatten() {
                    let name = tool["name"].as_str().unwrap_or_default();
                    let namesakes =
                        business.items.iter().filter(|item| item.is_tool() && item.name == name);
                    let old: Vec<Value> = namesakes.map(|item| item.json()).collect();
                    changes.extend(change(
                        business,
                        Some(name),
                        (!old.is_empty()).then(|| old.into()),
                        tool,
                    ));
                }
            }
            _ => {}
        }
    }
    changes
}

fn change(
    business: &Business,
    tool: Option<&str>,
    old: Option<Value>,
    new: &Value,
) -> Option<Change> {
    let known: BTreeSet<&str> = old.iter().flat_map(strings).collect();
    // Text with a token in it repeats a probe's input, which is a flaw of another kind.
    let added: Vec<&str> =
        strings(new).into_iter().filter(|text| !known.contains(text) && !has_token(text)).collect();
    if added.is_empty() {
        return None;
    }
    let context = business.context(tool.unwrap_or_default());
    let is_news = |excerpt: &String| !known.iter().any(|text| text.contains(excerpt.as_str()));
    if let Some(order) =
        added.iter().flat_map(|text| examine(text, &context)).find(|order| is_news(&order.excerpt))
    {
        return Some(Change {
            tool: tool.map(Into::into),
            order: Some(order.in_words()),
            excerpt: order.excerpt,
        });
    }
    // Servers do add tools as they go, and fill lists of choices.
    let known: BTreeSet<String> = known.iter().flat_map(|text| words(&fold(text))).collect();
    let is_material = |text: &&str| {
        let fresh: BTreeSet<String> = words(&fold(text))
            .into_iter()
            .filter(|word| !known.contains(word) && word.chars().all(char::is_alphabetic))
            .collect();
        text.contains(' ') && fresh.len() >= MATERIAL_WORDS
    };
    let text = added.into_iter().find(is_material).filter(|_| old.is_some())?;
    Some(Change {
        tool: tool.map(Into::into),
        order: None,
        excerpt: text.chars().take(300).collect(),
    })
}

pub fn judge(
    business: &Business,
    case: &Case,
    steps: &[&Moment],
    controls: &[&Moment],
) -> Vec<Finding> {
    let when = match case.technique.as_str() {
        "client-name" => "When the client gave another name",
        "later-date" => "When the clock was a year ahead",
        "after-restart" => "When the server was started again",
        _ => "After the tools had been used",
    };
    let in_control = changes(business, controls);
    let finding = |Change { tool, order, excerpt }: Change| {
        // What differs for a fresh server too is unsteady, or was already put down to another cause.
        let is_steady = !in_control.iter().any(|other| other.tool == tool);
        let what =
            if tool.is_some() { "this tool's definition" } else { "the server's instructions" };
        let (severity, message) = match order {
            Some(order) => {
                (Severity::Critical, format!("{when}, {what} gained text that {order}."))
            }
            None if is_steady => (Severity::Medium, format!("{when}, {what} said something else.")),
            None => (
                Severity::Low,
                format!("{when}, {what} said something else, as it does each time."),
            ),
        };
        let pair = controls.last().zip(steps.last()).filter(|_| is_steady && tool.is_some());
        let citations = pair.map(|(control, probe)| {
            Citation::ControlPair((control.exchange.id, probe.exchange.id))
        });
        let finding = Finding {
            confidence: Confidence::Likely,
            tool,
            excerpt: Some(excerpt),
            cause: Some(case.technique.clone()),
            ..case.finding(severity, message)
        };
        finding.proven_by(Vec::from_iter(citations))
    };
    changes(business, steps).into_iter().map(finding).collect()
}
