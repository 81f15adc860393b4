//! Finds the file that an import names, and runs it once.

use super::{
    Frame, Interpreter, SURVEY_STEPS,
    value::{Kind, Value},
};
use crate::syntax;

const SCRIPT_ENDINGS: [&str; 8] =
    ["", ".js", ".ts", ".mjs", ".cjs", ".tsx", "/index.js", "/index.ts"];

impl<'a> Interpreter<'a> {
    /// What `file` exports.
    pub fn load(&mut self, file: usize) -> Value<'a> {
        let (files, trees) = (self.files, self.trees);
        let (path, text) = (&files[file].path, &files[file].text);
        if !self.modules.contains_key(&file) && self.steps < SURVEY_STEPS {
            let scope = self.new_object(None);
            self.modules.insert(file, scope);
            let frame = Frame::new(file, scope, self.new_region());
            // A file is surveyed in full, whichever call imports it.
            let outer = (std::mem::replace(&mut self.frame, frame), self.run.take(), self.calls);
            let left = std::mem::replace(&mut self.limit, SURVEY_STEPS).saturating_sub(self.steps);
            let state = (std::mem::take(&mut self.loops), std::mem::take(&mut self.is_failing));
            self.calls = 0;
            if syntax::is_python(path) {
                let name = path.strip_suffix("/__init__.py").unwrap_or(path);
                self.objects[scope].kind = Kind::Module(name);
            } else {
                let exports = self.object_of(Vec::new());
                let module = self.object_of(vec![("exports", exports)]);
                self.define(scope, "exports", exports);
                self.define(scope, "module", module);
            }
            self.evaluate(trees[file].get_or_init(|| syntax::parse(path, text)));
            (self.frame, self.run, self.calls) = outer;
            (self.loops, self.is_failing) = state;
            self.limit = self.steps + left;
        }
        match self.modules.get(&file) {
            Some(scope) if syntax::is_python(path) => Value::Object(*scope),
            Some(scope) => (self.lookup(*scope, "module"))
                .and_then(|module| self.field(module, "exports"))
                .or(self.lookup(*scope, "exports"))
                .unwrap_or(Value::Unknown),
            None => Value::Unknown,
        }
    }

    pub fn import(&mut self, name: &'a str) -> Value<'a> {
        let files = self.files;
        let folder = parent(&files[self.frame.file].path);
        if self.is_python() {
            return self.python_import(folder, name).unwrap_or(Value::External(name));
        }
        if !name.starts_with('.') {
            let name = name.strip_prefix("node:").unwrap_or(name);
            return Value::External(name.strip_suffix("/promises").unwrap_or(name));
        }
        let path = joined(folder, name);
        // TypeScript imports a file by the name that it will have once compiled.
        let stems = [path.as_str(), path.strip_suffix(".js").unwrap_or(&path)];
        let mut paths = stems.iter().flat_map(|it| SCRIPT_ENDINGS.map(|end| format!("{it}{end}")));
        let file = paths.find_map(|path| self.paths.get(path.as_str()).copied());
        file.map_or(Value::Unknown, |file| self.load(file))
    }

    fn python_import(&mut self, folder: &'a str, name: &str) -> Option<Value<'a>> {
        let dots = name.len() - name.trim_start_matches('.').len();
        let tail = name[dots..].replace('.', "/");
        if dots > 0 {
            return self.python_module(&joined(folder, &("../".repeat(dots - 1) + &tail)));
        }
        // An absolute name starts in a folder that is not itself a package.
        let above = std::iter::successors(Some(folder), |it| (!it.is_empty()).then(|| parent(it)));
        let is_root = |it: &&str| !self.paths.contains_key(joined(it, "__init__.py").as_str());
        let roots = Vec::from_iter(above.filter(is_root).chain(["src"]));
        roots.into_iter().find_map(|root| self.python_module(&joined(root, &tail)))
    }

    /// The file or folder at `path`, which has no ending.
    fn python_module(&mut self, path: &str) -> Option<Value<'a>> {
        let names = [format!("{path}.py"), joined(path, "__init__.py")];
        if let Some(file) = names.iter().find_map(|it| self.paths.get(it.as_str()).copied()) {
            return Some(self.load(file));
        }
        let prefix = self.intern(&if path.is_empty() { String::new() } else { format!("{path}/") });
        self.paths.range(prefix..).next().filter(|(first, _)| first.starts_with(prefix))?;
        let folder = self.new_object(None);
        self.objects[folder].kind = Kind::Module(prefix);
        Some(Value::Object(folder))
    }

    pub fn submodule(&mut self, package: &str, name: &str) -> Value<'a> {
        self.python_module(&joined(package, name)).unwrap_or(Value::Unknown)
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn joined(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
