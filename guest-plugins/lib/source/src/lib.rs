//! Finds unsafe patterns in JavaScript, TypeScript and Python.
//!
//! It works on tokens, with no syntax tree, so it is small, fast and never refuses a file. In
//! return it can only suggest: what it finds is for a probe or a reader to confirm.

mod code;
mod descriptions;
mod flow;
mod install;
mod lexer;
mod obfuscation;
mod receivers;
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
            head.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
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
}

/// Takes a package's files one by one, and keeps none of them.
#[derive(Default)]
pub struct Scan {
    results: Results,
    graph: flow::Graph,
    entry: String,
}

impl Scan {
    /// For a package that starts at `entry`, which is never a sample, whatever its name.
    pub fn starting_at(entry: &str) -> Self {
        Self { entry: entry.to_owned(), ..Self::default() }
    }

    /// Any text file may be added. One that is not code is searched for secrets alone.
    pub fn add(&mut self, path: &str, text: &str) {
        let (file, results) = (self.results.files.len(), &mut self.results);
        results.files.push(path.to_owned());
        let is_sample = is_sample(path) && path != self.entry;
        let Some(language) = Language::of(path, text.get(..200).unwrap_or(text)) else {
            results.matches.extend(install::in_path_file(file, path, text));
            if !is_sample {
                results.matches.extend(secrets::in_settings(file, path, text));
            }
            return;
        };
        let code = Code::new(file, text, language);
        results.matches.extend(obfuscation::find(&code));
        if is_sample {
            return;
        }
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
    }

    pub fn finish(self) -> Results {
        Results { flows: self.graph.flows(), ..self.results }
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
