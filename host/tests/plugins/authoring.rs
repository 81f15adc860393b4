//! `plugin new`, `pack` and `test`, as far as they need no other compiler.

use std::fs;

use super::{assert_has, audit, project_with, run, succeed};
use crate::support::{Project, repo};

#[test]
fn each_new_manifest_fits_a_component_of_its_worlds() {
    let project = project_with("tour");
    for language in ["rust", "python", "javascript"] {
        let worlds = "reporter,scanner,judge,generator,judge";
        succeed(&project, &format!("plugin new my-{language} -l {language} -w {worlds}"));
        succeed(&project, &format!("plugin pack tour.wasm --manifest my-{language}/plugin.json"));
        let shown = run(&project, "plugin inspect --json tour.wasm").report();
        assert_eq!(shown["name"], format!("my-{language}"));
        assert_eq!(shown["checks"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_rust_project_holds_the_contract_the_sdk_the_types_and_the_kit() {
    let project = Project::new();
    succeed(&project, "plugin new a --check --publisher acme");
    for (copy, source) in [
        ("a/sdk/wit", "wit/0.1.0"),
        ("a/sdk/src", "guest-plugins/sdk/src"),
        ("a/types/src", "types/src"),
        ("a/kit/src", "guest-plugins/kit/src"),
    ] {
        let files = walkdir::WalkDir::new(repo(source)).into_iter().map(Result::unwrap);
        for file in files.filter(|entry| entry.file_type().is_file()) {
            let copy = project.path(copy).join(file.path().strip_prefix(repo(source)).unwrap());
            assert_eq!(fs::read(&copy).ok(), fs::read(file.path()).ok(), "{}", copy.display());
        }
    }
    assert_has(
        &fs::read_to_string(project.path("a/src/lib.rs")).unwrap(),
        &["publisher: \"acme\""],
    );
}

#[test]
fn a_project_gets_only_the_helpers_that_its_worlds_can_import() {
    let project = Project::new();
    for (name, flags, expected) in [
        ("a", "-l python -w judge", "__init__.py findings.py judging.py"),
        ("b", "-l javascript -w generator", "probing.js scenarios.js"),
        ("c", "-l javascript --check", "checks.js findings.js judging.js probing.js scenarios.js"),
        ("d", "-l python -w reporter", ""),
    ] {
        succeed(&project, &format!("plugin new {name} {flags}"));
        let files = fs::read_dir(project.path(name).join("assay")).into_iter().flatten().flatten();
        let mut names = Vec::from_iter(files.map(|file| file.file_name().into_string().unwrap()));
        names.sort();
        assert_eq!(names.join(" "), expected);
    }
    run(&project, "plugin new e --check -w scanner").assert_refused(&["--check", "--world"]);
}

#[test]
fn the_published_schema_is_current() {
    let printed = Project::new().run(["plugin", "schema"]).stdout;
    let published = fs::read_to_string(repo("docs/plugin.schema.json")).unwrap();
    assert!(printed == published, "mcp-assay plugin schema > docs/plugin.schema.json");
}

#[test]
fn the_facts_and_exchanges_of_an_audit_meet_the_schema() {
    let project = Project::new();
    succeed(&project, "demo --record audit.jsonl");
    let validator = jsonschema::validator_for(&mcp_assay::report::payload_schema()).unwrap();
    let mut places = std::collections::BTreeSet::new();
    let mut check = |place: String, payload: &serde_json::Value| {
        validator.validate(&serde_json::json!({ &place: payload })).unwrap();
        places.insert(place);
    };
    for line in fs::read_to_string(project.path("audit.jsonl")).unwrap().lines().skip(1) {
        let job = line.parse::<serde_json::Value>().unwrap()["job"].take();
        for fact in job["facts"].as_array().into_iter().flatten() {
            let key = fact[0].as_str().unwrap();
            check(format!("fact.{}", key.split_inclusive('/').next().unwrap()), &fact[1]);
        }
        for exchange in job["exchanges"].as_array().into_iter().flatten() {
            exchange.get("extra").inspect(|extra| check("exchange.extra".into(), extra));
        }
    }
    let described = mcp_assay::report::payload_schema()["properties"].take();
    places.retain(|place| described.get(place).is_none());
    assert_eq!(Vec::from_iter(places), ["fact.state/"], "only a plugin's own notes are left out");
}

#[test]
fn new_overwrites_nothing_and_takes_only_a_usable_name() {
    let project = Project::new();
    let kept = project.write("taken/README.md", "mine");
    run(&project, "plugin new taken").assert_refused(&["exists already"]);
    assert_eq!(fs::read(kept).unwrap(), b"mine");
    run(&project, "plugin new My_Check").assert_refused(&["lower-case"]);
    run(&project, "plugin new sarif").assert_refused(&["built-in"]);
    run(&project, "plugin new a --publisher A/B").assert_refused(&["publisher"]);
}

#[test]
fn a_faulty_manifest_leaves_the_component_as_it_was() {
    let project = project_with("tour");
    run(&project, "plugin pack tour.wasm").assert_refused(&["plugin.json", "--manifest"]);
    project.write("plugin.json", "{\n\"manifest_version\": 1,\n\"nmae\": \"a\"}");
    run(&project, "plugin pack tour.wasm").assert_refused(&["plugin.json:", "nmae"]);
    project.write("plugin.json", r#"{"manifest_version": 1, "name": "a", "version": "1"}"#);
    run(&project, "plugin pack tour.wasm").assert_refused(&["must list `formats`"]);
    assert_eq!(fs::read(project.path("tour.wasm")).unwrap(), super::component("tour"));
}

#[test]
fn test_fails_on_a_miss_and_on_a_false_alarm() {
    let project = project_with("tour");
    let test = "plugin test tour.wasm --tools read_note,read_attachment --expect";
    let shown = succeed(&project, &format!("{test} example/debug-switch:read_note"));
    assert_has(&shown, &["pass  example/debug-switch  read_attachment", "Format count", "Passed"]);
    assert!(!shown.contains("path-traversal"), "{shown}");

    let failed = run(&project, &format!("{test} example/debug-switch:read_attachment"));
    assert_eq!(failed.code, Some(1));
    let missed = "not found: example/debug-switch:read_attachment";
    assert_has(&failed.stdout, &[missed, "not expected: example/debug-switch:read_note"]);
}

#[test]
fn test_fails_when_the_plugin_does() {
    let flags = "--tools read_note --grant hostile:log --plugin-config hostile:act=trap";
    let run = run(&project_with("hostile"), &format!("plugin test hostile.wasm {flags}"));
    assert_eq!(run.code, Some(1));
    assert_has(&run.stdout, &["The plugin hostile failed: it crashed"]);
}

#[test]
fn a_judge_is_tested_on_a_recording() {
    let project = project_with("tour");
    audit(&project, "--plugin tour.wasm --record audit.jsonl");
    let test = "plugin test tour.wasm --expect example/debug-switch:read_note --recording";
    succeed(&project, &format!("{test} audit.jsonl"));
    run(&project, &format!("{test} tour.wasm")).assert_refused(&["not a recording"]);
}

#[test]
fn another_build_takes_the_place_of_a_built_in() {
    let project = super::project_with("hostile");
    let folder = crate::support::repo("guest-plugins/builtin/watcher");
    let manifest = std::fs::read_to_string(folder.join("plugin.json")).unwrap();
    let mut manifest: serde_json::Value = manifest.parse().unwrap();
    manifest["version"] = "9.9.9".into();
    let built = std::fs::read(folder.join("../../../host/crates/plugins/builtin/watcher.wasm"));
    let edited = mcp_assay_plugins::with_manifest(built.unwrap(), manifest.to_string().as_bytes());
    project.write("edited.wasm", edited.unwrap());

    let report = super::audit(&project, "--built-in edited.wasm").report();
    let mut plugins = report["plugins"].as_array().unwrap().iter();
    assert_eq!(plugins.find(|it| it["name"] == "watcher").unwrap()["version"], "9.9.9");
    super::assert_has(&report["notices"].to_string(), &["watcher was replaced by edited.wasm"]);
    super::audit(&project, "--built-in hostile.wasm").assert_refused(&["load it with --plugin"]);
}
