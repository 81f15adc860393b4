//! Calls, and which of them are followed.

use super::{
    Frame, Tracer,
    marks::{Kind, Marks},
    value::{Shape, Value},
};
use crate::{
    syntax::{Call, Collects, Function, Node},
    words::is_among,
};

const MAX_CALL_DEPTH: u32 = 36;
/// What one function may cost again from one starting point: as a rule, and for sensitive data.
const REPEAT_STEPS: u64 = 20_000;
const SENSITIVE_STEPS: u64 = 30_000;

#[derive(Clone, Copy)]
pub struct Closure<'a> {
    pub function: &'a Function,
    pub scope: usize,
    pub file: usize,
    /// The class of a method.
    pub owner: Option<usize>,
    /// The tool that it is kept under in a table.
    pub tool: Option<&'a str>,
    is_active: bool,
    /// The steps that it has cost since the start numbered `root`.
    spent: u64,
    root: u32,
    /// What it last gave for no arguments.
    result: Option<Value<'a>>,
}

#[derive(Clone, Default)]
pub struct Arguments<'a> {
    pub positional: Vec<Value<'a>>,
    pub keywords: Vec<(&'a str, Value<'a>)>,
    /// The marks of what was spread into keywords, as by `f(**arguments)`.
    pub spread: Marks<'a>,
    /// Whether the callee's `yield` stands for `await`.
    pub is_awaited: bool,
}

/// A call with its arguments worked out.
pub struct Site<'a> {
    pub call: &'a Call,
    /// The name of the function or method.
    pub name: &'a str,
    /// What a method is called on.
    pub receiver: Value<'a>,
    pub arguments: Arguments<'a>,
}

impl<'a> Arguments<'a> {
    pub fn of(positional: impl Into<Vec<Value<'a>>>) -> Self {
        Self { positional: positional.into(), ..Self::default() }
    }

    pub fn at(&self, position: usize) -> Value<'a> {
        self.positional.get(position).copied().unwrap_or(Value::of(Shape::Null))
    }

    pub fn keyword(&self, name: &str) -> Option<Value<'a>> {
        self.keywords.iter().find(|(key, _)| *key == name).map(|(_, value)| *value)
    }

    pub fn all(&self) -> Vec<Value<'a>> {
        let spread = (!self.spread.is_empty()).then_some(Value::unknown(self.spread));
        self.positional
            .iter()
            .copied()
            .chain(self.keywords.iter().map(|it| it.1))
            .chain(spread)
            .collect()
    }

    pub fn first(&self) -> Value<'a> {
        self.positional
            .first()
            .or(self.keywords.first().map(|it| &it.1))
            .copied()
            .unwrap_or(Value::of(Shape::Null))
    }
}

