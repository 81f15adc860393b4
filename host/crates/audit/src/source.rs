//! Shares what the server's source shows, and lists what of it no call reached.

use std::sync::mpsc;

use anyhow::anyhow;
use mcp_assay_analysis::{Hints, Sources, Tool, analyse};
use mcp_assay_types::{
    Item, Omission,
    payload::{Fact, Literals, Sink, SourceSink, ToolSource, Traces, Variables},
};
use serde_json::{Value, json};
use tokio::{
    sync::oneshot,
    time::{Instant, timeout},
};

use crate::{
    Plan, Subject,
    facts::Owner,
    json,
    ledger::Ledger,
    secrets::{Watchlist, disguise_credentials},
};

/// The probes wait for hints for at most one part in so many of the time that is left.
const TIME_SHARE: u32 = 4;

/// The analysis of the source, which runs while the server starts.
pub struct Analysis {
    tools: mpsc::Sender<Vec<Tool>>,
    hints: oneshot::Receiver<anyhow::Result<Hints>>,
}

impl Analysis {
    pub fn start(plan: &Plan) -> Option<Self> {
        let package =
            plan.package.clone().filter(|_| matches!(plan.subject, Subject::Server(_)))?;
        let (entry, (tools, listed)) = (plan.setup.target.entry.clone(), mpsc::channel());
        let (done, hints) = oneshot::channel();
        // Not a blocking task, which the runtime would wait for at its end.
        let work = move || {
            let sources = Sources::read(package.files(), entry, |path| package.read(path).ok());
            let _ = done.send(analyse(sources, || listed.recv().ok()));
        };
        std::thread::Builder::new().spawn(work).ok()?;
        Some(Self { tools, hints })
    }

    /// Shares the hints as facts. If there are none, it says why.
    pub async fn share(
        self,
        ledger: &Ledger,
        secrets: &Watchlist,
        deadline: Instant,
    ) -> Option<Omission> {
        let tool = |item: &Item| {
            let parameters = item.definition["inputSchema"]["properties"].as_object().into_iter();
            let parameters = parameters.flat_map(|all| all.keys().cloned()).collect();
            Tool { name: item.name.clone(), parameters }
        };
        let _ = self.tools.send(tools(ledger).map(tool).collect());
        let wait = deadline.saturating_duration_since(Instant::now()) / TIME_SHARE;
        let late = |_| Ok(Err(anyhow!("reading it took too much of the time; raise --max-time")));
        let hints = match timeout(wait, self.hints).await.unwrap_or_else(late).ok()? {
            Ok(hints) => hints,
            Err(error) => {
                let reason = format!("The probes had no hints from the source: {error:#}.");
                return Some(Omission::new("source-not-analysed", reason));
            }
        };
        let tools = hints.tools.iter().map(|(name, it)| (ToolSource::key(name), json!(it)));
        let literals = hints.literals.iter().map(|(name, it)| (Literals::key(name), json!(it)));
        let variables =
            (!hints.variables.is_empty()).then(|| (Variables::key(""), json!(hints.variables)));
        for (key, value) in tools.chain(literals).chain(variables) {
            ledger.share(&Owner::BuiltIn, key, without_secrets(value, secrets));
        }
        None
    }
}

/// The variables that the source reads.
pub fn variables(ledger: &Ledger) -> Vec<String> {
    let fact = ledger.facts(&Owner::BuiltIn, &Variables::key("")).pop();
    fact.and_then(|(_, names)| serde_json::from_value(names).ok()).unwrap_or_default()
}

fn tools(ledger: &Ledger) -> impl Iterator<Item = &Item> {
    ledger.header.surface.items.iter().filter(|item| item.kind == "tool")
}

/// Source may hold a real secret, and no plugin may.
pub fn without_secrets(mut value: Value, secrets: &Watchlist) -> Value {
    json::edit_strings(&mut value, &mut |text| {
        *text = disguise_credentials("", &secrets.redact(text));
    });
    value
}

/// The dangerous places that the source leads a tool's text to, and that no trace came to.
pub fn unreached_sinks(ledger: &Ledger) -> Vec<Omission> {
    fn fact<T: Fact>(ledger: &Ledger, name: &str) -> Option<T> {
        let key = T::key(name);
        let (_, value) = ledger.facts(&Owner::BuiltIn, &key).into_iter().find(|it| it.0 == key)?;
        serde_json::from_value(value).ok()
    }
    let unreached = |item: &Item| {
        let (source, Traces(traces)) =
            (fact::<ToolSource>(ledger, &item.name)?, fact(ledger, &item.name)?);
        let place_of = |kind| describe(kind).map(|(place, _)| place);
        let is_reached = |kind| traces.values().flatten().any(|it| place_of(*it) == place_of(kind));
        let sink = source.sinks.into_iter().find(|sink| {
            describe(sink.kind).is_some() && takes_text(item, sink) && !is_reached(sink.kind)
        })?;
        let (place, check) = describe(sink.kind)?;
        let reason = format!(
            "{}:{} may pass `{}` to {place}, and no call got there. Read that code, or give a call that does with --examples.",
            sink.file, sink.line, sink.parameter?,
        );
        Some(Omission::new("sink-unreached", reason).of_check(check).of_tool(item.name.clone()))
    };
    tools(ledger).filter_map(unreached).collect()
}

/// A sink in words, and the check that probes it. The others are ordinary, or hard for a trace to see.
fn describe(kind: Sink) -> Option<(&'static str, &'static str)> {
    match kind {
        Sink::Shell => Some(("a program", "command-injection")),
        Sink::Argument => Some(("a program", "argument-injection")),
        Sink::Evaluator => Some(("an evaluator", "code-injection")),
        Sink::Path => Some(("the file system", "path-traversal")),
        _ => None,
    }
}

/// Whether the sink's parameter is listed as a string that may hold anything.
fn takes_text(item: &Item, sink: &SourceSink) -> bool {
    let Some(parameter) = &sink.parameter else { return false };
    let schema = parameter.split('.').fold(&item.definition["inputSchema"], |schema, key| {
        let field = &schema["properties"][key];
        let field = field["anyOf"].get(0).unwrap_or(field);
        field.get("items").unwrap_or(field)
    });
    schema["type"] == "string"
        && ["enum", "const", "pattern"].iter().all(|key| schema.get(key).is_none())
}
