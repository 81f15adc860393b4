//! No files of the kit or of the built-in probes import each other in a circle.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use regex_lite::Regex;

/// A module's path from the crate's root.
type Module = Vec<String>;
type Graph = BTreeMap<Module, BTreeSet<Module>>;

fn read_modules(folder: &Path, parent: &Module, sources: &mut BTreeMap<Module, String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let is_parent = name == "mod" || name == "lib";
        let module = parent.iter().cloned().chain((!is_parent).then_some(name)).collect();
        if path.is_dir() {
            read_modules(&path, &module, sources);
        } else {
            sources.insert(module, fs::read_to_string(path).unwrap());
        }
    }
}

/// Every path that starts with `crate`, `super` or `self`, with `use` trees spelled out.
fn paths(source: &str) -> Vec<Module> {
    let code = Regex::new(r"//.*|\$crate").unwrap().replace_all(source, "");
    // In the tests at the end of a file, `super` is that file.
    let (code, tests) = code.split_once("mod tests {").unwrap_or((&code, ""));
    let code = format!("{code}{}", tests.replace("super::", "self::"));
    let words = Regex::new(r"\w+|::|\S").unwrap();
    let mut found = Vec::new();
    for start in Regex::new(r"\b(crate|super|self)::").unwrap().find_iter(&code) {
        let (mut path, mut open) = (Module::new(), Vec::new());
        let mut words =
            words.find_iter(&code[start.start()..]).map(|word| word.as_str()).peekable();
        while let Some(word) = words.next() {
            match word {
                "::" => continue,
                "{" => open.push(path.len()),
                "," => path.truncate(*open.last().unwrap()),
                "}" => drop(open.pop()),
                name if words.peek() == Some(&"::") => path.push(name.into()),
                name => found.push([path.clone(), vec![name.into()]].concat()),
            }
            if open.is_empty() && words.peek() != Some(&"::") {
                break;
            }
        }
    }
    found
}

/// For each file, those that it names. A parent counts as naming its children.
fn graph(sources: &BTreeMap<Module, String>) -> Graph {
    let imports = |(module, source): (&Module, &String)| {
        let named = paths(source).into_iter().map(|path| {
            let mut target = module.clone();
            for part in path {
                match part.as_str() {
                    "crate" => target.clear(),
                    "super" => drop(target.pop()),
                    "self" => {}
                    _ => target.push(part),
                }
            }
            while !sources.contains_key(&target) {
                target.pop();
            }
            target
        });
        let children = sources.keys().filter(|other| other.starts_with(module)).cloned();
        (module.clone(), named.chain(children).filter(|other| other != module).collect())
    };
    sources.iter().map(imports).collect()
}

/// The files that are in a circle, or import one.
fn circular(sources: &BTreeMap<Module, String>) -> Vec<String> {
    let mut graph = graph(sources);
    let is_leaf =
        |graph: &Graph, module: &Module| graph[module].iter().all(|it| !graph.contains_key(it));
    while let Some(leaf) = graph.keys().find(|module| is_leaf(&graph, module)).cloned() {
        graph.remove(&leaf);
    }
    graph.keys().filter(|module| !module.is_empty()).map(|module| module.join("::")).collect()
}

#[test]
fn the_kit_and_the_probes_have_no_circle() {
    for folder in ["src", "../builtin/probes/src"] {
        let mut sources = BTreeMap::new();
        read_modules(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join(folder),
            &Module::new(),
            &mut sources,
        );
        assert!(sources.len() > 10, "{folder}");
        assert_eq!(circular(&sources), [""; 0], "{folder}");
    }
}

#[test]
fn a_circle_is_found_however_it_is_spelled() {
    let find = |back: &str| {
        let files = [("", ""), ("a", "use crate::{c, b::{self, X}};"), ("b", back), ("c", "")];
        let module = |name: &str| name.split_terminator("::").map(String::from).collect();
        circular(&files.into_iter().map(|(name, text)| (module(name), text.into())).collect())
    };
    assert_eq!(find("use super::a::Y;"), ["a", "b"]);
    assert_eq!(find("fn f() { crate::a::g() }"), ["a", "b"]);
    assert_eq!(find("use crate::Reexported;"), ["a", "b"]);
    assert!(find("use crate::c::Z; // crate::a").is_empty());
}
