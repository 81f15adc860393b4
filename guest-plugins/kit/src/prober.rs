//! What a check probes with: one tool, one scenario, and that scenario's control.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    rc::Rc,
};

use mcp_assay_plugin::{
    Capability, Case, ExchangeId, Outcome as Result, Value, json,
    payload::{Answers, Backend, OtherRequest, Reach, Scenario},
};
use serde::Serialize;

use crate::{
    answer_fields::Template,
    attempt::{Attempt, Shown},
    audit::Audit,
    budget::Budget,
    response::{Outcome, Response},
    role::Role,
    runner::Runner,
    samples::SAMPLE,
    schema::{Input, Kind},
    tool::{Form, Tool},
    trial::Trial,
};

/// Is shown every call, with the input under test if there is just one.
pub(crate) type Observer<'a> = &'a dyn Fn(&Prober, Option<&Input>, &Trial);

/// What the probers of one item share. All of it only grows.
pub(crate) struct Session<'a> {
    pub observer: Observer<'a>,
    pub budget: Budget,
    /// Whether any call got past validation.
    pub reached: Cell<bool>,
    /// Each check, with the keys that it has passed to [`Prober::first_time`].
    pub once: RefCell<BTreeSet<(String, String)>>,
    /// The check, technique and parameter of each case that met its oracle.
    pub shown: RefCell<BTreeSet<[String; 3]>>,
    /// The parameters whose own call stopped early the last time. They would stop a shared one too.
    pub picky: RefCell<BTreeSet<String>>,
}

impl<'a> Session<'a> {
    pub fn new(observer: Observer<'a>, control: &Trial) -> Self {
        let (budget, once, shown, picky) = Default::default();
        let reached = (control.call.outcome != Outcome::Invalid).into();
        Self { observer, budget, reached, once, shown, picky }
    }
}

/// Sends probes that differ from one scenario, and files them as cases of one check.
///
/// It never changes. For another scenario, make another with [`Prober::with_scenario`].
#[derive(Clone)]
pub struct Prober<'a> {
    /// The audit.
    pub audit: &'a Audit,
    /// The item under test.
    pub tool: &'a Tool,
    /// All of its inputs.
    pub inputs: &'a [Input],
    /// Runs scenarios outside the budget, and plants files.
    pub runner: &'a Runner<'a>,
    /// The scenario that each probe changes in one place.
    pub scenario: Rc<Scenario>,
    /// A harmless trial to compare with.
    pub control: Rc<Trial>,
    /// Whether the item has been probed before, under another revision of the protocol. Then it
    /// needs the first probe for each sink, and none of those for particular guards.
    pub is_repeat: bool,
    pub(crate) check: Rc<str>,
    pub(crate) declared_reach: fn(&Tool, &Audit) -> Reach,
    pub(crate) may_hang: bool,
    /// Present where the inputs are the fields of a backend's answer.
    pub(crate) answers: Option<Rc<Template>>,
    pub(crate) session: &'a Session<'a>,
}

/// The start of the keys under which a check keeps notes.
pub(crate) fn notes_of(check: &str) -> String {
    format!("state/{check}/")
}

