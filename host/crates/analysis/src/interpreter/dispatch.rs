//! Finds the inner tools of a dispatcher: the arms of code that one of its arguments chooses among.

use std::collections::{BTreeMap, BTreeSet};

use mcp_assay_types::payload::{InnerTool, LiteralTest};
use serde_json::{Map, Value as Json, json};

use super::{Interpreter, conditions::Outcome, data::ITEMS, is_among, plain, value::Value};
use crate::syntax::Node;

/// How the name of a parameter ends if it chooses what a tool does, and not merely how.
const SELECTORS: [&str; 10] = [
    "action",
    "operation",
    "op",
    "tool",
    "toolname",
    "command",
    "cmd",
    "method",
    "function",
    "name",
];

/// An input, and the text that it equals.
pub type Selection<'a> = (usize, &'a str);

#[derive(Default)]
pub struct Dispatch<'a> {
    arms: BTreeMap<Selection<'a>, Arm>,
    /// Those of the test in hand.
    tested: Vec<Selection<'a>>,
    /// Those whose code is running.
    open: Vec<Selection<'a>>,
    /// The handlers that were looked up in a table by an input.
    entries: BTreeMap<usize, Selection<'a>>,
}

#[derive(Default)]
struct Arm {
    reads: BTreeSet<usize>,
    schema: Option<Json>,
}

impl<'a> Interpreter<'a> {
    fn dispatch(&mut self) -> Option<&mut Dispatch<'a>> {
        self.run.as_mut().map(|run| &mut run.dispatch)
    }

    pub fn note_selection(&mut self, id: usize, literal: Value<'a>) {
        if let (true, Value::Text(text), Some(dispatch)) =
            (self.is_input(id), literal, self.dispatch())
        {
            dispatch.tested.push((id, text));
        }
    }

    pub fn take_selection(&mut self) -> Vec<Selection<'a>> {
        self.dispatch().map(|it| std::mem::take(&mut it.tested)).unwrap_or_default()
    }

    pub fn in_arm(
        &mut self,
        arms: &[Selection<'a>],
        body: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let Some(dispatch) = self.dispatch().filter(|_| !arms.is_empty()) else {
            return body(self);
        };
        arms.iter().for_each(|arm| _ = dispatch.arms.entry(*arm).or_default());
        let outer = dispatch.open.len();
        dispatch.open.extend(arms);
        let value = body(self);
        self.dispatch().into_iter().for_each(|it| it.open.truncate(outer));
        value
    }

    pub fn in_table_arm(
        &mut self,
        closure: usize,
        body: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let arm = self.dispatch().and_then(|it| it.entries.get(&closure).copied());
        self.in_arm(arm.as_slice(), body)
    }

    fn in_open_arms(&mut self, id: usize, mut change: impl FnMut(&mut Arm)) {
        if let (true, Some(Dispatch { arms, open, .. })) = (self.is_input(id), self.dispatch()) {
            open.iter().for_each(|arm| change(arms.entry(*arm).or_default()));
        }
    }

    pub fn note_read(&mut self, id: usize) {
        self.in_open_arms(id, |arm| _ = arm.reads.insert(id));
    }

    pub fn note_validation(&mut self, id: usize, schema: usize) {
        let schema = self.schemas[schema].clone();
        self.in_open_arms(id, |arm| _ = arm.schema.get_or_insert_with(|| schema.clone()));
    }

    /// Notes that `entry` is what `selection` picks from a table or list.
    pub fn note_choice(&mut self, selection: Selection<'a>, entry: Value<'a>) {
        let keys = ["inputSchema", "input_schema", "schema", "parameters", "paramsSchema"];
        let schema = keys.iter().find_map(|key| self.field(entry, key));
        let (schema, handler) =
            (schema.and_then(|it| self.input_schema(it)), self.handler_in(entry));
        let Some(dispatch) = self.dispatch() else { return };
        if let Some(Value::Function(closure, _)) = handler {
            dispatch.entries.insert(closure, selection);
        }
        if schema.is_some() || handler.is_some() {
            dispatch.arms.entry(selection).or_default().schema = schema;
        }
    }

    /// `table[key]`, for a key that is not known.
    pub fn choose(&mut self, table: usize, key: Value<'a>) -> Value<'a> {
        let entries = self.entries(table);
        for (name, entry) in entries.iter().filter(|(name, _)| !is_among(name, "[] ...")).take(200)
        {
            for id in key.data() {
                let subject = (&Node::Unknown, Value::Data(id));
                self.note_test(subject, LiteralTest::Equals, Value::Text(name), Outcome::Continues);
                if self.is_input(id) {
                    self.note_choice((id, name), *entry);
                }
            }
        }
        self.take_selection();
        self.join(entries.into_iter().map(|(_, entry)| entry).chain([Value::Unknown]))
    }

    pub fn inner_tools(&self, dispatch: &Dispatch<'a>) -> Vec<InnerTool> {
        let is_dispatched = |selector: usize| {
            let (data, name) = (&self.data[selector], plain(self.data[selector].name()));
            !data.path.contains(&ITEMS)
                && SELECTORS.iter().any(|ending| name.ends_with(ending))
                && dispatch.arms.keys().filter(|(id, _)| *id == selector).nth(1).is_some()
        };
        let arms = dispatch.arms.iter().filter(|((id, _), _)| is_dispatched(*id)).take(200);
        let tools = arms.map(|((selector, name), arm)| InnerTool {
            selector: self.data[*selector].parameter(),
            name: name.to_string(),
            schema: arm.schema.clone().unwrap_or_else(|| self.schema_of_reads(arm, *selector)),
        });
        tools.collect()
    }

    /// If all that an arm reads lies in one parameter, the schema is of that parameter.
    fn schema_of_reads(&self, arm: &Arm, selector: usize) -> Json {
        let reads = Vec::from_iter(arm.reads.iter().filter(|id| **id != selector));
        let paths = || reads.iter().map(|id| &self.data[**id].path);
        let is_nested = BTreeSet::from_iter(paths().map(|path| path[0])).len() == 1
            && paths().any(|path| path.get(1).is_some_and(|key| *key != ITEMS));
        let fields =
            reads.iter().filter(|id| self.data[***id].path.len() == 1 + usize::from(is_nested));
        let fields = fields.map(|id| (self.data[**id].name().to_owned(), self.shape(**id)));
        match Map::from_iter(fields) {
            properties if properties.is_empty() => Json::Null,
            properties => json!({"type": "object", "properties": properties}),
        }
    }
}
