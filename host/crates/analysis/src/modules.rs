//! Finds the file that an import names.

use std::collections::BTreeMap;

use crate::files::File;

/// What Node and bundlers add to a path, in the order in which they try it.
const ENDINGS: [&str; 12] = [
    "",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".tsx",
    ".jsx",
    ".mts",
    ".cts",
    ".json",
    "/index.js",
    "/index.ts",
];

/// The position of each file, by its path.
pub struct Modules<'a>(BTreeMap<&'a str, usize>);

#[derive(Clone, Copy)]
pub enum Module<'a> {
    File(usize),
    /// A folder of Python files without an `__init__.py`.
    Folder(&'a str),
}

impl<'a> Modules<'a> {
    pub fn new(files: &[&'a File]) -> Self {
        Self(files.iter().enumerate().map(|(id, file)| (file.path.as_str(), id)).collect())
    }

    /// The module of the package that `importer` knows as `name`.
    pub fn find(&self, importer: &File, name: &str) -> Option<Module<'a>> {
        let folder = folder_of(&importer.path);
        let dots = name.len() - name.trim_start_matches('.').len();
        if !importer.is_python() {
            let path = (dots > 0).then(|| joined(folder, name))?;
            return script_paths(&path).find_map(|it| self.file(&it));
        }
        let tail = name[dots..].replace('.', "/");
        if dots > 0 {
            return self.python_at(&joined(folder, &("../".repeat(dots - 1) + &tail)));
        }
        // An absolute name starts in a folder that is not itself a package.
        let is_root = |it: &&str| self.file(&joined(it, "__init__.py")).is_none();
        let mut roots = ancestors(folder).chain([""]).filter(is_root).chain(["src"]);
        roots.find_map(|root| self.python_at(&joined(root, &tail)))
    }

    /// The file or folder at `path`, which has no ending.
    pub fn python_at(&self, path: &str) -> Option<Module<'a>> {
        let file = self.file(&format!("{path}.py")).or(self.file(&joined(path, "__init__.py")));
        file.or_else(|| {
            let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
            let from = (std::ops::Bound::Included(prefix.as_str()), std::ops::Bound::Unbounded);
            let (first, _) = self.0.range::<str, _>(from).next()?;
            first.starts_with(&prefix).then(|| Module::Folder(&first[..prefix.len()]))
        })
    }

    fn file(&self, path: &str) -> Option<Module<'a>> {
        self.0.get(path).copied().map(Module::File)
    }
}

/// The files that Node or a bundler may take `path` for.
pub fn script_paths(path: &str) -> impl Iterator<Item = String> + Clone {
    // TypeScript names the file that it is compiled to.
    let stems = [path, path.strip_suffix(".js").unwrap_or(path)];
    stems.into_iter().flat_map(|stem| ENDINGS.into_iter().map(move |end| format!("{stem}{end}")))
}

/// `fs` for `node:fs/promises`.
pub fn runtime_name(module: &str) -> &str {
    let name = module.strip_prefix("node:").unwrap_or(module);
    name.strip_suffix("/promises").unwrap_or(name)
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `path` and the folders above it, without the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(folder_of(path)))
        .take_while(|path| !path.is_empty())
}

pub fn joined(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
