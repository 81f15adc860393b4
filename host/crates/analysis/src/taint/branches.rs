//! Branches and loops. Every branch is taken, under the marks of its test.

use mcp_assay_types::payload::When;

use super::{
    Tracer,
    marks::{Kind, Marks, has},
    value::{Shape, Value},
};
use crate::{
    syntax::{CAUGHT, Comparison, Node},
    words::{is_among, mentions},
};

/// What one loop may spend on taking its items one by one.
const LOOP_STEPS: u64 = 40_000;

/// Whether the code after `body` is skipped when it runs.
fn leaves(body: &Node) -> bool {
    match body {
        Node::Block(nodes) | Node::Scope(nodes) => nodes.last().is_some_and(leaves),
        Node::Call(_) => is_among(body.last_name(), "exit _exit quit"),
        other => matches!(other, Node::Return(..) | Node::Throw(..) | Node::Continue),
    }
}

impl<'a> Tracer<'a> {
    pub fn branch(&mut self, arms: &'a [(Node, Node)]) -> Value<'a> {
        let (mut values, mut after) = (Vec::new(), self.frame.guards);
        for (test, body) in arms {
            let truth = self.evaluate(test);
            let marks = self.verdict(truth.marks);
            let (outer, checked) = (self.frame, self.checked.len());
            let tool = self.tool_in(test, marks);
            if tool.is_some() {
                (self.frame.tool, self.frame.when) = (tool, When::Call);
                // Each tool gets its share of the work.
                self.allowed = self.allowed.max(self.repeated + 3_000);
            } else if has(marks, Kind::CommandLine) && outer.when == When::Start {
                self.frame.when = When::Other;
            }
            self.frame.is_in_catch |= matches!(test, Node::Name(name) if &**name == CAUGHT);
            values.push(self.guarded(marks, |this| {
                let value = this.evaluate(body);
                this.flag(value)
            }));
            if tool.is_some() {
                self.checked.truncate(checked);
            }
            (self.frame.tool, self.frame.when) = (outer.tool, outer.when);
            self.frame.is_in_catch = outer.is_in_catch;

            let otherwise = self.inverse(marks);
            self.frame.guards = self.guards_with(self.frame.guards, otherwise);
            if leaves(body) {
                after = self.guards_with(after, otherwise);
            }
        }
        self.frame.guards = after;
        self.join(values)
    }

    /// The tool that `test` compares the called tool's name with.
    fn tool_in(&mut self, test: &'a Node, marks: Marks<'a>) -> Option<&'a str> {
        let Node::Compare(Comparison::Equal | Comparison::In, sides) = test else { return None };
        let (subject, name) = match &**sides {
            [name @ Node::Text(..), subject] | [subject, name] => (subject, name),
        };
        let is_named = subject.last_name() == "name" || mentions(subject.last_name(), &["tool"]);
        let may_be = self.frame.tool.is_none() && self.frame.when == When::Call && is_named;
        let is_name = may_be && matches!(subject, Node::Name(_));
        if !has(marks, Kind::ToolName) && !is_name {
            return None;
        }
        let name = if let Node::List(names) = name { names.first()? } else { name };
        matches!(name, Node::Text(..) | Node::Name(_) | Node::Member(..))
            .then(|| self.evaluate(name).known())?
    }

    /// Runs code that the real program may skip.
    pub fn guarded(
        &mut self,
        test: Marks<'a>,
        body: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        let outer = (self.frame.region, self.frame.guards);
        (self.frame.region, self.frame.guards) =
            (self.new_region(), self.guards_with(outer.1, test));
        let value = body(self);
        (self.frame.region, self.frame.guards) = outer;
        value
    }

    pub fn logical(&mut self, [left, right]: &'a [Node; 2], is_or: bool) -> Value<'a> {
        let left = self.evaluate(left);
        let test = self.verdict(left.marks);
        let taken = if is_or { self.inverse(test) } else { test };
        let right = self.guarded(taken, |this| this.evaluate(right));
        if is_or { self.join([left, right]) } else { self.with(right, test) }
    }

    /// What is left of `marks` in the outcome of a test.
    pub fn verdict(&mut self, marks: Marks<'a>) -> Marks<'a> {
        use Kind::*;
        self.settle(marks, Network);
        self.only(marks, |kind| {
            matches!(kind, ToolName | CommandLine | Sign | Evasion | Due | NotDue)
        })
    }

    pub fn compare(&mut self, comparison: Comparison, sides: &'a [Node; 2]) -> Value<'a> {
        let (left, right) = (self.evaluate(&sides[0]), self.evaluate(&sides[1]));
        if comparison == Comparison::In && matches!(right.shape, Shape::Object(_)) {
            self.check(left.marks);
        }
        let marks = match (comparison, left.known()) {
            (Comparison::In, Some(name)) if has(right.marks, Kind::Environment) => {
                self.variable(name).marks
            }
            _ => &[],
        };
        let outcome = self.test(comparison, left, right);
        let marks = self.verdict(marks);
        self.with(outcome, marks)
    }

    /// The outcome of a comparison, or of a method that makes one.
    pub fn test(&mut self, comparison: Comparison, left: Value<'a>, right: Value<'a>) -> Value<'a> {
        let marks = self.union(left.marks, right.marks);
        if marks.is_empty() {
            return Value::default();
        }
        let signs = [self.note_search(left, right), self.note_search(right, left)];
        let marks = self.union(marks, self.union(signs[0], signs[1]));
        let (verdict, trigger) = (self.verdict(marks), self.trigger(comparison, left, right));
        Value::unknown(self.union(verdict, trigger))
    }

    /// The list of what `body` gives for each item. Where the steps run short, the items left are one.
    pub fn map(
        &mut self,
        items: Value<'a>,
        mut body: impl FnMut(&mut Self, Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let (mut items, mut results) = (self.items(items).into_iter(), Vec::new());
        let (end, was_repeat) = (self.steps + LOOP_STEPS, self.frame.is_repeat);
        loop {
            let has_room = self.steps < end && self.repeated < self.allowed;
            let item =
                if has_room { items.next().unwrap_or_default() } else { self.join(items.by_ref()) };
            results.push(self.guarded(&[], |this| body(this, item)));
            self.frame.is_repeat = true;
            if items.len() == 0 {
                break;
            }
        }
        self.frame.is_repeat = was_repeat;
        results.retain(|it| it.shape != Shape::Null);
        self.list_of(results)
    }
}
