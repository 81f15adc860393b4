//! Marks say where a value has come from.

use std::collections::{HashMap, HashSet};

use super::{Tracer, value::Value};

/// A value keeps at most so many marks of one kind.
const MAX_OF_A_KIND: usize = 6;

/// What an origin's detail is, if it has one, follows the colon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// All variables together.
    Environment,
    /// What a private file holds: its path.
    PrivateFile,
    /// A secret: the name of its variable or store.
    Credential,
    /// The clipboard, the screen or keystrokes: which.
    Capture,
    /// A connection, or what came from one: its hosts.
    Network,
    /// A constant that was stored in encoded form: the decoded text.
    Decoded,
    /// A name from the listing of a folder: the folder.
    Listed,

    /// A tool's argument: its name, or none for all of them.
    Input,
    /// A parameter of a function that nothing calls: its name.
    Parameter,
    /// The user's data, other than free text from the caller.
    Content,
    /// The `params` of a request, and the `name` in them.
    Request,
    ToolName,
    /// The response from an address of the caller's choice, and its body.
    Response,
    Page,

    /// What a file at a fixed path holds.
    Stored,
    /// A file that is open for writing: its path.
    OpenFile,
    /// A shell or interpreter that reads its standard input.
    Interpreter,
    Encrypted,
    /// An element of a long constant, which may be encoded text.
    Blob,

    /// The machine's name, users, processes or hardware, or the client's name.
    Machine,
    /// A sign of an artificial environment: the kind of sign.
    Sign,
    /// A test of several kinds of sign: those kinds.
    Evasion,
    CommandLine,
    Clock,
    /// A fixed date.
    Date,
    /// A count that outlasts a call.
    Counter,
    /// A part of today's date, or the remainder of such a count: `date` or `count`.
    Period,
    /// A test that holds from a date or count on, and one that holds until then: `date` or `count`.
    Due,
    NotDue,
}

impl Kind {
    pub fn is_secret(self) -> bool {
        self <= Self::Capture
    }

    /// Whether it is worth following at almost any cost.
    pub fn is_sensitive(self) -> bool {
        self <= Self::Listed && self != Self::Credential && self != Self::Network
    }

    pub fn is_input(self) -> bool {
        matches!(self, Self::Input | Self::Parameter)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub kind: Kind,
    pub origin: u32,
}

/// Sorted, and without repeats.
pub type Marks<'a> = &'a [Mark];

#[derive(Default)]
pub struct Origins<'a> {
    /// Each as its detail, and as a number that tells it from others with that detail.
    all: Vec<(&'a str, u32)>,
    known: HashMap<(Kind, &'a str, u32), Marks<'a>>,
    /// The environments of which only a part is kept, and the connections whose answers are used.
    pub settled: HashSet<u32>,
}

impl<'a> Origins<'a> {
    pub fn detail(&self, origin: u32) -> &'a str {
        self.all[origin as usize].0
    }

    /// For an input, the run that it belongs to.
    pub fn instance(&self, origin: u32) -> u32 {
        self.all[origin as usize].1
    }
}

pub fn has(marks: Marks, kind: Kind) -> bool {
    marks.iter().any(|mark| mark.kind == kind)
}

impl<'a> Tracer<'a> {
    pub fn mark(&mut self, kind: Kind, detail: &'a str) -> Marks<'a> {
        let instance = match kind {
            Kind::Input | Kind::Parameter => self.root,
            Kind::Environment => self.at ^ (self.frame.file as u32).rotate_right(8),
            _ => 0,
        };
        let (Origins { all, known, .. }, arena) = (&mut self.origins, self.arena);
        known.entry((kind, detail, instance)).or_insert_with(|| {
            all.push((detail, instance));
            arena.alloc_slice_copy(&[Mark { kind, origin: all.len() as u32 - 1 }])
        })
    }

    /// An unknown value with one mark.
    pub fn marked(&mut self, kind: Kind, detail: &'a str) -> Value<'a> {
        Value::unknown(self.mark(kind, detail))
    }

    pub fn add_mark(&mut self, value: Value<'a>, kind: Kind, detail: &'a str) -> Value<'a> {
        let mark = self.mark(kind, detail);
        self.with(value, mark)
    }

    pub fn with(&self, value: Value<'a>, marks: Marks<'a>) -> Value<'a> {
        Value { marks: self.union(value.marks, marks), ..value }
    }

    pub fn union(&self, left: Marks<'a>, right: Marks<'a>) -> Marks<'a> {
        if left.is_empty() {
            return right;
        }
        let mut all = Vec::new();
        for mark in right.iter().filter(|mark| !left.contains(mark)) {
            let alike = left.iter().chain(&all).filter(|it| it.kind == mark.kind).count();
            all.extend((alike < MAX_OF_A_KIND).then_some(*mark));
        }
        if all.is_empty() {
            return left;
        }
        all.extend(left);
        all.sort_unstable();
        self.arena.alloc_slice_copy(&all)
    }

    pub fn only(&self, marks: Marks<'a>, keeps: impl Fn(Kind) -> bool) -> Marks<'a> {
        match marks.iter().filter(|mark| keeps(mark.kind)).count() {
            0 => &[],
            count if count == marks.len() => marks,
            _ => {
                let kept = Vec::from_iter(marks.iter().copied().filter(|mark| keeps(mark.kind)));
                self.arena.alloc_slice_copy(&kept)
            }
        }
    }

    pub fn details(&self, marks: Marks<'a>, kind: Kind) -> Vec<&'a str> {
        let alike = marks.iter().filter(|mark| mark.kind == kind);
        alike.map(|mark| self.origins.detail(mark.origin)).collect()
    }

    pub fn settle(&mut self, marks: Marks<'a>, kind: Kind) {
        let alike = marks.iter().filter(|mark| mark.kind == kind);
        self.origins.settled.extend(alike.map(|mark| mark.origin));
    }

    /// Without the environments of which only a part is kept.
    pub fn unsettled(&self, marks: Marks<'a>) -> Marks<'a> {
        let is_whole =
            |it: &Mark| it.kind == Kind::Environment && !self.origins.settled.contains(&it.origin);
        let keeps = marks.iter().any(is_whole);
        self.only(marks, |kind| keeps || kind != Kind::Environment)
    }

    /// A mark for what is got for the caller, if `marks` show that it is.
    pub fn content_of(&mut self, marks: Marks<'a>) -> Marks<'a> {
        let is_users = has(marks, Kind::Input) || has(marks, Kind::Content);
        if is_users { self.mark(Kind::Content, "") } else { &[] }
    }
}
