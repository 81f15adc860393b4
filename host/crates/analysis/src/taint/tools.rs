//! Finds each tool's handler and description, however it is registered.

use super::{
    Tracer,
    calls::{Arguments, Closure, Site},
    marks::Kind,
    value::{Shape, Value},
};
use crate::{
    syntax::{Class, Collects, Node},
    words::{is_among, mentions},
};

/// The names of a handler in the object or class that defines a tool.
const HANDLERS: &str = "handler execute handle run_tool run invoke callback call cb fn func _run";
const REGISTERS: &str = "tool registerTool addTool add_tool defineTool from_function resource registerResource \
                         prompt registerPrompt addPrompt add_prompt call_tool";
/// Types that leave no room for free text.
const HARMLESS: &str = "int float bool Literal Context";
const MAX_HANDLERS: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub struct Handler<'a> {
    /// What is called, with any wrappers, and the function that names the parameters.
    callee: Shape<'a>,
    closure: usize,
    tool: Option<&'a str>,
    /// Whether it gets each whole request, or a name and arguments.
    takes_all: bool,
}

fn closure_of(value: Value) -> Option<usize> {
    value
        .shapes()
        .iter()
        .find_map(|it| if let Shape::Function(id, _) = it { Some(*id) } else { None })
}

fn is_name(text: &&str) -> bool {
    (1..=128).contains(&text.len()) && !text.contains(' ')
}

impl<'a> Tracer<'a> {
    fn add_handler(&mut self, handler: Handler<'a>) {
        let function = self.closures[handler.closure].function;
        let is_known = |it: &Handler| {
            it.tool == handler.tool && std::ptr::eq(self.closures[it.closure].function, function)
        };
        self.steps += self.handlers.len() as u64 / 64;
        if self.handlers.len() < MAX_HANDLERS && !self.handlers.iter().any(is_known) {
            self.handlers.push(handler);
        }
    }

    /// Returns whether the call hands a handler to a framework.
    pub fn note_registration(&mut self, site: &Site<'a>) -> bool {
        let (name, arguments) = (site.name, &site.arguments);
        if name == "describe" {
            self.at = site.call.arguments.first().and_then(Node::text).map_or(self.at, |it| it.1);
            self.describe(None, arguments.at(0), false);
        }
        let handler = arguments.all().into_iter().rev().find(|it| it.is_function());
        match (&site.call.callee, handler.and_then(closure_of).zip(handler)) {
            // A decorator that is applied by hand.
            (Node::Call(decorator), Some((closure, handler))) if is_among(name, REGISTERS) => {
                let arguments = self.arguments(decorator);
                self.register(name, &arguments, Some((closure, handler)))
            }
            (_, Some((closure, handler))) if name == "setRequestHandler" => {
                self.add_handler(Handler {
                    callee: handler.shape,
                    closure,
                    tool: None,
                    takes_all: true,
                });
                true
            }
            (_, handler) => self.register(name, arguments, handler),
        }
    }

    fn register(
        &mut self,
        callee: &str,
        arguments: &Arguments<'a>,
        handler: Option<(usize, Value<'a>)>,
    ) -> bool {
        let first = arguments.at(0);
        let given = arguments.keyword("name").or(self.field(first, "name")).unwrap_or(first);
        let (given, is_sure) = (given.known().filter(is_name), is_among(callee, REGISTERS));
        let may_be =
            given.is_some() && handler.is_some() && mentions(callee, &["tool", "register"]);
        if !is_sure && !may_be {
            return false;
        }
        let function = handler.map(|(closure, _)| self.closures[closure]);
        let own =
            function.filter(|it| self.files[it.file].is_python()).map(|it| &*it.function.name);
        let (takes_all, tool) = (callee == "call_tool", given.or(own).filter(is_name));
        let tool = tool.filter(|_| !takes_all);
        let texts = arguments
            .positional
            .iter()
            .skip(1)
            .take(2)
            .copied()
            .chain(arguments.keyword("description"));
        for text in
            texts.chain(self.field(arguments.at(1), "description")).filter(|_| tool.is_some())
        {
            self.describe(tool, text, false);
        }
        let Some((closure, handler)) = handler else { return false };
        if let Some((text, offset)) = self.docstring(closure) {
            let outer = (self.frame.file, self.at);
            (self.frame.file, self.at) = (self.closures[closure].file, offset);
            self.describe(tool, Value::text(text), false);
            (self.frame.file, self.at) = outer;
        }
        if is_sure || mentions(callee, &["tool"]) {
            self.add_handler(Handler { callee: handler.shape, closure, tool, takes_all });
        }
        is_sure
    }

    /// Applies a decorator to `inner`, which is `closure` or a wrapper of it.
    pub fn decorate(&mut self, decorator: &'a Node, closure: usize, inner: Value<'a>) -> Value<'a> {
        let name = decorator.last_name();
        if is_among(name, REGISTERS) || mentions(name, &["tool"]) {
            let arguments = if let Node::Call(call) = decorator {
                self.arguments(call)
            } else {
                Arguments::default()
            };
            self.register(
                if is_among(name, REGISTERS) { name } else { "tool" },
                &arguments,
                Some((closure, inner)),
            );
        }
        let decorator = self.evaluate(decorator);
        let wrapper =
            decorator.is_function().then(|| self.call_value(decorator, &Arguments::of([inner])));
        wrapper.filter(|it| it.is_function()).unwrap_or(inner)
    }

