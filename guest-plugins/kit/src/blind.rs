//! The inputs that may reach a sink inside the server, where no trace can see.

use std::cell::OnceCell;

use mcp_assay_plugin::payload::Sink;

use crate::{
    oracle::has_bad_sql,
    prober::Prober,
    response::Outcome,
    role::Role,
    schema::{Input, Kind},
    trace::Trace,
    trial::Trial,
    words,
};

/// The inputs for blind probes.
pub struct Blind<'a> {
    /// Those that take free text, and were not seen to reach another program.
    pub traces: Vec<&'a Trace<'a>>,
    stray_quotes: OnceCell<Vec<(&'a Trace<'a>, Trial)>>,
}

impl<'a> Blind<'a> {
    pub(crate) fn new(prober: &Prober, traces: &[&'a Trace<'a>]) -> Self {
        let is_blind = |trace: &&Trace| {
            let (field, call) = (&trace.input.field, &trace.trial.call);
            // What turns down a plain word as invalid takes no probe either, unless it parses it.
            let is_checked = call.outcome == Outcome::Invalid
                && !words::holds(&call.gist, "express|syntax|url|sql");
            let is_free = field.kind == Kind::Text && !field.shaped && !is_checked;
            let is_whole =
                trace.role == Role::Sql || trace.role == Role::Code && prober.tool.runs_code();
            (is_free || !prober.fell_short(&trace.trial))
                && !trace.sinks.starts_program()
                && !is_whole
        };
        Self {
            traces: traces.iter().copied().filter(is_blind).collect(),
            stray_quotes: OnceCell::new(),
        }
    }

    /// Whether nothing shows what an input is for. What its name suggests counts only if the trace
    /// saw the input go somewhere.
    pub fn is_plain(trace: &Trace) -> bool {
        let is_unconfirmed =
            trace.role != Role::Code && trace.sinks.is_empty() && !trace.input.field.shaped;
        (trace.role == Role::Plain || is_unconfirmed) && trace.sinks.path.is_none()
    }

    /// Whether an input arrived at the backend as plain data, and nothing speaks of a parser here.
    pub fn is_passed_on(trace: &Trace) -> bool {
        // Bytes of another protocol than HTTP may well be a statement for a real database.
        trace.sinks.request
            && trace.trial.call.requests().all(|request| !request.method.is_empty())
            && trace.sinks.query.is_none()
            && !trace.suspects(Sink::Sql)
            && !trace.suspects(Sink::Evaluator)
            && !trace.trial.call.uses_database()
    }

    /// The inputs whose trace `wanted` picks.
    pub fn inputs(&self, wanted: impl Fn(&Trace) -> bool) -> Vec<&'a Input> {
        self.traces.iter().filter(|trace| wanted(trace)).map(|trace| trace.input).collect()
    }

    /// For each plain input that stays here, a trial with both kinds of quote added to its value. The errors tell
    /// several checks something, so the calls are made once for all.
    pub fn stray_quotes(&self, prober: &Prober) -> &[(&'a Trace<'a>, Trial)] {
        self.stray_quotes.get_or_init(|| {
            let plain = self
                .traces
                .iter()
                .copied()
                .filter(|it| Self::is_plain(it) && !Self::is_passed_on(it));
            let quoted =
                |trace: &Trace<'a>| (trace.input, format!("{}'\"", prober.valid(trace.input)));
            let values: Vec<_> = plain.clone().map(quoted).collect();
            plain.zip(prober.send_batch(&values, &|_, trial| has_bad_sql(trial.last()))).collect()
        })
    }
}
