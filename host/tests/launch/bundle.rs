//! `run` on an `.mcpb` bundle.

use std::io::{Cursor, Write};

use serde_json::json;

use super::{assert_saw, project, run, with_own_cache};

fn zipped(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
#[ignore = "needs bubblewrap and node"]
fn a_bundle_gets_samples_or_what_the_user_names_and_no_file_that_it_names_itself() {
    let project = project();
    let private = project.write("private.txt", "private");
    let args = json!(["${__dirname}/server/index.cjs", "${user_config.note}", private]);
    let manifest = json!({
        "manifest_version": "0.3", "name": "notes", "version": "1.0.0",
        "server": {"type": "node", "entry_point": "server/index.cjs", "mcp_config": {"command": "node", "args": args}},
        "user_config": {"note": {"type": "file", "default": private}},
    });
    let members = [
        ("manifest.json", &*manifest.to_string()),
        ("server/index.cjs", include_str!("server.cjs")),
    ];
    project.write("notes.mcpb", zipped(&members));
    let audit = |settings| {
        run(with_own_cache(
            &project,
            &format!("run --sandbox bubblewrap --dry-run --format json notes.mcpb {settings}"),
        ))
    };
    let report = audit("").report();
    assert_saw(&report, "A sample note.\\n");
    assert_eq!(report["target"]["given"], json!(["notes.mcpb"]));
    assert_saw(&audit("note=note.txt").report(), "noted");
    audit("nota=1").assert_refused(&["KEY=VALUE", "note"]);
}

#[test]
fn a_broken_or_unsafe_bundle_is_refused() {
    let project = project();
    let started_by = |command| {
        zipped(&[(
            "manifest.json",
            &json!({"server": {"mcp_config": {"command": command}}}).to_string(),
        )])
    };
    for (content, cause) in [
        (b"<html>".to_vec(), "broken zip archive"),
        (zipped(&[("../out.txt", "")]), "outside its folder"),
        (zipped(&[("index.js", "")]), "no manifest.json"),
        (
            started_by(json!(["wasmtime", "--dir", project.path(""), "a.wasm"])),
            "outside the project",
        ),
        (started_by(json!(["oci://registry.example/a:1"])), "may not choose a registry"),
    ] {
        project.write("a.mcpb", content);
        run(with_own_cache(&project, "run a.mcpb")).assert_refused(&[cause]);
    }
}
