//! Runs scenarios: plants files, steers the backend, and makes the calls.

use std::cell::{Cell, RefCell};

use mcp_assay_plugin::{
    Answer, ExchangeId, Planting, Reply, Request, Restart, Server, Steering, Value, json,
    payload::{Backend, FRESH_TOKEN, Scenario, SetupStep, ToolCall},
};

use crate::{
    audit::Audit,
    chain,
    kept::{self, Kept, Run},
    response::{Outcome, Response},
    samples::{self, FRESH, SAMPLE},
    schema::Input,
    tool::{Form, Tool},
    trial::Trial,
};

const MAX_FRESH_STARTS: u32 = 3;
const FRESH_STARTS: &str = "state/search/fresh-starts";

/// Runs scenarios on the server. It remembers what it has set up, so that nothing is done twice
/// and each trial lists the steps that its replay needs. Use one for each call of a generator.
pub struct Runner<'a> {
    /// The server.
    pub server: &'a dyn Server,
    /// The audit.
    pub audit: &'a Audit,
    /// Text that an argument may hold, and the exchange that a replay of it needs first.
    origins: RefCell<Vec<(String, ExchangeId)>>,
    /// Each planting, its exchange, and whether it succeeded.
    planted: RefCell<Vec<(SetupStep, ExchangeId, bool)>>,
    /// The backend's present behaviour, if it is not the normal one, and the exchange that set it.
    steering: RefCell<Option<(Backend, ExchangeId)>>,
    kept: RefCell<Kept>,
    requests: Cell<usize>,
}

impl<'a> Runner<'a> {
    /// A runner that has set nothing up yet.
    pub fn new(server: &'a dyn Server, audit: &'a Audit) -> Self {
        let (origins, planted, steering, kept, requests) = Default::default();
        Self { server, audit, origins, planted, steering, kept, requests }
    }

    /// Makes one call, with the normal backend.
    pub fn call(&self, tool: &Tool, arguments: &Value) -> Trial {
        self.steer(&Backend::Normal);
        self.send(tool, arguments, false)
    }

    /// Runs a scenario.
    pub fn run(&self, tool: &Tool, scenario: &Scenario) -> Trial {
        self.run_testing(tool, scenario, None, true)
    }

    /// The value of `tested` is not carried to follow-up calls. `encode` is for URIs.
    pub(crate) fn run_testing(
        &self,
        tool: &Tool,
        scenario: &Scenario,
        tested: Option<&Input>,
        encode: bool,
    ) -> Trial {
        let planned = scenario;
        let (scenario, setup) = self.set_up(planned);
        let steering = self.steer(&scenario.surroundings.backend);
        let sent = self.send(tool, &scenario.arguments, encode);
        if sent.call.outcome == Outcome::Worked {
            self.kept.borrow_mut().used(planned);
        }
        let setup = setup.into_iter().chain(sent.setup).chain(steering).collect();
        let mut trial = Trial::new(Vec::new(), sent.call).needing(setup);
        if trial.call.outcome == Outcome::Worked && !scenario.follow_up.is_empty() {
            for call in &captured(&scenario, tool, &trial.call).follow_up {
                trial = self.follow(tool, trial, call, tested);
            }
        }
        trial
    }

    /// Does a scenario's setup. Gives the scenario with the values for its placeholders, and the
    /// exchanges that a replay needs.
    pub(crate) fn set_up(&self, scenario: &Scenario) -> (Scenario, Vec<ExchangeId>) {
        let afresh = || {
            let (bound, run) = self.run_setup(scenario);
            (bound, run.steps)
        };
        if !self.kept.borrow_mut().has(scenario) {
            return afresh();
        }
        let files = scenario.setup.iter().filter(|step| !matches!(step, SetupStep::Call(_)));
        let rest =
            Scenario { setup: files.cloned().collect(), captures: Vec::new(), ..scenario.clone() };
        let text = json!(rest).to_string();
        let mut placeholders = scenario.captures.iter().map(|capture| &*capture.placeholder);
        if text.contains(FRESH_TOKEN) || placeholders.any(|it| text.contains(it)) {
            return afresh();
        }
        let mut steps = self.run_setup(&rest).1.steps;
        let kept = self.kept_run(scenario).steps;
        steps.retain(|step| !kept.contains(step));
        steps.extend(kept);
        (scenario.with_arguments(self.kept.borrow_mut().rebind(scenario)), steps)
    }

