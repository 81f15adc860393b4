//! `bun.lock`: JSON with trailing commas. A package's key is its place, as in `parent/name`.

use serde_json::Value;

use super::{File, Listed, elements, entries, graph::Graph, npm};

pub fn lock(file: &File) -> Listed {
    let lock: Value = mcp_assay_files::parse_json(file.text, "line")?;
    let packages = &lock["packages"];
    let mut graph = Graph::default();
    for (place, entry) in entries(packages) {
        let specifier = entry[0].as_str().and_then(npm::split_specifier);
        graph.add(place, specifier.and_then(|(name, version)| npm::dependency(name, version)));
        for details in elements(entry).filter(|part| part.is_object()) {
            let needed = npm::RUNTIME.iter().flat_map(|section| entries(&details[section]));
            graph.link(place, needed.map(|(name, _)| nearest(packages, place, name)));
        }
    }
    for (_, workspace) in entries(&lock["workspaces"]) {
        let place = workspace["name"].as_str().unwrap_or_default();
        for section in npm::RUNTIME.into_iter().chain(["devDependencies"]) {
            let keys = entries(&workspace[section]).map(|(name, _)| nearest(packages, place, name));
            graph.need(section == "devDependencies", keys);
        }
    }
    Ok(graph.into_dependencies())
}

/// The key of the package `name` as seen from `place`, found the way that Node looks for it.
fn nearest(packages: &Value, place: &str, name: &str) -> String {
    /// No real tree is deeper, and the search must stay short.
    const MAX_DEPTH: usize = 64;
    let places = std::iter::successors(Some(place), |place| Some(place.rsplit_once('/')?.0));
    let is_scope = |place: &&str| place.rsplit('/').next().is_some_and(|it| it.starts_with('@'));
    let mut keys =
        places.take(MAX_DEPTH).filter(|place| !is_scope(place)).map(|it| format!("{it}/{name}"));
    keys.find(|key| packages.get(key).is_some()).unwrap_or_else(|| name.to_owned())
}
