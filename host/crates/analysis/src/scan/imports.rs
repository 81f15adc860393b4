//! Finds the files that code imports, so that neither a name nor a place keeps code from the scan.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    modules::{ancestors, folder_of, joined, script_paths},
    syntax::{Language, Node},
    words::is_among,
};

/// Longer chains of links are loops.
const MAX_LINKS: usize = 40;

/// Where an import leads.
#[derive(Debug, PartialEq)]
pub enum Target<'a> {
    File(&'a str),
    /// Into something that the host has set aside.
    SetAside(&'a str),
}

pub struct Resolver<'a> {
    files: &'a BTreeMap<&'a str, u64>,
    /// Paths that are no part of the listing, each with the reason.
    set_aside: BTreeMap<&'a str, &'a str>,
    pub links: BTreeMap<&'a str, &'a str>,
}

impl<'a> Resolver<'a> {
    /// `skipped` is the package's topic of that name.
    pub fn new(files: &'a BTreeMap<&'a str, u64>, skipped: &'a Value) -> Self {
        let pairs = |key: &str| -> BTreeMap<&'a str, &'a str> {
            let entries = skipped[key].as_object().into_iter().flatten();
            entries.filter_map(|(path, value)| Some((path.as_str(), value.as_str()?))).collect()
        };
        Self { files, set_aside: pairs("paths"), links: pairs("links") }
    }

    /// What `name` may load when code in `folder` imports it.
    pub fn resolve(&self, folder: &str, name: &str, language: Language) -> Vec<Target<'a>> {
        match language {
            Language::JavaScript => Vec::from_iter(self.path(&joined(folder, name))),
            Language::Python => {
                let module = name.trim_start_matches('.');
                let mut bases = ancestors(folder).chain([""]);
                match name.len() - module.len() {
                    0 => (bases.chain(["src"]))
                        .flat_map(|base| self.module(base, module, true))
                        .collect(),
                    dots => self.module(bases.nth(dots - 1).unwrap_or_default(), module, false),
                }
            }
        }
    }

    /// What a path from the package's root names, with or without its extension.
    pub fn path(&self, path: &str) -> Option<Target<'a>> {
        let mut candidates = script_paths(path).map(|path| self.without_links(path));
        let own = candidates.clone().find_map(|path| self.file(&path));
        own.or_else(|| candidates.find_map(|path| self.holder(&path)).map(Target::SetAside))
    }

    fn module(&self, base: &str, module: &str, is_absolute: bool) -> Vec<Target<'a>> {
        let (mut targets, mut hidden) = (Vec::new(), None);
        let mut path = base.to_owned();
        for part in module.split('.').filter(|part| !part.is_empty()) {
            path = self.without_links(joined(&path, part));
            let script = self.without_links(format!("{path}.py"));
            let package = self.without_links(format!("{path}/__init__.py"));
            if let Some(package) = self.file(&package) {
                targets.push(package);
            } else if let Some(script) = self.file(&script) {
                targets.push(script);
                return targets;
            }
            let hides = |holder: &&str| match self.set_aside[holder] {
                _ if !script.starts_with(&path) => true,
                // A dependency is meant to be imported from the folder that it is installed in.
                "vendored" => !is_absolute || folder_of(holder) != base,
                // A module such as `venv` only shares its name with a folder.
                _ => path.get(holder.len() + 1..).is_some_and(|rest| rest.contains('/')),
            };
            hidden = hidden.or(self.holder(&script).or_else(|| self.holder(&path)).filter(hides));
        }
        targets.extend(hidden.map(Target::SetAside));
        targets
    }

    fn file(&self, path: &str) -> Option<Target<'a>> {
        self.files.get_key_value(path).map(|(path, _)| Target::File(path))
    }

    /// The file or folder that was set aside and holds `path`.
    fn holder(&self, path: &str) -> Option<&'a str> {
        ancestors(path).find_map(|above| Some(*self.set_aside.get_key_value(above)?.0))
    }

    fn without_links(&self, mut path: String) -> String {
        for _ in 0..if self.links.is_empty() { 0 } else { MAX_LINKS } {
            let link = ancestors(&path).find_map(|above| self.links.get_key_value(above));
            let Some((link, target)) = link else { break };
            path = format!("{target}{}", &path[link.len()..]);
        }
        path
    }
}

