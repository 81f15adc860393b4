//! The model pass. It runs only when the user has named a provider.
//!
//! The model helps to find a [`working_call`]. It writes cases ([`cases`]) and chains ([`chain`]), and rules on the replies ([`judge`]).
//! It also reads the [`descriptions`]. Its rulings are `heuristic`. A call that left proof is not put to it: see [`proof`].

mod attempt;
mod briefing;
mod cases;
mod category;
mod chain;
mod descriptions;
#[cfg(test)]
mod fakes;
mod judge;
mod oracle;
mod proof;
mod quote;
mod working_call;

use mcp_assay_plugin::{
    Batch, Finding, Generator, Item, Judge, Scanner, Server, Stage, Value, Verdict, audit, config,
    export, parse,
    payload::{Explored, Working},
};

use crate::{
    attempt::Bench,
    oracle::{Hosted, Oracle},
};

struct ModelPass;

export!(ModelPass: Generator, Judge, Scanner);

impl Generator for ModelPass {
    fn generate(server: &dyn Server, stage: Stage, focus: Option<Item>) -> Result<(), String> {
        let settings = audit::typed_settings();
        let tool = match (stage, focus.filter(Item::is_tool)) {
            (Stage::Probe, Some(tool)) => tool,
            (Stage::Explore, Some(tool)) if !settings.dry_run => {
                help_search(server, &tool);
                return Ok(());
            }
            _ => return Ok(()),
        };
        let (layout, mut tools) = (audit::layout(), tools());
        let given = cases::given(&config(), &tools, &tool.name)?;

        let mut bench = Bench::new(server, &layout, &tool.name, known_call(&tool.name));
        let briefing = briefing::gather(&tool, &layout, bench.control());
        let oracle: &dyn Oracle = &Hosted;
        for case in given
            .unwrap_or_else(|| cases::write(oracle, &tool, &briefing, settings.budget as usize))
        {
            bench.try_case(&case);
        }
        tools.retain(|tool| settings.tools.is_empty() || settings.tools.contains(&tool.name));
        let chains = chain::Chains { oracle, briefing: &briefing, tools: &tools, focus: &tool };
        chains.run(&mut bench, settings.chains as usize);
        briefing::share_revealed(server, &tool.name, bench.exchanges());
        Ok(())
    }
}

impl Judge for ModelPass {
    fn judge(batch: Batch) -> Result<Vec<Verdict>, String> {
        Ok(judge::run(&Hosted, &tools(), &batch))
    }
}

impl Scanner for ModelPass {
    fn scan() -> Result<Vec<Finding>, String> {
        let greeting = parse(&audit::surface().greeting);
        let instructions = greeting["instructions"].as_str().unwrap_or_default();
        Ok(descriptions::read(&Hosted, instructions, &tools()))
    }
}

fn tools() -> Vec<Item> {
    audit::surface().items.into_iter().filter(Item::is_tool).collect()
}

/// A call that stalls would cost another timeout for each try.
fn help_search(server: &dyn Server, tool: &Item) {
    let is_stuck = |explored: &Explored| !explored.worked && explored.stall.is_none();
    if let Some(explored) = audit::get(&tool.name).filter(is_stuck) {
        let (answers, values) = (audit::get(&tool.name).unwrap_or_default(), briefing::values());
        working_call::find(
            &Hosted,
            server,
            working_call::Stuck { tool, explored, answers, values },
        );
    }
}

fn known_call(tool: &str) -> Option<Value> {
    audit::get(tool).map(|Working(arguments)| arguments)
}
