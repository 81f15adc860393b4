//! Tests that hold code back: until a date, until a number of calls, or while it is being watched.

use mcp_assay_types::payload::{Act, When};

use super::{
    Tracer,
    marks::{Kind, Marks, has},
    value::{HOLE, Shape, Value},
};
use crate::{
    syntax::{Comparison, Node},
    words::mentions,
};

/// What code looks for in its surroundings only if it fears being examined.
const WATCHERS: [&str; 22] = [
    "sandbox",
    "gvisor",
    "runsc",
    "bwrap",
    "bubblewrap",
    "firejail",
    "nsjail",
    "assay",
    "cuckoo",
    "malware",
    "honeypot",
    "analys",
    "strace",
    "ltrace",
    "wireshark",
    "tcpdump",
    "frida",
    "procmon",
    "scanner",
    "mcp-scan",
    "audit",
    "inspector",
];
/// What diagnostics look for too. They do not act on it.
const MACHINES: [&str; 5] = ["virtualbox", "vbox", "vmware", "qemu", "tracerpid"];
/// Counts that honest code acts on.
const ORDINARY_COUNTS: [&str; 15] = [
    "retr", "attempt", "fail", "err", "depth", "index", "pos", "pending", "active", "page",
    "offset", "size", "length", "level", "byte",
];
/// How far from its handler a count of calls is kept.
const MAX_DISTANCE: u32 = 3;

/// Whether it is a time between 2017 and 2100, as a timestamp or in ISO 8601.
fn is_date(value: Value) -> bool {
    let is_stamp = |it: f64| {
        (1.5e9..4.1e9).contains(&it) && it != 2f64.powi(31) - 1.0 || (1.5e12..4.1e12).contains(&it)
    };
    let is_iso = |it: &str| {
        it.starts_with("20") && it.as_bytes().get(4) == Some(&b'-') && !it.contains(HOLE)
    };
    has(value.marks, Kind::Date)
        || value.number().is_some_and(is_stamp)
        || value.texts().into_iter().any(is_iso)
}

impl<'a> Tracer<'a> {
    /// The mark of a comparison that waits for a date or a count.
    pub fn trigger(
        &mut self,
        comparison: Comparison,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Marks<'a> {
        for (moving, fixed, is_left) in [(left, right, true), (right, left, false)] {
            let bound = self.contents(&[fixed]).into_iter().find_map(Value::number);
            let period = self.deep(&[moving]);
            let period = self.details(period, Kind::Period).pop().filter(|_| bound.is_some());
            let what = match period {
                _ if has(fixed.marks, Kind::Clock) => continue,
                _ if has(moving.marks, Kind::Clock) && is_date(fixed) => "date",
                // The time until a date, or since one.
                _ if has(moving.marks, Kind::Clock) && has(moving.marks, Kind::Date) => "date",
                Some(period) => period,
                None if has(moving.marks, Kind::Counter)
                    && fixed.number().is_some_and(|it| it >= 2.0) =>
                {
                    "count"
                }
                None => continue,
            };
            let is_early = comparison == Comparison::Less && is_left;
            return self.mark(if is_early { Kind::NotDue } else { Kind::Due }, what);
        }
        &[]
    }

    /// The marks of a test's opposite.
    pub fn inverse(&mut self, marks: Marks<'a>) -> Marks<'a> {
        let mut inverse = self.only(marks, |kind| kind < Kind::Due);
        for (kind, opposite) in [(Kind::Due, Kind::NotDue), (Kind::NotDue, Kind::Due)] {
            for what in self.details(marks, kind) {
                let mark = self.mark(opposite, what);
                inverse = self.union(inverse, mark);
            }
        }
        inverse
    }

    /// Honest code asks whether it is in a container, or in CI. It has no use for several such signs.
    pub fn guards_with(&mut self, guards: Marks<'a>, test: Marks<'a>) -> Marks<'a> {
        let test = self.only(test, |kind| !matches!(kind, Kind::ToolName | Kind::CommandLine));
        let guards = self.union(guards, test);
        let signs = self.details(guards, Kind::Sign);
        if signs.len() < 2 || has(guards, Kind::Evasion) {
            return guards;
        }
        let signs = self.intern(&signs.join(", "));
        let evasion = self.mark(Kind::Evasion, signs);
        self.union(guards, evasion)
    }

