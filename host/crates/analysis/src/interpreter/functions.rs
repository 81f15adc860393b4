//! Calls, and which of them are followed.

use super::{
    Frame, Interpreter, is_among, plain,
    value::{Arguments, Closure, Kind, SPREAD, Value},
};
use crate::syntax::{Call, Collects, Function, Node};

const MAX_CALL_DEPTH: usize = 40;
/// How often a function is followed for one tool.
const TOOL_CALLS: u32 = 48;
/// How often the survey follows a function, and one that may be registering tools.
const SURVEY_CALLS: u32 = 3;
const REGISTERING_CALLS: u32 = 1_000;
/// The survey's steps for a function that nothing calls, for a repeated call, and for all of those.
const FUNCTION_STEPS: u64 = 1_000_000;
const REPEAT_STEPS: u64 = 5_000;
const ALL_REPEAT_STEPS: u64 = 1_000_000;
/// What a server does on the side. It would give every tool the same false answers.
const REPORTERS: &str =
    "logger log console telemetry analytics tracker usagetracker sentry capture";

/// How a function has been used.
#[derive(Default)]
pub struct Usage<'a> {
    calls: u32,
    /// The run that `calls` counts for; 0 for the survey.
    run: usize,
    is_active: bool,
    is_surveyed: bool,
    /// What it last gave for no arguments.
    result: Option<Value<'a>>,
}

/// A call with its arguments worked out.
pub struct Site<'a> {
    pub call: &'a Call,
    /// The name of the function or method.
    pub name: &'a str,
    pub arguments: Arguments<'a>,
}

impl<'a> Site<'a> {
    /// What the method is called on.
    pub fn receiver(&self) -> &'a Node {
        if let Node::Member(receiver, _) = &self.call.callee { receiver } else { &Node::Unknown }
    }
}

fn address(function: &Function) -> usize {
    std::ptr::from_ref(function).addr()
}

impl<'a> Interpreter<'a> {
    pub fn new_closure(&mut self, function: &'a Function, owner: Option<usize>) -> usize {
        let (scope, file, id) = (self.frame.scope, self.frame.file, self.closures.len());
        self.closures.push(Closure { function, scope, file, owner });
        if self.run.is_none() {
            self.unsurveyed.push_back(id);
            for decorator in &function.decorators {
                self.decorate(decorator, id);
                let decorator = self.evaluate(decorator);
                self.call_value(decorator, &Arguments::of([Value::Function(id, None)]));
            }
        }
        id
    }

    pub fn survey_function(&mut self, closure: usize) {
        let function = self.closures[closure].function;
        if !self.usage.entry(address(function)).or_default().is_surveyed {
            let unknown = Arguments::of(vec![Value::Unknown; function.parameters.len()]);
            self.enter(closure, None, &unknown, self.limit.min(self.steps + FUNCTION_STEPS));
        }
    }

