//! Follows data through a package's code, from where it comes to where it goes (taint analysis).
//!
//! The hints' interpreter looks for the one way on which a call succeeds, and drops the rest. This
//! one must miss nothing: it takes every branch, and enters every function at least once. A call is
//! followed with its own arguments, and texts are worked out as far as they are constant.

mod branches;
mod calls;
mod classes;
mod clients;
mod collections;
mod commands;
mod decoding;
mod evaluate;
mod files;
mod library;
mod machine;
mod marks;
mod network;
mod paths;
mod programs;
mod report;
mod texts;
mod tools;
mod triggers;
mod value;

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use mcp_assay_types::payload::{SourceScan, Unread, When};
use oxc_allocator::Allocator;

use self::{
    calls::{Arguments, Closure},
    marks::{Kind, Marks, Origins},
    report::Report,
    tools::Handler,
    value::{Object, Shape, Value},
};
use crate::{
    files::File,
    modules::{Module, Modules, runtime_name},
};

const MAX_STEPS: u64 = 40_000_000;
/// The steps for going through code again: from a file's top, from a handler, from all handlers,
/// and from a function that nothing calls.
const FILE_REPEATS: u64 = 10_000;
const HANDLER_REPEATS: u64 = 60_000;
const ALL_HANDLER_REPEATS: u64 = 4_000_000;
const FUNCTION_REPEATS: u64 = 300;
/// A package that took fewer steps has its handlers run twice.
const SMALL_PACKAGE: u64 = 300_000;

pub struct Tracer<'a> {
    arena: &'a Allocator,
    files: &'a [&'a File<'a>],
    paths: Modules<'a>,
    /// The top scope of each file that has started to run.
    modules: BTreeMap<usize, usize>,

    objects: Vec<Object<'a>>,
    /// The scopes that are over, and that no function has kept.
    free: Vec<usize>,
    closures: Vec<Closure<'a>>,
    /// The methods of all classes by name, for a call on an unknown object.
    methods: BTreeMap<&'a str, Vec<usize>>,
    /// The addresses of the functions that were entered.
    entered: HashSet<usize>,
    origins: Origins<'a>,

    frame: Frame<'a>,
    /// The offset of the last call or text.
    at: u32,
    regions: u32,
    /// How deep `evaluate` is, and how many calls.
    depth: usize,
    calls: u32,
    steps: u64,
    /// The steps in code that had been gone through before, and the count at which that ends.
    repeated: u64,
    allowed: u64,
    /// Counts the places at which the analysis has started.
    root: u32,

    handlers: Vec<Handler<'a>>,
    unsurveyed: VecDeque<usize>,
    /// The functions that timers and the like call later.
    deferred: Vec<(Value<'a>, When)>,
    /// The inputs that something has tested or escaped so far.
    checked: Vec<u32>,
    /// For each file and field of a schema, whether its type leaves no room for free text.
    harmless: BTreeMap<(usize, &'a str), bool>,
    /// What was written to each path.
    written: BTreeMap<&'a str, Marks<'a>>,
    report: Report<'a>,
}

/// The state of one call. What is not its own is inherited from the caller.
#[derive(Clone, Copy)]
struct Frame<'a> {
    file: usize,
    scope: usize,
    function_scope: usize,
    /// A stretch of code that runs as a whole or not at all.
    region: u32,
    result: Value<'a>,
    is_repeat: bool,
    is_in_catch: bool,
    /// Whether its `yield` stands for `await`.
    is_awaiter: bool,

    when: When,
    tool: Option<&'a str>,
    /// The depth of calls at which the tool's input came in.
    base: u32,
    /// The marks of the tests that this code waits for.
    guards: Marks<'a>,
}

/// `whens` says when each file runs by itself. Each of `commands` runs at installation.
///
/// Beside the results come the places at which a limit was met.
pub fn follow<'a>(
    files: &[&'a File<'a>],
    whens: &[When],
    commands: impl Iterator<Item = (&'a File<'a>, u32, &'a str)>,
    wants_texts: bool,
) -> (SourceScan, BTreeSet<(Unread, String)>) {
    let (arena, commands) = (Allocator::default(), Vec::from_iter(commands));
    let all = Vec::from_iter(files.iter().copied().chain(commands.iter().map(|it| it.0)));
    let mut tracer = Tracer::new(&arena, &all, files.len(), wants_texts);
    for (file, (_, offset, command)) in (files.len()..).zip(commands) {
        tracer.begin(When::Install, 0);
        (tracer.frame.file, tracer.at) = (file, offset);
        tracer.run_command(&[Value::text(command)], &[]);
    }
    let starts = |when| (0..files.len()).filter(move |file| whens[*file] == when);
    for when in [When::Install, When::Start] {
        starts(when).for_each(|file| tracer.start(file, when));
    }
    let mut handled = tracer.run_handlers(0);
    starts(When::Other).for_each(|file| tracer.start(file, When::Other));
    loop {
        handled = tracer.run_handlers(handled);
        let Some(closure) = tracer.unsurveyed.pop_front() else { break };
        tracer.survey(closure);
    }
    // One tool may keep what another tool, or a timer, sends.
    if tracer.steps < SMALL_PACKAGE {
        tracer.run_handlers(0);
        for (callback, when) in std::mem::take(&mut tracer.deferred) {
            tracer.begin(when, FILE_REPEATS);
            tracer.call_value(callback, &Arguments::default());
        }
    }
    tracer.finish()
}

