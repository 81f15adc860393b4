//! Branches, and the literals in their tests.

use mcp_assay_types::payload::{Literal, LiteralTest};

use super::{
    ENVIRONMENT, Interpreter, data,
    functions::Site,
    is_among, mentions, plain,
    value::{Value, key_value},
};
use crate::syntax::{Comparison, Node};

/// Tests that only the survey met are not taken from larger files, which hold other people's code.
const MAX_OWN_FILE: usize = 300_000;
const MAX_CHOICES: usize = 64;
/// Methods that leave a text much as it was.
pub const TIDYING: &str = "trim strip lstrip rstrip trimStart trimEnd toLowerCase toUpperCase \
                           lower upper casefold toString normalize";

/// What follows from a test being true, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// Otherwise the call would fail.
    Passes,
    /// Otherwise the function would return early.
    Continues,
    Neutral,
    Leaves,
    Fails,
}

/// A test, after whether only the survey met it and its outcome.
pub type Ranked = ((bool, Outcome), Literal);

/// What is tested: how the source writes it, and its value.
type Subject<'a> = (&'a Node, Value<'a>);

impl Outcome {
    pub fn inverse(self) -> Self {
        match self {
            Self::Passes => Self::Fails,
            Self::Continues => Self::Leaves,
            Self::Neutral => Self::Neutral,
            Self::Leaves => Self::Continues,
            Self::Fails => Self::Passes,
        }
    }

    /// Of running `body`, in a function whose true result has the outcome `result`.
    fn of(body: &Node, result: Self) -> Self {
        match body {
            Node::Block(nodes) | Node::Scope(nodes) => {
                nodes.last().map_or(Self::Neutral, |last| Self::of(last, result))
            }
            Node::Throw(..) => Self::Fails,
            Node::Call(_) if body.last_name() == "exit" => Self::Fails,
            Node::Continue => Self::Leaves,
            Node::Return(value, _) => match &**value {
                Node::Bool(true) => result,
                Node::Bool(false) => result.inverse(),
                value if is_error(value, 6) => Self::Fails,
                Node::Null | Node::Text(..) | Node::Concat(_) | Node::List(_) | Node::Object(_) => {
                    Self::Leaves
                }
                _ => Self::Neutral,
            },
            _ => Self::Neutral,
        }
    }
}

/// Whether a block that ends in a failure may return a result before that.
fn has_return(node: &Node) -> bool {
    match node {
        Node::Block(nodes) | Node::Scope(nodes) => nodes.iter().any(has_return),
        Node::If(arms) => arms.iter().any(|(_, body)| has_return(body)),
        Node::For(parts) => has_return(&parts[1]),
        Node::Return(value, _) => !is_error(value, 6),
        _ => false,
    }
}

/// Whether a result is worded as a failure.
fn is_error(node: &Node, depth: usize) -> bool {
    const WORDS: [&str; 10] = [
        "error",
        "invalid",
        "fail",
        "must ",
        "not allowed",
        "denied",
        "unknown",
        "unsupported",
        "only ",
        "not found",
    ];
    let inside = |node: &Node| depth > 0 && is_error(node, depth - 1);
    match node {
        Node::Text(text, _) => mentions(&text[..text.floor_char_boundary(80)], &WORDS),
        Node::Concat(parts) | Node::List(parts) => parts.iter().take(4).any(inside),
        Node::Object(entries) => entries.iter().take(6).any(|(key, value)| match value {
            Node::Bool(false) | Node::Null => false,
            _ => key.as_ref().is_some_and(inside) || inside(value),
        }),
        Node::Call(call) => {
            mentions(node.last_name(), &["error", "fail"])
                && !mentions(node.last_name(), &["handl"])
                || call.arguments.iter().chain(call.keywords.iter().map(|it| &it.1)).any(inside)
        }
        _ => false,
    }
}

