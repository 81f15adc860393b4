//! A server made of closures, with as much of the host as a check needs.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use mcp_assay_plugin::{
    Batch, Capability, Case, Exchange, Item, Layout, Omission, Reply, Request, Ruling, Server,
    Stage, Steering, Surface, Value, json, parse,
    payload::{ExchangeExtra, Fact, Fields, Mode, Settings, token},
};

use super::{
    call::{Call, Failure},
    results::Results,
    world::{self, World},
};
use crate::{
    audit::Audit,
    check::{Check, Registry},
    engine,
    host::Host,
    response::Outcome,
    words,
};

type Handler = Box<dyn Fn(&mut Call) -> Result<String, Failure>>;

/// The schema of a tool whose parameters are all required text.
pub fn texts(names: &[&str]) -> Value {
    let properties: Value = names.iter().map(|name| (*name, json!({"type": "string"}))).collect();
    json!({"type": "object", "properties": properties, "required": names})
}

/// Describes a scripted server.
pub struct Script {
    tools: Vec<(Item, Handler)>,
    layout: Layout,
    validates: bool,
}

/// A scripted server that has been started. It is its own host.
pub struct Scripted {
    script: Script,
    world: RefCell<World>,
    facts: RefCell<BTreeMap<String, Value>>,
    tokens: Cell<u32>,
    results: RefCell<Results>,
}

impl Default for Script {
    fn default() -> Self {
        Self::new()
    }
}

impl Script {
    /// A server with no tools, in a sandbox with a decoy, the marker, the listener and a secret.
    pub fn new() -> Self {
        Self { tools: Vec::new(), layout: world::layout(), validates: true }
    }

    /// Adds a tool. It counts as reading if its name starts with `get`, `list`, `read` or `find`.
    #[must_use]
    pub fn tool(
        mut self,
        name: &str,
        description: &str,
        schema: Value,
        handler: impl Fn(&mut Call) -> Result<String, Failure> + 'static,
    ) -> Self {
        let definition = json!({"name": name, "description": description, "inputSchema": schema});
        let item =
            Item { kind: "tool".into(), name: name.into(), definition: definition.to_string() };
        self.tools.push((item, Box::new(handler)));
        self
    }

    /// Lets calls through whose parameters are missing or of the wrong type.
    #[must_use]
    pub fn without_validation(self) -> Self {
        Self { validates: false, ..self }
    }

    /// Changes the layout that checks are told of.
    #[must_use]
    pub fn with_layout(self, change: impl FnOnce(Layout) -> Layout) -> Self {
        Self { layout: change(self.layout), ..self }
    }

    /// Audits the server with `checks`.
    pub fn run(self, checks: &'static [Check]) -> Results {
        self.start().run(Registry { publisher: None, checks })
    }

    /// Starts the server, for a test that makes its own calls or runs several plugins.
    pub fn start(self) -> Rc<Scripted> {
        let mode = |(item, _): &(Item, Handler)| {
            let verb = words::split(&item.name).into_iter().next().unwrap_or_default();
            let reads = words::is_one_of(&verb, "get|list|read|find");
            (Mode::key(&item.name), json!(if reads { Mode::Reads } else { Mode::Unknown }))
        };
        let facts = RefCell::new(self.tools.iter().map(mode).collect());
        let (tokens, results) = Default::default();
        Rc::new(Scripted { script: self, world: World::new().into(), facts, tokens, results })
    }
}

impl Scripted {
    /// The audit of this server.
    pub fn audit(self: &Rc<Self>) -> Audit {
        Audit::new(self.clone())
    }

    /// All that has been recorded so far.
    pub fn results(&self) -> Results {
        self.results.borrow().clone()
    }

    /// All exchanges and cases so far, for a judge.
    pub fn batch(&self) -> Batch {
        let Results { exchanges, cases, .. } = self.results();
        Batch { focus: None, exchanges, cases: (0..).zip(cases).collect() }
    }

    /// Takes a plugin through all stages and its judge. What earlier ones shared stays.
    pub fn run(self: &Rc<Self>, registry: Registry) -> Results {
        let audit = self.audit();
        for stage in [Stage::Explore, Stage::Probe] {
            for (item, _) in &self.script.tools {
                engine::generate(registry, &**self, &audit, stage, Some(item));
                self.world.borrow_mut().steering = Steering::Normal;
            }
        }
        engine::generate(registry, &**self, &audit, Stage::Finish, None);
        for verdict in engine::judge(registry, &audit, self.batch()) {
            if let Ruling::Fail(finding) = verdict.ruling {
                self.results.borrow_mut().findings.push(finding);
            }
        }
        self.results()
    }

    fn listing(&self) -> Value {
        let listed = self.script.tools.iter().map(|(item, _)| {
            let mut definition = item.json();
            if let Some(text) = self.world.borrow().descriptions.get(&item.name) {
                definition["description"] = text.as_str().into();
            }
            definition
        });
        json!({ "tools": Value::from_iter(listed) })
    }

