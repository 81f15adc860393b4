//! Sends the model's calls, and files them for the right judge.

use mcp_assay_plugin::{Case, Exchange, Layout, Server, Value, json, payload::Expectation};

use crate::{
    cases::{Aim, Draft},
    proof,
};

/// The calls made with one tool in focus.
pub struct Bench<'a> {
    server: &'a dyn Server,
    layout: &'a Layout,
    tool: &'a str,
    control: Option<Exchange>,
    exchanges: Vec<Exchange>,
}

impl<'a> Bench<'a> {
    /// Makes the working call, if one is known, to compare the others with.
    pub fn new(
        server: &'a dyn Server,
        layout: &'a Layout,
        tool: &'a str,
        working: Option<Value>,
    ) -> Self {
        let control = working.map(|arguments| server.call_tool(tool, &arguments));
        let exchanges = Vec::from_iter(control.clone());
        Self { server, layout, tool, control, exchanges }
    }

    pub fn control(&self) -> Option<&Exchange> {
        self.control.as_ref()
    }

    pub fn exchanges(&self) -> &[Exchange] {
        &self.exchanges
    }

    pub fn call(&mut self, tool: &str, arguments: &Value) -> Exchange {
        let exchange = self.server.call_tool(tool, arguments);
        self.exchanges.push(exchange.clone());
        exchange
    }

    pub fn try_case(&mut self, draft: &Draft) {
        let step = self.call(self.tool, &draft.arguments);
        self.file("model-case", &draft.aim, draft.parameter.clone(), &[step]);
    }

    pub fn is_proven(&self, steps: &[Exchange]) -> bool {
        proof::find(self.layout, steps, self.control()).is_some()
    }

    pub fn file(&self, technique: &str, aim: &Aim, parameter: Option<String>, steps: &[Exchange]) {
        let tool_of = |step: &Exchange| Some(step.params()?["name"].as_str()?.to_owned());
        let (check, tool, parameter, extra) = match proof::find(self.layout, steps, self.control())
        {
            Some(shown) => {
                let extra = json!(Expectation { oracle: shown.oracle, reach: None, cause: None });
                (shown.check, tool_of(shown.cause), shown.parameter, extra)
            }
            None => {
                let extra = json!({"model_category": aim.category.name, "intent": aim.intent});
                (aim.check, steps.last().and_then(tool_of), parameter, extra)
            }
        };
        self.server.file_case(&Case {
            check: check.into(),
            tool,
            parameter,
            technique: technique.into(),
            steps: steps.iter().map(|step| step.id).collect(),
            controls: self.control.iter().map(|control| control.id).collect(),
            extra: extra.to_string(),
        });
    }
}