    fn docstring(&self, closure: usize) -> Option<(&'a str, u32)> {
        let Closure { function, file, .. } = self.closures[closure];
        let Node::Block(body) = &function.body else { return None };
        body.first().filter(|_| self.files[file].is_python())?.text()
    }

    pub fn attribute(&self, closure: usize, key: &str) -> Option<&'a str> {
        match key {
            "__name__" | "name" => Some(&self.closures[closure].function.name),
            "__doc__" => self.docstring(closure).map(|(text, _)| text),
            _ => None,
        }
    }

    /// An object with a name and a handler defines a tool.
    pub fn note_definition(&mut self, object: Value<'a>) {
        let Some(tool) = self.field(object, "name").and_then(Value::known).filter(is_name) else {
            return;
        };
        let key =
            HANDLERS.split(' ').find(|key| self.field(object, key).is_some_and(Value::is_function));
        let handler = key.map(|key| self.member(object, key));
        if let Some((closure, handler)) = handler.and_then(closure_of).zip(handler) {
            self.add_handler(Handler {
                callee: handler.shape,
                closure,
                tool: Some(tool),
                takes_all: false,
            });
        }
    }

    pub fn note_tool_class(&mut self, class: &'a Class, value: Value<'a>) {
        self.note_definition(value);
        if class.bases.iter().any(|it| mentions(it.last_name(), &["tool", "basemodel"]))
            && let Some((text, offset)) = class.rest.iter().find_map(Node::text)
        {
            self.at = offset;
            self.describe(
                self.field(value, "name").and_then(Value::known),
                Value::text(text),
                false,
            );
        }
    }

    /// Notes that `value` is given to the variable `key`, or to that field of `object`.
    pub fn note_field(&mut self, object: Value<'a>, key: &'a str, value: Value<'a>) {
        if !matches!(value.shape, Shape::Text(_) | Shape::Either(_) | Shape::Object(_)) {
            return;
        }
        if mentions(key, &["description", "instructions", "__doc__"]) {
            let own = closure_of(object).and_then(|it| self.attribute(it, "name"));
            let tool = self.field(object, "name").and_then(Value::known).or(own).filter(is_name);
            self.describe(tool, value, false);
        }
        if let ("properties", Shape::Object(schema)) = (key, value.shape) {
            self.entries(schema).into_iter().for_each(|(name, _)| self.note_parameter(name));
        }
        self.note_copy(key, value);
    }

    pub fn note_keyword(&mut self, before: &Arguments<'a>, key: &'a str, value: Value<'a>) {
        let named = before.keyword("name").filter(|_| key == "description");
        let object = named.map(|name| self.object_of(vec![("name", name)]));
        self.note_field(object.unwrap_or_default(), key, value);
    }

    /// Notes a field of a zod schema.
    pub fn note_schema(&mut self, key: Value<'a>, mut schema: &Node) {
        while let Node::Call(_) = schema.receiver() {
            schema = schema.receiver();
        }
        if let Some(key) =
            key.known().filter(|_| is_among(schema.receiver().last_name(), "z zod z2"))
        {
            self.note_parameter(key);
            let is_harmless = is_among(schema.last_name(), "number boolean enum literal");
            *self.harmless.entry((self.frame.file, key)).or_insert(true) &= is_harmless;
        }
    }

    pub fn run_handler(&mut self, Handler { callee, closure, tool, takes_all }: Handler<'a>) {
        let file = self.closures[closure].file;
        (self.frame.file, self.frame.tool, self.frame.base) = (file, tool, 1);
        let input = self.marked(Kind::Input, "");
        let arguments = match (self.files[file].is_python(), takes_all) {
            (true, true) => Arguments::of([self.marked(Kind::ToolName, ""), input]),
            (true, false) => self.stand_ins(closure, Kind::Input),
            (false, true) => Arguments::default(),
            (false, false) => Arguments::of([input]),
        };
        let result = self.call_value(Value::of(callee), &arguments);
        // A wrapper may have called it in a way that was not followed.
        let result =
            if self.was_entered(closure) { result } else { self.invoke(closure, None, &arguments) };
        let marks = self.deep(&[result]);
        self.settle(marks, Kind::Network);
    }

    /// A value of `kind` for each parameter of a function that can hold text.
    pub fn stand_ins(&mut self, closure: usize, kind: Kind) -> Arguments<'a> {
        let Closure { function, owner, file, .. } = self.closures[closure];
        let is_python = self.files[file].is_python();
        let mut arguments = Arguments::default();
        for parameter in function.parameters.iter().filter(|it| it.collects == Collects::Nothing) {
            let (name, mut annotation) = (&*parameter.name, parameter.annotation.as_ref());
            while let Some(Node::Or(parts) | Node::Index(parts)) = annotation {
                annotation = Some(&parts[0]);
            }
            if kind == Kind::Input {
                self.note_parameter(name);
            }
            let value = match name {
                "self" | "cls" if owner.is_some() && is_python => continue,
                "arguments"
                    if is_python && mentions(&function.name, &["tool", "call", "handle"]) =>
                {
                    self.marked(Kind::Input, "")
                }
                _ if annotation.is_some_and(|it| is_among(it.last_name(), HARMLESS)) => {
                    Value::default()
                }
                _ => self.marked(kind, name),
            };
            let default =
                parameter.default.as_ref().and_then(Node::text).map(|(it, _)| Value::text(it));
            arguments.keywords.push((name, self.join([value].into_iter().chain(default))));
        }
        arguments
    }
}
