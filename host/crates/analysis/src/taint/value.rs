//! What is known of a value, and the objects that values point to.

use std::collections::BTreeMap;

use super::{Tracer, marks::Marks};

/// Stands in a text for a part that is not known.
pub const HOLE: &str = "\u{1}";
pub const MAX_ITEMS: usize = 2_000;
const MAX_CONSTANTS: usize = 8;
const MAX_ALTERNATIVES: usize = 64;
/// How many of the values inside an object are looked at.
const MAX_CONTENTS: usize = 120;

#[derive(Clone, Copy, Debug, Default)]
pub struct Value<'a> {
    pub shape: Shape<'a>,
    pub marks: Marks<'a>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Shape<'a> {
    #[default]
    Unknown,
    Null,
    Bool(bool),
    Number(f64),
    /// Paths, addresses and regular expressions too.
    Text(&'a str),
    Object(usize),
    /// A closure, and the object that it is a method of.
    Function(usize, Option<usize>),
    /// Something from outside the package, by its path, such as `httpx.Client().get`.
    External(&'a str),
    Either(&'a [Shape<'a>]),
}

/// An object, a list, a class or a scope.
#[derive(Default)]
pub struct Object<'a> {
    /// Each with the region of code that wrote it last.
    pub fields: BTreeMap<&'a str, (Value<'a>, u32)>,
    /// The items of a list, or the values under unknown keys.
    pub items: Vec<Value<'a>>,
    pub is_list: bool,
    /// The enclosing scope, the class of an instance, or the base of a class.
    pub parent: Option<usize>,
    /// For a class, its latest instance, or itself.
    pub instance: Option<usize>,
    /// For a Python module, the folder of its submodules.
    pub package: Option<&'a str>,
}

impl<'a> Value<'a> {
    pub const fn of(shape: Shape<'a>) -> Self {
        Self { shape, marks: &[] }
    }

    pub const fn text(text: &'a str) -> Self {
        Self::of(Shape::Text(text))
    }

    pub const fn unknown(marks: Marks<'a>) -> Self {
        Self { shape: Shape::Unknown, marks }
    }

    pub fn shapes(&self) -> &[Shape<'a>] {
        if let Shape::Either(all) = self.shape { all } else { std::slice::from_ref(&self.shape) }
    }

    /// The texts that it may be.
    pub fn texts(self) -> Vec<&'a str> {
        let text = |it: &Shape<'a>| if let Shape::Text(text) = it { Some(*text) } else { None };
        self.shapes().iter().filter_map(text).collect()
    }

    /// Its text, if all of that is known.
    pub fn known(self) -> Option<&'a str> {
        if let Shape::Text(text) = self.shape {
            Some(text).filter(|it| !it.contains(HOLE))
        } else {
            None
        }
    }

    pub fn number(self) -> Option<f64> {
        self.shapes()
            .iter()
            .find_map(|it| if let Shape::Number(it) = it { Some(*it) } else { None })
    }

    pub fn is_function(self) -> bool {
        self.shapes().iter().any(|it| matches!(it, Shape::Function(..)))
    }

    /// Whether it may be text of which the code fixes no word.
    pub fn is_free(self) -> bool {
        self.shapes().iter().any(|shape| match shape {
            Shape::Text(text) => text.contains(HOLE) && !text.contains(char::is_alphabetic),
            other => matches!(other, Shape::Unknown | Shape::External(_)),
        })
    }
}

