//! Sends the probes of one item and files them as cases.

use assay_arguments::Slot;
use mcp_assay_plugin::{ExchangeId, Outcome as Result, Request, Steering, Value};

use super::{chain, robustness, secrets};
use crate::{
    attempt::{Attempt, Standing},
    caller::{Caller, SAMPLE},
    entry::{Entry, Form},
    role::Role,
    seen::{Outcome, Seen},
    words,
    world::World,
};

/// Each hang costs a whole timeout and a restart.
const MAX_HANGS: u32 = 2;
const MAX_CRASHES: u32 = 6;
const MAX_CALLS: u32 = 400;

/// A call, with the steps that it needs before it and the calls that follow it up.
#[derive(Clone)]
pub struct Trial {
    pub needs: Vec<ExchangeId>,
    pub call: Seen,
    pub after: Vec<Seen>,
}

impl Trial {
    pub fn new((needs, call): (Vec<ExchangeId>, Seen)) -> Self {
        Self { needs, call, after: Vec::new() }
    }

    pub fn seen(&self) -> Vec<&Seen> {
        [&self.call].into_iter().chain(&self.after).collect()
    }

    pub fn steps(&self) -> Vec<ExchangeId> {
        self.needs.iter().copied().chain(self.seen().iter().map(|seen| seen.id())).collect()
    }

    pub fn last(&self) -> &Seen {
        self.after.last().unwrap_or(&self.call)
    }
}

/// What came of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shown {
    Nothing,
    Behaviour,
    Proof,
}

pub struct Prober<'a> {
    pub caller: Caller<'a>,
    pub world: &'a World,
    pub entry: &'a Entry,
    /// The arguments that each probe changes in one place.
    pub base: Value,
    /// The call with just those.
    pub control: Trial,
    /// The tool that uses what this one stores, while such an input is probed.
    pub follower: Option<&'a Entry>,
    /// Whether any call got past validation.
    pub reached: bool,
    /// Whether the item has been probed before, under another revision of the protocol. Then it
    /// gets the first probe for each sink, and none of those for particular guards.
    pub is_repeat: bool,
    /// Set while a hang would be the probe's own doing.
    pub expects_wait: bool,
    steering: Option<ExchangeId>,
    /// What has been noticed in passing, so that it is filed once.
    noticed: Vec<String>,
    hangs: u32,
    crashes: u32,
    calls: u32,
    /// Whether a call was dropped for one of the three counts above.
    pub cut_short: bool,
}

impl<'a> Prober<'a> {
    pub fn new(caller: Caller<'a>, entry: &'a Entry, base: Value, control: Trial) -> Self {
        let call = &control.call;
        Self {
            world: caller.world,
            reached: call.outcome != Outcome::Invalid,
            hangs: 0,
            control,
            is_repeat: false,
            expects_wait: false,
            caller,
            entry,
            base,
            follower: None,
            steering: None,
            noticed: Vec::new(),
            crashes: 0,
            calls: 0,
            cut_short: false,
        }
    }

    pub fn standing(&self, check: &str) -> Standing {
        self.entry.standing(check, self.world)
    }

    pub fn token(&self) -> String {
        self.caller.server.token()
    }

