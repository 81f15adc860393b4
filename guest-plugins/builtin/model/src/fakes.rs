//! A model and a server for unit tests.

use std::cell::{Cell, RefCell};

use mcp_assay_plugin::{
    Case, Exchange, Item, Layout, Omission, Reply, Request, Server, Value, json, model::Prompt,
    parse,
};

use crate::oracle::{Answer, Oracle};

/// Gives its answers in order, and panics if it is asked for more.
pub struct Script {
    answers: RefCell<Vec<Answer>>,
    asked: RefCell<Vec<Value>>,
    gaps: RefCell<Vec<String>>,
}

impl Script {
    pub fn new(answers: Vec<Answer>) -> Self {
        Self { answers: answers.into(), asked: RefCell::default(), gaps: RefCell::default() }
    }

    pub fn asked(&self) -> Vec<Value> {
        self.asked.borrow().clone()
    }

    pub fn gaps(&self) -> Vec<String> {
        self.gaps.borrow().clone()
    }
}

impl Oracle for Script {
    fn ask_all(&self, prompts: &[Prompt]) -> Vec<Answer> {
        self.asked.borrow_mut().extend(prompts.iter().map(|prompt| parse(&prompt.user)));
        self.answers.borrow_mut().drain(..prompts.len()).collect()
    }

    fn report(&self, gap: &Omission) {
        self.gaps.borrow_mut().push(format!("{}: {}", gap.kind, gap.reason));
    }
}

/// Answers each call with its arguments.
#[derive(Default)]
pub struct Echo {
    calls: Cell<u32>,
    pub cases: RefCell<Vec<Case>>,
}

impl Server for Echo {
    fn call(&self, request: &Request) -> Exchange {
        let Request::Rpc(rpc) = request else { panic!("only tools are called") };
        let params = parse(&rpc.params);
        let id = self.calls.replace(self.calls.get() + 1);
        exchange(id, params["name"].as_str().unwrap(), &params["arguments"])
    }

    fn token(&self) -> String {
        "token".into()
    }

    fn file_case(&self, case: &Case) {
        self.cases.borrow_mut().push(case.clone());
    }

    fn share(&self, _key: &str, _value: &Value) {}
}

pub fn exchange(id: u32, tool: &str, arguments: &Value) -> Exchange {
    let result = json!({"content": [{"type": "text", "text": arguments.to_string()}]});
    Exchange {
        id,
        request: Request::rpc("tools/call", &json!({"name": tool, "arguments": arguments})),
        reply: Reply::Result(result.to_string()),
        events: Vec::new(),
        proofs: Vec::new(),
        micros: 0,
        extra: "{}".into(),
    }
}

pub fn tool(name: &str) -> Item {
    let definition = json!({"inputSchema": {"properties": {"text": {}}}});
    Item { kind: "tool".into(), name: name.into(), definition: definition.to_string() }
}

pub fn layout() -> Layout {
    Layout {
        engine: "wasmtime".into(),
        live: false,
        command: Vec::new(),
        env: Vec::new(),
        folders: Vec::new(),
        workdir: "/".into(),
        home: "/home".into(),
        decoys: Vec::new(),
        marker: Some("/bin/marker".into()),
        drop_folder: None,
        listener: None,
        extra: "{}".into(),
    }
}
