//! The methods of lists, tables, texts and promises.

use super::{
    Interpreter,
    conditions::TIDYING,
    data::Origin,
    functions::Site,
    is_among,
    value::{Arguments, MAX_ITEMS, Value, key_value},
};

const TEXT_METHODS: &str = "split replace replaceAll substring substr padStart padEnd encode decode \
                            splitlines removeprefix removesuffix title capitalize format charAt";

impl<'a> Interpreter<'a> {
    pub fn collection_call(&mut self, receiver: Value<'a>, site: &Site<'a>) -> Option<Value<'a>> {
        let (name, first) = (site.name, site.arguments.at(0));
        let has_callback = matches!(first, Value::Function(..));
        Some(match (name, receiver) {
            ("then", _) if has_callback => {
                let value = self.awaited(receiver);
                self.call_value(first, &Arguments::of([value]))
            }
            ("catch" | "finally" | "copy" | "slice" | "model_dump" | "dict", _) => receiver,
            ("sort" | "reverse" | "flat" | "toSorted", _) => {
                self.note_kind(receiver, "array");
                receiver
            }
            _ if has_callback && let Some(result) = self.iterate(receiver, site) => result,
            ("push" | "append" | "add" | "unshift" | "extend", Value::List(list)) => {
                let added = match name {
                    "extend" => self.items(first),
                    _ => site.arguments.positional.clone(),
                };
                self.lists[list].extend(added);
                self.lists[list].truncate(MAX_ITEMS);
                Value::Unknown
            }
            ("concat", _) => {
                self.concatenate(&[&[receiver], &site.arguments.positional[..]].concat())
            }
            ("join", _) => {
                let list = if self.is_python() { first } else { receiver };
                let items = self.items(list);
                self.derive(&items)
            }
            ("set" | "setdefault" | "append", Value::Object(table)) => {
                self.put(table, first, site.arguments.at(1));
                site.arguments.at(1)
            }
            ("update", Value::Object(table)) => {
                self.copy_fields(first, table);
                Value::Null
            }
            ("get" | "pop", Value::Object(_) | Value::Data(_))
                if self.is_table(receiver, first) =>
            {
                let value = self.index(receiver, first);
                self.note_default(value, site.arguments.at(1));
                self.join([value, site.arguments.at(1)])
            }
            ("get", Value::External(_)) if self.is_python() && first.text().is_some_and(is_key) => {
                self.index(receiver, first)
            }
            ("keys" | "values" | "items" | "entries", _) => self.view(receiver, name),
            ("at" | "shift" | "pop", Value::List(_) | Value::Data(_)) => {
                self.index(receiver, Value::Unknown)
            }
            ("toFixed" | "toPrecision", _) => {
                self.note_kind(receiver, "number");
                Value::Unknown
            }
            ("toLowerCase" | "lower", Value::Text(text)) => {
                Value::Text(self.intern(&text.to_lowercase()))
            }
            ("toUpperCase" | "upper", Value::Text(text)) => {
                Value::Text(self.intern(&text.to_uppercase()))
            }
            ("toString", _) => receiver,
            _ if is_among(name, TIDYING) => {
                self.note_kind(receiver, "string");
                receiver
            }
            (_, Value::External(_)) if is_among(name, "split splitlines decode") => receiver,
            _ if is_among(name, TEXT_METHODS) => {
                self.note_kind(receiver, "string");
                self.derive(&[&[receiver], &site.arguments.all()[..]].concat())
            }
            _ => return None,
        })
    }

    /// In JavaScript, `get` on outside data is some client's method, and so it is on an instance.
    fn is_table(&self, receiver: Value<'a>, key: Value<'a>) -> bool {
        match receiver {
            Value::Object(object) => self.objects[object].parent.is_none(),
            _ => self.is_python() && key != Value::Null,
        }
    }

    pub fn awaited(&mut self, promise: Value<'a>) -> Value<'a> {
        self.for_each(promise, |this, value| match value {
            Value::Unknown if this.run.is_some() => this.new_answer(Origin::Response),
            Value::External(path) if path.ends_with(')') => this.result_of(path),
            value => value,
        })
    }

    /// A method that calls its argument for each item.
    fn iterate(&mut self, list: Value<'a>, site: &Site<'a>) -> Option<Value<'a>> {
        let (name, callback) = (site.name, site.arguments.at(0));
        if !is_among(name, "map flatMap forEach filter find findLast findIndex some every reduce") {
            return None;
        }
        self.note_kind(list, "array");
        let results = self.map(list, |this, item| {
            let arguments = match name {
                "reduce" => [site.arguments.at(1), item],
                _ => [item, Value::Unknown],
            };
            match this.call_value(callback, &Arguments::of(arguments)) {
                result if matches!(name, "map" | "flatMap" | "reduce") => result,
                Value::Decided(false) => Value::Null,
                _ => {
                    this.take_selection().into_iter().for_each(|it| this.note_choice(it, item));
                    item
                }
            }
        });
        Some(match name {
            "map" | "filter" => results,
            "find" | "findLast" | "reduce" => self.index(results, Value::Unknown),
            "flatMap" => {
                let items = self.items(results).into_iter().flat_map(|it| self.items(it)).collect();
                self.list_of(items)
            }
            _ => Value::Unknown,
        })
    }

    /// The `keys`, `values` or entries of a table.
    pub fn view(&mut self, table: Value<'a>, name: &str) -> Value<'a> {
        let items = match (table, name) {
            (Value::Object(table), "keys") => {
                self.entries(table).into_iter().map(|(key, _)| key_value(key)).collect()
            }
            (Value::Object(table), "values") => {
                self.entries(table).into_iter().map(|it| it.1).collect()
            }
            (Value::Object(table), _) => self.pairs(table),
            (Value::List(_), "values") => return table,
            _ => {
                self.note_kind(table, "object");
                return self.derive(&[table]);
            }
        };
        self.list_of(items)
    }

    pub fn pairs(&mut self, table: usize) -> Vec<Value<'a>> {
        let entries = self.entries(table).into_iter();
        entries.map(|(key, value)| self.list_of(vec![key_value(key), value])).collect()
    }

    /// A table made of pairs, or the copy of one.
    pub fn table_of(&mut self, arguments: &Arguments<'a>) -> Value<'a> {
        let table = self.new_object(None);
        match arguments.at(0) {
            Value::List(pairs) => {
                for pair in self.lists[pairs].clone() {
                    let [key, value] = [0.0, 1.0].map(|it| self.index(pair, Value::Number(it)));
                    self.put(table, key, value);
                }
            }
            other => self.copy_fields(other, table),
        }
        arguments.keywords.iter().for_each(|(key, value)| self.define(table, key, *value));
        self.note_definition(table);
        Value::Object(table)
    }
}

/// Not the address that a client's `get` takes.
fn is_key(text: &str) -> bool {
    !text.contains(['/', ':'])
}