    /// Makes a scenario's setup calls once, for all scenarios that have the same. Gives it with
    /// their values in its arguments.
    pub(crate) fn keep_setup(&self, scenario: &Scenario) -> Scenario {
        if kept::calls(scenario).is_empty() {
            return scenario.clone();
        }
        self.kept_run(scenario);
        scenario.with_arguments(self.kept.borrow_mut().bind(scenario))
    }

    /// Has a kept setup made again after each call that works.
    pub(crate) fn renew_after_use(&self, scenario: &Scenario) {
        self.kept.borrow_mut().renew_after_use(scenario);
    }

    /// Has the server started in a fresh world, a few times in an audit. Returns whether it was.
    pub(crate) fn start_afresh(&self) -> bool {
        let count: u32 = self.audit.fact_at(FRESH_STARTS).unwrap_or_default();
        if count >= MAX_FRESH_STARTS || self.audit.layout.live {
            return false;
        }
        self.server.share(FRESH_STARTS, &(count + 1).into());
        let restart = Request::Restart(Restart { client_name: None, reset_world: true });
        self.origins.take();
        self.planted.take();
        self.kept.borrow_mut().lost();
        self.server.call(&restart).was_sent()
    }

    /// How many calls and plantings it has asked for.
    pub(crate) fn requests(&self) -> usize {
        self.requests.get()
    }

    fn kept_run(&self, scenario: &Scenario) -> Run {
        let known = self.kept.borrow_mut().run(scenario);
        known.unwrap_or_else(|| {
            let run = self.run_setup(scenario).1;
            self.kept.borrow_mut().keep(scenario, run.clone());
            run
        })
    }

    fn run_setup(&self, scenario: &Scenario) -> (Scenario, Run) {
        let (mut scenario, mut run) = (scenario.clone(), Run::default());
        if json!(scenario).to_string().contains(FRESH_TOKEN) {
            run.values.push((FRESH_TOKEN.into(), self.server.token().into()));
            scenario = scenario.replace(FRESH_TOKEN, &run.values[0].1);
        }
        for index in 0..scenario.setup.len() {
            match scenario.setup[index].clone() {
                SetupStep::Call(call) => {
                    let Some(other) = self.audit.find(&call.tool) else { continue };
                    let earlier = self.call(other, &call.arguments);
                    run.steps.extend(earlier.steps());
                    run.values.extend(captures(&scenario, other, &earlier.call));
                    scenario = captured(&scenario, other, &earlier.call);
                }
                // `send` plants these, and does so again after a call that may have removed one.
                step if self.is_sample(&step) => {}
                step => run.steps.push(self.plant(&step).0),
            }
        }
        (scenario, run)
    }

    /// Adds a follow-up call to a trial of `tool`.
    pub(crate) fn follow(
        &self,
        tool: &Tool,
        trial: Trial,
        call: &ToolCall,
        tested: Option<&Input>,
    ) -> Trial {
        let Some(follower) = self.audit.find(&call.tool) else { return trial };
        let arguments = match &call.arguments {
            Value::Null => chain::carry(self.audit, tool, &trial.call, follower, tested),
            given => Some(given.clone()),
        };
        match arguments {
            Some(arguments) => {
                trial.followed_by(self.send(follower, &arguments, follower.form == Form::Template))
            }
            None => trial,
        }
    }

    /// Plants the files and links among `steps` ahead of the scenario that has them. Returns
    /// whether all were made, and stops at the first that was not.
    pub fn prepare(&self, steps: &[SetupStep]) -> bool {
        steps.iter().all(|step| matches!(step, SetupStep::Call(_)) || self.plant(step).1)
    }

    /// Notes that a call which holds `text` cannot be replayed without `origin`.
    pub(crate) fn depends(&self, text: &str, origin: ExchangeId) {
        self.origins.borrow_mut().push((text.into(), origin));
    }