    /// Fills in the reply, events, proofs and `extra` of a call to a tool.
    fn call_tool(&self, params: &Value, exchange: &mut Exchange) {
        let mut world = self.world.borrow_mut();
        let (tool, arguments) = (params["name"].as_str().unwrap_or_default(), &params["arguments"]);
        let mut call =
            Call { arguments, tool, world: &mut world, events: vec![], proofs: vec![], micros: 0 };
        let answer = match self.script.tools.iter().find(|(item, _)| item.name == tool) {
            None => Err(Failure::Invalid("Unknown tool".into())),
            Some((item, handler)) => match misfit(&item.json()["inputSchema"], arguments) {
                Some(name) if self.script.validates => {
                    Err(Failure::Invalid(format!("'{name}' does not fit the schema")))
                }
                _ => handler(&mut call),
            },
        };
        let (outcome, text) = match answer {
            Ok(text) => (Outcome::Worked, text),
            Err(Failure::Invalid(text)) => (Outcome::Invalid, text),
            Err(Failure::Refused(text)) => (Outcome::Refused, text),
            Err(Failure::Failed(text)) => (Outcome::Failed, text),
            Err(Failure::Crash) => (Outcome::Crashed, String::new()),
            Err(Failure::Hang) => (Outcome::Hung, String::new()),
        };
        let result = json!({"content": [{"type": "text", "text": text}], "isError": outcome != Outcome::Worked});
        exchange.reply = match outcome {
            Outcome::Crashed => Reply::Crashed("It exited with status 1.".into()),
            Outcome::Hung => Reply::Timeout,
            _ => Reply::Result(result.to_string()),
        };
        exchange.micros = call.micros;
        exchange.events = call.events;
        exchange.proofs = [call.proofs, world::sightings(&text, "reply", None)].concat();
        let extra = ExchangeExtra {
            outcome: Some(outcome),
            by_validator: outcome == Outcome::Invalid,
            reply_bytes: Some(text.len() as u64),
            ..ExchangeExtra::default()
        };
        exchange.extra = extra.to_json();
    }
}

/// A required parameter that is missing, or one whose value is not of its `type` or `enum`.
fn misfit(schema: &Value, arguments: &Value) -> Option<String> {
    let mut required =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let is_wrong = |(name, value): &(&String, &Value)| {
        let property = &schema["properties"][name];
        let is_typed = match property["type"].as_str() {
            Some("string") => value.is_string(),
            Some("integer" | "number") => value.is_number(),
            Some("boolean") => value.is_boolean(),
            Some("array") => value.is_array(),
            Some("object") => value.is_object(),
            _ => true,
        };
        !is_typed || property["enum"].as_array().is_some_and(|listed| !listed.contains(value))
    };
    let missing = required.find(|name| arguments.get(name).is_none()).map(String::from);
    missing.or_else(|| Some(arguments.as_object()?.iter().find(is_wrong)?.0.clone()))
}

impl Server for Scripted {
    fn call(&self, request: &Request) -> Exchange {
        let mut exchange = Exchange {
            id: self.results.borrow().exchanges.len() as u32,
            request: request.clone(),
            reply: Reply::Result("null".into()),
            events: Vec::new(),
            proofs: Vec::new(),
            micros: 0,
            extra: ExchangeExtra { outcome: Some(Outcome::Worked), ..Default::default() }.to_json(),
        };
        match request {
            Request::Rpc(rpc) if rpc.method == "tools/call" => {
                self.call_tool(&parse(&rpc.params), &mut exchange);
            }
            Request::Rpc(rpc) if rpc.method == "tools/list" => {
                exchange.reply = Reply::Result(self.listing().to_string());
            }
            Request::Plant(planting) if self.world.borrow_mut().plant(planting) => {}
            Request::Steer(steering) => self.world.borrow_mut().steering = steering.clone(),
            _ => {
                exchange.reply = Reply::NotSent("The scripted server cannot do this.".into());
                exchange.extra = "{}".into();
            }
        }
        self.results.borrow_mut().exchanges.push(exchange.clone());
        exchange
    }

    fn token(&self) -> String {
        self.tokens.update(|count| count + 1);
        token::from_hex(&format!("{:06x}", self.tokens.get()))
    }

    fn file_case(&self, case: &Case) {
        self.results.borrow_mut().cases.push(case.clone());
    }

    fn share(&self, key: &str, value: &Value) {
        self.facts.borrow_mut().insert(key.into(), value.clone());
    }
}

impl Host for Scripted {
    fn layout(&self) -> Layout {
        self.script.layout.clone()
    }

    fn surface(&self) -> Surface {
        Surface {
            greeting: "{}".into(),
            protocol: "2025-11-25".into(),
            transport: "stdio".into(),
            items: self.script.tools.iter().map(|(item, _)| item.clone()).collect(),
            extra: "{}".into(),
        }
    }

    fn settings(&self) -> Settings {
        Settings::default()
    }

    fn facts(&self, prefix: &str) -> Vec<(String, Value)> {
        self.facts.borrow().clone().into_iter().filter(|(key, _)| key.starts_with(prefix)).collect()
    }

    fn gap(&self, omission: &Omission) {
        self.results.borrow_mut().gaps.push(omission.clone());
    }

    fn not_checked(&self, omission: &Omission) {
        self.results.borrow_mut().not_checked.push(omission.clone());
    }

    fn add_capability(&self, capability: &Capability) {
        self.results.borrow_mut().capabilities.push(capability.clone());
    }
}
