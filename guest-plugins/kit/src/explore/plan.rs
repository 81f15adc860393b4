//! One call that the search may make, with all that goes before it.

use std::rc::Rc;

use mcp_assay_plugin::{
    Value,
    payload::{Literal, Scenario, SetupStep},
};

use super::{
    links,
    values::{self, Link},
};
use crate::{
    audit::Audit,
    role::Role,
    schema::{Input, Inputs, Kind},
    tool::Tool,
};

/// A tool, as far as its schema is known.
pub struct Subject {
    pub tool: Tool,
    pub inputs: Inputs,
}

#[derive(Clone)]
pub struct Plan {
    pub subject: Rc<Subject>,
    pub arguments: Value,
    /// The files to plant, and the calls that give it no value but must come first.
    pub before: Scenario,
    /// Where values of its inputs came from.
    pub links: Rc<Vec<Link>>,
    /// What errors have demanded of each parameter so far, the latest first.
    pub demands: Vec<(String, Literal)>,
    /// Whether the calls that gave its values are made again.
    pub renews: bool,
}

impl Plan {
    /// The required arguments, and a short time for a tool that would otherwise take its default.
    pub fn first(audit: &Audit, tool: Tool) -> Self {
        let (inputs, links) = values::inputs(audit, &tool);
        let mut arguments = inputs.minimal.clone();
        for input in &inputs.all {
            if input.field.kind == Kind::Number
                && input.depth() == 1
                && Role::of(&tool, &input.field) == Role::Duration
            {
                input.put(&mut arguments, input.candidates[0].clone());
            }
        }
        Self {
            arguments,
            before: Scenario::default(),
            links: links.into(),
            demands: Vec::new(),
            // What it removes must be its own.
            renews: tool.removes(),
            subject: Subject { tool, inputs }.into(),
        }
    }

    pub fn tool(&self) -> &Tool {
        &self.subject.tool
    }

    pub fn inputs(&self) -> &[Input] {
        &self.subject.inputs.all
    }

    #[must_use]
    pub fn with_arguments(&self, arguments: Value) -> Self {
        Self { arguments, ..self.clone() }
    }

    #[must_use]
    pub fn with(&self, input: &Input, value: Value) -> Self {
        let mut plan = self.clone();
        input.put(&mut plan.arguments, value);
        plan
    }

    /// The same with the best value in each of `inputs`.
    #[must_use]
    pub fn with_all(&self, inputs: &[&Input]) -> Self {
        let mut plan = self.clone();
        inputs.iter().for_each(|input| input.put(&mut plan.arguments, input.candidates[0].clone()));
        plan
    }

    #[must_use]
    pub fn without(&self, inputs: &[&Input]) -> Self {
        let mut plan = self.clone();
        inputs.iter().for_each(|it| it.remove(&mut plan.arguments, &self.subject.inputs.minimal));
        plan
    }

    /// The same for a schema with more parameters, which get their best values.
    #[must_use]
    pub fn with_schema(&self, audit: &Audit, schema: Value) -> Self {
        let new = Self::first(audit, Tool { schema, ..self.tool().clone() });
        let links = [&self.links[..], &new.links].concat().into();
        let plan = Self { subject: new.subject.clone(), links, ..self.clone() };
        let is_new = |input: &&Input| {
            input.field.kind != Kind::Key
                && self.inputs().iter().all(|old| old.parameter != input.parameter)
        };
        plan.with_all(&Vec::from_iter(new.inputs().iter().filter(is_new)))
    }

    /// The same after planting some files.
    #[must_use]
    pub fn with_files(&self, files: &[SetupStep]) -> Self {
        Self { before: self.before.with_setup(files), ..self.clone() }
    }

    /// The same after a call of another tool.
    #[must_use]
    pub fn after(&self, tool: &Tool, call: &Scenario) -> Self {
        let mut plan = Self { renews: true, ..self.clone() };
        links::add_call(&mut plan.before, &tool.id(), call);
        plan
    }

    /// The call with its whole chain.
    pub fn scenario(&self, audit: &Audit) -> Scenario {
        let mut scenario = self.before.with_arguments(self.arguments.clone());
        links::add_sources(audit, &mut scenario, self.inputs(), &self.links);
        scenario
    }

    /// What must be run to try it. Values that were given earlier are mostly still good.
    pub fn to_run(&self, audit: &Audit) -> Scenario {
        if self.renews {
            self.scenario(audit)
        } else {
            self.before.with_arguments(self.arguments.clone())
        }
    }
}
