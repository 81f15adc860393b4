//! The value of each kind of node.

use mcp_assay_types::payload::When;

use super::{
    MAX_STEPS, Tracer,
    calls::Arguments,
    marks::{Kind, has},
    value::{Object, Shape, Value},
};
use crate::{
    modules::joined,
    syntax::{Binding, ITEM, Node},
};

const MAX_DEPTH: usize = 6_000;
const MAX_PATH: usize = 120;

impl<'a> Tracer<'a> {
    pub fn evaluate(&mut self, node: &'a Node) -> Value<'a> {
        self.spend(1);
        if self.steps > MAX_STEPS || self.depth > MAX_DEPTH {
            self.report.is_cut = true;
            return Value::default();
        }
        self.depth += 1;
        let value = self.value_of(node);
        self.depth -= 1;
        value
    }

    fn value_of(&mut self, node: &'a Node) -> Value<'a> {
        match node {
            Node::Unknown | Node::Continue => Value::default(),
            Node::Null => Value::of(Shape::Null),
            Node::Bool(value) => Value::of(Shape::Bool(*value)),
            Node::Number(number) => Value::of(Shape::Number(*number)),
            Node::Text(text, offset) => {
                self.at = *offset;
                Value::text(text)
            }
            Node::Regex(pattern) => Value::text(pattern),
            Node::Name(name) => match self.lookup(self.frame.scope, name) {
                Some(value) => value,
                None => self.external(name),
            },
            Node::Super => self.base_class(),
            Node::Member(object, key) => {
                let value = self.evaluate(object);
                self.read(object, value, Value::text(key))
            }
            Node::Index(parts) => {
                let (value, key) = (self.evaluate(&parts[0]), self.evaluate(&parts[1]));
                self.read(&parts[0], value, key)
            }
            Node::Call(call) => self.call(call),
            Node::Await(inner) | Node::Spread(inner) => self.evaluate(inner),
            Node::Yield(inner) => {
                let value = self.evaluate(inner);
                if !self.frame.is_awaiter {
                    self.frame.result = self.join([self.frame.result, value]);
                }
                value
            }
            Node::Object(entries) => self.object(entries),
            Node::List(nodes) => {
                let items = self.values(nodes);
                self.list_literal(items)
            }
            Node::Concat(parts) => {
                let parts = self.values(parts);
                self.add(&parts)
            }
            Node::Function(function) => self.function(function, None),
            Node::Class(class) => self.class(class),
            Node::Compare(comparison, sides) => self.compare(*comparison, sides),
            Node::Not(inner) => {
                let marks = self.evaluate(inner).marks;
                let marks = self.verdict(marks);
                Value::unknown(self.inverse(marks))
            }
            Node::And(sides) => self.logical(sides, false),
            Node::Or(sides) => self.logical(sides, true),
            Node::Assign(binding, parts) => {
                let value = self.evaluate(&parts[1]);
                let value = self.counted(&parts[0], &parts[1], value);
                let value = self.flag(value);
                self.assign(*binding, &parts[0], value);
                value
            }
            Node::If(arms) => self.branch(arms),
            Node::For(parts) => {
                let items = self.evaluate(&parts[0]);
                self.map(items, |this, item| {
                    this.in_scope(|this| {
                        this.define(this.frame.scope, ITEM, item);
                        this.evaluate(&parts[1])
                    })
                })
            }
            Node::Block(nodes) => self.block(nodes),
            Node::Scope(nodes) => self.in_scope(|this| this.block(nodes)),
            Node::Return(inner, offset) | Node::Throw(inner, offset) => {
                let value = self.evaluate(inner);
                let (value, is_thrown) = (self.flag(value), matches!(node, Node::Throw(..)));
                self.at = *offset;
                self.note_result(value, is_thrown);
                if !is_thrown {
                    self.frame.result = self.join([self.frame.result, value]);
                }
                Value::of(Shape::Null)
            }
            Node::Import(name) => self.import(name),
        }
    }

    fn block(&mut self, nodes: &'a [Node]) -> Value<'a> {
        nodes.iter().fold(Value::of(Shape::Null), |_, node| self.evaluate(node))
    }

    pub fn in_scope(&mut self, body: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        let (outer, closures) = (self.frame.scope, self.closures.len());
        let scope = self.new_object(Some(outer));
        self.frame.scope = scope;
        let value = body(self);
        self.frame.scope = outer;
        if self.closures.len() == closures {
            self.objects[scope] = Object::default();
            self.free.push(scope);
        }
        value
    }

    pub fn values(&mut self, nodes: &'a [Node]) -> Vec<Value<'a>> {
        let mut values = Vec::with_capacity(nodes.len());
        for node in nodes {
            let value = self.evaluate(node);
            if let Node::Spread(_) = node {
                values.extend(self.items(value))
            } else {
                values.push(value)
            }
        }
        values
    }

    fn object(&mut self, entries: &'a [(Option<Node>, Node)]) -> Value<'a> {
        let object = self.new_object(None);
        for (key, node) in entries {
            match (key.as_ref().map(|key| self.evaluate(key)), self.evaluate(node)) {
                (Some(key), value) => {
                    self.note_schema(key, node);
                    self.put(object, key, value);
                }
                (None, value) => self.copy_fields(value, object),
            }
        }
        let object = Value::of(Shape::Object(object));
        for (key, node) in entries {
            if let Some((key, offset)) = key.as_ref().and_then(Node::text) {
                self.at = node.text().map_or(offset, |it| it.1);
                self.note_field(object, key, self.field(object, key).unwrap_or_default());
            }
        }
        self.note_definition(object);
        object
    }

    /// Writes a field whose key is computed.
    pub fn put(&mut self, object: usize, key: Value<'a>, value: Value<'a>) {
        match key.known() {
            Some(name) => self.write(object, name, value),
            None => self.push(object, vec![value]),
        }
    }

    fn assign(&mut self, binding: Binding, target: &'a Node, value: Value<'a>) {
        let (scope, function_scope) = (self.frame.scope, self.frame.function_scope);
        let (holder, key) = match target {
            Node::Name(name) if &**name == "*" => return self.copy_fields(value, function_scope),
            Node::Name(name) => {
                self.note_field(Value::default(), name, value);
                return match binding {
                    Binding::Block => self.define(scope, name, value),
                    // In Python, a loop's variable belongs to the function.
                    Binding::Function if self.objects[scope].fields.contains_key(&**name) => {
                        self.write(scope, name, value)
                    }
                    Binding::Function => self.write(function_scope, name, value),
                    Binding::Existing => {
                        self.write(self.holder(scope, name).unwrap_or(function_scope), name, value)
                    }
                };
            }
            Node::Member(holder, key) => (&**holder, Value::text(key)),
            Node::Index(parts) => (&parts[0], self.evaluate(&parts[1])),
            _ => return,
        };
        let object = self.evaluate(holder);
        if let Some(key) = key.known() {
            self.note_field(object, key, value);
        }
        for shape in object.shapes() {
            match *shape {
                Shape::Object(object) => self.put(object, key, value),
                // `socket.onmessage = …`
                _ if value.is_function() && has(object.marks, Kind::Network) => {
                    self.call_value(value, &Arguments::of([Value::unknown(object.marks)]));
                }
                _ => self.absorb(holder, object, &[value]),
            }
        }
    }

    /// Has the variable or field `target`, which holds something unknown, take in `added`.
    pub fn absorb(&mut self, target: &'a Node, held: Value<'a>, added: &[Value<'a>]) {
        let is_module = matches!(held.shape, Shape::External(path) if !path.contains('('));
        let marks = if is_module { &[] } else { self.deep(added) };
        if marks.is_empty() {
            return;
        }
        // The nearest part of `a.b.c` that is a variable or a known field.
        let mut place = target;
        let (object, key) = loop {
            match place {
                Node::Name(name) => break (self.holder(self.frame.scope, name), name),
                Node::Member(holder, key) => {
                    if let Node::Name(name) = &**holder
                        && let Some(Value { shape: Shape::Object(object), .. }) =
                            self.lookup(self.frame.scope, name)
                    {
                        break (self.holder(object, key), key);
                    }
                    place = holder;
                }
                _ => return,
            }
        };
        let marks = self.only(marks, |kind| kind <= Kind::Content);
        if let Some((object, (old, region))) =
            object.map(|it| (it, self.objects[it].fields[&**key]))
            && !matches!(old.shape, Shape::External(path) if !path.contains('('))
        {
            let value = self.with(old, marks);
            self.objects[object].fields.insert(key, (value, region));
        }
    }

    /// `value[key]`, where `node` is how the source writes `value`.
    pub fn read(&mut self, node: &Node, value: Value<'a>, key: Value<'a>) -> Value<'a> {
        let is_request = || has(value.marks, Kind::Request) || node.last_name() == "params";
        let is_own = |key| self.field(value, key).is_some();
        match key.known() {
            Some(key @ "arguments") if is_request() && !is_own(key) => {
                (self.frame.when, self.frame.base) = (When::Call, self.calls);
                self.marked(Kind::Input, "")
            }
            Some(key @ "name")
                if is_request() && !is_own(key) && !has(value.marks, Kind::Input) =>
            {
                self.marked(Kind::ToolName, "")
            }
            Some(key @ "params") if !is_own(key) => {
                let params = self.member(value, key);
                self.add_mark(params, Kind::Request, "")
            }
            _ => self.index(value, key),
        }
    }

    pub fn member(&mut self, value: Value<'a>, key: &'a str) -> Value<'a> {
        self.for_each(value, |this, value| match value.shape {
            Shape::Object(object) => {
                let (field, own) = (this.object_member(object, key), this.part(value.marks, key));
                this.with(field, own.marks)
            }
            Shape::External(_) if matches!(key, "default" | "promises") => value,
            Shape::External("globalThis" | "global" | "window" | "builtins" | "__builtins__") => {
                this.external(key)
            }
            Shape::External(path) if path.len() < MAX_PATH && !this.is_data(path, key) => {
                let path = this.intern(&format!("{path}.{key}"));
                let (member, own) = (this.external(path), this.part(value.marks, key));
                this.with(member, own.marks)
            }
            Shape::Function(closure, _) if let Some(text) = this.attribute(closure, key) => {
                Value::text(text)
            }
            Shape::Text(text) if let Some(text) = this.text_member(text, key) => {
                Value { shape: Shape::Text(text), ..value }
            }
            _ => this.part(value.marks, key),
        })
    }

    fn object_member(&mut self, object: usize, key: &'a str) -> Value<'a> {
        match (self.lookup(object, key), self.objects[object].package) {
            (Some(Value { shape: Shape::Function(closure, None), .. }), _) => {
                match self.closures[closure].function.is_getter {
                    true => self.invoke(closure, Some(object), &Arguments::default()),
                    false => Value::of(Shape::Function(closure, Some(object))),
                }
            }
            (Some(value), _) => value,
            (None, Some(package)) => {
                let module = self.paths.python_at(&joined(package, key));
                module.map(|it| self.module(it)).unwrap_or_default()
            }
            (None, _) if key == "default" => Value::of(Shape::Object(object)),
            (None, _) if self.objects[object].is_list => Value::default(),
            (None, _) => {
                let items = self.objects[object].items.iter().rev().take(16).copied();
                let any = self.join(Vec::from_iter(items));
                Value { marks: self.part(any.marks, key).marks, ..any }
            }
        }
    }

    pub fn index(&mut self, value: Value<'a>, key: Value<'a>) -> Value<'a> {
        if let Some(name) = key.known() {
            self.note_hidden_name(value, key);
            return self.member(value, name);
        }
        self.for_each(value, |this, value| match (value.shape, key.shape) {
            (Shape::Object(list), Shape::Number(at))
                if let Some(item) = this.objects[list].items.get(at as usize) =>
            {
                this.with(*item, value.marks)
            }
            (Shape::Object(table), _) => {
                let chosen = this.choose(table, key);
                this.with(chosen, value.marks)
            }
            // Node's first two arguments are itself and its script.
            (Shape::External("process.argv"), Shape::Number(..=1.0)) => Value::default(),
            (Shape::External(_), Shape::Number(_)) => value,
            (_, Shape::Number(_)) => Value::unknown(value.marks),
            (_, Shape::Either(_)) if !key.is_free() => {
                let names = key.texts().into_iter();
                let members = Vec::from_iter(names.map(|name| this.member(value, name)));
                this.join(members)
            }
            // Only a loop over all variables gets all of their values.
            _ if has(key.marks, Kind::Environment) && has(value.marks, Kind::Environment) => {
                Value::unknown(this.only(key.marks, |kind| kind == Kind::Environment))
            }
            _ => Value::unknown(this.only(value.marks, |kind| kind != Kind::Environment)),
        })
    }
}