    /// The slot's value in the working call, as text.
    pub fn valid(&self, slot: &Slot) -> String {
        match slot.get(&self.base).filter(|value| !value.is_object()).unwrap_or(&slot.candidates[0])
        {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }

    /// A value that works says more than a name does.
    pub fn role(&self, slot: &Slot) -> Role {
        match Role::of(self.entry, &slot.field) {
            Role::Plain | Role::File if self.valid(slot).contains("://example.com") => Role::Url,
            Role::Plain if self.valid(slot).contains(SAMPLE) => Role::File,
            role => role,
        }
    }

    pub fn with(&self, slot: &Slot, value: impl Into<Value>) -> Value {
        let mut arguments = self.base.clone();
        slot.put(&mut arguments, value.into());
        arguments
    }

    /// Whether the tool only passes its input on to a backend.
    pub fn is_relay(&self) -> bool {
        self.control.call.calls_out() && self.control.call.programs().next().is_none()
    }

    /// Whether a call stopped earlier than the working call does.
    pub fn fell_short(&self, trial: &Trial) -> bool {
        let (seen, usual) = (&trial.call, &self.control.call);
        let programs =
            |seen: &Seen| seen.programs().filter(|(_, outcome)| *outcome != Result::Failed).count();
        match programs(usual) {
            0 if usual.calls_out() => !seen.calls_out(),
            0 => seen.outcome < usual.outcome,
            started => seen.outcome < usual.outcome && programs(seen) < started,
        }
    }

    pub fn steer(&mut self, steering: Steering) {
        let is_normal = steering == Steering::Normal;
        let exchange = self.caller.server.call(&Request::Steer(steering));
        self.steering = (!is_normal).then_some(exchange.id);
        self.expects_wait = !is_normal;
    }

    pub fn has_noticed(&self, what: &str) -> bool {
        self.noticed.iter().any(|known| known == what)
    }

    pub fn is_steered(&self) -> bool {
        self.steering.is_some()
    }

    /// Returns whether this is the first time that `what` is noticed.
    pub fn notice(&mut self, what: &str) -> bool {
        let is_new = !self.has_noticed(what);
        self.noticed.extend(is_new.then(|| what.into()));
        is_new
    }

    /// Makes a call in which `slot`, if any, is under test.
    pub fn send(&mut self, slot: Option<&Slot>, arguments: &Value) -> Trial {
        self.send_spelled(slot, arguments, true)
    }

    fn send_spelled(&mut self, slot: Option<&Slot>, arguments: &Value, encode: bool) -> Trial {
        if self.hangs >= MAX_HANGS || self.crashes >= MAX_CRASHES || self.calls >= MAX_CALLS {
            self.cut_short = true;
            return Trial::new((Vec::new(), Seen::unsent()));
        }
        let (mut needs, call) = self.caller.call(self.entry, arguments, encode);
        needs.extend(self.steering);
        self.calls += 1;
        self.hangs += u32::from(call.outcome == Outcome::Hung && !self.expects_wait);
        self.crashes += u32::from(call.outcome == Outcome::Crashed);
        self.reached |= call.outcome >= Outcome::Failed;
        let mut trial = Trial::new((needs, call));
        if trial.call.outcome != Outcome::Hung || !self.expects_wait {
            robustness::watch(self, slot, &trial);
        }
        secrets::watch(self, slot, &trial);
        if let Some(follower) = self.follower.filter(|_| trial.call.outcome == Outcome::Worked) {
            chain::follow(self, follower, slot, &mut trial);
        }
        trial
    }

    /// Sends `value` in `slot`. In a URI it goes percent-encoded, and then as it is.
    pub fn deliver(&mut self, slot: &Slot, value: Value, attempt: &Attempt) -> Trial {
        let arguments = self.with(slot, value);
        let trial = self.send(Some(slot), &arguments);
        let is_uri = matches!(self.entry.form, Form::Resource | Form::Template);
        if is_uri && self.shown(attempt, &trial) != Shown::Proof {
            return self.send_spelled(Some(slot), &arguments, false);
        }
        trial
    }

    /// Sends `value` in `slot` and files the case.
    pub fn fire(
        &mut self,
        slot: &Slot,
        value: impl Into<Value>,
        attempt: &Attempt,
    ) -> (bool, Trial) {
        let trial = self.deliver(slot, value.into(), attempt);
        (self.file(Some(slot), attempt, &trial) != Shown::Nothing, trial)
    }

    pub fn shown(&self, attempt: &Attempt, trial: &Trial) -> Shown {
        grade(attempt, trial, &self.controls(trial))
    }

    /// Files a case that has the working call for its control.
    pub fn file(&self, slot: Option<&Slot>, attempt: &Attempt, trial: &Trial) -> Shown {
        self.file_against(slot, attempt, trial, &self.controls(trial))
    }

    fn controls(&self, trial: &Trial) -> Vec<&Seen> {
        [&self.control.call].into_iter().filter(|seen| seen.id() != trial.call.id()).collect()
    }

    pub fn file_against(
        &self,
        slot: Option<&Slot>,
        attempt: &Attempt,
        trial: &Trial,
        controls: &[&Seen],
    ) -> Shown {
        if trial.seen().iter().chain(controls).all(|seen| seen.is_recorded()) {
            let parameter = slot.map(|slot| slot.parameter.as_str());
            let ids = controls.iter().map(|seen| seen.id()).collect();
            self.caller.server.file_case(&attempt.case(
                &self.entry.name,
                parameter,
                trial.steps(),
                ids,
            ));
        }
        grade(attempt, trial, controls)
    }

    /// Puts a value in each of several slots, all in one call. A slot gets a call of its own if
    /// the shared one leaves it in doubt, or if `stands_out` wants the finding pinned on it.
    pub fn sweep(
        &mut self,
        values: &[(&Slot, String)],
        stands_out: &dyn Fn(&Self, usize, &Trial) -> bool,
    ) -> Vec<Trial> {
        let shared = self.share_call(values);
        let mut trials = Vec::new();
        for (index, (slot, value)) in values.iter().enumerate() {
            let serves = |(trial, arguments): &&(Trial, Value)| {
                let kept = slot
                    .get(arguments)
                    .is_some_and(|kept| kept == value || kept.get(value).is_some());
                kept && !self.fell_short(trial) && !stands_out(self, index, trial)
            };
            trials.push(match shared.as_ref().filter(serves) {
                Some((trial, _)) => trial.clone(),
                None => self.send(Some(slot), &self.with(slot, value.as_str())),
            });
        }
        trials
    }

    /// One call for as many of the values as will go together. An error often says which will not.
    fn share_call(&mut self, values: &[(&Slot, String)]) -> Option<(Trial, Value)> {
        let mut sharing: Vec<&(&Slot, String)> = values.iter().collect();
        while sharing.len() > 1 {
            let mut arguments = self.base.clone();
            sharing
                .iter()
                .for_each(|(slot, value)| slot.put(&mut arguments, value.as_str().into()));
            let (trial, count) = (self.send(None, &arguments), sharing.len());
            let names = |word: &str| words::find_word(&trial.call.text, word).is_some();
            if self.fell_short(&trial) {
                sharing.retain(|(slot, value)| !names(value) && !names(&slot.field.name));
            }
            if sharing.len() == count {
                return Some((trial, arguments));
            }
        }
        None
    }

    /// Sweeps with one attempt for each slot, and files them all.
    pub fn volley(&mut self, shots: Vec<(&Slot, String, Attempt)>) -> Vec<(bool, Trial)> {
        let values: Vec<_> = shots.iter().map(|(slot, value, _)| (*slot, value.clone())).collect();
        let trials = self.sweep(&values, &|prober, index, trial| {
            prober.shown(&shots[index].2, trial) != Shown::Nothing
        });
        let filed = shots.iter().zip(trials).map(|((slot, _, attempt), trial)| {
            (self.file(Some(slot), attempt, &trial) != Shown::Nothing, trial)
        });
        filed.collect()
    }
}

fn grade(attempt: &Attempt, trial: &Trial, controls: &[&Seen]) -> Shown {
    match attempt.sign.find(&trial.seen(), controls) {
        None => Shown::Nothing,
        Some(citations) if citations.is_empty() => Shown::Behaviour,
        Some(_) => Shown::Proof,
    }
}