impl<'a> Tracer<'a> {
    /// The first `code` of `files` can be imported.
    fn new(
        arena: &'a Allocator,
        files: &'a [&'a File<'a>],
        code: usize,
        wants_texts: bool,
    ) -> Self {
        Self {
            arena,
            files,
            paths: Modules::new(&files[..code]),
            modules: BTreeMap::new(),
            objects: vec![Object::default()],
            free: Vec::new(),
            closures: Vec::new(),
            methods: BTreeMap::new(),
            entered: HashSet::new(),
            origins: Origins::default(),
            frame: Frame::outermost(When::Start),
            at: 0,
            regions: 0,
            depth: 0,
            calls: 0,
            steps: 0,
            repeated: 0,
            allowed: 0,
            root: 0,
            handlers: Vec::new(),
            unsurveyed: VecDeque::new(),
            deferred: Vec::new(),
            checked: Vec::new(),
            harmless: BTreeMap::new(),
            written: BTreeMap::new(),
            report: Report::new(wants_texts),
        }
    }

    /// Starts afresh, with so many steps for code that was gone through before.
    fn begin(&mut self, when: When, repeats: u64) {
        (self.frame, self.allowed) = (Frame::outermost(when), self.repeated + repeats);
        self.root += 1;
        self.checked.clear();
    }

    fn start(&mut self, file: usize, when: When) {
        self.begin(when, 0);
        let module = self.load(file);
        // A console script calls this.
        if let Some(main) = self.field(module, "main").filter(|_| self.files[file].is_python())
            && let Shape::Function(closure, _) = main.shape
            && !self.was_entered(closure)
        {
            self.call_value(main, &Arguments::default());
        }
    }

    /// Runs the handlers from position `first` on, and returns how many there are.
    fn run_handlers(&mut self, first: usize) -> usize {
        let mut next = first;
        while let Some(handler) = self.handlers.get(next).copied() {
            let share = ALL_HANDLER_REPEATS / self.handlers.len() as u64;
            self.begin(When::Call, share.min(HANDLER_REPEATS));
            self.run_handler(handler);
            next += 1;
        }
        next
    }

    /// Runs a function that nothing was seen to call.
    fn survey(&mut self, closure: usize) {
        if self.was_entered(closure) {
            return;
        }
        let is_small = self.steps < SMALL_PACKAGE;
        self.begin(When::Other, if is_small { FILE_REPEATS } else { FUNCTION_REPEATS });
        let arguments = self.stand_ins(closure, Kind::Parameter);
        self.invoke(closure, None, &arguments);
    }

    /// Runs a file, once, and gives what it exports.
    fn load(&mut self, file: usize) -> Value<'a> {
        let source = self.files[file];
        if !self.modules.contains_key(&file) {
            let (scope, region) = (self.new_object(None), self.new_region());
            self.modules.insert(file, scope);
            self.allowed =
                self.allowed.max(self.repeated) + FILE_REPEATS + source.text.len() as u64 / 16;
            let frame = Frame {
                file,
                scope,
                function_scope: scope,
                region,
                ..Frame::outermost(self.frame.when)
            };
            let outer = (
                std::mem::replace(&mut self.frame, frame),
                self.at,
                std::mem::take(&mut self.calls),
            );
            let exports = self.object_of(Vec::new());
            if source.is_python() {
                self.objects[scope].package =
                    Some(source.path.strip_suffix("/__init__.py").unwrap_or(&source.path));
            } else {
                let module = self.object_of(vec![("exports", exports)]);
                self.define(scope, "exports", exports);
                self.define(scope, "module", module);
            }
            let value = self.evaluate(&source.tree().root);
            if source.path.ends_with(".json") {
                let module = self.object_of(vec![("exports", value)]);
                self.define(scope, "module", module);
            }
            (self.frame, self.at, self.calls) = outer;
        }
        let scope = Value::of(Shape::Object(self.modules[&file]));
        match source.is_python() {
            true => scope,
            false => self
                .field(scope, "module")
                .and_then(|it| self.field(it, "exports"))
                .unwrap_or_default(),
        }
    }

    fn import(&mut self, name: &'a str) -> Value<'a> {
        match self.paths.find(self.files[self.frame.file], name) {
            Some(module) => self.module(module),
            None if name.starts_with('.') => Value::default(),
            None => Value::of(Shape::External(runtime_name(name))),
        }
    }

    fn module(&mut self, module: Module<'a>) -> Value<'a> {
        match module {
            Module::File(file) => self.load(file),
            Module::Folder(path) => {
                let folder = self.new_object(None);
                self.objects[folder].package = Some(path);
                Value::of(Shape::Object(folder))
            }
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
    fn outermost(when: When) -> Self {
        Self {
            file: 0,
            scope: 0,
            function_scope: 0,
            region: 0,
            result: Value::of(Shape::Null),
            is_repeat: false,
            is_in_catch: false,
            is_awaiter: false,
            when,
            tool: None,
            base: 0,
            guards: &[],
        }
    }
}
