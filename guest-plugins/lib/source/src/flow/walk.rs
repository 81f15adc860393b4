//! Goes through one file from top to bottom, keeping track of what each variable holds.
//!
//! Branches are not told apart: a check counts from its line to the end of the function.

use super::{
    Sink,
    calls::{self, Effect},
    functions::{self, is_constant},
    graph::{ARGUMENTS, Graph, Slot, Tool},
    value::{Key, Table, Value, key},
};
use crate::{
    code::{Call, Code, Span, mentions},
    lexer::Kind,
};

pub struct Walker<'a, 'g> {
    pub code: &'a Code<'a>,
    pub graph: &'g mut Graph,
    pub variables: Table<Value>,
    pub frames: Vec<Frame>,
    /// The tool whose handler or branch this is.
    pub branch: Tool,
    /// The arguments and the end of a decorator that registers the next function.
    pub decorator: Option<(usize, usize)>,
    scopes: Vec<Scope>,
    /// What variables held before the open scopes changed them.
    undo: Vec<(Key, Option<Value>)>,
    /// For each field of a schema, whether its type leaves no room for free text.
    harmless: Table<bool>,
    /// Other names for the functions that start a shell.
    shells: Vec<&'a str>,
    starts_programs: bool,
    marks_content: bool,
    /// Where the innermost `catch` or `except` block ends.
    catch_end: usize,
    /// The indent of the cases of a Python `match` on the tool's name.
    case_indent: Option<usize>,
}

/// An open bracket.
pub struct Frame {
    open: usize,
    /// The value of its `name` member.
    pub name: Option<usize>,
}

struct Scope {
    end: usize,
    undo: usize,
    branch: Tool,
}

pub fn walk(code: &Code, graph: &mut Graph) {
    let has = |words: &[&str]| words.iter().any(|word| code.source.contains(word));
    let mut walker = Walker {
        code,
        graph,
        variables: Table::default(),
        frames: Vec::new(),
        branch: None,
        decorator: None,
        scopes: Vec::new(),
        undo: Vec::new(),
        harmless: Table::default(),
        shells: Vec::new(),
        starts_programs: !code.python && has(&["child_process", "execa", "shelljs"]),
        marks_content: has(&["ntrusted", "UNTRUSTED"]),
        catch_end: 0,
        case_indent: None,
    };
    let mut at = 0;
    while at < code.len() {
        at = walker.step(at);
    }
}

fn names_the_tool(name: &str) -> bool {
    name == "name" || mentions(name, &["tool"])
}

