//! Finds unsafe patterns in JavaScript, TypeScript and Python.
//!
//! It works on tokens, with no syntax tree, so it is small, fast and never refuses a file. In
//! return it can only suggest: what it finds is for a probe or a reader to confirm.

mod code;
mod descriptions;
mod flow;
mod imports;
mod install;
mod lexer;
mod obfuscation;
mod receivers;
#[allow(dead_code, reason = "the rest of the rules are for swapping secrets")]
#[path = "../../../../sandbox/secrets/src/rules/mod.rs"]
mod secret_rules;
mod secrets;

pub use descriptions::Description;
pub use flow::{Flow, Sink};
pub use install::is_risky_script;

use crate::code::Code;

/// Code whose lines are this long on average was not written by hand.
const MINIFIED_LINE: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// TypeScript too.
    JavaScript,
    Python,
}

impl Language {
    /// By the file's name, or else by its first line.
    pub fn of(path: &str, head: &str) -> Option<Self> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let interpreter =
            head.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
        match name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).as_deref()
        {
            Some("js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx") => {
                Some(Self::JavaScript)
            }
            Some("py" | "pyw") => Some(Self::Python),
            _ if interpreter.contains("node") => Some(Self::JavaScript),
            _ => interpreter.contains("python").then_some(Self::Python),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// An index into [`Results::files`].
    pub file: usize,
    pub line: u32,
    pub excerpt: String,
}

/// What is suspect wherever it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    Secret,
    Receiver,
    Obfuscation,
    InstallScript,
}

#[derive(Debug)]
pub struct Match {
    pub pattern: Pattern,
    /// What it is, as a noun phrase.
    pub what: &'static str,
    pub place: Place,
}

#[derive(Debug, Default)]
pub struct Results {
    pub files: Vec<String>,
    pub matches: Vec<Match>,
    pub flows: Vec<Flow>,
    /// What the code would tell a model about its tools.
    pub descriptions: Vec<Description>,
    /// Files in which input was not followed, as their names are gone.
    pub minified: Vec<String>,
    /// Whether a bound on the work kept some input from being followed.
    pub flows_cut: bool,
}

/// Takes a package's files one by one, and keeps none of them.
#[derive(Default)]
pub struct Scan {
    results: Results,
    graph: flow::Graph,
}

impl Scan {
    /// Any text file may be added. Its name decides what it is searched for: a sample for
    /// obfuscation alone, and one that is not code for secrets alone.
    pub fn add(&mut self, path: &str, text: &str) {
        match Language::of(path, text) {
            Some(language) if is_sample(path) => {
                let code = Code::new(self.name(path), text, language);
                self.results.matches.extend(obfuscation::find(&code));
            }
            Some(language) => _ = self.add_code(path, text, language),
            None => {
                let (file, matches) = (self.name(path), &mut self.results.matches);
                matches.extend(install::in_path_file(file, path, text));
                if !is_sample(path) {
                    matches.extend(secrets::in_settings(file, path, text));
                }
            }
        }
    }

    /// Searches JSON that code imports for descriptions.
    pub fn add_data(&mut self, path: &str, text: &str) {
        let code = Code::new(self.name(path), text, Language::JavaScript);
        self.results.descriptions.extend(descriptions::find(&code));
    }

    /// Reads a file in full, whatever its name, and returns what it imports.
    pub fn add_code(&mut self, path: &str, text: &str, language: Language) -> Vec<String> {
        let (code, results) = (Code::new(self.name(path), text, language), &mut self.results);
        results.matches.extend(obfuscation::find(&code));
        results.matches.extend(install::in_setup(&code, path));
        results.matches.extend(secrets::in_code(&code));
        results.matches.extend(receivers::find(&code));
        results.descriptions.extend(descriptions::find(&code));
        let lines = text.bytes().filter(|byte| *byte == b'\n').count() + 1;
        // A long line of data has few tokens.
        if text.len() / lines > MINIFIED_LINE
            && code.len() / lines > MINIFIED_LINE / 10
            && code.len() > 500
        {
            results.minified.push(path.to_owned());
        } else {
            flow::walk(&code, &mut self.graph);
        }
        imports::find(&code)
    }

    fn name(&mut self, path: &str) -> usize {
        self.results.files.push(path.to_owned());
        self.results.files.len() - 1
    }

    pub fn finish(self) -> Results {
        let (flows, flows_cut) = self.graph.flows();
        Results { flows, flows_cut, ..self.results }
    }
}

/// Tests and examples are full of made-up keys and deliberate flaws, and are not what runs.
pub fn is_sample(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_aside = |folder: &str| {
        matches!(
            folder,
            "test" | "tests" | "__tests__" | "__mocks__" | "fixtures" | "testdata" | "examples"
        )
    };
    folders.split('/').any(is_aside)
        || name.starts_with("test_")
        || name == "conftest.py"
        || [
            ".test.",
            ".spec.",
            "_test.",
            ".d.ts",
            ".d.mts",
            ".d.cts",
            ".example",
            ".sample",
            ".template",
        ]
        .iter()
        .any(|part| name.contains(part))
}
