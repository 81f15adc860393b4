//! A check: all that there is to say about one kind of flaw, and where it joins the engine.

use mcp_assay_plugin::{
    Finding, Severity,
    payload::{InjectionPoint, Reach},
};
use serde::de::DeserializeOwned;

use crate::{
    audit::Audit,
    blind::Blind,
    evidence::Evidence,
    prober::{Prober, notes_of},
    response::Response,
    runner::Runner,
    schema::Input,
    tool::Tool,
    trace::Trace,
    trial::Trial,
};

/// One kind of flaw. No field has a default, so a check that lacks a part does not compile.
pub struct Check {
    /// Lower-case words joined by dashes, without a publisher.
    pub id: &'static str,
    /// The flaw, in a line.
    pub title: &'static str,
    /// How to repair it.
    pub remedy: &'static str,
    /// Its entry in the OWASP MCP Top 10, such as `MCP05:2025`.
    pub owasp: Option<&'static str>,
    /// Such as `CWE-611`.
    pub cwe: Option<&'static str>,
    /// Its line in the report's checklist.
    pub question: Question,
    /// How far a tool's description allows what the check looks for.
    pub declared_reach: fn(&Tool, &Audit) -> Reach,
    /// The severity of a finding. Not asked for [`Reach::Minor`], which is always `low`.
    pub rate: fn(&Evidence) -> Severity,
    /// What happened, in words that follow "Input in `name`" or "A call", without a full stop.
    pub describe: fn(&Evidence) -> String,
    /// What it does, and when.
    pub hooks: &'static [Hook],
}

/// A line in the report's checklist, which any finding of the check fails.
pub struct Question {
    /// Lower-case words joined by dashes, without a publisher.
    pub id: &'static str,
    /// The group that it is listed in, such as `files` or `input-validation`.
    pub area: &'static str,
    /// What holds if it passes.
    pub title: &'static str,
    /// Whether it can pass only where [`load::is_allowed`](crate::load::is_allowed).
    pub needs_load: bool,
}

/// A point at which the engine calls a check. For each item they come in the order listed here, and
/// at each point the checks come in the order of their registry.
#[derive(Clone, Copy)]
pub enum Hook {
    /// After each call that any check sends, with the input under test if there is just one.
    EveryReply(fn(&Prober, Option<&Input>, &Trial)),
    /// After the working call, which is the prober's control.
    WorkingCall(fn(&Prober)),
    /// For each text input, before any trace. Returns whether the tool runs whatever this input
    /// holds, which leaves nothing to find in the others and ends the probing.
    WholeInput(fn(&Prober, &Input) -> bool),
    /// With a call in which one input has the wrong type.
    WrongType(fn(&Prober, &Trial)),
    /// For each traced input. Returns whether it got the input to run as a command or code, after
    /// which no other check's `Execution` is tried on it.
    Execution(fn(&Prober, &Trace) -> bool),
    /// For each traced input. This and its neighbours come again for each scenario in which an
    /// input reaches a new kind of sink.
    Sink(fn(&Prober, &Trace)),
    /// With the inputs that reached a program's argument list and were not executed.
    Arguments(fn(&Prober, &[&Trace])),
    /// With the inputs that may reach a sink which no trace can see.
    Blind(fn(&Prober, &Blind)),
    /// Once, with the traces of the working call.
    Traced(fn(&Prober, &[Trace])),
    /// For probes that may end the server, which loses what it has stored. It is told whether the
    /// server holds its input to the schema.
    Robustness(fn(&Prober, bool)),
    /// Once, with every way to get a payload into the tool. Each brings its own set-up.
    Points(fn(&Prober, &[InjectionPoint])),
    /// Once, after all items.
    Finish(fn(&Finish)),
    /// In the judge, for findings that no case is about. It is given the check's full id.
    Recording(fn(&str, &[&Response]) -> Vec<Finding>),
    /// In the judge, for evidence of [`Reach::Declared`]: a capability's kind and detail.
    Capability(fn(&Evidence) -> Option<(&'static str, String)>),
}

/// What a check has at the end of probing.
pub struct Finish<'a> {
    /// The check's id, with its publisher.
    pub check: &'a str,
    /// Makes calls, and has the server and the audit.
    pub runner: &'a Runner<'a>,
}

impl Finish<'_> {
    /// What the check passed to [`Prober::note`], for all items.
    pub fn notes<T: DeserializeOwned>(&self) -> Vec<T> {
        let notes = self.runner.audit.host.facts(&notes_of(self.check)).into_iter();
        notes.filter_map(|(_, note)| serde_json::from_value(note).ok()).collect()
    }
}

/// The checks of one plugin.
#[derive(Clone, Copy)]
pub struct Registry {
    /// Goes before each id, as in `acme/xxe`. Only the built-in probes have none.
    pub publisher: Option<&'static str>,
    /// In the order in which they probe.
    pub checks: &'static [Check],
}

impl Registry {
    /// A check's id, with the publisher.
    pub fn id(&self, check: &Check) -> String {
        self.publisher.map_or(check.id.into(), |publisher| format!("{publisher}/{}", check.id))
    }

    pub(crate) fn hooks(&self) -> impl Iterator<Item = (&'static Check, Hook)> {
        self.checks.iter().flat_map(|check| check.hooks.iter().map(move |hook| (check, *hook)))
    }

    /// A prober that files cases of `check`.
    pub(crate) fn prober<'a>(&self, check: &Check, prober: &Prober<'a>) -> Prober<'a> {
        Prober {
            check: self.id(check).into(),
            declared_reach: check.declared_reach,
            ..prober.clone()
        }
    }

    /// The key of one of the engine's own notes. A plugin also reads the facts of others, so the
    /// publisher is part of it.
    pub(crate) fn state_key(&self, name: &str) -> String {
        let first = self.checks.first().map(|check| self.id(check)).unwrap_or_default();
        format!("state/engine:{first}/{name}")
    }
}