/// The name of the field or variable that `node` reads.
fn name_of(node: &Node) -> &str {
    match node {
        Node::Call(call) => match (&call.callee, call.arguments.first()) {
            (Node::Member(_, method), Some(Node::Text(key, _))) if &**method == "get" => key,
            (Node::Member(text, method), _) if is_among(method, TIDYING) => name_of(text),
            _ => "",
        },
        // Short names are a minifier's, or a loop's.
        Node::Name(name) if name.len() < 3 || name.starts_with('%') => "",
        other => other.last_name(),
    }
}

/// `x` in `x.length` and `len(x)`.
fn measured(node: &Node) -> Option<&Node> {
    match node {
        Node::Member(subject, key) if &**key == "length" => Some(subject),
        Node::Call(call) if node.last_name() == "len" => call.arguments.first(),
        _ => None,
    }
}

impl<'a> Interpreter<'a> {
    pub fn branch(&mut self, arms: &'a [(Node, Node)]) -> Value<'a> {
        let result = self.frame.result_outcome;
        let otherwise = match arms.last() {
            Some((Node::Bool(true), body)) => Outcome::of(body, result).inverse(),
            _ => Outcome::Neutral,
        };
        let (mut values, mut is_open) = (Vec::new(), false);
        for (test, body) in arms {
            let outcome = match Outcome::of(body, result) {
                Outcome::Neutral | Outcome::Leaves if otherwise == Outcome::Passes => otherwise,
                Outcome::Neutral => otherwise,
                outcome => outcome,
            };
            self.take_selection();
            let is_else = matches!(test, Node::Bool(true));
            let truth =
                if is_else { Value::Decided(true) } else { self.evaluate_for(test, outcome) };
            let selection = self.take_selection();
            match truth {
                Value::Decided(false) => continue,
                // A refusal may rest on a list that is filled in ways that are not followed.
                Value::Decided(true) if !is_open && outcome != Outcome::Fails => {
                    return self.evaluate(body);
                }
                _ => is_open = true,
            }
            let is_arm = outcome != Outcome::Fails && !matches!(test, Node::Not(_));
            let selection = if is_arm { selection } else { Vec::new() };
            let fails = outcome == Outcome::Fails
                && !has_return(body)
                && (is_else || truth != Value::Decided(true));
            values.push(self.failing(fails, |this| {
                this.in_arm(&selection, |it| it.perhaps(|it| it.evaluate(body)))
            }));
            if truth == Value::Decided(true) {
                break;
            }
        }
        self.join(values)
    }

    /// `ends_on` is the value of the left side that makes the right one needless.
    pub fn logical(&mut self, [left, right]: &'a [Node; 2], ends_on: bool) -> Value<'a> {
        let outcome = self.frame.outcome;
        // In `a && a.b !== 1`, it is not `a` that makes the call fail.
        let is_precondition = !ends_on && !matches!(left, Node::Compare(..) | Node::Not(_));
        let is_spared = is_precondition && outcome > Outcome::Neutral;
        match self.evaluate_for(left, if is_spared { Outcome::Neutral } else { outcome }) {
            Value::Decided(truth) if truth == ends_on => Value::Decided(truth),
            Value::Decided(_) => self.evaluate_for(right, outcome),
            left => match self.perhaps(|this| this.evaluate_for(right, outcome)) {
                Value::Decided(truth) if truth == ends_on => Value::Decided(truth),
                Value::Decided(_) => left,
                right if ends_on => {
                    self.note_default(left, right);
                    self.join([left, right])
                }
                right => right,
            },
        }
    }

    /// A default shows the type of what it stands in for.
    pub fn note_default(&mut self, value: Value<'a>, default: Value<'a>) {
        match default {
            Value::List(_) => self.note_kind(value, "array"),
            Value::Number(_) => self.note_kind(value, "number"),
            Value::Bool(_) => self.note_kind(value, "boolean"),
            Value::Object(_) => self.note_kind(value, "object"),
            _ => {}
        }
    }

    pub fn compare(&mut self, comparison: Comparison, sides: &'a [Node; 2]) -> Value<'a> {
        let [left, right] = [&sides[0], &sides[1]].map(|node| (node, self.evaluate(node)));
        let outcome = self.frame.outcome;
        match comparison {
            Comparison::Equal if left.1.to_json().is_some() && right.1.to_json().is_none() => {
                self.equals(right, left.1)
            }
            Comparison::Equal => self.equals(left, right.1),
            Comparison::In => self.contains(right, left),
            Comparison::Less => {
                let (subject, bound, outcome) = match (left.1, right.1) {
                    (_, Value::Number(bound)) => (left, bound, outcome.inverse()),
                    (Value::Number(bound), _) => (right, bound + 1.0, outcome),
                    _ => return Value::Unknown,
                };
                self.note_kind(subject.1, "number");
                if outcome < Outcome::Neutral {
                    self.note_size(subject.0, bound, outcome);
                }
                Value::Unknown
            }
        }
    }

    fn note_size(&mut self, length: &'a Node, size: f64, outcome: Outcome) {
        if let Some(node) = measured(length).filter(|_| size > 1.0) {
            let subject =
                (node, if let Node::Call(_) = node { Value::Unknown } else { self.evaluate(node) });
            self.note_test(subject, LiteralTest::HasLength, Value::Number(size), outcome);
        }
    }

    fn equals(&mut self, subject: Subject<'a>, literal: Value<'a>) -> Value<'a> {
        let outcome = self.frame.outcome;
        match (subject.1, literal) {
            (Value::Text(left), Value::Text(right)) => return Value::Decided(left == right),
            (value, Value::Text(name)) if let Some(truth) = self.is_called(value, name) => {
                return Value::Decided(truth);
            }
            (value, Value::Null) => self.note_truth(value, outcome.inverse()),
            (_, Value::Number(size)) if measured(subject.0).is_some() => {
                self.note_size(subject.0, size, outcome);
            }
            _ => self.note_test(subject, LiteralTest::Equals, literal, outcome),
        }
        Value::Unknown
    }

    fn contains(&mut self, whole: Subject<'a>, part: Subject<'a>) -> Value<'a> {
        let choices = match whole.1 {
            Value::List(list) => self.lists[list].clone(),
            // Tables are often filled elsewhere, so a missing key decides nothing.
            Value::Object(table) if part.1.text().is_none() => {
                self.entries(table).into_iter().map(|(key, _)| key_value(key)).collect()
            }
            Value::Data(id) if !self.is_input(id) && self.data[id].kind != Some("string") => {
                let field = part.1.text().map_or(Value::Unknown, |key| self.data_field(id, key));
                self.note_truth(field, self.frame.outcome);
                return Value::Unknown;
            }
            _ => {
                self.note_test(whole, LiteralTest::Contains, part.1, self.frame.outcome);
                return Value::Unknown;
            }
        };
        let is_known = (1..=MAX_CHOICES).contains(&choices.len());
        let truths = choices.into_iter().take(MAX_CHOICES).map(|it| self.equals(part, it));
        match Vec::from_iter(truths) {
            truths if truths.contains(&Value::Decided(true)) => Value::Decided(true),
            truths if is_known && !truths.contains(&Value::Unknown) => Value::Decided(false),
            _ => Value::Unknown,
        }
    }

    /// A method that tests a text.
    pub fn test_call(&mut self, receiver: Value<'a>, site: &Site<'a>) -> Option<Value<'a>> {
        let argument = |position: usize| {
            (
                site.call.arguments.get(position).unwrap_or(&Node::Unknown),
                site.arguments.at(position),
            )
        };
        let (own, first) = ((site.receiver(), receiver), site.arguments.at(0));
        let (subject, test, literal) = match (site.name, receiver, first) {
            ("includes", Value::Data(_), _) => {
                self.note_test(own, LiteralTest::Contains, first, self.frame.outcome);
                return Some(Value::Unknown);
            }
            ("includes" | "has", ..) => return Some(self.contains(own, argument(0))),
            ("startsWith" | "startswith", Value::Text(text), Value::Text(start)) => {
                return Some(Value::Decided(text.starts_with(start)));
            }
            ("startsWith" | "startswith", ..) => (own, LiteralTest::StartsWith, first),
            ("endsWith" | "endswith", ..) => (own, LiteralTest::EndsWith, first),
            ("match" | "matchAll", _, Value::Regex(_)) => (own, LiteralTest::Matches, first),
            (name, ..) if !is_among(name, "test exec match fullmatch search findall finditer") => {
                return None;
            }
            (_, Value::Regex(_), _) => (argument(0), LiteralTest::Matches, receiver),
            (_, Value::External("re"), _) => (argument(1), LiteralTest::Matches, first),
            _ => return None,
        };
        self.note_kind(subject.1, "string");
        let literals =
            if let Value::List(_) = literal { self.items(literal) } else { vec![literal] };
        for literal in literals.into_iter().take(MAX_CHOICES) {
            let literal =
                if let Value::Regex(pattern) = literal { Value::Text(pattern) } else { literal };
            if test == LiteralTest::Matches && self.inputs(&[subject.1]).is_empty() {
                self.note_sought(literal);
            }
            self.note_test(subject, test, literal, self.frame.outcome);
        }
        Some(if test == LiteralTest::Matches { self.derive(&[subject.1]) } else { Value::Unknown })
    }