impl Prober<'_> {
    /// A prober for another scenario, with the same control.
    #[must_use]
    pub fn with_scenario(&self, scenario: Scenario) -> Self {
        Self { scenario: scenario.into(), ..self.clone() }
    }

    /// A prober whose backend behaves otherwise.
    #[must_use]
    pub fn with_backend(&self, backend: Backend) -> Self {
        self.with_scenario(self.scenario.with_backend(backend))
    }

    /// A prober with another control.
    #[must_use]
    pub fn with_control(&self, control: Trial) -> Self {
        Self { control: control.into(), ..self.clone() }
    }

    /// A prober for probes that may make the server wait. Such a hang is no finding.
    #[must_use]
    pub fn expecting_hangs(&self) -> Self {
        Self { may_hang: true, ..self.clone() }
    }

    /// How far the tool allows what this check looks for, by the check's `declared_reach`.
    pub fn reach(&self) -> Reach {
        (self.declared_reach)(self.tool, self.audit)
    }

    /// A harmless word that is unique in this audit.
    pub fn token(&self) -> String {
        self.runner.server.token()
    }

    /// The input's value in the scenario, as text.
    pub fn valid(&self, input: &Input) -> String {
        let present = input.get(&self.scenario.arguments).filter(|value| !value.is_object());
        match present.unwrap_or(&input.candidates[0]) {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    /// The input's role. A value that works says more than a name does.
    pub fn role(&self, input: &Input) -> Role {
        match Role::of(self.tool, &input.field) {
            _ if self.is_in_answer() => Role::Plain,
            Role::Plain | Role::File if self.valid(input).contains("://example.com") => Role::Url,
            Role::Plain if self.valid(input).contains(&*SAMPLE) => Role::File,
            role => role,
        }
    }

    /// Whether the schema lets the input hold a token.
    pub fn takes_any_text(&self, input: &Input) -> bool {
        matches!(input.field.kind, Kind::Text | Kind::Key)
            && (!input.field.shaped || self.role(input) == Role::Url)
    }

    /// The scenario's arguments with `value` in `input`.
    pub fn arguments_with(&self, input: &Input, value: impl Into<Value>) -> Value {
        let mut arguments = self.scenario.arguments.clone();
        input.put(&mut arguments, value.into());
        arguments
    }

    /// Whether the tool only passes its input on to a backend.
    pub fn is_relay(&self) -> bool {
        self.control.call.calls_out() && self.control.call.programs().next().is_none()
    }

    /// Whether the tool's calls take so long that it gets only the likelier probes.
    pub fn is_slow(&self) -> bool {
        self.control.call.is_slow() || self.session.budget.has_taken_long()
    }

    /// Whether the inputs are the fields of a backend's answer, and no parameters.
    pub fn is_in_answer(&self) -> bool {
        self.answers.is_some()
    }

    /// Whether the scenario's backend is not the normal one.
    pub fn is_steered(&self) -> bool {
        self.scenario.surroundings.backend != Backend::Normal || self.is_in_answer()
    }

    /// Whether a hang would be the probe's own doing.
    pub fn expects_hangs(&self) -> bool {
        self.may_hang || self.is_steered()
    }

    /// Whether any call to the tool has got past validation.
    pub fn was_reached(&self) -> bool {
        self.session.reached.get()
    }

    /// Whether a call stopped earlier than the control does.
    pub fn fell_short(&self, trial: &Trial) -> bool {
        let (call, usual) = (&trial.call, &self.control.call);
        let programs =
            |call: &Response| call.programs().filter(|(_, it)| *it != Result::Failed).count();
        match programs(usual) {
            0 if usual.calls_out() => !call.calls_out(),
            0 => call.outcome < usual.outcome,
            started => call.outcome < usual.outcome && programs(call) < started,
        }
    }

    /// True only the first time that this check passes `key` for this tool.
    pub fn first_time(&self, key: &str) -> bool {
        self.session.once.borrow_mut().insert((self.check.to_string(), key.into()))
    }

    /// Whether this check has passed `key` to [`Prober::first_time`].
    pub fn has_happened(&self, key: &str) -> bool {
        self.session.once.borrow().contains(&(self.check.to_string(), key.into()))
    }

    /// Whether a check that ran earlier has shown a flaw in `input` by `technique`.
    pub fn has_shown(&self, check: &str, technique: &str, input: &Input) -> bool {
        self.session
            .shown
            .borrow()
            .contains(&[check, technique, &input.parameter].map(String::from))
    }

    /// Keeps a note about this tool for the check's [`Hook::Finish`](crate::Hook::Finish).
    pub fn note(&self, key: &str, note: &impl Serialize) {
        let key = format!("{}{}/{key}", notes_of(&self.check), self.tool.id());
        self.runner.server.share(&key, &json!(note));
    }

    /// Adds a row for this tool to the capability table.
    pub fn add_capability(&self, kind: &str, observed: bool, detail: &str) {
        let (tool, kind, detail) = (self.tool.name.clone(), kind.into(), detail.into());
        self.audit.host.add_capability(&Capability { tool, kind, observed, detail });
    }

    /// Runs the scenario with other arguments. `input` is under test, if just one is.
    pub fn send(&self, input: Option<&Input>, arguments: Value) -> Trial {
        self.run(input, &self.scenario.with_arguments(arguments), true)
    }

    /// Runs the scenario with `value` in `input`.
    pub fn send_value(&self, input: &Input, value: impl Into<Value>) -> Trial {
        self.send(Some(input), self.arguments_with(input, value))
    }

    fn run(&self, input: Option<&Input>, scenario: &Scenario, encode: bool) -> Trial {
        let Session { budget, reached, observer, .. } = self.session;
        if !budget.admits() {
            return Trial::new(Vec::new(), Response::unsent());
        }
        let run = |scenario: &Scenario| self.runner.run_testing(self.tool, scenario, input, encode);
        let mut trial = match &self.answers {
            Some(template) => self.with_answers(template, scenario.clone(), &run),
            None => run(scenario),
        };
        budget.charge(&trial.call, self.expects_hangs());
        reached.set(reached.get() || trial.call.outcome >= Outcome::Failed);
        // What a follow-up call does is watched when its own tool is probed.
        let follow_up = std::mem::take(&mut trial.follow_up);
        observer(self, input, &trial);
        Trial { follow_up, ..trial }
    }

    fn with_answers(
        &self,
        template: &Template,
        mut scenario: Scenario,
        run: &dyn Fn(&Scenario) -> Trial,
    ) -> Trial {
        let set = |answers| {
            self.runner.server.call(&OtherRequest::Answers { item: None, answers }.into())
        };
        let step = set(template.fill(&mut scenario.arguments)).id;
        let trial = run(&scenario).needing(vec![step]);
        set(Answers::default());
        trial
    }

    /// Sends `value` in `input`. In a URI it goes percent-encoded, and if that proves nothing, as
    /// it is.
    pub fn deliver(&self, input: &Input, value: impl Into<Value>, attempt: &Attempt) -> Trial {
        let scenario = self.scenario.with_arguments(self.arguments_with(input, value));
        let trial = self.run(Some(input), &scenario, true);
        let is_uri = matches!(self.tool.form, Form::Resource | Form::Template);
        if is_uri && self.shown(attempt, &trial) != Shown::Proof {
            return self.run(Some(input), &scenario, false);
        }
        trial
    }

    /// Delivers `value` and files the case. Returns whether it showed a flaw.
    pub fn probe(&self, input: &Input, value: impl Into<Value>, attempt: &Attempt) -> bool {
        self.file(Some(input), attempt, &self.deliver(input, value, attempt)).is_flaw()
    }

    /// What a trial shows beside the control.
    pub fn shown(&self, attempt: &Attempt, trial: &Trial) -> Shown {
        attempt.grade(trial, &self.controls(trial))
    }

    /// Files a case, with the prober's control.
    pub fn file(&self, input: Option<&Input>, attempt: &Attempt, trial: &Trial) -> Shown {
        self.file_against(input, attempt, trial, &self.controls(trial))
    }

    /// Files a case with other controls, or none.
    pub fn file_against(
        &self,
        input: Option<&Input>,
        attempt: &Attempt,
        trial: &Trial,
        controls: &[&Response],
    ) -> Shown {
        let parameter = input.map(|input| input.parameter.as_str());
        self.file_case(parameter, attempt, trial, &[], controls)
    }

    /// `setup` is what the controls need before them.
    pub(crate) fn file_case(
        &self,
        parameter: Option<&str>,
        attempt: &Attempt,
        trial: &Trial,
        setup: &[ExchangeId],
        controls: &[&Response],
    ) -> Shown {
        if trial.responses().iter().chain(controls).all(|response| response.is_recorded()) {
            let ids = setup.iter().copied().chain(controls.iter().map(|control| control.id()));
            let case = attempt.case(&self.check, &self.tool.name, parameter, trial.steps());
            self.runner.server.file_case(&Case { controls: ids.collect(), ..case });
        }
        let shown = attempt.grade(trial, controls);
        if shown.is_flaw() {
            let key = [&self.check, attempt.technique, parameter.unwrap_or_default()];
            self.session.shown.borrow_mut().insert(key.map(String::from));
        }
        shown
    }

    fn controls(&self, trial: &Trial) -> Vec<&Response> {
        [&self.control.call].into_iter().filter(|call| call.id() != trial.call.id()).collect()
    }
}
