//! `pyproject.toml`, and the lock files of Python's installers.

use serde_json::Value;

use super::{
    File, Listed, elements, entries, graph::Graph, is_development, requirements::requirement,
    strings,
};
use crate::dependencies::{Dependency, PYPI, canonical_python_name};

pub fn pyproject(file: &File) -> Listed {
    let project: Value = toml::from_str(file.text)?;
    let poetry = entries(&project["tool"]["poetry"]["dependencies"])
        .filter(|(name, entry)| *name != "python" && entry["path"].is_null())
        .map(|(name, entry)| Dependency {
            outside_registry: entry["git"].is_string() || entry["url"].is_string(),
            ..Dependency::new(PYPI, name, None)
        });
    let is_local = |found: &Dependency| {
        let source = &project["tool"]["uv"]["sources"][&found.name];
        source["workspace"] == true || source["path"].is_string()
    };
    let needed = strings(&project["project"]["dependencies"]).filter_map(requirement);
    Ok(needed.filter(|found| !is_local(found)).chain(poetry).map(Dependency::declared).collect())
}

pub fn pipfile_lock(file: &File) -> Listed {
    let lock: Value = serde_json::from_str(file.text)?;
    let sections = entries(&lock).filter(|(section, _)| *section != "_meta");
    let listed = sections.flat_map(|(section, packages)| {
        entries(packages).filter(|(_, entry)| entry["path"].is_null()).map(|(name, entry)| {
            let version = entry["version"].as_str().and_then(|it| it.strip_prefix("=="));
            let (dev, outside_registry) = (is_development(section), version.is_none());
            Dependency { dev, outside_registry, ..Dependency::new(PYPI, name, version) }
        })
    });
    Ok(listed.collect())
}

/// An entry of a lock file in TOML. `None` for a folder of the project.
fn locked(package: &Value) -> Option<Dependency> {
    let source = package.get("source").unwrap_or(package);
    let is_local = ["editable", "virtual", "directory"].iter().any(|key| source.get(key).is_some())
        || source["type"] == "directory";
    let version = package["version"].as_str();
    let found = Dependency::new(PYPI, package["name"].as_str()?, version);
    (!is_local).then_some(Dependency { outside_registry: version.is_none(), ..found })
}

/// The entries under `key`, with `is_dev` saying which are for development.
fn flagged(lock: &Value, key: &str, is_dev: impl Fn(&Value) -> bool) -> Vec<Dependency> {
    let mark = |package| Some(Dependency { dev: is_dev(package), ..locked(package)? });
    elements(&lock[key]).filter_map(mark).collect()
}

/// The `pyproject.toml` beside a lock file.
fn project_of(file: &File) -> Value {
    let text = file.tree.text(&format!("{}pyproject.toml", file.folder())).unwrap_or_default();
    toml::from_str(&text).unwrap_or_default()
}

pub fn uv_lock(file: &File) -> Listed {
    // A reference has a version only where the name alone is ambiguous.
    fn key(package: &Value) -> String {
        let parts = ["name", "version"].iter().filter_map(|field| package[field].as_str());
        Vec::from_iter(parts).join(" ")
    }
    let lock: Value = toml::from_str(file.text)?;
    let mut graph = Graph::default();
    for package in elements(&lock["package"]) {
        let needed = elements(&package["dependencies"]).map(key);
        let extras = entries(&package["optional-dependencies"]);
        if let Some(found) = locked(package) {
            graph.link(package["name"].as_str().unwrap_or_default(), [key(package)]);
            graph.link(key(package), needed.chain(extras.flat_map(|it| elements(it.1)).map(key)));
            graph.add(key(package), Some(found));
            continue;
        }
        graph.need(false, needed);
        for (extra, needed) in extras {
            graph.need(is_development(extra), elements(needed).map(key));
        }
        for (_, needed) in entries(&package["dev-dependencies"]) {
            graph.need(true, elements(needed).map(key));
        }
    }
    Ok(graph.into_dependencies())
}

/// Poetry 2 gives each package's `groups`, and Poetry up to 1.4 its `category`. Those between give
/// neither, so the manifest tells.
pub fn poetry_lock(file: &File) -> Listed {
    let lock: Value = toml::from_str(file.text)?;
    if elements(&lock["package"]).any(|it| it["groups"].is_array() || it["category"].is_string()) {
        return Ok(flagged(&lock, "package", |package| {
            let mut groups =
                strings(&package["groups"]).chain(package["category"].as_str()).peekable();
            groups.peek().is_some() && groups.all(|group| group != "main")
        }));
    }
    let names =
        |table: &Value| Vec::from_iter(entries(table).map(|it| canonical_python_name(it.0)));
    let mut graph = Graph::default();
    for package in elements(&lock["package"]) {
        let name = canonical_python_name(package["name"].as_str().unwrap_or_default());
        graph.link(&name, names(&package["dependencies"]));
        graph.add(name, locked(package));
    }
    let project = project_of(file);
    let poetry = &project["tool"]["poetry"];
    let declared = strings(&project["project"]["dependencies"]).filter_map(requirement);
    graph.need(false, declared.map(|found| found.name).chain(names(&poetry["dependencies"])));
    graph.need(true, names(&poetry["dev-dependencies"]));
    for (group, table) in entries(&poetry["group"]) {
        graph.need(group != "main", names(&table["dependencies"]));
    }
    Ok(graph.into_dependencies())
}

/// PDM's `groups` are `default`, the project's extras, and its groups for development.
pub fn pdm_lock(file: &File) -> Listed {
    let (lock, project): (Value, _) = (toml::from_str(file.text)?, project_of(file));
    let is_dev = |group: &str| {
        let tables = [&project["dependency-groups"], &project["tool"]["pdm"]["dev-dependencies"]];
        group != "default"
            && (is_development(group) || tables.iter().any(|table| table.get(group).is_some()))
    };
    Ok(flagged(&lock, "package", |package| {
        package["groups"][0].is_string() && strings(&package["groups"]).all(is_dev)
    }))
}

/// PEP 751 has a marker say which groups need a package, as in `'dev' in dependency_groups`.
pub fn pylock(file: &File) -> Listed {
    let lock: Value = toml::from_str(file.text)?;
    let is_dev = |alternative: &str| {
        let tested = alternative.split_once(" in dependency_groups").map(|(before, _)| before);
        let group = tested.and_then(|it| it.strip_suffix(['\'', '"'])?.rsplit(['\'', '"']).next());
        group.is_some_and(|group| {
            is_development(group) || strings(&lock["default-groups"]).all(|it| it != group)
        })
    };
    let whole_file = is_development(&file.path[file.folder().len()..]);
    Ok(flagged(&lock, "packages", |package| {
        whole_file || package["marker"].as_str().is_some_and(|it| it.split(" or ").all(is_dev))
    }))
}