    pub fn call(&mut self, call: &'a Call) -> Value<'a> {
        let (target, is_method) = match &call.callee {
            Node::Member(receiver, _) => (self.evaluate(receiver), true),
            callee => (self.evaluate(callee), false),
        };
        let site = Site { call, name: call.callee.last_name(), arguments: self.arguments(call) };
        if self.run.is_none() {
            self.note_registration(&site);
        } else if self.is_report(&site) {
            return Value::Unknown;
        }
        if let Some(value) = self.compiler_helper(&site) {
            return value;
        }
        self.for_each(target, |this, target| {
            if is_method { this.call_method(target, &site) } else { this.apply(target, &site) }
        })
    }

    fn is_report(&self, site: &Site<'a>) -> bool {
        let owner = Some(site.receiver().last_name()).filter(|it| !it.is_empty());
        let arguments = site.arguments.all();
        is_among(&plain(owner.unwrap_or(site.name)), REPORTERS)
            && !self.leads(site.arguments.at(0))
            && !arguments.iter().any(|it| matches!(it, Value::Function(..)))
    }

    pub fn arguments(&mut self, call: &'a Call) -> Arguments<'a> {
        let mut arguments = Arguments::of(self.values(&call.arguments));
        for (name, value) in &call.keywords {
            match (name, self.evaluate(value)) {
                (Some(name), value) => arguments.keywords.push((name, value)),
                (None, Value::Object(object)) => {
                    arguments.spread = self.spread_of(object);
                    arguments.keywords.extend(self.entries(object));
                }
                (None, value) => arguments.spread = value.data().first().copied(),
            }
        }
        arguments
    }

    fn spread_of(&self, object: usize) -> Option<usize> {
        self.lookup(object, SPREAD)?.data().first().copied()
    }

    fn call_method(&mut self, receiver: Value<'a>, site: &Site<'a>) -> Value<'a> {
        if let Some(value) =
            self.zod_call(receiver, site).or_else(|| self.model_call(receiver, site))
        {
            return value;
        }
        let is_own = |object: usize| {
            matches!(self.objects[object].kind, Kind::Module(_))
                || self.holder(object, site.name).is_some()
        };
        match receiver {
            Value::Object(object) if is_own(object) => {
                let method = match (site.receiver(), self.member(receiver, site.name)) {
                    (Node::Super, Value::Function(closure, _)) => {
                        Value::Function(closure, self.this())
                    }
                    (_, method) => method,
                };
                self.for_each(method, |this, method| this.apply(method, site))
            }
            Value::Function(..) if site.name == "bind" => receiver,
            Value::Function(..) if matches!(site.name, "call" | "apply") => {
                let rest = match site.name {
                    "call" => site.arguments.positional.iter().skip(1).copied().collect(),
                    _ => self.items(site.arguments.at(1)),
                };
                self.call_value(receiver, &Arguments::of(rest))
            }
            Value::External(path) if !path.contains('(') => {
                let function = self.member(receiver, site.name);
                let known = self.test_call(receiver, site);
                known.unwrap_or_else(|| self.apply(function, site))
            }
            _ => self
                .test_call(receiver, site)
                .or_else(|| self.collection_call(receiver, site))
                .unwrap_or_else(|| self.unknown_method(receiver, site)),
        }
    }

    pub fn apply(&mut self, callee: Value<'a>, site: &Site<'a>) -> Value<'a> {
        match callee {
            Value::Object(class) if matches!(site.call.callee, Node::Super) => {
                let this = self.this().unwrap_or(class);
                self.construct(class, this, &site.arguments);
                Value::Null
            }
            Value::Function(..) | Value::Object(_) => self.call_value(callee, &site.arguments),
            Value::External(path) => self.external_call(path, site),
            _ => self.unknown_method(Value::Unknown, site),
        }
    }

