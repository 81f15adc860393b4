//! A component whose exported functions are called directly, all on one instance.

mod schema;
pub mod values;

use std::sync::Arc;

use anyhow::bail;
use async_trait::async_trait;
use mcp_assay_compile::engine;
use mcp_assay_sandbox::{Channel, Exit, Exports, Function};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use wasmtime::{
    AsContextMut, Store,
    component::{ComponentExportIndex, InstancePre, Type, Val},
    format_err,
};

use super::functions::{self, Exported};
use crate::{
    binary::{EXPECTED, list},
    guest::{Guest, exit_of},
    meter,
    run::Run,
};

pub struct Library {
    linked: InstancePre<Guest>,
    exports: Vec<Export>,
    /// The functions whose types have no JSON form.
    skipped: Vec<String>,
}

struct Export {
    function: Function,
    index: ComponentExportIndex,
    parameters: Vec<(String, Type)>,
    has_result: bool,
}

impl Library {
    pub fn new(linked: InstancePre<Guest>, docs: &Value) -> anyhow::Result<Self> {
        let (outline, found) =
            (linked.component().component_type(), functions::of(linked.component()));
        let mut library = Self { linked, exports: Vec::new(), skipped: Vec::new() };
        for entry @ Exported { interface, name, ty, index } in &found {
            let Some(parameters) = schema::of_function(ty) else {
                library.skipped.push(name.clone());
                continue;
            };
            let docs = docs_of(docs, interface.as_deref(), name);
            library.exports.push(Export {
                function: Function { name: unique_name(entry, &found), docs, parameters },
                index: *index,
                parameters: ty.params().map(|(name, ty)| (name.to_owned(), ty)).collect(),
                has_result: ty.results().len() > 0,
            });
        }
        if library.exports.is_empty() {
            let names: Vec<_> = outline.exports(engine()).map(|(name, _)| name).collect();
            bail!("this component is not a server: it exports {}. {EXPECTED}", list(&names));
        }
        Ok(library)
    }

    pub fn blind_spot(&self) -> Option<String> {
        let names = Some(&self.skipped).filter(|names| !names.is_empty())?;
        Some(format!("Exported functions whose types have no JSON form: {}.", list(names)))
    }
}

/// The bare name if no other function has it, else with as much of its interface as it takes.
fn unique_name(entry: &Exported, all: &[Exported]) -> String {
    let spellings = |Exported { interface, name, .. }: &Exported| {
        let Some(interface) = interface else { return [(); 3].map(|()| name.clone()) };
        let full = interface.replace([':', '/', '@'], "_");
        [name.clone(), format!("{}_{name}", short_name(interface)), format!("{full}_{name}")]
    };
    let is_unique = |(level, spelling): &(usize, String)| {
        let alike = all.iter().filter(|other| other.name == entry.name);
        alike.filter(|other| spellings(other)[*level] == *spelling).count() == 1
    };
    let unique = spellings(entry).into_iter().enumerate().find(is_unique);
    unique.map_or_else(|| entry.name.clone(), |(_, spelling)| spelling)
}

/// `files` for `example:notes/files@1.0.0`.
fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or(interface);
    unversioned.rsplit('/').next().unwrap_or(unversioned)
}

/// A function's WIT comment, from the JSON of a `package-docs` section.
fn docs_of(docs: &Value, interface: Option<&str>, name: &str) -> Option<String> {
    let worlds = docs["worlds"].as_object().into_iter().flat_map(|worlds| worlds.values());
    let places: Vec<&Value> = match interface.map(short_name) {
        None => worlds.flat_map(|world| [&world["func_exports"], &world["funcs"]]).collect(),
        Some(interface) => worlds
            .flat_map(|world| [&world["interface_exports"], &world["interfaces"]])
            .chain([&docs["interfaces"]])
            .map(|interfaces| &interfaces[interface]["funcs"])
            .collect(),
    };
    let mut entries = places.into_iter().map(|functions| &functions[name]);
    entries.find_map(|entry| entry["docs"].as_str().or(entry.as_str())).map(str::to_owned)
}

struct Call {
    export: usize,
    arguments: Vec<Val>,
    result: oneshot::Sender<Result<Value, String>>,
}

struct Caller {
    library: Arc<Library>,
    calls: mpsc::Sender<Call>,
}

pub fn start(library: Arc<Library>, run: &Arc<Run>) -> Channel {
    let (calls, mut queue) = mpsc::channel(1);
    let caller = Caller { library: library.clone(), calls };
    let shared = run.clone();
    run.spawn(async move {
        shared.end(match Guest::store(&shared) {
            Err(error) => Exit::Lost(format!("{error:#}")),
            Ok(mut store) => match serve(&library, &mut store, &mut queue).await {
                Ok(()) => Exit::Code(0),
                Err(error) => exit_of(&mut store, &error),
            },
        });
    });
    Channel::Exports(Arc::new(caller))
}

async fn serve(
    library: &Library,
    store: &mut Store<Guest>,
    queue: &mut mpsc::Receiver<Call>,
) -> wasmtime::Result<()> {
    let instance = library.linked.instantiate_async(&mut *store).await?;
    while let Some(call) = queue.recv().await {
        let export = &library.exports[call.export];
        let function = instance.get_func(&mut *store, export.index);
        let function = function.ok_or_else(|| format_err!("the export is not a function"))?;
        let mut results = vec![Val::Bool(false); export.has_result.into()];
        meter::checkpoint(store.as_context_mut())?;
        function.call_async(&mut *store, &call.arguments, &mut results).await?;
        meter::checkpoint(store.as_context_mut())?;
        let _ = call.result.send(values::outcome(results.pop()));
    }
    Ok(())
}

#[async_trait]
impl Exports for Caller {
    fn functions(&self) -> Vec<Function> {
        self.library.exports.iter().map(|export| export.function.clone()).collect()
    }

    async fn invoke(&self, name: &str, arguments: &Value) -> Result<Value, String> {
        let exports = &self.library.exports;
        let export = exports.iter().position(|export| export.function.name == name);
        let export = export.ok_or_else(|| format!("there is no function `{name}`"))?;
        let arguments = values::arguments(&exports[export].parameters, arguments)?;
        let (sender, result) = oneshot::channel();
        let _ = self.calls.send(Call { export, arguments, result: sender }).await;
        match result.await {
            Ok(result) => result,
            Err(_) => {
                // The queue closes once the exit is on record.
                self.calls.closed().await;
                Err("the component has stopped".to_owned())
            }
        }
    }
}
