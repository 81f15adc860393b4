//! The search for a call that works. A change is kept if it brings a new reply or reaches new code,
//! and the search goes on from the call that has come furthest.

use std::collections::VecDeque;

use mcp_assay_plugin::{
    Reply, Request, Value, json,
    payload::{Alternative, OtherRequest, Sensed},
};

use super::{
    backend, background,
    complaint::{Complaint, finds_nothing},
    plan::Plan,
    repair::{Change, Changes, Failure},
    stall,
};
use crate::{
    response::{self, Outcome, Response},
    role::Role,
    runner::Runner,
    schema::{Input, Kind},
    words,
};

const MAX_EXAMPLES: usize = 10;
/// Blind changes in a row that bring nothing new.
const MAX_MISSES: usize = 6;
/// Calls that get as far as the backend, whose errors seldom concern the arguments.
const MAX_RELAYED: usize = 4;
/// One slow call, such as the first, does not end a search.
const MAX_MICROS: u64 = 8_000_000;
const MAX_SENSES: usize = 8;
const MAX_ALTERNATIVES: usize = 4;
/// An error of this many words that has stopped two other tools is no matter of arguments.
const DEAD_END_WORDS: usize = 8;

/// How much a search may spend.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// When time is short.
    Hasty,
    /// For another action or an inner tool, and for a second search when time is short.
    Brief,
    /// Before the other tools have been called.
    First,
    /// The last search, which also asks the sensor.
    Full,
}

/// A call that was made.
pub struct Found {
    pub plan: Plan,
    /// The plan's arguments with the values that its setup gave.
    pub arguments: Value,
    pub response: Response,
    pub complaint: Complaint,
    /// Whether it worked on something, and its reply reads like no error.
    pub is_good: bool,
    /// How many obstacles lie behind it.
    progress: usize,
    directed: VecDeque<Change>,
    blind: VecDeque<Change>,
}

impl Found {
    fn rank(&self) -> impl Ord + use<> {
        let outcome = self.response.outcome;
        (
            self.is_good,
            outcome >= Outcome::Failed && self.response.calls_out(),
            outcome,
            self.progress,
        )
    }
}

pub struct Search<'a> {
    runner: &'a Runner<'a>,
    effort: Effort,
    /// The parameters that must stay as they are.
    barred: &'a [String],
    /// The calls whose reply was new.
    kept: Vec<Found>,
    tried: Vec<Value>,
    /// The sets of parameters of which a reply has asked for one.
    either: Vec<Vec<String>>,
    misses: usize,
    relayed: usize,
    breaks: usize,
    senses: usize,
    micros: u64,
    is_over: bool,
}

impl<'a> Search<'a> {
    pub fn new(runner: &'a Runner<'a>, effort: Effort, barred: &'a [String]) -> Self {
        let (kept, tried, either) = Default::default();
        let (misses, relayed, breaks, senses, micros, is_over) = Default::default();
        Self {
            runner,
            effort,
            barred,
            kept,
            tried,
            either,
            misses,
            relayed,
            breaks,
            senses,
            micros,
            is_over,
        }
    }

    /// Tries the user's examples, which are taken to be right.
    pub fn try_examples(&mut self, first: &Plan, examples: &[Value]) {
        for example in examples.iter().take(MAX_EXAMPLES) {
            let mut found =
                self.call(Plan { renews: false, ..first.with_arguments(example.clone()) });
            found.is_good = found.response.outcome == Outcome::Worked;
            let is_last = found.is_good || found.response.calls_out() && !found.response.broke();
            self.keep(found, &[]);
            self.is_over |= is_last;
            if is_last {
                return;
            }
        }
    }

    /// Starts from each plan in turn, and gives the furthest call and its alternatives.
    pub fn run(mut self, starts: Vec<Plan>) -> Option<(Found, Vec<Alternative>)> {
        let mut starts = starts.into_iter().map(|plan| Change { plan, varied: None });
        let most = self.tried.len()
            + match self.effort {
                Effort::Hasty => 3,
                Effort::Brief => 8,
                Effort::First => 14,
                Effort::Full => 20,
            };
        while !self.is_over && self.tried.len() < most {
            let is_relayed = self.relayed > 0;
            match starts.next().filter(|_| !is_relayed) {
                Some(start) => self.attempt(None, start, false),
                None if self.step() => {}
                None => break,
            }
        }
        let best = self.best()?;
        if self.effort == Effort::Full {
            self.note_dead_end(&self.kept[best]);
        }
        let best = self.kept.swap_remove(best);
        let alternatives = self.alternatives(&best);
        Some((best, alternatives))
    }

    /// The earliest of the furthest calls.
    fn best(&self) -> Option<usize> {
        (0..self.kept.len()).rev().max_by_key(|index| self.kept[*index].rank())
    }

