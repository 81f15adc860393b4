//! Finds the code that handles a tool, however it is registered, and runs it.

use std::collections::BTreeMap;

use mcp_assay_types::payload::{Literal, Sink, ToolSource};

use super::{
    Interpreter,
    conditions::Outcome,
    data::Origin,
    dispatch::Dispatch,
    functions::Site,
    is_among, mentions, plain,
    value::{Arguments, Closure, SPREAD, Value},
};
use crate::{
    Tool,
    syntax::{Collects, Node},
};

const MAX_CANDIDATES: usize = 16;
const MAX_RUNS: usize = 5;
/// The names of a handler in the object or class that defines a tool, the likeliest first.
const HANDLERS: &str = "handler execute handle run_tool run invoke callback cb call process func fn \
                        function action exec _run __call__";
const ARGUMENT_NAMES: &str = "args arguments params parameters input request req toolargs rawargs";

/// Why a function may be a tool's handler, the surest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clue {
    /// It is passed, with the name, to something that registers tools.
    Registered,
    /// It is in an object that has the name.
    Defined,
    /// It compares something with the name.
    Compares,
    /// It is in a table under the name, or passed with it to any other call.
    Listed,
    /// It takes every `tools/call` request.
    TakesAll,
    /// It has the name itself.
    Named,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Candidate {
    clue: Clue,
    closure: usize,
    this: Option<usize>,
}

/// What one run of a handler has met.
#[derive(Default)]
pub struct Run<'a> {
    tool: &'a str,
    /// The listed parameters.
    pub parameters: Vec<String>,
    /// The root of the arguments.
    pub input: usize,
    /// The function whose comparisons with a tool's name are decided.
    comparer: Option<usize>,
    /// Whether it came to any sink, with or without input.
    pub acts: bool,
    /// Each with the input, the file and the offset.
    pub sinks: Vec<(Sink, usize, usize, u32)>,
    pub guards: Vec<(Outcome, String, Literal)>,
    pub answers: Vec<usize>,
    /// The answers that calls of dependencies gave.
    pub results: BTreeMap<usize, Value<'a>>,
    pub looks_for: Vec<&'a str>,
    pub dispatch: Dispatch<'a>,
}

impl Run<'_> {
    pub fn lists(&self, parameter: &str) -> bool {
        self.parameters.iter().any(|it| it == parameter)
    }
}

impl<'a> Interpreter<'a> {
    fn propose(&mut self, name: &'a str, clue: Clue, handler: Value<'a>) {
        let Value::Function(closure, this) = handler else { return };
        if self.run.is_none() && name.len() <= 128 && !name.contains(' ') {
            let (known, new) =
                (self.candidates.entry(name).or_default(), Candidate { clue, closure, this });
            let function = self.closures[closure].function;
            let alike = known.iter().filter(|it| it.clue == clue);
            let is_known =
                |it: &Candidate| std::ptr::eq(self.closures[it.closure].function, function);
            if alike.clone().count() < MAX_CANDIDATES && !alike.clone().any(is_known) {
                known.push(new);
            }
        }
    }

    pub fn has_handler(&self, name: &str) -> bool {
        self.candidates.contains_key(name)
    }

