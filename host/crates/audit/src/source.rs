//! Has the server's source analysed, shares what that shows, and lists what of it no call reached.

use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError, mpsc};

use anyhow::anyhow;
use mcp_assay_analysis::{Client, Hints, Listing, Tool, analyse};
use mcp_assay_plugins::PackageView;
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
    lock,
    secrets::{Watchlist, disguise_credentials},
};

/// The probes wait for hints for at most one part in so many of the time that is left.
const TIME_SHARE: u32 = 4;

/// The analysis of the source, which runs while the server starts.
pub struct Analysis {
    tools: mpsc::Sender<Vec<Tool>>,
    hints: oneshot::Receiver<anyhow::Result<Hints>>,
}

/// A package that also has the topic `source`, once that is worked out.
struct Analysed {
    package: Arc<dyn PackageView>,
    scan: Mutex<Option<Result<Value, String>>>,
    is_ready: Condvar,
    deadline: Instant,
}

/// Gives the analysis its files and tools, and takes its hints.
struct Supplier {
    package: Arc<dyn PackageView>,
    listed: Mutex<mpsc::Receiver<Vec<Tool>>>,
    tools: OnceLock<Option<Vec<Tool>>>,
    hints: Mutex<Option<oneshot::Sender<anyhow::Result<Hints>>>>,
}

impl Client for Supplier {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.package.read(path).ok()
    }

    fn tools(&self) -> Option<Vec<Tool>> {
        self.tools.get_or_init(|| lock(&self.listed).recv().ok()).clone()
    }

    fn hints(&self, hints: Hints) {
        if let Some(taker) = lock(&self.hints).take() {
            let _ = taker.send(Ok(hints));
        }
    }
}

impl PackageView for Analysed {
    fn files(&self) -> Vec<(String, u64)> {
        self.package.files()
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.package.read(path)
    }

    fn describe(&self, topic: &str) -> Result<Value, String> {
        if topic != "source" {
            return self.package.describe(topic);
        }
        let left = self.deadline.saturating_duration_since(Instant::now());
        let waited = self.is_ready.wait_timeout_while(lock(&self.scan), left, |it| it.is_none());
        let (scan, _) = waited.unwrap_or_else(PoisonError::into_inner);
        scan.clone().unwrap_or_else(|| Err("time ran out; raise --max-time".into()))
    }
}

impl Analysis {
    /// Gives the plan's package the topic `source`.
    pub fn start(plan: &mut Plan) -> Option<Self> {
        let (package, is_started) =
            (plan.package.clone()?, matches!(plan.subject, Subject::Server(_)));
        let (entry, (tools, listed), (taker, hints)) =
            (plan.setup.target.entry.clone(), mpsc::channel(), oneshot::channel());
        let (scan, is_ready) = Default::default();
        let analysed = Arc::new(Analysed {
            package: package.clone(),
            scan,
            is_ready,
            deadline: plan.deadline,
        });
        let shared = analysed.clone();
        // Not a blocking task, which the runtime would wait for at its end.
        let work = move || {
            let set_aside = package.describe("skipped").unwrap_or_default();
            let listing = Listing { files: package.files(), entry, set_aside, is_started };
            let supplier = Supplier {
                package,
                listed: listed.into(),
                tools: OnceLock::new(),
                hints: Some(taker).into(),
            };
            let scan = analyse(&listing, &supplier)
                .map(|scan| json!(scan))
                .map_err(|it| format!("{it:#}"));
            if let (Err(cause), Some(taker)) = (&scan, lock(&supplier.hints).take()) {
                let _ = taker.send(Err(anyhow!("{cause}")));
            }
            *lock(&shared.scan) = Some(scan);
            shared.is_ready.notify_all();
        };
        std::thread::Builder::new().spawn(work).ok()?;
        plan.package = Some(analysed);
        Some(Self { tools, hints })
    }

    /// Tells it the server's tools, which it waits for.
    pub fn give_tools(&self, ledger: &Ledger) {
        let tool = |item: &Item| {
            let parameters = item.definition["inputSchema"]["properties"].as_object().into_iter();
            let parameters = parameters.flat_map(|all| all.keys().cloned()).collect();
            Tool { name: item.name.clone(), parameters }
        };
        let _ = self.tools.send(tools(ledger).map(tool).collect());
    }

    /// Shares the hints as facts. If there are none, it says why.
    pub async fn share(
        self,
        ledger: &Ledger,
        secrets: &Watchlist,
        deadline: Instant,
    ) -> Option<Omission> {
        self.give_tools(ledger);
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