impl<'a> Tracer<'a> {
    pub fn intern(&mut self, text: &str) -> &'a str {
        self.spend(text.len() as u64 / 32);
        self.arena.alloc_str(text)
    }

    pub fn spend(&mut self, steps: u64) {
        self.steps += steps;
        self.repeated += if self.frame.is_repeat { steps } else { 0 };
    }

    pub fn new_object(&mut self, parent: Option<usize>) -> usize {
        self.spend(3);
        let id = self.free.pop().unwrap_or(self.objects.len());
        self.objects.resize_with(self.objects.len().max(id + 1), Object::default);
        self.objects[id].parent = parent;
        id
    }

    pub fn object_of(&mut self, fields: Vec<(&'a str, Value<'a>)>) -> Value<'a> {
        let object = self.new_object(None);
        fields.into_iter().for_each(|(key, value)| self.define(object, key, value));
        Value::of(Shape::Object(object))
    }

    pub fn list_of(&mut self, items: Vec<Value<'a>>) -> Value<'a> {
        let list = self.new_object(None);
        self.objects[list].is_list = true;
        self.push(list, items);
        Value::of(Shape::Object(list))
    }

    /// The items past the limit become one.
    pub fn push(&mut self, object: usize, added: Vec<Value<'a>>) {
        self.spend(added.len() as u64 / 2);
        self.objects[object].items.extend(added);
        if self.objects[object].items.len() > MAX_ITEMS {
            let rest = self.objects[object].items.split_off(MAX_ITEMS - 1);
            let rest = self.join(rest);
            self.objects[object].items.push(rest);
        }
    }

    /// The object that has `key`, among `object` and its parents.
    pub fn holder(&self, object: usize, key: &str) -> Option<usize> {
        std::iter::successors(Some(object), |it| self.objects[*it].parent)
            .find(|it| self.objects[*it].fields.contains_key(key))
    }

    pub fn lookup(&self, object: usize, key: &str) -> Option<Value<'a>> {
        std::iter::successors(Some(object), |it| self.objects[*it].parent)
            .find_map(|it| Some(self.objects[it].fields.get(key)?.0))
    }

    /// The field of a value that may be an object.
    pub fn field(&self, value: Value<'a>, key: &str) -> Option<Value<'a>> {
        value
            .shapes()
            .iter()
            .find_map(|it| if let Shape::Object(id) = it { self.lookup(*id, key) } else { None })
    }

    pub fn entries(&mut self, object: usize) -> Vec<(&'a str, Value<'a>)> {
        let entries =
            Vec::from_iter(self.objects[object].fields.iter().map(|(key, it)| (*key, it.0)));
        self.spend(entries.len() as u64);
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
        for shape in from.shapes() {
            if let Shape::Object(from) = *shape {
                self.entries(from).into_iter().for_each(|(key, it)| self.write(to, key, it));
                self.push(to, self.objects[from].items.clone());
            }
        }
        if !from.marks.is_empty() {
            self.push(to, vec![Value::unknown(from.marks)]);
        }
    }

    /// A value that may be any of `values`.
    pub fn join(&mut self, values: impl IntoIterator<Item = Value<'a>>) -> Value<'a> {
        let (mut all, mut marks) = (Vec::new(), &[][..]);
        for value in values {
            marks = self.union(marks, value.marks);
            for shape in value.shapes() {
                let limit = match shape {
                    Shape::Null => 0,
                    Shape::Function(..) | Shape::Unknown => MAX_ALTERNATIVES,
                    Shape::Object(_) => 2 * MAX_CONSTANTS,
                    _ => MAX_CONSTANTS,
                };
                if all.len() < limit && !all.contains(shape) {
                    all.push(*shape);
                }
            }
        }
        self.spend(all.len() as u64);
        let shape = match all[..] {
            [] => Shape::Null,
            [only] => only,
            _ => Shape::Either(self.arena.alloc_slice_copy(&all)),
        };
        Value { shape, marks }
    }

    /// Applies `operation` to each thing that `value` may be.
    pub fn for_each(
        &mut self,
        value: Value<'a>,
        mut operation: impl FnMut(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let Shape::Either(all) = value.shape else { return operation(self, value) };
        let results =
            Vec::from_iter(all.iter().map(|it| operation(self, Value { shape: *it, ..value })));
        self.join(results)
    }

    /// `values` and what is inside them. Modules and classes are not data.
    pub fn contents(&mut self, values: &[Value<'a>]) -> Vec<Value<'a>> {
        let (mut all, mut next) = (values.to_vec(), 0);
        while let Some(value) = all.get(next).copied().filter(|_| all.len() < MAX_CONTENTS) {
            next += 1;
            for shape in value.shapes() {
                if let Shape::Object(id) = shape
                    && let object @ Object { package: None, instance: None, .. } =
                        &self.objects[*id]
                {
                    all.extend(object.fields.values().map(|it| it.0).take(MAX_CONTENTS / 2));
                    all.extend(object.items.iter().rev().take(MAX_CONTENTS / 2).rev());
                }
            }
        }
        self.spend(all.len() as u64 / 4);
        all
    }

    /// The marks of `values` and of what is inside them.
    pub fn deep(&mut self, values: &[Value<'a>]) -> Marks<'a> {
        self.contents(values).iter().fold(&[], |marks, it| self.union(marks, it.marks))
    }

    /// An unknown value that is made from `values`.
    pub fn derive(&mut self, values: &[Value<'a>]) -> Value<'a> {
        Value::unknown(self.deep(values))
    }
}