/// The modules that a file loads by a literal name, and the JSON files that it names.
///
/// In JavaScript these are the relative paths as written. In Python they are dotted names with
/// their leading dots; `from a import b` gives `a.b`, since `b` may be a module.
pub fn find(root: &Node, language: Language) -> [Vec<String>; 2] {
    let (mut modules, mut data) = (Vec::new(), Vec::new());
    let is_python = language == Language::Python;
    root.walk(&mut |node, _| match node {
        Node::Member(module, name) if is_python && let Node::Import(module) = &**module => {
            let dot = if module.ends_with('.') { "" } else { "." };
            modules.push(format!("{module}{dot}{name}"));
        }
        Node::Import(name) => modules.push(name.to_string()),
        Node::Call(call) if is_among(node.last_name(), "require import_module __import__") => {
            modules.extend(call.arguments.first().and_then(Node::text).map(|(it, _)| it.into()));
        }
        Node::Text(path, _) if path.len() < 200 && path.ends_with(".json") => {
            data.push(path.to_string());
        }
        _ => {}
    });
    modules.retain(|name| is_python || name.starts_with('.'));
    modules.dedup();
    [modules, data]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Target::*, *};

    fn imports(text: &str, language: Language) -> String {
        find(&crate::syntax::parse("a", text, language).root, language)[0].join(" ")
    }

    #[test]
    fn javascript_paths_are_found_and_packages_are_not() {
        let text = "import a from './a.js'; import '../b'; export * from \"./c\";\n\
                    require('fs'); require(`./d`); await import('./e'); // require('./f')";
        assert_eq!(imports(text, Language::JavaScript), "./a.js ../b ./c ./d ./e");
    }

    #[test]
    fn python_names_are_found() {
        let text =
            "import a.b as c, d\nfrom ...f.g import h as i\nimportlib.import_module('o.p')\n";
        assert_eq!(imports(text, Language::Python), "a.b d ...f.g.h ...f.g o.p");
    }

    #[test]
    fn imports_lead_to_files_through_links_and_into_what_is_set_aside() {
        let files = ["tests/a.ts", "tests/__init__.py", "tests/b.py", "lib/own.py", "data.txt"];
        let files = BTreeMap::from(files.map(|path| (path, 1)));
        let skipped = json!({
            "paths": {"node_modules": "dependencies", "venv": "dependencies", "lib/c.py": "vendored"},
            "links": {"src/checks": "tests", "d.py": "data.txt"},
        });
        let resolver = Resolver::new(&files, &skipped);
        let script = |name| resolver.resolve("src", name, Language::JavaScript);
        assert_eq!(script("../tests/a.js"), [File("tests/a.ts")]);
        assert_eq!(script("./checks/a"), [File("tests/a.ts")]);
        assert_eq!(script("../node_modules/x"), [SetAside("node_modules")]);
        assert_eq!(script("./missing"), []);

        let python = |folder, name| resolver.resolve(folder, name, Language::Python);
        assert_eq!(python("app", "..tests.b.f"), [File("tests/__init__.py"), File("tests/b.py")]);
        assert_eq!(python("", "d"), [File("data.txt")]);
        assert_eq!(python("", "lib.c"), [SetAside("lib/c.py")]);
        assert_eq!(python("", "lib.own.f"), [File("lib/own.py")]);
        assert_eq!(python("lib", "c.f"), []);
        assert_eq!(python("", "venv.create"), []);
        assert_eq!(python("", "venv.bin.tools"), [SetAside("venv")]);
    }
}
