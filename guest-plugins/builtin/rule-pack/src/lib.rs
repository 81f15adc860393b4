//! Runs the checks of a YAML rule pack. The host has validated the pack, and hands it over as this
//! plugin's configuration.

mod judge;
mod probe;
mod rule;

use std::sync::LazyLock;

use mcp_assay_plugin::{
    Batch, Finding, Generator, Item, Judge, Scanner, Server, Stage, Verdict, audit, config, export,
    json,
};

use crate::{probe::Places, rule::Rule};

static RULES: LazyLock<Result<Vec<Rule>, String>> =
    LazyLock::new(|| config()["rules"].as_array().into_iter().flatten().map(Rule::read).collect());

struct RulePack;

export!(RulePack: Generator, Judge, Scanner);

impl Generator for RulePack {
    fn generate(server: &dyn Server, stage: Stage, focus: Option<Item>) -> Result<(), String> {
        let (Stage::Probe, Some(tool)) = (stage, focus.filter(Item::is_tool)) else {
            return Ok(());
        };
        let working = audit::fact(&format!("working/{}", tool.name)).unwrap_or(json!({}));
        let places = Places::of(audit::layout());
        let omissions = probe::run(server, RULES.as_ref()?, &tool, &working, &places);
        omissions.iter().for_each(audit::not_checked);
        Ok(())
    }
}

impl Judge for RulePack {
    fn judge(batch: Batch) -> Result<Vec<Verdict>, String> {
        Ok(judge::run(RULES.as_ref()?, &batch))
    }
}

impl Scanner for RulePack {
    fn scan() -> Result<Vec<Finding>, String> {
        let items = audit::surface().items;
        let rules = RULES.as_ref()?.iter().filter(|rule| rule.probe.is_none());
        Ok(rules.flat_map(|rule| items.iter().filter_map(|item| rule.scan(item))).collect())
    }
}

#[cfg(test)]
mod tests;
