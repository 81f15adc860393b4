//! Runs the file that an import names, once.

use super::{
    Frame, Interpreter, SURVEY_STEPS,
    value::{Kind, Value},
};
use crate::modules::{Module, joined, runtime_name};

impl<'a> Interpreter<'a> {
    /// What `file` exports.
    pub fn load(&mut self, file: usize) -> Value<'a> {
        let source = self.files[file];
        let path = &source.path;
        if !self.modules.contains_key(&file) && self.steps < SURVEY_STEPS {
            let scope = self.new_object(None);
            self.modules.insert(file, scope);
            let frame = Frame::new(file, scope, self.new_region());
            // A file is surveyed in full, whichever call imports it.
            let outer = (std::mem::replace(&mut self.frame, frame), self.run.take(), self.calls);
            let left = std::mem::replace(&mut self.limit, SURVEY_STEPS).saturating_sub(self.steps);
            let state = (std::mem::take(&mut self.loops), std::mem::take(&mut self.is_failing));
            self.calls = 0;
            if source.is_python() {
                let name = path.strip_suffix("/__init__.py").unwrap_or(path);
                self.objects[scope].kind = Kind::Module(name);
            } else {
                let exports = self.object_of(Vec::new());
                let module = self.object_of(vec![("exports", exports)]);
                self.define(scope, "exports", exports);
                self.define(scope, "module", module);
            }
            self.evaluate(&source.tree().root);
            (self.frame, self.run, self.calls) = outer;
            (self.loops, self.is_failing) = state;
            self.limit = self.steps + left;
        }
        match self.modules.get(&file) {
            Some(scope) if source.is_python() => Value::Object(*scope),
            Some(scope) => (self.lookup(*scope, "module"))
                .and_then(|module| self.field(module, "exports"))
                .or(self.lookup(*scope, "exports"))
                .unwrap_or(Value::Unknown),
            None => Value::Unknown,
        }
    }

    pub fn import(&mut self, name: &'a str) -> Value<'a> {
        match self.paths.find(self.files[self.frame.file], name) {
            Some(module) => self.module(module),
            None if self.is_python() => Value::External(name),
            None if name.starts_with('.') => Value::Unknown,
            None => Value::External(runtime_name(name)),
        }
    }

    pub fn submodule(&mut self, package: &str, name: &str) -> Value<'a> {
        self.paths.python_at(&joined(package, name)).map_or(Value::Unknown, |it| self.module(it))
    }

    fn module(&mut self, module: Module<'a>) -> Value<'a> {
        match module {
            Module::File(file) => self.load(file),
            Module::Folder(path) => {
                let folder = self.new_object(None);
                self.objects[folder].kind = Kind::Module(path);
                Value::Object(folder)
            }
        }
    }
}