    /// The name in an object that defines a tool, or in the definition that it holds.
    pub fn tool_name(&self, value: Value<'a>) -> Option<&'a str> {
        let keys = ["name", "toolName", "tool_name", "NAME", "method"];
        let name = |value| keys.iter().find_map(|key| self.field(value, key)?.text());
        let inner = ["schema", "tool", "definition", "metadata"];
        name(value).or_else(|| inner.iter().find_map(|key| name(self.field(value, key)?)))
    }

    /// A function, or the one in an object that defines a tool.
    pub fn handler_in(&self, value: Value<'a>) -> Option<Value<'a>> {
        match value {
            Value::Function(..) => Some(value),
            Value::List(list) => {
                self.lists[list].last().copied().filter(|it| matches!(it, Value::Function(..)))
            }
            Value::Object(object) => {
                HANDLERS.split(' ').find_map(|key| match self.lookup(object, key)? {
                    Value::Function(closure, this) => {
                        Some(Value::Function(closure, this.or(Some(object))))
                    }
                    _ => None,
                })
            }
            _ => None,
        }
    }

    pub fn note_definition(&mut self, object: usize) {
        let object = Value::Object(object);
        if let Some(name) = self.tool_name(object)
            && let Some(handler) = self.handler_in(object)
        {
            self.propose(name, Clue::Defined, handler);
        }
    }

    pub fn note_entry(&mut self, key: &'a str, value: Value<'a>) {
        if let Some(handler) = self.handler_in(value) {
            self.propose(key, Clue::Listed, handler);
        }
    }

    /// `listIssues`, `handle_list_issues` and `listIssuesTool` may all handle `list_issues`.
    pub fn note_name(&mut self, name: &'a str, value: Value<'a>) {
        if let (Value::Function(..), 4.., None) = (value, name.len(), &self.run) {
            let name = plain(name);
            let name = name.strip_prefix("handle").unwrap_or(&name);
            let name = name.strip_suffix("tool").or(name.strip_suffix("handler")).unwrap_or(name);
            let name = self.intern(&format!("%{name}"));
            self.propose(name, Clue::Named, value);
        }
    }

    pub fn note_registration(&mut self, site: &Site<'a>) {
        let all = site.arguments.all();
        let Some(handler) = all.iter().rev().find_map(|it| self.handler_in(*it)) else { return };
        match (&site.call.callee, site.call.arguments.first()) {
            // A decorator that is applied by hand.
            (Node::Call(_), _) if let Value::Function(closure, _) = handler => {
                self.decorate(&site.call.callee, closure);
            }
            (_, Some(schema)) if site.name == "setRequestHandler" => {
                let is_other = schema.last_name().ends_with("Schema") || all[0].text().is_some();
                if schema.last_name().starts_with("CallTool")
                    || all[0] == Value::Text("tools/call")
                    || !is_other
                {
                    self.propose("", Clue::TakesAll, handler);
                }
            }
            _ => self.register(site.name, &site.arguments, handler),
        }
    }

    /// The decorated name keeps the plain function, which is the one that does the work.
    pub fn decorate(&mut self, decorator: &'a Node, closure: usize) {
        let arguments = if let Node::Call(call) = decorator {
            self.arguments(call)
        } else {
            Arguments::default()
        };
        self.register(decorator.last_name(), &arguments, Value::Function(closure, None));
    }

    fn register(&mut self, callee: &str, arguments: &Arguments<'a>, handler: Value<'a>) {
        let Value::Function(closure, _) = handler else { return };
        let (function, first) = (self.closures[closure].function, arguments.at(0));
        let name = arguments.keyword("name").unwrap_or(first).text().or(self.tool_name(first));
        let name = name.filter(|name| !name.contains(' '));
        if callee == "call_tool" {
            self.propose("", Clue::TakesAll, handler);
        } else if mentions(callee, &["tool"]) {
            self.propose(name.unwrap_or(&function.name), Clue::Registered, handler);
        } else if let Some(name) = name {
            self.propose(name, Clue::Listed, handler);
        }
    }

    /// Whether `subject` equals `name`, if it is taken to be the name of the called tool.
    pub fn is_called(&mut self, subject: Value<'a>, name: &'a str) -> Option<bool> {
        let Some(run) = &self.run else {
            self.propose(name, Clue::Compares, Value::Function(self.frame.closure?, self.this()));
            return None;
        };
        if run.comparer != Some(self.frame.closure?) || !self.listed.contains(name) {
            return None;
        }
        for id in subject.data() {
            self.data[id].is_tool_name = id != run.input && !run.lists(self.data[id].name());
        }
        Some(run.tool == name)
    }

    /// Tries the candidates in turn, until one reads the tool's arguments and acts.
    pub fn describe(&mut self, tool: &Tool, steps: u64) -> Option<ToolSource> {
        let keys = [tool.name.clone(), String::new(), format!("%{}", plain(&tool.name))];
        let found = keys.iter().filter_map(|key| self.candidates.get(key.as_str()));
        let mut candidates = Vec::from_iter(found.flatten().copied());
        candidates.sort_by_key(|it| it.clue);
        let mut best: Option<(usize, ToolSource)> = None;
        for candidate in candidates.into_iter().take(MAX_RUNS) {
            let run = self.run_handler(tool, candidate, steps)?;
            let read = self.data[run.input].fields.keys().filter(|key| run.lists(key)).count();
            let acts = run.acts || !run.results.is_empty();
            let is_sure = candidate.clue == Clue::Registered;
            // Code that wants other parameters than those listed belongs to another tool.
            let others = self.data[run.input].fields.len() - read;
            if candidate.clue > Clue::Defined
                && read == 0
                && others > 1
                && !tool.parameters.is_empty()
            {
                continue;
            }
            let score =
                2 * read + usize::from(acts) + usize::from(candidate.clue <= Clue::Compares);
            if score > best.as_ref().map_or(0, |best| best.0) {
                best = Some((score, self.report(run)));
            }
            if (acts || is_sure) && (read > 0 || tool.parameters.is_empty()) {
                break;
            }
        }
        best.map(|(_, source)| source)
    }

    fn run_handler(&mut self, tool: &Tool, candidate: Candidate, steps: u64) -> Option<Run<'a>> {
        let Candidate { clue, closure, this } = candidate;
        let (name, input) = (self.intern(&tool.name), self.new_data(Origin::Input));
        let (parameters, comparer) =
            (tool.parameters.clone(), (clue == Clue::Compares).then_some(closure));
        self.run = Some(Run { tool: name, parameters, input, comparer, ..Run::default() });
        self.limit = self.steps + steps;
        let arguments = self.handler_arguments(candidate, tool, name, input);
        self.enter(closure, this, &arguments, self.limit);
        self.run.take()
    }

    fn handler_arguments(
        &mut self,
        candidate: Candidate,
        tool: &Tool,
        name: &'a str,
        input: usize,
    ) -> Arguments<'a> {
        let Closure { function, file, .. } = self.closures[candidate.closure];
        let (data, is_python) = (Value::Data(input), self.files[file].is_python());
        let names =
            function.parameters.iter().filter(|it| !is_python || it.collects == Collects::Nothing);
        let names = names.map(|it| &*it.name);
        let names = Vec::from_iter(names.filter(|it| !is_python || !matches!(*it, "self" | "cls")));
        let is_shared = matches!(candidate.clue, Clue::Compares | Clue::TakesAll);
        let call =
            self.object_of(vec![("name", Value::Text(name)), ("arguments", data), (SPREAD, data)]);
        let request = self.object_of(vec![("params", call)]);
        // A bundler numbers names that clash.
        let is_named = |name: &str| {
            !name.starts_with('%')
                && is_among(plain(name).trim_end_matches(char::is_numeric), ARGUMENT_NAMES)
        };
        let holds_all = |name: &str| is_named(name) || name.starts_with('%');
        let is_listed = |name: &str| tool.parameters.iter().any(|it| it == name);
        let values =
            match names[..] {
                [_, _] if is_python && candidate.clue == Clue::TakesAll => {
                    vec![Value::Text(name), data]
                }
                _ if candidate.clue == Clue::TakesAll => vec![request, Value::Unknown],
                _ if is_shared => Vec::from_iter(names.iter().map(|it| match plain(it).as_str() {
                    "name" | "toolname" => Value::Text(name),
                    "request" | "req" | "message" | "msg" => request,
                    "params" | "call" if !names.iter().any(|it| mentions(it, &["name"])) => call,
                    _ if holds_all(it) || it.len() <= 2 => data,
                    _ => Value::Unknown,
                })),
                _ if names.iter().any(|it| {
                    is_listed(it) && (is_python || !holds_all(it) && names.len() > 1)
                }) =>
                {
                    if is_python {
                        return Arguments { spread: Some(input), ..Arguments::default() };
                    }
                    names
                        .iter()
                        .map(|it| {
                            if is_listed(it) { self.data_field(input, it) } else { Value::Unknown }
                        })
                        .collect()
                }
                _ => {
                    let is_context =
                        |name: &&str| mentions(name, &["context", "ctx", "client", "server"]);
                    let first = names.iter().position(|it| !is_context(it)).filter(|_| !is_python);
                    let position = names.iter().position(|it| is_named(it)).or(first);
                    let value = |at| if Some(at) == position { data } else { Value::Unknown };
                    let positional = (0..names.len()).map(value).collect();
                    return Arguments { positional, spread: Some(input), ..Arguments::default() };
                }
            };
        Arguments::of(values)
    }
}
