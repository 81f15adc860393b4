//! What is known of a value, and the objects and lists that values point to.

use std::collections::BTreeMap;

use super::{Interpreter, data::ITEMS};
use crate::syntax::{Class, Function};

const MAX_ALTERNATIVES: usize = 8;
const MAX_INPUTS: usize = 12;
pub const MAX_ITEMS: usize = 1_000;
/// An object counts as this many steps, which bounds memory too.
const OBJECT_STEPS: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Unknown,
    Null,
    Bool(bool),
    Number(f64),
    Text(&'a str),
    Regex(&'a str),
    /// The outcome of a test on known text. Unlike a `Bool`, which other code may have changed, it
    /// rules a branch out.
    Decided(bool),
    Object(usize),
    List(usize),
    /// A closure, and the object that it is a method of.
    Function(usize, Option<usize>),
    /// Something from outside the package, by its path, such as `httpx.Client().get`.
    External(&'a str),
    /// A part of the tool's arguments, of an answer or of the environment.
    Data(usize),
    /// Made from these parts of the arguments. `leads` says that no fixed text comes before them.
    Derived {
        inputs: &'a [usize],
        leads: bool,
    },
    /// A validator, such as one of zod.
    Schema(usize),
    Either(&'a [Value<'a>]),
}

/// An object, a class or a scope.
#[derive(Default)]
pub struct Object<'a> {
    /// Each with the region of code that wrote it last.
    pub fields: BTreeMap<&'a str, (Value<'a>, u32)>,
    /// The enclosing scope, the class of an instance, or the base of a class.
    pub parent: Option<usize>,
    pub kind: Kind<'a>,
}

#[derive(Clone, Copy, Default)]
pub enum Kind<'a> {
    #[default]
    Plain,
    /// The top scope of a Python file, or a folder of such files, with its path.
    Module(&'a str),
    Class {
        class: &'a Class,
        scope: usize,
        /// The latest of its instances.
        instance: Option<usize>,
    },
}

#[derive(Clone, Copy)]
pub struct Closure<'a> {
    pub function: &'a Function,
    pub scope: usize,
    pub file: usize,
    /// The class of a method.
    pub owner: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Arguments<'a> {
    pub positional: Vec<Value<'a>>,
    pub keywords: Vec<(&'a str, Value<'a>)>,
    /// Data that was spread into keywords, as by `f(**arguments)`.
    pub spread: Option<usize>,
}

impl<'a> Arguments<'a> {
    pub fn of(positional: impl Into<Vec<Value<'a>>>) -> Self {
        Self { positional: positional.into(), ..Self::default() }
    }

    pub fn at(&self, position: usize) -> Value<'a> {
        self.positional.get(position).copied().unwrap_or(Value::Null)
    }

    pub fn keyword(&self, name: &str) -> Option<Value<'a>> {
        self.keywords.iter().find(|(key, _)| *key == name).map(|(_, value)| *value)
    }

    pub fn all(&self) -> Vec<Value<'a>> {
        self.positional.iter().copied().chain(self.keywords.iter().map(|it| it.1)).collect()
    }
}

impl<'a> Value<'a> {
    pub fn alternatives(&self) -> &[Value<'a>] {
        if let Self::Either(all) = self { all } else { std::slice::from_ref(self) }
    }

    pub fn text(self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The parts of outside data that it may be.
    pub fn data(self) -> Vec<usize> {
        let data = |it: &Self| if let Self::Data(id) = it { Some(*id) } else { None };
        self.alternatives().iter().filter_map(data).collect()
    }

    pub fn to_json(self) -> Option<serde_json::Value> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Number(number) if number.fract() == 0.0 => Some((number as i64).into()),
            Self::Number(number) => Some(number.into()),
            Self::Text(text) if text.len() <= 200 => Some(text.into()),
            _ => None,
        }
    }
}