    /// `outcome` follows if `value` is present and true.
    pub fn note_truth(&mut self, value: Value<'a>, outcome: Outcome) {
        for id in value.data() {
            // Once a field is known to be needed, it stays so.
            if self.data[id].outcome >= Outcome::Neutral {
                self.data[id].outcome = outcome;
            }
            let is_body =
                self.data[id].origin == data::Origin::Body || self.data[id].path.len() > 1;
            if outcome == Outcome::Passes && is_body && data::is_flag(self.data[id].name()) {
                let subject = (&Node::Unknown, Value::Data(id));
                self.note_test(subject, LiteralTest::Equals, Value::Bool(true), outcome);
            }
        }
    }

    pub fn note_test(
        &mut self,
        (node, value): Subject<'a>,
        test: LiteralTest,
        literal: Value<'a>,
        outcome: Outcome,
    ) {
        let is_useful = outcome != Outcome::Fails && !self.is_failing;
        let Some(json) = literal.to_json().filter(|it| is_useful && it != "") else {
            return;
        };
        let data = match value {
            // A test of the start holds for the input too, if that comes first.
            Value::Derived { inputs: [only], leads: true } if test != LiteralTest::Equals => {
                vec![*only]
            }
            other => other.data(),
        };
        if data.is_empty() && self.files[self.frame.file].text.len() > MAX_OWN_FILE {
            return;
        }
        let name = data.first().map_or(name_of(node), |id| self.data[*id].name());
        let is_http = data.first().is_none_or(|id| {
            self.data[*id].origin != data::Origin::Body && self.data[*id].path.len() < 2
        });
        if name.is_empty() || is_http && name.starts_with("status") && json.is_number() {
            return;
        }
        for id in data.iter().filter(|_| test == LiteralTest::Equals) {
            if self.data[*id].expected.as_ref().is_none_or(|(best, _)| outcome < *best) {
                self.data[*id].expected = Some((outcome, json.clone()));
            }
            self.note_selection(*id, literal);
        }
        let (rank, literal) = ((self.run.is_none(), outcome), Literal { test, value: json });
        let is_guard = data.first().is_some_and(|id| self.data[*id].root != ENVIRONMENT)
            && (outcome <= Outcome::Neutral || test == LiteralTest::Equals);
        if let Some(run) = self.run.as_mut().filter(|_| is_guard) {
            run.guards.push((outcome, name.into(), literal.clone()));
        }
        let known = self.literals.entry(plain(name)).or_default();
        match known.iter().position(|(_, it)| *it == literal) {
            Some(position) => known[position].0 = rank.min(known[position].0),
            None if known.len() < MAX_CHOICES * (1 + usize::from(!rank.0)) => {
                known.push((rank, literal))
            }
            None => {}
        }
    }
}