impl<'a> Tracer<'a> {
    pub fn function(&mut self, function: &'a Function, owner: Option<usize>) -> Value<'a> {
        let (scope, file, id) = (self.frame.scope, self.frame.file, self.closures.len());
        let (tool, is_active, spent, root, result) = Default::default();
        self.closures.push(Closure {
            function,
            scope,
            file,
            owner,
            tool,
            is_active,
            spent,
            root,
            result,
        });
        if !self.was_entered(id) {
            self.unsurveyed.push_back(id);
            // `Annotated[str, Field(description=…)]`
            let annotations = function.parameters.iter().filter_map(|it| it.annotation.as_ref());
            annotations.for_each(|it| _ = self.evaluate(it));
        }
        let plain = Value::of(Shape::Function(id, None));
        let decorated =
            function.decorators.iter().rev().fold(plain, |inner, it| self.decorate(it, id, inner));
        // A wrapper would not be given `self`.
        if owner.is_some() { plain } else { decorated }
    }

    pub fn was_entered(&self, closure: usize) -> bool {
        self.entered.contains(&std::ptr::from_ref(self.closures[closure].function).addr())
    }

    pub fn call(&mut self, call: &'a Call) -> Value<'a> {
        let (target, is_method) = match &call.callee {
            Node::Member(receiver, _) => (self.evaluate(receiver), true),
            callee => (self.evaluate(callee), false),
        };
        let arguments = self.arguments(call);
        let receiver = if is_method { target } else { Value::default() };
        let site = Site { call, name: call.callee.last_name(), receiver, arguments };
        self.at = call.offset;
        self.note_check(&site);
        let is_registration = self.note_registration(&site);
        if let Some(value) = self.compiler_helper(&site) {
            return value;
        }
        let is_own = |this: &Self, shape: &Shape| match *shape {
            Shape::Object(object) if is_method => {
                this.objects[object].package.is_some() || this.holder(object, site.name).is_some()
            }
            other => matches!(other, Shape::Object(_) | Shape::Function(..) | Shape::External(_)),
        };
        let (own, data): (Vec<Shape>, Vec<Shape>) =
            target.shapes().iter().partition(|it| is_own(self, it));
        let mut results = Vec::new();
        for shape in own {
            self.at = call.offset;
            let target = Value { shape, ..target };
            if !is_registration || !matches!(shape, Shape::External(_)) {
                results.push(if is_method {
                    self.call_method(target, &site)
                } else {
                    self.apply(target, &site)
                });
            }
        }
        if !data.is_empty() && !is_registration {
            self.at = call.offset;
            let data = self.join(data.into_iter().map(Value::of));
            let site = Site { receiver: Value { marks: target.marks, ..data }, ..site };
            results.push(if is_method { self.data_method(&site) } else { self.opaque("", &site) });
        }
        self.at = call.offset;
        if let [only] = results[..] { only } else { self.join(results) }
    }

    pub fn arguments(&mut self, call: &'a Call) -> Arguments<'a> {
        let mut arguments = Arguments::of(self.values(&call.arguments));
        for (name, node) in &call.keywords {
            let value = self.evaluate(node);
            match (name, value.shape) {
                (Some(name), _) => {
                    self.at = node.text().map_or(call.offset, |it| it.1);
                    self.note_keyword(&arguments, name, value);
                    arguments.keywords.push((name, value));
                }
                (None, Shape::Object(object)) => {
                    arguments.keywords.extend(self.entries(object));
                    arguments.spread = self.deep(&self.objects[object].items.clone());
                }
                (None, _) => arguments.spread = self.deep(&[value]),
            }
        }
        arguments
    }

    fn call_method(&mut self, receiver: Value<'a>, site: &Site<'a>) -> Value<'a> {
        let arguments = &site.arguments;
        match (receiver.shape, site.name) {
            (Shape::Function(..) | Shape::External(_), "bind") if !self.is_python() => receiver,
            (Shape::Function(..) | Shape::External(_), "call" | "apply") if !self.is_python() => {
                let rest = match site.name {
                    "call" => arguments.positional.iter().skip(1).copied().collect(),
                    _ => self.items(arguments.at(1)),
                };
                self.apply(receiver, &Site { arguments: Arguments::of(rest), ..*site })
            }
            (Shape::Function(..), "constructor") => self.run_code(arguments.at(0)),
            (Shape::Function(..), _) => self.opaque("", site),
            (
                Shape::External("globalThis" | "global" | "window" | "builtins" | "__builtins__"),
                name,
            ) => self.library(name, site),
            (Shape::External(path), name) => {
                let path = self.intern(&format!("{path}.{name}"));
                self.library(path, site)
            }
            _ => {
                let mut method = self.member(receiver, site.name);
                if let (Node::Super, Shape::Function(closure, _)) =
                    (site.call.callee.receiver(), method.shape)
                {
                    method.shape = Shape::Function(closure, self.this());
                }
                self.for_each(method, |this, method| this.apply(method, site))
            }
        }
    }

    fn apply(&mut self, callee: Value<'a>, site: &Site<'a>) -> Value<'a> {
        match callee.shape {
            Shape::Object(class) if matches!(site.call.callee, Node::Super) => {
                self.construct(class, self.this().unwrap_or(class), &site.arguments);
                Value::default()
            }
            Shape::Function(..) | Shape::Object(_) => self.call_value(callee, &site.arguments),
            Shape::External(path) => {
                let site = Site {
                    receiver: Value::unknown(callee.marks),
                    arguments: site.arguments.clone(),
                    ..*site
                };
                self.library(path, &site)
            }
            _ => self.opaque("", site),
        }
    }

    /// Calls what is one of the package's own functions or classes.
    pub fn call_value(&mut self, callee: Value<'a>, arguments: &Arguments<'a>) -> Value<'a> {
        self.for_each(callee, |this, callee| match callee.shape {
            Shape::Function(closure, receiver) => this.invoke(closure, receiver, arguments),
            Shape::Object(class) => this.instantiate(class, arguments),
            _ => this.derive(&arguments.all()),
        })
    }

