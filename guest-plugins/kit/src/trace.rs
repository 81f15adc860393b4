//! Puts a harmless token in each input, and sees where it lands.

use std::{collections::BTreeMap, rc::Rc};

use mcp_assay_plugin::payload::{Scenario, Sink};

use crate::{
    oracle::has_bad_sql,
    prober::Prober,
    response::Outcome,
    role::Role,
    samples::{FRESH, SAMPLE},
    schema::{Input, Kind},
    sinks::{Place, Sinks},
    suspects,
    trial::Trial,
    words,
};

/// A shorter value turns up by chance.
const MIN_MARK: usize = 4;
/// How many of a tool's calls are made again before the sensor.
const MAX_SENSED: usize = 3;

/// Where one input went in one scenario.
#[derive(Clone)]
pub struct Trace<'a> {
    /// The input.
    pub input: &'a Input,
    /// What it seems to be for.
    pub role: Role,
    /// The text that was looked for.
    pub mark: String,
    /// Where that turned up.
    pub sinks: Sinks,
    /// The sinks that the source or the sensor says it reaches, which proves nothing.
    pub suspected: Vec<Sink>,
    /// The scenario, without the mark.
    pub scenario: Rc<Scenario>,
    /// The trial that carried the mark.
    pub trial: Trial,
    /// Whether a [`Hook::Execution`](crate::Hook::Execution) has got the input to run as code.
    pub was_executed: bool,
}

impl Trace<'_> {
    /// Whether the source or the sensor says that the input reaches `sink`.
    pub fn suspects(&self, sink: Sink) -> bool {
        self.suspected.contains(&sink)
    }

    /// The sinks that it was seen to reach, and the parsers that it is suspected to.
    pub fn kinds(&self) -> Vec<Sink> {
        let parsers = [Sink::Xml, Sink::Deserializer, Sink::Pattern].into_iter();
        self.sinks.kinds().into_iter().chain(parsers.filter(|it| self.suspects(*it))).collect()
    }
}

/// Traces `inputs` with as few calls as give each a fair chance.
pub fn all<'a>(prober: &Prober, inputs: &[&'a Input]) -> Vec<Trace<'a>> {
    // What the schema would refuse must not spoil the call that the others share.
    let (free, bound): (Vec<&Input>, Vec<&Input>) =
        inputs.iter().partition(|input| prober.takes_any_text(input));
    let mut traces = batch(prober, &free, true);
    for input in bound {
        traces.extend(batch(prober, &[input], true));
    }
    for trace in &mut traces {
        let is_sql = trace.role == Role::Sql;
        if trace.sinks.is_empty() && prober.fell_short(&trace.trial) && !is_sql {
            by_valid_value(prober, trace);
        }
        if is_sql && takes_plain_word(prober, trace) {
            trace.role = Role::Plain;
        }
    }
    add_suspects(prober, &mut traces);
    traces
}

/// Whether an input that was taken for a statement is none, since any word will do there.
fn takes_plain_word(prober: &Prober, trace: &Trace) -> bool {
    if trace.trial.call.calls_out() || trace.sinks.starts_program() {
        return false;
    }
    let call = prober.send_value(trace.input, prober.token()).call;
    call.outcome == Outcome::Worked
        && !has_bad_sql(&call)
        && !words::holds(&call.gist, "select|sql|statement|error")
}

fn add_suspects(prober: &Prober, traces: &mut [Trace]) {
    let source = prober.audit.fact(&prober.tool.id()).unwrap_or_default();
    let mut sensed = BTreeMap::new();
    for trace in traces {
        let call = &trace.trial.call;
        let is_worth_it =
            !prober.is_repeat && !call.broke_schema() && !trace.sinks.starts_program();
        if is_worth_it && sensed.len() < MAX_SENSED {
            sensed.entry(call.id()).or_insert_with(|| suspects::sensed(prober, call));
        }
        let seen = sensed.get(&call.id()).into_iter().flatten();
        let seen = seen.filter(|(_, text)| text.contains(&trace.mark)).map(|(sink, _)| *sink);
        trace.suspected = seen.chain(suspects::in_source(&source, trace.input)).collect();
    }
}