impl<'a> Walker<'a, '_> {
    /// Returns where to go on.
    fn step(&mut self, at: usize) -> usize {
        let code = self.code;
        while let Some(scope) = self.scopes.pop_if(|scope| scope.end <= at) {
            self.restore(scope.undo);
            self.branch = scope.branch;
        }
        let kind = code.kind(at);
        let may_define =
            code.sign(at) == b'(' || kind == Kind::Name && code.is_operator(at + 1, "=>");
        if let Some(definition) = may_define.then(|| functions::definition(code, at)).flatten() {
            self.scopes.push(Scope {
                end: definition.end,
                undo: self.undo.len(),
                branch: self.branch,
            });
            self.enter(&definition);
            return definition.header_end;
        }
        match kind {
            Kind::Open => {
                if let Some(call) = code.call(at) {
                    self.call(&call);
                }
                self.frames.push(Frame { open: at, name: None });
            }
            Kind::Close => drop(self.frames.pop()),
            Kind::Name => self.name(at),
            _ => {}
        }
        at + 1
    }

    fn restore(&mut self, length: usize) {
        for (name, old) in self.undo.drain(length.min(self.undo.len())..).rev() {
            match old {
                Some(value) => self.variables.insert(name, value),
                None => self.variables.remove(&name),
            };
        }
    }

    fn name(&mut self, at: usize) {
        let (code, name) = (self.code, self.code.text(at));
        let (before, after) = (code.sign(at.wrapping_sub(1)), code.sign(at + 1));
        if code.python
            && calls::registers(name)
            && (1..=5).any(|back| code.sign(at.wrapping_sub(back)) == b'@')
            && before != b'('
        {
            self.decorator = Some((at + 1, at));
        } else if code.kind(at + 1) == Kind::Operator && matches!(code.text(at + 1), "==" | "===") {
            if self.branch_may_change() && names_the_tool(name) {
                self.branch = self.tool_at(at + 2).or(self.branch);
            }
        } else if before != b'.' {
            self.keyword(at, name);
            if matches!(after, b':' | b'=') || code.is_operator(at + 1, "+=") {
                self.give(at, name);
            }
        }
    }

    /// Inside a handler of one tool, a `name` is something else.
    fn branch_may_change(&self) -> bool {
        self.scopes.last().is_some_and(|scope| scope.branch.is_none())
    }

    fn keyword(&mut self, at: usize, name: &str) {
        let code = self.code;
        match name {
            "const" | "let" | "var" if !code.python => self.declare(at + 1),
            "for" if code.python => self.declare(at + 1),
            "as" if code.python => {
                let with = (1..40)
                    .map(|back| at.wrapping_sub(back))
                    .find(|at| matches!(code.name(*at), "with" | "except" | "import"));
                self.bind(at + 1, with.map(|with| self.evaluate(with + 1..at)).unwrap_or_default());
            }
            "not" if code.name(at + 1) == "in" => self.check(at.saturating_sub(1)..at),
            "match"
                if code.python
                    && names_the_tool(code.name(at + 1))
                    && code.name(at + 3) == "case" =>
            {
                self.case_indent = Some(code.indent(at + 3));
            }
            "case" if self.switches_on_tool(at) => self.branch = self.tool_at(at + 1),
            "catch" if !code.python => {
                self.catch_end = code
                    .level(at)
                    .take(3)
                    .find(|at| code.sign(*at) == b'{')
                    .map_or(0, |open| code.partner(open));
            }
            "except" if code.python => self.catch_end = functions::block_end(code, at),
            "return" | "throw" | "raise" => self.leave(at, name != "return" || at < self.catch_end),
            _ => {}
        }
    }

    fn switches_on_tool(&self, case: usize) -> bool {
        if self.code.python {
            return self.case_indent == Some(self.code.indent(case));
        }
        self.frames
            .last()
            .is_some_and(|frame| names_the_tool(self.code.name(frame.open.wrapping_sub(2))))
    }

    fn leave(&mut self, at: usize, is_error: bool) {
        let code = self.code;
        let span = code.expression(at + 1);
        let value = self.evaluate(span.clone());
        let says_error =
            || span.clone().take(100).any(|at| mentions(code.text(at), &["error", "failed"]));
        if value.environment && (is_error || says_error()) {
            self.graph.end(Sink::Environment, code.place(at), Value::environment(), self.branch);
        } else if value.page && !is_error && !self.marks_content {
            self.graph.end(Sink::RawPage, code.place(at), value, self.branch);
        }
    }

    /// `const PATTERN = ...` and `for PATTERN in ...`.
    fn declare(&mut self, pattern: usize) {
        let code = self.code;
        let mut header = code.level(pattern).take(12).take_while(|at| {
            code.sign(*at) != b';' && (*at == pattern || !code.token(*at).starts_line)
        });
        let giver =
            header.find(|at| code.sign(*at) == b'=' || matches!(code.name(*at), "of" | "in"));
        let span = giver.map_or(0..0, |giver| code.expression(giver + 1));
        if self.starts_programs && span.len() <= 16 && self.shells.len() < 16 {
            let has = |name| span.clone().any(|at| code.name(at) == name);
            self.shells.extend((has("promisify") && has("exec")).then(|| code.name(pattern)));
        }
        self.bind(pattern, self.evaluate(span));
    }

    /// `name: ...`, `name = ...` and `name += ...`.
    fn give(&mut self, at: usize, name: &'a str) {
        let code = self.code;
        let is_member = code.sign(at + 1) == b':';
        if let Some(text) = code.string(at + 2).filter(|text| text.len() <= 64 && is_constant(name))
        {
            self.graph.constants.insert(key(name), text.into());
        }
        if !code.python
            && let Some(frame) = self.frames.last_mut()
        {
            if name == "name" && (code.string(at + 2).is_some() || is_constant(code.name(at + 2))) {
                frame.name = Some(at + 2);
            } else if let Some(tool) =
                frame.name.filter(|_| calls::handles(name) && code.expression(at + 2).len() == 1)
            {
                let tool = self.tool_at(tool);
                self.hand_input_to(code.name(at + 2), tool);
            }
        }
        if is_member && code.name(at + 2) == "z" {
            self.harmless.insert(
                key(name),
                matches!(code.name(at + 4), "number" | "boolean" | "enum" | "literal"),
            );
        }
        let giver = match is_member {
            _ if code.python && !self.frames.is_empty() => None,
            true if code.python && code.token(at).starts_line => code
                .level(at + 1)
                .take(8)
                .take_while(|at| !code.token(*at).starts_line)
                .find(|at| code.sign(*at) == b'='),
            true => None,
            false => Some(at + 1)
                .filter(|_| !matches!(code.name(at.wrapping_sub(1)), "const" | "let" | "var")),
        };
        if let Some(giver) = giver {
            let value = self.evaluate(code.expression(giver + 1));
            if code.sign(giver) != b'=' {
                self.append(name, value.spliced());
            } else if !value.is_inert() {
                // A constant is usually just a default for one branch.
                self.set(name, value);
            }
        }
    }

    /// Gives `value` to a name, or to each name in a destructuring pattern.
    pub fn bind(&mut self, pattern: usize, value: Value) {
        let code = self.code;
        let is_single = code.kind(pattern) == Kind::Name;
        for at in (pattern..code.after(pattern))
            .take(100)
            .filter(|at| code.kind(*at) == Kind::Name && (is_single || code.sign(at + 1) != b':'))
        {
            let field =
                if code.sign(at.wrapping_sub(1)) == b':' { code.label(at) } else { code.text(at) };
            let given = match field {
                _ if is_single => value,
                "arguments" if self.unpacks_params(pattern) => Value::of(ARGUMENTS),
                _ if self.is_harmless(field) => Value::default(),
                _ if value.environment => value.processed(),
                _ => value,
            };
            self.set(code.text(at), given);
        }
    }

    /// Whether the pattern takes a request's `params` apart. Syntax trees have `arguments` too.
    fn unpacks_params(&self, pattern: usize) -> bool {
        (pattern..self.code.after(pattern) + 5).take(100).any(|at| self.code.name(at) == "params")
    }

    fn set(&mut self, name: &str, value: Value) {
        let name = key(name);
        let old = if value.is_inert() {
            self.variables.remove(&name)
        } else {
            self.variables.insert(name, value)
        };
        if old.is_some() || !value.is_inert() {
            self.undo.push((name, old));
        }
    }

    fn append(&mut self, name: &str, mut value: Value) {
        if !value.is_inert() && !name.is_empty() {
            value.add(self.variables.get(&key(name)).copied().unwrap_or_default());
            self.set(name, value);
        }
    }

    /// Marks the variables in `span` as checked.
    fn check(&mut self, span: Span) {
        for at in span.take(40).filter(|at| self.code.sign(at.wrapping_sub(1)) != b'.') {
            let name = self.code.name(at);
            if let Some(value) = self.variables.get(&key(name)).copied() {
                self.set(name, value.checked());
            }
        }
    }

    fn call(&mut self, call: &Call) {
        let code = self.code;
        let arguments = call.open + 1..code.partner(call.open);
        if let Some(sink) = self.sink_of(call) {
            let on_receiver = code.python
                && sink == Sink::Path
                && call.is_method
                && !matches!(call.receiver, "os" | "shutil" | "aiofiles" | "io" | "codecs");
            let value = match sink {
                _ if on_receiver => self.evaluate(code.subject(call)),
                Sink::Shell | Sink::Arguments | Sink::Evaluator
                    if !code.python || code.string(arguments.start).is_some() =>
                {
                    let mut value = Value::default();
                    code.parts(call.open)
                        .filter(|part| {
                            code.sign(part.start) != b'{' && code.sign(part.start + 1) != b'='
                        })
                        .for_each(|part| value.add(self.evaluate(part)));
                    value
                }
                _ => self.evaluate(code.expression(arguments.start)),
            };
            if !value.traces().is_empty() {
                self.graph.end(sink, code.place(call.at), value.processed(), self.branch);
            }
            if sink != Sink::Query {
                return;
            }
        }
        if calls::registers(call.name) {
            return self.register(call);
        }
        if self.variables.is_empty() {
            return;
        }
        match calls::effect(call.name) {
            _ if matches!(call.name, "push" | "append" | "extend" | "unshift") => {
                self.append(call.receiver, self.evaluate(arguments))
            }
            Effect::Checks => {
                self.check(code.subject(call));
                self.check(arguments);
            }
            Effect::Unknown => self.pass(call),
            _ => {}
        }
    }

    fn pass(&mut self, call: &Call) {
        let code = self.code;
        for (position, part) in code.parts(call.open).enumerate() {
            let slot = match code.sign(part.start + 1) {
                _ if code.sign(part.start) == b'*' => Slot::All,
                b'=' => Slot::Named(key(code.text(part.start))),
                _ => Slot::Position(position),
            };
            let value = self.evaluate(part);
            if !value.is_inert() {
                self.graph.pass(value, key(call.name), slot, code.file, self.branch);
            }
        }
    }

    pub fn sink_of(&self, call: &Call) -> Option<Sink> {
        let is_alias = !call.is_method && self.shells.contains(&call.name);
        if is_alias {
            Some(Sink::Shell)
        } else {
            calls::sink(self.code, call, self.starts_programs)
        }
    }

    pub fn enclosing_call(&self) -> Option<Call<'a>> {
        self.code.call(self.frames.last()?.open)
    }

    pub fn is_harmless(&self, field: &str) -> bool {
        !self.harmless.is_empty() && self.harmless.get(&key(field)) == Some(&true)
    }
}