    /// Makes the next change. Returns whether there was one.
    fn step(&mut self) -> bool {
        let Some(best) = self.best() else { return false };
        let is_relayed = self.kept[best].response.calls_out();
        let open = (0..self.kept.len()).filter(|index| {
            let found = &self.kept[*index];
            !found.directed.is_empty() && (!is_relayed || found.response.calls_out())
        });
        if let Some(from) = open.max_by_key(|index| self.kept[*index].progress)
            && let Some(change) = self.kept[from].directed.pop_front()
        {
            self.attempt(Some(from), change, false);
            return true;
        }
        if is_relayed || self.misses >= MAX_MISSES || self.dead_ends(&self.kept[best]).len() >= 2 {
            return false;
        }
        if self.senses == 0
            && let Some(sensed) = self.sense(&self.kept[best].response.clone())
        {
            let changes = self.changes(&self.kept[best], &sensed.exceptions);
            self.kept[best].directed.extend(changes.directed);
            return true;
        }
        let Some(change) = self.kept[best].blind.pop_front() else { return false };
        self.attempt(Some(best), change, true);
        true
    }

    fn attempt(&mut self, from: Option<usize>, Change { plan, varied }: Change, is_blind: bool) {
        let to_run = json!(plan.to_run(self.runner.audit));
        if self.tried.contains(&to_run) {
            return;
        }
        let mut found = self.call(plan);
        let signature = found.complaint.signature();
        let is_same = |old: &Found| {
            (old.response.outcome, old.is_good) == (found.response.outcome, found.is_good)
                && old.response.calls_out() == found.response.calls_out()
                && old.complaint.signature() == signature
                && self.first_suspect(old).is_some() == self.first_suspect(&found).is_some()
        };
        let parent = from.map(|index| &self.kept[index]);
        let blames = |call: &Found| {
            varied.as_ref().is_some_and(|it| self.failure(call, &call.complaint).blames(it))
        };
        let is_blamed = blames(&found);
        if is_blamed && parent.is_some_and(|old| !blames(old) && self.has_spoiled(old, &found)) {
            self.misses += usize::from(is_blind);
            return;
        }
        // The same words may be about the next input, as when two files are both missing.
        let has_moved = parent.is_some_and(|old| {
            !is_blind && !is_blamed && self.first_suspect(old) != self.first_suspect(&found)
        });
        let is_new = has_moved || !self.kept.iter().any(is_same);
        let is_further = is_new
            && !is_blamed
            && !found.complaint.wants_less()
            && parent
                .is_some_and(|old| !is_blind || found.response.outcome >= old.response.outcome);
        found.progress = parent.map_or(0, |old| old.progress) + usize::from(is_further);

        let sensed = (is_blind && !is_new).then(|| self.sense(&found.response)).flatten();
        let sensed = sensed.filter(|sensed| sensed.new_code > 0);
        if is_new || sensed.is_some() {
            self.misses = 0;
            found.progress += usize::from(sensed.is_some());
            self.keep(found, &sensed.unwrap_or_default().exceptions);
        } else if is_blind {
            // A program is slow to start, and seldom fails for want of another value.
            self.misses += if found.response.programs().next().is_some() { 3 } else { 1 };
        }
    }

    /// For a change whose reply finds fault with the changed input, as that of `old` did not. Whether
    /// it has only spoiled an input that was right.
    fn has_spoiled(&self, old: &Found, new: &Found) -> bool {
        let is_choice = |input: &Input| {
            matches!(input.field.kind, Kind::Choice | Kind::Boolean)
                && input.get(&old.plan.arguments) != input.get(&new.plan.arguments)
        };
        let (was, is) = (&old.response, &new.response);
        is.outcome != Outcome::Worked
            && (is.outcome <= was.outcome || self.first_suspect(old).is_some())
            && (was.calls_out() || !is.calls_out())
            && is.programs().count() <= was.programs().count()
            && !new.plan.inputs().iter().any(is_choice)
    }

    fn call(&mut self, plan: Plan) -> Found {
        let (runner, tool) = (self.runner, plan.tool());
        let to_run = plan.to_run(runner.audit);
        self.tried.push(json!(to_run));
        let arguments = runner.set_up(&to_run).0.arguments;
        let mut response = runner.call(tool, &arguments).call;
        if response.calls_out() && background::learn(runner, tool, &arguments) {
            response = runner.call(tool, &runner.set_up(&to_run).0.arguments).call;
        }
        self.relayed += usize::from(response.calls_out());
        let response = backend::improve(runner, tool, &arguments, response);
        let said = match &response.exchange.reply {
            Reply::Blocked(reason) => reason,
            _ => &response.text,
        };
        let complaint = Complaint::new(said, &response.arguments());
        let is_good = response::is_good(&response)
            && !complaint.is_doubtful()
            && (response.calls_out() || !finds_nothing(said, &response.arguments()));
        self.breaks += usize::from(response.broke());
        self.micros += response.exchange.micros.min(MAX_MICROS / 2);
        self.is_over = is_good
            || self.micros >= MAX_MICROS
            || matches!(response.exchange.reply, Reply::NotSent(_))
            || stall::of(&response).is_some()
            || self.breaks >= 2
            || self.relayed >= MAX_RELAYED;
        let (directed, blind) = Default::default();
        Found { plan, arguments, response, complaint, is_good, progress: 0, directed, blind }
    }

