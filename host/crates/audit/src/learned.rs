//! What an audit found out about calling each tool, for `--save-examples`.

use mcp_assay_types::payload::{Answers, Explored, Fact};
use serde_json::Value;

use crate::{
    Caution,
    facts::Owner,
    json,
    ledger::Ledger,
    redact_credentials,
    secrets::{Passwords, Watchlist},
};

/// One tool's best call, and the answers that it got. Neither holds a secret.
pub struct Learned {
    pub tool: String,
    pub arguments: Value,
    pub answers: Answers,
}

pub(crate) fn collect(ledger: &Ledger, secrets: &Watchlist, passwords: &Passwords) -> Vec<Learned> {
    // The user's own examples come back in these facts, and may hold real secrets.
    let fact = |key: String| {
        let facts = ledger.facts(&Owner::BuiltIn, &key);
        let (_, mut value) = facts.into_iter().find(|(found, _)| *found == key)?;
        json::edit_strings(&mut value, &mut |text| {
            let known = secrets.redact(&passwords.redact(text));
            *text = redact_credentials(&known, Caution::UserFiles).into();
        });
        Some(value)
    };
    let tools = ledger.header.surface.items.iter().filter(|item| item.kind == "tool");
    let learned = tools.filter_map(|tool| {
        let explored: Explored = serde_json::from_value(fact(Explored::key(&tool.name))?).ok()?;
        let answers = fact(Answers::key(&tool.name)).and_then(|it| serde_json::from_value(it).ok());
        let (tool, answers) = (tool.name.clone(), answers.unwrap_or_default());
        Some(Learned { tool, arguments: explored.arguments, answers })
    });
    learned.collect()
}
