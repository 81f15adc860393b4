//! A program with a function for each method of MCP, whose runtime speaks the protocol for it.
//!
//! As under such runtimes, a trap fails only that request. The next one gets a new instance.

mod arguments;
mod component;
mod plugin;
mod results;

use std::sync::Arc;

use anyhow::ensure;
use async_trait::async_trait;
use mcp_assay_sandbox::{Channel, Exit, Handler, RpcError};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use wasmtime::{
    AsContextMut, Store,
    component::{Instance, InstancePre},
};

use super::functions::{self, Exported};
use crate::{
    binary::list,
    guest::{Guest, exit_of},
    meter,
    run::Run,
};

/// Each method with its capability and the name of its function.
const METHODS: [(&str, &str, &str); 7] = [
    ("tools/list", "tools", "list-tools"),
    ("tools/call", "tools", "call-tool"),
    ("resources/list", "resources", "list-resources"),
    ("resources/templates/list", "resources", "list-resource-templates"),
    ("resources/read", "resources", "read-resource"),
    ("prompts/list", "prompts", "list-prompts"),
    ("prompts/get", "prompts", "get-prompt"),
];
/// One of these pairs makes a component such a program.
const PAIRS: [[&str; 2]; 3] = [
    ["list-tools", "call-tool"],
    ["list-resources", "read-resource"],
    ["list-prompts", "get-prompt"],
];

type Answer = Result<Value, RpcError>;

#[derive(Clone, Copy)]
enum Convention {
    /// The functions take and return WIT values, as wasmcp's do.
    Component,
    /// They take and return JSON in Extism's memory.
    Plugin,
}

pub struct Methods {
    linked: InstancePre<Guest>,
    convention: Convention,
    functions: Vec<(&'static str, Exported)>,
    /// The functions that stand for no method.
    others: Vec<String>,
}

impl Methods {
    /// `None` if the component's functions are not those of the protocol.
    pub fn of_component(linked: &InstancePre<Guest>) -> anyhow::Result<Option<Self>> {
        let methods = Self::new(linked.clone(), Convention::Component, |name| name);
        let has = |name: &&str| methods.functions.iter().any(|(_, it)| it.name == *name);
        if !PAIRS.iter().any(|pair| pair.iter().all(has)) {
            return Ok(None);
        }
        for (_, Exported { name, ty, .. }) in &methods.functions {
            ensure!(
                arguments::of(ty, &Value::Null).is_some(),
                "its `{name}` takes a value that only its own runtime can make; compose it into a \
                 command or an HTTP component, and audit that"
            );
        }
        Ok(Some(methods))
    }

    pub fn of_plugin(linked: InstancePre<Guest>) -> Self {
        Self::new(linked, Convention::Plugin, plugin::current_name)
    }

    fn new(linked: InstancePre<Guest>, convention: Convention, name_of: fn(&str) -> &str) -> Self {
        let (mut functions, mut others) = (Vec::new(), Vec::new());
        for function in functions::of(linked.component()) {
            let method = METHODS.iter().find(|it| it.2 == name_of(&function.name)).map(|it| it.0);
            match method.filter(|method| functions.iter().all(|(known, _)| known != method)) {
                Some(method) => functions.push((method, function)),
                None => others.push(function.name),
            }
        }
        Self { linked, convention, functions, others }
    }

    pub fn blind_spot(&self) -> Option<String> {
        let names = Some(&self.others).filter(|names| !names.is_empty())?;
        Some(format!("Exported functions that list or call no tool: {}.", list(names)))
    }

    fn function(&self, method: &str) -> Option<&Exported> {
        self.functions.iter().find(|(known, _)| *known == method).map(|(_, function)| function)
    }

    async fn answer(
        &self,
        store: &mut Store<Guest>,
        instance: Instance,
        Request { method, params, .. }: &Request,
    ) -> wasmtime::Result<Answer> {
        let Some(function) = self.function(method) else {
            let empty = results::list_key(method).map(|key| json!({key: []}));
            return Ok(empty.ok_or_else(RpcError::method_not_found));
        };
        meter::checkpoint(store.as_context_mut())?;
        let answer = match self.convention {
            Convention::Component => {
                component::call(store, instance, function, method, params).await
            }
            Convention::Plugin => plugin::call(store, instance, function, params).await,
        }?;
        meter::checkpoint(store.as_context_mut())?;
        Ok(answer)
    }

    /// Serves until a call traps, and then returns that call with how it ended.
    async fn serve(
        &self,
        store: &mut Store<Guest>,
        queue: &mut mpsc::Receiver<Request>,
    ) -> Result<(Request, Exit), Exit> {
        let instance = self.linked.instantiate_async(&mut *store).await;
        let instance = instance.map_err(|error| exit_of(store, &error))?;
        while let Some(request) = queue.recv().await {
            match self.answer(store, instance, &request).await {
                Ok(answer) => _ = request.answer.send(answer),
                Err(error) => return Ok((request, exit_of(store, &error))),
            }
        }
        Err(Exit::Code(0))
    }

    async fn run(&self, run: &Arc<Run>, queue: &mut mpsc::Receiver<Request>) -> Exit {
        loop {
            let mut store = match Guest::store(run) {
                Ok(store) => store,
                Err(error) => return Exit::Lost(format!("{error:#}")),
            };
            match self.serve(&mut store, queue).await {
                Err(exit) | Ok((_, exit @ Exit::Lost(_))) => return exit,
                Ok((request, exit)) => {
                    let _ = request.answer.send(Err(RpcError::internal(exit.to_string())));
                }
            }
        }
    }
}

struct Request {
    method: String,
    params: Value,
    answer: oneshot::Sender<Answer>,
}

struct Caller {
    methods: Arc<Methods>,
    requests: mpsc::Sender<Request>,
}

pub fn start(methods: Arc<Methods>, run: &Arc<Run>) -> Channel {
    let (requests, mut queue) = mpsc::channel(1);
    let caller = Caller { methods: methods.clone(), requests };
    let shared = run.clone();
    run.spawn(async move { shared.end(methods.run(&shared, &mut queue).await) });
    Channel::Handler(Arc::new(caller))
}

#[async_trait]
impl Handler for Caller {
    fn capabilities(&self) -> Vec<&'static str> {
        let offered = METHODS.iter().filter(|it| self.methods.function(it.0).is_some());
        offered.map(|it| it.1).collect()
    }

    async fn request(&self, method: &str, params: &Value) -> Answer {
        let (answer, answered) = oneshot::channel();
        let request = Request { method: method.into(), params: params.clone(), answer };
        let _ = self.requests.send(request).await;
        match answered.await {
            Ok(answer) => answer,
            Err(_) => {
                // The queue closes once the exit is on record.
                self.requests.closed().await;
                Err(RpcError::internal("the component has stopped"))
            }
        }
    }
}
