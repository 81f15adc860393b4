//! The value of each kind of node.

use super::{
    ENVIRONMENT, Interpreter,
    conditions::Outcome,
    data::ITEMS,
    value::{Arguments, Kind, SPREAD, Value, key_value},
};
use crate::syntax::{Binding, ITEM, Node};

const MAX_DEPTH: usize = 2_000;
const MAX_TEXT: usize = 400;
const LOOP_STEPS: u64 = 400_000;

impl<'a> Interpreter<'a> {
    /// The value of something that is not itself a condition.
    pub fn evaluate(&mut self, node: &'a Node) -> Value<'a> {
        self.evaluate_for(node, Outcome::Neutral)
    }

    /// `outcome` is what follows if the value is true.
    pub fn evaluate_for(&mut self, node: &'a Node, outcome: Outcome) -> Value<'a> {
        self.steps += 1;
        if self.steps > self.limit || self.depth > MAX_DEPTH {
            return Value::Unknown;
        }
        let outer = std::mem::replace(&mut self.frame.outcome, outcome);
        self.depth += 1;
        let value = self.value_of(node);
        self.depth -= 1;
        if outcome != Outcome::Neutral {
            self.note_truth(value, outcome);
        }
        self.frame.outcome = outer;
        value
    }

    fn value_of(&mut self, node: &'a Node) -> Value<'a> {
        let outcome = self.frame.outcome;
        match node {
            Node::Unknown | Node::Continue => Value::Unknown,
            Node::Null => Value::Null,
            Node::Bool(value) => Value::Bool(*value),
            Node::Number(number) => Value::Number(*number),
            Node::Text(text, _) => Value::Text(text),
            Node::Regex(pattern) => Value::Regex(pattern),
            Node::Name(name) => {
                self.lookup(self.frame.scope, name).unwrap_or(Value::External(name))
            }
            Node::Super => self.base_class(),
            Node::Member(object, key) => {
                let object = self.evaluate(object);
                self.member(object, key)
            }
            Node::Index(parts) => {
                let (object, key) = (self.evaluate(&parts[0]), self.evaluate(&parts[1]));
                self.for_each(object, |this, object| this.index(object, key))
            }
            Node::Call(call) => self.call(call),
            Node::Await(promise) => {
                let promise = self.evaluate_for(promise, outcome);
                self.awaited(promise)
            }
            Node::Object(entries) => self.object(entries),
            Node::List(items) => {
                let items = self.values(items);
                self.list_of(items)
            }
            Node::Spread(inner) | Node::Yield(inner) => self.evaluate(inner),
            Node::Throw(error, _) => {
                self.failing(true, |this| this.evaluate(error));
                Value::Null
            }
            Node::Concat(parts) => {
                let parts = self.values(parts);
                self.concatenate(&parts)
            }
            Node::Function(function) => Value::Function(self.new_closure(function, None), None),
            Node::Class(class) => self.class(class),
            Node::Compare(comparison, sides) => self.compare(*comparison, sides),
            Node::Not(inner) => match self.evaluate_for(inner, outcome.inverse()) {
                Value::Decided(truth) => Value::Decided(!truth),
                _ => Value::Unknown,
            },
            Node::And(sides) => self.logical(sides, false),
            Node::Or(sides) => self.logical(sides, true),
            Node::Assign(binding, parts) => {
                let value = self.evaluate(&parts[1]);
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
            Node::Return(value, _) => {
                let value = self.evaluate_for(value, self.frame.result_outcome);
                self.frame.result = self.join([self.frame.result, value]);
                self.frame.has_returned |= self.frame.is_certain;
                Value::Null
            }
            Node::Import(name) => self.import(name),
        }
    }

    fn block(&mut self, nodes: &'a [Node]) -> Value<'a> {
        let mut value = Value::Null;
        for node in nodes {
            if self.frame.has_returned || self.steps > self.limit {
                break;
            }
            value = self.evaluate(node);
        }
        value
    }

    fn in_scope(&mut self, body: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        let outer = self.frame.scope;
        self.frame.scope = self.new_object(Some(outer));
        let value = body(self);
        self.frame.scope = outer;
        value
    }

    /// Runs code that the real program may skip.
    pub fn perhaps(&mut self, body: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        let outer = (self.frame.region, self.frame.is_certain);
        (self.frame.region, self.frame.is_certain) = (self.new_region(), false);
        let value = body(self);
        (self.frame.region, self.frame.is_certain) = outer;
        value
    }

    /// What is read and tested on the way to an error says nothing of a good answer.
    pub fn failing(&mut self, fails: bool, body: impl FnOnce(&mut Self) -> Value<'a>) -> Value<'a> {
        let outer = self.is_failing;
        self.is_failing |= fails;
        let value = body(self);
        self.is_failing = outer;
        value
    }

    /// The list of what `body` gives for each item.
    pub fn map(
        &mut self,
        items: Value<'a>,
        mut body: impl FnMut(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let (mut results, end) =
            (Vec::new(), self.limit.min(self.steps + (LOOP_STEPS >> (3 * self.loops.min(4)))));
        let mut items = self.items(items);
        let is_long = items.len() > 1;
        if items.is_empty() {
            items.push(Value::Unknown);
        }
        self.loops += u32::from(is_long);
        for item in items {
            if self.steps > end {
                break;
            }
            results.push(self.perhaps(|this| body(this, item)));
        }
        self.loops -= u32::from(is_long);
        results.retain(|it| *it != Value::Null);
        self.list_of(results)
    }

    pub fn items(&mut self, collection: Value<'a>) -> Vec<Value<'a>> {
        let mut items = Vec::new();
        for collection in collection.alternatives() {
            match *collection {
                Value::List(list) => items.extend(&self.lists[list]),
                Value::Object(object) if self.is_python() => {
                    items.extend(self.entries(object).into_iter().map(|it| key_value(it.0)));
                }
                Value::Object(object) => items.extend(self.pairs(object)),
                Value::Data(id) => items.push(self.data_field(id, ITEMS)),
                Value::Derived { .. } | Value::External(_) => items.push(*collection),
                _ => items.push(Value::Unknown),
            }
        }
        self.steps += items.len() as u64 / 2;
        items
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
        for (key, value) in entries {
            let (key, value) = (key.as_ref().map(|key| self.evaluate(key)), self.evaluate(value));
            match key {
                Some(key) => self.put(object, key, value),
                None => self.copy_fields(value, object),
            }
        }
        self.note_definition(object);
        Value::Object(object)
    }

    /// Writes a field whose key is computed.
    pub fn put(&mut self, object: usize, key: Value<'a>, value: Value<'a>) {
        match key {
            Value::Text(key) => {
                self.note_entry(key, value);
                self.write(object, key, value);
            }
            _ => self.write(object, ITEMS, value),
        }
    }

    pub fn concatenate(&mut self, parts: &[Value<'a>]) -> Value<'a> {
        if let Some(texts) = parts.iter().map(|it| it.text()).collect::<Option<Vec<_>>>() {
            let is_short = texts.iter().map(|it| it.len()).sum::<usize>() <= MAX_TEXT;
            return if is_short {
                Value::Text(self.intern(&texts.concat()))
            } else {
                Value::Unknown
            };
        }
        if let [Value::List(_), ..] = parts {
            let items = parts.iter().flat_map(|part| self.items(*part)).collect();
            return self.list_of(items);
        }
        self.derive(parts)
    }

    fn assign(&mut self, binding: Binding, target: &'a Node, value: Value<'a>) {
        let (scope, function_scope) = (self.frame.scope, self.frame.function_scope);
        let (object, key) = match target {
            Node::Name(name) if &**name == "*" => return self.copy_fields(value, function_scope),
            Node::Name(name) => {
                self.note_name(name, value);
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
            Node::Member(object, key) => (self.evaluate(object), Value::Text(key)),
            Node::Index(parts) => (self.evaluate(&parts[0]), self.evaluate(&parts[1])),
            _ => return,
        };
        for object in object.alternatives() {
            if let Value::Object(object) = object {
                self.put(*object, key, value);
            }
        }
    }

    pub fn member(&mut self, object: Value<'a>, key: &'a str) -> Value<'a> {
        self.for_each(object, |this, object| match object {
            Value::Object(id) => this.object_member(id, key),
            Value::External(_) if matches!(key, "default" | "promises") => object,
            Value::External("process" | "os" | "Bun") if matches!(key, "env" | "environ") => {
                Value::Data(ENVIRONMENT)
            }
            Value::External("globalThis" | "global" | "builtins") => Value::External(key),
            Value::External(path) if path.len() < MAX_TEXT => {
                Value::External(this.intern(&format!("{path}.{key}")))
            }
            Value::Data(id) if key == "length" => this.note_length(id),
            Value::Data(id) => this.data_field(id, key),
            Value::Function(closure, _) if key == "__name__" => {
                Value::Text(&this.closures[closure].function.name)
            }
            Value::Derived { .. } if key != "length" => object,
            Value::Schema(_) => object,
            // The member of a Python enumeration.
            Value::Text(_) if key == "value" => object,
            _ => Value::Unknown,
        })
    }

    fn object_member(&mut self, object: usize, key: &'a str) -> Value<'a> {
        match (self.lookup(object, key), self.objects[object].kind) {
            (Some(Value::Function(closure, None)), _) => {
                if self.closures[closure].function.is_getter {
                    self.invoke(closure, Some(object), &Arguments::default())
                } else {
                    Value::Function(closure, Some(object))
                }
            }
            (Some(value), _) => value,
            (None, Kind::Module(path)) => self.submodule(path, key),
            (None, _) if key == "default" => Value::Object(object),
            (None, _) => match self.lookup(object, SPREAD) {
                Some(spread) => self.member(spread, key),
                None => self.lookup(object, ITEMS).unwrap_or(Value::Unknown),
            },
        }
    }

    pub fn index(&mut self, object: Value<'a>, key: Value<'a>) -> Value<'a> {
        match (object, key) {
            (Value::External(path), Value::Text(key)) if path.ends_with(')') => {
                let result = self.result_of(path);
                self.member(result, key)
            }
            (_, Value::Text(key)) => self.member(object, key),
            (Value::List(list), Value::Number(position))
                if let Some(item) = self.lists[list].get(position as usize) =>
            {
                *item
            }
            (Value::Object(table), _) => self.choose(table, key),
            (Value::Data(id), Value::Data(_) | Value::Derived { .. } | Value::Either(_)) => {
                self.entry_of(id, key)
            }
            _ => {
                let items = self.items(object);
                self.join(items)
            }
        }
    }
}
