//! Runs a server's code on values that stand for unknown input (abstract interpretation).
//!
//! The survey runs each file and each function once, and notes what looks like a tool's handler.
//! Then each listed tool's handler runs on symbolic arguments. A test that cannot be decided takes
//! both branches, and a count of steps bounds everything, so equal code gives equal hints.

mod classes;
mod collections;
mod conditions;
mod data;
mod dispatch;
mod evaluate;
mod functions;
mod handlers;
mod library;
mod modules;
mod pydantic;
mod report;
mod sinks;
mod value;
mod zod;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use oxc_allocator::Allocator;

use self::{
    conditions::{Outcome, Ranked},
    data::{Data, Origin},
    functions::Usage,
    handlers::{Candidate, Run},
    value::{Closure, Object, Value},
};
use crate::{
    Hints, Tool,
    files::File,
    modules::Modules,
    words::{is_among, mentions, plain},
};

const SURVEY_STEPS: u64 = 12_000_000;
/// For all tools together.
const TOOL_STEPS: u64 = 8_000_000;
/// The first entry of `Interpreter::data`.
const ENVIRONMENT: usize = 0;

pub struct Interpreter<'a> {
    arena: &'a Allocator,
    files: &'a [&'a File<'a>],
    paths: Modules<'a>,
    /// The top scope of each file that has started to run.
    modules: BTreeMap<usize, usize>,

    objects: Vec<Object<'a>>,
    lists: Vec<Vec<Value<'a>>>,
    closures: Vec<Closure<'a>>,
    data: Vec<Data<'a>>,
    schemas: Vec<serde_json::Value>,
    /// The methods of all classes by name, for a call on an unknown object.
    methods: BTreeMap<&'a str, Vec<usize>>,

    frame: Frame<'a>,
    regions: u32,
    /// How deep `evaluate` is, and how many calls.
    depth: usize,
    calls: usize,
    loops: u32,
    /// Whether the code in hand runs only on the way to an error.
    is_failing: bool,
    steps: u64,
    /// The step at which the current call is given up.
    limit: u64,
    /// By the address of the function's syntax.
    usage: BTreeMap<usize, Usage<'a>>,
    unsurveyed: VecDeque<usize>,
    /// What the survey has spent on functions that it had been through.
    repeated_steps: u64,

    /// What may handle the tool of each name. The empty name has those that take any call.
    candidates: BTreeMap<&'a str, Vec<Candidate>>,
    listed: BTreeSet<&'a str>,
    literals: BTreeMap<String, Vec<Ranked>>,
    /// Absent during the survey.
    run: Option<Run<'a>>,
}

/// The state of one call.
#[derive(Clone, Copy)]
struct Frame<'a> {
    file: usize,
    closure: Option<usize>,
    scope: usize,
    function_scope: usize,
    /// A stretch of code that runs as a whole or not at all.
    region: u32,
    /// Whether the current code runs whenever the function does.
    is_certain: bool,
    has_returned: bool,
    result: Value<'a>,
    /// What follows if the expression in hand is true, and if the function's result is.
    outcome: Outcome,
    result_outcome: Outcome,
}

/// Surveys `files`, and only then asks for the listed tools.
pub fn analyse(
    files: &[&File<'_>],
    entry: Option<&str>,
    tools: impl FnOnce() -> Option<Vec<Tool>>,
) -> Option<Hints> {
    let arena = Allocator::default();
    let mut interpreter = Interpreter::new(&arena, files);
    let entry = files.iter().position(|file| Some(file.path.as_str()) == entry);
    // Python finds modules by name at run time often enough to read them all.
    let is_start = |file: &usize| entry.is_none() || files[*file].is_python();
    interpreter.survey(entry.into_iter().chain((0..files.len()).filter(is_start)));

    let tools = tools()?;
    let missing = Vec::from_iter(tools.iter().filter(|it| !interpreter.has_handler(&it.name)));
    let names_one = |file: &usize| missing.iter().any(|it| files[*file].text.contains(&it.name));
    interpreter.survey((0..files.len()).filter(names_one));

    let steps = TOOL_STEPS / (tools.len() as u64).max(80);
    interpreter.listed = tools.iter().map(|tool| arena.alloc_str(&tool.name)).collect();
    let described =
        tools.iter().filter_map(|it| Some((it.name.clone(), interpreter.describe(it, steps)?)));
    let tools = described.collect();
    Some(Hints {
        tools,
        literals: interpreter.ranked_literals(),
        variables: interpreter.variables(),
    })
}

impl<'a> Interpreter<'a> {
    fn new(arena: &'a Allocator, files: &'a [&'a File<'a>]) -> Self {
        let mut interpreter = Self {
            arena,
            files,
            paths: Modules::new(files),
            modules: BTreeMap::new(),
            objects: vec![Object::default()],
            lists: Vec::new(),
            closures: Vec::new(),
            data: Vec::new(),
            schemas: Vec::new(),
            methods: BTreeMap::new(),
            frame: Frame::new(0, 0, 0),
            regions: 0,
            depth: 0,
            calls: 0,
            loops: 0,
            is_failing: false,
            repeated_steps: 0,
            steps: 0,
            limit: SURVEY_STEPS,
            usage: BTreeMap::new(),
            unsurveyed: VecDeque::new(),
            candidates: BTreeMap::new(),
            listed: BTreeSet::new(),
            literals: BTreeMap::new(),
            run: None,
        };
        interpreter.new_data(Origin::Environment);
        interpreter
    }

    /// Runs `files`, and then each function that nothing has called.
    fn survey(&mut self, files: impl Iterator<Item = usize>) {
        files.for_each(|file| _ = self.load(file));
        while let Some(closure) = self.unsurveyed.pop_front() {
            self.survey_function(closure);
        }
    }

    fn new_region(&mut self) -> u32 {
        self.regions += 1;
        self.regions
    }

    fn is_python(&self) -> bool {
        self.files[self.frame.file].is_python()
    }
}

impl Frame<'_> {
    fn new(file: usize, scope: usize, region: u32) -> Self {
        Self {
            file,
            closure: None,
            scope,
            function_scope: scope,
            region,
            is_certain: true,
            has_returned: false,
            result: Value::Null,
            outcome: Outcome::Neutral,
            result_outcome: Outcome::Neutral,
        }
    }
}
