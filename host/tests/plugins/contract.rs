//! The contract is documented, and what was built against it keeps working.

use std::fs;

use serde_json::json;
use wit_parser::{Docs, Resolve, TypeDefKind};

use super::{audit, findings, gaps};
use crate::support::{Project, repo};

#[test]
fn every_item_of_the_contract_is_documented() {
    let mut resolve = Resolve::new();
    resolve.push_dir(repo("wit/0.1.0")).unwrap();
    let mut items: Vec<(&str, &Docs)> = Vec::new();
    items.extend(resolve.worlds.iter().map(|(_, world)| (&*world.name, &world.docs)));
    for (_, interface) in resolve.interfaces.iter() {
        items.push((interface.name.as_deref().unwrap(), &interface.docs));
        items.extend(interface.functions.values().map(|it| (&*it.name, &it.docs)));
    }
    for (_, definition) in resolve.types.iter() {
        match &definition.kind {
            TypeDefKind::Record(it) => {
                items.extend(it.fields.iter().map(|it| (&*it.name, &it.docs)))
            }
            TypeDefKind::Variant(it) => {
                items.extend(it.cases.iter().map(|it| (&*it.name, &it.docs)))
            }
            TypeDefKind::Enum(it) => items.extend(it.cases.iter().map(|it| (&*it.name, &it.docs))),
            // What `use` brings in is documented where it is defined.
            TypeDefKind::Type(wit_parser::Type::Id(_)) => continue,
            _ => {}
        }
        items.extend(definition.name.as_deref().map(|name| (name, &definition.docs)));
    }
    assert!(items.len() > 200);
    items.retain(|(_, docs)| docs.contents.is_none());
    assert_eq!(items.iter().map(|(name, _)| *name).collect::<Vec<_>>(), [""; 0]);
}

/// The files in `kept/` are never rebuilt or edited: they stand for what users already have.
fn kept() -> Project {
    let project = Project::new();
    for file in fs::read_dir(repo("host/tests/plugins/kept/0.1.0")).unwrap().flatten() {
        project.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    project
}

#[test]
fn kept_plugins_of_every_world_still_work() {
    let project = kept();
    for file in ["all-worlds.wasm", "rules.yaml"] {
        let report = audit(&project, &format!("--plugin {file}")).report();
        assert_eq!(gaps(&report), [""; 0], "{file}");
        assert_eq!(findings(&report, "example/debug-switch")[0]["tool"], "read_note", "{file}");
    }
    let line = "demo --tools read_note --plugin all-worlds.wasm --format all-worlds";
    let found = ["proven | example/debug-switch | read_note", "example/unbounded-number"];
    super::assert_has(&super::succeed(&project, line), &found);
}

#[test]
fn a_plugins_format_is_written_to_a_file() {
    let project = kept();
    let demo = "demo --quiet --tools read_note --plugin all-worlds.wasm";
    let printed =
        super::succeed(&project, &format!("{demo} --write all-worlds=a=b.txt --write md=r.md"));
    let read = |name| fs::read_to_string(project.path(name)).unwrap();
    super::assert_has(&read("a=b.txt"), &["proven | example/debug-switch | read_note"]);
    assert!(read("r.md").starts_with("# Security audit") && printed.contains("path-traversal"));

    for (flags, cause) in [
        ("--write out.txt", "give a format and a file"),
        ("--write junit=out.xml", "no plugin renders the format `junit`"),
        ("--write all-worlds=out -o out", "would both go to out"),
        ("--write all-worlds=nowhere/out", "there is no folder nowhere"),
    ] {
        super::run(&project, &format!("{demo} {flags}")).assert_refused(&[cause]);
    }
}

#[test]
fn a_kept_installation_with_every_capability_still_works() {
    let project = kept();
    let index = fs::read_to_string(project.path("installed.json")).unwrap();
    let entry = &serde_json::from_str::<serde_json::Value>(&index).unwrap()["plugins"][0];
    let stored = format!(".data/plugins/{}.wasm", entry["sha256"].as_str().unwrap());
    project.write(&stored, fs::read(project.path("errands.wasm")).unwrap());
    project.write(".data/plugins/installed.json", index);

    let errands = json!(["write a 1", "read a", "log hi"]);
    let report = audit(&project, &format!("--plugin-config 'errands:do={errands}'")).report();
    let outcomes = findings(&report, "errands/outcome").into_iter().map(|it| &it["message"]);
    assert_eq!(outcomes.collect::<Vec<_>>(), ["done", "1", "done"]);
}
