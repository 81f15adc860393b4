//! The methods of lists, tables and promises.

use super::{
    Tracer,
    calls::{Arguments, Site},
    marks::{Kind, has},
    value::{HOLE, Shape, Value},
};
use crate::words::is_among;

/// A constant with so many elements may be encoded text.
pub const MIN_BLOB: usize = 6;

impl<'a> Tracer<'a> {
    pub fn list_literal(&mut self, mut items: Vec<Value<'a>>) -> Value<'a> {
        let is_byte = |it: &Value| matches!(it.shape, Shape::Number(0.0..=255.0));
        if items.len() >= MIN_BLOB && items.iter().all(is_byte) {
            let blob = self.mark(Kind::Blob, "");
            items.iter_mut().for_each(|item| item.marks = blob);
        }
        self.list_of(items)
    }

    pub fn items(&mut self, collection: Value<'a>) -> Vec<Value<'a>> {
        let mut items = Vec::new();
        for shape in collection.shapes() {
            match *shape {
                Shape::Object(object) => {
                    items.extend(&self.objects[object].items);
                    let entries = self.entries(object).into_iter();
                    let is_python = self.is_python();
                    items.extend(entries.map(|(key, value)| match is_python {
                        true => Value::text(key),
                        false => self.list_of(vec![Value::text(key), value]),
                    }));
                }
                // A generator stands for what it yields, which is often a path.
                Shape::Text(text) if has(collection.marks, Kind::Listed) => {
                    items.push(Value::text(text))
                }
                Shape::Text(text) if text.len() >= 2 * MIN_BLOB && !text.contains(HOLE) => {
                    items.push(self.marked(Kind::Blob, ""))
                }
                // What a client lists has the client's methods.
                Shape::External(path) if path.contains('(') => items.push(Value::of(*shape)),
                _ => items.push(Value::default()),
            }
        }
        self.spend(items.len() as u64 / 2);
        items.into_iter().map(|item| self.with(item, collection.marks)).collect()
    }

    /// `table[key]`, for a key that is not known.
    pub fn choose(&mut self, table: usize, key: Value<'a>) -> Value<'a> {
        let (mut entries, wanted) = (self.entries(table), key.texts());
        entries.retain(|(name, _)| key.is_free() || wanted.is_empty() || wanted.contains(name));
        for (name, entry) in entries.iter().filter(|_| has(key.marks, Kind::ToolName)) {
            if let Shape::Function(closure, _) = entry.shape {
                self.closures[closure].tool = Some(name);
                self.allowed += 3_000;
            }
        }
        let items = Vec::from_iter(self.objects[table].items.iter().rev().take(64).copied());
        let chosen = self.join(entries.into_iter().map(|(_, entry)| entry).chain(items));
        // A table that holds a copy of the environment gives one variable of it.
        let is_all = has(key.marks, Kind::Environment) || self.objects[table].is_list;
        Value {
            marks: self.only(chosen.marks, |kind| is_all || kind != Kind::Environment),
            ..chosen
        }
    }

    /// The `keys`, `values` or entries of a table.
    pub fn view(&mut self, table: Value<'a>, name: &str) -> Value<'a> {
        self.for_each(table, |this, table| {
            let Shape::Object(object) = table.shape else { return Value::unknown(table.marks) };
            let mut entries = Vec::from_iter(
                this.entries(object).into_iter().map(|it| (Value::text(it.0), it.1)),
            );
            entries.extend(
                this.objects[object].items.iter().map(|it| (Value::unknown(it.marks), *it)),
            );
            let items = Vec::from_iter(entries.into_iter().map(|(key, value)| match name {
                "keys" => key,
                "values" => value,
                _ => this.list_of(vec![key, value]),
            }));
            Value { marks: table.marks, ..this.list_of(items) }
        })
    }

    /// A table made of pairs, or the copy of one.
    pub fn table_of(&mut self, arguments: &Arguments<'a>) -> Value<'a> {
        let (table, first) = (self.new_object(None), arguments.at(0));
        match first.shape {
            Shape::Object(pairs) if self.objects[pairs].is_list => {
                for pair in self.items(first) {
                    let [key, value] =
                        [0.0, 1.0].map(|at| self.index(pair, Value::of(Shape::Number(at))));
                    self.put(table, key, value);
                }
            }
            _ => self.copy_fields(first, table),
        }
        arguments.keywords.iter().for_each(|(key, value)| self.define(table, key, *value));
        self.copy_fields(Value::unknown(arguments.spread), table);
        let table = Value::of(Shape::Object(table));
        self.note_definition(table);
        table
    }

    pub fn collection_method(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let Site { name, receiver, ref arguments, .. } = *site;
        let (first, second) = (arguments.at(0), arguments.at(1));
        let is_plain =
            |it: &Shape| matches!(it, Shape::Object(id) if self.objects[*id].parent.is_none());
        let objects = receiver.shapes().iter().filter(|it| is_plain(it));
        let objects = Vec::from_iter(
            objects.filter_map(|it| if let Shape::Object(id) = it { Some(*id) } else { None }),
        );
        let is_table = !objects.is_empty();
        let is_mapping = is_table
            || self.is_python() && second.shape == Shape::Null
            || has(receiver.marks, Kind::Environment);
        Some(match name {
            "then" if first.is_function() => self.call_value(first, &Arguments::of([receiver])),
            "catch" | "finally" if !self.is_python() => {
                self.guarded(&[], |this| this.call_value(first, &Arguments::default()));
                receiver
            }
            "copy" | "sort" | "flat" | "model_dump" | "dict" | "result" if !first.is_function() => {
                receiver
            }
            "slice" if is_table => receiver,
            "reverse" if is_table => {
                let mut items = self.items(receiver);
                items.reverse();
                self.list_of(items)
            }
            _ if first.is_function()
                && let Some(result) = self.iterate(site) =>
            {
                result
            }
            "push" | "append" | "add" | "unshift" | "extend" | "put" | "put_nowait" | "insert"
                if is_table =>
            {
                let added =
                    if name == "extend" { self.items(first) } else { arguments.positional.clone() };
                self.note_field(Value::default(), site.call.callee.receiver().last_name(), first);
                objects.into_iter().for_each(|list| self.push(list, added.clone()));
                Value::default()
            }
            "set" | "setdefault" if is_table => {
                objects.into_iter().for_each(|table| self.put(table, first, second));
                second
            }
            "update" if is_table => {
                let added = self.table_of(arguments);
                objects.into_iter().for_each(|table| self.copy_fields(added, table));
                Value::default()
            }
            "get" | "pop"
                if first.shape != Shape::Null
                    && arguments.keywords.is_empty()
                    && (is_mapping || self.is_python())
                    && !first.texts().iter().any(|it| it.contains('/')) =>
            {
                let value = self.read(site.call.callee.receiver(), receiver, first);
                self.join([value, second])
            }
            "get" | "get_nowait" | "pop" | "popleft" | "shift" | "at" if is_table => {
                let items = self.items(receiver);
                self.join(items)
            }
            "keys" | "values" | "items" | "entries" => self.view(receiver, name),
            "concat" => self.add(&[&[receiver], &arguments.positional[..]].concat()),
            _ => return None,
        })
    }

    /// A method that calls its argument for each item.
    fn iterate(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let (name, callback) = (site.name, site.arguments.at(0));
        if !is_among(name, "map flatMap forEach filter find findLast findIndex some every reduce") {
            return None;
        }
        let results = self.map(site.receiver, |this, item| {
            let arguments = if name == "reduce" {
                [site.arguments.at(1), item]
            } else {
                [item, Value::default()]
            };
            let result = this.call_value(callback, &Arguments::of(arguments));
            let verdict = this.verdict(result.marks);
            match name {
                "filter" | "find" | "findLast" => {
                    this.with(item, this.only(verdict, |it| it == Kind::Sign))
                }
                _ => result,
            }
        });
        let items = self.items(results);
        Some(match name {
            "map" | "filter" => results,
            "flatMap" => {
                let items = items.into_iter().flat_map(|it| self.items(it)).collect();
                self.list_of(items)
            }
            _ => self.join(items),
        })
    }
}