    fn keep(&mut self, mut found: Found, exceptions: &[String]) {
        if !self.is_over {
            let Changes { directed, blind, either } = self.changes(&found, exceptions);
            (found.directed, found.blind) = (directed.into(), blind.into());
            if either.len() > 1 && self.either.is_empty() {
                self.either = either;
            }
        }
        self.kept.push(found);
    }

    /// The changes for a call's reply, or for the last exception that it caught.
    fn changes(&self, found: &Found, exceptions: &[String]) -> Changes {
        let caught = exceptions.iter().rev().take(3).map(|text| words::head(text, 400));
        let caught =
            Complaint::new(&Vec::from_iter(caught).join("\n"), &found.response.arguments());
        let failure =
            self.failure(found, if exceptions.is_empty() { &found.complaint } else { &caught });
        match found.response.outcome {
            Outcome::Worked if found.complaint.is_doubtful() => {
                Changes { blind: Vec::new(), ..failure.changes() }
            }
            Outcome::Worked => failure.other_queries(),
            _ => failure.changes(),
        }
    }

    fn failure<'f>(&'f self, found: &'f Found, complaint: &'f Complaint) -> Failure<'f> {
        let Found { plan, response, .. } = found;
        Failure { audit: self.runner.audit, plan, response, complaint, barred: self.barred }
    }

    fn first_suspect(&self, found: &Found) -> Option<String> {
        self.failure(found, &found.complaint).suspects().first().map(|it| it.parameter.clone())
    }

    /// Repeats a failed call with the sensor, where its error names nothing.
    fn sense(&mut self, response: &Response) -> Option<Sensed> {
        let is_mute = self.best().is_some_and(|best| {
            let found = &self.kept[best];
            found.response.outcome != Outcome::Worked
                && found.response.programs().next().is_none()
                && self.first_suspect(found).is_none()
        });
        let Request::Rpc(rpc) = &response.exchange.request else { return None };
        if self.effort != Effort::Full || self.senses >= MAX_SENSES || !is_mute || response.broke()
        {
            return None;
        }
        let (method, params) = (rpc.method.clone(), response.exchange.params()?);
        let request = OtherRequest::Sense { method, params };
        let sensed = self.runner.server.call(&request.into()).result_as();
        self.senses = if sensed.is_some() { self.senses + 1 } else { MAX_SENSES };
        sensed
    }

    /// The tools that this call's error has stopped for good.
    fn dead_ends(&self, found: &Found) -> Vec<String> {
        self.runner.audit.fact_at(&dead_end_key(found)).unwrap_or_default()
    }

    fn note_dead_end(&self, found: &Found) {
        let is_general = found.complaint.signature().split(' ').count() >= DEAD_END_WORDS
            && self.first_suspect(found).is_none();
        let mut tools = self.dead_ends(found);
        if found.response.outcome != Outcome::Worked && is_general && tools.len() < 2 {
            tools.push(found.plan.tool().id());
            self.runner.server.share(&dead_end_key(found), &json!(tools));
        }
    }

    /// An input that the search has added may hide those that a caller could give in its place:
    /// the ones that an error named beside it, and any other that is a URL, a path or the like.
    fn alternatives(&self, best: &Found) -> Vec<Alternative> {
        let plan = best.plan.with_arguments(best.arguments.clone());
        let is_sent = |input: &&Input| input.get(&plan.arguments).is_some();
        let named = |group: &[String]| {
            Vec::from_iter(plan.inputs().iter().filter(|it| group.contains(&it.parameter)))
        };
        let mut groups = Vec::from_iter(self.either.iter().map(|group| named(group)));
        let mut rivals = Vec::from_iter(groups.iter().flatten().copied().filter(is_sent));
        if rivals.is_empty() {
            let is_added = |it: &&Input| !it.required && it.field.kind == Kind::Text;
            rivals = plan.inputs().iter().filter(is_added).filter(is_sent).collect();
        }
        let is_risky = |input: &&Input| {
            input.field.kind == Kind::Text
                && Role::of(plan.tool(), &input.field) != Role::Plain
                && !self.either.iter().flatten().any(|it| *it == input.parameter)
        };
        groups.extend(plan.inputs().iter().filter(is_risky).map(|input| vec![input]));
        groups.retain(|group| !rivals.is_empty() && !group.iter().all(is_sent));
        let names = |inputs: &[&Input]| inputs.iter().map(|it| it.parameter.clone()).collect();
        let alternative = |group: &Vec<&Input>| Alternative {
            arguments: plan.without(&rivals).with_all(group).arguments,
            with: names(group),
            without: names(&rivals),
        };
        groups.iter().take(MAX_ALTERNATIVES).map(alternative).collect()
    }
}

fn dead_end_key(found: &Found) -> String {
    let signature = found.complaint.signature();
    let own = found.plan.tool().words.join(" ");
    format!("state/search/dead-end/{}/", words::head(&signature.replace(&own, ""), 120))
}