/// Traces several inputs in one call.
pub fn together<'a>(prober: &Prober, inputs: &[&'a Input]) -> Vec<Trace<'a>> {
    batch(prober, inputs, false)
}

/// The sinks that `mark` reached in a trial.
pub fn sinks(prober: &Prober, mark: &str, trial: &Trial) -> Sinks {
    let stand_ins = words::part(prober.audit.layout.marker.as_deref().unwrap_or_default()).0;
    Sinks::find(mark, &trial.responses(), stand_ins)
}

/// `thorough` gives inputs that went nowhere a call of their own, since one may rule out another.
fn batch<'a>(prober: &Prober, inputs: &[&'a Input], thorough: bool) -> Vec<Trace<'a>> {
    let (values, marks): (Vec<_>, Vec<_>) = inputs
        .iter()
        .map(|input| {
            let (value, mark) = marked(prober, input);
            ((*input, value), mark)
        })
        .unzip();
    let is_usual = |(input, value): &(&Input, String)| {
        input.get(&prober.scenario.arguments).is_some_and(|usual| usual == value)
    };
    let trials = if thorough && values.iter().all(is_usual) {
        // That call has just been made.
        vec![Trial::clone(&prober.control); values.len()]
    } else {
        prober.send_batch(&values, &|index, trial| {
            let is_lost = |mark: &String| sinks(prober, mark, trial).is_empty();
            thorough && is_lost(&marks[index]) && !marks.iter().all(is_lost)
        })
    };
    let traces = inputs.iter().zip(marks).zip(trials).map(|((input, mark), trial)| Trace {
        input,
        role: prober.role(input),
        sinks: sinks(prober, &mark, &trial),
        suspected: Vec::new(),
        mark,
        scenario: prober.scenario.clone(),
        trial,
        was_executed: false,
    });
    traces.collect()
}

/// A value that suits the input, and the part of it to look for.
fn marked(prober: &Prober, input: &Input) -> (String, String) {
    let (valid, token) = (prober.valid(input), prober.token());
    let name = words::part(&valid).1;
    let value = match prober.role(input) {
        _ if valid.contains(FRESH) => valid.replace(FRESH, &token),
        // A path that does not exist would stop at the first check.
        Role::File | Role::Folder if name.len() >= MIN_MARK => return (valid.clone(), name.into()),
        Role::Url if valid.contains("//example.com") => {
            valid.replace("//example.com", &format!("//{token}.example.com"))
        }
        Role::Url if valid.contains("://") => format!("{valid}?{token}"),
        Role::Host => format!("{token}.example.com"),
        Role::Sql if valid == "SELECT 1" => format!("{valid} AS {token}"),
        Role::Sql => format!("{valid} -- {token}"),
        Role::Command => format!("{valid} {token}"),
        _ if input.field.shaped || input.field.kind == Kind::Number => format!("{valid}{token}"),
        _ => token.clone(),
    };
    (value, token)
}

/// A server's validation may look only at how a value starts.
fn by_valid_value(prober: &Prober, trace: &mut Trace) {
    let (input, valid) = (trace.input, prober.valid(trace.input));
    if input.field.kind != Kind::Text || trace.role != Role::Plain {
        return;
    }
    if !input.field.shaped {
        trace.trial = prober.send_value(input, format!("{valid}{}", trace.mark));
        trace.sinks = sinks(prober, &trace.mark, &trace.trial);
    }
    let is_sent = input.get(&prober.scenario.arguments).is_some();
    if trace.sinks.is_empty() && valid.len() >= MIN_MARK && is_sent {
        // An ordinary word turns up in the paths of the system too, and in that of our sample.
        let is_its_own = |place: &Place| {
            !place.after.contains('/') && !format!("{}{valid}", place.before).ends_with(&*SAMPLE)
        };
        let found = sinks(prober, &valid, &prober.control);
        trace.sinks = Sinks { path: found.path.filter(is_its_own), ..found };
        trace.mark = valid;
    }
}