impl<'a> Interpreter<'a> {
    pub fn intern(&mut self, text: &str) -> &'a str {
        self.steps += text.len() as u64 / 64;
        self.arena.alloc_str(text)
    }

    pub fn new_object(&mut self, parent: Option<usize>) -> usize {
        self.steps += OBJECT_STEPS;
        self.objects.push(Object { parent, ..Object::default() });
        self.objects.len() - 1
    }

    pub fn object_of(&mut self, fields: Vec<(&'a str, Value<'a>)>) -> Value<'a> {
        let object = self.new_object(None);
        fields.into_iter().for_each(|(key, value)| self.define(object, key, value));
        Value::Object(object)
    }

    pub fn list_of(&mut self, mut items: Vec<Value<'a>>) -> Value<'a> {
        items.truncate(MAX_ITEMS);
        self.steps += items.len() as u64 / 2;
        self.lists.push(items);
        Value::List(self.lists.len() - 1)
    }

    /// The object that has `key`, among `object` and its parents.
    pub fn holder(&self, object: usize, key: &str) -> Option<usize> {
        std::iter::successors(Some(object), |it| self.objects[*it].parent)
            .find(|it| self.objects[*it].fields.contains_key(key))
    }

    pub fn lookup(&self, object: usize, key: &str) -> Option<Value<'a>> {
        Some(self.objects[self.holder(object, key)?].fields[key].0)
    }

    /// The field of a value that is known to be an object.
    pub fn field(&self, value: Value<'a>, key: &str) -> Option<Value<'a>> {
        if let Value::Object(object) = value { self.lookup(object, key) } else { None }
    }

    pub fn entries(&mut self, object: usize) -> Vec<(&'a str, Value<'a>)> {
        let fields = self.objects[object].fields.iter().take(MAX_ITEMS);
        let entries = Vec::from_iter(fields.map(|(key, (value, _))| (*key, *value)));
        self.steps += entries.len() as u64;
        entries
    }

    pub fn define(&mut self, object: usize, key: &'a str, value: Value<'a>) {
        self.objects[object].fields.insert(key, (value, self.frame.region));
    }

    /// What another region wrote may still be there, since this one may not run.
    pub fn write(&mut self, object: usize, key: &'a str, value: Value<'a>) {
        match self.objects[object].fields.get(key).copied() {
            Some((old, region)) if region != self.frame.region => {
                let value = self.join([value, old]);
                self.objects[object].fields.insert(key, (value, region));
            }
            _ => self.define(object, key, value),
        }
    }

    pub fn copy_fields(&mut self, from: Value<'a>, to: usize) {
        for from in from.alternatives() {
            match *from {
                Value::Object(from) => {
                    self.entries(from).into_iter().for_each(|(key, it)| self.define(to, key, it));
                }
                Value::Data(_) => self.write(to, SPREAD, *from),
                _ => {}
            }
        }
    }

    /// A value that may be any of `values`. Null adds nothing that an analysis needs.
    pub fn join(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let mut all = Vec::new();
        for value in values {
            for value in value.alternatives() {
                let limit = match value {
                    // A table of handlers.
                    Value::Function(..) | Value::Object(_) => 8 * MAX_ALTERNATIVES,
                    // Constants must not crowd out the input.
                    Value::Data(_) | Value::Derived { .. } | Value::Unknown => 2 * MAX_ALTERNATIVES,
                    _ => MAX_ALTERNATIVES,
                };
                if *value != Value::Null && all.len() < limit && !all.contains(value) {
                    all.push(*value);
                }
            }
        }
        self.steps += all.len() as u64;
        match all[..] {
            [] => Value::Null,
            [only] => only,
            _ => Value::Either(self.arena.alloc_slice_copy(&all)),
        }
    }

    /// Applies `operation` to each thing that `value` may be.
    pub fn for_each(
        &mut self,
        value: Value<'a>,
        mut operation: impl FnMut(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let Value::Either(all) = value else { return operation(self, value) };
        let results = Vec::from_iter(all.iter().map(|it| operation(self, *it)));
        self.join(results)
    }

    /// The parts of the tool's arguments that `values` hold.
    pub fn inputs(&self, values: &[Value<'a>]) -> Vec<usize> {
        let (mut found, mut open) = (Vec::new(), values.to_vec());
        let mut next = 0;
        while let Some(value) = open.get(next).copied().filter(|_| self.run.is_some() && next < 200)
        {
            next += 1;
            match value {
                Value::Data(id) if self.is_input(id) && !found.contains(&id) => found.push(id),
                Value::Derived { inputs, .. } => {
                    open.extend(inputs.iter().map(|it| Value::Data(*it)))
                }
                Value::Either(all) => open.extend(all),
                Value::List(list) => open.extend(self.lists[list].iter().take(40)),
                Value::Object(object) if self.objects[object].parent.is_none() => {
                    open.extend(self.objects[object].fields.values().take(40).map(|it| it.0));
                }
                _ => {}
            }
        }
        found.truncate(MAX_INPUTS);
        found
    }

    /// What some computation makes of `parts`.
    pub fn derive(&mut self, parts: &[Value<'a>]) -> Value<'a> {
        let inputs = self.inputs(parts);
        if inputs.is_empty() {
            return Value::Unknown;
        }
        let mut parts = parts.iter().filter(|it| !it.text().is_some_and(|it| it.ends_with("://")));
        let leads = parts.next().is_some_and(|first| self.leads(*first));
        Value::Derived { inputs: self.arena.alloc_slice_copy(&inputs), leads }
    }

    /// Whether `value` may start with input.
    pub fn leads(&self, value: Value<'a>) -> bool {
        value.alternatives().iter().any(|it| match *it {
            Value::Data(id) => self.is_input(id),
            Value::Derived { leads, .. } => leads,
            _ => false,
        })
    }
}

/// A field's key as the code sees it. Ours stand for keys that are not known.
pub fn key_value(key: &str) -> Value<'_> {
    if key == SPREAD || key == ITEMS { Value::Unknown } else { Value::Text(key) }
}

/// The field under which an object keeps outside data that was spread into it.
pub const SPREAD: &str = "...";