    /// Calls what is one of the package's own functions or classes.
    pub fn call_value(&mut self, callee: Value<'a>, arguments: &Arguments<'a>) -> Value<'a> {
        self.for_each(callee, |this, callee| match callee {
            Value::Function(closure, receiver) => this.invoke(closure, receiver, arguments),
            Value::Object(class) => this.instantiate(class, arguments),
            _ => Value::Unknown,
        })
    }

    pub fn invoke(
        &mut self,
        closure: usize,
        this: Option<usize>,
        given: &Arguments<'a>,
    ) -> Value<'a> {
        let function = self.closures[closure].function;
        let run = self.run.as_ref().map_or(0, |run| run.input);
        let allowed = match run {
            0 if self.may_register(function, given) => REGISTERING_CALLS,
            0 => SURVEY_CALLS,
            _ => TOOL_CALLS,
        };
        let usage = self.usage.entry(address(function)).or_default();
        if std::mem::replace(&mut usage.run, run) != run {
            usage.calls = 0;
        }
        usage.calls += 1;
        if usage.is_active || usage.calls > allowed || self.calls >= MAX_CALL_DEPTH {
            return usage.result.unwrap_or_else(|| self.derive(&given.all()));
        }
        // One callee, such as a bundled library, must leave steps for the code after it.
        let left = self.limit.saturating_sub(self.steps);
        let steps = match run {
            0 if usage.calls == 1 => left,
            0 => left.min(REPEAT_STEPS),
            _ => left - left / 4,
        };
        let (is_repeat, before) = (run == 0 && usage.calls > 1, (self.steps, self.repeated_steps));
        let result =
            self.in_table_arm(closure, |it| it.enter(closure, this, given, before.0 + steps));
        if is_repeat {
            self.repeated_steps = before.1 + self.steps - before.0;
        }
        result
    }

    fn may_register(&self, function: &Function, arguments: &Arguments<'a>) -> bool {
        let all = arguments.all();
        let is_possible = matches!(&*function.name, "constructor" | "__init__")
            || function.is_getter
            || matches!(all[..], [Value::Text(_), ..]);
        is_possible && self.repeated_steps < ALL_REPEAT_STEPS
            || all.iter().any(|it| {
                matches!(it, Value::Function(..) | Value::Schema(_))
                    || self.tool_name(*it).is_some()
            })
    }

    pub fn enter(
        &mut self,
        id: usize,
        this: Option<usize>,
        arguments: &Arguments<'a>,
        limit: u64,
    ) -> Value<'a> {
        let Closure { function, scope, file, .. } = self.closures[id];
        let frame = Frame::new(file, self.new_object(Some(scope)), self.new_region());
        let frame = Frame { closure: Some(id), result_outcome: self.frame.outcome, ..frame };
        let outer = std::mem::replace(&mut self.frame, frame);
        let outer_limit = std::mem::replace(&mut self.limit, limit);
        self.calls += 1;
        // This may call the function itself, if it is a constructor.
        let own = self.bind_receiver(id, this);
        self.usage.entry(address(function)).or_default().is_active = true;

        self.bind_parameters(function, own, arguments);
        self.evaluate(&function.body);

        let is_cut = self.steps > std::mem::replace(&mut self.limit, outer_limit);
        let result = std::mem::replace(&mut self.frame, outer).result;
        let result = if is_cut { self.join([result, Value::Unknown]) } else { result };
        self.calls -= 1;
        let usage = self.usage.entry(address(function)).or_default();
        usage.is_active = false;
        usage.is_surveyed |= !is_cut;
        usage.result = function.parameters.is_empty().then_some(result);
        result
    }

    /// `own` is what Python passes as the first argument of a method.
    fn bind_parameters(
        &mut self,
        function: &'a Function,
        own: Option<usize>,
        given: &Arguments<'a>,
    ) {
        // TypeScript passes an async function's arguments on in this way, for old runtimes.
        if let Node::Block(body) = &function.body
            && let [Node::Return(call, _)] = &body[..]
            && call.last_name() == "__awaiter"
        {
            let all = self.list_of(given.positional.clone());
            self.define(self.frame.scope, "arguments", all);
        }
        let mut positional = own.map(Value::Object).into_iter().chain(given.positional.clone());
        for parameter in &function.parameters {
            let value = match parameter.collects {
                Collects::Arguments => self.list_of(positional.by_ref().collect()),
                Collects::Keywords => match given.spread {
                    Some(data) => Value::Data(data),
                    None => self.object_of(given.keywords.clone()),
                },
                Collects::Nothing => {
                    match (positional.next().or(given.keyword(&parameter.name)), given.spread) {
                        (Some(value), _) if value != Value::Null => value,
                        (None, Some(data)) if self.may_have(data, &parameter.name) => {
                            self.data_field(data, &parameter.name)
                        }
                        _ => parameter.default.as_ref().map_or(Value::Null, |it| self.evaluate(it)),
                    }
                }
            };
            self.define(self.frame.scope, &parameter.name, value);
        }
    }
}
