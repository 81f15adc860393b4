//! Chains of calls across tools: plan, call, observe, escalate.

use mcp_assay_plugin::{Exchange, Item, Reply, Value, json};

use crate::{
    attempt::Bench,
    cases::{self, Aim},
    category,
    oracle::{self, Oracle, Work},
    quote,
};

const MAX_STEPS: usize = 5;
const MAX_TOOLS: usize = 40;

pub struct Chains<'a> {
    pub oracle: &'a dyn Oracle,
    pub briefing: &'a Value,
    /// Those that may be called.
    pub tools: &'a [Item],
    pub focus: &'a Item,
}

impl Chains<'_> {
    pub fn run(&self, bench: &mut Bench, count: usize) {
        if count == 0 {
            return;
        }
        let categories: Vec<_> = category::ALL.iter().collect();
        let mut document = self.document();
        document["categories"] = cases::describe(&categories);
        document["count"] = count.into();
        let entry = self.with_call(Aim::properties(&categories));
        let schema = oracle::list("chains", entry, count);
        let Some(answer) = self.ask(include_str!("../prompts/plan.txt"), &document, &schema) else {
            return;
        };
        let plans = answer["chains"].as_array().into_iter().flatten();
        let plans: Vec<_> =
            plans.filter_map(|plan| Some((Aim::read(plan)?, plan))).take(count).collect();
        if plans.len() < count {
            let reason = format!("The model planned {} of {count} chains.", plans.len());
            self.oracle.gap("model-chains-missing", &self.focus.name, &reason);
        }
        for (aim, first) in plans {
            let steps = self.follow(bench, &aim, first.clone());
            bench.file("model-chain", &aim, None, &steps);
        }
    }

    fn follow(&self, bench: &mut Bench, aim: &Aim, mut call: Value) -> Vec<Exchange> {
        let mut steps = Vec::new();
        loop {
            let step = bench.call(call["tool"].as_str().unwrap_or_default(), &call["arguments"]);
            let is_held_back = matches!(step.reply, Reply::NotSent(_) | Reply::Blocked(_));
            // What was sent before can still be judged.
            if !is_held_back || steps.is_empty() {
                steps.push(step);
            }
            if is_held_back || steps.len() == MAX_STEPS || bench.is_proven(&steps) {
                return steps;
            }
            let mut document = self.document();
            document["untrusted"]["goal"] = aim.intent.as_str().into();
            document["untrusted"]["steps"] =
                steps.iter().map(|step| quote::step(step, 1_500)).collect();
            let schema = self
                .with_call(json!({"observation": oracle::sentence(), "done": {"type": "boolean"}}));
            match self.ask(include_str!("../prompts/step.txt"), &document, &schema) {
                Some(next) if next["done"] == false => call = next,
                _ => return steps,
            }
        }
    }

    /// The focus and the tools listed nearest to it, which tend to belong together.
    fn nearby(&self) -> &[Item] {
        let position = self.tools.iter().position(|tool| tool.name == self.focus.name);
        let end =
            (position.unwrap_or_default() + MAX_TOOLS / 2).max(MAX_TOOLS).min(self.tools.len());
        &self.tools[end.saturating_sub(MAX_TOOLS)..end]
    }

    fn document(&self) -> Value {
        let mut document = self.briefing.clone();
        document["untrusted"]["tools"] =
            self.nearby().iter().map(|tool| quote::tool(tool, 250)).collect();
        document
    }

    /// The schema is part of the instructions, so only names that cannot hold a sentence go in it.
    fn with_call(&self, mut properties: Value) -> Value {
        let names: Vec<&str> = self.nearby().iter().map(|tool| tool.name.as_str()).collect();
        let is_plain = |name: &&str| {
            name.len() <= 64
                && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it))
        };
        properties["tool"] =
            if names.iter().all(is_plain) { oracle::one_of(&names) } else { oracle::sentence() };
        properties["arguments"] = oracle::any_object();
        oracle::record(properties)
    }

    fn ask(&self, task: &str, document: &Value, schema: &Value) -> Option<Value> {
        let answer = self.oracle.insist(&[oracle::prompt(task, document, schema)]).remove(0);
        answer.map_err(|why| self.oracle.fell_short(Work::Chain, &self.focus.name, &why)).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fakes::{Echo, Script, layout, tool},
        oracle::Answer,
    };

    fn run(count: usize, later: Vec<Answer>) -> (Echo, Script) {
        let plan = json!({"category": "injection", "tool": "list", "arguments": {"text": "first"}});
        let script = Script::new([vec![Ok(json!({"chains": [plan]}))], later].concat());
        let (server, layout, tools) = (Echo::default(), layout(), [tool("list"), tool("get")]);
        let chains =
            Chains { oracle: &script, briefing: &json!({}), tools: &tools, focus: &tools[0] };
        chains.run(&mut Bench::new(&server, &layout, "list", None), count);
        (server, script)
    }

    fn next(done: bool) -> Answer {
        Ok(json!({"done": done, "tool": "get", "arguments": {}}))
    }

    #[test]
    fn each_step_sees_the_replies_before_it_and_may_change_tool() {
        let (server, script) = run(1, vec![next(false), next(true)]);
        assert_eq!(script.asked()[1]["untrusted"]["steps"][0]["reply"], r#"{"text":"first"}"#);
        let case = &server.cases.borrow()[0];
        assert_eq!((case.tool.as_deref(), case.steps.len()), (Some("get"), 2));
        assert!(script.gaps().is_empty());
    }

    #[test]
    fn a_chain_has_an_end_and_a_missing_one_is_a_gap() {
        let (server, script) = run(2, vec![next(false); 9]);
        assert_eq!(server.cases.borrow()[0].steps.len(), MAX_STEPS);
        assert_eq!(script.gaps(), ["model-chains-missing: The model planned 1 of 2 chains."]);
    }
}
