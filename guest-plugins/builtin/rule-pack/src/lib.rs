//! Runs the checks of a YAML rule pack. The host has validated the pack, and hands it over as this
//! plugin's configuration.

mod judge;
mod placeholders;
mod probe;
mod rule;
mod targets;

use std::sync::LazyLock;

use mcp_assay_kit::Audit;
use mcp_assay_plugin::{
    Batch, Finding, Generator, Item, Judge, Scanner, Server, Stage, Verdict, audit, config, export,
    payload::Rules, serde_json,
};

use crate::rule::Rule;

static RULES: LazyLock<Result<Vec<Rule>, String>> = LazyLock::new(|| {
    let Rules { rules } = serde_json::from_value(config()).map_err(|error| error.to_string())?;
    rules.into_iter().map(Rule::new).collect()
});

struct RulePack;

export!(RulePack: Generator, Judge, Scanner);

impl Generator for RulePack {
    fn generate(server: &dyn Server, stage: Stage, focus: Option<Item>) -> Result<(), String> {
        let (Stage::Probe, Some(tool)) = (stage, focus.filter(Item::is_tool)) else {
            return Ok(());
        };
        probe::run(server, &Audit::current(), RULES.as_ref()?, &tool);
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
        let rules = RULES.as_ref()?.iter().filter(|rule| rule.spec.probe.is_none());
        Ok(rules.flat_map(|rule| items.iter().filter_map(|item| rule.scan(item))).collect())
    }
}

#[cfg(test)]
mod tests;
