//! Sends the probes of the rules to one tool.

use mcp_assay_kit::{Audit, Runner, Scenario, Tool, Variant, points};
use mcp_assay_plugin::{
    Case, ExchangeId, Item, Omission, Server, Value, json,
    payload::{PAYLOAD, RuleProbe, Working},
};

use crate::{
    placeholders::Filled,
    rule::Rule,
    targets::{self, Target},
};

/// The host allows 1,000 requests for one tool. Other enum values are tried only up to this many.
const MAX_REQUESTS: usize = 900;

pub fn run(server: &dyn Server, audit: &Audit, rules: &[Rule], item: &Item) {
    let rules = rules.iter().filter(|rule| rule.applies_to(item));
    let rules = Vec::from_iter(rules.filter_map(|rule| Some((rule, rule.spec.probe.as_ref()?))));
    if rules.is_empty() {
        return;
    }
    let working = audit.fact(&item.name).map(|Working(arguments)| arguments);
    let working = working.filter(Value::is_object).unwrap_or(json!({}));
    let tool = audit.tool(item);
    let targets = targets::of(audit, &tool, &working);
    let (plain, varied): (Vec<_>, Vec<_>) =
        targets.iter().partition(|target| target.point.variant == Variant::Plain);
    let runner = Runner::new(server, audit);
    let mut prober =
        Prober { runner, tool, working, controls: vec![], requests: 0, omissions: vec![] };

    for (rule, probe) in &rules {
        if probe.values.is_empty() {
            prober.send(rule, probe, None);
        }
        prober.send_values(rule, probe, &plain, usize::MAX);
        if probe.sink.is_some() && !audit.sees_effects() {
            let reason = "The rule names a sink, and most sinks show only in a sandbox.";
            prober.omit(rule, Omission::new("sinks-unseen", reason));
        }
    }
    for (rule, probe) in &rules {
        prober.send_values(rule, probe, &varied, MAX_REQUESTS);
    }
    prober.omissions.iter().for_each(|omission| audit.host.not_checked(omission));
}

struct Prober<'a> {
    runner: Runner<'a>,
    tool: Tool,
    working: Value,
    /// The ordinary call of each variant, made once and only if some rule applies.
    controls: Vec<(Variant, Vec<ExchangeId>)>,
    requests: usize,
    omissions: Vec<Omission>,
}

impl Prober<'_> {
    fn send_values(&mut self, rule: &Rule, probe: &RuleProbe, targets: &[&Target], limit: usize) {
        for target in targets.iter().filter(|target| rule.aims_at(target)) {
            for index in 0..probe.values.len() {
                if self.requests >= limit {
                    let reason = "The tool has too many enum values to try the rule with each. \
                                  Narrow the rule with `parameters` or `sink`.";
                    let omission = Omission::new("too-many-probes", reason);
                    return self.omit(rule, Omission { tool: Some(self.tool.id()), ..omission });
                }
                self.send(rule, probe, Some((target, index)));
            }
        }
    }

    /// Sends the rule's arguments, with its value of this index in a target.
    fn send(&mut self, rule: &Rule, probe: &RuleProbe, aim: Option<(&Target, usize)>) {
        let mut filled = Filled::new(self.runner.server.token());
        let scenario = match self.scenario(probe, aim, &mut filled) {
            Ok(scenario) => scenario,
            Err(missing) => {
                let reason = format!("A probe needs {missing}, which this sandbox does not have.");
                return self.omit(rule, Omission::new("no-placeholder", reason));
            }
        };
        let (parameter, technique) = match aim {
            Some((target, index)) => (Some(target.name.clone()), format!("value-{}", index + 1)),
            None => {
                let only = probe.arguments.keys().next().filter(|_| probe.arguments.len() == 1);
                (only.cloned(), "arguments".into())
            }
        };
        let controls = self.control(aim.map(|(target, _)| target));
        let steps = self.steps(&scenario);
        self.runner.server.file_case(&Case {
            parameter,
            controls,
            extra: json!(filled).to_string(),
            ..Case::new(&rule.spec.id, &technique, &self.tool.name, steps)
        });
    }

    fn scenario(
        &self,
        probe: &RuleProbe,
        aim: Option<(&Target, usize)>,
        filled: &mut Filled,
    ) -> Result<Scenario, &'static str> {
        let audit = self.runner.audit;
        let mut scenario = match aim {
            Some((target, _)) => target.point.scenario.clone(),
            None => Scenario::new(self.working.clone()),
        };
        for (name, value) in &probe.arguments {
            if !scenario.arguments[name].to_string().contains(PAYLOAD) {
                scenario.arguments[name] = filled.fill(audit, value, &self.working[name])?;
            }
        }
        let Some((Target { point, .. }, index)) = aim else { return Ok(scenario) };
        let ordinary = if point.required { &point.value } else { &Value::Null };
        let payload = filled.fill(audit, &probe.values[index], ordinary)?;
        let mut point = point.clone();
        point.scenario = scenario;
        Ok(points::fill(&point, &payload))
    }

    /// The working call, or an ordinary one with the target's other enum value.
    fn control(&mut self, target: Option<&Target>) -> Vec<ExchangeId> {
        let point = target.map(|target| &target.point).filter(|it| it.variant != Variant::Plain);
        let variant = point.map_or(Variant::Plain, |point| point.variant.clone());
        if let Some((_, steps)) = self.controls.iter().find(|(known, _)| *known == variant) {
            return steps.clone();
        }
        let steps = self.steps(&match point {
            Some(point) => points::fill(point, &point.value),
            None => Scenario::new(self.working.clone()),
        });
        self.controls.push((variant, steps.clone()));
        steps
    }

    fn steps(&mut self, scenario: &Scenario) -> Vec<ExchangeId> {
        let steps = self.runner.run(&self.tool, scenario).steps();
        self.requests += steps.len();
        steps
    }

    fn omit(&mut self, rule: &Rule, omission: Omission) {
        let omission = Omission { check: Some(rule.spec.id.clone()), ..omission };
        if !self.omissions.contains(&omission) {
            self.omissions.push(omission);
        }
    }
}