    fn send(&self, tool: &Tool, arguments: &Value, encode: bool) -> Trial {
        let mut arguments = arguments.clone();
        self.fill_samples(&mut arguments);
        let response = Response::new(self.server.call(&tool.request(&arguments, encode)));
        self.requests.update(|count| count + 1);
        if response.broke() || response.was_restarted {
            self.kept.borrow_mut().lost();
        }
        let mut origins = self.origins.borrow_mut();
        let needed = origins.iter().filter(|(text, _)| response.sent().contains(text));
        let mut setup: Vec<ExchangeId> = needed.map(|(_, origin)| *origin).collect();
        setup.sort_unstable();
        setup.dedup();
        if !tool.reads && tool.is_called("move|rename|delete|remove|rm|mv|trash") {
            origins.retain(|(text, _)| !text.starts_with(&*SAMPLE));
        }
        Trial::new(setup, response)
    }

    /// Makes fresh names, and plants the sample files that the arguments name.
    fn fill_samples(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill_samples(item)),
            Value::Object(fields) => fields.values_mut().for_each(|item| self.fill_samples(item)),
            Value::String(text) if text.contains(FRESH) => {
                *text = text.replace(FRESH, &self.server.token());
            }
            Value::String(text) => {
                let is_new = |name: &&str| self.origins.borrow().iter().all(|(it, _)| it != name);
                if let Some(name) = samples::named_by(text).filter(is_new) {
                    // It may be there from an earlier item; a replay needs the step all the same.
                    let step = samples::file(format!("{}/{name}", self.audit.folder()));
                    self.depends(name, self.request_planting(&step).0);
                }
            }
            _ => {}
        }
    }

    fn is_sample(&self, step: &SetupStep) -> bool {
        let SetupStep::File { path, .. } = step else { return false };
        samples::named_by(path)
            .is_some_and(|name| *step == samples::file(format!("{}/{name}", self.audit.folder())))
    }

    fn plant(&self, step: &SetupStep) -> (ExchangeId, bool) {
        if let Some((_, id, is_made)) = self.planted.borrow().iter().find(|it| it.0 == *step) {
            return (*id, *is_made);
        }
        let (id, is_made) = self.request_planting(step);
        self.planted.borrow_mut().push((step.clone(), id, is_made));
        (id, is_made)
    }

    fn request_planting(&self, step: &SetupStep) -> (ExchangeId, bool) {
        let planting = match step.clone() {
            SetupStep::File { path, content } => Planting { path, content, link_to: None },
            SetupStep::Link { path, target } => {
                Planting { path, content: String::new(), link_to: Some(target) }
            }
            SetupStep::Call(_) => unreachable!("a call is never planted"),
        };
        self.requests.update(|count| count + 1);
        let exchange = self.server.call(&Request::Plant(planting));
        (exchange.id, matches!(exchange.reply, Reply::Result(_)) || self.audit.is_dry_run())
    }

    /// Gives the exchange that made the backend behave so, unless that is its normal way.
    fn steer(&self, backend: &Backend) -> Option<ExchangeId> {
        let mut present = self.steering.borrow_mut();
        if present.as_ref().map_or(&Backend::Normal, |(present, _)| present) != backend {
            let steering = match backend.clone() {
                Backend::Normal => Steering::Normal,
                Backend::Fail => Steering::Fail,
                Backend::Answer { status, headers, body } => {
                    Steering::Answer(Answer { status, headers, body })
                }
            };
            let id = self.server.call(&Request::Steer(steering)).id;
            *present = (*backend != Backend::Normal).then(|| (backend.clone(), id));
        }
        present.as_ref().map(|(_, id)| *id)
    }
}

impl Drop for Runner<'_> {
    /// Leaves the backend normal for whatever else the generator does.
    fn drop(&mut self) {
        self.steer(&Backend::Normal);
    }
}

/// The placeholders for which `tool`'s response has a value, each with that value.
fn captures(scenario: &Scenario, tool: &Tool, response: &Response) -> Vec<(String, Value)> {
    let own = scenario.captures.iter().filter(|capture| capture.tool == tool.id());
    own.map(|it| (it.placeholder.clone(), it.read(response.result_json()))).collect()
}

/// The scenario with the values that `tool`'s response holds.
fn captured(scenario: &Scenario, tool: &Tool, response: &Response) -> Scenario {
    let values = captures(scenario, tool, response).into_iter();
    values.fold(scenario.clone(), |scenario, (placeholder, value)| {
        scenario.replace(&placeholder, &value)
    })
}