    /// A function is entered once for nothing, and again while there are steps for it.
    pub fn invoke(&mut self, id: usize, this: Option<usize>, given: &Arguments<'a>) -> Value<'a> {
        let closure = &mut self.closures[id];
        if std::mem::replace(&mut closure.root, self.root) != self.root {
            closure.spent = 0;
        }
        let Closure { function, is_active, spent, result, .. } = *closure;
        let (all, is_repeat) = (given.all(), self.was_entered(id));
        let result = result.filter(|_| all.is_empty());
        let is_affordable = self.repeated < self.allowed && spent < REPEAT_STEPS;
        let is_wanted = !is_repeat
            || is_affordable && (result.is_none() || spent < REPEAT_STEPS / 20)
            || spent < SENSITIVE_STEPS
                && self.repeated < self.allowed + SENSITIVE_STEPS
                && self.deep(&all).iter().any(|it| it.kind.is_sensitive());
        if is_active || !is_wanted || self.calls >= MAX_CALL_DEPTH {
            let marks = self.deep(&all);
            self.settle(marks, Kind::Network);
            return result.unwrap_or(Value::unknown(
                self.only(marks, |kind| kind.is_input() || kind == Kind::Content),
            ));
        }
        self.entered.insert(std::ptr::from_ref(function).addr());
        // One callee must leave steps for the code after it.
        let (before, kept) = (self.repeated, self.allowed.saturating_sub(self.repeated) / 4);
        self.allowed -= kept;
        self.closures[id].is_active = true;
        let result = self.enter(id, this, given, is_repeat);
        self.allowed += kept;
        let closure = &mut self.closures[id];
        (closure.is_active, closure.spent) = (false, spent + self.repeated - before);
        closure.result = Some(result).filter(|_| all.is_empty());
        result
    }

    fn enter(
        &mut self,
        id: usize,
        this: Option<usize>,
        given: &Arguments<'a>,
        is_repeat: bool,
    ) -> Value<'a> {
        let Closure { function, scope, file, tool, .. } = self.closures[id];
        let (outer, at) = (self.frame, self.at);
        self.calls += 1;
        self.frame = Frame {
            file,
            scope,
            region: self.new_region(),
            result: Value::of(Shape::Null),
            is_repeat,
            is_in_catch: false,
            is_awaiter: given.is_awaited,
            tool: outer.tool.or(tool),
            guards: self.only(outer.guards, |kind| kind != Kind::Sign),
            ..outer
        };
        self.in_scope(|it| {
            it.frame.function_scope = it.frame.scope;
            let own = it.bind_receiver(id, this);
            it.bind_parameters(function, own, given);
            it.evaluate(&function.body)
        });
        self.calls -= 1;
        self.at = at;
        std::mem::replace(&mut self.frame, outer).result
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
            && is_among(call.last_name(), "__awaiter __async apply")
        {
            let all = self.list_of(given.positional.clone());
            self.define(self.frame.scope, "arguments", all);
        }
        let own = own.map(|it| Value::of(Shape::Object(it)));
        let mut positional = own.into_iter().chain(given.positional.iter().copied());
        for parameter in &function.parameters {
            let mut value = match parameter.collects {
                Collects::Arguments => self.list_of(positional.by_ref().collect()),
                Collects::Keywords => {
                    let is_taken =
                        |key: &str| function.parameters.iter().any(|it| *it.name == *key);
                    let rest = given.keywords.iter().copied().filter(|(key, _)| !is_taken(key));
                    Value { marks: given.spread, ..self.object_of(rest.collect()) }
                }
                Collects::Nothing => match positional.next().or(given.keyword(&parameter.name)) {
                    Some(value) if value.shape != Shape::Null => value,
                    _ => {
                        let default = parameter.default.as_ref().map(|it| self.evaluate(it));
                        let spread = (!given.spread.is_empty())
                            .then(|| self.part(given.spread, &parameter.name));
                        self.join(default.into_iter().chain(spread))
                    }
                },
            };
            // A page that the package's own code has worked on is no longer as it came.
            value.marks = self.only(value.marks, |kind| kind != Kind::Page);
            self.define(self.frame.scope, &parameter.name, value);
        }
    }
}
