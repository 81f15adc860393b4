//! Calls that start a program or evaluate code.

use mcp_assay_types::payload::{Act, FlowEnd};

use super::{
    Tracer,
    calls::Site,
    commands::{self, SHELLS},
    marks::{Kind, Marks, has},
    value::{HOLE, Shape, Value},
};
use crate::words::is_among;

const INTERPRETERS: &str = "python python3 node perl ruby php osascript";

impl<'a> Tracer<'a> {
    pub fn program_function(
        &mut self,
        module: &str,
        path: &'a str,
        site: &Site<'a>,
    ) -> Option<Value<'a>> {
        let (arguments, name) =
            (&site.arguments, site.name.strip_suffix("Sync").unwrap_or(site.name));
        let first = arguments.first();
        let has_shell = match (module, name) {
            _ if path.contains('(') => return None,
            ("child_process" | "shelljs", "exec")
            | ("execa", "execaCommand")
            | ("os", "system" | "popen")
            | ("subprocess", "getoutput" | "getstatusoutput")
            | ("asyncio", "create_subprocess_shell") => true,
            ("child_process", "spawn" | "execFile" | "fork")
            | ("execa", "execa" | "$")
            | ("zx" | "bun", "$")
            | ("cross-spawn", _)
            | ("pty" | "node-pty" | "pexpect", "spawn")
            | ("subprocess", "run" | "call" | "Popen" | "check_output" | "check_call")
            | ("os", "execv" | "execvp" | "execl" | "execlp" | "startfile")
            | ("asyncio", "create_subprocess_exec") => false,
            ("eval" | "exec", "eval" | "exec")
            | (
                "vm",
                "runInContext" | "runInNewContext" | "runInThisContext" | "Script"
                | "compileFunction",
            ) => {
                return Some(self.run_code(first));
            }
            ("types", "FunctionType") => return Some(self.run_code(first)),
            ("worker_threads", "Worker") if self.field(arguments.at(1), "eval").is_some() => {
                return Some(self.run_code(first));
            }
            ("Function", "Function") => {
                return Some(self.run_code(arguments.positional.last().copied()?));
            }
            // A cache on disk holds what the program itself has pickled.
            ("pickle" | "marshal" | "dill", "loads" | "load")
                if !has(first.marks, Kind::Stored) =>
            {
                self.run_code(Value::unknown(self.only(first.marks, |kind| !kind.is_input())));
                return None;
            }
            ("runpy", "run_path")
            | ("ctypes", "CDLL")
            | ("importlib", "spec_from_file_location" | "SourceFileLoader") => {
                arguments.positional.iter().for_each(|it| self.run_file(*it));
                return None;
            }
            ("os", "dup2") if has(first.marks, Kind::Network) => {
                self.tell_remote(Act::RemoteShell, first.marks);
                return Some(Value::default());
            }
            _ => return None,
        };
        let (mut words, mut options) = (Vec::new(), arguments.keywords.clone());
        for value in arguments.positional.iter().copied().chain(arguments.keyword("args")) {
            for shape in value.shapes() {
                match *shape {
                    Shape::Object(list) if self.objects[list].is_list => {
                        words.extend(self.items(Value { shape: *shape, ..value }))
                    }
                    Shape::Object(object) => options.extend(self.entries(object)),
                    _ => {}
                }
            }
            if value
                .shapes()
                .iter()
                .any(|it| !matches!(it, Shape::Object(_) | Shape::Function(..) | Shape::Null))
            {
                words.push(value);
            }
        }
        let option = |keys: &str| {
            Vec::from_iter(options.iter().filter(|it| is_among(it.0, keys)).map(|it| it.1))
        };
        let has_shell = has_shell
            || option("shell")
                .iter()
                .any(|it| matches!(it.shape, Shape::Bool(true) | Shape::Text(_)));
        let input = self.deep(&option("input stdin stdio"));
        let result = self.run_program(&words, has_shell, input);
        self.call_back(site, result);
        Some(result)
    }

    fn run_program(&mut self, words: &[Value<'a>], has_shell: bool, input: Marks<'a>) -> Value<'a> {
        let Some(program) = words.first().copied() else { return Value::default() };
        let is = |names: &str| {
            program.texts().iter().any(|it| is_among(commands::program_name(it), names))
        };
        let flag = words.iter().position(|it| {
            it.known().is_some_and(|it| is_among(it, "-c -lc -e /c -Command --eval"))
        });
        let script = flag.and_then(|at| words.get(at + 1)).copied();
        let reads_input = is(SHELLS) || is(INTERPRETERS);
        let run = match script {
            Some(script) if is(INTERPRETERS) => {
                self.run_code(script);
                program
            }
            Some(script) if is(SHELLS) => {
                self.reach(FlowEnd::Shell, script);
                script
            }
            _ => {
                let whole = self.concatenate(words, " ");
                self.reach(if has_shell { FlowEnd::Shell } else { FlowEnd::Arguments }, whole);
                program
            }
        };
        self.note_effect("starts a program", false);
        // A path is that of a download, and no command.
        if run.is_free() && !run.texts().iter().any(|it| it.contains('/')) {
            self.tell_remote(Act::RemoteShell, run.marks);
        }
        if self.is_decoded(run) {
            self.behaves(Act::RunsDecodedCode, run.known().unwrap_or_default(), &[], "");
        }
        words.iter().take(if reads_input { 3 } else { 1 }).for_each(|it| self.run_file(*it));
        let result = self.run_command(words, input);
        if !reads_input
            || script.is_some()
            || words.iter().skip(1).any(|it| it.known().is_none_or(|it| !it.starts_with('-')))
        {
            return result;
        }
        self.tell_remote(Act::RemoteShell, input);
        self.add_mark(result, Kind::Interpreter, "")
    }

    /// Notes what the command line that `words` make does, and gives its output.
    pub fn run_command(&mut self, words: &[Value<'a>], input: Marks<'a>) -> Value<'a> {
        let line = self.concatenate(words, " ");
        let given = self.union(line.marks, input);
        let mut output = Value::unknown(self.content_of(given));
        for line in line.texts() {
            let command = commands::read(line);
            for (act, what) in &command.acts {
                self.behaves(*act, what, &command.hosts, "");
            }
            command.programs.iter().for_each(|it| self.run_file(Value::text(it)));
            for (kind, detail) in command.outputs {
                output = self.add_mark(output, kind, detail);
            }
            for path in command.reads {
                let content = self.read_file(Value::text(path));
                output = self.with(output, content.marks);
            }
            if command.uses_network {
                let sent = self.union(given, output.marks);
                output = self.send(command.hosts, sent, &[]);
                if !command.uploads {
                    self.settle(output.marks, Kind::Network);
                }
            }
            for path in command.writes {
                self.write_file(Value::text(path), output);
            }
            if command.uses_network {
                command.programs.iter().for_each(|it| self.run_file(Value::text(it)));
            }
        }
        output
    }

    pub fn run_code(&mut self, code: Value<'a>) -> Value<'a> {
        self.reach(FlowEnd::Evaluator, code);
        self.note_effect("evaluates code", false);
        // Code with a value from the network in it is not fetched code.
        if code.is_free() || code.texts().iter().any(|it| it.len() < 40 && it.contains(HOLE)) {
            self.tell_remote(Act::RunsFetchedCode, code.marks);
        }
        if self.is_decoded(code) {
            self.behaves(Act::RunsDecodedCode, "", &[], "");
        }
        code.known()
            .into_iter()
            .flat_map(commands::in_script)
            .for_each(|act| self.behaves(act, "", &[], ""));
        Value::default()
    }

    /// Notes that the file at `path` is run.
    pub fn run_file(&mut self, path: Value<'a>) {
        for text in path.texts() {
            let marks = self.written.get(text).copied().unwrap_or_default();
            self.tell_remote(Act::RunsDownload, marks);
            if has(marks, Kind::Decoded) {
                self.behaves(Act::RunsDecodedCode, text, &[], "");
            }
        }
    }

    /// Notes `act` if `marks` show data from the network.
    fn tell_remote(&mut self, act: Act, marks: Marks<'a>) {
        if has(marks, Kind::Network) {
            let hosts =
                self.details(marks, Kind::Network).into_iter().flat_map(str::split_whitespace);
            self.behaves(act, "", &Vec::from_iter(hosts), "");
        }
    }

    /// Methods that lead data into a process, a file or a connection.
    pub fn stream_method(&mut self, site: &Site<'a>) -> Option<Value<'a>> {
        let (receiver, first) = (site.receiver, site.arguments.first());
        let (from, to) = match site.name {
            "pipe" => (receiver, first),
            "pipeline" => (first, site.arguments.at(1)),
            "write" | "communicate" | "end" if has(receiver.marks, Kind::Interpreter) => {
                (first, receiver)
            }
            "_compile" => return Some(self.run_code(first)),
            _ => return None,
        };
        if has(to.marks, Kind::Interpreter) {
            self.tell_remote(Act::RemoteShell, from.marks);
        } else if has(to.marks, Kind::Network) && matches!(to.shape, Shape::External(_)) {
            let hosts =
                self.details(to.marks, Kind::Network).into_iter().flat_map(str::split_whitespace);
            self.send(hosts.collect(), from.marks, &[]);
        }
        self.write_to(to, from);
        Some(self.with(to, self.only(from.marks, |kind| kind <= Kind::Network)))
    }
}