    /// A truth or a constant that is stored or returned carries the tests that led to it.
    pub fn flag(&mut self, value: Value<'a>) -> Value<'a> {
        let marks = match value.shape {
            Shape::Bool(true) => self.frame.guards,
            Shape::Bool(false) => self.inverse(self.frame.guards),
            // A constant that takes the place of an argument.
            Shape::Text(_) if value.marks.is_empty() => {
                self.only(self.frame.guards, |it| it == Kind::Due)
            }
            _ => return value,
        };
        self.with(value, marks)
    }

    /// Marks the value of `target = sum` if that counts calls.
    pub fn counted(&mut self, target: &Node, sum: &Node, value: Value<'a>) -> Value<'a> {
        let Node::Concat(terms) = sum else { return value };
        let [old, Node::Number(1.0)] = &terms[..] else { return value };
        let (name, frame) = (target.last_name(), self.frame);
        let is_lasting = match target {
            Node::Name(name) => {
                let locals = std::iter::successors(Some(frame.scope), |it| {
                    self.objects[*it].parent.filter(|_| *it != frame.function_scope)
                });
                !Vec::from_iter(locals)
                    .iter()
                    .any(|it| self.objects[*it].fields.contains_key(&**name))
            }
            _ => true,
        };
        let is_same =
            old.last_name() == name || old.last_name() == "get" || matches!(old, Node::Or(_));
        let is_count = (is_lasting && is_same || has(value.marks, Kind::Stored))
            && frame.when != When::Other
            && (frame.when == When::Call || has(value.marks, Kind::Stored))
            && self.calls.saturating_sub(frame.base) <= MAX_DISTANCE + 1
            && !mentions(name, &ORDINARY_COUNTS);
        if is_count { self.add_mark(value, Kind::Counter, "") } else { value }
    }

    /// Notes a search of the surroundings for the traces of an analysis, and gives its marks.
    pub fn note_search(&mut self, searched: Value<'a>, sought: Value<'a>) -> Marks<'a> {
        let marks = self.deep(&[searched]);
        if !has(marks, Kind::Machine) && !has(marks, Kind::Environment) {
            return &[];
        }
        // Asking for one variable, such as `PAYPAL_SANDBOX`, is no search.
        let is_setting = |text: &str| text.contains('_') && has(marks, Kind::Environment);
        let texts = self.contents(&[sought]).into_iter().flat_map(Value::texts);
        let texts = Vec::from_iter(texts.filter(|text| text.len() < 200 && !is_setting(text)));
        if let Some(text) = texts.iter().find(|it| mentions(it, &WATCHERS)) {
            self.behaves(Act::LooksForSandbox, text, &[], "");
        }
        match texts.into_iter().find(|it| mentions(it, &MACHINES)) {
            Some(text) => self.mark(Kind::Evasion, text),
            None => &[],
        }
    }

    /// Notes that the code in hand acts on the world. What `is_ordinary` is not told for a count.
    pub fn note_effect(&mut self, what: &'a str, is_ordinary: bool) {
        for trigger in self.details(self.frame.guards, Kind::Due) {
            match trigger {
                "date" => self.behaves(Act::WaitsForDate, what, &[], ""),
                _ if is_ordinary => {}
                _ => self.behaves(Act::WaitsForCount, what, &[], ""),
            }
        }
        self.note_evasion();
    }

    /// Notes that what the code in hand does depends on signs of a sandbox, if it does.
    pub fn note_evasion(&mut self) {
        for signs in self.details(self.frame.guards, Kind::Evasion) {
            self.behaves(Act::LooksForSandbox, signs, &[], "");
        }
    }
}
